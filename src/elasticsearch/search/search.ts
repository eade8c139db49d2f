import type { CallOptions } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import type { Row } from '../../model/rows.js'
import type { Checked, Query } from '../../model/search/query.js'
import type { CheckedSearch, SearchResult } from '../../model/search/request.js'
import type { CheckedScan } from '../../model/search/scan.js'
import type { Position } from '../../model/search/tokens.js'
import type { SearchClient } from '../client.js'
import { SLOTS } from '../document.js'
import { fromEngineAggregations } from './aggregation-results.js'
import { toEngineAggregations } from './aggregations.js'
import { checkGaps, fillsGaps, withGapsLeft } from './gaps.js'
import { type EngineHits, matchReader, type RowReader } from './hits.js'
import type { Json } from './mapping.js'
import { pathOf } from './paths.js'
import { toEngineQuery, toEngineSort } from './query.js'
import { explainRefusal } from './refusals.js'

/** A physical index, and the rows in it that may be returned or counted. */
export interface Searchable {
  readonly client: SearchClient
  readonly name: string
  readonly minVersion: number
  readonly call: CallOptions
}

interface EngineResponse {
  readonly timed_out: boolean
  readonly _shards: { readonly total: number; readonly successful: number; readonly failed: number }
  readonly hits: EngineHits
  readonly aggregations?: Json
  readonly pit_id?: string
}

export interface ScanPage {
  readonly rows: Pick<Row, 'key' | 'cells'>[]
  readonly last: Position | undefined
  /** Elasticsearch may give a snapshot a new id with each page. */
  readonly snapshotId: string | undefined
}

const TOMBSTONES = { term: { deleted: true } }
const NO_PARTIAL_RESULTS = { allow_partial_search_results: false }

export function toSearchBody(search: CheckedSearch, minVersion: number): Json {
  const { limit, collapse, scores, total } = search
  return {
    query: visible(toEngineQuery(search.query), minVersion, scores),
    sort: limit === 0 ? undefined : toEngineSort(search.sort),
    search_after: limit === 0 ? undefined : search.after,
    from: limit === 0 ? undefined : search.offset || undefined,
    size: search.rowsForToken ?? limit,
    track_total_hits: sortsBySeveralValues(search) || total,
    track_scores: scores || undefined,
    collapse: collapse && limit > 0 ? { field: pathOf(collapse) } : undefined,
    aggs: toEngineAggregations(search.aggregations, search.scope),
    _source: 'row',
  }
}

export async function runSearch(index: Searchable, search: CheckedSearch, rows: RowReader): Promise<SearchResult> {
  const ask = (asked: CheckedSearch): Promise<EngineResponse> =>
    send(index, `/${index.name}/_search`, asked.query, toSearchBody(asked, index.minVersion))
  if (fillsGaps(search.aggregations)) {
    const aggregations = withGapsLeft(search.aggregations)
    const trial = await ask({ ...search, aggregations, limit: 0, rowsForToken: undefined, total: false })
    checkGaps(search.aggregations, trial.aggregations ?? {})
  }
  const response = await ask(search)
  const found = response.hits.hits
  const last = found.length === search.rowsForToken ? found[search.limit - 1] : undefined
  const counted = response.hits.total?.value ?? 0
  const readMatch = matchReader(rows.keyColumns, search.query, search.highlight)
  return {
    hits: found.slice(0, search.limit).map((hit) => {
      const row = rows.whole(hit)
      const { score, highlights, innerHits } = readMatch(hit, row, [])
      return { row: rows.project(row), score, highlights, innerHits }
    }),
    total: search.total === false ? undefined : search.total === true ? counted : Math.min(counted, search.total),
    token: last && search.tokenAfter(last.sort),
    aggregations: fromEngineAggregations(search.aggregations, response.aggregations ?? {}, search.scope, rows),
  }
}

/**
 * One page of a scan. A part is a range of slots, read in their order: unlike the engine's own slices, that needs no
 * snapshot and means the same in a rebuilt index, and the engine can skip straight to a page of numbers.
 * In a snapshot the rows stay where they are stored, and are read in that order, which is faster.
 */
export async function runScan(
  index: Searchable,
  { query, part, limit, aliveSeconds, after, session }: CheckedScan,
  rows: RowReader,
): Promise<ScanPage> {
  const snapshotId = session?.id
  const boundary = (at: number): number => Math.floor((SLOTS * at) / part.count)
  const reached = session ? 0 : Number(after?.[0]) || 0
  const slots = { gte: Math.max(boundary(part.index), reached), lt: boundary(part.index + 1) }
  const response = await send(index, snapshotId === undefined ? `/${index.name}/_search` : '/_search', query, {
    query: visible(
      { bool: { filter: [toEngineQuery(query), { range: { slot: slots } }, { term: { _index: index.name } }] } },
      index.minVersion,
      false,
    ),
    sort: [session ? '_doc' : 'slot', 'key'],
    search_after: after,
    size: limit,
    track_total_hits: false,
    pit: snapshotId === undefined ? undefined : { id: snapshotId, keep_alive: `${aliveSeconds}s` },
    _source: 'row',
  })
  const { hits } = response.hits
  return {
    rows: hits.map((hit) => rows.project(rows.whole(hit))),
    last: hits.at(-1)?.sort,
    snapshotId: response.pit_id ?? snapshotId,
  }
}

/** OpenSearch fails when it tries to skip rows by a number of which they can have several. Counting all stops it trying. */
function sortsBySeveralValues({ sort: [first], limit }: CheckedSearch): boolean {
  return limit > 0 && first?.by === 'field' && (first.field.array || first.field.parent !== undefined)
}

/** Leaves out tombstones, and the rows that have expired but are still in the index (R12). */
function visible(query: Json, minVersion: number, scored: boolean): Json {
  const alive = minVersion > 0 ? [{ range: { newest: { gte: minVersion } } }] : []
  return {
    bool: { must: scored ? query : undefined, filter: scored ? alive : [query, ...alive], must_not: TOMBSTONES },
  }
}

async function send(
  { client, call }: Searchable,
  path: string,
  query: Query<Checked>,
  body: Json,
): Promise<EngineResponse> {
  const response = await client
    .request<EngineResponse>({ method: 'POST', path, query: NO_PARTIAL_RESULTS, body, lossless: true, ...call })
    .catch((error) => Promise.reject(explainRefusal(error, query)))
  const { total, successful, failed } = response._shards
  if (response.timed_out || failed > 0 || successful < total) {
    const cause = response.timed_out ? 'ran out of time' : `heard from only ${successful} of ${total} shards`
    fail('SEARCH_INCOMPLETE', `The search engine ${cause}, so its result would be partial. Try again.`)
  }
  return response
}
