import { type Analyzer, queryTerms, usesDictionary } from '../../model/search/analyzers.js'
import { optional } from '../../model/search/checks.js'
import { floorDivide } from '../../model/search/dates.js'
import { flattenedTerm, type Scalar, stepOf } from '../../model/search/field-values.js'
import type { FieldRef } from '../../model/search/fields.js'
import { escapeWildcard, toWildcard } from '../../model/search/highlight.js'
import type { Checked, FieldQuery } from '../../model/search/query.js'
import { INT64_MAX, INT64_MIN, isInt64 } from '../../model/values.js'
import { CHARACTERS, type Json } from './mapping.js'
import { pathOf } from './paths.js'

export const ALL: Json = { match_all: {} }
export const NONE: Json = { match_none: {} }
/** Sorts after every other character, so it closes the range of a flattened property's terms. */
const LAST_CHARACTER = '\u{10FFFF}'

export function fieldQuery(query: FieldQuery<Checked>): Json {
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
  if (field.type === 'nested') return { nested: { path, query: ALL, score_mode: 'max' } }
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

export function clamp(value: bigint): bigint {
  return value < INT64_MIN ? INT64_MIN : value > INT64_MAX ? INT64_MAX : value
}

function searchText(query: FieldQuery<Checked> & { text: string }): string {
  const analyzer = query.field.analyzer as Analyzer
  return usesDictionary(analyzer) ? queryTerms(analyzer, query).join(' ') : query.text
}
