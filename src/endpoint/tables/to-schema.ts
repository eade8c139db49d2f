// From Tablestore's table messages to the model's schema, with Tablestore's words for what is wrong.
import { checkName, definedProperties } from '../../model/arguments.js'
import { KEY_TYPES, type KeyColumn, type KeyType } from '../../model/keys.js'
import { LIMITS } from '../../model/limits.js'
import { FOREVER, type TableOptions, writesWholeRows } from '../../model/retention.js'
import type { DeclaredColumn, SecondaryIndexSchema, TableSchema } from '../../model/schema.js'
import type { TableTarget } from '../../model/table.js'
import { INT64_MAX } from '../../model/values.js'
import { invalid, nameOf } from '../errors.js'
import { refuseKeyCount } from '../rows/keys.js'
import { STREAM_COLUMN_TYPES, type StreamColumn, type StreamSpecification } from '../wire/messages/streams.js'
import {
  AUTO_INCREMENT_OPTION,
  DEFINED_COLUMN_TYPES,
  type DefinedColumnSchema,
  INDEX_TYPES,
  type IndexMeta,
  PRIMARY_KEY_TYPES,
  type ReservedThroughput,
  type TableMeta,
  type TableOptionsMessage,
} from '../wire/messages/tables.js'
import type { Decoded } from '../wire/protobuf.js'
import { notesOf, withNotes } from './notes.js'

const MAX_DEFINED_COLUMNS = 32
const MAX_CAPACITY_UNITS = 100_000
const MAX_DEVIATION = Number(INT64_MAX / 1_000_000n)
const MAX_STREAM_HOURS = 168
const MAX_STREAM_COLUMNS = 1024

export function toKeyColumns({ tableName, primaryKey }: Decoded<typeof TableMeta>): KeyColumn[] {
  if (primaryKey.length === 0 || primaryKey.length > LIMITS.keyColumns) refuseKeyCount()
  const key = primaryKey.map(({ name, type, option }, at): KeyColumn => {
    checkName(name, 'column')
    if (primaryKey.findIndex((other) => other.name === name) < at) invalid(`Duplicated primary key name: '${name}'.`)
    const column = { name, type: nameOf(PRIMARY_KEY_TYPES, type, 'primary key type') }
    if (option !== AUTO_INCREMENT_OPTION) return column
    if (column.type !== 'integer') invalid('AUTO_INCREMENT primary key must be integer.')
    if (at === 0) invalid(`First primary key can't be auto increment, table: ${tableName}.`)
    return { ...column, autoIncrement: true }
  })
  if (key.filter((column) => column.autoIncrement).length > 1) invalid('AUTO_INCREMENT primary key count must <= 1.')
  return key
}

export function withDefinedColumns(
  table: TableTarget,
  added: readonly Decoded<typeof DefinedColumnSchema>[],
): TableTarget {
  if (table.columns.filter(({ enforced }) => enforced).length + added.length > MAX_DEFINED_COLUMNS)
    invalid(`The number of defined columns must be in range: [0, ${MAX_DEFINED_COLUMNS}].`)
  const columns = added.map(
    ({ name, type }): DeclaredColumn => ({
      name,
      type: nameOf(DEFINED_COLUMN_TYPES, type, 'defined column type'),
      enforced: true,
    }),
  )
  return { ...table, columns: [...table.columns, ...columns] }
}

export function toOptions(base: TableOptions, given: Decoded<typeof TableOptionsMessage> = {}): TableOptions {
  const { timeToLive, maxVersions, deviationCellVersionInSec: deviation, allowUpdate, updateFullRow } = given
  const maxVersionOffset = deviation === undefined ? undefined : Number(deviation)
  const changes = definedProperties({ timeToLive, maxVersions, maxVersionOffset, allowUpdate, updateFullRow })
  const options = { ...base, ...changes }
  if (options.timeToLive === 0 || options.timeToLive < FOREVER) invalid('TimeToLive cannot be 0 or less than -1.')
  if (options.maxVersions <= 0) invalid('The maximum versions cannot be less than or equal to 0.')
  if (options.maxVersionOffset < 0 || options.maxVersionOffset > MAX_DEVIATION)
    invalid('The maximum deviation must be in range [0, INT64_MAX/1000000].')
  return options
}

export function withThroughput(
  table: TableTarget,
  given: Decoded<typeof ReservedThroughput>,
  now: number,
): TableTarget {
  const before = notesOf(table).throughput
  const { read = before?.read ?? 0, write = before?.write ?? 0 } = given.capacityUnit
  for (const [name, units] of Object.entries({ read, write })) {
    if (units < 0 || units > MAX_CAPACITY_UNITS)
      invalid(`The value of ${name} capacity unit must be in range: [0, ${MAX_CAPACITY_UNITS}].`)
  }
  const seconds = Math.floor(now / 1000)
  const increasedAt = !before || read > before.read || write > before.write ? seconds : before.increasedAt
  const decreasedAt = before && (read < before.read || write < before.write) ? seconds : before?.decreasedAt
  return withNotes(table, { throughput: { read, write, increasedAt, decreasedAt } })
}

export function withStream(table: TableTarget, spec: Decoded<typeof StreamSpecification> | undefined): TableTarget {
  if (!spec) return table
  if (!spec.enableStream) return withNotes({ ...table, stream: undefined }, { streamColumns: undefined })
  const { expirationTime: hours = 0 } = spec
  if (hours < 1 || hours > MAX_STREAM_HOURS)
    invalid(`The expiration time of a stream must be in range: [1, ${MAX_STREAM_HOURS}] hours.`)
  const streamColumns = {
    columnsToGet: checkStreamColumns(spec.columnsToGet),
    oldColumnsToGet: toSelector(spec.oldColumnsToGet),
    newColumnsToGet: toSelector(spec.newColumnsToGet),
  }
  const oldValues = spec.columnsToGet.length > 0 || !!streamColumns.oldColumnsToGet || !!streamColumns.newColumnsToGet
  return withNotes({ ...table, stream: { retention: hours * 3600, oldValues } }, { streamColumns })
}

/** A selector as plain JSON. Type 0 selects nothing. */
export function toSelector(
  selector: Decoded<typeof StreamColumn> | undefined,
): Decoded<typeof StreamColumn> | undefined {
  if (!selector?.type) return undefined
  nameOf(STREAM_COLUMN_TYPES, selector.type, 'stream column type')
  return { type: selector.type, columnName: checkStreamColumns(selector.columnName) }
}

/** Checks what can be checked of an index without its table, and returns its name. */
export function checkIndexMeta({ name, primaryKey, definedColumn }: Decoded<typeof IndexMeta>): string {
  checkName(name, 'table')
  if (primaryKey.length === 0 || primaryKey.length > LIMITS.keyColumns)
    invalid(`The number of primary key columns must be in range: [1, ${LIMITS.keyColumns}] in index.`)
  if (definedColumn.length > MAX_DEFINED_COLUMNS)
    invalid(`The number of attribute columns must be in range: [0, ${MAX_DEFINED_COLUMNS}] in index.`)
  return name
}

export function toSecondaryIndex(table: TableSchema, meta: Decoded<typeof IndexMeta>): SecondaryIndexSchema {
  const { primaryKey, definedColumn } = meta
  const name = checkIndexMeta(meta)
  const key = primaryKey.map((column) => {
    checkName(column, 'column')
    const type = [...table.key, ...table.columns].find((declared) => declared.name === column)?.type as KeyType
    if (!KEY_TYPES.includes(type))
      invalid(`Index column '${column}' must be a primary key or defined column of type INTEGER, STRING or BINARY.`)
    return { name: column, type }
  })
  for (const [at, column] of definedColumn.entries()) {
    checkName(column, 'column')
    if (!table.columns.some((declared) => declared.name === column))
      invalid(`Index column '${column}' must be a defined column.`)
    if (primaryKey.includes(column) || definedColumn.indexOf(column) < at)
      invalid(`Duplicated column name: '${column}' in index.`)
  }
  const local = nameOf(INDEX_TYPES, meta.indexType, 'index type') === 'local'
  if (local && primaryKey[0] !== table.key[0]?.name)
    invalid("The first primary key of a local index must be the table's first primary key.")
  if (table.key.some((column) => column.autoIncrement && column.name === primaryKey[0]))
    invalid("The first primary key of an index can't be auto increment.")
  return { name, key, tablestore: { columns: [...definedColumn], local } }
}

/** Tablestore's demands on a table that has one of its secondary indexes. */
export function checkIndexedTable(table: TableTarget): TableTarget {
  const { options, secondaryIndexes } = table
  if (!secondaryIndexes.some((index) => index.tablestore)) return table
  if (options.maxVersions > 1) invalid("Don't support secondary index on table with multiple versions")
  if (options.timeToLive !== FOREVER && !writesWholeRows(options))
    invalid("Don't support allow update operation on table with index and ttl")
  return table
}

function checkStreamColumns(names: readonly string[]): string[] {
  if (names.length > MAX_STREAM_COLUMNS) invalid(`A stream can name at most ${MAX_STREAM_COLUMNS} columns.`)
  return names.map((name) => checkName(name, 'column'))
}
