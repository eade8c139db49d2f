import { checkProperties, checkRecord, quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { type Aggregation, type GroupBy, isMetric } from '../../model/search/aggregations.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import type { Test } from './to-field-tests.js'
import { type QueryTranslator, sortEntries } from './to-query.js'

const CODE = 'INVALID_QUERY'
const HISTOGRAM = ['interval', 'offset', 'min', 'max', 'missing', 'minCount', 'sort', 'aggregations']
/** Each kind with its settings. Histograms come first, since they have settings called `min` and `max`. */
const KINDS: Record<string, readonly string[]> = {
  histogram: HISTOGRAM,
  dateHistogram: [...HISTOGRAM, 'timeZone'],
  groupBy: ['size', 'missing', 'minCount', 'sort', 'aggregations'],
  range: ['ranges', 'aggregations'],
  distance: ['origin', 'ranges', 'aggregations'],
  filters: ['aggregations'],
  geoGrid: ['precision', 'size', 'aggregations'],
  composite: ['size', 'cursor', 'aggregations'],
  min: ['missing'],
  max: ['missing'],
  avg: ['missing'],
  sum: ['missing'],
  count: [],
  distinctCount: ['missing'],
  percentiles: ['at', 'missing'],
  topRows: ['sort'],
}
const SOURCE_KINDS: typeof KINDS = {
  histogram: ['interval', 'order'],
  dateHistogram: ['interval', 'offset', 'timeZone', 'order'],
  groupBy: ['order'],
}
/** A group's results stand beside these. */
const GROUP_PROPERTIES = ['key', 'count', 'from', 'to', 'topLeft', 'bottomRight']

/** An aggregation for the engine, with what only its result needs. */
export type Asked = Aggregation & { readonly filterNames?: readonly string[]; readonly aggregations?: readonly Asked[] }

export function toAggregations(translator: QueryTranslator, input: unknown, depth = 0): Asked[] {
  checkSearchLimit('groupDepth', depth, 'The depth of the groups')
  const entries = Object.entries(checkRecord(input, "'aggregations'", CODE))
  checkSearchLimit('aggregationsPerLevel', entries.length, 'The number of aggregations on one level')
  return entries.map(([name, item]) => {
    if (depth > 0 && GROUP_PROPERTIES.includes(name))
      fail(CODE, `A group has a ${quote(name)} of its own. Give its aggregation another name.`)
    const { kind, subject, settings } = takeApart(item, KINDS, `aggregation ${quote(name)}`)
    if (isMetric(kind)) return { ...settings, name, type: kind, field: subject } as Asked
    const { aggregations = {}, at, sort = [] } = settings
    if (kind === 'percentiles') return { ...settings, name, type: kind, field: subject, percentiles: at } as Asked
    if (kind === 'topRows') return { name, type: kind, limit: subject, sort: translator.sort(sort) } as Asked
    const groupBy = toGroupBy(translator, kind, subject, settings) as GroupBy
    return { ...groupBy, name, aggregations: toAggregations(translator, aggregations, depth + 1) } as Asked
  })
}

/** `subject` is what stands under the kind's own name: mostly a field. */
function takeApart(
  input: unknown,
  kinds: typeof KINDS,
  what: string,
): { kind: string; subject: unknown; settings: Test } {
  const names = Object.keys(kinds)
  const given = checkRecord(input, `The ${what}`, CODE)
  const kind = names.find((name) => name in given) ?? fail(CODE, `The ${what} needs one of: ${names.join(', ')}.`)
  const { [kind]: subject, ...settings } = checkProperties(given, [kind, ...(kinds[kind] ?? [])], what, CODE)
  return { kind, subject, settings }
}

function toGroupBy(translator: QueryTranslator, kind: string, subject: unknown, settings: Test): object {
  if (kind === 'filters') {
    const filters = checkRecord(subject, "'filters'", CODE)
    const queries = Object.values(filters).map((where) => translator.where(where))
    return { type: kind, filters: queries, filterNames: Object.keys(filters) }
  }
  if (kind === 'composite') {
    const sources = Object.entries(checkRecord(subject, "'composite'", CODE)).map(([name, source]) => {
      const parts = takeApart(source, SOURCE_KINDS, `source ${quote(name)}`)
      return { ...toGroupBy(translator, parts.kind, parts.subject, parts.settings), name }
    })
    return { type: kind, sources, size: settings.size, token: settings.cursor }
  }
  const { interval, ranges, sort = [] } = settings
  if (Array.isArray(ranges)) for (const range of ranges) checkProperties(range, ['from', 'to'], 'a range', CODE)
  return {
    ...settings,
    type: kind === 'groupBy' ? 'field' : kind,
    field: subject,
    interval: kind === 'dateHistogram' && typeof interval === 'string' ? { count: 1, unit: interval } : interval,
    sort: sortEntries(sort).map(([name, order]) =>
      name === '$key' || name === '$count' ? { by: name.slice(1), order } : { by: 'aggregation', name, order },
    ),
  }
}
