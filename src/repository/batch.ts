import type { RowAccess } from '../engine/rows/access.js'
import { notWritten, runPaced, type TableChange, writeAll, writeEach } from '../engine/rows/bulk.js'
import { checkArray, checkBoolean, checkProperties } from '../model/arguments.js'
import { CALL_OPTIONS, type CallOptions } from '../model/call.js'
import { type Change, checkChange, type WriteResult } from '../model/change.js'
import { CellstoreError, fail, hasCode, type RowResult } from '../model/errors.js'
import type { RowMapper } from './mapper.js'
import type { MapperSource } from './mapper-source.js'
import type {
  Guards,
  Incremented,
  Projection,
  ReadSettings,
  Selected,
  UpdatableKey,
  Update,
  VersionOptions,
  VersionsOf,
  WriteSettings,
} from './options.js'
import { getRow, getVersions } from './reads.js'
import type { Shape } from './shape.js'
import { fromWrite, toDelete, toPut, toUpdate } from './to-change.js'
import { mapResult, valuesOf } from './writes.js'

interface PreparedWrite extends TableChange {
  readonly mapper: RowMapper
}

/** A read that `batchGet` will make. */
export interface BatchGet<T> {
  /** Carries the type; it has no value. */
  readonly $read: T
  /** @internal */
  read(access: RowAccess, options: CallOptions): Promise<T>
}

/** A write that `batchWrite` will make. */
export interface BatchWrite<T> {
  /** Carries the type; it has no value. */
  readonly $written: T
  /** @internal */
  prepare(access: RowAccess): Promise<PreparedWrite>
}

export interface BatchOptions<Settle extends boolean> extends CallOptions {
  /** Returns each row's outcome, as `Promise.allSettled` does. Default: any failure throws `BATCH_FAILED`. */
  readonly settle?: Settle
}

export interface BatchWriteOptions<Settle extends boolean> extends BatchOptions<Settle> {
  /** Writes all rows or none, in one transaction. Default: each row succeeds or fails alone. */
  readonly atomic?: boolean | undefined
}

/** One result per operation, in order. */
export type BatchResults<Operations extends readonly unknown[], Settle extends boolean> = {
  -readonly [At in keyof Operations]: Operations[At] extends BatchGet<infer T> | BatchWrite<infer T>
    ? Settle extends true
      ? RowResult<T>
      : T
    : never
}

/** Describes one table's reads and writes for a batch. Nothing happens until the batch runs. */
export class BatchBuilder<S extends Shape> {
  readonly #source: MapperSource

  /** @internal */
  constructor(source: MapperSource) {
    this.#source = source
  }

  getRow<const Columns extends Projection<S> = undefined>(
    key: S['keyInput'],
    settings?: ReadSettings<S, Columns>,
  ): BatchGet<Selected<S, Columns> | undefined> {
    return this.#get(getRow, key, settings)
  }

  getVersions<const Columns extends Projection<S> = undefined>(
    key: S['keyInput'],
    settings?: ReadSettings<S, Columns> & VersionOptions,
  ): BatchGet<VersionsOf<S, Columns> | undefined> {
    return this.#get(getVersions, key, settings)
  }

  putRow(row: S['rowInput'], settings?: WriteSettings<S>): BatchWrite<S['key']> {
    return this.#write(toPut, row, settings)
  }

  updateRow<Counter extends keyof S['counters'] = never>(
    key: UpdatableKey<S>,
    update: Update<S, Counter>,
    settings?: WriteSettings<S>,
  ): BatchWrite<Incremented<S, Counter>> {
    return this.#write(toUpdate, key, update, settings)
  }

  deleteRow(key: S['keyInput'], settings?: Guards<S>): BatchWrite<undefined> {
    return this.#write(toDelete, key, settings)
  }

  #get<T>(operation: typeof getRow, key: unknown, settings: object | undefined): BatchGet<T> {
    const read = (access: RowAccess, options: CallOptions): unknown =>
      this.#source(access, operation, key, { ...settings, ...options })
    return { read } as BatchGet<T>
  }

  #write<Args extends unknown[], T>(
    toChange: (mapper: RowMapper, ...args: Args) => Change,
    ...args: Args
  ): BatchWrite<T> {
    const prepared = async (mapper: RowMapper, _access: RowAccess, ...own: Args): Promise<PreparedWrite> => {
      const change = toChange(mapper, ...own)
      checkChange(change)
      return { mapper, ref: mapper.ref, change }
    }
    return { prepare: (access: RowAccess) => this.#source(access, prepared, ...args) } as BatchWrite<T>
  }
}

export async function batchGet(
  access: RowAccess,
  operations: readonly BatchGet<unknown>[],
  options: BatchOptions<boolean> = {},
): Promise<unknown[]> {
  const { settle = false, ...call } = checkProperties(options, ['settle', ...CALL_OPTIONS], "the batch's options")
  const reads = checkOperations(operations, 'read', 'getRow or getVersions')
  const results = await access.accept((open) => runPaced(reads, (operation) => operation.read(open, call)))
  return checkBoolean(settle, 'settle') ? settled(access, results) : valuesOf(results)
}

export async function batchWrite(
  access: RowAccess,
  operations: readonly BatchWrite<unknown>[],
  options: BatchWriteOptions<boolean> = {},
): Promise<unknown[]> {
  const {
    settle = false,
    atomic = false,
    ...call
  } = checkProperties(options, ['settle', 'atomic', ...CALL_OPTIONS], "the batch's options")
  const report = checkBoolean(settle, 'settle')
    ? (results: RowResult<unknown>[]) => settled(access, results, atomic === true)
    : valuesOf
  const write = checkBoolean(atomic, 'atomic') ? writeAll : writeEach
  const described = checkOperations(operations, 'prepare', 'putRow, updateRow or deleteRow')
  return access.accept(async (open) => {
    const prepared = await Promise.all(described.map((operation) => operation.prepare(open).catch(asFailure)))
    const valid = prepared.filter((entry): entry is PreparedWrite => !(entry instanceof CellstoreError))
    const written =
      atomic && valid.length < prepared.length
        ? new Array(valid.length).fill({ ok: false, error: notWritten() })
        : await write(open, valid, call)
    let at = 0
    return report(
      prepared.map((entry) =>
        entry instanceof CellstoreError
          ? { ok: false, error: entry }
          : mapResult(written[at++] as RowResult<WriteResult>, (result) =>
              fromWrite(entry.mapper, entry.change, result),
            ),
      ),
    )
  })
}

/**
 * The outcomes, unless a failure may have doomed the caller's own transaction. That one is thrown, since Postgres
 * would answer their COMMIT with a silent rollback.
 */
function settled(access: RowAccess, results: RowResult<unknown>[], atomic = false): unknown[] {
  const dooms = (result: RowResult<unknown>): boolean =>
    !result.ok && (atomic || !!result.error.details.sqlState || hasCode(result.error, 'TIMEOUT', 'ABORTED'))
  return access.joined && results.some(dooms) ? valuesOf(results) : results
}

function asFailure(error: unknown): CellstoreError {
  if (error instanceof CellstoreError) return error
  throw error
}

function checkOperations<T>(operations: readonly T[], method: keyof T, makers: string): T[] {
  return Array.from(checkArray(operations, 'A batch') as T[], (operation, at) =>
    typeof operation?.[method] === 'function'
      ? operation
      : fail('INVALID_ARGUMENT', `Entry ${at} of the batch must come from a repository's batch.${makers}.`, {
          row: at,
        }),
  )
}
