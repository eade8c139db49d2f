import { bytesToText, encodeValue } from '../model/codec.js'
import type { Cell, Row } from '../model/rows.js'
import type { TableSchema } from '../model/schema.js'
import { typeOf, type Value } from '../model/values.js'
import { columns, showTime, showValue } from './format.js'

/** A row's columns by name, the key's first. */
export type Fields = readonly (readonly [name: string, value: Value])[]

type KeyAndCells = Pick<Row, 'key' | 'cells'>

/** In a listing, one long value would otherwise widen every line. */
const MAX_SHOWN = 60

export function fieldsOf(table: TableSchema, { key, cells }: KeyAndCells): Fields {
  return [
    ...table.key.map(({ name }, at) => [name, key[at] as Value] as const),
    ...cells.map(({ column, value }) => [column, value] as const),
  ]
}

/** A JSON object that any parser keeps exactly. A double always has a point or an exponent, and an integer never. */
export function fieldsToJson(fields: Fields): string {
  return `{${fields.map(([name, value]) => `"${name}":${valueToJson(value)}`).join(',')}}`
}

/** `{ key, versions }`, with each column's versions newest first. */
export function versionsToJson(table: TableSchema, { key, cells }: KeyAndCells): string {
  const byColumn = new Map<string, string[]>()
  for (const { column, version, value } of cells) {
    const versions = byColumn.get(column) ?? []
    byColumn.set(column, versions)
    versions.push(`{"version":${version},"value":${valueToJson(value)}}`)
  }
  const lists = [...byColumn].map(([column, versions]) => `"${column}":[${versions.join(',')}]`)
  return `{"key":${fieldsToJson(fieldsOf(table, { key, cells: [] }))},"versions":{${lists.join(',')}}}`
}

/** A line of the Tablestore CLI's own, which `put -i` and `import` read back exactly. */
export function toCliRow({ key, cells }: KeyAndCells): string {
  const bare = (value: Value): string =>
    typeof value === 'bigint'
      ? String(value)
      : valueToJson(typeof value === 'object' ? bytesToText(value, 'base64') : value)
  const cell = ({ column, version, value }: Cell): string =>
    `{"C":"${column}","V":${bare(value)},"T":"${typeOf(value)}","TS":${version}}`
  return `{"PK":{"Values":[${key.map(bare).join(',')}]},"Attr":{"Values":[${cells.map(cell).join(',')}]}}\n`
}

function valueToJson(value: Value): string {
  if (typeof value === 'string') return JSON.stringify(value)
  return typeof value === 'number' ? showValue(value) : encodeValue(value)
}

/** One row in full, a line for each key column and each cell version. */
export function showRow(table: TableSchema, { key, cells }: KeyAndCells): string {
  return columns([
    ['COLUMN', 'TYPE', 'VERSION', 'TIME', 'VALUE'],
    ...table.key.map(({ name, type }, at) => [name, type, 'key', '', showValue(key[at] as Value)]),
    ...cells.map(({ column, version, value }) => [
      column,
      typeOf(value),
      String(version),
      showTime(version),
      showValue(value),
    ]),
  ])
}

/** Lays out rows as they come. Rows need not share their columns, so the heading is repeated whenever it changes. */
export class Listing {
  /** Whether any value was too long to show whole. */
  shortened = false
  readonly #table: TableSchema
  #names: string[] = []
  #widths: number[] = []
  #heading: string | undefined

  constructor(table: TableSchema) {
    this.#table = table
  }

  /** A line for each row. */
  rows(rows: readonly Fields[]): string {
    const present = new Set(rows.flatMap((fields) => fields.map(([name]) => name)))
    const declared = [...this.#table.key, ...this.#table.columns]
      .map(({ name }) => name)
      .filter((name) => present.has(name))
    const names = [...new Set([...declared, ...[...present].sort()])]
    const lines = rows.map((fields) => {
      const values = new Map(fields)
      return names.map((name) => (values.has(name) ? this.#brief(values.get(name) as Value) : ''))
    })
    return this.#layOut(names, lines)
  }

  /** A line for each cell version. */
  versions(rows: readonly KeyAndCells[]): string {
    const lines = rows.flatMap(({ key, cells }) => {
      const start = key.map((value) => this.#brief(value))
      if (cells.length === 0) return [[...start, '']]
      return cells.map(({ column, version, value }) => [
        ...start,
        column,
        String(version),
        showTime(version),
        this.#brief(value),
      ])
    })
    return this.#layOut([...this.#table.key.map(({ name }) => name), 'COLUMN', 'VERSION', 'TIME', 'VALUE'], lines)
  }

  #layOut(names: string[], lines: readonly string[][]): string {
    if (String(names) !== String(this.#names)) this.#widths = []
    this.#names = names
    const text = columns([names, ...lines], this.#widths)
    const heading = text.slice(0, text.indexOf('\n') + 1)
    const before = this.#heading
    this.#heading = heading
    return heading === before ? text.slice(heading.length) : before ? `\n${text}` : text
  }

  #brief(value: Value): string {
    const text = showValue(
      typeof value === 'string' || typeof value === 'object' ? value.slice(0, 2 * MAX_SHOWN) : value,
    )
    if (text.length <= MAX_SHOWN) return text
    this.shortened = true
    return `${text.slice(0, MAX_SHOWN - 1).replace(/\p{Cs}$/u, '')}…`
  }
}

export const SHORTENED = 'Long values end in …; get and --json show them whole.'
