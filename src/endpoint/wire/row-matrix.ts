import { crcOfBytes, type WireRow } from './plain-buffer.js'
import { roomForValue, ValueWriter } from './plain-buffer-writer.js'

const MAGIC = 0x304d5253
const HEADER_BYTES = 20
const OPTIONS_BYTES = 7
const TAGS = { checksum: 1, row: 2, rowCount: 3, entireKeys: 10 } as const
const NULL_TYPE = 6

/** Writes rows as a "simple row matrix": the names once, then a value or a null for each, row by row. */
export function writeRowMatrix(
  keyNames: readonly string[],
  columns: readonly string[],
  rows: readonly WireRow[],
  wholeKeys: boolean,
): Buffer {
  const names = [...keyNames, ...columns]
  const optionsAt = names.reduce((bytes, name) => bytes + 2 + name.length, HEADER_BYTES)
  let room = optionsAt + OPTIONS_BYTES + 2 + rows.length * (1 + names.length)
  for (const { key, cells } of rows) for (const { value } of [...key, ...cells]) room += roomForValue(value)

  const writer = new ValueWriter(room)
  for (const field of [MAGIC, optionsAt + OPTIONS_BYTES, optionsAt, keyNames.length, columns.length])
    writer.uint32(field)
  // A name is ASCII, and its 16-bit length is under 256.
  for (const name of names) for (const byte of [name.length, 0, ...Buffer.from(name)]) writer.byte(byte)
  writer
    .byte(TAGS.entireKeys)
    .byte(wholeKeys ? 1 : 0)
    .byte(TAGS.rowCount)
    .uint32(rows.length)
  for (const { key, cells } of rows) {
    const values = new Map([...key, ...cells].map((cell) => [cell.column, cell]))
    writer.byte(TAGS.row)
    for (const name of names) {
      const value = values.get(name)?.value
      if (value === undefined) writer.byte(NULL_TYPE)
      else writer.value(value)
    }
  }
  const { written } = writer.byte(TAGS.checksum)
  return writer.byte(crcOfBytes(0, written, 0, written.length)).written
}
