import type { CellChange, Change } from '../../model/change.js'
import type { Value } from '../../model/values.js'
import { type Field, findHeader, type Header, laterHeaders, toFields } from './csv-header.js'
import { type DateOptions, provenOrder, readTimestamp } from './dates.js'
import { isBlank, type Line } from './lines.js'
import { type DecimalMark, plainNumber, provenMark } from './numbers.js'
import { badLine, badValue, type Entry, type Reader, restoring, setCell, type Target, toEntry } from './reader.js'
import { fieldsOf, RecordSplitter, type TextRecord } from './records.js'
import { unmarkText } from './spreadsheet-text.js'
import { DECIMAL, type ReadType, readValue } from './values.js'

const LIKE_MISSING = /^(?:#?n\/?a|nan|null|none|\\N|-)$/i

/** CSV with a header, as programs, spreadsheets and people write it. */
export class CsvReader implements Reader {
  readonly header: string
  readonly #target: Target
  readonly #header: Header
  readonly #fields: readonly (Field | 'skip' | 'unnamed')[]
  readonly #splitter: RecordSplitter
  readonly #repeatsHeader: (record: TextRecord) => boolean
  readonly #titleLines: number
  /** Whether a column stands more than once, with a type each. */
  readonly #repeatsColumns: boolean
  /** How many fields a record must have. */
  readonly #named: number
  /** How many fields a record may have: more than the header, if every record ends in a delimiter. */
  readonly #width: number
  readonly #decimal: DecimalMark | undefined
  readonly #dates: DateOptions

  /** @param sample The file's first lines, which settle its layout. */
  constructor(target: Target, sample: readonly Line[]) {
    const header = findHeader(target, sample)
    this.header = header.text
    this.#target = target
    this.#header = header
    this.#fields = toFields(target, header.headings)
    this.#splitter = new RecordSplitter(header.dialect)
    this.#repeatsHeader = laterHeaders(target, header)
    this.#titleLines = sample.filter(({ number, text }) => number < header.number && !isBlank(text)).length
    const columns = this.#fields.flatMap((field) => (typeof field === 'string' ? [] : [field.column]))
    this.#repeatsColumns = new Set(columns).size < columns.length

    const records = new RecordSplitter(header.dialect).split(sample.slice(header.lastLine), false)
    const rows = records.flatMap(({ fields }) => (fields ? [fields] : []))
    const { length } = this.#fields
    this.#named = this.#fields.findLastIndex((field) => field !== 'unnamed') + 1
    this.#width = rows.length > 1 && rows.every((row) => row[length] === '') ? length + 1 : length
    const whole = rows.filter((row) => row.length === this.#width)
    const { decimal, dateOrder, timeZone } = target.options
    this.#decimal = decimal ?? this.#agreed(whole, ['double', 'integer'], provenMark)
    this.#dates = { timeZone, dateOrder: dateOrder ?? this.#agreed(whole, ['timestamp'], provenOrder) }
  }

  read(lines: readonly Line[], ended: boolean): Entry[] {
    const { lastLine } = this.#header
    const body = (lines[0]?.number ?? 0) > lastLine ? lines : lines.filter((line) => line.number > lastLine)
    return this.#splitter
      .split(body, ended)
      .filter((record) => !this.#repeatsHeader(record))
      .map((record) => toEntry(record, () => this.#toChange(fieldsOf(record))))
  }

  notes(): string[] {
    if (this.#titleLines === 0) return []
    return [`${this.#titleLines} line(s) above the header, which is line ${this.#header.number}, were passed over.`]
  }

  #toChange(texts: readonly string[]): Change {
    const { table, options } = this.#target
    const fields = this.#fields
    const named = this.#named
    if (texts.length < named || texts.length > this.#width) {
      const fix =
        texts.length < named ? 'Give a missing value an empty field.' : 'Quote values that hold the delimiter.'
      badLine(`The line has ${texts.length} field(s), but the header has ${fields.length}. ${fix}`)
    }
    const key = new Array<Value | undefined>(table.key.length).fill(undefined)
    const cells: CellChange[] = []
    for (let at = 0; at < texts.length; at++) {
      const field = fields[at] ?? 'unnamed'
      if (field === 'skip') continue
      const text = field === 'unnamed' || field.type !== 'string' ? texts[at]?.trim() : texts[at]
      if (!text || text === options.nullText) continue
      if (field === 'unnamed') badLine(`Field ${at + 1} has a value but no heading. Name that column, or remove it.`)
      const value = this.#toValue(field, text)
      if (field.keyAt >= 0) key[field.keyAt] = value
      else if (this.#repeatsColumns && cells.some(({ column }) => column === field.column)) {
        badValue(field.column, 'the line gives it a value of more than one type')
      } else cells.push(setCell(field.column, value))
    }
    return restoring(table, 'put', key, cells)
  }

  #toValue({ column, type }: Field, text: string): Value {
    if (type !== 'string' && type !== 'binary' && LIKE_MISSING.test(text)) {
      badValue(column, 'it looks like a mark for a missing value; if it is one, set nullText to it')
    }
    if (type === 'timestamp') return readTimestamp(text, this.#dates, column)
    if (type !== 'integer' && type !== 'double') return readValue(type, unmarkText(text), column)
    // Where the decimal mark is a comma, programs do not put commas between fields as well.
    const mark = this.#decimal ?? (this.#header.dialect.delimiter === ',' && DECIMAL.test(text) ? '.' : undefined)
    return readValue(type, plainNumber(text, mark, column), column)
  }

  /** The spelling that some values of these types prove, if none proves another. */
  #agreed<T>(
    rows: readonly string[][],
    types: readonly ReadType[],
    prove: (text: string, type: ReadType) => T | undefined,
  ): T | undefined {
    const proofs = this.#fields.flatMap((field, at) =>
      typeof field !== 'string' && types.includes(field.type)
        ? rows.map((row) => prove(row[at]?.trim() ?? '', field.type))
        : [],
    )
    const proven = new Set(proofs)
    proven.delete(undefined)
    return proven.size === 1 ? [...proven][0] : undefined
  }
}
