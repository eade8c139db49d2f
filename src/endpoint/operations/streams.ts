import type { Engine } from '../../engine/engine.js'
import { decodePosition, encodePosition, type StreamPosition } from '../../engine/stream/position.js'
import { readStream, type StreamChange, seekStream } from '../../engine/stream/read.js'
import { hasCode } from '../../model/errors.js'
import type { Cell } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import { echo, invalid, refuse } from '../errors.js'
import { consumed } from '../rows/capacity.js'
import { byColumn } from '../rows/reads.js'
import { describeStream, type StreamDescription } from '../tables/describe.js'
import { notesOf } from '../tables/notes.js'
import { toSelector } from '../tables/to-schema.js'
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
  STREAM_ACTIVE,
  STREAM_COLUMN_TYPES,
  type StreamColumn,
  type StreamRecord,
} from '../wire/messages/streams.js'
import { CELL_OPERATIONS, keyCells } from '../wire/plain-buffer.js'
import { writeRows } from '../wire/plain-buffer-writer.js'
import type { Decoded, Encodable } from '../wire/protobuf.js'
import { type Operations, operation } from './operation.js'

const MAX_RECORDS = 1000
const NO_NEW_ROW = 1
/** A row index is an int32, so a stream's count of changes carries over into the epoch. */
const EPOCH_LENGTH = 2 ** 31

type Selector = Decoded<typeof StreamColumn> | undefined

/** A stream has one shard, which has the stream's own id and never ends. */
export const streamOperations: Operations = {
  ListStream: operation('read', ListStreamRequest, ListStreamResponse, async ({ tableName }, { engine }) => {
    const tables = tableName ? [await engine.catalog.load(tableName)] : await engine.catalog.list()
    const streams = tables.flatMap((table) => {
      const stream = describeStream(table)
      return stream ? { streamId: stream.streamId, tableName: table.name, creationTime: stream.lastEnableTime } : []
    })
    return { streams }
  }),

  DescribeStream: operation('read', DescribeStreamRequest, DescribeStreamResponse, async ({ streamId }, { engine }) => {
    const { tableName, expirationTime, lastEnableTime: creationTime } = await findStream(engine, streamId)
    const shards = [{ shardId: streamId }]
    return { streamId, tableName, expirationTime, creationTime, streamStatus: STREAM_ACTIVE, shards }
  }),

  GetShardIterator: operation(
    'read',
    GetShardIteratorRequest,
    GetShardIteratorResponse,
    async (request, { engine }) => {
      const { streamId, shardId, timestamp } = request
      const { tableName, lastEnableTime } = await findStream(engine, streamId)
      if (shardId !== streamId) refuse('OTSObjectNotExist', 'Requested shard does not exist.')
      const time = Math.min(Math.ceil(Math.max(Number(timestamp), lastEnableTime) / 1000), Number.MAX_SAFE_INTEGER)
      const position = await seekStream(engine, tableName, Number(timestamp) > 0 ? { time } : 'start')
      return { shardIterator: toIterator(tableName, position) }
    },
  ),

  GetStreamRecord: operation('read', GetStreamRecordRequest, GetStreamRecordResponse, async (request, context) => {
    const { limit = MAX_RECORDS, newRowReturnPolicy = NO_NEW_ROW } = request
    if (limit <= 0) invalid('The limit must be greater than 0.')
    if (newRowReturnPolicy !== NO_NEW_ROW) invalid('new_row_return_policy is unsupported. Use new_columns_to_get.')
    const [tableName, position] = splitId(request.shardIterator, 'shard iterator')
    const { table, changes, next, more } = await context
      .largeRead(() =>
        readStream(context.engine, tableName, decodePosition(position), { limit: Math.min(limit, MAX_RECORDS) }),
      )
      .catch((error) =>
        hasCode(error, 'INVALID_CURSOR')
          ? invalid(`Invalid shard iterator: ${echo(request.shardIterator)}.`)
          : Promise.reject(error),
      )
    const { columnsToGet = [], oldColumnsToGet, newColumnsToGet } = notesOf(table).streamColumns ?? {}
    const named =
      columnsToGet.length > 0 ? { type: STREAM_COLUMN_TYPES.specified, columnName: columnsToGet } : undefined
    const older = toSelector(request.oldColumnsToGet) ?? oldColumnsToGet ?? named
    const newer = toSelector(request.newColumnsToGet) ?? newColumnsToGet
    if ((older || newer) && !table.stream?.oldValues)
      invalid("The stream keeps no old or new columns. Ask for them in the table's stream specification.")
    const streamRecords = changes.map((change) => toRecord(table, change, older, newer))
    return {
      streamRecords,
      nextShardIterator: toIterator(tableName, next),
      consumed: consumed(streamRecords.reduce((bytes, { record }) => bytes + record.length, 0)),
      mayMoreRecord: more || changes.length === limit,
    }
  }),
}

async function findStream(engine: Engine, streamId: string): Promise<StreamDescription & { tableName: string }> {
  const [tableName] = splitId(streamId, 'stream id')
  const stream = describeStream(await engine.catalog.load(tableName))
  if (stream?.streamId !== streamId) refuse('OTSObjectNotExist', 'Requested stream does not exist.')
  return { ...stream, tableName }
}

function toIterator(tableName: string, position: StreamPosition): string {
  return `${tableName}-${encodePosition(position)}`
}

/** Stream ids and iterators begin with their table's name. */
function splitId(id: string, what: string): [tableName: string, rest: string] {
  const [, tableName, rest] = /^(\w+)-(.+)$/.exec(id) ?? []
  return tableName && rest ? [tableName, rest] : invalid(`Invalid ${what}: ${echo(id)}.`)
}

function toRecord(
  table: Table,
  change: StreamChange,
  older: Selector,
  newer: Selector,
): Encodable<typeof StreamRecord> {
  const { kind, offset, writtenAt } = change
  const key = keyCells(table.key, change.key)
  const sequence = {
    epoch: Math.floor(offset / EPOCH_LENGTH),
    timestamp: writtenAt * 1000,
    rowIndex: offset % EPOCH_LENGTH,
  }
  const cells = change.cells.map((cell) =>
    cell.kind === 'set' ? cell : { ...cell, operation: CELL_OPERATIONS[cell.kind] },
  )
  const select = (selector: Selector, from: readonly Cell[] = []): Uint8Array | undefined => {
    const names =
      selector?.type === STREAM_COLUMN_TYPES.input ? cells.map(({ column }) => column) : selector?.columnName
    const chosen = from.filter(({ column }) => selector?.type === STREAM_COLUMN_TYPES.all || names?.includes(column))
    return chosen.length > 0 ? writeRows([{ key, cells: chosen.sort(byColumn), sequence }]) : undefined
  }
  return {
    actionType: ACTION_TYPES[kind],
    record: writeRows([{ key, cells, deleted: kind === 'delete', sequence }]),
    originRecord: select(older, change.before),
    latestColumns: newer && select(newer, cellsAfter(table, change)),
  }
}

/** The row's newest cells after a change; `undefined` if it may have uncovered a version that the stream never saw. */
function cellsAfter({ options }: Table, { kind, before = [], cells }: StreamChange): Cell[] | undefined {
  const newest = new Map((kind === 'update' ? before : []).map((cell) => [cell.column, cell]))
  for (const cell of cells) {
    const top = newest.get(cell.column)?.version ?? -1
    if (cell.kind === 'set') {
      if (cell.version >= top) newest.set(cell.column, cell)
    } else if (cell.kind === 'remove' || cell.version === top) {
      if (cell.kind === 'removeVersion' && options.maxVersions > 1) return undefined
      newest.delete(cell.column)
    }
  }
  return [...newest.values()]
}
