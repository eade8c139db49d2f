import { checkSearchLimit } from '../../model/search/limits.js'
import type { FieldQuery, Query } from '../../model/search/query.js'
import {
  FieldName,
  GeoBoundingBoxQuery,
  GeoDistanceQuery,
  GeoPolygonQuery,
  MatchQuery,
  QUERY_OPERATORS,
  RangeQuery,
  TermQuery,
  TermsQuery,
  TextQuery,
} from '../wire/messages/search-queries.js'
import { checkAtMost, choiceOf, fieldOf, needed, toOperand } from './values.js'

const MAX_WILDCARD_CHARACTERS = 32

/** Translates a query that tests one field. */
export function toFieldQuery(type: Exclude<FieldQuery['type'], 'contains'>, body: Uint8Array): Query {
  const field = fieldOf(FieldName.decode(body))
  switch (type) {
    case 'exists':
      return { type, field }
    case 'term': {
      const { term, weight } = TermQuery.decode(body)
      return { type, field, value: needed(toOperand(term), 'term_query.term'), boost: weight }
    }
    case 'terms': {
      const { terms, weight } = TermsQuery.decode(body)
      checkSearchLimit('terms', terms.length, 'The number of terms in a query')
      return { type, field, values: terms.map((term) => needed(toOperand(term), 'terms_query.terms')), boost: weight }
    }
    case 'range': {
      const { rangeFrom, rangeTo, includeLower, includeUpper } = RangeQuery.decode(body)
      const [lower, upper] = [includeLower ? 'gte' : 'gt', includeUpper ? 'lte' : 'lt']
      return { type, field, [lower]: toOperand(rangeFrom), [upper]: toOperand(rangeTo) }
    }
    case 'match': {
      const { text, operator, minimumShouldMatch, weight } = MatchQuery.decode(body)
      return {
        type,
        field,
        text: needed(text, 'match_query.text'),
        operator: choiceOf(QUERY_OPERATORS, operator, 'query operator'),
        minimumShouldMatch: minimumShouldMatch || undefined,
        boost: weight,
      }
    }
    case 'phrase':
    case 'prefix':
    case 'suffix':
    case 'wildcard': {
      const query = TextQuery.decode(body)
      const text = needed(query.text, `${type}_query text`)
      if (type === 'wildcard') checkAtMost(text.length, MAX_WILDCARD_CHARACTERS, 'wildcard_query.value length')
      return { type, field, text, boost: query.weight }
    }
    case 'geoBox': {
      const { topLeft, bottomRight } = GeoBoundingBoxQuery.decode(body)
      return { type, field, topLeft: needed(topLeft, 'top_left'), bottomRight: needed(bottomRight, 'bottom_right') }
    }
    case 'geoDistance': {
      const { centerPoint, distance } = GeoDistanceQuery.decode(body)
      return { type, field, center: needed(centerPoint, 'center_point'), meters: needed(distance, 'distance') }
    }
    case 'geoPolygon':
      return { type, field, points: GeoPolygonQuery.decode(body).points }
  }
}
