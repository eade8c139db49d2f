import { sizeOf } from '../../model/values.js'
import {
  crcOfByte,
  crcOfBytes,
  HEADER,
  INF_MAX,
  INF_MIN,
  type Sequence,
  TAGS,
  TYPE_BYTES,
  type WireCell,
  type WireRow,
  type WireValue,
} from './plain-buffer.js'

/** The most bytes that a cell takes beside its name and value, and a row beside its cells. */
const CELL_OVERHEAD = 29
const ROW_OVERHEAD = 34
const SEQUENCE_BYTES = 19
const SHORT_TEXT = 48

/** Writes a PlainBuffer. With no rows it is empty, without even a header. */
export function writeRows(rows: readonly WireRow[]): Uint8Array {
  let bytes = 4
  for (const { key, cells } of rows) bytes += ROW_OVERHEAD + roomForCells(key) + roomForCells(cells)
  const writer = new RowWriter(bytes)
  if (rows.length > 0) writer.uint32(HEADER)
  for (const row of rows) writer.row(row)
  return writer.written
}

/** Writes a key alone, as requests and continuations carry it. */
export function writeKey(key: readonly WireCell[]): Uint8Array {
  return writeRows([{ key, cells: [] }])
}

/** Writes a value as filters and queries carry it: its type byte and payload. */
export function writeValue(value: WireValue): Uint8Array {
  return new ValueWriter(roomForValue(value)).value(value).written
}

export function roomForValue(value: WireValue | undefined): number {
  if (typeof value === 'string' && value.length <= SHORT_TEXT) return 5 + value.length * 3
  return 5 + (value === undefined || typeof value === 'symbol' ? 0 : sizeOf(value))
}

function roomForCells(cells: readonly WireCell[]): number {
  let bytes = 0
  for (const { column, value } of cells) bytes += CELL_OVERHEAD + column.length * 3 + roomForValue(value)
  return bytes
}

/** Little-endian output, into room that was worked out beforehand. */
export class ValueWriter {
  protected readonly bytes: Buffer
  protected at = 0

  constructor(room: number) {
    this.bytes = Buffer.allocUnsafe(room)
  }

  get written(): Buffer {
    return this.bytes.subarray(0, this.at)
  }

  byte(value: number): this {
    this.bytes[this.at++] = value
    return this
  }

  uint32(value: number): this {
    this.at = this.bytes.writeUInt32LE(value, this.at)
    return this
  }

  value(value: WireValue): this {
    const { bytes } = this
    switch (typeof value) {
      case 'string':
        return this.byte(TYPE_BYTES.string).text(value)
      case 'boolean':
        return this.byte(TYPE_BYTES.boolean).byte(value ? 1 : 0)
      case 'symbol':
        return this.byte(
          value === INF_MIN ? TYPE_BYTES.infMin : value === INF_MAX ? TYPE_BYTES.infMax : TYPE_BYTES.autoIncrement,
        )
      case 'bigint':
        this.at = bytes.writeBigInt64LE(value, this.byte(TYPE_BYTES.integer).at)
        return this
      case 'number':
        this.at = bytes.writeDoubleLE(value, this.byte(TYPE_BYTES.double).at)
        return this
      default:
        bytes.set(value, this.byte(TYPE_BYTES.binary).uint32(value.length).at)
        this.at += value.length
        return this
    }
  }

  /** Text after its length in bytes. */
  protected text(text: string): this {
    const { bytes } = this
    const start = this.at + 4
    let length = 0
    // A call into Node costs more than copying a short text by hand.
    if (text.length <= SHORT_TEXT)
      for (; length < text.length && text.charCodeAt(length) < 0x80; length++)
        bytes[start + length] = text.charCodeAt(length)
    if (length < text.length) length = bytes.write(text, start)
    this.uint32(length).at += length
    return this
  }
}

class RowWriter extends ValueWriter {
  #rowCrc = 0

  row({ key, cells, deleted, sequence }: WireRow): void {
    this.#rowCrc = 0
    this.byte(TAGS.key)
    for (const cell of key) this.#cell(cell)
    if (cells.length > 0) this.byte(TAGS.cells)
    for (const cell of cells) this.#cell(cell)
    if (deleted) this.byte(TAGS.deleted)
    if (sequence) this.#sequence(sequence)
    this.byte(TAGS.rowChecksum).byte(crcOfByte(this.#rowCrc, deleted ? 1 : 0))
  }

  #cell({ column, value, operation, version }: WireCell): void {
    const { bytes } = this
    const nameAt = this.byte(TAGS.cell).byte(TAGS.name).at + 4
    let crc = crcOfBytes(0, bytes, nameAt, this.text(column).at)
    if (value !== undefined) {
      const valueAt = this.byte(TAGS.value).uint32(0).at
      crc = crcOfBytes(crc, bytes, valueAt, this.value(value).at)
      bytes.writeUInt32LE(this.at - valueAt, valueAt - 4)
    }
    if (operation !== undefined) this.byte(TAGS.operation).byte(operation)
    if (version !== undefined) {
      this.byte(TAGS.version).#int64(version)
      crc = crcOfBytes(crc, bytes, this.at - 8, this.at)
    }
    if (operation !== undefined) crc = crcOfByte(crc, operation)
    this.byte(TAGS.cellChecksum).byte(crc)
    this.#rowCrc = crcOfByte(this.#rowCrc, crc)
  }

  #sequence({ epoch, timestamp, rowIndex }: Sequence): void {
    this.byte(TAGS.extension).uint32(SEQUENCE_BYTES + 5)
    this.byte(TAGS.sequence).uint32(SEQUENCE_BYTES)
    this.byte(TAGS.epoch).uint32(epoch)
    this.byte(TAGS.timestamp).#int64(timestamp)
    this.byte(TAGS.rowIndex).uint32(rowIndex)
  }

  #int64(value: number): void {
    this.uint32(value >>> 0).uint32(Math.floor(value / 2 ** 32) >>> 0)
  }
}
