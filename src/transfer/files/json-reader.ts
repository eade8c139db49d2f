import { parse } from 'lossless-json'
import { isRecord } from '../../model/arguments.js'
import type { Change } from '../../model/change.js'
import { readCliRow } from './cli-rows.js'
import { readRow } from './json-lines.js'
import { isBlank } from './lines.js'
import { badLine, type Reader, type Target, toEntry, typesOf } from './reader.js'

/** `JSON.parse` is much the faster, and exact for every number shorter than this. */
const LONG_NUMBER = /[:,[]\s*-?[\d.]{16}/

/** JSON lines. Each line shows whether it is cellstore's own or the Tablestore CLI's. */
export function jsonReader(target: Target): Reader {
  const typeOf = typesOf(target)
  const toChange = (text: string): Change => {
    const row = parseObject(text, JSON.parse)
    if ('key' in row) return readRow(target, row)
    return readCliRow(target.table, typeOf, LONG_NUMBER.test(text) ? parseObject(text, parse) : row)
  }
  return {
    read: (lines) =>
      lines.filter(({ text }) => !isBlank(text)).map((line) => toEntry(line, () => toChange(line.text.trim()))),
  }
}

function parseObject(text: string, parser: (text: string) => unknown): Record<string, unknown> {
  let json: unknown
  try {
    json = parser(text)
  } catch {
    // A parser's own message quotes the line.
  }
  return isRecord(json) ? json : badLine('The line is not one whole JSON object. Write each row on a line of its own.')
}
