import { CellstoreError } from '../../model/errors.js'
import { type Checked, positiveParts, type Query } from '../../model/search/query.js'
import { hasFailureType } from '../client-errors.js'

const TOO_LARGE = [
  'too_many_buckets_exception',
  'too_many_clauses',
  'too_many_nested_clauses',
  'too_complex_to_determinize_exception',
]
/** All that some engines say of a wildcard that is too complex. */
const UNBUILT_QUERY = 'query_shard_exception'
const BAD_SCORE = ['illegal_argument_exception', 'exception']

/** Names the cause where the engine refused a checked search for something that only running it could show. */
export function explainRefusal(error: unknown, query: Query<Checked>): unknown {
  const parts = partsOf(query)
  const hasWildcard = parts.some(({ type }) => type === 'wildcard')
  if (hasFailureType(error, ...TOO_LARGE, ...(hasWildcard ? [UNBUILT_QUERY] : [])))
    return tooLargeError('Ask for fewer groups, fewer words and tests, or a simpler wildcard.', error.details)
  const functions = parts.flatMap((part) => (part.type === 'functionScore' ? part.functions : []))
  if (functions.some(({ type }) => type === 'fieldValue') && hasFailureType(error, ...BAD_SCORE)) {
    const message =
      "A fieldValue function gave some row a score that is negative or no number. Use a modifier such as log1p, or a 'where' that leaves such rows out."
    return new CellstoreError('INVALID_QUERY', message, { details: error.details })
  }
  return error
}

export function tooLargeError(advice: string, details: CellstoreError['details'] = {}): CellstoreError {
  return new CellstoreError('LIMIT_EXCEEDED', `The search is too large for the engine. ${advice}`, { details })
}

function partsOf(query: Query<Checked>): Query<Checked>[] {
  const excluded = query.type === 'bool' ? (query.mustNot ?? []) : []
  return [query, ...[...positiveParts(query), ...excluded].flatMap(partsOf)]
}
