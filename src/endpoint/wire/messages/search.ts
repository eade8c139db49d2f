import { type MessageRef, message, optional, repeated } from '../protobuf.js'
import { ConsumedCapacity } from './common.js'
import { NamedList } from './search-aggregations.js'
import { onIndex } from './search-indexes.js'
import { FieldName, FilterQuery, HighlightMessage, onField, QueryMessage, SortMessage } from './search-queries.js'

export const RETURN_TYPES = { all: 1, specified: 2, none: 3, indexed: 4 } as const

export const ColumnsToGet = message('ColumnsToGet', {
  returnType: optional(1, 'int32'),
  columnNames: repeated(2, 'string'),
})

export const SearchQuery = message('SearchQuery', {
  offset: optional(1, 'int32'),
  limit: optional(2, 'int32'),
  query: optional(4, QueryMessage),
  collapse: optional(5, FieldName),
  sort: optional(6, SortMessage),
  getTotalCount: optional(8, 'bool'),
  token: optional(9, 'bytes'),
  aggs: optional(10, NamedList),
  groupBys: optional(11, NamedList),
  highlight: optional(12, HighlightMessage),
  /** Java's form of `getTotalCount`: -1 for no count, or else where counting may stop. */
  trackTotalCount: optional(13, 'int32'),
  filter: optional(14, FilterQuery),
})

/** Field 5, the routing values, is left out: they choose shards, and never change a result. */
export const SearchRequestMessage = message('SearchRequest', {
  ...onIndex,
  columnsToGet: optional(3, ColumnsToGet),
  searchQuery: optional(4, SearchQuery),
  timeoutMs: optional(6, 'int32'),
})

/** Why a row, or a child of a nested field, matched. */
export interface WireHit {
  readonly score?: number
  readonly highlightResult?: {
    readonly fields: readonly { readonly fieldName?: string; readonly fragments: readonly string[] }[]
  }
  readonly innerHits: readonly { readonly path?: string; readonly hits: readonly WireHit[] }[]
  readonly nestedDocOffset?: number
}

const SearchHit: MessageRef<WireHit> = { name: 'SearchHit' }

const HighlightField = message('HighlightField', { ...onField, fragments: repeated(2, 'string') })

message(SearchHit.name, {
  score: optional(3, 'double'),
  highlightResult: optional(4, message('HighlightResult', { fields: repeated(1, HighlightField) })),
  innerHits: repeated(5, message('SearchInnerHit', { path: optional(1, 'string'), hits: repeated(2, SearchHit) })),
  nestedDocOffset: optional(6, 'int32'),
})

export const SearchResponse = message('SearchResponse', {
  totalHits: optional(1, 'int64'),
  rows: repeated(2, 'bytes'),
  isAllSucceeded: optional(3, 'bool'),
  searchHits: repeated(5, SearchHit),
  nextToken: optional(6, 'bytes'),
  aggs: optional(7, NamedList),
  groupBys: optional(8, NamedList),
  consumed: optional(9, ConsumedCapacity),
  reservedConsumed: optional(10, ConsumedCapacity),
})

export const ComputeSplitsRequest = message('ComputeSplitsRequest', {
  tableName: optional(1, 'string'),
  options: optional(2, message('SearchIndexSplitsOptions', { indexName: optional(1, 'string') })),
})

export const ComputeSplitsResponse = message('ComputeSplitsResponse', {
  sessionId: optional(1, 'bytes'),
  splitsSize: optional(2, 'int32'),
})

const ScanQuery = message('ScanQuery', {
  query: optional(1, QueryMessage),
  limit: optional(2, 'int32'),
  aliveTime: optional(3, 'int32'),
  token: optional(4, 'bytes'),
  currentParallelId: optional(5, 'int32'),
  maxParallel: optional(6, 'int32'),
})

export const ParallelScanRequest = message('ParallelScanRequest', {
  ...onIndex,
  columnsToGet: optional(3, ColumnsToGet),
  sessionId: optional(4, 'bytes'),
  scanQuery: optional(5, ScanQuery),
  timeoutMs: optional(6, 'int32'),
})

export const ParallelScanResponse = message('ParallelScanResponse', {
  rows: repeated(1, 'bytes'),
  nextToken: optional(2, 'bytes'),
})
