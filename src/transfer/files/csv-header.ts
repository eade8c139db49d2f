import { checkName, quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { type Line, withoutEnding } from './lines.js'
import { FILE_COLUMN_TYPES, type FileColumnType } from './options.js'
import { type Target, typesOf, unknownType } from './reader.js'
import { DELIMITERS, type Dialect, RecordSplitter, type TextRecord } from './records.js'
import type { ReadType } from './values.js'

/** What one field of each record holds. */
export interface Field {
  readonly column: string
  readonly type: ReadType
  /** Its place in the key; -1 for an attribute column. */
  readonly keyAt: number
}

export interface Header extends Line {
  readonly dialect: Dialect
  readonly headings: readonly string[]
  /** A quoted heading may hold line breaks. */
  readonly lastLine: number
}

/** How far down a header is looked for. */
export const HEADER_LINES = 50
const TYPED_HEADING = new RegExp(`^(.+):(${FILE_COLUMN_TYPES.join('|')})$`, 'i')

/** Finds the line, and the delimiter, that name every key column and the most other columns. */
export function findHeader(target: Target, lines: readonly Line[]): Header {
  const { table, options } = target
  const match = matcherOf(target)
  const needed = neededColumns(target)
  let best: (Header & { known: number }) | undefined
  for (const [at, line] of lines.slice(0, HEADER_LINES).entries()) {
    for (const delimiter of options.delimiter ? [options.delimiter] : DELIMITERS) {
      const dialect = { delimiter, quotes: true, padded: true }
      const { fields: headings = [], text, lastLine } = recordAt(lines.slice(at, at + HEADER_LINES), dialect)
      const known = new Set(headings.map((heading) => match(splitHeading(heading).name)))
      known.delete(undefined)
      if (known.size <= (best?.known ?? 0) || !needed.every((name) => known.has(name))) continue
      // Spaces belong to a value, unless the header shows that this file pads its fields.
      const padded = text.includes(`${delimiter} `)
      best = { ...line, text, lastLine, dialect: { ...dialect, padded }, headings, known: known.size }
    }
  }
  return (
    best ??
    fail(
      'INVALID_FILE',
      `The file has no header: none of its first ${HEADER_LINES} lines names the key of table ${quote(table.name)} (${needed.join(', ')}). Add one, or set delimiter or encoding; for DataX output, set format.`,
    )
  )
}

/**
 * Makes a test of whether a record repeats the header, as in files that were joined. A header with other columns
 * stops the import, since the values under it would land in the wrong ones.
 */
export function laterHeaders(target: Target, header: Header): (record: TextRecord) => boolean {
  const match = matcherOf(target)
  const meaning = (heading: string): string => {
    const { name, type = '' } = splitHeading(heading)
    return `${match(name) ?? name}:${type}`
  }
  const needed = neededColumns(target)
  const [first = target.table.key[0]?.name ?? ''] = needed
  const spelling = [...first.replaceAll('_', '')].join('[\\s_-]*')
  // It rules nearly every row out, cheaply.
  const namesKey = new RegExp(`(?<![a-z\\d])${spelling}(?![a-z\\d])`, 'i')
  const own = header.headings.map(meaning)
  const repeat = withoutEnding(header.text)
  const isHeading = (field: string): boolean => !!match(splitHeading(field).name) || own.includes(meaning(field))
  return ({ number, text, fields = [] }) => {
    // With one column, that line could as well be a row.
    if (own.length === 1) return false
    if (text.length <= repeat.length + 3 && withoutEnding(text.trimStart()) === repeat) return true
    // An export quotes a row that could pass for a header.
    if (!namesKey.test(text) || (text.includes('"') && !repeat.includes('"'))) return false
    const names = fields.filter((field) => field.trim() !== '')
    if (names.length < 2 || !names.every(isHeading)) return false
    if (!needed.every((name) => names.some((field) => match(splitHeading(field).name) === name))) return false
    if (fields.map(meaning).join() === own.join()) return true
    return fail('INVALID_FILE', `Line ${number} is a second header, with other columns. Import each part on its own.`)
  }
}

/** What each field holds: `'skip'` if it is left out, and `'unnamed'` if it has no heading and must be empty. */
export function toFields(target: Target, headings: readonly string[]): (Field | 'skip' | 'unnamed')[] {
  const { table, options } = target
  const [match, typeOf] = [matcherOf(target), typesOf(target)]
  const seen = new Set<string>()
  return headings.map((heading) => {
    const { name, type: stated } = splitHeading(heading)
    // A heading with a type is exact: an export writes it so for a column that the table does not declare.
    const column = stated ? name : (match(name) ?? name)
    const type = options.types?.[column] === 'skip' ? 'skip' : (stated ?? typeOf(column))
    if (type === 'skip') return type
    if (heading.trim() === '') return 'unnamed'
    if (!type) unknownType(table, column)
    const keyAt = table.key.findIndex((key) => key.name === column)
    const id = keyAt < 0 ? `${column}:${type}` : column
    if (seen.has(id)) fail('INVALID_FILE', `Column ${quote(column)} stands twice in the file. Remove one.`, { column })
    seen.add(id)
    return { column: checkName(column, 'column'), type, keyAt }
  })
}

function neededColumns({ table }: Target): string[] {
  return table.key.filter(({ autoIncrement }) => !autoIncrement).map(({ name }) => name)
}

/** The record that begins with the first of these lines. */
function recordAt(lines: readonly Line[], dialect: Dialect): Omit<TextRecord, 'number'> & { lastLine: number } {
  const splitter = new RecordSplitter(dialect)
  for (const line of lines) {
    const [record] = splitter.split([line], false)
    if (record && record.number === lines[0]?.number) return { ...record, lastLine: line.number }
    if (record || !lines[0]?.text.includes('"')) break
  }
  return { fields: undefined, text: '', lastLine: 0 }
}

function splitHeading(heading: string): { name: string; type?: FileColumnType } {
  const [, name, type] = TYPED_HEADING.exec(heading.trim()) ?? []
  return name ? { name, type: type?.toLowerCase() as FileColumnType } : { name: heading.trim() }
}

/** Finds the column that a heading means: exactly, or else the only one that differs just in case and spacing. */
function matcherOf({ table, options }: Target): (heading: string) => string | undefined {
  const declared = [...table.key, ...table.columns].map(({ name }) => name)
  const exact = new Set([...declared, ...Object.keys(options.types ?? {})])
  const fold = (name: string): string =>
    name
      .normalize('NFKC')
      .toLowerCase()
      .replace(/[\s_-]/g, '')
  const folded = new Map<string, string | undefined>()
  for (const name of exact) folded.set(fold(name), folded.has(fold(name)) ? undefined : name)
  return (heading) => (exact.has(heading) ? heading : heading ? folded.get(fold(heading)) : undefined)
}
