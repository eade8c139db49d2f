import { checkArray, checkProperties, checkRecord, definedProperties, quote } from '../model/arguments.js'
import { fail } from '../model/errors.js'
import type { TableOptions } from '../model/retention.js'
import { DEFAULT_OPTIONS, type DeclaredColumn, type TableSchema } from '../model/schema.js'
import { VALUE_TYPES } from '../model/values.js'

/** A table as the Tablestore CLI describes it, with the options and columns that its shape lacks. */
export type TableFile = Pick<TableSchema, 'name' | 'key' | 'columns' | 'options'>

/** The declared types that stand for a stored one. */
const FORMATS = { timestamp: 'integer', json: 'string' } as const
const TYPES = [...VALUE_TYPES, 'any', ...Object.keys(FORMATS)]

/** `TTL` and `Version` are the Tablestore CLI's. The others are written only where they are not the default. */
const OPTION_NAMES: Readonly<Record<string, keyof TableOptions>> = {
  TTL: 'timeToLive',
  Version: 'maxVersions',
  VersionOffset: 'maxVersionOffset',
  AllowUpdate: 'allowUpdate',
  UpdateFullRow: 'updateFullRow',
}

export function typeName({ type, format }: DeclaredColumn): string {
  return format ?? type
}

export function toTableFile({ name, key, columns, options }: TableFile): unknown {
  const written = Object.entries(OPTION_NAMES).filter(
    ([, option], at) => at < 2 || options[option] !== DEFAULT_OPTIONS[option],
  )
  return {
    Name: name,
    Meta: {
      Pk: key.map((column) => ({ C: column.name, T: typeName(column), Opt: column.autoIncrement ? 'auto' : 'none' })),
      Columns: columns.length > 0 ? columns.map((column) => ({ C: column.name, T: typeName(column) })) : undefined,
    },
    Option: Object.fromEntries(written.map(([property, option]) => [property, options[option]])),
    CU: { Read: 0, Write: 0 },
  }
}

/** What it gives is checked with the table that it becomes. */
export function fromTableFile(json: unknown): TableFile {
  const { Name, Meta, Option = {} } = anyCase(json, ['Name', 'Meta', 'Option', 'CU'], 'the description')
  const { Pk, Columns = [] } = anyCase(Meta, ['Pk', 'Columns'], '"Meta"')
  const given = Object.entries(anyCase(Option, Object.keys(OPTION_NAMES), '"Option"'))
  const options = definedProperties(Object.fromEntries(given.map(([name, value]) => [OPTION_NAMES[name], value])))
  return {
    name: Name as string,
    key: toKeyColumns(Pk, '"Pk"'),
    columns: toColumns(Columns, '"Columns"'),
    options: { ...DEFAULT_OPTIONS, ...options },
  }
}

export function toKeyColumns(json: unknown, what: string): TableSchema['key'] {
  return checkArray(json, what).map((entry) => {
    const { opt, ...column } = anyCase(entry, ['c', 't', 'opt'], `a column of ${what}`)
    const option = String(opt || 'none').toLowerCase()
    if (option !== 'none' && option !== 'auto') fail('INVALID_SCHEMA', `"opt" in ${what} must be none or auto.`)
    const declared = toColumn(column, what) as TableSchema['key'][number]
    if (declared.format === 'json') fail('INVALID_SCHEMA', `Key column ${quote(declared.name)} cannot be JSON.`)
    return option === 'auto' ? { ...declared, autoIncrement: true } : declared
  })
}

export function toColumns(json: unknown, what: string): DeclaredColumn[] {
  return checkArray(json, what).map((entry) => toColumn(anyCase(entry, ['c', 't'], `a column of ${what}`), what))
}

function toColumn({ c, t }: Record<string, unknown>, what: string): DeclaredColumn {
  const type = String(t).toLowerCase()
  if (typeof c !== 'string' || !TYPES.includes(type))
    fail('INVALID_SCHEMA', `Each column of ${what} needs a name in "c", and in "t" one of ${TYPES.join(', ')}.`)
  if (type === 'timestamp' || type === 'json') return { name: c, type: FORMATS[type], format: type }
  return { name: c, type: type as DeclaredColumn['type'] }
}

/** An object's properties under the spelling of `known`: the Tablestore CLI takes them in any letter case. */
export function anyCase(json: unknown, known: readonly string[], what: string): Record<string, unknown> {
  const spell = (name: string): string => known.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name
  const entries = Object.entries(checkRecord(json, what)).map(([name, value]) => [spell(name), value])
  return checkProperties(Object.fromEntries(entries), known, what)
}
