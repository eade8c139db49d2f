import { floorDivide, toEpochMillis } from '../../model/search/dates.js'
import { stepOf } from '../../model/search/field-values.js'
import type { FieldRef } from '../../model/search/fields.js'
import type {
  BoolQuery,
  Checked,
  FieldQuery,
  NestedQuery,
  Query,
  ScoreFunction,
  Sorter,
} from '../../model/search/query.js'
import { ALL, clamp, fieldQuery, NONE } from './field-query.js'
import type { Json } from './mapping.js'
import { measuredPathOf, pathOf } from './paths.js'

/**
 * Sorts by a second field where the first is missing. A script's numbers are doubles, which would round a long, so
 * it gives text that orders the same way.
 */
const EITHER_FIELD = `
  def values = doc[params.first].size() > 0 ? doc[params.first] : doc[params.second];
  def value = values.size() > 0 ? values[params.highest ? values.size() - 1 : 0] : params.fallback;
  if (value == null) return params.absent;
  if (value instanceof String) return '1' + value;
  long bits = value instanceof Boolean ? (value ? 1L : 0L) : params.doubles ? Double.doubleToLongBits((double) value) : (long) value;
  if (params.doubles && bits < 0) bits ^= Long.MAX_VALUE;
  String hex = Long.toHexString(bits ^ Long.MIN_VALUE);
  return '1' + '0000000000000000'.substring(hex.length()) + hex;`

export function toEngineQuery(query: Query<Checked>): Json {
  const json = unboosted(query)
  if (query.boost === undefined) return json
  // A bool takes the boost itself, since Elasticsearch limits how deep queries nest.
  return { bool: { ...((json.bool as Json | undefined) ?? { must: json }), boost: query.boost } }
}

/** `level` is the nested field whose children are being sorted, if they are not rows. */
export function toEngineSort(sorters: readonly Sorter<Checked>[], level?: FieldRef): Json[] {
  return sorters.map((sorter) => {
    const { order } = sorter
    if (sorter.by !== 'field' && sorter.by !== 'distance')
      return { [sorter.by === 'key' ? 'key' : `_${sorter.by}`]: { order } }
    const { field, mode, filter } = sorter
    const nested =
      field.nestedIn === level
        ? undefined
        : { path: pathOf(field.nestedIn as FieldRef), filter: filter && toEngineQuery(filter) }
    if (sorter.by === 'distance') {
      return {
        _geo_distance: { [pathOf(field)]: sorter.points, order, mode, nested, distance_type: sorter.distanceType },
      }
    }
    const { missing, missingField, missingValue } = sorter
    const fallback =
      field.type === 'date' && missingValue !== undefined
        ? clamp(floorDivide(missingValue as bigint, stepOf(field)))
        : missingValue
    // The engine reads the strings `_first` and `_last` as places, whoever gives them.
    const scripted = missingField ?? (fallback === '_first' || fallback === '_last' ? field : undefined)
    if (!scripted || nested) {
      return {
        [pathOf(field)]: {
          order,
          mode,
          nested,
          missing: typeof fallback === 'boolean' ? Number(fallback) : (fallback ?? `_${missing}`),
        },
      }
    }
    const params = {
      first: pathOf(field),
      second: pathOf(scripted),
      highest: (mode ?? (order === 'asc' ? 'min' : 'max')) === 'max',
      doubles: field.type === 'double' || scripted.type === 'double',
      absent: (missing === 'last') === (order === 'asc') ? '2' : '0',
      fallback,
    }
    return { _script: { type: 'string', order, script: { source: EITHER_FIELD, params } } }
  })
}

function unboosted(query: Query<Checked>): Json {
  switch (query.type) {
    case 'all':
      return ALL
    case 'none':
    case 'vector':
      return NONE
    case 'bool':
      return boolQuery(query)
    case 'constantScore':
      return { constant_score: { filter: toEngineQuery(query.filter) } }
    case 'nested':
      return nestedQuery(query)
    case 'functionScore':
      return {
        function_score: {
          query: toEngineQuery(query.query),
          functions: query.functions.map(scoreFunction),
          score_mode: query.scoreMode,
          boost_mode: query.combineMode,
          min_score: query.minScore,
          max_boost: query.maxScore,
        },
      }
    default:
      return fieldQuery(query as FieldQuery<Checked>)
  }
}

function boolQuery({
  must = [],
  filter = [],
  should = [],
  mustNot = [],
  minimumShouldMatch = 0,
}: BoolQuery<Checked>): Json {
  // The engine would lower a demand that cannot be met, and would raise one of 0 if nothing else is required.
  if (minimumShouldMatch > should.length) return NONE
  const nothingRequired = should.length > 0 && minimumShouldMatch + must.length + filter.length === 0
  const list = (queries: readonly Query<Checked>[]): Json[] | undefined =>
    queries.length > 0 ? queries.map(toEngineQuery) : undefined
  return {
    bool: {
      must: list(must),
      filter: nothingRequired ? ALL : list(filter),
      should: list(should),
      must_not: list(mustNot),
      minimum_should_match: minimumShouldMatch || undefined,
    },
  }
}

function nestedQuery({ field, query, scoreMode, innerHits }: NestedQuery<Checked>): Json {
  const inner = innerHits && {
    name: field.path,
    from: innerHits.offset,
    size: innerHits.limit,
    sort: innerHits.sort?.length ? toEngineSort(innerHits.sort, field) : undefined,
    track_scores: true,
    _source: false,
  }
  return { nested: { path: pathOf(field), query: toEngineQuery(query), score_mode: scoreMode, inner_hits: inner } }
}

function scoreFunction(item: ScoreFunction<Checked>): Json {
  const filter = item.filter && toEngineQuery(item.filter)
  const { weight } = item
  switch (item.type) {
    case 'weight':
      return { filter, weight: weight ?? 1 }
    case 'random':
      return { filter, weight, random_score: {} }
    case 'fieldValue': {
      const { factor, modifier, missing } = item
      const field = pathOf(item.field)
      const present = missing === undefined ? { bool: { filter: [{ exists: { field } }, filter ?? ALL] } } : filter
      return { filter: present, weight, field_value_factor: { field, factor, modifier, missing } }
    }
    case 'decay': {
      const { field, origin, scale, offset = 0, decay, curve = 'gauss', mode } = item
      const distance = (size: number): string | number =>
        field.type === 'date' ? `${Math.round(size)}ms` : field.type === 'geoPoint' ? `${size}m` : size
      const from = field.type === 'date' ? String(toEpochMillis(origin as bigint)) : origin
      const settings = { origin: from, scale: distance(scale), offset: distance(offset), decay }
      return { filter, weight, [curve]: { [measuredPathOf(field)]: settings, multi_value_mode: mode } }
    }
  }
}
