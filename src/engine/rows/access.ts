import type { CallOptions } from '../../model/call.js'
import type { Change, WriteResult } from '../../model/change.js'
import { describeKey, type Key, type SortColumn } from '../../model/keys.js'
import type { Range } from '../../model/range.js'
import type { ReadQuery, Row } from '../../model/rows.js'
import type { TableSchema } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import type { Value } from '../../model/values.js'

/** A table by name, with the shape of the keys that the caller has built for it. */
export interface TableRef {
  readonly name: string
  /** As `describeKey` spells it. A call fails with `KEY_CHANGED` if the table's differs. */
  readonly keyShape: string
}

export function refTo({ name, key }: Pick<TableSchema, 'name' | 'key'>): TableRef {
  return { name, keyShape: describeKey(key) }
}

export interface ScanRequest {
  readonly range: Range
  /** The columns that the range's bounds were built for: the table's key, or `indexOrder` of its index. */
  readonly order: readonly SortColumn[]
  readonly query: ReadQuery
  /** The most rows to look at. Fewer are, if they are large. */
  readonly limit: number
}

export interface ScannedRow extends Row {
  /** Where the row stands in a secondary index. In the table, that is its key. */
  readonly position?: readonly Value[]
}

export interface ScanPage {
  /** The rows looked at that are alive and pass the filter. */
  readonly rows: ScannedRow[]
  /** The position of the last row looked at, unless the range has certainly ended. Go on with `after`. */
  readonly last: readonly Value[] | undefined
  /** How many rows were looked at, and about how many bytes they held. */
  readonly scanned: number
  readonly bytes: number
}

/** The row operations that every face calls: on the store, or inside a transaction. They may throw at once, too. */
export interface RowAccess {
  /** Set inside a transaction of the caller's own. */
  readonly joined?: true
  /** The table as this process last saw it, if it has. */
  cachedTable(name: string): Table | undefined
  /** The table as it is now. */
  loadTable(name: string): Promise<Table>
  get(table: TableRef, key: Key, query: ReadQuery, options?: CallOptions): Promise<Row | undefined>
  /** Resolves once the change is committed; inside a transaction, once it is part of it. */
  write(table: TableRef, change: Change, options?: CallOptions): Promise<WriteResult>
  scan(table: TableRef, request: ScanRequest, options?: CallOptions): Promise<ScanPage>
  /** Runs `work` so that all its writes are applied or none. Inside a transaction, a failure dooms that one. */
  atomically<T>(work: (access: RowAccess) => Promise<T>, options?: CallOptions): Promise<T>
  /** Accepts several steps as one piece of work: closing waits for it, and the access it is given stays open. */
  accept<T>(work: (access: RowAccess) => Promise<T>): Promise<T>
}
