import { refuseVectors } from '../../model/search/checks.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import type { Query, Sorter } from '../../model/search/query.js'
import { nameOf } from '../errors.js'
import {
  BoolQuery,
  FilterQuery,
  NESTED_SCORE_MODES,
  NestedQuery,
  QUERY_TYPES,
  type QueryMessage,
  type SortMessage,
} from '../wire/messages/search-queries.js'
import type { Decoded } from '../wire/protobuf.js'
import { toFieldQuery } from './to-field-query.js'
import { toHighlight } from './to-highlight.js'
import { toFunctionScore, toFunctionsScore } from './to-scores.js'
import { toSorters } from './to-sorters.js'
import { choiceOf, NO_BYTES, needed } from './values.js'

export type WireQuery = Decoded<typeof QueryMessage>

/** Translates a query that stands within another, or within a sorter. */
export type ReadQuery = (query: WireQuery | undefined) => Query

/** Translates the queries of one request. Each is encoded within its parent, so it stops decoding at the limits. */
export class QueryReader {
  #count = 0
  #depth = 0

  readonly query: ReadQuery = (given) => {
    const { type, query = NO_BYTES } = needed(given, 'query')
    checkSearchLimit('queries', ++this.#count, 'The number of queries in the search')
    checkSearchLimit('queryDepth', ++this.#depth, 'The depth of the query')
    const translated = this.#translate(nameOf(QUERY_TYPES, needed(type, 'query.type'), 'query type'), query)
    this.#depth--
    return translated
  }

  /** `undefined` if there are no sorters. */
  sort(sort: Decoded<typeof SortMessage> | undefined): Sorter[] | undefined {
    const sorters = toSorters(sort?.sorters ?? [], this.query)
    return sorters.length > 0 ? sorters : undefined
  }

  #translate(type: keyof typeof QUERY_TYPES, body: Uint8Array): Query {
    switch (type) {
      case 'all':
        return { type }
      case 'vector':
        return refuseVectors()
      case 'constantScore':
        return { type, filter: this.query(FilterQuery.decode(body).filter) }
      case 'functionScore':
        return toFunctionScore(body, this.query)
      case 'functionsScore':
        return toFunctionsScore(body, this.query)
      case 'bool': {
        const bool = BoolQuery.decode(body)
        return {
          type,
          must: bool.mustQueries.map(this.query),
          filter: bool.filterQueries.map(this.query),
          should: bool.shouldQueries.map(this.query),
          mustNot: bool.mustNotQueries.map(this.query),
          // Where nothing else is required, Tablestore needs one of them to match even if told 0.
          minimumShouldMatch: bool.minimumShouldMatch || undefined,
        }
      }
      case 'nested': {
        const { path, query, scoreMode, weight, innerHits } = NestedQuery.decode(body)
        return {
          type,
          field: needed(path, 'nested_query.path'),
          query: this.query(query),
          scoreMode: choiceOf(NESTED_SCORE_MODES, scoreMode, 'score mode'),
          boost: weight,
          innerHits: innerHits && {
            sort: this.sort(innerHits.sort),
            offset: innerHits.offset,
            limit: innerHits.limit,
            highlight: toHighlight(innerHits.highlight),
          },
        }
      }
      default:
        return toFieldQuery(type, body)
    }
  }
}
