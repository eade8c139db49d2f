import { checkArray, checkInteger, quote } from '../arguments.js'
import { fail } from '../errors.js'
import { sizeOf } from '../values.js'
import { inIndexCase, queryTerms } from './analyzers.js'
import { checkChoice, checkNumber, checkText, optional } from './checks.js'
import { flattenedTerm, type Scalar } from './field-values.js'
import { checkPoint, type FieldRef, type FieldScope, ORDERED, TEXTUAL } from './fields.js'
import type { FieldType } from './layout.js'
import { checkSearchLimit, SEARCH_LIMITS } from './limits.js'
import type { Checked, FieldQuery, Query } from './query.js'

/** The types whose whole value is one term. */
const WHOLE: readonly FieldType[] = [...ORDERED, 'fuzzyKeyword', 'flattened']
const WITH_TERMS: readonly FieldType[] = [...WHOLE, 'text']

/** Checks a test of one field. The result tests the same field, though perhaps by a simpler query. */
export function checkFieldQuery(scope: FieldScope, query: FieldQuery): FieldQuery<Checked> {
  const { type } = query
  const find = (types?: readonly FieldType[]): FieldRef => scope.indexed(query.field, `the ${type} query`, types)
  // Comparing whole values with a text field's single tokens is a trap, but one that Tablestore allows.
  const comparable = scope.lenient ? WITH_TERMS : WHOLE
  switch (type) {
    case 'exists':
      return { type, field: find() }
    case 'term': {
      const field = find(comparable)
      return { type, field, value: scope.term(field, query.value) }
    }
    case 'terms': {
      const field = find(comparable)
      const values = checkArray(query.values, `The values for field ${quote(field.path)}`, 'INVALID_QUERY')
      checkSearchLimit('terms', values.length, `The number of values for field ${quote(field.path)}`)
      return { type, field, values: Array.from(values, (value) => scope.term(field, value)) }
    }
    case 'range':
      return checkRange(scope, query, find(comparable))
    case 'match':
    case 'phrase': {
      const field = find(scope.lenient ? WITH_TERMS : ['text'])
      if (field.type !== 'text') return { type: 'term', field, value: scope.value(field, query.text) }
      const text = checkText(query.text, `The text for field ${quote(field.path)}`)
      checkSearchLimit('queryTextCharacters', text.length, `The length of the text for field ${quote(field.path)}`)
      if (query.type !== 'match') return { type: 'phrase', field, text }
      const operator = checkChoice(query.operator ?? 'or', ['and', 'or'], "A match's operator")
      const least = optional(query.minimumShouldMatch, checkMinimumShouldMatch)
      return { type: 'match', field, text, operator, minimumShouldMatch: operator === 'or' ? least : undefined }
    }
    case 'prefix':
    case 'suffix':
    case 'contains':
    case 'wildcard':
      return checkPattern(scope, type, find(TEXTUAL), query.text)
    case 'geoBox': {
      const topLeft = checkPoint(query.topLeft, "A box's topLeft")
      const bottomRight = checkPoint(query.bottomRight, "A box's bottomRight")
      if (topLeft.lat <= bottomRight.lat || topLeft.lon === bottomRight.lon) {
        fail('INVALID_QUERY', "A box's topLeft must lie north of its bottomRight, and at another longitude.")
      }
      return { type, field: find(['geoPoint']), topLeft, bottomRight }
    }
    case 'geoDistance': {
      const meters = Math.max(checkNumber(query.meters, 'A distance in meters', 0), 0.01)
      return { type, field: find(['geoPoint']), center: checkPoint(query.center, "A distance's center"), meters }
    }
    case 'geoPolygon': {
      const given = checkArray(query.points, "A polygon's points", 'INVALID_QUERY')
      checkSearchLimit('polygonPoints', given.length, "The number of a polygon's points")
      const points = Array.from(given, (point) => checkPoint(point, "A polygon's point"))
      if (new Set(points.map(({ lat, lon }) => `${lat},${lon}`)).size < 3) {
        fail('INVALID_QUERY', 'A polygon needs at least three different points.')
      }
      return { type, field: find(['geoPoint']), points }
    }
    default:
      return fail('INVALID_QUERY', `There is no query of type ${quote(String(type))}.`)
  }
}

/** A fuzzy text has no token for a word longer than `maxChars`, so a match looks for such a word as a substring. */
export function withLongWords(test: FieldQuery<Checked>): Query<Checked> {
  const { field } = test
  const { analyzer } = field
  if (test.type !== 'match' || analyzer?.type !== 'fuzzy') return test
  const should = queryTerms(analyzer, test).map(
    (text): FieldQuery<Checked> => ({ type: [...text].length > analyzer.maxChars ? 'phrase' : 'match', field, text }),
  )
  if (should.every(({ type }) => type === 'match')) return test
  const least = test.operator === 'and' ? should.length : Math.min(test.minimumShouldMatch || 1, should.length)
  return { type: 'bool', should, minimumShouldMatch: least }
}

export function checkMinimumShouldMatch(count: unknown): number {
  return checkInteger(count, 'The least number of matches', 0, SEARCH_LIMITS.queries, 'INVALID_QUERY')
}

function checkRange(scope: FieldScope, query: FieldQuery & { type: 'range' }, field: FieldRef): FieldQuery<Checked> {
  const [gt, gte, lt, lte] = [query.gt, query.gte, query.lt, query.lte].map((bound): Scalar | undefined =>
    // Some of Tablestore's SDKs send every number as a double.
    scope.lenient && field.type === 'long' && Number.isFinite(bound)
      ? (bound as number)
      : optional(bound, (value) => scope.value(field, value)),
  )
  if ((gt !== undefined && gte !== undefined) || (lt !== undefined && lte !== undefined)) {
    fail('INVALID_QUERY', `The range of field ${quote(field.path)} has two bounds at one end. Give it one.`)
  }
  return (gt ?? gte ?? lt ?? lte) === undefined ? { type: 'exists', field } : { type: 'range', field, gt, gte, lt, lte }
}

function checkPattern(
  scope: FieldScope,
  type: 'prefix' | 'suffix' | 'contains' | 'wildcard',
  field: FieldRef,
  input: unknown,
): FieldQuery<Checked> {
  const what = `the ${type} for field ${quote(field.path)}`
  const text = checkText(input, `The text of ${what}`)
  const { analyzer } = field
  if (analyzer && type === 'contains') {
    if (analyzer.type !== 'fuzzy') {
      fail(
        'INVALID_QUERY',
        `'contains' needs text field ${quote(field.path)} to have the fuzzy analyzer. Otherwise use 'phrase'.`,
        {
          reason: 'type',
          field: field.path,
        },
      )
    }
    return checkFieldQuery(
      scope,
      text === '' ? { type: 'exists', field: field.path } : { type: 'phrase', field: field.path, text },
    )
  }
  // The engine's limit is on the whole term, which in a flattened field starts with the path.
  const size = sizeOf(field.type === 'flattened' && type === 'prefix' ? flattenedTerm(field.property, text) : text)
  checkSearchLimit(type === 'prefix' ? 'prefixBytes' : 'patternBytes', size, `The size in bytes of ${what}`)
  // The tokens are in lower case, and these queries skip the analyzer.
  return { type, field, text: analyzer && !scope.lenient ? inIndexCase(analyzer, text) : text }
}
