import { inspect, isDeepStrictEqual } from 'node:util'
import { getOwn, setOwn } from '../../model/arguments.js'
import { CellstoreError } from '../../model/errors.js'
import type { KeyColumn } from '../../model/keys.js'
import { SECONDS_PER_DAY } from '../../model/retention.js'
import { DEFAULT_OPTIONS, OPTION_NAMES, type SearchIndexSchema, type TableSchema } from '../../model/schema.js'
import { checkSearchLayout, type SearchField } from '../../model/search/layout.js'
import { isSafeInteger, typeOf, type Value, type ValueType } from '../../model/values.js'
import { type SearchIndexSpec, toSearchLayout } from '../../repository/search/definition.js'
import type { WholeRow } from './side.js'

type Kind = ValueType | 'bigint' | 'any'

/** The columns that rows were seen to have, each with the narrowest `col` that holds all its values. */
export interface Survey {
  readonly kinds: Record<string, Kind>
  count: number
}

/** A table with more columns than this uses their names as data. */
const MAX_COLUMNS = 1024

export function surveyRows(survey: Survey, key: readonly KeyColumn[], rows: readonly WholeRow[]): void {
  const note = (column: string, value: Value): void => {
    const seen = getOwn(survey.kinds, column)
    const kind = typeof value === 'bigint' && !isSafeInteger(value) ? 'bigint' : typeOf(value)
    if (seen === kind || (!seen && survey.count++ >= MAX_COLUMNS)) return
    setOwn(survey.kinds, column, !seen ? kind : storedType(seen) === storedType(kind) ? 'bigint' : 'any')
  }
  for (const row of rows) {
    for (const [at, { name }] of key.entries()) note(name, row.key[at] as Value)
    for (const { column, value } of row.cells) note(column, value)
  }
}

/** A module that defines the tables. `about` becomes its first line. */
export function definitionSource(tables: readonly { schema: TableSchema; survey: Survey }[], about: string): string {
  const definitions = tables.map(({ schema, survey }) => {
    const spec = inspect(toSpec(schema, survey), {
      depth: null,
      breakLength: 110,
      maxArrayLength: null,
      maxStringLength: null,
    })
    const name = schema.name === 'define' ? 'define_' : schema.name
    return `export const ${name}Table = defineTable('${schema.name}', ${spec})\n`
  })
  const imports = definitions.some((text) => text.includes('days(')) ? 'col, days, defineTable' : 'col, defineTable'
  return [`// ${about}\nimport { ${imports} } from 'cellstore'\n`, ...definitions].join('\n')
}

function toSpec(table: TableSchema, { kinds, count }: Survey): object {
  const { key, options, secondaryIndexes, searchIndexes, stream } = table
  const fields = searchIndexes.flatMap(({ layout }) => layout.fields)
  const kindOf = (name: string): Kind => {
    const seen = getOwn(kinds, name)
    const declared = [...key, ...table.columns].find((column) => column.name === name)?.type
    const kind = declared && (!seen || storedType(seen) !== declared) ? declared : (seen ?? 'any')
    return fields.every((field) => (field.source ?? field.name) !== name || fills(table, field, kind)) ? kind : 'any'
  }
  const keyNames = key.map(({ name }) => name)
  const names = [
    ...table.columns.map(({ name }) => name),
    ...Object.keys(kinds),
    ...fields.map((f) => f.source ?? f.name),
  ]
  const attributes = [...new Set(names)].filter((name) => !keyNames.includes(name))
  const changed = OPTION_NAMES.filter((name) => options[name] !== DEFAULT_OPTIONS[name])
  return withoutEmpty({
    key: byName(key, ({ name, autoIncrement }) =>
      code(`col.${kindOf(name)}()${autoIncrement ? '.autoIncrement()' : ''}`),
    ),
    columns: Object.fromEntries(attributes.map((name) => [name, code(`col.${kindOf(name)}()`)])),
    extraColumns: count > MAX_COLUMNS || undefined,
    ...Object.fromEntries(
      changed.map((name) => [name, name === 'maxVersions' ? options[name] : seconds(options[name])]),
    ),
    secondaryIndexes: byName(secondaryIndexes, (index) => ({ key: index.key.map(({ name }) => name) })),
    searchIndexes: byName(searchIndexes, (index) => toIndexSpec(table, index)),
    stream: stream && withoutEmpty({ retention: seconds(stream.retention), oldValues: stream.oldValues || undefined }),
  })
}

function toIndexSpec(table: TableSchema, { timeToLive, layout: { fields, presort } }: SearchIndexSchema): object {
  const byKey = isDeepStrictEqual(presort, [{ by: 'key', order: 'asc' }])
  const specs = (virtual: boolean): object =>
    byName(
      fields.filter(({ source }) => virtual === (source !== undefined)),
      (field) => toFieldSpec(field, false),
    )
  return {
    fields: specs(false),
    ...withoutEmpty({
      virtual: specs(true),
      timeToLive: timeToLive === table.options.timeToLive ? undefined : seconds(timeToLive),
      presort: byKey ? undefined : presort.map((one) => ({ [one.by === 'key' ? '$key' : one.field]: one.order })),
    }),
  }
}

/** What a field has beyond the defaults of its type. */
function toFieldSpec({ name, type, fields, ...own }: SearchField, inParent: boolean): object | string {
  if (fields) return { type, fields: byName(fields, (field) => toFieldSpec(field, true)) }
  const [plain] = checkSearchLayout({ fields: [{ name, type, array: inParent }] }, { key: [] }).fields
  const settings = Object.entries(own).filter(([option, value]) => !isDeepStrictEqual(value, Object(plain)[option]))
  return settings.length > 0 ? { type, ...Object.fromEntries(settings) } : type
}

/** Tablestore indexes what fits a field and passes over the rest, whereas a definition must fit. */
function fills({ key }: TableSchema, field: SearchField, kind: Kind): boolean {
  const spec = { fields: {}, [field.source ? 'virtual' : 'fields']: { [field.name]: toFieldSpec(field, false) } }
  const columns = [{ name: field.source ?? field.name, type: storedType(kind) }]
  try {
    toSearchLayout('probe', spec as SearchIndexSpec, { key, columns })
    return true
  } catch (error) {
    if (error instanceof CellstoreError) return false
    throw error
  }
}

function storedType(kind: Kind): ValueType | 'any' {
  return kind === 'bigint' ? 'integer' : kind
}

function seconds(value: number | boolean): unknown {
  return typeof value === 'number' && value % SECONDS_PER_DAY === 0 ? code(`days(${value / SECONDS_PER_DAY})`) : value
}

function code(text: string): object {
  return { [inspect.custom]: () => text }
}

function byName<T extends { name: string }>(items: readonly T[], toValue: (item: T) => unknown): object {
  return Object.fromEntries(items.map((item) => [item.name, toValue(item)]))
}

function withoutEmpty(record: Record<string, unknown>): object {
  const kept = Object.entries(record).filter(([, value]) => value !== undefined && !isDeepStrictEqual(value, {}))
  return Object.fromEntries(kept)
}
