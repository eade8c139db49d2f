import { isSafeInteger, type Value } from './values.js'

/**
 * A value as stored, in JSON that both `jsonb` and `JSON.parse` keep exactly. Strings, booleans and safe integers
 * stand bare. The rest are tagged text: `i` a large integer, `d` a double, `b` base64 bytes.
 */
export type EncodedValue = string | number | boolean | { i: string } | { d: string } | { b: string }

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these two characters are what is being escaped
const NEEDS_ESCAPE = /[\0\x01]/g
const ESCAPED = /\x01[\x01\x02]/g
const NEEDS_JSON_ESCAPE = /["\\\0-\x1f]/
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above

/** Postgres text cannot hold U+0000. This escape frees it, and keeps byte order and prefixes. */
export function escapeText(text: string): string {
  return text.replace(NEEDS_ESCAPE, (character) => (character === '\0' ? '\x01\x01' : '\x01\x02'))
}

export function unescapeText(text: string): string {
  return text.includes('\x01') ? text.replace(ESCAPED, (pair) => (pair === '\x01\x01' ? '\0' : '\x01')) : text
}

export function bytesToText(bytes: Uint8Array, encoding: 'base64' | 'hex'): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString(encoding)
}

/** Copies out of Node's shared buffer pool, so that `.buffer` never exposes another value's bytes. */
export function textToBytes(text: string, encoding: 'base64' | 'hex'): Uint8Array {
  return new Uint8Array(Buffer.from(text, encoding))
}

/** The JSON text of a value's {@link EncodedValue}. */
export function encodeValue(value: Value): string {
  switch (typeof value) {
    case 'string':
      return NEEDS_JSON_ESCAPE.test(value) ? JSON.stringify(escapeText(value)) : `"${value}"`
    case 'bigint':
      return isSafeInteger(value) ? `${Number(value)}` : `{"i":"${value}"}`
    case 'number':
      return Object.is(value, -0) ? '{"d":"-0"}' : `{"d":"${value}"}`
    case 'boolean':
      return value ? 'true' : 'false'
    default:
      return `{"b":"${bytesToText(value, 'base64')}"}`
  }
}

export function decodeValue(encoded: EncodedValue): Value {
  switch (typeof encoded) {
    case 'string':
      return unescapeText(encoded)
    case 'number':
      return BigInt(encoded)
    case 'boolean':
      return encoded
  }
  if ('d' in encoded) return Number(encoded.d)
  return 'i' in encoded ? BigInt(encoded.i) : textToBytes(encoded.b, 'base64')
}
