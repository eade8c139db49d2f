import { type KeyColumn, type KeyValue, keyValueFromText, keyValueToText } from '../../model/keys.js'
import type { TableTarget } from '../../model/table.js'
import { compareValues, INT64_MAX, sizeOf, typeOf } from '../../model/values.js'
import { invalid } from '../errors.js'
import type { PartitionRange } from '../wire/messages/tables.js'
import { keyCells, type WireValue } from '../wire/plain-buffer.js'
import { readValue } from '../wire/plain-buffer-reader.js'
import { writeKey } from '../wire/plain-buffer-writer.js'
import type { Decoded } from '../wire/protobuf.js'
import { notesOf, withNotes } from './notes.js'

const MAX_PARTITIONS = 10
const MAX_POINT_BYTES = 64

/** Notes where a client wants a new table split. The points are only echoed: Postgres has no use for them. */
export function withPartitions(table: TableTarget, partitions: readonly Decoded<typeof PartitionRange>[]): TableTarget {
  if (partitions.length > MAX_PARTITIONS) invalid(`The count of partitions cannot be greater than ${MAX_PARTITIONS}`)
  const points = partitions.slice(1).map(({ begin }) => toPoint(table.key[0] as KeyColumn, readValue(begin)))
  if (points.some((point, at) => at > 0 && compareValues(points[at - 1] as KeyValue, point) >= 0))
    invalid('The partition ranges must be in ascending order.')
  return points.length > 0 ? withNotes(table, { splitPoints: points.map(keyValueToText) }) : table
}

export function describePartitions(table: TableTarget): Uint8Array[] {
  const { type } = table.key[0] as KeyColumn
  return notesOf(table).splitPoints?.map((text) => writeKey(keyCells(table.key, [keyValueFromText(type, text)]))) ?? []
}

function toPoint({ type }: KeyColumn, value: WireValue): KeyValue {
  if (typeof value === 'symbol' || typeOf(value) !== type)
    invalid('The value type of partition does not match with primary key.')
  if (value === INT64_MAX || value === -INT64_MAX - 1n)
    invalid('The value of partition range can not be INT64_MIN or INT64_MAX.')
  if (sizeOf(value) === 0) invalid(`The value of partition range can not be empty ${type}.`)
  if (sizeOf(value) > MAX_POINT_BYTES)
    invalid(
      `The value of partition range exceeds the MaxLength:${MAX_POINT_BYTES} with CurrentLength:${sizeOf(value)}.`,
    )
  return value as KeyValue
}
