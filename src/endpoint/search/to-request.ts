import type { KeyColumn } from '../../model/keys.js'
import type { SearchLayout } from '../../model/search/layout.js'
import type { Query } from '../../model/search/query.js'
import type { SearchRequest } from '../../model/search/request.js'
import type { ColumnsToGet, SearchQuery } from '../wire/messages/search.js'
import type { Decoded } from '../wire/protobuf.js'
import { isPresorted } from './from-layout.js'
import { toColumns } from './rows.js'
import { toAggregations } from './to-aggregations.js'
import { toHighlight } from './to-highlight.js'
import { QueryReader } from './to-query.js'
import { checkAtMost, fieldOf, toText } from './values.js'

/** The most rows in a page that has columns which the index does not. */
export const MAX_TABLE_ROWS = 100
const EXACT_TOTAL = 2 ** 31 - 1

export function toSearchRequest(
  search: Decoded<typeof SearchQuery>,
  columnsToGet: Decoded<typeof ColumnsToGet> | undefined,
): SearchRequest {
  const { trackTotalCount: track, getTotalCount = false } = search
  const reader = new QueryReader()
  const query: Query = search.query ? reader.query(search.query) : { type: 'all' }
  const filter = search.filter?.filter && reader.query(search.filter.filter)
  return {
    lenient: true,
    query: filter ? { type: 'bool', must: [query], filter: [filter] } : query,
    columns: toColumns(columnsToGet),
    sort: reader.sort(search.sort),
    tieBreak: search.sort?.disableDefaultPkSorter ? false : undefined,
    offset: search.offset,
    limit: search.limit,
    token: toText(search.token),
    total: track === undefined ? getTotalCount : track === EXACT_TOTAL || (track >= 0 && track),
    collapse: search.collapse && fieldOf(search.collapse),
    highlight: toHighlight(search.highlight),
    aggregations: toAggregations(search, reader),
  }
}

/** Tablestore gives the best matches first, and no token, where neither the request nor the index has an order. */
export function isUnordered({ sort, token }: SearchRequest, layout: SearchLayout): boolean {
  return !sort && token === undefined && !isPresorted(layout)
}

export function checkPageSize(
  { limit = 0, columns }: SearchRequest,
  layout: SearchLayout,
  key: readonly KeyColumn[],
): void {
  const indexed = (name: string): boolean => [...key, ...layout.fields].some((field) => field.name === name)
  if (limit > MAX_TABLE_ROWS && columns !== 'indexed' && !columns?.every(indexed))
    checkAtMost(limit, MAX_TABLE_ROWS, 'search_query.limit, with columns that are not in the index')
}
