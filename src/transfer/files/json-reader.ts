import { parse } from 'lossless-json'
import { isRecord } from '../../model/arguments.js'
import type { CellChange, Change } from '../../model/change.js'
import { MAX_VERSION } from '../../model/retention.js'
import { readCliRow } from './cli-rows.js'
import { readRow } from './json-lines.js'
import { isBlank } from './lines.js'
import { badLine, type Reader, type Target, toEntry, typesOf } from './reader.js'

/** `JSON.parse` is much the faster, and exact for every number shorter than this. */
const LONG_NUMBER = /[:,[]\s*-?[\d.]{16}/
/** Rules most lines out. Spelt out in full, it lets V8 skip ahead, which is six times as fast. */
const LONG_DIGITS = new RegExp('[\\d.]'.repeat(16))

/** JSON lines. Each line shows whether it is cellstore's own or the Tablestore CLI's. */
export function jsonReader(target: Target): Reader {
  const typeOf = typesOf(target)
  const toChange = (text: string): Change => {
    const row = parseObject(text, JSON.parse)
    if ('key' in row) return readRow(target, row)
    return readCliRow(
      target.table,
      typeOf,
      LONG_DIGITS.test(text) && LONG_NUMBER.test(text) ? parseObject(text, parse) : row,
    )
  }
  const finish = target.options.ignoreVersions ? versionDropper() : (change: Change): Change => change
  return {
    read: (lines) =>
      lines.filter(({ text }) => !isBlank(text)).map((line) => toEntry(line, () => finish(toChange(line.text.trim())))),
  }
}

/** Leaves each column's newest value, without its version. A line that continues a row has only older ones. */
function versionDropper(): (change: Change) => Change {
  const seen = new Set<string>()
  const versionOf = (cell: CellChange): number => (cell.kind === 'set' ? cell.version : undefined) ?? MAX_VERSION
  return (change) => {
    if (change.kind === 'put') seen.clear()
    const newestFirst = change.cells.toReversed().sort((a, b) => versionOf(b) - versionOf(a))
    const cells = newestFirst.filter(({ column }) => !seen.has(column) && seen.add(column))
    return { ...change, cells: cells.map((cell) => ({ ...cell, version: undefined }) as CellChange), restore: {} }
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
