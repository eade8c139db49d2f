import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { isInteger, isSafeNumber, parse } from 'lossless-json'
import { quote } from '../model/arguments.js'
import { type ErrorCode, fail } from '../model/errors.js'
import { fileError } from '../transfer/files/lines.js'
import { replaceFile } from '../transfer/files/replace-file.js'

/** The files read whole here hold one row, one table or some keys. */
const MAX_FILE_BYTES = 64 * 1024 * 1024

export async function readBytes(path: string): Promise<Buffer> {
  const bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES })).catch((error) => {
    throw fileError(error, 'read', path)
  })
  if (bytes.length <= MAX_FILE_BYTES) return bytes
  return fail('LIMIT_EXCEEDED', `${quote(path)} is larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MB.`)
}

export async function readJsonFile(path: string, toNumber?: (text: string) => unknown): Promise<unknown> {
  const bytes = await readBytes(path)
  let text: string
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    return fail('INVALID_FILE', `${quote(path)} is not UTF-8 text. Save it as UTF-8.`)
  }
  return parseWith(text, toNumber, 'INVALID_FILE', (place) => `${quote(path)} is not one JSON value: see ${place}.`)
}

/** Writes a file that appears under its name only once it is whole. */
export function writeFile(path: string, texts: Iterable<string> | AsyncIterable<string>): Promise<void> {
  return replaceFile(path, async (file) => {
    for await (const text of texts) await file.appendFile(text)
  }).catch((error) => Promise.reject(fileError(error, 'write', path)))
}

/** Reads a flag's JSON. By default a long integer becomes a `bigint`, so that nothing is rounded. */
export function parseJson(text: string, flag: string, toNumber?: (text: string) => unknown): unknown {
  const hint = 'Strings take double quotes, and the whole takes single quotes in the shell.'
  return parseWith(text, toNumber, 'INVALID_ARGUMENT', (place) => `${flag} is not valid JSON: see ${place}. ${hint}`)
}

function exactNumber(text: string): number | bigint {
  return isInteger(text) && !isSafeNumber(text) ? BigInt(text) : Number(text)
}

function parseWith(
  text: string,
  toNumber: (text: string) => unknown = exactNumber,
  code: ErrorCode,
  explain: (place: string) => string,
): unknown {
  try {
    return parse(text, null, toNumber)
  } catch (error) {
    // The parser's own message quotes the text, which may be a secret.
    const before = text.slice(0, Number(/position (\d+)$/.exec((error as Error).message)?.[1] ?? 0)).split('\n')
    return fail(code, explain(`line ${before.length}, column ${(before.at(-1) as string).length + 1}`))
  }
}
