import { quote } from '../../model/arguments.js'
import type { CellChange, Change } from '../../model/change.js'
import { fail } from '../../model/errors.js'
import type { Value } from '../../model/values.js'
import { type Field, toFields } from './csv-header.js'
import { type Line, MAX_LINE_CHARACTERS } from './lines.js'
import type { ImportFormat } from './options.js'
import {
  badLine,
  badValue,
  checkColumnName,
  type Entry,
  type Reader,
  restoring,
  setCell,
  type Target,
  toEntry,
  typesOf,
  unknownType,
} from './reader.js'
import { DELIMITERS, fieldsOf, RecordSplitter, type TextRecord } from './records.js'
import { type ReadType, readValue, readVersion } from './values.js'

const OPERATIONS = ['U', 'DO', 'DA', 'DR']
const SEQUENCE = /^\d{10}_\d{20}_\d{10}_/

/** What DataX's `txtfilewriter` makes of `otsreader` (normal and multiVersion) and `otsstreamreader` (column mode). */
export class DataxReader implements Reader {
  readonly #target: Target
  readonly #format: ImportFormat
  readonly #typeOf: ReturnType<typeof typesOf>
  readonly #delimiter: string
  readonly #nullText: string
  readonly #quotes: boolean
  readonly #splitter: RecordSplitter
  /** In normal mode, the job's columns. */
  readonly #fields: readonly (Field | 'skip' | 'unnamed')[]
  /** The fewest fields that a line has. */
  readonly #width: number
  /** The last record, until the next shows whether its last value goes on. */
  #held: (TextRecord & { continued?: boolean }) | undefined
  #first = true
  #nullStrings = 0
  #skippedHeader = false

  constructor(target: Target, format: ImportFormat, sample: readonly Line[]) {
    const { table, options } = target
    this.#target = target
    this.#format = format
    this.#typeOf = typesOf(target)
    this.#nullText = options.nullText ?? 'null'
    this.#quotes = options.fileFormat === 'csv'
    this.#fields = format === 'datax' ? jobColumns(target) : []
    this.#width = this.#fields.length || table.key.length + (format === 'datax-stream' ? 4 : 3)
    this.#delimiter = options.delimiter ?? fittingDelimiter(sample, this.#width)
    this.#splitter = new RecordSplitter({ delimiter: this.#delimiter, quotes: this.#quotes, padded: false })
  }

  read(lines: readonly Line[], ended: boolean): Entry[] {
    const entries: Entry[] = []
    const release = (): void => {
      const record = this.#held
      this.#held = undefined
      const entry = record && this.#toEntry(record)
      if (entry) entries.push(entry)
    }
    for (const record of this.#splitter.split(lines, ended)) {
      const held = this.#held
      if (held && this.#mayContinue(held, record)) {
        this.#held = { ...held, text: held.text + record.text, continued: true }
      } else {
        release()
        this.#held = record
      }
    }
    if (ended) release()
    return entries
  }

  notes(): string[] {
    const nulls = `${this.#nullStrings} string value(s) read ${quote(this.#nullText)} and were left out. DataX writes that for a missing value; if the text may be meant, export again with another nullFormat and set nullText.`
    return [
      ...(this.#skippedHeader ? ['The first line names the columns, and was passed over.'] : []),
      ...(this.#nullStrings > 0 ? [nulls] : []),
    ]
  }

  /** Unquoted, a line break in a last value leaves a line that looks whole, and then one that is too short. */
  #mayContinue({ fields = [], text }: TextRecord, next: TextRecord): boolean {
    if (this.#quotes || (next.fields?.length ?? 0) >= this.#width || text.length > MAX_LINE_CHARACTERS) return false
    if (this.#format === 'datax-stream' || fields.length < this.#width) return false
    const last = this.#fields.at(-1)
    if (last) return typeof last !== 'string' && last.type === 'string'
    return this.#typeOf(fields[this.#target.table.key.length] as string) === 'string'
  }

  #toEntry(record: TextRecord & { continued?: boolean }): Entry | undefined {
    const { table, options } = this.#target
    const names = options.columns ?? table.key.map(({ name }) => name)
    const isHeader = this.#first && names.every((name, at) => record.fields?.[at]?.toLowerCase() === name.toLowerCase())
    this.#first = false
    // A cell of a row whose key happens to spell those names has a version, or is a delete.
    if (isHeader && !record.fields?.slice(names.length).some((text) => /^(\d+|D[AR])$/.test(text))) {
      this.#skippedHeader = true
      return undefined
    }
    if (this.#format !== 'datax' && this.#typeOf(record.fields?.[table.key.length] ?? '') === 'skip') return undefined
    return toEntry(record, () => {
      const texts = fieldsOf(record)
      if (record.continued) {
        badLine(
          "The next line is too short for a record, so this one's last value may go on there. Both are rejected; export again with fileFormat csv.",
        )
      }
      if (!options.fileFormat && texts.some((text) => text.startsWith('"'))) {
        badLine("A field begins with a double quote, which may or may not be part of it. Set fileFormat to the job's.")
      }
      if (texts.length < this.#width) this.#wrongWidth(texts)
      return this.#format === 'datax' ? this.#toRow(texts) : this.#toCellChange(texts)
    })
  }

  #toRow(texts: readonly string[]): Change {
    const { table } = this.#target
    if (texts.length > this.#width) this.#wrongWidth(texts)
    const key: Value[] = []
    const cells: CellChange[] = []
    for (const [at, field] of this.#fields.entries()) {
      const text = texts[at] as string
      if (typeof field === 'string') continue
      if (field.keyAt >= 0) key[field.keyAt] = this.#toValue(field.type, text, field.column)
      else if (text !== this.#nullText) cells.push(setCell(field.column, this.#toValue(field.type, text, field.column)))
      else if (field.type === 'string') this.#nullStrings++
    }
    return restoring(table, 'put', key, cells)
  }

  /** Reads the key, column, version and value, and for a stream the operation and perhaps a sequence. */
  #toCellChange(texts: readonly string[]): Change {
    const { table } = this.#target
    const key = table.key.map(({ name, type }, at) => this.#toValue(type, texts[at] as string, name))
    const [name, versionText = '', ...rest] = texts.slice(key.length)
    if (rest.length > 2 && SEQUENCE.test(rest.at(-1) as string)) rest.pop()
    const operation = rest.length > 1 && OPERATIONS.includes(rest.at(-1) as string) ? rest.at(-1) : undefined
    if (this.#format === 'datax-stream') {
      if (!operation) badLine(`The line does not end in an operation: one of ${OPERATIONS.join(', ')}.`)
      rest.pop()
    } else if (operation) {
      badLine("The line ends in an operation, as a stream's do. Set format to 'datax-stream', or export as csv.")
    }
    if (operation === 'DR') return restoring(table, 'delete', key, [])
    const column = checkColumnName(name)
    if (operation === 'DA') return restoring(table, 'update', key, [{ kind: 'remove', column }])
    const version = readVersion(versionText)
    if (operation === 'DO') return restoring(table, 'update', key, [{ kind: 'removeVersion', column, version }])
    const type = (this.#typeOf(column) as ReadType | undefined) ?? unknownType(table, column)
    // Unquoted, a value's own delimiters have cut it up; with every other field in place, they can only be its own.
    if (rest.length > 1 && (this.#quotes || type !== 'string')) this.#wrongWidth(texts)
    const value = this.#toValue(type, rest.join(this.#delimiter), column)
    return restoring(table, 'update', key, [setCell(column, value, version)])
  }

  #toValue(type: ReadType, text: string, column: string): Value {
    const { byteEncoding } = this.#target.options
    if (type !== 'binary' || byteEncoding === 'base64') return readValue(type, text, column)
    if (!byteEncoding) badValue(column, "DataX writes binary values in one of two ways; set byteEncoding to the job's")
    if (text.includes('\ufffd')) badValue(column, 'DataX has damaged its bytes; export again with byteEncoding base64')
    return new TextEncoder().encode(text)
  }

  #wrongWidth(texts: readonly string[]): never {
    return badLine(
      `The line has ${texts.length} field(s), not ${this.#width}. Check format and delimiter; if a value holds the delimiter or a line break, export again with fileFormat csv.`,
    )
  }
}

/** The delimiter that gives the most lines enough fields; in a tie, DataX's default. */
function fittingDelimiter(sample: readonly Line[], width: number): string {
  const counts = DELIMITERS.map((mark) => sample.filter(({ text }) => text.split(mark, width).length === width).length)
  return DELIMITERS[counts.indexOf(Math.max(...counts))] as string
}

function jobColumns(target: Target): ReturnType<typeof toFields> {
  const fields = toFields(target, target.options.columns ?? [])
  const listed = fields.filter((field) => typeof field !== 'string' && field.keyAt >= 0)
  if (listed.length === target.table.key.length) return fields
  const key = target.table.key.map(({ name }) => name).join(', ')
  return fail(
    'INVALID_ARGUMENT',
    `DataX does not name its columns. Set columns to the job's column list, which must include the key (${key}).`,
  )
}
