import { kindOf, quote } from './arguments.js'
import { bytesToText, encodeValue, escapeText, textToBytes, unescapeText } from './codec.js'
import { fail } from './errors.js'
import { checkLimit, LIMITS } from './limits.js'
import { checkValue, compareValues, sizeOf, typeOf, type Value, type ValueType } from './values.js'

export const KEY_TYPES = ['string', 'integer', 'binary'] as const
export type KeyType = (typeof KEY_TYPES)[number]
export type KeyValue = string | bigint | Uint8Array

/** A row's key values, in the order of the table's key columns. The first is the partition key. */
export type Key = readonly KeyValue[]

/** A column that rows are ordered by: a key column, or a column of a secondary index. */
export interface SortColumn {
  readonly name: string
  readonly type: ValueType
}

export interface KeyColumn extends SortColumn {
  readonly type: KeyType
  /** The store picks the value: unique and rising within a partition. */
  readonly autoIncrement?: boolean
}

/** Checks one value of a key, or of a range's bound, and copies it. */
export function checkKeyValue({ name, type }: SortColumn, input: unknown): Value {
  if (input === undefined) fail('INVALID_KEY', `Key column ${quote(name)} is missing or undefined.`, { column: name })
  const value = checkValue(input, name, 'INVALID_KEY')
  if (typeOf(value) !== type) {
    fail('INVALID_KEY', `Key column ${quote(name)} has type ${type}, and cannot take ${kindOf(input)}.`, {
      column: name,
    })
  }
  const size = sizeOf(value)
  if (size > LIMITS.keyValueBytes) {
    checkLimit('keyValueBytes', size, `The size in bytes of key column ${quote(name)}`, { column: name })
  }
  return value
}

/** Checks a whole key against the table's key columns, and copies it. */
export function checkKey(columns: readonly KeyColumn[], values: readonly unknown[]): Key {
  if (values.length !== columns.length) {
    fail('INVALID_KEY', `The key has ${values.length} values, but the table has ${columns.length} key columns.`)
  }
  return columns.map((column, at) => checkKeyValue(column, values[at]) as KeyValue)
}

/** A key value as text: an escaped string, decimal digits, or hex bytes. */
export function keyValueToText(value: Value): string {
  if (typeof value === 'string') return escapeText(value)
  return typeof value === 'object' ? bytesToText(value, 'hex') : String(value)
}

export function keyValueFromText(type: ValueType, text: string): Value {
  switch (type) {
    case 'string':
      return unescapeText(text)
    case 'integer':
      return BigInt(text)
    case 'binary':
      return textToBytes(text, 'hex')
    case 'double':
      return Number(text)
    case 'boolean':
      return text === 'true'
  }
}

/** A key's one canonical text: a JSON array of {@link keyValueToText} strings. Equal keys have equal ids. */
export function keyId(key: readonly Value[]): string {
  let id = ''
  for (const value of key) {
    id += (id ? ',' : '[') + (typeof value === 'string' ? encodeValue(value) : `"${keyValueToText(value)}"`)
  }
  return `${id}]`
}

/** The key behind a parsed {@link keyId}. */
export function keyFromTexts(columns: readonly KeyColumn[], texts: readonly string[]): Key {
  return columns.map((column, at) => keyValueFromText(column.type, texts[at] as string) as KeyValue)
}

/** Orders keys as the table does. A shorter one is compared on the columns that both have. */
export function compareKeys(a: readonly Value[], b: readonly Value[]): number {
  for (let at = 0; at < a.length && at < b.length; at++) {
    const order = compareValues(a[at] as Value, b[at] as Value)
    if (order !== 0) return order
  }
  return 0
}

/** Spells out a key's shape, such as `shop string, id integer auto`. Equal shapes give equal text. */
export function describeKey(columns: readonly (SortColumn & Pick<KeyColumn, 'autoIncrement'>)[]): string {
  return columns.map(({ name, type, autoIncrement }) => `${name} ${type}${autoIncrement ? ' auto' : ''}`).join(', ')
}
