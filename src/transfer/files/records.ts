import { parse } from 'csv-parse/sync'
import { isBlank, type Line, MAX_LINE_CHARACTERS, withoutEnding } from './lines.js'
import { badLine } from './reader.js'

export interface Dialect {
  readonly delimiter: string
  /** Whether a double quote at the start of a field quotes it. */
  readonly quotes: boolean
  /** Whether white space around a field is padding. */
  readonly padded: boolean
}

/** The delimiters that a file is tried for, unless the caller names one. */
export const DELIMITERS: readonly string[] = [',', ';', '\t', '|']

export interface TextRecord extends Line {
  /** `undefined` if its quotes are broken. */
  fields: string[] | undefined
}

export function fieldsOf({ fields }: TextRecord): string[] {
  return (
    fields ??
    badLine('A quoted field is not closed, or text follows its closing quote. Write a quote inside quotes as two.')
  )
}

/**
 * Cuts lines into delimited records. It finds where each record ends before csv-parse reads the fields, so that a
 * broken quote costs one line rather than the rest of the file, and each record keeps its number and its exact text.
 */
export class RecordSplitter {
  readonly #dialect: Dialect
  /** The lines of a record whose quoted field is still open. */
  #open: Line[] = []
  #openCharacters = 0

  constructor(dialect: Dialect) {
    this.#dialect = dialect
  }

  /** The records that these lines complete, without the empty ones. */
  split(lines: readonly Line[], ended: boolean): TextRecord[] {
    const { delimiter, quotes, padded } = this.#dialect
    const records: TextRecord[] = []
    const quoted: TextRecord[] = []
    const waiting = lines.toReversed()
    while (waiting.length > 0 || (ended && this.#open.length > 0)) {
      const line = waiting.pop()
      if (line && this.#open.length === 0 && !(quotes && line.text.includes('"'))) {
        if (isBlank(line.text)) continue
        const fields = withoutEnding(line.text).split(delimiter)
        records.push({ number: line.number, text: line.text, fields: padded ? fields.map((f) => f.trim()) : fields })
        continue
      }
      const state = line ? this.#scan(withoutEnding(line.text), this.#open.length > 0) : 'broken'
      if (line) this.#open.push(line)
      this.#openCharacters += line?.text.length ?? 0
      if (state === 'open' && this.#openCharacters <= MAX_LINE_CHARACTERS) continue
      const held = this.#open.splice(0)
      this.#openCharacters = 0
      if (state !== 'closed') while (held.length > 1) waiting.push(held.pop() as Line)
      const record = { number: held[0]?.number ?? 0, text: held.map(({ text }) => text).join(''), fields: undefined }
      records.push(record)
      if (state === 'closed') quoted.push(record)
    }
    this.#parse(quoted)
    return records.filter(({ fields }) => !fields?.every((field) => field === ''))
  }

  /** Follows the quotes through one line. */
  #scan(text: string, open: boolean): 'open' | 'closed' | 'broken' {
    let inside = open
    for (let at = text.indexOf('"'); at >= 0; at = text.indexOf('"', at + 1)) {
      if (!inside) inside = this.#endsField(text, at, -1)
      else if (text[at + 1] === '"') at++
      else if (this.#endsField(text, at, 1)) inside = false
      else return 'broken'
    }
    return inside ? 'open' : 'closed'
  }

  /** Whether the character at `from` is the last of its field in the direction of `step`. */
  #endsField(text: string, from: number, step: 1 | -1): boolean {
    const { delimiter, padded } = this.#dialect
    let at = from + step
    while (padded && text[at] !== delimiter && (text[at] === ' ' || text[at] === '\t')) at += step
    return text[at] === undefined || text[at] === delimiter
  }

  /** Reads the records in one call; if the parser disagrees on any, one by one. */
  #parse(records: readonly TextRecord[]): void {
    if (records.length === 0) return
    const { delimiter, padded: trim } = this.#dialect
    let parsed: string[][] = []
    try {
      const text = records.map((record) => withoutEnding(record.text)).join('\n')
      parsed = parse(text, { delimiter, trim, record_delimiter: '\n', relax_quotes: true, relax_column_count: true })
    } catch {
      // Its message quotes the line. The record is left without fields, and reported as broken.
    }
    for (const [at, record] of records.entries()) {
      if (parsed.length === records.length) record.fields = parsed[at]
      else if (records.length > 1) this.#parse([record])
    }
  }
}
