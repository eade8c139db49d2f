import { checkArray, checkInteger, checkRecord, quote } from '../arguments.js'
import { fail } from '../errors.js'
import { isSafeInteger } from '../values.js'
import {
  type Aggregation,
  DATE_UNITS,
  type DateInterval,
  type GroupBy,
  type Grouping,
  type GroupSorter,
  intervalMillis,
  isMetric,
  type Metric,
  type MetricType,
  type NumberRange,
} from './aggregations.js'
import type { QueryChecker } from './check-query.js'
import { checkChoice, checkNumber, checkText, optional } from './checks.js'
import { toEpochMillis } from './dates.js'
import type { Scalar } from './field-values.js'
import { checkPoint, type FieldRef, NUMERIC, type Operand, ORDERED } from './fields.js'
import { type FieldType, SORT_ORDERS, SORTABLE_TYPES } from './layout.js'
import { checkSearchLimit, SEARCH_LIMITS } from './limits.js'
import type { Checked } from './query.js'

const CODE = 'INVALID_QUERY'
const DEFAULT_GROUPS = 10
const MEASURABLE: readonly FieldType[] = [...NUMERIC, 'date']
const FIELD_TYPES_FOR: Record<MetricType | Grouping['type'] | 'percentiles', readonly FieldType[]> = {
  min: MEASURABLE,
  max: MEASURABLE,
  avg: NUMERIC,
  sum: NUMERIC,
  count: SORTABLE_TYPES,
  distinctCount: SORTABLE_TYPES,
  percentiles: MEASURABLE,
  field: ORDERED,
  histogram: NUMERIC,
  dateHistogram: ['date'],
}
const MONTHS_IN: Partial<Record<DateInterval['unit'], number>> = { month: 1, quarter: 3, year: 12 }
const UTC_OFFSET = /^[+-](0\d|1[0-7]):[0-5]\d$/

/** Checks one level of aggregations, and those below it. Dates in the result are epoch milliseconds. */
export function checkAggregations(
  checker: QueryChecker,
  list: readonly Aggregation[],
  depth = 0,
): Aggregation<Checked>[] {
  checkSearchLimit(
    'aggregationsPerLevel',
    checkArray(list, 'The aggregations', CODE).length,
    'The number of aggregations on one level',
  )
  const seen = new Set<string>()
  return Array.from(list, (item) => {
    const name = checkText(checkRecord(item, 'An aggregation', CODE).name, "An aggregation's name")
    const metric = isMetric(item.type) || item.type === 'percentiles' || item.type === 'topRows'
    if (name === '' || seen.has(`${metric} ${name}`)) {
      fail(CODE, `The aggregation name ${quote(name)} is empty, or is used twice on one level.`, {
        reason: 'name',
        name,
      })
    }
    seen.add(`${metric} ${name}`)
    if (metric) return { name, ...checkMetric(checker, item as Metric) }
    checkSearchLimit('groupDepth', depth + 1, 'The depth of the groups')
    const aggregations = checkAggregations(checker, (item as GroupBy).aggregations ?? [], depth + 1)
    return { name, ...checkGroupBy(checker, item as GroupBy, aggregations, depth), aggregations }
  })
}

/** A value as aggregations take it: a date in milliseconds. */
function plainValue(checker: QueryChecker, field: FieldRef, input: Operand | undefined): Scalar | undefined {
  const value = optional(input, (given) => checker.value(field, given))
  return field.type === 'date' && value !== undefined ? toEpochMillis(value as bigint) : value
}

function onField(
  checker: QueryChecker,
  item: { type: keyof typeof FIELD_TYPES_FOR; field: string; missing?: Operand | undefined },
): { field: FieldRef; missing: Scalar | undefined } {
  const field = checker.sortable(item.field, `the ${item.type} aggregation`, FIELD_TYPES_FOR[item.type])
  // A metric is a double, so a fraction can stand in for a missing integer.
  const asDouble = field.type === 'long' && item.type !== 'field' && item.type !== 'distinctCount'
  const missing = plainValue(checker, asDouble ? { ...field, type: 'double' } : field, item.missing)
  if (typeof missing === 'bigint' && !isSafeInteger(missing))
    fail('UNSUPPORTED', "The engine would round a 'missing' beyond ±(2^53 - 1). Use a smaller one.")
  return { field, missing }
}

function checkMetric(checker: QueryChecker, item: Metric): Metric<Checked> {
  if (item.type === 'topRows') {
    const limit = checkInteger(item.limit ?? 1, 'The number of top rows', 1, SEARCH_LIMITS.rows, CODE)
    return { type: item.type, limit, sort: checker.rowSort(item.sort ?? [], item.tieBreak) }
  }
  if (item.type !== 'percentiles') return { type: item.type, ...onField(checker, item) }
  const percentiles = [...new Set(checkArray(item.percentiles, 'The percentiles', CODE))] as number[]
  checkInteger(percentiles.length, 'The number of percentiles', 1, SEARCH_LIMITS.ranges, CODE)
  if (percentiles.some((percentile) => checkNumber(percentile, 'A percentile', 0) > 100))
    fail(CODE, 'A percentile cannot exceed 100.')
  return { type: item.type, ...onField(checker, item), percentiles: percentiles.sort((a, b) => a - b) }
}

function checkGroupBy(
  checker: QueryChecker,
  item: GroupBy,
  own: readonly Aggregation<Checked>[],
  depth: number,
): GroupBy<Checked> {
  const find = (path: string, types: readonly FieldType[]): FieldRef =>
    checker.sortable(path, `the ${item.type} aggregation`, types)
  const size = (given: number | undefined): number =>
    checkInteger(given ?? DEFAULT_GROUPS, 'The number of groups', 1, SEARCH_LIMITS.groups, CODE)
  switch (item.type) {
    case 'range':
      return { type: item.type, field: find(item.field, NUMERIC), ranges: checkRanges(item.ranges) }
    case 'distance': {
      const origin = checkPoint(item.origin, 'The origin of the distances')
      return { type: item.type, field: find(item.field, ['geoPoint']), origin, ranges: checkRanges(item.ranges) }
    }
    case 'filters':
      checkInteger(
        checkArray(item.filters, 'The filters', CODE).length,
        'The number of filters',
        1,
        SEARCH_LIMITS.filters,
        CODE,
      )
      return { type: item.type, filters: Array.from(item.filters, (filter) => checker.query(filter)) }
    case 'geoGrid': {
      const precision = checkInteger(item.precision, "A grid's precision", 1, 12, CODE)
      return { type: item.type, field: find(item.field, ['geoPoint']), precision, size: size(item.size) }
    }
    case 'composite':
      if (depth > 0)
        fail('UNSUPPORTED', 'A composite cannot stand within another group. Make that group one of its sources.')
      return { type: item.type, sources: checkSources(checker, item.sources), size: size(item.size), token: item.token }
  }
  const grouping = checkGrouping(checker, item)
  const bounded = grouping.field.type === 'long' ? { ...grouping.field, type: 'double' as const } : grouping.field
  const [min, max] = [item.min, item.max].map((bound) => plainValue(checker, bounded, bound) as number | undefined)
  if (grouping.type !== 'field' && min !== undefined && max !== undefined) {
    if (min > max) fail(CODE, "A histogram's min must not exceed its max.")
    const width = grouping.type === 'histogram' ? grouping.interval : intervalMillis(grouping.interval)
    checkSearchLimit(
      'groups',
      Math.floor((max - min) / width),
      "The number of intervals from a histogram's min to its max",
    )
  }
  const sorters = checkArray(item.sort ?? [], "The groups' sort", CODE) as readonly GroupSorter[]
  checkSearchLimit('sorters', sorters.length, 'The number of sorters')
  const minCount = checkInteger(item.minCount ?? 1, 'minCount', 0, undefined, CODE)
  return {
    ...grouping,
    min,
    max,
    // The engine would take the keys of empty groups from every row that it holds, deleted and expired ones too.
    minCount: grouping.type === 'field' ? Math.max(minCount, 1) : minCount,
    size: size(item.size),
    sort: Array.from(sorters, (sorter) => checkGroupSorter(sorter, own)),
  }
}

function checkGrouping(checker: QueryChecker, item: Grouping): Grouping<Checked> {
  checkChoice(item?.type, ['field', 'histogram', 'dateHistogram'], "A group's type")
  const common = onField(checker, item)
  if (item.type === 'field') return { type: item.type, ...common }
  const offset = checkNumber(item.offset ?? 0, "A histogram's offset")
  if (item.type === 'histogram') {
    return { type: item.type, ...common, interval: checkNumber(item.interval, "A histogram's interval", 1e-9), offset }
  }
  const timeZone = optional(item.timeZone, checkTimeZone)
  return { type: item.type, ...common, interval: checkInterval(item.interval), offset: Math.trunc(offset), timeZone }
}

function checkSources(
  checker: QueryChecker,
  sources: (GroupBy & { type: 'composite' })['sources'],
): (GroupBy<Checked> & { type: 'composite' })['sources'] {
  checkInteger(
    checkArray(sources, "A composite's sources", CODE).length,
    "The number of a composite's sources",
    1,
    SEARCH_LIMITS.aggregationsPerLevel,
    CODE,
  )
  const checked = Array.from(sources, (source) => ({
    ...checkGrouping(checker, source),
    name: checkText(source.name, "A source's name"),
    order: checkChoice(source.order ?? 'asc', SORT_ORDERS, "A source's order"),
  }))
  if (new Set(checked.map(({ field }) => field.nestedIn)).size > 1) {
    fail('UNSUPPORTED', "A composite's sources must all lie on one level of nesting.")
  }
  if (checked.some((source) => source.missing !== undefined || (source.type === 'histogram' && source.offset !== 0))) {
    fail(
      'UNSUPPORTED',
      "A composite's sources take no 'missing', as such rows get a group of their own, and its histograms no 'offset'.",
    )
  }
  return checked
}

function checkGroupSorter(sorter: GroupSorter, own: readonly Aggregation<Checked>[]): GroupSorter {
  checkChoice(sorter?.by, ['key', 'count', 'aggregation'], 'What to sort groups by')
  const order = checkChoice(sorter.order ?? 'asc', SORT_ORDERS, "The groups' order")
  if (sorter.by !== 'aggregation') return { by: sorter.by, order }
  if (own.some(({ name, type }) => name === sorter.name && isMetric(type)))
    return { by: sorter.by, name: sorter.name, order }
  return fail(
    CODE,
    `Groups cannot be sorted by ${quote(String(sorter.name))}: it is none of their own aggregations that give one number.`,
  )
}

function checkRanges(ranges: readonly NumberRange[]): NumberRange[] {
  checkInteger(checkArray(ranges, 'The ranges', CODE).length, 'The number of ranges', 1, SEARCH_LIMITS.ranges, CODE)
  const end = (given: unknown, open: number): number =>
    given === undefined || given === open ? open : checkNumber(given, "A range's end")
  return Array.from(ranges, (range) => {
    const { from, to } = checkRecord(range, 'A range', CODE)
    return { from: end(from, Number.NEGATIVE_INFINITY), to: end(to, Number.POSITIVE_INFINITY) }
  }).sort((a, b) => a.from - b.from || a.to - b.to || 0)
}

/** Months differ in length, so the engine steps through them only by one month, quarter or year. */
function checkInterval(interval: DateInterval): DateInterval {
  const given = checkRecord(interval, "A date histogram's interval", CODE)
  const unit = checkChoice(given.unit, DATE_UNITS, "An interval's unit")
  const count = checkInteger(given.count, "An interval's count", 1, 2 ** 31 - 1, CODE)
  const months = MONTHS_IN[unit]
  if (!months) return { count, unit }
  const single = DATE_UNITS.find((other) => MONTHS_IN[other] === count * months)
  return single
    ? { count: 1, unit: single }
    : fail('UNSUPPORTED', 'An interval of months must be one month, one quarter or one year.')
}

function checkTimeZone(input: unknown): string {
  const timeZone = checkText(input, 'timeZone')
  try {
    return UTC_OFFSET.test(timeZone) ? timeZone : new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone
  } catch {
    return fail(
      CODE,
      `${quote(timeZone)} is no time zone. Use an offset such as +08:00, or a name such as Asia/Shanghai.`,
    )
  }
}
