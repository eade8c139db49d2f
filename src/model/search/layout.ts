import { checkArray, checkBoolean, checkInteger, checkName, checkProperties, checkRecord, quote } from '../arguments.js'
import { fail } from '../errors.js'
import type { SortColumn } from '../keys.js'
import { type Analyzer, type AnalyzerSpec, checkAnalyzer } from './analyzers.js'
import { checkChoice, checkText, refuseVectors } from './checks.js'
import { checkDateFormat } from './dates.js'
import { checkSearchLimit } from './limits.js'

export const FIELD_TYPES = [
  'keyword',
  'fuzzyKeyword',
  'text',
  'long',
  'double',
  'boolean',
  'date',
  'geoPoint',
  'ip',
  'nested',
  'object',
  'flattened',
] as const
export type FieldType = (typeof FIELD_TYPES)[number]

/** The types that can be sorted by and aggregated. */
export const SORTABLE_TYPES: readonly FieldType[] = ['keyword', 'long', 'double', 'boolean', 'date', 'geoPoint', 'ip']

export const SORT_ORDERS = ['asc', 'desc'] as const
export type SortOrder = (typeof SORT_ORDERS)[number]
export const SORT_MODES = ['min', 'max', 'avg'] as const
/** Which of an array's values a row is sorted by. */
export type SortMode = (typeof SORT_MODES)[number]

/** One indexed field. It reads the column (or, in a parent, the JSON property) of its own name, unless it has a `source`. */
export interface SearchField {
  readonly name: string
  readonly type: FieldType
  /** The cell holds JSON: an array of values, or a single one. Nested, object and flattened cells always hold JSON. */
  readonly array: boolean
  /** Whether queries may test it. */
  readonly index: boolean
  /** Whether it can be sorted by and aggregated. */
  readonly sortable: boolean
  /** Makes it a virtual column: it reads this column, converting strings and numbers as needed. */
  readonly source?: string
  /** For text. */
  readonly analyzer?: Analyzer
  readonly highlight?: boolean
  /** For dates. */
  readonly formats?: readonly string[]
  /** For nested and object. */
  readonly fields?: readonly SearchField[]
}

export type Presorter =
  | { readonly by: 'key'; readonly order: SortOrder }
  | { readonly by: 'field'; readonly field: string; readonly order: SortOrder; readonly mode?: SortMode }

/** What a search index indexes, and how. Plain JSON: it is stored in the catalog and compared to detect a change. */
export interface SearchLayout {
  readonly fields: readonly SearchField[]
  /** The order of results when a search asks for none. */
  readonly presort: readonly Presorter[]
  /** Tablestore's routing columns. They are kept to be described, and change nothing. */
  readonly routing: readonly string[]
  readonly shards: number
  /** `auto` is one replica where the cluster has a node for it. */
  readonly replicas: number | 'auto'
}

/** A {@link SearchField} whose defaults may be left out. */
export interface SearchFieldInput extends Pick<SearchField, 'name'> {
  readonly type: FieldType | 'vector'
  readonly array?: boolean | undefined
  readonly index?: boolean | undefined
  readonly sortable?: boolean | undefined
  readonly source?: string | undefined
  readonly analyzer?: AnalyzerSpec | undefined
  readonly highlight?: boolean | undefined
  readonly formats?: readonly string[] | undefined
  readonly fields?: readonly SearchFieldInput[] | undefined
}

export interface SearchLayoutInput extends Partial<Omit<SearchLayout, 'fields'>> {
  readonly fields: readonly SearchFieldInput[]
}

const CODE = 'INVALID_SCHEMA'
const COMMON_PROPERTIES = ['name', 'type', 'array', 'index', 'sortable', 'source']
const OWN_PROPERTIES: Partial<Record<FieldType, string[]>> = {
  text: ['analyzer', 'highlight'],
  date: ['formats'],
  nested: ['fields'],
  object: ['fields'],
}
const DEFAULT_DATE_FORMATS = ['epoch_millis', 'iso']

/** Checks an index's layout and fills in its defaults. A checked layout passes unchanged. */
export function checkSearchLayout(
  input: SearchLayoutInput,
  table: { readonly key: readonly SortColumn[] },
): SearchLayout {
  checkProperties(input, ['fields', 'presort', 'routing', 'shards', 'replicas'], 'the search index', CODE)
  const { presort = [], routing = [], shards = 1, replicas = 'auto' } = input
  const fields = checkFields(input.fields, [])
  checkSearchLimit('fields', countFields(fields), 'The number of fields in the search index')
  const sorters = Array.from(checkArray(presort, 'presort', CODE), (sorter) => checkPresorter(sorter, fields))
  checkSearchLimit('sorters', sorters.length, 'The number of sorters in presort')
  const keyNames = table.key.map(({ name }) => name)
  return {
    fields,
    presort: sorters.length > 0 ? sorters : [{ by: 'key', order: 'asc' }],
    routing: Array.from(checkArray(routing, 'routing', CODE), (name) =>
      checkChoice(name, keyNames, 'A routing column', CODE),
    ),
    shards: checkInteger(shards, 'shards', 1, 1024, CODE),
    replicas: replicas === 'auto' ? replicas : checkInteger(replicas, "replicas (or 'auto')", 0, 16, CODE),
  }
}

/** True if the field's cell holds JSON text. */
export function holdsJson({ array, type, fields }: SearchField): boolean {
  return array || fields !== undefined || type === 'flattened'
}

function countFields(fields: readonly SearchField[]): number {
  return fields.reduce((sum, field) => sum + 1 + countFields(field.fields ?? []), 0)
}

function checkFields(inputs: unknown, parents: readonly string[]): SearchField[] {
  const what = parents.length > 0 ? `field ${quote(parents.join('.'))}` : 'the search index'
  const list = checkArray(inputs, `The fields of ${what}`, CODE)
  if (list.length === 0) fail(CODE, `There are no fields in ${what}. Give it at least one.`)
  checkSearchLimit('nestingLevels', parents.length, `The nesting of ${what}`)
  checkSearchLimit(parents.length > 0 ? 'subfields' : 'fields', list.length, `The number of fields in ${what}`)
  const seen = new Set<string>()
  return Array.from(list, (input) => {
    const field = checkField(checkRecord(input, `A field of ${what}`, CODE), parents)
    if (seen.has(field.name)) fail(CODE, `The field name ${quote(field.name)} is used twice in ${what}.`)
    seen.add(field.name)
    return field
  })
}

function checkField(input: Record<string, unknown>, parents: readonly string[]): SearchField {
  const name = checkName(input.name, 'field')
  const what = `field ${quote([...parents, name].join('.'))}`
  if (input.type === 'vector') refuseVectors()
  const type = checkChoice(input.type, FIELD_TYPES, `The type of ${what}`, CODE)
  const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== undefined))
  checkProperties(given, [...COMMON_PROPERTIES, ...(OWN_PROPERTIES[type] ?? [])], what, CODE)
  const flag = (option: string, preset: boolean): boolean =>
    checkBoolean(given[option] ?? preset, `${option} of ${what}`, CODE)
  const hasChildren = type === 'nested' || type === 'object'
  return {
    name,
    type,
    array: flag('array', false) && !hasChildren && type !== 'flattened',
    index: flag('index', true),
    sortable: flag('sortable', true) && SORTABLE_TYPES.includes(type),
    ...(given.source !== undefined && { source: checkName(given.source, 'column') }),
    ...(type === 'text' && {
      analyzer: checkAnalyzer(given.analyzer ?? 'single_word', `the analyzer of ${what}`),
      highlight: flag('highlight', true),
    }),
    ...(type === 'date' && { formats: checkFormats(given.formats ?? DEFAULT_DATE_FORMATS, what) }),
    ...(hasChildren && { fields: checkFields(given.fields, [...parents, name]) }),
  }
}

function checkFormats(input: unknown, what: string): string[] {
  const formats = checkArray(input, `The formats of ${what}`, CODE)
  checkInteger(formats.length, `The number of formats of ${what}`, 1, 16, CODE)
  return Array.from(formats, (format) => checkDateFormat(checkText(format, `A format of ${what}`, CODE), what))
}

function checkPresorter(input: unknown, fields: readonly SearchField[]): Presorter {
  const { by, field, order, mode } = checkProperties(
    input,
    ['by', 'field', 'order', 'mode'],
    'a sorter of presort',
    CODE,
  )
  const direction = checkChoice(order ?? 'asc', SORT_ORDERS, 'An order in presort', CODE)
  if (checkChoice(by, ['key', 'field'], 'What presort sorts by', CODE) === 'key') return { by: 'key', order: direction }
  const names = fields.filter(({ sortable, type }) => sortable && type !== 'geoPoint').map(({ name }) => name)
  return {
    by: 'field',
    field: checkChoice(field, names, 'A field in presort', CODE),
    order: direction,
    ...(mode !== undefined && { mode: checkChoice(mode, SORT_MODES, 'A mode in presort', CODE) }),
  }
}
