import { type Filter, matches, testsIn } from './filter.js'
import type { Key, KeyColumn } from './keys.js'
import { includes } from './lists.js'
import { expiryCutoff, MAX_VERSION, type VersionRange } from './retention.js'
import type { TableSchema } from './schema.js'
import type { Value } from './values.js'

/** One version of one column. */
export interface Cell {
  readonly column: string
  readonly version: number
  readonly value: Value
}

/** A row as a reader sees it: only what R4 and R5 leave readable. */
export interface Row {
  readonly key: Key
  /** Changes with every caller's write and never repeats. A sweep leaves it alone. */
  readonly revision: string
  /** The row's newest version; for a row with only its key, the time of the write that left it so. */
  readonly version: number
  /** A column's versions are adjacent, newest first. The columns come in no particular order. */
  readonly cells: readonly Cell[]
}

/** What the head row notes about a column that has more than one small version. */
export interface ColumnNotes {
  /** At least the number of older versions stored. */
  older?: number
  /** At most the oldest of them. */
  oldest?: number
  /** The newest value's size, if it is large and so stored beside the head. */
  largeBytes?: number
  /** The last automatic version (or -1), while a caller's version from the future stands above it (R2). */
  lastAutomatic?: number
}

/** A column's newest stored version, whether or not it has expired. */
export interface StoredColumn {
  readonly column: string
  readonly version: number
  /** `undefined` if the value is large and was not asked for. */
  value: Value | undefined
  readonly notes: Readonly<ColumnNotes> | undefined
  /** The older versions that were asked for, newest first. Their values are `undefined` if only numbers were. */
  history: { readonly version: number; readonly value: Value | undefined }[] | undefined
}

/** A row as Postgres holds it. */
export interface StoredRow {
  readonly key: Key
  /** Changes with every write, sweeps included, and never repeats: what a checked write compares. */
  readonly stamp: number
  readonly revision: string
  readonly version: number
  readonly columns: readonly StoredColumn[]
  /** About how many bytes the head holds, by which readers bound their memory. */
  readonly bytes: number
}

/** What to fetch from beside the head. `undefined` for a list of columns means all of them. */
export interface Load {
  readonly large: readonly string[] | undefined
  readonly history?: VersionRange & {
    readonly columns: readonly string[] | undefined
    /** Versions past this rank are not fetched, whatever the range (R5). The newest has rank 1. */
    readonly retained: number
    /** The most older versions to fetch of each column. */
    readonly limit: number
    readonly values: boolean
  }
}

/** The newest `limit` versions within a range. */
export interface VersionSelection extends VersionRange {
  readonly limit: number
}

/** Columns by name order: those from `from` up to but not including `to`, then a page of those. */
export interface ColumnRange {
  readonly from?: string | undefined
  readonly to?: string | undefined
  readonly offset?: number | undefined
  readonly limit?: number | undefined
}

export interface ReadQuery {
  /** The attribute columns to return. Default: all. */
  readonly columns?: readonly string[] | undefined
  readonly columnRange?: ColumnRange | undefined
  /** Default: the newest version. */
  readonly versions?: VersionSelection | undefined
  /** Sees the whole row as it is now, whatever `columns` and `versions` leave out. */
  readonly filter?: Filter | undefined
}

export const ALL_VERSIONS: VersionSelection = { from: 0, to: MAX_VERSION + 1, limit: MAX_VERSION }
const NEWEST_VERSION: VersionSelection = { ...ALL_VERSIONS, limit: 1 }
export const LOAD_NEWEST: Load = { large: undefined }

/** What must be fetched to answer `query`. */
export function loadFor({ columns, versions, filter }: ReadQuery, maxVersions: number): Load {
  if (!columns && !versions && !filter) return LOAD_NEWEST
  const tests = testsIn(filter)
  const large = columns && [...columns, ...tests.map((test) => test.column)]
  const searched = tests.filter((test) => test.anyVersion).map((test) => test.column)
  const selectsOlder = versions !== undefined && (versions.limit > 1 || versions.to <= MAX_VERSION)
  if (maxVersions === 1 || (!selectsOlder && searched.length === 0)) return { large }
  const { from, to, limit } = searched.length === 0 && versions ? versions : ALL_VERSIONS
  const withHistory = selectsOlder ? columns && [...columns, ...searched] : searched
  return { large, history: { columns: withHistory, retained: maxVersions, from, to, limit, values: true } }
}

/** About how many bytes `load` would fetch from beside this head. Zero if the head alone is enough. */
export function bytesBeside({ columns, bytes }: StoredRow, { large, history }: Load): number {
  let total = 0
  for (const { column, notes } of columns) {
    if (!notes) continue
    if (notes.largeBytes && (!large || includes(large, column))) total += notes.largeBytes
    if (notes.older && history && (!history.columns || includes(history.columns, column))) {
      total += Math.min(notes.older, history.limit) * (notes.largeBytes ?? bytes / columns.length)
    }
  }
  return total
}

/** Answers `query` from a row fetched with {@link loadFor}; `undefined` if the row has expired or fails the filter. */
export function readRow(stored: StoredRow, query: ReadQuery, table: TableSchema, now: number): Row | undefined {
  const cutoff = expiryCutoff(now, table.options.timeToLive)
  if (stored.version < cutoff) return undefined
  const { key, revision, version } = stored
  if (query.filter && !matches(query.filter, (name) => readableValues(stored, table.key, name, cutoff)))
    return undefined

  const { from, to, limit } = query.versions ?? NEWEST_VERSION
  const oldest = Math.max(from, cutoff)
  const cells: Cell[] = []
  for (const newest of stored.columns) {
    const { column, history } = newest
    if (newest.version < oldest || (query.columns && !includes(query.columns, column))) continue
    const end = cells.length + limit
    if (newest.version < to) cells.push(newest as Cell)
    if (!history) continue
    for (const older of history) {
      if (cells.length >= end || older.version < oldest) break
      if (older.version < to) cells.push({ column, version: older.version, value: older.value as Value })
    }
  }
  return { key, revision, version, cells: query.columnRange ? withinColumnRange(cells, query.columnRange) : cells }
}

export function withinColumnRange(cells: readonly Cell[], { from = '', to, offset = 0, limit }: ColumnRange): Cell[] {
  const names = [...new Set(cells.map(({ column }) => column))].filter(
    (name) => name >= from && (to === undefined || name < to),
  )
  const page = new Set(names.sort().slice(offset, limit === undefined ? undefined : offset + limit))
  return cells.filter(({ column }) => page.has(column))
}

function readableValues(stored: StoredRow, keyColumns: readonly KeyColumn[], name: string, cutoff: number): Value[] {
  const newest = stored.columns.find(({ column }) => column === name)
  if (!newest) return keyValuesNamed(keyColumns, stored.key, name)
  return [newest, ...(newest.history ?? [])]
    .filter(({ version }) => version >= cutoff)
    .map(({ value }) => value as Value)
}

/** Lets a filter test a key column like any other: its one value, or none if `name` is not a key column. */
export function keyValuesNamed(keyColumns: readonly KeyColumn[], key: Key, name: string): Value[] {
  return key.filter((_, at) => keyColumns[at]?.name === name)
}
