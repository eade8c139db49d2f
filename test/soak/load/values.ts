import type { Call, Cell, Seen } from '../history.js'

const PADDING = '~'.repeat(4200)

/** The columns that a put or an update sets. */
export function valuesOf({ b }: Call, id: string): Record<string, string> {
  return b === 'small' || b === 'large' ? { a: id, b: b === 'large' ? id + PADDING : id } : { a: id }
}

/** A value that was damaged names no call, which the checker reports. */
export function toCell(value: unknown, version?: number): Cell {
  const id = String(value).replace(PADDING, '')
  return version === undefined ? [id] : [id, Math.floor(version / 1000)]
}

export function toSeen(cellsOf: (column: 'a' | 'b') => readonly Cell[] | undefined): Seen {
  return { a: cellsOf('a') ?? [], b: cellsOf('b') ?? [] }
}

export function seenInRow(row: Readonly<Record<string, unknown>> | undefined): Seen {
  return toSeen((column) => (row?.[column] === undefined ? [] : [toCell(row[column])]))
}
