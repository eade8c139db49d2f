import { isInteger, parse } from 'lossless-json'

/** May also match inside a string, which only costs time. */
const LONG_INTEGER = /(?:^|[:,[\s])-?\d{16,}(?:$|[,\]}\s])/

/** `JSON.parse`, except that an integer which a `number` would round comes back as a `bigint`. */
export function parseExactJson(text: string): unknown {
  if (!LONG_INTEGER.test(text)) return JSON.parse(text)
  return parse(text, null, {
    parseNumber: (digits) =>
      isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits),
    onDuplicateKey: ({ newValue }) => newValue,
  })
}
