import type { RowAccess, ScannedRow } from '../../engine/rows/access.js'
import { checkName } from '../../model/arguments.js'
import { type Filter, matches } from '../../model/filter.js'
import type { Key } from '../../model/keys.js'
import {
  ALL_VERSIONS,
  type Cell,
  type ColumnRange,
  keyValuesNamed,
  type ReadQuery,
  type VersionSelection,
  withinColumnRange,
} from '../../model/rows.js'
import { invalid } from '../errors.js'
import type { Target } from '../table-finder.js'
import type { TimeRange } from '../wire/messages/rows.js'
import { keyCells, type WireRow } from '../wire/plain-buffer.js'
import { writeRows } from '../wire/plain-buffer-writer.js'
import type { Decoded } from '../wire/protobuf.js'
import { type Consumed, consumed, sizeOfCells } from './capacity.js'
import { toReadFilter } from './filters.js'

const MAX_COLUMNS_TO_GET = 1024

/** Where rows are read: the store, or a local transaction. */
export type RowSource = Pick<RowAccess, 'get' | 'scan'>

/** The fields that all the reading requests share. */
export interface WireRead {
  readonly columnsToGet: readonly string[]
  readonly timeRange?: Decoded<typeof TimeRange>
  readonly maxVersions?: number
  readonly filter?: Uint8Array
  readonly startColumn?: string
  readonly endColumn?: string
}

/** What a request wants of each row, checked as far as it can be without its table. */
export interface Selection {
  readonly columns: readonly string[] | undefined
  readonly versions: VersionSelection | undefined
  readonly columnRange: ColumnRange | undefined
  readonly filter: Filter | undefined
}

/** @param unversioned The message for a read that selects no version, which BatchGetRow words its own way. */
export function toSelection(read: WireRead, unversioned = 'No version condition is specified.'): Selection {
  const { columnsToGet, startColumn, endColumn } = read
  if (columnsToGet.length > MAX_COLUMNS_TO_GET) {
    invalid(
      `The number of columns from the request exceeds the limit, limit count: ${MAX_COLUMNS_TO_GET}, column count: ${columnsToGet.length}.`,
    )
  }
  const { filter, page } = read.filter?.length ? toReadFilter(read.filter) : { filter: undefined, page: undefined }
  return {
    columns: columnsToGet.length > 0 ? [...new Set(columnsToGet)].map((name) => checkName(name, 'column')) : undefined,
    versions: read.timeRange || read.maxVersions !== undefined ? toVersions(read) : invalid(unversioned),
    columnRange:
      startColumn || endColumn || page ? { from: startColumn, to: endColumn || undefined, ...page } : undefined,
    filter,
  }
}

/** A selection applied to one table or index. */
export class RowReader {
  readonly target: Target
  readonly query: ReadQuery
  /** Whether a row that exists can still be left out of the answer. */
  readonly selective: boolean
  readonly #selection: Selection
  /** If only attributes are named, a row that has none of them counts as missing. */
  readonly #needsCells: boolean

  constructor(selection: Selection, target: Target) {
    const { columns, versions, filter } = selection
    const carried = target.index?.columns
    this.target = target
    this.query = { columns: carried?.filter((name) => !columns || columns.includes(name)) ?? columns, versions }
    this.#selection = selection
    this.#needsCells = columns !== undefined && !target.key.some(({ name }) => columns.includes(name))
    this.selective = this.#needsCells || filter !== undefined
  }

  /** Reads one row by the key that the client sees. */
  async get(source: RowSource, key: Key): Promise<{ consumed: Consumed; row: Uint8Array }> {
    const { ref, index } = this.target
    const found = index ? await this.#getByIndex(source, key) : await source.get(ref, key, this.query)
    const { row, bytes } = found ? this.present(found) : { row: undefined, bytes: 0 }
    return { consumed: consumed(bytes), row: writeRows(row ? [row] : []) }
  }

  /** The row as the client gets it, if it does, and the bytes that reading it counts for either way. */
  present(found: ScannedRow): { row: WireRow | undefined; bytes: number } {
    const { filter, columnRange } = this.#selection
    const values = (found.position ?? found.key) as Key
    const key = keyCells(this.target.key, values)
    const cells = (columnRange ? withinColumnRange(found.cells, columnRange) : found.cells).toSorted(byColumn)
    // Tablestore filters what was selected, so a column or version that was left out counts as missing.
    const passes =
      (cells.length > 0 || !this.#needsCells) &&
      (!filter ||
        matches(filter, (name) => [
          ...keyValuesNamed(this.target.key, values, name),
          ...cells.filter(({ column }) => column === name).map(({ value }) => value),
        ]))
    return { row: passes ? { key, cells } : undefined, bytes: sizeOfCells(key) + sizeOfCells(cells) }
  }

  async #getByIndex(source: RowSource, values: Key): Promise<ScannedRow | undefined> {
    const { ref, index, key: order } = this.target
    const bound = { values, inclusive: true }
    const range = { index: index?.name, lower: bound, upper: bound }
    return (await source.scan(ref, { range, order, query: this.query, limit: 1 })).rows[0]
  }
}

export function byColumn(a: Pick<Cell, 'column'>, b: Pick<Cell, 'column'>): number {
  return a.column < b.column ? -1 : a.column > b.column ? 1 : 0
}

/** `undefined` stands for the newest version, which the engine reads fastest. */
function toVersions({ timeRange, maxVersions }: WireRead): VersionSelection | undefined {
  const limit = maxVersions ?? ALL_VERSIONS.limit
  if (limit <= 0) invalid('The maximum versions cannot be less than or equal to 0.')
  if (!timeRange) return limit === 1 ? undefined : { ...ALL_VERSIONS, limit }
  const { startTime, endTime, specificTime } = timeRange
  // The Node SDK adds a limit of one version to every read that has none.
  if (specificTime !== undefined && (maxVersions ?? 1) > 1)
    invalid('Specific tiemstamp and max versions cannot be given at the same time.')
  const from = Number(specificTime ?? startTime)
  const to = specificTime === undefined ? Number(endTime) : from + 1
  if (!(from >= 0 && to >= from))
    invalid('The time range needs a specific time, or a start and an end in that order, and none can be negative.')
  const capped = (version: number): number => Math.min(version, ALL_VERSIONS.to)
  return { from: capped(from), to: capped(to), limit }
}
