import type { RowAccess } from '../engine/rows/access.js'
import { BatchBuilder } from './batch.js'
import type { MapperSource, Operation } from './mapper-source.js'
import type {
  DeleteOptions,
  Incremented,
  IndexName,
  NewVersions,
  Page,
  Projection,
  RangeOptions,
  RangeRow,
  ReadOptions,
  Selected,
  UpdatableKey,
  Update,
  VersionOptions,
  VersionsOf,
  WriteOptions,
} from './options.js'
import { type AnyRangeOptions, getPage, iterateRange, planRange } from './ranges.js'
import { getRevision, getRow, getRows, getVersions } from './reads.js'
import type { Shape } from './shape.js'
import { deleteRow, putRow, putRows, putVersions, updateRow } from './writes.js'

/** Reads and writes one table's rows: on the store, or inside a transaction. */
export class RowRepository<S extends Shape> {
  /** Describes reads and writes for `batchGet` and `batchWrite`. */
  readonly batch: BatchBuilder<S>
  readonly #access: RowAccess
  readonly #source: MapperSource

  /** @internal */
  constructor(access: RowAccess, source: MapperSource) {
    this.#access = access
    this.#source = source
    this.batch = new BatchBuilder(source)
  }

  /** Replaces the row, with all its history, and returns its key. Leave out an auto-increment column to get a value. */
  putRow(row: S['rowInput'], options?: WriteOptions<S>): Promise<S['key']> {
    return this.run(putRow, row, options)
  }

  /**
   * Puts any number of rows, and returns their keys. If one is invalid, none is written. Otherwise each succeeds or
   * fails alone, unless `atomic`; `BATCH_FAILED` tells which.
   */
  putRows(
    rows: readonly S['rowInput'][],
    options?: WriteOptions<S> & { readonly atomic?: boolean | undefined },
  ): Promise<S['key'][]> {
    return this.run(putRows, rows, options)
  }

  /** Replaces the row with several versions of each column: the inverse of {@link getVersions}. */
  putVersions(key: S['keyInput'], versions: NewVersions<S>, options?: DeleteOptions<S>): Promise<void> {
    return this.run(putVersions, key, versions, options)
  }

  /**
   * Changes the columns that it names, and creates the row if need be. Returns the new value of each increment.
   *
   * @example
   * const { qty } = await repo.updateRow(key, { set: { status: 'sent' }, increment: { qty: 1 } }, { if: { status: 'paid' } })
   */
  updateRow<Counter extends keyof S['counters'] = never>(
    key: UpdatableKey<S>,
    update: Update<S, Counter>,
    options?: WriteOptions<S>,
  ): Promise<Incremented<S, Counter>> {
    return this.run(updateRow, key, update, options)
  }

  /** Deletes the row with all its history. A missing row is no error. */
  deleteRow(key: S['keyInput'], options?: DeleteOptions<S>): Promise<void> {
    return this.run(deleteRow, key, options)
  }

  /** The row with the newest value of each column, or `undefined` if there is none. */
  getRow<const Columns extends Projection<S> = undefined>(
    key: S['keyInput'],
    options?: ReadOptions<S, Columns>,
  ): Promise<Selected<S, Columns> | undefined> {
    return this.run(getRow, key, options)
  }

  /** {@link getRow} for any number of keys, in their order. */
  getRows<const Columns extends Projection<S> = undefined>(
    keys: readonly S['keyInput'][],
    options?: ReadOptions<S, Columns>,
  ): Promise<(Selected<S, Columns> | undefined)[]> {
    return this.run(getRows, keys, options)
  }

  /** The row and its revision, which a later write can demand with `ifRevision`. */
  getRevision<const Columns extends Projection<S> = undefined>(
    key: S['keyInput'],
    options?: ReadOptions<S, Columns>,
  ): Promise<{ row: Selected<S, Columns>; revision: string } | undefined> {
    return this.run(getRevision, key, options)
  }

  /** Each column's readable versions, newest first, or `undefined` if there is no such row. */
  getVersions<const Columns extends Projection<S> = undefined>(
    key: S['keyInput'],
    options?: ReadOptions<S, Columns> & VersionOptions,
  ): Promise<VersionsOf<S, Columns> | undefined> {
    return this.run(getVersions, key, options)
  }

  /**
   * The rows of a range, in key or index order, in constant memory. It is no snapshot: each row is read whole, but
   * the scan may or may not see a write made while it runs. `timeoutMs` applies to each fetch.
   *
   * @example
   * for await (const order of repo.getRange({ prefix: { shop: 's1' }, gte: { id: 100 } })) console.log(order.id)
   */
  getRange<
    const Columns extends Projection<S> = undefined,
    Index extends IndexName<S> | undefined = undefined,
    Versions extends VersionOptions | undefined = undefined,
  >(
    options?: RangeOptions<S, Columns, Index, Versions>,
  ): AsyncGenerator<RangeRow<S, Columns, Versions>, void, undefined> {
    const own = options as AnyRangeOptions | undefined
    return iterateRange(this.#access, () => this.run(planRange, own), own) as AsyncGenerator<never, void, undefined>
  }

  /** One page of a range (100 rows, unless `limit` says otherwise), with a URL-safe cursor for the next. */
  getPage<
    const Columns extends Projection<S> = undefined,
    Index extends IndexName<S> | undefined = undefined,
    Versions extends VersionOptions | undefined = undefined,
  >(options?: RangeOptions<S, Columns, Index, Versions>): Promise<Page<RangeRow<S, Columns, Versions>>> {
    return this.run(getPage, options as AnyRangeOptions | undefined)
  }

  /** @internal The one place where untyped results take on the definition's types, which the mapper has checked. */
  protected run<Args extends unknown[], T>(operation: Operation<Args, unknown>, ...args: Args): Promise<T> {
    return this.#source(this.#access, operation, ...args) as Promise<T>
  }
}
