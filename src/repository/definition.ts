import { checkArray, checkBoolean, checkProperties, checkRecord, definedProperties, quote } from '../model/arguments.js'
import { fail } from '../model/errors.js'
import type { KeyType } from '../model/keys.js'
import { days, FOREVER, type TableOptions, writesWholeRows } from '../model/retention.js'
import {
  checkSchema,
  DEFAULT_OPTIONS,
  type DeclaredColumn,
  type Demands,
  OPTION_NAMES,
  type SearchIndexSchema,
  type SecondaryIndexSchema,
  type StreamSchema,
  type TableSchema,
  withOptions,
} from '../model/schema.js'
import type { ValueType } from '../model/values.js'
import { Column } from './columns.js'
import { RowMapper } from './mapper.js'
import { type SearchIndexSpec, toSearchLayout } from './search/definition.js'
import type { Columns, DefinedShape, Shape } from './shape.js'

/** A secondary index: the table in the order of up to four columns, followed by the rest of its key. */
export interface SecondaryIndexSpec<Name extends string = string> {
  readonly key: readonly [Name, ...Name[]]
}

/** A change stream. `true` takes the defaults. */
export interface StreamSpec {
  /** Seconds that a change can still be read. Default: one day. */
  readonly retention?: number
  /** Whether each change also carries the row as it was before. Default false. */
  readonly oldValues?: boolean
}

type None = Record<never, never>
type KeyColumns = Readonly<
  Record<string, Columns[string] & { kind: 'string' | 'integer' | 'bigint' | 'binary' | 'enum' | 'timestamp' }>
>

/** What {@link defineTable} takes. */
export interface TableSpec<
  Key extends Columns = Columns,
  Attributes extends Columns = Columns,
  Secondary = Readonly<Record<string, SecondaryIndexSpec>>,
  Search = Readonly<Record<string, SearchIndexSpec>>,
  Updatable extends boolean = boolean,
  Extras extends boolean = boolean,
> extends Partial<TableOptions> {
  /** One to four columns, in order. The first is the partition key. */
  readonly key: Key
  readonly columns?: Attributes
  /** Whether rows may be read and written with columns that are not declared. Default false. */
  readonly extraColumns?: Extras
  readonly allowUpdate?: Updatable
  readonly secondaryIndexes?: Secondary
  readonly searchIndexes?: Search
  readonly stream?: boolean | StreamSpec
}

/** A table's definition: what `sync` applies, and what gives a repository its types. */
export interface TableDefinition<S extends Shape = Shape> {
  readonly name: string
  /** Carries the types; it has no value. */
  readonly $shape: S
  /** @internal */
  readonly schema: TableSchema
  /** @internal */
  readonly mapper: RowMapper
}

/** A row of the table, as reads give it. */
export type RowOf<Table extends TableDefinition> = Table['$shape']['row']
/** A row of the table, as `putRow` takes it. */
export type NewRowOf<Table extends TableDefinition> = Table['$shape']['rowInput']
/** The key of a row of the table. */
export type KeyOf<Table extends TableDefinition> = Table['$shape']['key']

const SPEC_PROPERTIES = [
  'key',
  'columns',
  'extraColumns',
  'secondaryIndexes',
  'searchIndexes',
  'stream',
  ...OPTION_NAMES,
]

/**
 * Declares a table. It is checked at once, and touches no database until `store.sync` applies it.
 *
 * @example
 * const orders = defineTable('orders', {
 *   key: { shop: col.string(), id: col.integer() },
 *   columns: { status: col.string(), total: col.double() },
 *   timeToLive: days(30),
 *   maxVersions: 3,
 * })
 */
export function defineTable<
  Key extends KeyColumns,
  Attributes extends Columns = None,
  const Secondary extends Readonly<Record<string, SecondaryIndexSpec<keyof NoInfer<Key & Attributes> & string>>> = None,
  const Search extends Readonly<Record<string, SearchIndexSpec<NoInfer<Key & Attributes>>>> = None,
  Updatable extends boolean = true,
  Extras extends boolean = false,
  Name extends string = string,
>(
  name: Name,
  spec: TableSpec<Key, Attributes, Secondary, Search, Updatable, Extras>,
): TableDefinition<DefinedShape<Key, Attributes, Secondary, Search, NoInfer<Updatable>, NoInfer<Extras>, Name>>
export function defineTable(name: string, spec: TableSpec): TableDefinition {
  checkProperties(spec, SPEC_PROPERTIES, "the table's definition", 'INVALID_SCHEMA')
  const {
    key,
    columns = {},
    extraColumns = false,
    secondaryIndexes = {},
    searchIndexes = {},
    stream,
    ...options
  } = spec
  const base = {
    name,
    key: columnsOf(key, 'key', 'required').map(([name, column]) => ({
      ...declare(name, column),
      type: (column.kind === 'json' ? 'any' : column.conversion.type) as KeyType,
      ...(column.modifier === 'autoIncrement' && { autoIncrement: true }),
    })),
    columns: columnsOf(columns, 'columns', 'autoIncrement').map(([name, column]) => declare(name, column)),
    options: withOptions(DEFAULT_OPTIONS, options),
  }
  const schema = checkSchema({
    ...base,
    secondaryIndexes: specsOf(secondaryIndexes, 'secondaryIndexes').map(([name, index]) =>
      toSecondaryIndex(name, index, base),
    ),
    searchIndexes: specsOf(searchIndexes, 'searchIndexes').map(([name, index]) => toSearchIndex(name, index, base)),
    ...(stream && { stream: toStream(stream) }),
    demands: Object.entries<Column>(columns).map(([name, column]) => demandsOf(name, column)),
  })
  const mapper = RowMapper.typed(schema, key, columns, checkBoolean(extraColumns, 'extraColumns', 'INVALID_SCHEMA'))
  const [required] = mapper.required
  if (required && schema.options.timeToLive !== FOREVER && !writesWholeRows(schema.options)) {
    fail(
      'INVALID_SCHEMA',
      `Column ${quote(required)} is required, but could expire while its row lives. Set allowUpdate to false, or updateFullRow to true.`,
      { column: required },
    )
  }
  return { name, schema, mapper } as TableDefinition
}

/** Refuses anything that did not come from {@link defineTable}. */
export function checkDefinition<S extends Shape>(table: TableDefinition<S>): TableDefinition<S> {
  return table?.mapper instanceof RowMapper
    ? table
    : fail('INVALID_ARGUMENT', 'Expected a table that defineTable returned.')
}

export function toSecondaryIndex(
  name: string,
  spec: SecondaryIndexSpec,
  table: Pick<TableSchema, 'key' | 'columns'>,
): SecondaryIndexSchema {
  const what = `secondary index ${quote(name)}`
  const names = checkArray(
    checkProperties(spec, ['key'], what, 'INVALID_SCHEMA').key,
    `The key of ${what}`,
    'INVALID_SCHEMA',
  )
  const declared = [...table.key, ...table.columns]
  const typeOf = (column: unknown): ValueType => declared.find(({ name }) => name === column)?.type as ValueType
  return { name, key: names.map((column) => ({ name: column as string, type: typeOf(column) })) }
}

export function toSearchIndex(
  name: string,
  spec: SearchIndexSpec,
  table: Pick<TableSchema, 'key' | 'columns' | 'options'>,
): SearchIndexSchema {
  const layout = toSearchLayout(name, spec, table)
  return { name, timeToLive: spec.timeToLive ?? table.options.timeToLive, layout }
}

export function toStream(spec: true | StreamSpec, current?: StreamSchema): StreamSchema {
  const given = spec === true ? {} : checkProperties(spec, ['retention', 'oldValues'], 'stream', 'INVALID_SCHEMA')
  return {
    retention: current?.retention ?? days(1),
    oldValues: current?.oldValues ?? false,
    ...definedProperties(given),
  }
}

function declare(name: string, { conversion: { type, format } }: Column): DeclaredColumn {
  return { name, type, ...(format && { format }) }
}

function demandsOf(name: string, { kind, modifier, conversion: { oneOf } }: Column): Demands {
  return {
    name,
    ...(modifier === 'required' && { required: true }),
    ...(kind === 'integer' && { safe: true }),
    ...(oneOf && { oneOf }),
  }
}

function specsOf<T>(specs: Readonly<Record<string, T>>, what: string): [string, T][] {
  return Object.entries(checkRecord(specs, what, 'INVALID_SCHEMA')) as [string, T][]
}

function columnsOf(columns: Columns, what: string, misplaced: Column['modifier']): [string, Column][] {
  const entries = specsOf(columns, what)
  for (const [name, column] of entries) {
    if (!(column instanceof Column))
      fail('INVALID_SCHEMA', `Column ${quote(name)} must come from col, as in col.string().`)
    if (column.modifier === misplaced)
      fail('INVALID_SCHEMA', `Column ${quote(name)} cannot be ${misplaced}() in ${what}.`)
  }
  return entries
}
