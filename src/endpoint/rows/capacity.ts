import { sizeOf } from '../../model/values.js'
import type { ConsumedCapacity } from '../wire/messages/common.js'
import type { WireCell } from '../wire/plain-buffer.js'
import type { Encodable } from '../wire/protobuf.js'

export type Consumed = Encodable<typeof ConsumedCapacity>

const UNIT_BYTES = 4096

/** Cells' size as Tablestore counts it: their names and values. */
export function sizeOfCells(cells: readonly WireCell[]): number {
  let bytes = 0
  for (const { column, value } of cells)
    bytes += column.length + (value === undefined ? 0 : typeof value === 'symbol' ? 8 : sizeOf(value))
  return bytes
}

/** The capacity for reading and writing so many bytes. `undefined` costs nothing, and anything else at least a unit. */
export function consumed(readBytes: number | undefined, writtenBytes?: number): Consumed {
  return { capacityUnit: { read: units(readBytes), write: units(writtenBytes) } }
}

/** BulkImport and BulkExport are metered in bytes, and cost no units. */
export function consumedInBulk(readSize: number, writeSize: number): Consumed {
  return { ...consumed(undefined), dataSize: { readSize, writeSize } }
}

function units(bytes: number | undefined): number {
  return bytes === undefined ? 0 : Math.max(1, Math.ceil(bytes / UNIT_BYTES))
}
