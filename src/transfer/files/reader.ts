import { checkName, getOwn, quote } from '../../model/arguments.js'
import type { CellChange, Change } from '../../model/change.js'
import { CellstoreError, fail } from '../../model/errors.js'
import { checkKey } from '../../model/keys.js'
import type { DeclaredColumn } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import { checkValue, type Value } from '../../model/values.js'
import type { Line } from './lines.js'
import type { FileColumnType, ImportOptions } from './options.js'

/** What one line asks for, or why it cannot be read. */
export interface Entry extends Line {
  readonly outcome: Change | CellstoreError
}

/** Reads one format. */
export interface Reader {
  /** What must stand above rejected lines, for them to be imported again. */
  readonly header?: string
  /** Takes the next lines. It may hold back the last few, until more come or the file ends. */
  read(lines: readonly Line[], ended: boolean): Entry[]
  /** What the caller should know of how the file was read. */
  notes?(): string[]
}

/** What a reader works with. */
export interface Target {
  readonly table: Table
  readonly options: ImportOptions
}

const RESTORE = {}

/** Runs `toChange`, and keeps its refusal as the line's outcome. */
export function toEntry({ number, text }: Line, toChange: () => Change): Entry {
  try {
    return { number, text, outcome: toChange() }
  } catch (error) {
    if (error instanceof CellstoreError) return { number, text, outcome: error }
    throw error
  }
}

/** A change that brings data back as it was. A put that lacks its auto-increment value gets a new one. */
export function restoring(
  { key: columns }: Table,
  kind: Change['kind'],
  key: readonly (Value | undefined)[],
  cells: readonly CellChange[],
  at?: number,
): Change {
  const automatic = kind === 'put' ? columns.findIndex((column) => column.autoIncrement) : -1
  const allocatesKey = automatic >= 0 && automatic < key.length && key[automatic] === undefined
  const restore = at === undefined ? RESTORE : { at }
  return { kind, key: checkKey(columns, allocatesKey ? key.with(automatic, 0n) : key), cells, allocatesKey, restore }
}

export function setCell(column: string, value: Value, version?: number): CellChange {
  return { kind: 'set', column, value: checkValue(value, column), version }
}

/** Checks a column name that a line gives. A shifted line has a value there, so the message does not show it. */
export function checkColumnName(name: unknown): string {
  try {
    return checkName(name, 'column')
  } catch {
    return fail('INVALID_NAME', 'A column name is missing, or is not 1 to 255 letters, digits and underscores.')
  }
}

/** Looks up a column's type: the one that the caller gave, or else the one that the table declares. */
export function typesOf({ table, options }: Target): (column: string) => FileColumnType | undefined {
  const declared = new Map([...table.key, ...table.columns].map((column) => [column.name, declaredType(column)]))
  const { types } = options
  return (column) => (types && getOwn(types, column)) ?? declared.get(column)
}

function declaredType({ type, format }: DeclaredColumn): Exclude<FileColumnType, 'skip'> | undefined {
  return format === 'timestamp' ? format : type === 'any' ? undefined : type
}

export function unknownType({ name }: Table, column: string): never {
  return fail(
    'INVALID_FILE',
    `Table ${quote(name)} declares no type for column ${quote(column)}. Correct its name, declare it, or give it a type (or 'skip') in the types option.`,
    { column },
  )
}

export function badLine(message: string): never {
  return fail('INVALID_FILE', message)
}

export function badValue(column: string, reason: string): never {
  return fail('INVALID_VALUE', `Invalid value for column ${quote(column)}: ${reason}.`, { column })
}
