import type { Aggregation, GroupBy, Metric } from '../../model/search/aggregations.js'
import { checkSearchLimit, SEARCH_LIMITS } from '../../model/search/limits.js'
import { invalid, nameOf } from '../errors.js'
import {
  FieldAggregation,
  GROUP_BY_TYPES,
  GroupByComposite,
  GroupByFilter,
  GroupByGeoDistance,
  GroupByGeoGrid,
  GroupByRange,
  METRIC_TYPES,
  type Named,
  type NamedList,
  PercentilesAggregation,
  TopRowsAggregation,
} from '../wire/messages/search-aggregations.js'
import type { Decoded } from '../wire/protobuf.js'
import { isGrouping, toGrouping } from './to-groupings.js'
import type { QueryReader } from './to-query.js'
import { fieldOf, NO_BYTES, needed, toOperand } from './values.js'

/** One level of a request: the search itself, or a group-by. */
export interface WireLevel {
  readonly aggs?: Decoded<typeof NamedList>
  readonly groupBys?: Decoded<typeof NamedList>
}

/** A group-by, and the level within it that is still to be translated. */
export type WithLevel<T> = readonly [T, WireLevel]

type WireItem = Decoded<typeof Named>
type Source = (GroupBy & { type: 'composite' })['sources'][number]

/** The aggregations of one level, and then its group-bys. */
export function toAggregations({ aggs, groupBys }: WireLevel, reader: QueryReader, depth = 0): Aggregation[] {
  const [metrics, groups] = [aggs?.items ?? [], groupBys?.items ?? []]
  checkSearchLimit('aggregationsPerLevel', metrics.length + groups.length, 'The number of aggregations on one level')
  if (groups.length > 0) checkSearchLimit('groupDepth', depth + 1, 'The depth of the groups')
  return [
    ...metrics.map((item) => ({ name: item.name ?? '', ...toMetric(item, reader) })),
    ...groups.map((item) => {
      const [groupBy, within] = toGroupBy(item, reader)
      return { name: item.name ?? '', ...groupBy, aggregations: toAggregations(within, reader, depth + 1) }
    }),
  ]
}

function toMetric({ type: code, body = NO_BYTES }: WireItem, reader: QueryReader): Metric {
  const type = nameOf(METRIC_TYPES, needed(code, 'aggregation.type'), 'aggregation type')
  if (type === 'topRows') {
    const { limit, sort } = TopRowsAggregation.decode(body)
    return { type, limit, sort: reader.sort(sort), tieBreak: !sort?.disableDefaultPkSorter }
  }
  if (type === 'percentiles') {
    const item = PercentilesAggregation.decode(body)
    return { type, field: fieldOf(item), percentiles: item.percentiles, missing: toOperand(item.missing) }
  }
  const item = FieldAggregation.decode(body)
  return { type, field: fieldOf(item), missing: type === 'count' ? undefined : toOperand(item.missing) }
}

function groupTypeOf({ type }: WireItem): GroupBy['type'] {
  return nameOf(GROUP_BY_TYPES, needed(type, 'group_by.type'), 'group-by type')
}

function toGroupBy(given: WireItem, reader: QueryReader): WithLevel<GroupBy> {
  const type = groupTypeOf(given)
  const { body = NO_BYTES } = given
  switch (type) {
    case 'range': {
      const item = GroupByRange.decode(body)
      return [{ type, field: fieldOf(item), ranges: item.ranges }, item]
    }
    case 'distance': {
      const item = GroupByGeoDistance.decode(body)
      const origin = { lat: needed(item.origin?.lat, 'origin.lat'), lon: needed(item.origin?.lon, 'origin.lon') }
      const ranges = item.ranges.map(({ from = 0, to = Number.POSITIVE_INFINITY }) => ({ from: Math.max(from, 0), to }))
      return [{ type, field: fieldOf(item), origin, ranges }, item]
    }
    case 'filters': {
      const item = GroupByFilter.decode(body)
      return [{ type, filters: item.filters.map(reader.query) }, item]
    }
    case 'geoGrid': {
      const item = GroupByGeoGrid.decode(body)
      return [{ type, field: fieldOf(item), precision: needed(item.precision, 'precision'), size: item.size }, item]
    }
    case 'composite': {
      const item = GroupByComposite.decode(body)
      const sources = item.sources?.items ?? []
      checkSearchLimit('aggregationsPerLevel', sources.length, "The number of a composite's sources")
      const size = item.size ?? toSize(item.suggestedSize)
      return [{ type, sources: sources.map(toSource), size, token: item.nextToken || undefined }, item]
    }
    default:
      return toGrouping(type, body)
  }
}

/** A suggested size is lowered to the limit, which -1 also asks for. */
function toSize(suggested: number | undefined): number | undefined {
  return suggested === -1 || (suggested ?? 0) > SEARCH_LIMITS.groups ? SEARCH_LIMITS.groups : suggested
}

function toSource(given: WireItem): Source {
  const type = groupTypeOf(given)
  if (!isGrouping(type)) invalid('[group_by_composite.sources] must group by field, histogram or date histogram')
  const [{ sort = [], ...grouping }] = toGrouping(type, given.body ?? NO_BYTES)
  if (sort.some(({ by }) => by !== 'key')) invalid('[group_by_composite.sources] can be sorted only by group key')
  return { ...grouping, name: given.name ?? '', order: sort[0]?.order }
}
