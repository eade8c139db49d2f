import { unwrapCursor, wrapCursor } from './cursor.js'
import { fail } from './errors.js'
import { checkKeyValue, compareKeys, keyId, keyValueFromText, type SortColumn } from './keys.js'
import type { StoredRow } from './rows.js'
import type { Value } from './values.js'

/** One end of a range. It may name only the leading columns, and is then compared on those alone. */
export interface Bound {
  readonly values: readonly Value[]
  readonly inclusive: boolean
}

/** A stretch of a table in key order, or of a secondary index in its order. */
export interface Range {
  readonly index?: string | undefined
  readonly lower?: Bound | undefined
  readonly upper?: Bound | undefined
  readonly reverse?: boolean | undefined
}

/** The part of `range` that a scan has left once it has read the row at `position`. It never widens the range. */
export function after(range: Range, position: readonly Value[]): Range {
  const start = range.reverse ? range.upper : range.lower
  const order = start ? compareKeys(position, start.values) * (range.reverse ? -1 : 1) : 1
  if (order < 0 || (order === 0 && !start?.inclusive)) return range
  const bound = { values: position, inclusive: false }
  return range.reverse ? { ...range, upper: bound } : { ...range, lower: bound }
}

/** Where a row stands in an order made of key columns and, for an index, attribute columns. */
export function positionOf(row: StoredRow, keyColumns: readonly SortColumn[], order: readonly SortColumn[]): Value[] {
  return order.map(({ name }) => {
    const at = keyColumns.findIndex((column) => column.name === name)
    return (at >= 0 ? row.key[at] : row.columns.find(({ column }) => column === name)?.value) as Value
  })
}

/** A position as URL-safe text. `scope` names the table, index and direction that it is valid for. */
export function encodeCursor(scope: string, position: readonly Value[]): string {
  return wrapCursor(scope, keyId(position))
}

export function decodeCursor(scope: string, order: readonly SortColumn[], cursor: unknown): Value[] {
  try {
    const id = unwrapCursor(scope, cursor as string)
    if (id !== undefined) {
      const texts = JSON.parse(id) as string[]
      return order.map((column, at) => checkKeyValue(column, keyValueFromText(column.type, texts[at] as string)))
    }
  } catch {
    // Whatever is wrong with it, the caller gets the one message below.
  }
  return fail(
    'INVALID_CURSOR',
    'The cursor is damaged, or is from another table, index or direction. Start again without it.',
  )
}
