import type { Table, TableTarget } from '../../model/table.js'
import type { StreamColumn } from '../wire/messages/streams.js'
import type { Decoded } from '../wire/protobuf.js'

/** Which of a row's columns a stream's records carry. */
export interface StreamColumns {
  readonly columnsToGet: readonly string[]
  readonly oldColumnsToGet?: Decoded<typeof StreamColumn> | undefined
  readonly newColumnsToGet?: Decoded<typeof StreamColumn> | undefined
}

/** What only Tablestore's clients know of a table. It is kept as JSON in the table's annotations. */
export interface TableNotes {
  /** Only echoed: nothing is throttled. Its times are in seconds. */
  readonly throughput?: {
    readonly read: number
    readonly write: number
    readonly increasedAt: number
    readonly decreasedAt?: number | undefined
  }
  /** Only echoed. Partition key values, as `keyValueToText` spells them. */
  readonly splitPoints?: readonly string[]
  readonly localTransactions?: boolean | undefined
  readonly streamColumns?: StreamColumns | undefined
}

export function notesOf({ annotations }: Partial<Pick<Table, 'annotations'>>): TableNotes {
  return (annotations?.tablestore ?? {}) as TableNotes
}

export function withNotes<T extends TableTarget>(table: T, changes: TableNotes): T {
  return { ...table, annotations: { ...table.annotations, tablestore: { ...notesOf(table), ...changes } } }
}
