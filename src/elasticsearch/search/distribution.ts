import type { CallOptions } from '../../model/call.js'
import { hasCode } from '../../model/errors.js'
import type { SearchClient } from '../client.js'
import type { Json } from './mapping.js'

/** OpenSearch's major version, or `undefined` for Elasticsearch. */
export async function openSearchVersion(client: SearchClient, call?: CallOptions): Promise<number | undefined> {
  const { version } = await client.request<{ version: { distribution?: string; number: string } }>({
    method: 'GET',
    path: '/',
    ...call,
  })
  return version.distribution === 'opensearch' ? Number.parseInt(version.number, 10) : undefined
}

/** The index settings that make every engine score alike: by default, OpenSearch 3 leaves a factor of 2.2 out of BM25. */
export async function scoringSettings(client: SearchClient): Promise<Json> {
  // Asking takes a privilege on the cluster, which building an index must not need.
  const version = await openSearchVersion(client).catch((error) =>
    hasCode(error, 'SEARCH_FAILED') ? undefined : Promise.reject(error),
  )
  return version === 3 ? { 'similarity.default.type': 'LegacyBM25' } : {}
}
