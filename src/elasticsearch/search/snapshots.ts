import type { CallOptions } from '../../model/call.js'
import { hasCode } from '../../model/errors.js'
import type { SearchClient } from '../client.js'
import { hasFailureType } from '../client-errors.js'
import { openSearchVersion } from './distribution.js'

/** A point in time. The two engines search one alike, but open and close it differently. */
export interface Snapshot {
  readonly id: string
  readonly openSearch: boolean
}

export async function openSnapshot(
  client: SearchClient,
  index: string,
  aliveSeconds: number,
  call: CallOptions,
): Promise<Snapshot> {
  const openSearch = (await openSearchVersion(client, call)) !== undefined
  const opened = await client.request<{ id?: string; pit_id?: string }>({
    method: 'POST',
    path: openSearch ? `/${index}/_search/point_in_time` : `/${index}/_pit`,
    query: { keep_alive: `${aliveSeconds}s`, ...(openSearch && { allow_partial_pit_creation: false }) },
    ...call,
  })
  return { id: (opened.pit_id ?? opened.id) as string, openSearch }
}

export async function closeSnapshot(
  client: SearchClient,
  { id, openSearch }: Snapshot,
  call: CallOptions,
): Promise<void> {
  const request = openSearch
    ? { path: '/_search/point_in_time', body: { pit_id: [id] } }
    : { path: '/_pit', body: { id } }
  try {
    await client.request({ method: 'DELETE', ...request, ...call })
  } catch (error) {
    if (!isLostSnapshot(error)) throw error
  }
}

/** Whether a request on a snapshot failed because that has run out, or its index is gone. */
export function isLostSnapshot(error: unknown): boolean {
  const notFound = hasCode(error, 'SEARCH_FAILED') && error.details.status === 404
  return notFound || hasFailureType(error, 'search_context_missing_exception')
}
