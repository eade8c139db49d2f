import { LosslessNumber } from 'lossless-json'
import { checkArray, isRecord } from '../model/arguments.js'
import type { Change } from '../model/change.js'
import { fail } from '../model/errors.js'
import type { Key, SortColumn } from '../model/keys.js'
import type { Table } from '../model/table.js'
import { readCliRow } from '../transfer/files/cli-rows.js'
import { typesOf } from '../transfer/files/reader.js'
import { readValue } from '../transfer/files/values.js'
import { parseJson, readJsonFile } from './input.js'
import { anyCase } from './table-file.js'

export interface RowFlags {
  readonly pk?: string
  readonly attr?: string
  readonly input?: string
}

/** A number stays text until its column's type is known. */
const asWritten = (text: string): LosslessNumber => new LosslessNumber(text)

/** The row that `--pk` and `--attr`, or `-i`, give. It is an ordinary write, with none of an import's exemptions. */
export async function readRow(
  table: Table,
  { pk, attr = '[]', input }: RowFlags,
): Promise<Pick<Change, 'key' | 'cells' | 'allocatesKey'>> {
  const valuesOf = (json: unknown, what: string): unknown => anyCase(json ?? {}, ['Values'], what).Values ?? []
  const file =
    input === undefined ? undefined : anyCase(await readJsonFile(input, asWritten), ['PK', 'Attr'], 'the row')
  if (!file && pk === undefined) fail('INVALID_ARGUMENT', 'Give the key with --pk, or a whole row with -i FILE.')
  const key = file ? checkArray(valuesOf(file.PK, '"PK"'), 'The "Values" of "PK"') : parseValues(pk as string, '--pk')
  const cells = (
    file ? checkArray(valuesOf(file.Attr, '"Attr"'), 'The "Values" of "Attr"') : parseValues(attr, '--attr')
  )
    // A misspelt "t" or "ts" would otherwise write another type or version than was meant.
    .map((cell) => anyCase(cell, ['c', 'v', 't', 'ts', 'isint'], 'a cell'))
  const row = readCliRow(table, typesOf({ table, options: {} }), { pk: { values: key }, attr: { values: cells } })
  return { key: row.key, cells: row.cells, allocatesKey: row.allocatesKey }
}

export function parseValues(text: string, flag: string): readonly unknown[] {
  return checkArray(parseJson(text, flag, asWritten), flag)
}

/** One value for each of `columns`, in their types. */
export function toKey(table: Table, columns: readonly SortColumn[], values: readonly unknown[]): Key {
  const key = columns.map(({ name, type }) => ({ name, type })) as Table['key']
  return readCliRow({ ...table, key }, () => undefined, { pk: { values } }).key
}

/** A filter as the library takes it. Where a value stands, `{"i":"…"}` is an integer and `{"b":"…"}` is bytes. */
export function parseWhere(text: string, flag: string): unknown {
  const untag = (json: unknown, column: string): unknown => {
    if (Array.isArray(json)) return json.map((item) => untag(item, column))
    if (!isRecord(json)) return json
    const entries = Object.entries(json)
    const [tag, value] = entries[0] ?? []
    if (entries.length === 1 && typeof value === 'string' && (tag === 'i' || tag === 'b'))
      return readValue(tag === 'i' ? 'integer' : 'binary', value, column)
    // Under `some` stands a filter of a nested field's children, whose names may be `i` or `b`.
    return Object.fromEntries(entries.map(([name, item]) => [name, name === 'some' ? walk(item) : untag(item, column)]))
  }
  const walk = (json: unknown): unknown => {
    if (Array.isArray(json)) return json.map(walk)
    if (!isRecord(json)) return json
    const entries = Object.entries(json)
    return Object.fromEntries(
      entries.map(([name, test]) => [name, /^(and|or|not)$/.test(name) ? walk(test) : untag(test, name)]),
    )
  }
  return walk(parseJson(text, flag))
}
