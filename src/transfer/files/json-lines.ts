import { getOwn, isRecord, quote } from '../../model/arguments.js'
import { type CellChange, type Change, checkVersion } from '../../model/change.js'
import { encodeValue } from '../../model/codec.js'
import type { Row } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import type { Value } from '../../model/values.js'
import { badLine, badValue, checkColumnName, restoring, setCell, type Target } from './reader.js'
import { type ReadType, readValue } from './values.js'

/** A row with more than this goes on in further lines, so that no line is too long to import. */
const LINE_CHARACTERS = 4 * 1024 * 1024
const PROPERTIES = ['key', 'cells', 'at', 'continued']
const TAGS: Readonly<Record<string, ReadType>> = { i: 'integer', d: 'double', b: 'binary' }

/**
 * A row in cellstore's own format: `{"key":{"id":7},"cells":[["qty",1767225600000,2]]}`. A row with only its key has
 * its time in `at`. Any JSON parser keeps every value exactly.
 */
export function writeRow(table: Table, { key, cells, version }: Row): string {
  const start = `{"key":{${table.key.map(({ name }, at) => `"${name}":${writeValue(key[at] as Value)}`).join(',')}}`
  if (cells.length === 0) return `${start},"cells":[],"at":${version}}\n`
  let lines = ''
  let list = ''
  for (const [at, { column, version, value }] of cells.entries()) {
    list += `${list && ','}["${column}",${version},${writeValue(value)}]`
    if (list.length < LINE_CHARACTERS && at < cells.length - 1) continue
    lines += `${start}${lines && ',"continued":true'},"cells":[${list}]}\n`
    list = ''
  }
  return lines
}

/** The change that restores what {@link writeRow} wrote. */
export function readRow({ table, options }: Target, row: Record<string, unknown>): Change {
  const { key, cells, at, continued = false } = row
  const known = Object.keys(row).every((name) => PROPERTIES.includes(name))
  if (!known || !isRecord(key) || !Array.isArray(cells) || typeof continued !== 'boolean') {
    badLine('Expected an object with "key" and "cells" and nothing else, or a Tablestore CLI row with "PK".')
  }
  if (Object.keys(key).some((name) => !table.key.some((column) => column.name === name))) {
    badLine(`The row has a key column that table ${quote(table.name)} does not have.`)
  }
  const values = table.key.map(({ name }) => (Object.hasOwn(key, name) ? toValue(key[name], name) : undefined))
  const changes: CellChange[] = []
  for (const cell of cells) {
    if (!Array.isArray(cell) || cell.length !== 3) badLine('Each cell must be [column, version, value].')
    const column = checkColumnName(cell[0])
    if (options.types?.[column] !== 'skip')
      changes.push(setCell(column, toValue(cell[2], column), checkVersion(cell[1])))
  }
  return restoring(
    table,
    continued ? 'update' : 'put',
    values,
    changes,
    at === undefined ? at : checkVersion(at, '"at"'),
  )
}

/** As stored, except that text needs no escape of its own here. */
function writeValue(value: Value): string {
  return typeof value === 'string' ? JSON.stringify(value) : encodeValue(value)
}

function toValue(json: unknown, column: string): Value {
  if (typeof json === 'string' || typeof json === 'boolean') return json
  if (Number.isSafeInteger(json)) return BigInt(json as number)
  const [tag = '', ...others] = isRecord(json) ? Object.keys(json) : []
  const type = getOwn(TAGS, tag)
  const text = type && (json as Record<string, unknown>)[tag]
  if (type && typeof text === 'string' && others.length === 0) return readValue(type, text, column)
  return badValue(column, 'expected a string, a boolean, a safe integer, or text under "i", "d" or "b"')
}
