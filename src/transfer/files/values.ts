import { checkVersion } from '../../model/change.js'
import { textToBytes } from '../../model/codec.js'
import type { Value } from '../../model/values.js'
import type { FileColumnType } from './options.js'
import { badLine, badValue } from './reader.js'

/** A type that a value can be read as. */
export type ReadType = Exclude<FileColumnType, 'skip'>

export const INTEGER: RegExp = /^([+-]?\d{1,32})(?:\.0*)?$/
export const DECIMAL: RegExp = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/
const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((word) => [word, false] as const),
])

/** Reads a value as programs write it: no grouping, a decimal point, base64, and timestamps as milliseconds. */
export function readValue(type: ReadType, text: string, column: string): Value {
  switch (type) {
    case 'string':
      return text
    case 'integer':
    case 'timestamp':
      return readInteger(text, column)
    case 'double':
      return DECIMAL.test(text) ? Number(text) : notA('number', column)
    case 'boolean':
      return BOOLEANS.get(text.toLowerCase()) ?? notA('boolean (true or false, yes or no, 1 or 0)', column)
    case 'binary':
      return text.length % 4 === 0 && BASE64.test(text)
        ? textToBytes(text, 'base64')
        : notA('binary value in base64', column)
  }
}

/** Turns the full-width digits and marks of Chinese and Japanese keyboards into plain ones. */
export function toHalfWidth(text: string): string {
  return text.replace(/[！-～]/g, (character) => character.normalize('NFKC'))
}

export function readVersion(text: string): number {
  if (INTEGER.test(text)) return checkVersion(Number(text))
  return badLine(
    'A version must be milliseconds, in plain digits. A spreadsheet rounds or groups them: use the original file.',
  )
}

function readInteger(text: string, column: string): bigint {
  const digits = INTEGER.exec(text)?.[1]
  if (digits) return BigInt(digits)
  if (DECIMAL.test(text) && /e/i.test(text)) {
    badValue(column, 'it has an exponent, as when a spreadsheet has rounded a long integer; write out every digit')
  }
  return notA('whole number', column)
}

function notA(what: string, column: string): never {
  return badValue(column, `expected a ${what}`)
}
