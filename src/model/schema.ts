import { checkBoolean, checkInteger, checkName, checkProperties, definedProperties, quote } from './arguments.js'
import { fail } from './errors.js'
import { KEY_TYPES, type KeyColumn, type SortColumn } from './keys.js'
import { checkLimit, LIMITS } from './limits.js'
import { FOREVER, outlives, SECONDS_PER_DAY, type TableOptions, writesWholeRows } from './retention.js'
import type { SearchLayout } from './search/layout.js'
import { VALUE_TYPES, type ValueType } from './values.js'

/** An attribute column that the table knows of. Rows may hold others too. */
export interface DeclaredColumn {
  readonly name: string
  readonly type: ValueType | 'any'
  /** What the stored value stands for: epoch milliseconds in an integer, or JSON text in a string. */
  readonly format?: 'timestamp' | 'json'
  /** A Tablestore "defined column": a write of another type is refused. */
  readonly enforced?: boolean
}

/** What a definition's typed reads demand of a column, beyond its type. Storage does not enforce it. */
export interface Demands {
  readonly name: string
  readonly required?: true
  /** An integer must be one that a `number` holds. */
  readonly safe?: true
  readonly oneOf?: readonly string[]
}

export interface SecondaryIndexSchema {
  readonly name: string
  /** The declared columns. The table's remaining key columns follow them in the index's order. */
  readonly key: readonly SortColumn[]
  /** Kept for Tablestore's clients, which read only these columns through the index. */
  readonly tablestore?: { readonly columns: readonly string[]; readonly local: boolean }
}

export interface SearchIndexSchema {
  readonly name: string
  /** Seconds that a row stays searchable after its newest version, or -1 for ever (R9, R11). */
  readonly timeToLive: number
  readonly layout: SearchLayout
}

/** A table's change stream. */
export interface StreamSchema {
  /** Seconds that a change can still be read. */
  readonly retention: number
  /** Whether each change also carries the row as it was before. */
  readonly oldValues: boolean
}

/** Everything that can be said about a table, as plain JSON. */
export interface TableSchema {
  readonly name: string
  readonly key: readonly (KeyColumn & Pick<DeclaredColumn, 'format'>)[]
  readonly columns: readonly DeclaredColumn[]
  readonly options: TableOptions
  readonly secondaryIndexes: readonly SecondaryIndexSchema[]
  readonly searchIndexes: readonly SearchIndexSchema[]
  readonly stream?: StreamSchema | undefined
  /** Only a definition has these. */
  readonly demands?: readonly Demands[]
}

export const DEFAULT_OPTIONS: TableOptions = {
  timeToLive: FOREVER,
  maxVersions: 1,
  maxVersionOffset: SECONDS_PER_DAY,
  allowUpdate: true,
  updateFullRow: false,
}
export const OPTION_NAMES = Object.keys(DEFAULT_OPTIONS) as readonly (keyof TableOptions)[]

const INT32_MAX = 2 ** 31 - 1
/** Tablestore's bound: INT64_MAX / 10^6. */
const MAX_VERSION_OFFSET = 9_223_372_036_854

/** `base` with the caller's changes laid over it. The result is not yet checked. */
export function withOptions(base: TableOptions, changes: Partial<TableOptions>): TableOptions {
  checkProperties(changes, OPTION_NAMES, 'the table options', 'INVALID_SCHEMA')
  return { ...base, ...definedProperties(changes) }
}

/** Checks a table as a whole, so any set of changes is legal exactly if the table that results is. */
export function checkSchema(table: TableSchema): TableSchema {
  checkName(table.name, 'table')
  checkKeyColumns(table.key)
  checkUnique([...table.key, ...table.columns], 'column')
  for (const { name, type } of table.columns) {
    if (type !== 'any' && !VALUE_TYPES.includes(type))
      fail('INVALID_SCHEMA', `Column ${quote(name)} has an unknown type.`)
  }
  checkOptions(table.options)
  checkUnique(table.secondaryIndexes, 'index')
  checkLimit('secondaryIndexes', table.secondaryIndexes.length, 'The number of secondary indexes')
  for (const index of table.secondaryIndexes) checkSecondaryIndex(table, index)
  checkUnique(table.searchIndexes, 'index')
  for (const index of table.searchIndexes) checkIndexTimeToLive(table.options, index)
  if (table.stream) {
    checkInteger(table.stream.retention, "The stream's retention (seconds)", 1, INT32_MAX, 'INVALID_SCHEMA')
    checkBoolean(table.stream.oldValues, "The stream's oldValues", 'INVALID_SCHEMA')
  }
  return table
}

/** The columns that order a secondary index: its own, then the table's remaining key columns. */
export function indexOrder(table: TableSchema, index: SecondaryIndexSchema): SortColumn[] {
  return [...index.key, ...table.key.filter(({ name }) => !index.key.some((column) => column.name === name))]
}

/** Finds an index by name, or says which ones there are. */
export function findIndex<T extends { name: string }>(table: string, indexes: readonly T[], name: string): T {
  const known = indexes.map((index) => index.name).join(', ')
  return (
    indexes.find((index) => index.name === name) ??
    fail(
      'INDEX_NOT_FOUND',
      `Table ${quote(table)} has no index ${quote(String(name))} of this kind. ${known ? `It has: ${known}.` : 'Declare it and call sync.'}`,
      { table, index: String(name) },
    )
  )
}

function checkUnique(named: readonly { name: string }[], what: string): void {
  const seen = new Set<string>()
  for (const { name } of named) {
    if (seen.has(checkName(name, what)))
      fail('INVALID_SCHEMA', `The ${what} name ${quote(name)} is used twice.`, { name })
    seen.add(name)
  }
}

function checkKeyColumns(key: readonly KeyColumn[]): void {
  checkInteger(key.length, 'The number of key columns', 1, LIMITS.keyColumns, 'INVALID_SCHEMA')
  for (const { name, type } of key) {
    if (!KEY_TYPES.includes(type)) {
      fail('INVALID_SCHEMA', `Key column ${quote(name)} must be a string, an integer or binary.`, { column: name })
    }
  }
  const automatic = key.filter((column) => column.autoIncrement)
  if (automatic.length > 1 || automatic.some((column) => column.type !== 'integer' || column === key[0])) {
    fail('INVALID_SCHEMA', 'At most one key column can auto-increment: an integer, and not the first.')
  }
}

function checkOptions(options: TableOptions): void {
  checkTimeToLive(options.timeToLive, 'timeToLive', SECONDS_PER_DAY)
  checkInteger(options.maxVersions, 'maxVersions', 1, INT32_MAX, 'INVALID_SCHEMA')
  checkInteger(options.maxVersionOffset, 'maxVersionOffset', 1, MAX_VERSION_OFFSET, 'INVALID_SCHEMA')
  checkBoolean(options.allowUpdate, 'allowUpdate', 'INVALID_SCHEMA')
  checkBoolean(options.updateFullRow, 'updateFullRow', 'INVALID_SCHEMA')
}

function checkTimeToLive(value: number, what: string, min: number): void {
  if (value !== FOREVER) checkInteger(value, `${what} (seconds, or -1 for ever)`, min, INT32_MAX, 'INVALID_SCHEMA')
}

function checkSecondaryIndex(table: TableSchema, { name, key }: SecondaryIndexSchema): void {
  checkInteger(key.length, `The number of columns in index ${quote(name)}`, 1, LIMITS.keyColumns, 'INVALID_SCHEMA')
  checkUnique(key, 'column')
  for (const column of key) {
    const declared = [...table.key, ...table.columns].find((candidate) => candidate.name === column.name)
    if (declared?.type !== column.type || !VALUE_TYPES.includes(column.type)) {
      fail('INVALID_SCHEMA', `Index ${quote(name)} needs column ${quote(column.name)} to be declared, with one type.`, {
        index: name,
        column: column.name,
      })
    }
  }
}

function checkIndexTimeToLive(options: TableOptions, { name, timeToLive }: SearchIndexSchema): void {
  checkTimeToLive(timeToLive, `The timeToLive of search index ${quote(name)}`, 1)
  const details = { index: name, indexTimeToLive: timeToLive, tableTimeToLive: options.timeToLive }
  if (outlives(timeToLive, options.timeToLive)) {
    fail(
      'INDEX_TTL_EXCEEDS_TABLE',
      `[table ttl] must be bigger than or equal search index ttl, but table ttl is ${options.timeToLive} and search index ttl is [${name}:${timeToLive}]. Lower the index's TTL first, or raise the table's first.`,
      details,
    )
  }
  if (timeToLive !== FOREVER && !writesWholeRows(options)) {
    fail(
      'INDEX_TTL_NEEDS_WHOLE_ROWS',
      `Search index ${quote(name)} has a TTL, which removes whole rows, so an update must not leave a row's cells with different ages. Set allowUpdate to false, or updateFullRow to true, on the table.`,
      details,
    )
  }
}
