import { message, optional, repeated, required } from '../protobuf.js'
import { CapacityUnit, ConsumedCapacity } from './common.js'
import { StreamDetails, StreamSpecification } from './streams.js'

export const PRIMARY_KEY_TYPES = { integer: 1, string: 2, binary: 3 } as const
export const DEFINED_COLUMN_TYPES = { integer: 1, double: 2, boolean: 3, string: 4, binary: 7 } as const
export const AUTO_INCREMENT_OPTION = 1
export const INDEX_TYPES = { global: 0, local: 1 } as const
export const INDEX_UPDATE_MODES = { async: 0, sync: 1 } as const
export const INDEX_SYNC_PHASES = { full: 1, incremental: 2 } as const
export const TABLE_ACTIVE = 1

export const PrimaryKeySchema = message('PrimaryKeySchema', {
  name: required(1, 'string'),
  type: required(2, 'int32'),
  option: optional(3, 'int32'),
})

export const DefinedColumnSchema = message('DefinedColumnSchema', {
  name: required(1, 'string'),
  type: required(2, 'int32'),
})

export const IndexMeta = message('IndexMeta', {
  name: required(1, 'string'),
  primaryKey: repeated(2, 'string'),
  definedColumn: repeated(3, 'string'),
  indexUpdateMode: required(4, 'int32'),
  indexType: required(5, 'int32'),
  indexSyncPhase: optional(6, 'int32'),
})

export const TableMeta = message('TableMeta', {
  tableName: required(1, 'string'),
  primaryKey: repeated(2, PrimaryKeySchema),
  definedColumn: repeated(3, DefinedColumnSchema),
  indexMeta: repeated(4, IndexMeta),
})

export const TableOptionsMessage = message('TableOptions', {
  timeToLive: optional(1, 'int32'),
  maxVersions: optional(2, 'int32'),
  deviationCellVersionInSec: optional(5, 'int64'),
  allowUpdate: optional(6, 'bool'),
  updateFullRow: optional(7, 'bool'),
})

export const ReservedThroughput = message('ReservedThroughput', { capacityUnit: required(1, CapacityUnit) })

export const ReservedThroughputDetails = message('ReservedThroughputDetails', {
  capacityUnit: required(1, CapacityUnit),
  /** In seconds. */
  lastIncreaseTime: required(2, 'int64'),
  lastDecreaseTime: optional(3, 'int64'),
})

const Encryption = message('Encryption', { enable: required(1, 'bool') })

/** Its ends are bare PlainBuffer values of the partition key. */
export const PartitionRange = message('PartitionRange', { begin: required(1, 'bytes'), end: required(2, 'bytes') })

export const CreateTableRequest = message('CreateTableRequest', {
  tableMeta: required(1, TableMeta),
  reservedThroughput: required(2, ReservedThroughput),
  tableOptions: optional(3, TableOptionsMessage),
  partitions: repeated(4, PartitionRange),
  streamSpec: optional(5, StreamSpecification),
  sseSpec: optional(6, Encryption),
  indexMetas: repeated(7, IndexMeta),
  enableLocalTxn: optional(8, 'bool'),
})

export const UpdateTableRequest = message('UpdateTableRequest', {
  tableName: required(1, 'string'),
  reservedThroughput: optional(2, ReservedThroughput),
  tableOptions: optional(3, TableOptionsMessage),
  streamSpec: optional(4, StreamSpecification),
})

export const UpdateTableResponse = message('UpdateTableResponse', {
  reservedThroughputDetails: required(1, ReservedThroughputDetails),
  tableOptions: required(2, TableOptionsMessage),
  streamDetails: optional(3, StreamDetails),
})

/** The request of DescribeTable and of DeleteTable. */
export const TableNameRequest = message('TableNameRequest', { tableName: required(1, 'string') })

export const DescribeTableResponse = message('DescribeTableResponse', {
  tableMeta: required(1, TableMeta),
  reservedThroughputDetails: required(2, ReservedThroughputDetails),
  tableOptions: required(3, TableOptionsMessage),
  tableStatus: optional(4, 'int32'),
  streamDetails: optional(5, StreamDetails),
  shardSplits: repeated(6, 'bytes'),
  sseDetails: optional(7, Encryption),
  indexMetas: repeated(8, IndexMeta),
  /** In microseconds. */
  creationTime: optional(9, 'int64'),
})

export const ListTableResponse = message('ListTableResponse', { tableNames: repeated(1, 'string') })

export const AddDefinedColumnRequest = message('AddDefinedColumnRequest', {
  tableName: required(1, 'string'),
  columns: repeated(2, DefinedColumnSchema),
})

export const DeleteDefinedColumnRequest = message('DeleteDefinedColumnRequest', {
  tableName: required(1, 'string'),
  columns: repeated(2, 'string'),
})

export const CreateIndexRequest = message('CreateIndexRequest', {
  mainTableName: required(1, 'string'),
  indexMeta: required(2, IndexMeta),
  includeBaseData: optional(3, 'bool'),
})

export const DropIndexRequest = message('DropIndexRequest', {
  mainTableName: required(1, 'string'),
  indexName: required(2, 'string'),
})

export const ComputeSplitPointsBySizeRequest = message('ComputeSplitPointsBySizeRequest', {
  tableName: required(1, 'string'),
  splitSize: required(2, 'int64'),
  splitSizeUnitInByte: optional(3, 'int64'),
  splitPointLimit: optional(4, 'int32'),
})

const SplitLocation = message('SplitLocation', { location: required(1, 'string'), repeat: required(2, 'sint64') })

export const ComputeSplitPointsBySizeResponse = message('ComputeSplitPointsBySizeResponse', {
  consumed: required(1, ConsumedCapacity),
  schema: repeated(2, PrimaryKeySchema),
  splitPoints: repeated(3, 'bytes'),
  locations: repeated(4, SplitLocation),
})
