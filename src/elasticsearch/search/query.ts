import { type Analyzer, queryTerms, usesDictionary } from '../../model/search/analyzers.js'
import { optional } from '../../model/search/checks.js'
import { floorDivide, toEpochMillis } from '../../model/search/dates.js'
import { flattenedTerm, type Scalar, stepOf } from '../../model/search/field-values.js'
import { type FieldRef, lineage } from '../../model/search/fields.js'
import { escapeWildcard, toWildcard } from '../../model/search/highlight.js'
import type {
  BoolQuery,
  Checked,
  FieldQuery,
  NestedQuery,
  Query,
  ScoreFunction,
  Sorter,
} from '../../model/search/query.js'
import { INT64_MAX, INT64_MIN, isInt64 } from '../../model/values.js'
import { CHARACTERS, fieldName, type Json, millisName } from './mapping.js'

const ALL: Json = { match_all: {} }
const NONE: Json = { match_none: {} }
/** Sorts after every other character, so it closes the range of a flattened property's terms. */
const LAST_CHARACTER = '\u{10FFFF}'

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

/** The engine's name for a field. */
export function pathOf(field: FieldRef): string {
  return lineage(field)
    .map(({ name }) => fieldName(name))
    .join('.')
}

/** The engine's name for the field that aggregations and decays read: for a date, the one in milliseconds. */
export function measuredPathOf(field: FieldRef): string {
  return field.type === 'date'
    ? `${field.parent ? `${pathOf(field.parent)}.` : ''}${millisName(field.name)}`
    : pathOf(field)
}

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

function fieldQuery(query: FieldQuery<Checked>): Json {
  const { field } = query
  const path = pathOf(field)
  const lead = field.type === 'flattened' ? flattenedTerm(field.property, '') : ''
  switch (query.type) {
    case 'exists':
      return existsQuery(field, lead)
    case 'term': {
      const [value] = termsOf(field, [query.value])
      return value === undefined ? NONE : { term: { [path]: value } }
    }
    case 'terms':
      return { terms: { [path]: termsOf(field, query.values) } }
    case 'range':
      return rangeQuery(query, path, lead)
    case 'prefix':
      return { prefix: { [path]: lead + query.text } }
    case 'suffix':
    case 'contains':
    case 'wildcard':
      return { wildcard: { [path]: escapeWildcard(lead) + toWildcard(query.type, query.text) } }
    case 'match': {
      const { operator, minimumShouldMatch } = query
      return {
        match: { [path]: { query: searchText(query), operator, minimum_should_match: minimumShouldMatch } },
      }
    }
    case 'phrase':
      return {
        match_phrase: {
          [field.analyzer?.type === 'fuzzy' ? `${path}.${CHARACTERS}` : path]: searchText(query),
        },
      }
    case 'geoBox':
      return { geo_bounding_box: { [path]: { top_left: query.topLeft, bottom_right: query.bottomRight } } }
    case 'geoDistance':
      return { geo_distance: { [path]: query.center, distance: `${query.meters}m` } }
    case 'geoPolygon':
      return { geo_polygon: { [path]: { points: query.points } } }
  }
}

function existsQuery(field: FieldRef, lead: string): Json {
  const path = pathOf(field)
  if (field.type === 'nested') return { nested: { path, query: ALL, score_mode: 'none' } }
  if (!field.property) return { exists: { field: path } }
  // Also a property that holds an object, whose leaves have longer paths.
  return { bool: { should: [lead, `${lead.slice(0, -1)}.`].map((prefix) => ({ prefix: { [path]: prefix } })) } }
}

/** The terms that stand for these values. A date between two of the field's steps, or beyond them, has none. */
function termsOf(field: FieldRef, values: readonly Scalar[]): readonly Scalar[] {
  if (field.type === 'flattened') return values.map((value) => flattenedTerm(field.property, value as string))
  if (field.type !== 'date') return values
  const step = stepOf(field)
  return (values as bigint[])
    .filter((nanos) => nanos % step === 0n)
    .map((nanos) => nanos / step)
    .filter(isInt64)
}

function rangeQuery(
  { field, gt, gte, lt, lte }: FieldQuery<Checked> & { type: 'range' },
  path: string,
  lead: string,
): Json {
  if (lead) {
    const [lower, upper] = [gt === undefined ? 'gte' : 'gt', lt === undefined ? 'lte' : 'lt']
    return {
      range: { [path]: { [lower]: `${lead}${gt ?? gte ?? ''}`, [upper]: `${lead}${lt ?? lte ?? LAST_CHARACTER}` } },
    }
  }
  if (field.type !== 'date' && field.type !== 'long') return { range: { [path]: { gt, gte, lt, lte } } }
  const step = field.type === 'date' ? stepOf(field) : 1n
  // The highest integer up to an inclusive bound, or below an exclusive one.
  const upTo = (inclusive: Scalar | undefined, exclusive: Scalar | undefined): bigint | undefined =>
    exclusive === undefined
      ? optional(inclusive, (bound) => whole(bound, Math.floor))
      : whole(exclusive, Math.ceil) - 1n
  const [before, last] = [upTo(gt, gte), upTo(lte, lt)]
  const from = before === undefined ? INT64_MIN : floorDivide(before, step) + 1n
  const to = last === undefined ? INT64_MAX : floorDivide(last, step)
  return from > INT64_MAX || to < INT64_MIN ? NONE : { range: { [path]: { gte: clamp(from), lte: clamp(to) } } }
}

function whole(bound: Scalar, round: (value: number) => number): bigint {
  return typeof bound === 'number' ? BigInt(round(bound)) : (bound as bigint)
}

function clamp(value: bigint): bigint {
  return value < INT64_MIN ? INT64_MIN : value > INT64_MAX ? INT64_MAX : value
}

function searchText(query: FieldQuery<Checked> & { text: string }): string {
  const analyzer = query.field.analyzer as Analyzer
  return usesDictionary(analyzer) ? queryTerms(analyzer, query).join(' ') : query.text
}
