import {
  ACTION_TYPES,
  DescribeStreamRequest,
  DescribeStreamResponse,
  GetShardIteratorRequest,
  GetShardIteratorResponse,
  GetStreamRecordRequest,
  GetStreamRecordResponse,
  ListStreamRequest,
  ListStreamResponse,
  type StreamRecord,
} from '../../endpoint/wire/messages/streams.js'
import { CELL_OPERATIONS, type WireCell } from '../../endpoint/wire/plain-buffer.js'
import { readOneRow } from '../../endpoint/wire/plain-buffer-reader.js'
import type { Decoded } from '../../endpoint/wire/protobuf.js'
import { quote } from '../../model/arguments.js'
import type { AppliedCell } from '../../model/change.js'
import { CellstoreError, fail, hasCode } from '../../model/errors.js'
import type { Key } from '../../model/keys.js'
import type { TableOptions } from '../../model/retention.js'
import type { Value } from '../../model/values.js'
import type { Run } from './run.js'
import type { Replay, SideStream, StreamLayout } from './side.js'

const PAGE_CHANGES = 1000
/** Covers the difference between the clocks of Tablestore's servers. The changes in it are replayed, harmlessly. */
const OVERLAP_MS = 60_000
const KINDS = ['put', 'update', 'delete'] as const
const HOUR_MS = 3_600_000

/** A table's Stream in Tablestore. */
export function remoteStream(run: Run, table: { readonly name: string; readonly options: TableOptions }): SideStream {
  const tableName = table.name
  return {
    async describe() {
      const { streams } = await run.call('ListStream', [ListStreamRequest, ListStreamResponse], { tableName })
      const streamId =
        streams.find((stream) => stream.tableName === tableName)?.streamId ??
        fail('STREAM_NOT_ENABLED', `Table ${quote(tableName)} has its Stream turned off in Tablestore.`, {
          table: tableName,
        })
      const shards: StreamLayout['shards'][number][] = []
      for (let inclusiveStartShardId: string | undefined; ; ) {
        const request = { streamId, inclusiveStartShardId }
        const page = await run.call('DescribeStream', [DescribeStreamRequest, DescribeStreamResponse], request)
        for (const { shardId, parentId, parentSiblingId } of page.shards)
          shards.push({ id: shardId, parents: [parentId, parentSiblingId].filter((id) => !!id) as string[] })
        if (!page.nextShardId) return { id: streamId, retentionMs: page.expirationTime * HOUR_MS, shards }
        inclusiveStartShardId = page.nextShardId
      }
    },

    async seek(streamId, shardId, to) {
      const timestamp = to === 'now' ? (run.client.now() - OVERLAP_MS) * 1000 : undefined
      for (let token: string | undefined; ; ) {
        const request = { streamId, shardId, timestamp, token }
        const found = await run.call('GetShardIterator', [GetShardIteratorRequest, GetShardIteratorResponse], request)
        if (!found.nextToken) return found.shardIterator || undefined
        token = found.nextToken
      }
    },

    async read(shardIterator) {
      const request = { shardIterator, limit: run.pageRows(PAGE_CHANGES) }
      const page = await run
        .call('GetStreamRecord', [GetStreamRecordRequest, GetStreamRecordResponse], request)
        .catch((cause) => {
          if (!hasCode(cause, 'REMOTE_FAILED') || cause.details.remoteCode !== 'OTSTrimmedDataAccess') throw cause
          throw new CellstoreError('STREAM_TRIMMED', cause.message, { cause })
        })
      const changes = page.streamRecords.map((record) => toReplay(record, table.options))
      return [{ changes, next: page.nextShardIterator || undefined, more: page.mayMoreRecord ?? changes.length > 0 }]
    },
  }
}

/**
 * A record may be replayed over a row that already has later ones. Puts, deletes, versioned values and the removal of
 * whole columns still end in the leader's row; anything else is doubtful. So is an update that restamps columns
 * which its record may not show.
 */
function toReplay({ actionType, record }: Decoded<typeof StreamRecord>, { updateFullRow }: TableOptions): Replay {
  const kind = KINDS.find((name) => ACTION_TYPES[name] === actionType)
  const row = readOneRow(record)
  const cells = row.cells.flatMap(toCertainCell)
  return {
    kind: kind ?? 'update',
    key: row.key.map(({ value }) => value) as Key,
    cells,
    at: row.sequence && Math.floor(row.sequence.timestamp / 1000),
    doubtful: !kind || cells.length < row.cells.length || (kind === 'update' && updateFullRow),
  }
}

function toCertainCell({ column, value, version, operation }: WireCell): AppliedCell | [] {
  if (operation === CELL_OPERATIONS.remove) return { kind: 'remove', column }
  if (operation !== undefined || version === undefined) return []
  return { kind: 'set', column, version, value: value as Value }
}
