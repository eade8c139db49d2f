import { checkProperties, checkRecord, quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import type { DeclaredColumn, TableSchema } from '../../model/schema.js'
import type { AnalyzerSpec } from '../../model/search/analyzers.js'
import {
  checkSearchLayout,
  type FieldType,
  holdsJson,
  type Presorter,
  type SearchField,
  type SearchFieldInput,
  type SearchLayout,
  type SortOrder,
} from '../../model/search/layout.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import type { Columns } from '../shape.js'

/** The field types that need no subfields, and so can be declared by their name alone. */
export type LeafType = Exclude<FieldType, 'nested' | 'object'>

/** A field that holds values of one type. */
export interface LeafSpec<Type extends LeafType = LeafType> {
  readonly type: Type
  /** For a string column: it holds a JSON array. A `col.json()` column may hold one without this. */
  readonly array?: boolean
  /** Whether `where` may test it. Default true. */
  readonly index?: boolean
  /** Whether it can be sorted by and aggregated. Default: true, where its type allows. */
  readonly sortable?: boolean
  /** For text. Default `single_word`. */
  readonly analyzer?: AnalyzerSpec
  /** For text: whether matches can be highlighted. Default true. */
  readonly highlight?: boolean
  /** For dates: `epoch_second` to `epoch_nanos`, `iso`, or Java-style patterns. Default: milliseconds, or ISO 8601. */
  readonly formats?: readonly string[]
}

/** JSON objects. Under `nested` one query tests one child at a time; under `object` the children's values are pooled. */
export interface ParentSpec {
  readonly type: 'nested' | 'object'
  readonly fields: { readonly [name: string]: FieldSpec }
}

export type FieldSpec<Type extends LeafType = LeafType> = Type | LeafSpec<Type> | ParentSpec

/** A field that reads another column, as another type or with another analyzer. It is searched, and never returned. */
export type VirtualFieldSpec<Source extends string = string> = LeafSpec & { readonly source: Source }

/** The field types that suit each kind of column. */
interface Suited {
  string: FieldSpec
  enum: FieldSpec<'keyword' | 'fuzzyKeyword' | 'text'>
  integer: 'long' | 'date' | LeafSpec<'long' | 'date'>
  bigint: Suited['integer']
  timestamp: 'date' | LeafSpec<'date'>
  double: 'double' | LeafSpec<'double'>
  boolean: 'boolean' | LeafSpec<'boolean'>
  binary: 'a binary column cannot be indexed'
  json: FieldSpec
  any: FieldSpec
}

/** A search index in a table's definition. `C` holds the table's key and attribute columns. */
export interface SearchIndexSpec<C extends Columns = Columns> {
  /** Seconds that a row stays searchable after its newest version, or -1 for ever. Default: the table's. */
  readonly timeToLive?: number
  /** The columns to index. Every column is returned, whether indexed or not. */
  readonly fields: { readonly [Name in keyof C]?: Suited[C[Name]['kind']] }
  readonly virtual?: { readonly [name: string]: VirtualFieldSpec<keyof C & string> }
  /** The order of a search that gives no `sort`, as in `[{ total: 'desc' }]`. Default: by key. */
  readonly presort?: readonly { readonly [field: string]: SortOrder | undefined }[]
  /** Default 1. */
  readonly shards?: number
  /** Default `auto`: one, where the cluster has a node for it. */
  readonly replicas?: number | 'auto'
}

const CODE = 'INVALID_SCHEMA'
const SPEC_PROPERTIES = ['timeToLive', 'fields', 'virtual', 'presort', 'shards', 'replicas']
const TEXT_TYPES: readonly FieldType[] = ['keyword', 'fuzzyKeyword', 'text']
/** The field types that each type of cell can fill as it is, and those that a virtual field can convert it to. */
const FILLS: Record<
  DeclaredColumn['type'],
  { plain: readonly FieldType[]; virtual: readonly FieldType[] } | undefined
> = {
  string: { plain: [...TEXT_TYPES, 'date', 'geoPoint', 'ip'], virtual: ['long', 'double', 'boolean'] },
  integer: { plain: ['long', 'date'], virtual: [...TEXT_TYPES, 'double'] },
  double: { plain: ['double'], virtual: TEXT_TYPES },
  boolean: { plain: ['boolean'], virtual: TEXT_TYPES },
  binary: { plain: [], virtual: [] },
  any: undefined,
}

/** Checks an index's declaration, and gives what the catalog stores of it. */
export function toSearchLayout(
  name: string,
  spec: SearchIndexSpec,
  table: Pick<TableSchema, 'key' | 'columns'>,
): SearchLayout {
  const what = `search index ${quote(name)}`
  checkProperties(spec, SPEC_PROPERTIES, what, CODE)
  const { fields, virtual = {}, presort, shards, replicas } = spec
  const declared = new Map([...table.key, ...table.columns].map((column) => [column.name, column as DeclaredColumn]))
  const inputs = [...toInputs(fields, what, 0), ...toInputs(virtual, what, 0)].map((input) => {
    if (
      Object.hasOwn(virtual, input.name) === (input.source === undefined) ||
      (input.source && declared.has(input.name))
    ) {
      fail(
        CODE,
        `Field ${quote(input.name)} of ${what}: a field under 'virtual', and only such a field, has a source, and a name that no column has.`,
      )
    }
    const column = declared.get(input.source ?? input.name)
    const millis = column?.format === 'timestamp' && input.type === 'date'
    return { array: column?.format === 'json', ...(millis && { formats: ['epoch_millis'] }), ...input }
  })
  const sorters = Array.isArray(presort) ? presort.flatMap(toPresorters) : (presort as undefined)
  const layout = checkSearchLayout({ fields: inputs, presort: sorters, shards, replicas }, table)
  for (const field of layout.fields) checkSuits(field, declared.get(field.source ?? field.name), what)
  return layout
}

function toInputs(specs: unknown, what: string, depth: number): SearchFieldInput[] {
  checkSearchLimit('nestingLevels', depth, `The nesting of ${what}`)
  return Object.entries(checkRecord(specs, `The fields of ${what}`, CODE)).map(([name, spec]) => {
    const own = `field ${quote(name)}`
    const { fields, ...rest } =
      typeof spec === 'string'
        ? { type: spec, fields: undefined }
        : checkRecord(spec, `The declaration of ${own}`, CODE)
    // Inside JSON, a property may hold one value or an array of them.
    const input = {
      ...(depth > 0 && { array: true }),
      ...rest,
      name,
      fields: fields && toInputs(fields, own, depth + 1),
    }
    return input as SearchFieldInput
  })
}

function toPresorters(sorter: unknown): Presorter[] {
  return Object.entries(checkRecord(sorter, 'A sorter of presort', CODE)).map(
    ([field, order]) => (field === '$key' ? { by: 'key', order } : { by: 'field', field, order }) as Presorter,
  )
}

/** A field that no value of its column could ever fill is a mistake, and would otherwise just find nothing. */
function checkSuits(field: SearchField, column: DeclaredColumn | undefined, what: string): void {
  const fills = column && FILLS[column.type]
  if (!fills) return
  const types = field.source === undefined ? fills.plain : [...fills.plain, ...fills.virtual]
  if (holdsJson(field) ? column.type === 'string' : types.includes(field.type)) return
  fail(
    CODE,
    `Column ${quote(column.name)} has type ${column.type}, which cannot fill ${holdsJson(field) ? 'the JSON of ' : ''}${field.type} field ${quote(field.name)} in ${what}. ${types.length > 0 ? `Use ${types.join(', ')}, or a virtual field.` : 'Leave it out.'}`,
    { column: column.name },
  )
}
