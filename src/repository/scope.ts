import type { RowAccess } from '../engine/rows/access.js'
import {
  type BatchGet,
  type BatchOptions,
  type BatchResults,
  type BatchWrite,
  type BatchWriteOptions,
  batchGet,
  batchWrite,
} from './batch.js'
import { checkDefinition, type TableDefinition } from './definition.js'
import { catalogMapper, definedMapper } from './mapper-source.js'
import { RowRepository } from './row-repository.js'
import type { Shape, UntypedShape } from './shape.js'

/** Rows across tables: what the store and a transaction have in common. */
export class Scope {
  readonly #access: RowAccess

  /** @internal */
  constructor(access: RowAccess) {
    this.#access = access
  }

  /** The typed face of a table. */
  repository<S extends Shape>(table: TableDefinition<S>): RowRepository<S> {
    return new RowRepository(this.#access, definedMapper(checkDefinition(table).mapper))
  }

  /** The untyped face of a table, which needs no definition and sees every column. */
  table(name: string): RowRepository<UntypedShape> {
    return new RowRepository(this.#access, catalogMapper(name))
  }

  /**
   * Reads any number of rows from any tables.
   *
   * @example
   * const [order, customer] = await store.batchGet([orders.batch.getRow(key), customers.batch.getRow({ id })])
   */
  batchGet<const Gets extends readonly BatchGet<unknown>[], Settle extends boolean = false>(
    gets: Gets,
    options?: BatchOptions<Settle>,
  ): Promise<BatchResults<Gets, Settle>> {
    return batchGet(this.#access, gets, options) as Promise<BatchResults<Gets, Settle>>
  }

  /**
   * Makes any number of writes to any tables. Writes to one row apply in order. Each succeeds or fails alone, unless
   * `atomic`; any failure throws `BATCH_FAILED`, with every row's outcome, unless `settle`.
   *
   * @example
   * await store.batchWrite([orders.batch.putRow(order), carts.batch.deleteRow(cart)], { atomic: true })
   */
  batchWrite<const Writes extends readonly BatchWrite<unknown>[], Settle extends boolean = false>(
    writes: Writes,
    options?: BatchWriteOptions<Settle>,
  ): Promise<BatchResults<Writes, Settle>> {
    return batchWrite(this.#access, writes, options) as Promise<BatchResults<Writes, Settle>>
  }
}
