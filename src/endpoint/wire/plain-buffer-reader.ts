import { isUtf8 } from 'node:buffer'
import { fail } from '../../model/errors.js'
import {
  AUTO_INCREMENT,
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
import { asBuffer } from './protobuf.js'

/** Reads a PlainBuffer and verifies its checksums. Binary values share the input's memory. */
export function readRows(bytes: Uint8Array): WireRow[] {
  const rows: WireRow[] = []
  if (bytes.length === 0) return rows
  const reader = new Reader(bytes)
  reader.header()
  while (!reader.ended) rows.push(reader.row())
  return rows
}

/** Reads a PlainBuffer that must hold exactly one row. */
export function readOneRow(bytes: Uint8Array): WireRow {
  const reader = new Reader(bytes)
  reader.header()
  const row = reader.row()
  return reader.ended ? row : broken('there is more than one row')
}

/** Reads a value as filters and queries carry it: its type byte and payload. */
export function readValue(bytes: Uint8Array): WireValue {
  return new Reader(bytes).value(bytes.length)
}

function broken(reason: string): never {
  return fail('INVALID_ARGUMENT', `Cell data broken, ${reason}.`)
}

/** The last column name read with each checksum. */
const recentNames: string[] = Array(256).fill('')

class Reader {
  readonly #bytes: Buffer
  #at = 0
  #rowCrc = 0

  constructor(bytes: Uint8Array) {
    this.#bytes = asBuffer(bytes)
  }

  /** The Node SDK sizes its buffers generously, and leaves zeros after the row. */
  get ended(): boolean {
    for (let at = this.#at; at < this.#bytes.length; at++) if (this.#bytes[at] !== 0) return false
    return true
  }

  header(): void {
    if (this.#uint32() !== HEADER) broken('the header is wrong')
  }

  row(): WireRow {
    this.#rowCrc = 0
    const key = this.#cells(TAGS.key)
    const cells = this.#cells(TAGS.cells)
    const deleted = this.#takes(TAGS.deleted)
    const sequence = this.#takes(TAGS.extension) ? this.#extension() : undefined
    if (this.#after(TAGS.rowChecksum).#byte() !== crcOfByte(this.#rowCrc, deleted ? 1 : 0))
      broken("the row's checksum is wrong")
    return { key, cells, deleted, sequence }
  }

  value(length: number): WireValue {
    const end = this.#at + length
    const value = this.#payload(this.#byte())
    return this.#at === end ? value : broken("a value's length does not fit its type")
  }

  #cells(tag: number): WireCell[] {
    const cells: WireCell[] = []
    if (this.#takes(tag)) while (this.#takes(TAGS.cell)) cells.push(this.#cell())
    return cells
  }

  #cell(): WireCell {
    const bytes = this.#bytes
    const nameAt = this.#skip(this.#after(TAGS.name).#uint32())
    let crc = crcOfBytes(0, bytes, nameAt, this.#at)
    const column = this.#name(nameAt, crc)
    let value: WireValue | undefined
    if (this.#takes(TAGS.value)) {
      const length = this.#uint32()
      value = this.value(length)
      crc = crcOfBytes(crc, bytes, this.#at - length, this.#at)
    }
    const operation = this.#takes(TAGS.operation) ? this.#byte() : undefined
    const version = this.#takes(TAGS.version) ? this.#int64() : undefined
    // The checksum takes these two in the reverse of their order on the wire.
    if (version !== undefined) crc = crcOfBytes(crc, bytes, this.#at - 8, this.#at)
    if (operation !== undefined) crc = crcOfByte(crc, operation)
    if (this.#after(TAGS.cellChecksum).#byte() !== crc) broken("a cell's checksum is wrong")
    this.#rowCrc = crcOfByte(this.#rowCrc, crc)
    return { column, value, operation, version }
  }

  #payload(type: number): WireValue {
    switch (type) {
      case TYPE_BYTES.integer:
        return this.#bytes.readBigInt64LE(this.#skip(8))
      case TYPE_BYTES.double:
        return this.#bytes.readDoubleLE(this.#skip(8))
      case TYPE_BYTES.boolean:
        return this.#byte() !== 0
      case TYPE_BYTES.string:
        return this.#text(this.#skip(this.#uint32()))
      case TYPE_BYTES.binary:
        return this.#bytes.subarray(this.#skip(this.#uint32()), this.#at)
      case TYPE_BYTES.infMin:
        return INF_MIN
      case TYPE_BYTES.infMax:
        return INF_MAX
      case TYPE_BYTES.autoIncrement:
        return AUTO_INCREMENT
      default:
        return broken(`${type} is not a value type`)
    }
  }

  /** Passes over the parts of an extension that it does not know. */
  #extension(): Sequence | undefined {
    const end = this.#uint32() + this.#at
    let sequence: Sequence | undefined
    while (this.#at < end) {
      const tag = this.#byte()
      const length = this.#uint32()
      if (tag !== TAGS.sequence) this.#skip(length)
      else {
        const epoch = this.#after(TAGS.epoch).#uint32()
        const timestamp = this.#after(TAGS.timestamp).#int64()
        sequence = { epoch, timestamp, rowIndex: this.#after(TAGS.rowIndex).#uint32() }
      }
    }
    return sequence
  }

  /** The name from `from` to here. Rows repeat their names, and comparing one costs less than decoding it. */
  #name(from: number, crc: number): string {
    const known = recentNames[crc] as string
    let same = known.length === this.#at - from
    for (let at = 0; same && at < known.length; at++) same = known.charCodeAt(at) === this.#bytes[from + at]
    if (same) return known
    const name = this.#text(from)
    // As many characters as bytes means ASCII, which alone can be compared that way.
    if (name.length === this.#at - from && name.length < 256) recentNames[crc] = name
    return name
  }

  /** The text from `from` to here. Decoding puts U+FFFD for bad bytes, so only text with one needs a closer look. */
  #text(from: number): string {
    const text = this.#bytes.toString('utf8', from, this.#at)
    if (text.includes('\uFFFD') && !isUtf8(this.#bytes.subarray(from, this.#at))) broken('a string is not UTF-8')
    return text
  }

  #takes(tag: number): boolean {
    if (this.#bytes[this.#at] !== tag) return false
    this.#at++
    return true
  }

  #after(tag: number): this {
    return this.#takes(tag) ? this : broken(`tag ${tag} is missing at byte ${this.#at}`)
  }

  #byte(): number {
    return this.#bytes[this.#skip(1)] as number
  }

  #uint32(): number {
    return this.#bytes.readUInt32LE(this.#skip(4))
  }

  #int64(): number {
    return this.#uint32() + (this.#uint32() | 0) * 2 ** 32
  }

  /** Moves on by `length` bytes, and returns where they start. */
  #skip(length: number): number {
    const start = this.#at
    if (length > this.#bytes.length - start) broken('it ends too soon')
    this.#at += length
    return start
  }
}
