import { hash } from 'node:crypto'
import { bytesToText, decodeValue, type EncodedValue, encodeValue, escapeText } from '../model/codec.js'
import { type Key, type KeyColumn, keyFromTexts, keyId, keyValueToText } from '../model/keys.js'
import type { Cell, Row } from '../model/rows.js'
import { type Analyzer, overlappingWords, tokenize, usesDictionary } from '../model/search/analyzers.js'
import { floorDivide, NANOS_PER_MILLI } from '../model/search/dates.js'
import { type Child, cellFor, type FieldValues, stepOf, valuesOf } from '../model/search/field-values.js'
import type { SearchField, SearchLayout } from '../model/search/layout.js'
import { SEARCH_LIMITS } from '../model/search/limits.js'
import { INT64_MIN } from '../model/values.js'
import { fieldName, millisName } from './search/mapping.js'

/** A row as the engine takes it. */
export interface Document {
  /** 32 URL-safe characters that say nothing of the key. */
  readonly id: string
  /** One line of JSON. */
  readonly source: string
}

/** The `row` of a document's source. `cells` repeats column, version, value. */
export interface DocumentRow {
  readonly key: readonly string[]
  readonly cells?: readonly EncodedValue[]
}

/** A document's source, less its indexed fields. A tombstone has only `key`, `deleted`, `newest`, `hidden` and `row.key`. */
export interface DocumentSource {
  /** {@link sortKey}. */
  readonly key: string
  readonly slot?: number
  readonly deleted?: true
  /** The row's version. In a tombstone, the time at which it was written. */
  readonly newest: number
  /** The version of the oldest cell; without cells, the row's. */
  readonly oldest?: number
  /** The newest version among the stored cells that were left out because they had expired. */
  readonly hidden?: number
  readonly revision?: string
  /** The paths of the fields whose value did not fit. */
  readonly misfits?: readonly string[]
  readonly row: DocumentRow
}

const ID_LENGTH = 32
const ID_DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_'
const SLOT_DIGITS = 5
/** Rows are spread evenly over this many slots, which scans split among their parts. */
export const SLOTS: number = ID_DIGITS.length ** SLOT_DIGITS

/** A key can be longer than the engine lets an id be, so the id is its hash. */
export function documentId(key: Key): string {
  return hash('sha256', keyId(key), 'base64url').slice(0, ID_LENGTH)
}

/** Text whose UTF-8 bytes order as the table orders its keys. */
function sortKey(key: Key): string {
  let text = ''
  for (const value of key) {
    if (typeof value === 'bigint') text += (value - INT64_MIN).toString(16).padStart(16, '0')
    else text += `${typeof value === 'string' ? escapeText(value) : bytesToText(value, 'hex')}\0`
  }
  return text
}

/** The document for a row that has one version of each column. It never throws for what a row holds. */
export function toDocument(
  layout: SearchLayout,
  keyColumns: readonly KeyColumn[],
  row: Row,
  hidden?: number,
): Document {
  let oldest = row.version
  let cells = ''
  for (const { column, version, value } of row.cells) {
    if (version < oldest) oldest = version
    cells += `${cells && ','}"${column}",${version},${encodeValue(value)}`
  }
  let misfits: Set<string> | undefined
  const onMisfit = (path: string): void => {
    misfits ??= new Set()
    misfits.add(path)
  }
  const id = documentId(row.key)
  let source = `{"key":${JSON.stringify(sortKey(row.key))},"slot":${slotOf(id)},"newest":${row.version},"oldest":${oldest},"revision":"${row.revision}"`
  for (const field of layout.fields) {
    const cell = cellFor(field, keyColumns, row)
    if (cell !== undefined) source += fieldJson(field, valuesOf(field, cell, onMisfit))
  }
  if (hidden !== undefined) source += `,"hidden":${hidden}`
  if (misfits) source += `,"misfits":${JSON.stringify([...misfits])}`
  return { id, source: `${source},"row":{"key":${keyId(row.key)},"cells":[${cells}]}}` }
}

/** What stands in for a deleted row, so that a late write of the row cannot bring it back. */
export function toTombstone(key: Key, now: number, hidden?: number): Document {
  const source = { key: sortKey(key), deleted: true, newest: now, hidden, row: { key: key.map(keyValueToText) } }
  return { id: documentId(key), source: JSON.stringify(source) }
}

/** The key and cells that a document holds, less the cells older than `cutoff`. */
export function fromDocument(
  keyColumns: readonly KeyColumn[],
  row: DocumentRow,
  cutoff = 0,
): Pick<Row, 'key' | 'cells'> {
  const stored = row.cells ?? []
  const cells: Cell[] = []
  for (let at = 0; at < stored.length; at += 3) {
    const version = stored[at + 1] as number
    if (version < cutoff) continue
    cells.push({ column: stored[at] as string, version, value: decodeValue(stored[at + 2] as EncodedValue) })
  }
  return { key: keyFromTexts(keyColumns, row.key), cells }
}

function slotOf(id: string): number {
  let slot = 0
  for (let at = 0; at < SLOT_DIGITS; at++) slot = slot * ID_DIGITS.length + ID_DIGITS.indexOf(id[at] as string)
  return slot
}

/** The field's properties, each after a comma. */
function fieldJson(field: SearchField, values: FieldValues): string {
  if (values.length === 0) return ''
  const { name, fields, analyzer } = field
  if (fields) {
    const childJson = (child: Child): string =>
      fields.map((sub, at) => fieldJson(sub, child[at] as FieldValues)).join('')
    return `,"${fieldName(name)}":[${values.map((child) => `{${childJson(child as Child).slice(1)}}`)}]`
  }
  if (field.type === 'date') {
    const inSteps = (step: bigint): string => values.map((nanos) => floorDivide(nanos as bigint, step)).join()
    return `,"${fieldName(name)}":[${inSteps(stepOf(field))}],"${millisName(name)}":[${inSteps(NANOS_PER_MILLI)}]`
  }
  const indexed = analyzer ? values.flatMap((text) => prepareText(analyzer, text as string)) : values
  const single = indexed.length === 1
  const json =
    field.type === 'long' ? (single ? `${indexed[0]}` : `[${indexed}]`) : JSON.stringify(single ? indexed[0] : indexed)
  return `,"${fieldName(name)}":${json}`
}

/** The engine has no dictionary, so it gets the words with spaces between. Overlapping ones stand apart, in no phrase. */
function prepareText(analyzer: Analyzer, text: string): string | string[] {
  if (analyzer.type === 'fuzzy') return text.slice(0, SEARCH_LIMITS.fuzzyTextCharacters).toWellFormed()
  if (!usesDictionary(analyzer)) return text
  const words = tokenize(analyzer, text)
  const best = words.map((word) => word.text).join(' ')
  if (analyzer.type === 'min_word') return best
  const ends = new Map(words.map(({ start, end }) => [start, end]))
  return [best, ...overlappingWords(text).flatMap((word) => (ends.get(word.start) === word.end ? [] : word.text))]
}
