import { type MessageRef, message, optional, repeated } from '../protobuf.js'
import { onField, SortMessage } from './search-queries.js'

export const FIELD_TYPES = {
  long: 1,
  double: 2,
  boolean: 3,
  keyword: 4,
  text: 5,
  nested: 6,
  geoPoint: 7,
  date: 8,
  vector: 9,
  fuzzyKeyword: 10,
  ip: 11,
  json: 12,
  flattened: 13,
} as const
export const JSON_TYPES = { object: 1, nested: 2 } as const
export const SYNC_PHASES = { full: 1, incremental: 2 } as const
export const INDEX_STATUSES = { pending: 1, failed: 2, running: 3 } as const

export const SingleWordParameter = message('SingleWordParameter', {
  caseSensitive: optional(1, 'bool'),
  delimitWord: optional(2, 'bool'),
})

export const SplitParameter = message('SplitParameter', {
  delimiter: optional(1, 'string'),
  caseSensitive: optional(2, 'bool'),
})

export const FuzzyParameter = message('FuzzyParameter', {
  minChars: optional(1, 'int32'),
  maxChars: optional(2, 'int32'),
  caseSensitive: optional(3, 'bool'),
})

/** One field of an index, as the message below decodes. */
export interface WireField {
  readonly fieldName?: string
  readonly fieldType?: number
  readonly indexOptions?: number
  readonly analyzer?: string
  readonly index?: boolean
  readonly sortAndAgg?: boolean
  readonly store?: boolean
  readonly fieldSchemas: readonly WireField[]
  readonly isArray?: boolean
  /** The encoded parameter message of `analyzer`. */
  readonly analyzerParameter?: Uint8Array
  readonly isVirtualField?: boolean
  readonly sourceFieldNames: readonly string[]
  readonly dateFormats: readonly string[]
  readonly enableHighlighting?: boolean
  /** A message that is only ever echoed, so it stays encoded. */
  readonly vectorOptions?: Uint8Array
  readonly jsonType?: number
}

const FieldSchema: MessageRef<WireField> = message('FieldSchema', {
  ...onField,
  fieldType: optional(2, 'int32'),
  indexOptions: optional(3, 'int32'),
  analyzer: optional(4, 'string'),
  index: optional(5, 'bool'),
  sortAndAgg: optional(6, 'bool'),
  store: optional(7, 'bool'),
  fieldSchemas: repeated(8, { name: 'FieldSchema' } as MessageRef<WireField>),
  isArray: optional(9, 'bool'),
  analyzerParameter: optional(10, 'bytes'),
  isVirtualField: optional(11, 'bool'),
  sourceFieldNames: repeated(12, 'string'),
  dateFormats: repeated(13, 'string'),
  enableHighlighting: optional(14, 'bool'),
  vectorOptions: optional(15, 'bytes'),
  jsonType: optional(16, 'int32'),
}) as MessageRef<WireField>

const IndexSetting = message('IndexSetting', {
  numberOfShards: optional(1, 'int32'),
  routingFields: repeated(2, 'string'),
  routingPartitionSize: optional(3, 'int32'),
  enableCustomColumnVersion: optional(7, 'bool'),
})

export const IndexSchema = message('IndexSchema', {
  fieldSchemas: repeated(1, FieldSchema),
  indexSetting: optional(2, IndexSetting),
  indexSort: optional(3, SortMessage),
})

export const onIndex = { tableName: optional(1, 'string'), indexName: optional(2, 'string') }

/** The whole request to describe or delete an index, and an entry of the list. */
export const SearchIndexName = message('SearchIndexName', onIndex)

export const CreateSearchIndexRequest = message('CreateSearchIndexRequest', {
  ...onIndex,
  schema: optional(3, IndexSchema),
  sourceIndexName: optional(4, 'string'),
  timeToLive: optional(5, 'int32'),
})

export const QueryFlowWeight = message('QueryFlowWeight', {
  indexName: optional(1, 'string'),
  weight: optional(2, 'int32'),
})

export const UpdateSearchIndexRequest = message('UpdateSearchIndexRequest', {
  ...onIndex,
  switchIndexName: optional(3, 'string'),
  queryFlowWeights: repeated(4, QueryFlowWeight),
  timeToLive: optional(5, 'int32'),
  addedFieldSchemas: repeated(6, FieldSchema),
})

export const ListSearchIndexRequest = message('ListSearchIndexRequest', { tableName: optional(1, 'string') })

export const ListSearchIndexResponse = message('ListSearchIndexResponse', { indices: repeated(1, SearchIndexName) })

const SyncStat = message('SyncStat', { syncPhase: optional(1, 'int32'), syncNanos: optional(2, 'int64') })

const MeteringInfo = message('MeteringInfo', {
  storageSize: optional(1, 'int64'),
  rowCount: optional(2, 'int64'),
  reservedReadCu: optional(3, 'int64'),
  timestamp: optional(4, 'int64'),
})

const IndexStatus = message('IndexStatus', { status: optional(1, 'int32'), description: optional(2, 'string') })

export const DescribeSearchIndexResponse = message('DescribeSearchIndexResponse', {
  schema: optional(1, IndexSchema),
  syncStat: optional(2, SyncStat),
  meteringInfo: optional(3, MeteringInfo),
  brotherIndexName: optional(4, 'string'),
  queryFlowWeights: repeated(5, QueryFlowWeight),
  createTime: optional(6, 'int64'),
  timeToLive: optional(7, 'int32'),
  indexStatus: optional(8, IndexStatus),
})
