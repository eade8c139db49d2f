import { message, optional, repeated, required } from '../protobuf.js'
import { ConsumedCapacity, ErrorMessage } from './common.js'

export const EXPECTATIONS = { IGNORE: 0, EXPECT_EXIST: 1, EXPECT_NOT_EXIST: 2 } as const
export const RETURN_TYPES = { none: 0, key: 1, afterModify: 2 } as const
export const OPERATION_TYPES = { put: 1, update: 2, delete: 3 } as const
export const DIRECTIONS = { FORWARD: 0, BACKWARD: 1 } as const
export const DATA_BLOCK_TYPES = { plainBuffer: 0, rowMatrix: 1 } as const

export const ConditionMessage = message('Condition', {
  rowExistence: required(1, 'int32'),
  columnCondition: optional(2, 'bytes'),
})

export const ReturnContent = message('ReturnContent', {
  returnType: optional(1, 'int32'),
  returnColumnNames: repeated(2, 'string'),
})

export const TimeRange = message('TimeRange', {
  startTime: optional(1, 'int64'),
  endTime: optional(2, 'int64'),
  specificTime: optional(3, 'int64'),
})

/** The request of PutRow, UpdateRow and DeleteRow. */
export const WriteRowRequest = message('WriteRowRequest', {
  tableName: required(1, 'string'),
  row: required(2, 'bytes'),
  condition: required(3, ConditionMessage),
  returnContent: optional(4, ReturnContent),
  transactionId: optional(5, 'string'),
})

export const WriteRowResponse = message('WriteRowResponse', {
  consumed: required(1, ConsumedCapacity),
  row: optional(2, 'bytes'),
})

export const GetRowRequest = message('GetRowRequest', {
  tableName: required(1, 'string'),
  primaryKey: required(2, 'bytes'),
  columnsToGet: repeated(3, 'string'),
  timeRange: optional(4, TimeRange),
  maxVersions: optional(5, 'int32'),
  filter: optional(7, 'bytes'),
  startColumn: optional(8, 'string'),
  endColumn: optional(9, 'string'),
  transactionId: optional(11, 'string'),
})

export const GetRowResponse = message('GetRowResponse', {
  consumed: required(1, ConsumedCapacity),
  row: required(2, 'bytes'),
})

export const GetRangeRequest = message('GetRangeRequest', {
  tableName: required(1, 'string'),
  direction: required(2, 'int32'),
  columnsToGet: repeated(3, 'string'),
  timeRange: optional(4, TimeRange),
  maxVersions: optional(5, 'int32'),
  limit: optional(6, 'int32'),
  inclusiveStartPrimaryKey: required(7, 'bytes'),
  exclusiveEndPrimaryKey: required(8, 'bytes'),
  filter: optional(10, 'bytes'),
  startColumn: optional(11, 'string'),
  endColumn: optional(12, 'string'),
  transactionId: optional(14, 'string'),
  dataBlockTypeHint: optional(15, 'int32'),
  returnEntirePrimaryKeys: optional(16, 'bool'),
})

export const GetRangeResponse = message('GetRangeResponse', {
  consumed: required(1, ConsumedCapacity),
  rows: required(2, 'bytes'),
  nextStartPrimaryKey: optional(3, 'bytes'),
  /** Set by Tablestore if it cuts the last row short. The endpoint never does. */
  nextToken: optional(4, 'bytes'),
  dataBlockType: optional(5, 'int32'),
})

const TableInBatchGetRowRequest = message('TableInBatchGetRowRequest', {
  tableName: required(1, 'string'),
  primaryKey: repeated(2, 'bytes'),
  columnsToGet: repeated(4, 'string'),
  timeRange: optional(5, TimeRange),
  maxVersions: optional(6, 'int32'),
  filter: optional(8, 'bytes'),
  startColumn: optional(9, 'string'),
  endColumn: optional(10, 'string'),
})

export const BatchGetRowRequest = message('BatchGetRowRequest', { tables: repeated(1, TableInBatchGetRowRequest) })

const RowInBatchWriteRowRequest = message('RowInBatchWriteRowRequest', {
  type: required(1, 'int32'),
  row: required(2, 'bytes'),
  condition: required(3, ConditionMessage),
  returnContent: optional(4, ReturnContent),
})

const TableInBatchWriteRowRequest = message('TableInBatchWriteRowRequest', {
  tableName: required(1, 'string'),
  rows: repeated(2, RowInBatchWriteRowRequest),
})

export const BatchWriteRowRequest = message('BatchWriteRowRequest', {
  tables: repeated(1, TableInBatchWriteRowRequest),
  transactionId: optional(2, 'string'),
  isAtomic: optional(3, 'bool'),
})

export const RowInBatchResponse = message('RowInBatchResponse', {
  isOk: required(1, 'bool'),
  error: optional(2, ErrorMessage),
  consumed: optional(3, ConsumedCapacity),
  row: optional(4, 'bytes'),
})

/** Also the response of BulkImport. */
export const TableInBatchResponse = message('TableInBatchResponse', {
  tableName: required(1, 'string'),
  rows: repeated(2, RowInBatchResponse),
})

/** The response of BatchGetRow and of BatchWriteRow. */
export const BatchResponse = message('BatchResponse', { tables: repeated(1, TableInBatchResponse) })

const RowInBulkImportRequest = message('RowInBulkImportRequest', {
  type: required(1, 'int32'),
  row: required(2, 'bytes'),
})

export const BulkImportRequest = message('BulkImportRequest', {
  tableName: required(1, 'string'),
  rows: repeated(2, RowInBulkImportRequest),
})

export const BulkExportRequest = message('BulkExportRequest', {
  tableName: required(1, 'string'),
  columnsToGet: repeated(2, 'string'),
  inclusiveStartPrimaryKey: required(3, 'bytes'),
  exclusiveEndPrimaryKey: required(4, 'bytes'),
  filter: optional(5, 'bytes'),
  dataBlockTypeHint: optional(6, 'int32'),
})

export const BulkExportResponse = message('BulkExportResponse', {
  consumed: required(1, ConsumedCapacity),
  rows: required(2, 'bytes'),
  nextStartPrimaryKey: optional(3, 'bytes'),
  dataBlockType: optional(4, 'int32'),
})

export const StartLocalTransactionRequest = message('StartLocalTransactionRequest', {
  tableName: required(1, 'string'),
  key: required(2, 'bytes'),
})

/** The response of StartLocalTransaction, and both ways of CommitTransaction and of AbortTransaction. */
export const TransactionId = message('TransactionId', { transactionId: required(1, 'string') })
