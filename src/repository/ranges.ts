import type { RowAccess, ScannedRow } from '../engine/rows/access.js'
import { scanPages } from '../engine/rows/bulk.js'
import { checkBoolean, checkFunction, checkInteger, checkProperties, propertyNames, quote } from '../model/arguments.js'
import { abortedError } from '../model/call.js'
import { fail, hasCode } from '../model/errors.js'
import { checkKeyValue, compareKeys, type SortColumn } from '../model/keys.js'
import { after, type Bound, decodeCursor, encodeCursor, type Range } from '../model/range.js'
import { findIndex, indexOrder } from '../model/schema.js'
import type { Value } from '../model/values.js'
import type { Fields, RowMapper } from './mapper.js'
import type { Page, RangeOptions, VersionOptions } from './options.js'
import { fromRead, READ_OPTIONS, toQuery, toVersionSelection, VERSION_OPTIONS } from './reads.js'
import type { UntypedShape } from './shape.js'
import { checkDefined } from './where.js'

export type AnyRangeOptions = RangeOptions<UntypedShape, undefined, string | undefined, VersionOptions | undefined>

const BOUNDS = ['prefix', 'gt', 'gte', 'lt', 'lte'] as const
const RANGE_OPTIONS = [...READ_OPTIONS, ...BOUNDS, 'index', 'reverse', 'limit', 'cursor', 'versions', 'onInvalidRow']
const DEFAULT_PAGE_ROWS = 100

/** A range read, checked and ready to run. */
export interface RangeRead {
  readonly limit: number | undefined
  pages(access: RowAccess, limit: number): AsyncIterable<ScannedRow[]>
  /** `undefined` for a row that does not fit the definition, if the caller wants to go past those. */
  decode(row: ScannedRow): Fields | undefined
  cursorAfter(row: ScannedRow): string
}

export async function planRange(
  mapper: RowMapper,
  _access: RowAccess,
  options: AnyRangeOptions = {},
): Promise<RangeRead> {
  const { schema } = mapper
  const plain = toQuery(mapper, options, RANGE_OPTIONS)
  checkDefined(options, BOUNDS, "the range's options")
  const { index, reverse = false, limit, cursor, versions, onInvalidRow, signal, timeoutMs } = options
  if (onInvalidRow !== undefined) checkFunction(onInvalidRow, 'onInvalidRow')
  const query = versions
    ? { ...plain, versions: toVersionSelection(checkProperties(versions, VERSION_OPTIONS, "'versions'")) }
    : plain
  const order =
    index === undefined ? schema.key : indexOrder(schema, findIndex(schema.name, schema.secondaryIndexes, index))
  const scope = `${schema.name} ${index ?? ''} ${checkBoolean(reverse, 'reverse')}`
  const whole: Range = { index, reverse, ...toBounds(mapper, order, options) }
  const range = cursor === undefined ? whole : after(whole, decodeCursor(scope, order, cursor))
  return {
    limit: limit === undefined ? undefined : checkInteger(limit, 'limit', 1),
    pages: (access, limit) => scanPages(access, mapper.ref, { range, order, query, limit }, { signal, timeoutMs }),
    decode(row) {
      try {
        return versions
          ? { key: mapper.fromKey(row.key), versions: mapper.fromVersions(row.cells) }
          : fromRead(mapper, row, query)
      } catch (error) {
        if (!onInvalidRow || !hasCode(error, 'TYPE_MISMATCH', 'REQUIRED_COLUMN_MISSING')) throw error
        onInvalidRow(error, mapper.rawKey(row.key))
        return undefined
      }
    },
    cursorAfter: (row) => encodeCursor(scope, row.position ?? row.key),
  }
}

export async function* iterateRange(
  access: RowAccess,
  plan: () => Promise<RangeRead>,
  options: AnyRangeOptions | undefined,
): AsyncGenerator<Fields, void, undefined> {
  const read = await plan()
  const { signal, onInvalidRow } = options ?? {}
  let left = read.limit ?? Number.POSITIVE_INFINITY
  // Rows that are passed over do not count, so then the engine cannot know how many are enough.
  for await (const rows of read.pages(access, onInvalidRow ? Number.POSITIVE_INFINITY : left)) {
    for (const row of rows) {
      if (signal?.aborted) throw abortedError(signal)
      const decoded = read.decode(row)
      if (!decoded) continue
      yield decoded
      if (--left === 0) return
    }
  }
}

export function getPage(mapper: RowMapper, access: RowAccess, options?: AnyRangeOptions): Promise<Page<Fields>> {
  return access.accept((open) => readPage(mapper, open, options))
}

async function readPage(mapper: RowMapper, access: RowAccess, options?: AnyRangeOptions): Promise<Page<Fields>> {
  const read = await planRange(mapper, access, options)
  const limit = read.limit ?? DEFAULT_PAGE_ROWS
  const rows: Fields[] = []
  let last: ScannedRow | undefined
  // One row more than the page holds tells whether there is a next page.
  for await (const page of read.pages(access, options?.onInvalidRow ? Number.POSITIVE_INFINITY : limit + 1)) {
    for (const row of page) {
      if (last && rows.length === limit) return { rows, cursor: read.cursorAfter(last) }
      const decoded = read.decode(row)
      if (decoded) rows.push(decoded)
      last = row
    }
  }
  return { rows, cursor: undefined }
}

function toBounds(
  mapper: RowMapper,
  order: readonly SortColumn[],
  options: AnyRangeOptions,
): Pick<Range, 'lower' | 'upper'> {
  const names = order.map(({ name }) => name)
  /** The values of the leading columns that `input` gives, after those that `start` does. */
  const leading = (option: (typeof BOUNDS)[number], start: readonly Value[]): Value[] => {
    const input = checkProperties(options[option], names, `'${option}'`, 'INVALID_KEY')
    const present = propertyNames(input)
    const given = names.findLastIndex((name) => present.includes(name)) + 1
    if (given === 0 && option !== 'prefix')
      fail('INVALID_KEY', `'${option}' names no column. Give it one, or leave it out.`)
    return order.slice(0, Math.max(given, start.length)).map((column, at) => {
      const { name } = column
      if (!present.includes(name)) {
        return (
          start[at] ??
          fail('INVALID_KEY', `'${option}' skips column ${quote(name)}. Rows are ordered by ${names.join(', ')}.`, {
            column: name,
          })
        )
      }
      return checkKeyValue(
        column,
        input[name] === undefined ? undefined : mapper.column(name).toValue(input[name], name, 'INVALID_KEY'),
      )
    })
  }
  const prefix = options.prefix === undefined ? [] : leading('prefix', [])
  const bound = (exclusive: 'gt' | 'lt', inclusive: 'gte' | 'lte'): Bound | undefined => {
    const [option, other] = [exclusive, inclusive].filter((name) => options[name] !== undefined)
    if (other) fail('INVALID_ARGUMENT', `Give '${exclusive}' or '${inclusive}', not both.`)
    if (!option) return prefix.length > 0 ? { values: prefix, inclusive: true } : undefined
    const values = leading(option, prefix)
    if (compareKeys(values, prefix) !== 0) fail('INVALID_KEY', `'${option}' lies outside the prefix.`)
    return { values, inclusive: option === inclusive }
  }
  return { lower: bound('gt', 'gte'), upper: bound('lt', 'lte') }
}
