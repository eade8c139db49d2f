import { html } from 'hono/html'
import { getOwn, quote } from '../../model/arguments.js'
import { bytesToText } from '../../model/codec.js'
import { fail } from '../../model/errors.js'
import { type KeyValue, keyValueFromText } from '../../model/keys.js'
import type { Table } from '../../model/table.js'
import { sizeOf, typeOf, type Value } from '../../model/values.js'
import { escapeUnprintable, showBytes, showDouble } from '../../model/wording.js'
import { type Content, type Html, tableLink } from '../visit.js'
import { readTime, timeText } from './format.js'
import { grid, muted } from './parts.js'

export type Fields = Readonly<Record<string, Value>>

const MAX_COLUMNS = 12
const CELL_CHARACTERS = 60
/** White space that nobody would see, and that alone can tell two keys apart. */
const EDGE_SPACE = /^\s+|\s+$/g
const KEY_SPELLINGS = {
  string: [/^/, 'text'],
  integer: [/^\s*-?\d{1,19}\s*$/, 'a whole number'],
  binary: [/^([\da-f]{2})*$/i, 'pairs of hex digits'],
} as const

/** A value as text, cut after `characters`, and whether it was. */
export function valueView(value: Value, characters = CELL_CHARACTERS): { view: Html; cut: boolean } {
  const whole = textOf(value, characters)
  const cut = whole.length > characters
  const start = whole.slice(0, characters).replace(/[\ud800-\udbff]$/, '')
  const text = escapeUnprintable(start, '\t\n')
    .replace(EDGE_SPACE, (space, at) => (cut && at > 0 ? space : space.replace(/./g, '␣').replace(/\n/g, '↵')))
    .replace(/\n/g, characters > CELL_CHARACTERS ? '\n' : '↵')
  const shown = whole === '' ? muted('empty string') : html`<bdi class="value ${typeOf(value)}">${text}</bdi>`
  return { view: html`${shown}${cut && muted(`… ${showBytes(sizeOf(value))}`)}`, cut }
}

/** As {@link valueView}, but a declared timestamp reads as a time. */
export function cellView(table: Table, column: string, value: Value, characters?: number): Html {
  const declared = [...table.key, ...table.columns].find(({ name }) => name === column)
  return declared?.format === 'timestamp' && typeof value === 'bigint' && Number.isSafeInteger(Number(value))
    ? html`<span title="${String(value)}">${timeText(Number(value))}</span>`
    : valueView(value, characters).view
}

/** A row's key as a link's parameters, `k0` to `k3`. {@link readKey} reads them. */
export function keyParams(table: Table, row: Fields): Record<string, string> {
  const texts = table.key
    .map(({ name }) => row[name])
    .map((value) => (value instanceof Uint8Array ? bytesToText(value, 'hex') : String(value)))
  return Object.fromEntries(texts.map((text, at) => [`k${at}`, text]))
}

/** The key columns that `params` gives. */
export function readKey(table: Table, params: URLSearchParams): Record<string, KeyValue> {
  const entries = table.key.flatMap((column, at) => {
    const text = params.get(`k${at}`)
    return text === null ? [] : [[column.name, readKeyValue(column, text)]]
  })
  return Object.fromEntries(entries)
}

export function rowLink(table: Table, key: Fields): Html {
  return html`<a class="key" href="${tableLink(table, 'row', keyParams(table, key))}">${keyView(table, key)}</a>`
}

/** A key is never cut: neighbours often differ only at its end. */
export function keyView(table: Table, key: Fields): Content {
  return table.key.map(({ name }, at) => [at > 0 && muted(' / '), cellView(table, name, key[name] as Value, Infinity)])
}

/** The attribute columns that `rows` have: the declared ones in their order, then the rest by name. */
export function columnsOf(table: Table, rows: readonly object[]): string[] {
  const present = new Set(rows.flatMap((row) => Object.keys(row)))
  for (const { name } of table.key) present.delete(name)
  const declared = table.columns.map(({ name }) => name).filter((name) => present.delete(name))
  return [...declared, ...[...present].sort()]
}

/** Rows by key, with their first columns. */
export function rowsGrid(table: Table, rows: readonly Fields[]): Html {
  const all = columnsOf(table, rows)
  const columns = all.slice(0, MAX_COLUMNS)
  const cells = rows.map((row) => [
    rowLink(table, row),
    ...columns.map((name) => {
      const value = getOwn(row, name)
      return value !== undefined && html`<div class="clip">${cellView(table, name, value)}</div>`
    }),
  ])
  const left = all.length - columns.length
  return html`${grid('Rows', [table.key.map(({ name }) => name).join(' / '), ...columns], cells)}
    ${left > 0 && html`<p class="hint">These are ${columns.length} of ${all.length} columns. Open a row to see the rest.</p>`}`
}

function textOf(value: Value, maxBytes: number): string {
  if (value instanceof Uint8Array) return `0x${bytesToText(value.subarray(0, maxBytes), 'hex')}`
  return typeof value === 'number' ? showDouble(value) : String(value)
}

function readKeyValue({ name, type, format }: Table['key'][number], text: string): KeyValue {
  const time = format === 'timestamp' ? readTime(text) : undefined
  if (time !== undefined) return BigInt(time)
  const plain = type === 'binary' ? text.trim().replace(/^0x/i, '') : text
  const [spelling, expected] = KEY_SPELLINGS[type]
  if (!spelling.test(plain))
    fail(
      'INVALID_KEY',
      `Key column ${quote(name)} takes ${format ? 'a time in UTC, such as 2025-01-31 12:00, or milliseconds' : expected}.`,
      { column: name },
    )
  return type === 'string' ? text : (keyValueFromText(type, plain) as KeyValue)
}
