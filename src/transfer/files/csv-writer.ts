import { type Options, stringify } from 'csv-stringify/sync'
import { bytesToText } from '../../model/codec.js'
import { fail } from '../../model/errors.js'
import type { Row } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import { typeOf, type Value, type ValueType } from '../../model/values.js'
import { writeTimestamp } from './dates.js'
import { BYTE_ORDER_MARK } from './lines.js'
import { markText } from './spreadsheet-text.js'

/** As many as a spreadsheet has. */
const MAX_FIELDS = 16_384

/**
 * Writes the newest values as CSV. A column that the table does not declare, or a value of another type than it
 * declares, gets a field headed `name:type`, so that importing needs no guess.
 */
export class CsvWriter {
  readonly #headings: string[] = []
  readonly #places = new Map<string, Partial<Record<ValueType, number>>>()
  readonly #timestamps = new Set<number>()
  readonly #options: Options

  constructor({ key, columns }: Table) {
    for (const { name, type, format } of [...key, ...columns]) {
      if (format === 'timestamp') this.#timestamps.add(this.#headings.length)
      if (type !== 'any') this.#add(name, type, name)
    }
    // Quotes keep other delimiters and outer spaces inside their field, and a row from passing for a second header.
    this.#options = {
      record_delimiter: 'windows',
      quoted_match: new RegExp(`[;\\t\\r\\n]|^\\s|\\s$|^\\x1a$|^${key[0]?.name}$`),
    }
  }

  /** How many fields a record has. It grows when {@link rows} meets a new column. */
  get width(): number {
    return this.#headings.length
  }

  header(): string {
    return BYTE_ORDER_MARK + stringify([this.#headings], { record_delimiter: 'windows' })
  }

  rows(rows: readonly Row[]): string {
    const records = rows.map(({ key, cells }) => {
      const record = new Array<string>(this.width).fill('')
      for (const [at, value] of key.entries()) record[at] = this.#toText(value, at)
      for (const { column, value } of cells) {
        const type = typeOf(value)
        const at = this.#places.get(column)?.[type] ?? this.#add(column, type, `${column}:${type}`)
        record[at] = this.#toText(value, at)
      }
      return record
    })
    return stringify(records, this.#options)
  }

  #toText(value: Value, at: number): string {
    if (typeof value === 'string') return markText(value)
    if (typeof value === 'object') return markText(bytesToText(value, 'base64'))
    if (typeof value === 'bigint' && this.#timestamps.has(at)) return writeTimestamp(value)
    return Object.is(value, -0) ? '-0' : String(value)
  }

  #add(column: string, type: ValueType, heading: string): number {
    if (this.width === MAX_FIELDS) {
      fail('LIMIT_EXCEEDED', `The table has more than ${MAX_FIELDS} columns, the limit for CSV. Export it as jsonl.`)
    }
    this.#places.set(column, { ...this.#places.get(column), [type]: this.width })
    return this.#headings.push(heading) - 1
  }
}
