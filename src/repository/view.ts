import { getTableColumns, type SQL, sql } from 'drizzle-orm'
import { customType, type PgColumn, PgView, type PgViewWithSelection, pgTable } from 'drizzle-orm/pg-core'
import { SelectionProxyHandler } from 'drizzle-orm/selection-proxy'
import { escapeText, textToBytes, unescapeText } from '../model/codec.js'
import { fail } from '../model/errors.js'
import type { DeclaredColumn } from '../model/schema.js'
import type { Value } from '../model/values.js'
import { addedName, historyViewName, reportName, reportSchema } from '../postgres/reporting/names.js'
import { reportType } from '../postgres/reporting/values.js'
import { type Column, col } from './columns.js'
import type { RowMapper } from './mapper.js'
import type { Columns, Flatten, Shape } from './shape.js'

type ViewColumn<View extends string, Name, Data, NotNull extends boolean> = PgColumn<{
  name: Name & string
  tableName: View
  dataType: 'custom'
  columnType: 'PgCustomColumn'
  data: Data
  driverParam: unknown
  notNull: NotNull
  hasDefault: false
  isPrimaryKey: false
  isAutoincrement: false
  hasRuntimeDefault: false
  enumValues: undefined
}>

type ViewColumns<View extends string, C extends Columns, IsKey extends boolean> = {
  -readonly [Name in keyof C]: C[Name]['kind'] extends 'any'
    ? SQL<Value | null>
    : ViewColumn<View, Name, C[Name]['$types']['type'], IsKey>
}

/** A field that the history view adds has a `$` after its name if a key column has that name. */
type Added<Fields, Key> = {
  [Name in keyof Fields & string as Name extends keyof Key ? `${Name}$` : Name]: Fields[Name]
}

interface HistoryFields<View extends string> {
  column: ViewColumn<View, 'column_name', string, true>
  version: ViewColumn<View, 'version', number, true>
  /** Null only for a version beyond the range of a `Date`. */
  time: ViewColumn<View, 'time', Date, false>
  /** As stored: a `bigint` is an integer or a timestamp, and a `number` is a double. */
  value: SQL<Value>
}

/** Drizzle tells which side of an outer join may be null by these. */
type NameOf<S> = S extends { name: infer Name extends string } ? Name : string
type HistoryName<S> = `${NameOf<S>}$history`

/** A table's reporting view, for Drizzle. An absent cell is `null`. */
export type TableView<S extends Shape> = PgViewWithSelection<
  NameOf<S>,
  true,
  Flatten<ViewColumns<NameOf<S>, S['keyColumns'], true> & ViewColumns<NameOf<S>, S['columns'], false>>
>

/** The view of a table's retained history, for Drizzle. */
export type HistoryView<S extends Shape> = PgViewWithSelection<
  HistoryName<S>,
  true,
  Flatten<ViewColumns<HistoryName<S>, S['keyColumns'], true> & Added<HistoryFields<HistoryName<S>>, S['keyColumns']>>
>

/** A view's column: its name in SQL, its declaration, and what converts its values. */
type Field = readonly [property: string, name: string, declared: Omit<DeclaredColumn, 'name'>, column: Column]

export function tableView<S extends Shape>(storeSchema: string, defined: RowMapper | undefined): TableView<S> {
  const mapper = definitionOf(defined)
  const { name, key, columns } = mapper.schema
  return toView(storeSchema, reportName(name), fieldsOf(mapper, [...key, ...columns])) as TableView<S>
}

export function historyView<S extends Shape>(storeSchema: string, defined: RowMapper | undefined): HistoryView<S> {
  const mapper = definitionOf(defined)
  const { name, key } = mapper.schema
  const added = (property: string, name: string, column: Column): Field => [
    addedName(property, key),
    addedName(name, key),
    column.conversion,
    column,
  ]
  return toView(storeSchema, historyViewName(name), [
    ...fieldsOf(mapper, key),
    added('column', 'column_name', col.string()),
    added('version', 'version', col.integer()),
    added('time', 'time', col.timestamp()),
    added('value', 'value', col.any()),
  ]) as HistoryView<S>
}

function definitionOf(mapper: RowMapper | undefined): RowMapper {
  return (
    mapper ??
    fail('UNSUPPORTED', 'A Drizzle view needs a definition: use store.repository(table), or query the view in SQL.')
  )
}

function fieldsOf(mapper: RowMapper, declared: readonly DeclaredColumn[]): Field[] {
  return declared.map((column) => [column.name, reportName(column.name), column, mapper.column(column.name)])
}

function toView(storeSchema: string, name: string, fields: readonly Field[]): unknown {
  const builders = fields.map(([property, sqlName, declared, column]) => {
    const type = customType<{ data: unknown; driverData: unknown }>({
      dataType: () => reportType({ ...declared, name }),
      toDriver: (input) => toDriver(declared, column.toValue(input, property)),
      fromDriver: (output) => column.fromValue(fromDriver(declared, output), property),
    })
    return [property, type(sqlName)] as const
  })
  const columns = getTableColumns(pgTable(name, Object.fromEntries(builders)))
  // Drivers parse `jsonb` with JSON.parse, which would round an int64 and mistake 1.0 for 1. So it travels as text.
  const selectedFields = Object.fromEntries(
    fields.map(([property, sqlName, { type }]) => [
      property,
      type === 'any'
        ? sql`${sql.identifier(name)}.${sql.identifier(sqlName)}::text`.mapWith(fromPlainJson)
        : columns[property],
    ]),
  )
  const config = { name, schema: reportSchema(storeSchema), selectedFields, query: undefined }
  return new Proxy(
    new PgView({ pgConfig: undefined, config }),
    new SelectionProxyHandler({
      alias: name,
      sqlBehavior: 'sql',
      sqlAliasedBehavior: 'alias',
      replaceOriginalName: true,
    }),
  )
}

function toDriver({ format }: Field[2], value: Value): unknown {
  if (format === 'timestamp') return formatTimestamp(new Date(Number(value)))
  if (format === 'json') return JSON.stringify(mapStrings(JSON.parse(value as string), escapeText))
  if (typeof value === 'string') return escapeText(value)
  return typeof value === 'bigint' ? String(value) : value
}

function fromDriver({ type, format }: Field[2], output: unknown): Value {
  if (format === 'timestamp') return BigInt(parseTimestamp(output as string))
  if (format === 'json') return JSON.stringify(mapStrings(output, unescapeText))
  if (type === 'string') return unescapeText(output as string)
  if (type === 'integer') return BigInt(output as string)
  return type === 'binary' ? new Uint8Array(output as Uint8Array) : (output as Value)
}

/** The inverse of the views' `plainJson`, from its text. */
function fromPlainJson(text: string): Value {
  if (/^-?\d+$/.test(text)) return BigInt(text)
  const value = JSON.parse(text) as string | number | boolean | { base64: string }
  if (typeof value === 'object') return textToBytes(value.base64, 'base64')
  return typeof value === 'string' ? unescapeText(value) : value
}

/** Parsed JSON with `convert` applied to every string and property name. */
function mapStrings(json: unknown, convert: (text: string) => string): unknown {
  if (typeof json === 'string') return convert(json)
  if (typeof json !== 'object' || json === null) return json
  if (Array.isArray(json)) return json.map((item) => mapStrings(item, convert))
  return Object.fromEntries(Object.entries(json).map(([name, item]) => [convert(name), mapStrings(item, convert)]))
}

/** Postgres takes no signed year, which is how ISO 8601 spells those outside 1 to 9999. */
function formatTimestamp(date: Date): string {
  const year = date.getUTCFullYear()
  const digits = String(year > 0 ? year : 1 - year).padStart(4, '0')
  return date.toISOString().replace(/^[+-]?\d+/, digits) + (year > 0 ? '' : ' BC')
}

const TIMESTAMP = /^(\d+)(-\d\d-\d\d) ([\d:.]+)([+-])([\d:]+)( BC)?$/

/** `Date` misreads early years, BC and offsets with seconds; the driver's parser overflows on the last `Date`. */
function parseTimestamp(text: string): number {
  const [, digits = '', day, time, sign, offset = '', bc] =
    TIMESTAMP.exec(text) ?? fail('INVALID_CONFIG', "A timestamp cannot be read. Set the connection's DateStyle to ISO.")
  const year = bc ? 1 - Number(digits) : Number(digits)
  const midnight = Date.parse(`${year < 0 ? '-' : '+'}${String(Math.abs(year)).padStart(6, '0')}${day}T00:00Z`)
  const sinceMidnight = (clock: unknown): number => Date.parse(`1970-01-01T${clock}Z`)
  return midnight + sinceMidnight(time) - Number(`${sign}1`) * sinceMidnight(offset.padEnd(8, ':00'))
}
