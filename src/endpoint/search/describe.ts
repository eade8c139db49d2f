import type { IndexState } from '../../engine/mirror/status.js'
import { type DescribeSearchIndexResponse, INDEX_STATUSES, SYNC_PHASES } from '../wire/messages/search-indexes.js'
import type { Encodable } from '../wire/protobuf.js'
import { schemaOf } from './definitions.js'
import { pairOf, partnerOf, weightsOf } from './reindexing.js'

/** `hasEngine` says whether this process could build the index. */
export function describeSearchIndex(
  { table, index, status }: IndexState,
  now: number,
  hasEngine: boolean,
): Encodable<typeof DescribeSearchIndexResponse> {
  const ready = status.phase === 'ready'
  const pair = pairOf(table, index.name)
  // A recorded error tells of the servers behind the endpoint, so its text stays there.
  const description = status.lastError
    ? 'Updating the index failed, and is being tried again. See `cellstore index desc`.'
    : !hasEngine && status.phase === 'pending'
      ? 'The endpoint has no search engine. Set ELASTICSEARCH_URL.'
      : undefined
  const waiting = description !== undefined && status.engineIndex === undefined
  return {
    schema: schemaOf(table, index),
    syncStat: ready
      ? { syncPhase: SYNC_PHASES.incremental, syncNanos: `${Math.floor(now - status.oldestPendingMs)}000000` }
      : { syncPhase: SYNC_PHASES.full, syncNanos: 0 },
    meteringInfo: { rowCount: status.rowCount, reservedReadCu: 0, timestamp: now },
    brotherIndexName: pair && partnerOf(pair, index.name),
    queryFlowWeights: pair && weightsOf(table, pair),
    createTime: index.createdAt,
    timeToLive: index.timeToLive,
    indexStatus: { status: INDEX_STATUSES[waiting ? 'pending' : 'running'], description },
  }
}
