import stringWidth from 'string-width'
import { bytesToText, encodeValue } from '../model/codec.js'
import { FOREVER } from '../model/retention.js'
import type { Value } from '../model/values.js'
import { count, escapeUnprintable, exactly, showDouble, UNPRINTABLE } from '../model/wording.js'

export { count, showBytes, showDuration, showNumber } from '../model/wording.js'

const NOT_ASCII = /[^ -~]/

/** Text that a terminal can only show. Line feeds stay. */
export function printable(text: string): string {
  return escapeUnprintable(text, '\n')
}

/** JSON in which an integer beyond 2^53 is `{"i":"…"}` and bytes are `{"b":"…"}`, so that any parser keeps them. */
export function toJson(data: unknown, indent?: number): string {
  return JSON.stringify(
    data ?? null,
    function (this: Record<string, unknown>, name, value) {
      // A Buffer has been through its own toJSON by now.
      const raw = this[name]
      return typeof raw === 'bigint' || raw instanceof Uint8Array ? JSON.parse(encodeValue(raw)) : value
    },
    indent,
  )
}

/** A stored value on one line. A double always shows that it is one, and text is quoted where it could be misread. */
export function showValue(value: Value): string {
  if (typeof value === 'object') return `base64:${bytesToText(value, 'base64')}`
  if (typeof value === 'number') return showDouble(value)
  if (typeof value !== 'string') return String(value)
  const plain = !/^$|^["\s]|\s$|^base64:/.test(value) && value.search(UNPRINTABLE) < 0
  return plain ? value : printable(JSON.stringify(value))
}

/** A key as `--pk` takes it. */
export function showKey(key: readonly unknown[]): string {
  const show = (value: unknown): string =>
    typeof value === 'bigint'
      ? String(value)
      : toJson(value instanceof Uint8Array ? bytesToText(value, 'base64') : value)
  return `[${key.map(show).join(',')}]`
}

/** Lines of aligned columns. `widths` holds the widths so far, so that a long listing can come in parts. */
export function columns(rows: readonly (readonly string[])[], widths: number[] = []): string {
  const measured = rows.map((row) => row.map((cell, at) => (at < row.length - 1 ? widthOf(cell) : 0)))
  for (const row of measured) for (const [at, width] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, width)
  const pad = (line: number, at: number): string => ' '.repeat((widths[at] ?? 0) - (measured[line]?.[at] ?? 0) + 2)
  return rows
    .map((row, line) =>
      row
        .map((cell, at) => cell + pad(line, at))
        .join('')
        .trimEnd(),
    )
    .join('\n')
}

function widthOf(text: string): number {
  return NOT_ASCII.test(text) ? stringWidth(text) : text.length
}

/** A TTL or an offset, exactly. */
export function showSeconds(seconds: number): string {
  return seconds === FOREVER ? 'for ever' : count(...exactly(seconds))
}

/** Milliseconds as UTC. A version can lie beyond the last date, and then has no time to show. */
export function showTime(ms: number): string {
  return new Date(ms).toJSON() ?? ''
}
