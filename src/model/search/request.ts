import { stringify } from 'lossless-json'
import { checkBoolean, checkInteger, quote } from '../arguments.js'
import { fail } from '../errors.js'
import type { Row } from '../rows.js'
import type { Aggregation, AggregationResult } from './aggregations.js'
import { checkAggregations } from './check-aggregations.js'
import { QueryChecker } from './check-query.js'
import { optional } from './checks.js'
import { stepOf } from './field-values.js'
import { type FieldRef, ORDERED } from './fields.js'
import { checkHighlight } from './highlight.js'
import type { SearchLayout } from './layout.js'
import { checkSearchLimit } from './limits.js'
import type { Checked, Highlight, Query, Sorter } from './query.js'
import { checkPosition, decodeToken, encodeToken, type Position, refuseToken } from './tokens.js'

/** What a search and a scan have in common. Routing has no place here: it would choose shards, and never filters. */
export interface Selection {
  /** Default: every row. */
  readonly query?: Query | undefined
  /** The attribute columns to return, or those that the index has a field for. Default: all. */
  readonly columns?: readonly string[] | 'indexed' | undefined
  /**
   * Tablestore's way: strings and numbers stand in for each other, any query on terms suits any field, and a full
   * page has a token even if no row remains.
   */
  readonly lenient?: boolean | undefined
}

export interface SearchRequest extends Selection {
  /** If empty, the index's presort. If left out, the token's, or else the presort. */
  readonly sort?: readonly Sorter[] | undefined
  /** With false, the key is not added to the sort, and a token then passes over the rows that tie with the last. */
  readonly tieBreak?: boolean | undefined
  readonly offset?: number | undefined
  /** Default 10. With 0, only the total and the aggregations come back. */
  readonly limit?: number | undefined
  /** Goes on where a page ended. */
  readonly token?: string | undefined
  /** Counts the matches: all of them, or up to a number. */
  readonly total?: boolean | number | undefined
  /** Gives each hit its score, even if the sort does not need it. */
  readonly scores?: boolean | undefined
  /** Only the first row for each value of this field. Totals and aggregations still see all rows. */
  readonly collapse?: string | undefined
  readonly highlight?: Highlight | undefined
  readonly aggregations?: readonly Aggregation[] | undefined
}

/** Why a row, or a child of a nested field, matched. */
export interface Match {
  readonly score: number | undefined
  /** Only the fields that have fragments. */
  readonly highlights: readonly { readonly field: string; readonly fragments: readonly string[] }[]
  readonly innerHits: readonly { readonly field: string; readonly hits: readonly InnerHit[] }[]
}

export interface InnerHit extends Match {
  /** The child's position in its array, after that of each nested child above it. */
  readonly offsets: readonly number[]
}

export interface Hit extends Match {
  readonly row: Pick<Row, 'key' | 'cells'>
}

export interface SearchResult {
  readonly hits: readonly Hit[]
  readonly total: number | undefined
  /** Set while rows remain, unless the search collapses. It carries the sort, and never expires. */
  readonly token: string | undefined
  readonly aggregations: readonly AggregationResult[]
}

/** A search that suits a layout, with its defaults filled in. */
export interface CheckedSearch {
  readonly query: Query<Checked>
  readonly sort: readonly Sorter<Checked>[]
  readonly after: Position | undefined
  readonly offset: number
  readonly limit: number
  /** How many rows must be found for the page to have a token. One more than it holds shows that rows remain. */
  readonly rowsForToken: number | undefined
  readonly total: boolean | number
  readonly scores: boolean
  readonly collapse: FieldRef | undefined
  readonly highlight: Highlight<Checked> | undefined
  readonly aggregations: readonly Aggregation<Checked>[]
  /** What this search's tokens are valid for. */
  readonly scope: string
  tokenAfter(position: Position): string
}

const DEFAULT_LIMIT = 10

/** `scope` names the table and the index. */
export function checkSearch(layout: SearchLayout, request: SearchRequest, scope: string): CheckedSearch {
  const checker = new QueryChecker(layout, request.lenient ?? false)
  const query = checker.query(request.query ?? { type: 'all' })
  const offset = checkInteger(request.offset ?? 0, 'offset', 0)
  const limit = checkInteger(request.limit ?? DEFAULT_LIMIT, 'limit', 0)
  checkSearchLimit('rows', limit, 'The number of rows in one page')
  checkSearchLimit('window', offset + limit, 'Offset plus limit (a cursor goes deeper)')
  const collapse = optional(request.collapse, (path) => checkCollapse(checker, path))
  const token = optional(request.token, (text) => decodeToken(scope, text))
  if (token && (offset > 0 || collapse))
    fail('INVALID_ARGUMENT', "A cursor cannot be combined with 'offset' or 'collapse'.")

  const sorters = request.sort ?? (token?.sort as Sorter[] | undefined) ?? []
  const tieBreak = token ? token.tieBreak !== false : request.tieBreak !== false
  const sort = checker.rowSort(sorters, tieBreak)
  // A rebuild may change a field's type, or the presort, and then a position means something else.
  const order = (): string => sort.map(describeSorter).join()
  if (token && (token.order !== order() || stringify(token.sort) !== stringify(sorters))) refuseToken()
  const { total = false } = request
  return {
    query,
    sort,
    after: token && checkPosition(token.after, sort.length),
    offset,
    limit,
    rowsForToken: limit === 0 || collapse ? undefined : checker.lenient ? limit : limit + 1,
    total: typeof total === 'number' ? checkInteger(total, 'total', 0, 2 ** 31 - 1) : checkBoolean(total, 'total'),
    scores: checkBoolean(request.scores ?? false, 'scores') || sort.some(({ by }) => by === 'score'),
    collapse,
    highlight: optional(request.highlight, (highlight) => checkHighlight(checker, highlight)),
    aggregations: checkAggregations(checker, request.aggregations ?? []),
    scope,
    tokenAfter: (after) =>
      encodeToken(scope, { sort: sorters, order: order(), after, tieBreak: tieBreak && undefined }),
  }
}

function checkCollapse(checker: QueryChecker, path: string): FieldRef {
  const field = checker.sortable(
    path,
    'collapse',
    ORDERED.filter((type) => type !== 'ip' && type !== 'boolean'),
  )
  if (!field.array && !field.parent) return field
  return fail('INVALID_QUERY', `Field ${quote(path)} can have several values, and 'collapse' needs one.`, {
    field: path,
  })
}

function describeSorter(sorter: Sorter<Checked>): string {
  const field = 'field' in sorter ? `${sorter.field.path} ${sorter.field.type} ${stepOf(sorter.field)}` : sorter.by
  return `${field} ${sorter.order}`
}
