import { isLosslessNumber } from 'lossless-json'
import { isRecord } from '../../model/arguments.js'
import { type CellChange, type Change, checkVersion } from '../../model/change.js'
import type { Table } from '../../model/table.js'
import { VALUE_TYPES, type Value } from '../../model/values.js'
import { badLine, badValue, checkColumnName, restoring, setCell, type typesOf } from './reader.js'
import { type ReadType, readValue, readVersion } from './values.js'

/** The change for a row of the Tablestore CLI: `{"PK":{"Values":[…]},"Attr":{"Values":[{"C":…,"V":…}]}}`. */
export function readCliRow(table: Table, typeOf: ReturnType<typeof typesOf>, row: Record<string, unknown>): Change {
  const { pk, attr } = propertiesOf(row)
  if (!pk) badLine('Expected a Tablestore CLI row with "PK", or an object with "key" and "cells".')
  const key = valuesOf(pk, 'PK').map((json, at) => {
    const column = table.key[at]
    return column && json !== null ? toValue(json, column.type, column.name) : undefined
  })
  const cells: CellChange[] = []
  for (const cell of valuesOf(attr, 'Attr')) {
    if (!isRecord(cell)) badLine('Each of the values of "Attr" must be an object with "C" and "V".')
    const { c, v, t, ts, isint } = propertiesOf(cell)
    const column = checkColumnName(c)
    const declared = typeOf(column)
    if (declared === 'skip') continue
    if (v === undefined || v === null)
      badValue(column, 'its "V" is missing or null; leave out a cell that has no value')
    const marked = t ? VALUE_TYPES.find((type) => type === String(t).toLowerCase()) : undefined
    if (t && !marked) badValue(column, `"t" must be one of ${VALUE_TYPES.join(', ')}`)
    const value = toValue(v, marked ?? (isint === true ? 'integer' : declared), column)
    cells.push(
      setCell(
        column,
        value,
        ts === undefined || ts === null
          ? undefined
          : typeof ts === 'number'
            ? checkVersion(ts)
            : readVersion(String(ts)),
      ),
    )
  }
  return restoring(table, 'put', key, cells)
}

/** The properties that the CLI writes. It reads their names in any letter case. */
function propertiesOf(json: Record<string, unknown>): Record<string, unknown> {
  let pk: unknown, attr: unknown, values: unknown, c: unknown, v: unknown, t: unknown, ts: unknown, isint: unknown
  for (const name in json) {
    // Naming the usual three saves a good part of the time that a row takes.
    const lower = name === 'C' ? 'c' : name === 'V' ? 'v' : name === 'TS' ? 'ts' : name.toLowerCase()
    if (lower === 'c') c = json[name]
    else if (lower === 'v') v = json[name]
    else if (lower === 'ts') ts = json[name]
    else if (lower === 't') t = json[name]
    else if (lower === 'isint') isint = json[name]
    else if (lower === 'pk') pk = json[name]
    else if (lower === 'attr') attr = json[name]
    else if (lower === 'values') values = json[name]
  }
  return { pk, attr, values, c, v, t, ts, isint }
}

function valuesOf(json: unknown, what: string): unknown[] {
  if (json === undefined || json === null) return []
  const values = isRecord(json) ? propertiesOf(json).values : undefined
  if (values === null) return []
  return Array.isArray(values) ? values : badLine(`"${what}" must be an object whose "Values" is an array.`)
}

/** Without a type, a value is what JSON makes it, and a number is a double. */
function toValue(json: unknown, type: ReadType | undefined, column: string): Value {
  if (typeof json === 'string') return readValue(type ?? 'string', json, column)
  if (typeof json === 'boolean' && (type ?? 'boolean') === 'boolean') return json
  const numeric = typeof json === 'number' || isLosslessNumber(json)
  if (!numeric || type === 'string' || type === 'binary' || type === 'boolean') {
    badValue(column, type ? `expected a value of type ${type}` : 'expected a string, a number or a boolean')
  }
  if (typeof json === 'number' && (type ?? 'double') === 'double') return json
  if (Number.isSafeInteger(json)) return BigInt(json as number)
  const text = String(json)
  if (!type && /^-?\d{16,19}$/.test(text) && String(Number(text)) !== text) {
    badValue(column, 'it is not marked as an integer, and a double would round it; give the column a type')
  }
  return readValue(type ?? 'double', text, column)
}
