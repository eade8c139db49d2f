import {
  type Aggregation,
  followsCalendar,
  type GroupBy,
  type Grouping,
  intervalMillis,
  isMetric,
  type Metric,
} from '../../model/search/aggregations.js'
import { optional } from '../../model/search/checks.js'
import type { Scalar } from '../../model/search/field-values.js'
import { type FieldRef, liesWithin } from '../../model/search/fields.js'
import type { Checked } from '../../model/search/query.js'
import { checkPosition, decodeToken } from '../../model/search/tokens.js'
import type { Json } from './mapping.js'
import { measuredPathOf, pathOf } from './paths.js'
import { toEnginePercentiles } from './percentiles.js'
import { toEngineQuery, toEngineSort } from './query.js'

export type Item = Aggregation<Checked>
/** The nested field whose children are being aggregated, or `undefined` for rows. */
export type Level = FieldRef | undefined

const ENGINE_TYPES: Partial<Record<Item['type'], string>> = {
  count: 'value_count',
  distinctCount: 'cardinality',
  field: 'terms',
  dateHistogram: 'date_histogram',
}
/** Distinct counts are all but exact up to here. */
const PRECISION_THRESHOLD = 10_000
/** More than any change of the clocks adds to an interval. It never more than doubles one. */
const CLOCK_CHANGE_MS = 3 * 3_600_000

/** Aggregations go by their position, since the engine restricts names. `scope` is what their tokens are valid for. */
export function toEngineAggregations(items: readonly Item[], scope: string, parent?: Item): Json | undefined {
  if (items.length === 0) return undefined
  const level = parent && levelOf(parent)
  return Object.fromEntries(
    items.map((item, at) => {
      const body =
        'aggregations' in item
          ? { ...groupBy(item, scope), aggs: toEngineAggregations(item.aggregations ?? [], scope, item) }
          : metric(item as Metric<Checked>, parent !== undefined)
      return [
        nameAt(at),
        stepsTo(item, level).reduceRight((inner, step) => ({ ...step, aggs: { [nameAt(at)]: inner } }), body),
      ]
    }),
  )
}

export function nameAt(position: number): string {
  return `a${position}`
}

export function levelOf(item: Item): Level {
  if (item.type === 'composite') return item.sources[0]?.field.nestedIn
  return 'field' in item ? item.field.nestedIn : undefined
}

/** The aggregations that lead from `level` to where the item's field is: up to the row if need be, and then down. */
export function stepsTo(item: Item, level: Level): Json[] {
  const target = levelOf(item)
  if (target === level) return []
  if (target && liesWithin(target, level)) return [{ nested: { path: pathOf(target) } }]
  let shared = level
  while (!liesWithin(target, shared)) shared = shared?.nestedIn
  return [{ reverse_nested: { path: shared && pathOf(shared) } }, ...stepsTo(item, shared)]
}

function onField({ field, missing }: { field: FieldRef; missing?: Scalar | undefined }): Json {
  // As text, a missing value is read by the field's own rules.
  const text = typeof missing === 'object' ? `${missing.lat},${missing.lon}` : missing?.toString()
  return {
    field: measuredPathOf(field),
    missing: typeof missing === 'number' && field.type !== 'date' ? missing : text,
  }
}

function metric(item: Metric<Checked>, grouped: boolean): Json {
  if (item.type === 'topRows')
    return { top_hits: { size: item.limit, sort: toEngineSort(item.sort ?? []), _source: 'row' } }
  if (item.type === 'percentiles')
    return { percentiles: { ...onField(item), ...toEnginePercentiles(item.percentiles, grouped) } }
  const precision = item.type === 'distinctCount' ? PRECISION_THRESHOLD : undefined
  return { [ENGINE_TYPES[item.type] ?? item.type]: { ...onField(item), precision_threshold: precision } }
}

function groupBy(item: GroupBy<Checked>, scope: string): Json {
  switch (item.type) {
    case 'range':
    case 'distance': {
      const end = (value: number | undefined): number | undefined => (Number.isFinite(value) ? value : undefined)
      const ranges = item.ranges.map(({ from, to }, at) => ({ key: String(at), from: end(from), to: end(to) }))
      const field = pathOf(item.field)
      return item.type === 'range'
        ? { range: { field, ranges } }
        : { geo_distance: { field, origin: item.origin, ranges } }
    }
    case 'filters':
      return { filters: { filters: item.filters.map(toEngineQuery) } }
    case 'geoGrid':
      return { geohash_grid: { field: pathOf(item.field), precision: item.precision, size: item.size } }
    case 'composite': {
      const sources = item.sources.map((source, at) => ({
        [nameAt(at)]: grouping(source, { order: source.order, missing_bucket: true }),
      }))
      const position =
        item.token === undefined
          ? undefined
          : checkPosition(decodeToken(compositeScope(item, scope), item.token).after, sources.length)
      const after = position && Object.fromEntries(position.map((key, at) => [nameAt(at), key]))
      // One group more than the page holds tells whether there is a next page.
      return { composite: { sources, after, size: (item.size as number) + 1 } }
    }
  }
  const own = item.aggregations ?? []
  const order = (item.sort ?? []).map((sorter) => {
    if (sorter.by !== 'aggregation') return { [`_${sorter.by}`]: sorter.order }
    const at = own.findIndex(({ name, type }) => name === sorter.name && isMetric(type))
    const steps = stepsTo(own[at] as Item, item.field.nestedIn).length
    return { [Array.from({ length: steps + 1 }, () => nameAt(at)).join('>')]: sorter.order }
  })
  const common = { min_doc_count: item.minCount, order: order.length > 0 ? order : undefined }
  if (item.type === 'field') return grouping(item, { ...common, size: item.size })
  // The engines differ on a group that straddles a bound, so they get wider bounds, and the rest is cut off here.
  const width = item.type === 'histogram' ? item.interval : intervalMillis(item.interval)
  const stretch = item.type === 'histogram' ? 0 : Math.min(width, CLOCK_CHANGE_MS)
  const margin = 2 * (width + stretch) + Math.abs(item.offset ?? 0)
  const [min, max] = [optional(item.min, (at) => Number(at) - margin), optional(item.max, (at) => Number(at) + margin)]
  const bounds = (min ?? max) === undefined ? undefined : { min, max }
  return grouping(item, { ...common, hard_bounds: bounds })
}

function grouping(item: Grouping<Checked>, more: Json): Json {
  const body: Json = { ...onField(item), ...more }
  if (item.type === 'histogram') Object.assign(body, { interval: item.interval, offset: item.offset || undefined })
  if (item.type === 'dateHistogram') {
    const { interval, offset, timeZone } = item
    if (followsCalendar(interval)) body.calendar_interval = interval.unit
    else body.fixed_interval = `${intervalMillis(interval)}ms`
    Object.assign(body, { offset: offset ? `${offset}ms` : undefined, time_zone: timeZone })
  }
  return { [ENGINE_TYPES[item.type] ?? item.type]: body }
}

export function compositeScope({ sources }: GroupBy<Checked> & { type: 'composite' }, scope: string): string {
  return `${scope} ${JSON.stringify(sources.map((source) => [source.field.type, grouping(source, { order: source.order })]))}`
}
