import type { Value } from '../../model/values.js'

export const INF_MIN: unique symbol = Symbol('VT_INF_MIN')
export const INF_MAX: unique symbol = Symbol('VT_INF_MAX')
export const AUTO_INCREMENT: unique symbol = Symbol('VT_AUTO_INCREMENT')

/** A value, or what may stand in for one in a key. */
export type WireValue = Value | typeof INF_MIN | typeof INF_MAX | typeof AUTO_INCREMENT

/** One cell of a PlainBuffer row. The model's `Cell` is one. */
export interface WireCell {
  readonly column: string
  readonly value?: WireValue | undefined
  /** One of {@link CELL_OPERATIONS}. A cell that is put has none. */
  readonly operation?: number | undefined
  /** Rounded if it is 2^53 or more, so check it before use. */
  readonly version?: number | undefined
}

/** Where a stream record stands among those of its shard. */
export interface Sequence {
  readonly epoch: number
  /** In microseconds. */
  readonly timestamp: number
  readonly rowIndex: number
}

export interface WireRow {
  readonly key: readonly WireCell[]
  readonly cells: readonly WireCell[]
  readonly deleted?: boolean | undefined
  readonly sequence?: Sequence | undefined
}

export const CELL_OPERATIONS = { remove: 1, removeVersion: 3, increment: 4 } as const

export const HEADER = 0x75

export const TAGS = {
  key: 1,
  cells: 2,
  cell: 3,
  name: 4,
  value: 5,
  operation: 6,
  version: 7,
  deleted: 8,
  rowChecksum: 9,
  cellChecksum: 10,
  extension: 11,
  sequence: 12,
  epoch: 13,
  timestamp: 14,
  rowIndex: 15,
} as const

export const TYPE_BYTES = {
  integer: 0,
  double: 1,
  boolean: 2,
  string: 3,
  binary: 7,
  infMin: 9,
  infMax: 10,
  autoIncrement: 11,
} as const

/** CRC-8 with the polynomial 0x07, for every value of one byte. */
const CRC_TABLE = Uint8Array.from({ length: 256 }, (_, byte) => {
  let crc = byte
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc & 0x80 ? 0x07 : 0)
  return crc
})

export function crcOfByte(crc: number, byte: number): number {
  return CRC_TABLE[crc ^ byte] as number
}

export function crcOfBytes(start: number, bytes: Uint8Array, from: number, to: number): number {
  let crc = start
  for (let at = from; at < to; at++) crc = CRC_TABLE[crc ^ (bytes[at] as number)] as number
  return crc
}

/** Names a key's values. */
export function keyCells(columns: readonly { name: string }[], values: readonly WireValue[]): WireCell[] {
  return values.map((value, at) => ({ column: (columns[at] as { name: string }).name, value }))
}
