import type { TableSize } from '../engine/catalog/admin.js'
import type { TableOptions } from '../model/retention.js'
import type { StreamSchema, TableSchema } from '../model/schema.js'
import type { Table } from '../model/table.js'

/** A table as it is now. */
export interface TableInfo extends Pick<TableSchema, 'name' | 'key' | 'columns'> {
  readonly options: TableOptions
  readonly secondaryIndexes: readonly {
    readonly name: string
    readonly key: readonly string[]
    readonly ready: boolean
  }[]
  readonly searchIndexes: readonly { readonly name: string; readonly timeToLive: number }[]
  readonly stream: StreamSchema | undefined
  /** Milliseconds. */
  readonly createdAt: number
}

/** A table as it is now, and how much it holds. */
export interface TableDescription extends TableInfo, TableSize {}

export function toTableInfo(table: Table): TableInfo {
  const { name, key, columns, options, stream, createdAt } = table
  return structuredClone({
    name,
    key,
    columns,
    options,
    secondaryIndexes: table.secondaryIndexes.map(({ name, key, ready }) => ({
      name,
      key: key.map((column) => column.name),
      ready,
    })),
    searchIndexes: table.searchIndexes.map(({ name, timeToLive }) => ({ name, timeToLive })),
    stream: stream && { retention: stream.retention, oldValues: stream.oldValues },
    createdAt,
  })
}
