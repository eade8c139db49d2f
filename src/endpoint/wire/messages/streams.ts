import { message, optional, repeated, required } from '../protobuf.js'
import { ConsumedCapacity } from './common.js'

export const ACTION_TYPES = { put: 1, update: 2, delete: 3 } as const
export const STREAM_COLUMN_TYPES = { specified: 1, input: 2, all: 3 } as const
export const STREAM_ACTIVE = 2

/** Which columns of a row, before or after a change, go with its record. */
export const StreamColumn = message('StreamColumn', { type: required(1, 'int32'), columnName: repeated(2, 'string') })

export const StreamSpecification = message('StreamSpecification', {
  enableStream: required(1, 'bool'),
  /** In hours. */
  expirationTime: optional(2, 'int32'),
  columnsToGet: repeated(3, 'string'),
  oldColumnsToGet: optional(4, StreamColumn),
  newColumnsToGet: optional(5, StreamColumn),
})

export const StreamDetails = message('StreamDetails', {
  enableStream: required(1, 'bool'),
  streamId: optional(2, 'string'),
  expirationTime: optional(3, 'int32'),
  /** In microseconds, as are all of a stream's times. */
  lastEnableTime: optional(4, 'int64'),
  columnsToGet: repeated(5, 'string'),
  oldColumnsToGet: optional(6, StreamColumn),
  newColumnsToGet: optional(7, StreamColumn),
})

export const ListStreamRequest = message('ListStreamRequest', { tableName: optional(1, 'string') })

const Stream = message('Stream', {
  streamId: required(1, 'string'),
  tableName: required(2, 'string'),
  creationTime: required(3, 'int64'),
})

export const ListStreamResponse = message('ListStreamResponse', { streams: repeated(1, Stream) })

export const DescribeStreamRequest = message('DescribeStreamRequest', {
  streamId: required(1, 'string'),
  inclusiveStartShardId: optional(2, 'string'),
  shardLimit: optional(3, 'int32'),
})

const StreamShard = message('StreamShard', {
  shardId: required(1, 'string'),
  parentId: optional(2, 'string'),
  parentSiblingId: optional(3, 'string'),
})

export const DescribeStreamResponse = message('DescribeStreamResponse', {
  streamId: required(1, 'string'),
  expirationTime: required(2, 'int32'),
  tableName: required(3, 'string'),
  creationTime: required(4, 'int64'),
  streamStatus: required(5, 'int32'),
  shards: repeated(6, StreamShard),
  nextShardId: optional(7, 'string'),
})

export const GetShardIteratorRequest = message('GetShardIteratorRequest', {
  streamId: required(1, 'string'),
  shardId: required(2, 'string'),
  timestamp: optional(3, 'int64'),
  token: optional(4, 'string'),
})

export const GetShardIteratorResponse = message('GetShardIteratorResponse', {
  shardIterator: required(1, 'string'),
  nextToken: optional(2, 'string'),
})

export const GetStreamRecordRequest = message('GetStreamRecordRequest', {
  shardIterator: required(1, 'string'),
  limit: optional(2, 'int32'),
  tableName: optional(3, 'string'),
  newRowReturnPolicy: optional(4, 'int32'),
  oldColumnsToGet: optional(6, StreamColumn),
  newColumnsToGet: optional(7, StreamColumn),
})

export const StreamRecord = message('StreamRecord', {
  actionType: required(1, 'int32'),
  record: required(2, 'bytes'),
  originRecord: optional(3, 'bytes'),
  latestColumns: optional(8, 'bytes'),
})

export const GetStreamRecordResponse = message('GetStreamRecordResponse', {
  streamRecords: repeated(1, StreamRecord),
  nextShardIterator: optional(2, 'string'),
  consumed: optional(3, ConsumedCapacity),
  mayMoreRecord: optional(4, 'bool'),
})
