// biome-ignore lint/style/noRestrictedImports: isIP only reads text, and does no I/O
import { isIP } from 'node:net'
import { getOwn, isRecord } from '../arguments.js'
import type { SortColumn } from '../keys.js'
import type { Row } from '../rows.js'
import { isInt64, type Value } from '../values.js'
import { dateStep, floorDivide, NANOS_PER_MILLI, toEpochNanos } from './dates.js'
import { parseExactJson } from './exact-json.js'
import { type FieldType, holdsJson, type SearchField } from './layout.js'
import { SEARCH_LIMITS } from './limits.js'

/** Degrees: latitude within ±90, longitude within ±180. */
export interface GeoPoint {
  readonly lat: number
  readonly lon: number
}

/** One indexed value. A long is a `bigint`, and so is a date, in epoch nanoseconds. */
export type Scalar = string | bigint | number | boolean | GeoPoint

/** One child of a nested or object field: the values of each subfield, in the order of the layout. */
export type Child = readonly FieldValues[]
export type FieldValues = readonly (Scalar | Child)[]

/** Hears of a value that is left out of the index. `reason` never holds the value. */
export type OnMisfit = (path: string, reason: string) => void

/** What a value must be to fit each type. */
export const EXPECTED: Record<FieldType, string> = {
  keyword: `a string of at most ${SEARCH_LIMITS.keywordBytes} bytes`,
  fuzzyKeyword: `a string of at most ${SEARCH_LIMITS.fuzzyKeywordBytes} bytes`,
  text: 'a string',
  long: 'a 64-bit integer',
  double: 'a finite double',
  boolean: 'a boolean',
  date: "a date in one of the field's formats, and within its range",
  geoPoint: "a point as 'lat,lon' or { lat, lon }, within ±90 and ±180",
  ip: 'an IPv4 or IPv6 address',
  nested: 'JSON objects',
  object: 'JSON objects',
  flattened: `JSON objects whose values each take at most ${SEARCH_LIMITS.keywordBytes} bytes`,
}

const NONE: FieldValues = []
const INTEGER_TEXT = /^[+-]?\d{1,19}$/
const DOUBLE_TEXT = /^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/
const MAX_FLATTENED_DEPTH = 20
/** The years 0 to 9999, for a date kept in milliseconds. */
const FIRST_MILLI = -62_167_219_200_000n
const LAST_MILLI = 253_402_300_799_999n

const steps = new WeakMap<SearchField, bigint>()

/** The nanoseconds in one step of a date field. */
export function stepOf(field: SearchField): bigint {
  const step = steps.get(field) ?? dateStep(field.formats ?? [])
  steps.set(field, step)
  return step
}

/** The value that a top-level field reads in a row, if the row has one. */
export function cellFor(
  field: SearchField,
  keyColumns: readonly SortColumn[],
  row: Pick<Row, 'key' | 'cells'>,
): Value | undefined {
  const name = field.source ?? field.name
  return (
    row.cells.find(({ column }) => column === name)?.value ??
    row.key[keyColumns.findIndex((column) => column.name === name)]
  )
}

/** What a cell gives a top-level field. A value that does not fit costs that field, or that subfield, and no more. */
export function valuesOf(field: SearchField, cell: Value, onMisfit: OnMisfit): FieldValues {
  if (!holdsJson(field)) {
    // In a cell, unlike in JSON, an integer and a double are different things.
    const mistyped = field.source === undefined && typeof cell === (field.type === 'double' ? 'bigint' : 'number')
    const scalar = mistyped ? undefined : toIndexed(field, cell)
    return scalar === undefined ? misfit(field.name, `expected ${EXPECTED[field.type]}`, onMisfit) : [scalar]
  }
  let json: unknown
  try {
    json = parseExactJson(cell as string)
  } catch {
    // Reported below, together with a cell that is no string at all.
  }
  if (typeof cell !== 'string' || json === undefined) return misfit(field.name, 'expected JSON text', onMisfit)
  return jsonValues(field, json, field.name, onMisfit)
}

/** A flattened field's term for a value at `path`. The empty path stands for anywhere. */
export function flattenedTerm(path: string, value: string): string {
  return `${JSON.stringify(path)}${value}`
}

/** `input` as a value of the field's type. With `converts`, strings and numbers stand in for each other. */
export function toScalar(field: SearchField, input: unknown, converts: boolean): Scalar | undefined {
  switch (field.type) {
    case 'long':
      return toInteger(input, converts)
    case 'double': {
      const numeric = typeof input === 'bigint' || (converts && typeof input === 'string' && DOUBLE_TEXT.test(input))
      const value = numeric ? Number(input) : input
      return Number.isFinite(value) ? (value as number) + 0 : undefined
    }
    case 'boolean':
      if (converts && (input === 'true' || input === 'false')) return input === 'true'
      return typeof input === 'boolean' ? input : undefined
    case 'date': {
      const formats = field.formats ?? []
      const parsed = typeof input === 'string' ? toEpochNanos(formats, input) : undefined
      const count = parsed === undefined ? toInteger(input, converts) : undefined
      return count === undefined ? parsed : toEpochNanos(formats, count)
    }
    case 'geoPoint':
      return toGeoPoint(input)
    case 'ip':
      return typeof input === 'string' && isIP(input) !== 0 && !input.includes('%') ? input : undefined
    default:
      if (typeof input === 'string') return input.isWellFormed() ? input : undefined
      return converts && ['bigint', 'number', 'boolean'].includes(typeof input) ? String(input) : undefined
  }
}

export function toGeoPoint(input: unknown): GeoPoint | undefined {
  if (typeof input === 'string') {
    const parts = input.split(',', 3).map((part) => part.trim())
    const fits = parts.length === 2 && parts.every((part) => DOUBLE_TEXT.test(part))
    return fits ? toGeoPoint({ lat: Number(parts[0]), lon: Number(parts[1]) }) : undefined
  }
  if (!isRecord(input)) return undefined
  const { lat, lon } = input
  const fits = typeof lat === 'number' && typeof lon === 'number' && Math.abs(lat) <= 90 && Math.abs(lon) <= 180
  return fits ? { lat, lon } : undefined
}

function toInteger(input: unknown, converts: boolean): bigint | undefined {
  const whole = Number.isSafeInteger(input) || (converts && typeof input === 'string' && INTEGER_TEXT.test(input))
  const value = whole ? BigInt(input as number | string) : input
  return typeof value === 'bigint' && isInt64(value) ? value : undefined
}

/** {@link toScalar}, within what the index can hold. */
function toIndexed(field: SearchField, input: unknown): Scalar | undefined {
  const scalar = toScalar(field, input, field.source !== undefined)
  if (scalar === undefined) return undefined
  switch (field.type) {
    case 'keyword':
      return fitsBytes(scalar as string, SEARCH_LIMITS.keywordBytes) ? scalar : undefined
    case 'fuzzyKeyword':
      return fitsBytes(scalar as string, SEARCH_LIMITS.fuzzyKeywordBytes) ? scalar : undefined
    case 'date':
      return isIndexableDate(field, scalar as bigint) ? scalar : undefined
    default:
      return scalar
  }
}

function isIndexableDate(field: SearchField, nanos: bigint): boolean {
  const millis = floorDivide(nanos, NANOS_PER_MILLI)
  return stepOf(field) === 1n ? isInt64(nanos) : millis >= FIRST_MILLI && millis <= LAST_MILLI
}

function fitsBytes(text: string, limit: number): boolean {
  return text.length * 3 <= limit || Buffer.byteLength(text) <= limit
}

function misfit(path: string, reason: string, onMisfit: OnMisfit): FieldValues {
  onMisfit(path, reason)
  return NONE
}

function jsonValues(field: SearchField, json: unknown, path: string, onMisfit: OnMisfit): FieldValues {
  if (json === null || json === undefined) return NONE
  const items: unknown[] = Array.isArray(json) && holdsJson(field) ? json : [json]
  if (items.length > SEARCH_LIMITS.arrayElements) {
    return misfit(path, `expected at most ${SEARCH_LIMITS.arrayElements} elements`, onMisfit)
  }
  const refuse = (): FieldValues => misfit(path, `expected ${EXPECTED[field.type]}`, onMisfit)
  const { fields } = field
  if (!fields && field.type !== 'flattened') {
    const scalars = items.filter((item) => item !== null).map((item) => toIndexed(field, item))
    return scalars.includes(undefined) ? refuse() : (scalars as Scalar[])
  }
  if (!items.every(isRecord)) return refuse()
  if (!fields) {
    const terms = new Set<string>()
    return flatten(items, '', 0, terms) ? [...terms] : refuse()
  }
  return items.map((child) =>
    fields.map((sub) => jsonValues(sub, getOwn(child, sub.source ?? sub.name), `${path}.${sub.name}`, onMisfit)),
  )
}

/** Gathers each leaf, both under its path and under none. False if one is too long or too deep. */
function flatten(json: unknown, path: string, depth: number, terms: Set<string>): boolean {
  if (json === null) return true
  if (depth > MAX_FLATTENED_DEPTH) return false
  if (Array.isArray(json)) return json.every((item) => flatten(item, path, depth + 1, terms))
  if (isRecord(json)) {
    return Object.entries(json).every(([name, item]) =>
      flatten(item, path ? `${path}.${name}` : name, depth + 1, terms),
    )
  }
  const term = flattenedTerm(path, String(json))
  terms.add(term).add(flattenedTerm('', String(json)))
  return term.isWellFormed() && fitsBytes(term, SEARCH_LIMITS.keywordBytes)
}
