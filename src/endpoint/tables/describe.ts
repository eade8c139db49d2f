import { streamName } from '../../engine/stream/position.js'
import type { KeyColumn } from '../../model/keys.js'
import type { Table } from '../../model/table.js'
import { carriedColumns, visibleIndexes } from '../table-finder.js'
import type { StreamDetails } from '../wire/messages/streams.js'
import {
  AUTO_INCREMENT_OPTION,
  DEFINED_COLUMN_TYPES,
  type DescribeTableResponse,
  INDEX_SYNC_PHASES,
  INDEX_TYPES,
  INDEX_UPDATE_MODES,
  PRIMARY_KEY_TYPES,
  type PrimaryKeySchema,
  TABLE_ACTIVE,
} from '../wire/messages/tables.js'
import type { Encodable } from '../wire/protobuf.js'
import { notesOf } from './notes.js'
import { describePartitions } from './partitions.js'

/** A table as Tablestore describes one. UpdateTable answers with a part of it. */
export function describeTable(table: Table): Encodable<typeof DescribeTableResponse> {
  const { maxVersionOffset, ...options } = table.options
  const { read = 0, write = 0, increasedAt, decreasedAt } = notesOf(table).throughput ?? {}
  return {
    tableMeta: {
      tableName: table.name,
      primaryKey: describeKey(table.key),
      definedColumn: table.columns.flatMap(({ name, type }) =>
        type === 'any' ? [] : { name, type: DEFINED_COLUMN_TYPES[type] },
      ),
    },
    reservedThroughputDetails: {
      capacityUnit: { read, write },
      lastIncreaseTime: increasedAt ?? Math.floor(table.createdAt / 1000),
      lastDecreaseTime: decreasedAt,
    },
    tableOptions: { ...options, deviationCellVersionInSec: maxVersionOffset },
    tableStatus: TABLE_ACTIVE,
    streamDetails: describeStream(table) ?? { enableStream: false },
    shardSplits: describePartitions(table),
    sseDetails: { enable: false },
    indexMetas: visibleIndexes(table).map((index) => ({
      name: index.name,
      primaryKey: index.key.map(({ name }) => name),
      definedColumn: carriedColumns(table, index),
      indexUpdateMode: INDEX_UPDATE_MODES[index.tablestore?.local ? 'sync' : 'async'],
      indexType: INDEX_TYPES[index.tablestore?.local ? 'local' : 'global'],
      indexSyncPhase: INDEX_SYNC_PHASES[index.ready ? 'incremental' : 'full'],
    })),
    creationTime: table.createdAt * 1000,
  }
}

export function describeKey(key: readonly KeyColumn[]): Encodable<typeof PrimaryKeySchema>[] {
  return key.map(({ name, type, autoIncrement }) => ({
    name,
    type: PRIMARY_KEY_TYPES[type],
    option: autoIncrement ? AUTO_INCREMENT_OPTION : undefined,
  }))
}

export type StreamDescription = Encodable<typeof StreamDetails> & {
  readonly streamId: string
  readonly expirationTime: number
  readonly lastEnableTime: number
}

export function describeStream(table: Table): StreamDescription | undefined {
  return (
    table.stream && {
      enableStream: true,
      streamId: `${table.name}-${streamName(table)}`,
      expirationTime: Math.ceil(table.stream.retention / 3600),
      lastEnableTime: table.stream.enabledAt * 1000,
      ...notesOf(table).streamColumns,
    }
  )
}
