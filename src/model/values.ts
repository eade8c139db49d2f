import { kindOf, quote } from './arguments.js'
import { type ErrorCode, fail } from './errors.js'
import { checkLimit, LIMITS } from './limits.js'

/** What a cell can hold. A `bigint` is an integer (int64) and a `number` is a double. */
export type Value = string | bigint | number | boolean | Uint8Array

export const VALUE_TYPES = ['string', 'integer', 'double', 'boolean', 'binary'] as const
export type ValueType = (typeof VALUE_TYPES)[number]

export const INT64_MIN: bigint = -(2n ** 63n)
export const INT64_MAX: bigint = 2n ** 63n - 1n
const SAFE_MAX = BigInt(Number.MAX_SAFE_INTEGER)
const SAFE_MIN = -SAFE_MAX

export function typeOf(value: Value): ValueType {
  switch (typeof value) {
    case 'string':
      return 'string'
    case 'bigint':
      return 'integer'
    case 'number':
      return 'double'
    case 'boolean':
      return 'boolean'
    default:
      return 'binary'
  }
}

export function isInt64(value: bigint): boolean {
  return value >= INT64_MIN && value <= INT64_MAX
}

/** True if a JavaScript `number` holds this integer exactly. */
export function isSafeInteger(value: bigint): boolean {
  return value >= SAFE_MIN && value <= SAFE_MAX
}

/** A value's size in bytes, as Tablestore counts it. */
export function sizeOf(value: Value): number {
  if (typeof value === 'string') return Buffer.byteLength(value)
  if (typeof value === 'object') return value.byteLength
  return typeof value === 'boolean' ? 1 : 8
}

/** Checks that `input` can be stored without loss, and returns a copy that the caller cannot change afterwards. */
export function checkValue(input: unknown, column: string, code: ErrorCode = 'INVALID_VALUE'): Value {
  switch (typeof input) {
    case 'boolean':
      return input
    case 'number':
      return Number.isFinite(input) ? input : refuse(code, column, 'a double must be finite')
    case 'bigint':
      return isInt64(input) ? input : refuse(code, column, 'an integer must fit in 64 signed bits')
    case 'string':
      // A UTF-16 unit takes at most three bytes, so most strings need no counting.
      if (input.length * 3 > LIMITS.valueBytes) checkSize(input, column)
      return input.isWellFormed()
        ? input
        : refuse(code, column, 'the string has a lone surrogate, which UTF-8 cannot hold; call toWellFormed() on it')
  }
  if (input instanceof Uint8Array) {
    checkSize(input, column)
    return new Uint8Array(input)
  }
  return refuse(code, column, `expected a string, number, bigint, boolean or Uint8Array, not ${kindOf(input)}`)
}

function checkSize(value: Value, column: string): void {
  checkLimit('valueBytes', sizeOf(value), `The size in bytes of column ${quote(column)}`, { column })
}

function refuse(code: ErrorCode, column: string, reason: string): never {
  return fail(code, `Invalid value for column ${quote(column)}: ${reason}.`, { column })
}

/**
 * Orders two values: strings and binaries by their bytes, integers and doubles by exact magnitude.
 * Values of unrelated types have no order, and give `NaN`.
 */
export function compareValues(a: Value, b: Value): number {
  if (typeof a === 'string') return typeof b === 'string' ? compareText(a, b) : Number.NaN
  if (typeof a === 'object') return typeof b === 'object' ? Buffer.compare(a, b) : Number.NaN
  if (typeof b === 'string' || typeof b === 'object' || (typeof a === 'boolean') !== (typeof b === 'boolean')) {
    return Number.NaN
  }
  return a < b ? -1 : a > b ? 1 : 0
}

/** UTF-8 order is code point order. JavaScript's `<` differs: it sorts surrogate pairs before U+E000. */
function compareText(a: string, b: string): number {
  if (a === b) return 0
  let at = 0
  while (a.charCodeAt(at) === b.charCodeAt(at)) at++
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1)
}
