import { isDeepStrictEqual } from 'node:util'
import { checkName } from '../../model/arguments.js'
import type { SearchIndexSchema } from '../../model/schema.js'
import { checkSearchLayout } from '../../model/search/layout.js'
import type { TableTarget } from '../../model/table.js'
import { type DescribeSearchIndexResponse, IndexSchema, type WireField } from '../wire/messages/search-indexes.js'
import { asBuffer, type Decoded } from '../wire/protobuf.js'
import { fromLayout } from './from-layout.js'
import { indexNotesOf, withIndexNotes } from './notes.js'
import { normalizeFields, toFields, toLayout, vectorPaths, type WireSchema } from './to-layout.js'
import { checkAtMost, needed } from './values.js'

/** Room for the most fields, each with the longest name. Every process holds this text with the table's entry. */
const MAX_SCHEMA_BYTES = 512 * 1024

/** `table` with one more search index, which describes back as `given`. Its TTL is by default the table's. */
export function withSearchIndex(
  table: TableTarget,
  name: string,
  given: WireSchema,
  timeToLive: number = table.options.timeToLive,
): TableTarget {
  const schema = { ...given, fieldSchemas: normalizeFields(given.fieldSchemas) }
  const index = { name: checkName(name, 'index'), timeToLive, layout: toLayout(schema, table) }
  return withIndexNotes({ ...table, searchIndexes: [...table.searchIndexes, index] }, { name, schema: toNote(schema) })
}

/** `table` with an index that Tablestore described, and the vector fields that the index cannot search. */
export function withDescribedIndex(
  table: TableTarget,
  name: string,
  { schema, timeToLive }: Pick<Decoded<typeof DescribeSearchIndexResponse>, 'schema' | 'timeToLive'>,
): { table: TableTarget; vectorFields: string[] } {
  const given = needed(schema, 'schema')
  const fieldSchemas = normalizeFields(given.fieldSchemas).map(withoutSortBan)
  return {
    table: withSearchIndex(table, name, { ...given, fieldSchemas }, timeToLive),
    vectorFields: vectorPaths(fieldSchemas),
  }
}

/** `table` with more fields in one of its indexes. */
export function withAddedFields(
  table: TableTarget,
  index: SearchIndexSchema,
  given: readonly WireField[],
): TableTarget {
  const described = schemaOf(table, index)
  const fieldSchemas = normalizeFields([...described.fieldSchemas, ...given])
  const fields = [...index.layout.fields, ...toFields(fieldSchemas.slice(described.fieldSchemas.length))]
  const layout = checkSearchLayout({ ...index.layout, fields }, table)
  const notes = { ...indexNotesOf(table, index.name), schema: toNote({ ...described, fieldSchemas }) }
  return withIndexNotes(withChangedIndex(table, index.name, { layout }), notes)
}

export function withChangedIndex(table: TableTarget, name: string, changes: Partial<SearchIndexSchema>): TableTarget {
  const searchIndexes = table.searchIndexes.map((index) => (index.name === name ? { ...index, ...changes } : index))
  return { ...table, searchIndexes }
}

/** An index's schema: as it was given, unless the index was made, or has since been changed, by the typed API. */
export function schemaOf(table: TableTarget, { name, layout }: SearchIndexSchema): WireSchema {
  const derived = fromLayout(layout)
  const note = indexNotesOf(table, name).schema
  const given = note === undefined ? undefined : IndexSchema.decode(Buffer.from(note, 'base64'))
  if (!given || !isDeepStrictEqual(toLayout(given, table), layout)) return derived
  return { ...derived, fieldSchemas: given.fieldSchemas, indexSetting: given.indexSetting ?? derived.indexSetting }
}

function toNote(schema: WireSchema): string {
  const bytes = IndexSchema.encode(schema)
  checkAtMost(bytes.length, MAX_SCHEMA_BYTES, 'schema size in bytes')
  return asBuffer(bytes).toString('base64')
}

/** Tablestore describes a flag that was never set as false, and yet sorts by such a field. */
function withoutSortBan(field: WireField): WireField {
  return { ...field, sortAndAgg: field.sortAndAgg || undefined, fieldSchemas: field.fieldSchemas.map(withoutSortBan) }
}
