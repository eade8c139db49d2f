import { fail } from '../../model/errors.js'
import { SEARCH_LIMITS } from '../../model/search/limits.js'
import type { SearchClient } from '../client.js'
import { type EngineFailure, refusalError } from '../client-errors.js'
import type { DocumentSource } from '../document.js'

type Query = object

interface Answer<Aggregations = unknown> {
  readonly timed_out: boolean
  readonly hits: { readonly hits: readonly { readonly _source: DocumentSource }[] }
  readonly aggregations: Aggregations
}

const DELETED: Query = { term: { deleted: true } }
const below = (field: string, version: number): Query => ({ range: { [field]: { lt: version } } })
const from = (field: string, version: number): Query => ({ range: { [field]: { gte: version } } })

/** The documents that a search can find. */
export function findable(minVersion: number, ...more: Query[]): Query {
  return { bool: { filter: [from('newest', minVersion), ...more], must_not: DELETED } }
}

export function withMisfits(minVersion: number): Query {
  return findable(minVersion, { exists: { field: 'misfits' } })
}

/** Findable documents with a cell that expired before `expired`, and those that lack a cell from `readable` on. */
export function outOfStep(minVersion: number, expired: number, readable: number): Query {
  return { bool: { should: [findable(minVersion, below('oldest', expired)), from('hidden', readable)] } }
}

/** The rows that an index's TTL has passed (R11). */
export function outlived(cutoff: number): Query {
  return { bool: { filter: below('newest', cutoff), must_not: DELETED } }
}

/** Tombstones written before `before`, but for those of expired rows that a raised table TTL could bring back. */
export function spentTombstones(before: number, cutoff: number): Query {
  return { bool: { filter: [DELETED, below('newest', before)], must_not: from('hidden', cutoff) } }
}

export interface DocumentPage {
  readonly query: Query
  readonly limit: number
  /** The `key` of the last document of the page before. */
  readonly after?: string | undefined
  /** The parts of the source to give, beside the key. */
  readonly parts?: readonly string[]
}

/** A page of documents, in the table's order. */
export async function findDocuments(client: SearchClient, name: string, page: DocumentPage): Promise<DocumentSource[]> {
  const { query, limit, after, parts = [] } = page
  const { hits } = await search(client, name, {
    query,
    size: limit,
    sort: ['key'],
    search_after: after === undefined ? undefined : [after],
    _source: ['key', 'row.key', ...parts],
  })
  return hits.hits.map((hit) => hit._source)
}

/** How many rows can be found, and in how many of them each field's value did not fit. */
export async function countDocuments(
  client: SearchClient,
  name: string,
  minVersion: number,
): Promise<{ rows: number; misfits: Record<string, number> }> {
  type Counts = { rows: { doc_count: number; misfits: { buckets: { key: string; doc_count: number }[] } } }
  const misfits = { terms: { field: 'misfits', size: SEARCH_LIMITS.fields } }
  const body = { size: 0, aggs: { rows: { filter: findable(minVersion), aggs: { misfits } } } }
  const { rows } = (await search<Counts>(client, name, body)).aggregations
  const counts = rows.misfits.buckets.map(({ key, doc_count }) => [key, doc_count])
  return { rows: rows.doc_count, misfits: Object.fromEntries(counts) }
}

/** Deletes up to `limit` matching documents, passing over any that a drainer rewrites meanwhile. */
export async function deleteDocuments(
  client: SearchClient,
  name: string,
  query: Query,
  limit: number,
): Promise<{ deleted: number; more: boolean }> {
  const answer = await client.request<{
    deleted: number
    version_conflicts: number
    timed_out: boolean
    failures: { status?: number; cause?: EngineFailure }[]
  }>({
    method: 'POST',
    path: `/${name}/_delete_by_query`,
    query: { conflicts: 'proceed', refresh: true },
    body: { query, max_docs: limit },
  })
  const [failure] = answer.failures
  if (failure) throw refusalError(failure.status ?? 503, failure.cause)
  const { deleted } = answer
  return { deleted, more: deleted >= limit || answer.version_conflicts > 0 || answer.timed_out }
}

async function search<Aggregations>(client: SearchClient, name: string, body: object): Promise<Answer<Aggregations>> {
  const answer = await client.request<Answer<Aggregations>>({
    method: 'POST',
    path: `/${name}/_search`,
    query: { allow_partial_search_results: false },
    body: { ...body, track_total_hits: false },
  })
  return answer.timed_out ? fail('SEARCH_INCOMPLETE', 'The search engine ran out of time. Try again.') : answer
}
