import type { RowAccess } from '../engine/rows/access.js'
import { runPaced } from '../engine/rows/bulk.js'
import { checkArray, checkInteger, checkName, checkProperties } from '../model/arguments.js'
import { CALL_OPTIONS, type CallOptions } from '../model/call.js'
import { checkVersion } from '../model/change.js'
import { fail } from '../model/errors.js'
import { ALL_VERSIONS, type ColumnRange, type ReadQuery, type Row, type VersionSelection } from '../model/rows.js'
import type { Fields, RowMapper } from './mapper.js'
import type { VersionOptions } from './options.js'
import { checkDefined, toFilter } from './where.js'

export const READ_OPTIONS: readonly string[] = ['columns', 'columnRange', 'where', ...CALL_OPTIONS]
export const VERSION_OPTIONS: readonly string[] = ['maxVersions', 'from', 'to', 'version']
const WHOLE_ROW: ReadQuery = {}

export async function getRow(
  mapper: RowMapper,
  access: RowAccess,
  key: unknown,
  options?: CallOptions,
): Promise<Fields | undefined> {
  const query = toQuery(mapper, options, READ_OPTIONS)
  const row = await access.get(mapper.ref, mapper.toKey(key), query, options)
  return row && fromRead(mapper, row, query)
}

export async function getRevision(
  mapper: RowMapper,
  access: RowAccess,
  key: unknown,
  options?: CallOptions,
): Promise<{ row: Fields; revision: string } | undefined> {
  const query = toQuery(mapper, options, READ_OPTIONS)
  const row = await access.get(mapper.ref, mapper.toKey(key), query, options)
  return row && { row: fromRead(mapper, row, query), revision: row.revision }
}

export async function getVersions(
  mapper: RowMapper,
  access: RowAccess,
  key: unknown,
  options: CallOptions & VersionOptions = {},
): Promise<Fields | undefined> {
  const query = {
    ...toQuery(mapper, options, [...READ_OPTIONS, ...VERSION_OPTIONS]),
    versions: toVersionSelection(options),
  }
  const row = await access.get(mapper.ref, mapper.toKey(key), query, options)
  return row && mapper.fromVersions(row.cells)
}

export async function getRows(
  mapper: RowMapper,
  access: RowAccess,
  keys: unknown,
  options?: CallOptions,
): Promise<(Fields | undefined)[]> {
  const query = toQuery(mapper, options, READ_OPTIONS)
  const checked = Array.from(checkArray(keys, 'The keys'), (key) => mapper.toKey(key))
  const results = await access.accept((open) => runPaced(checked, (key) => open.get(mapper.ref, key, query, options)))
  return results.map((result) => {
    if (!result.ok) throw result.error
    return result.value && fromRead(mapper, result.value, query)
  })
}

/** A row that was read with `query`. A required column must be there if the read asked for it. */
export function fromRead(mapper: RowMapper, row: Row, { columns, columnRange }: ReadQuery): Fields {
  return mapper.fromRow(row, columnRange ? [] : columns)
}

export function toQuery(mapper: RowMapper, options: CallOptions | undefined, known: readonly string[]): ReadQuery {
  if (options === undefined) return WHOLE_ROW
  const { columns, columnRange, where } = checkProperties(options, known, "the read's options")
  checkDefined(options, ['where'], "the read's options")
  return {
    columns: columns === undefined ? undefined : toColumnNames(mapper, columns),
    columnRange: columnRange === undefined ? undefined : toColumnRange(columnRange),
    filter: where === undefined ? undefined : toFilter(mapper, where, "'where'"),
  }
}

export function toVersionSelection({ maxVersions, from, to, version }: VersionOptions): VersionSelection {
  const limit = maxVersions === undefined ? ALL_VERSIONS.limit : checkInteger(maxVersions, 'maxVersions', 1)
  if (version !== undefined) {
    if (from !== undefined || to !== undefined)
      fail('INVALID_ARGUMENT', "Ask for one 'version' or for 'from' and 'to', not both.")
    return { from: checkVersion(version), to: version + 1, limit }
  }
  return {
    from: from === undefined ? ALL_VERSIONS.from : checkVersion(from, "'from'"),
    to: to === undefined ? ALL_VERSIONS.to : checkInteger(to, "'to'", 0, ALL_VERSIONS.to),
    limit,
  }
}

/** Checks a list of the table's column names, and copies it. */
export function toColumnNames(mapper: RowMapper, names: unknown, what = "'columns'"): string[] {
  return Array.from(checkArray(names, what), (name) => {
    mapper.column(name as string)
    return name as string
  })
}

function toColumnRange(input: unknown): ColumnRange {
  const { from, to, offset, limit } = checkProperties(input, ['from', 'to', 'offset', 'limit'], "'columnRange'")
  return {
    from: from === undefined ? undefined : checkName(from, 'column'),
    to: to === undefined ? undefined : checkName(to, 'column'),
    offset: offset === undefined ? undefined : checkInteger(offset, "The column range's offset", 0),
    limit: limit === undefined ? undefined : checkInteger(limit, "The column range's limit", 1),
  }
}
