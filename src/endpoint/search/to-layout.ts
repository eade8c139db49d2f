import { checkName } from '../../model/arguments.js'
import type { TableSchema } from '../../model/schema.js'
import { refuseVectors } from '../../model/search/checks.js'
import {
  checkSearchLayout,
  type Presorter,
  type SearchFieldInput,
  type SearchLayout,
} from '../../model/search/layout.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import { invalid, nameOf } from '../errors.js'
import { FIELD_TYPES, type IndexSchema, JSON_TYPES, type WireField } from '../wire/messages/search-indexes.js'
import { SORT_MODES, type SorterMessage } from '../wire/messages/search-queries.js'
import type { Decoded } from '../wire/protobuf.js'
import { DEFAULT_ANALYZER, toAnalyzer } from './analyzers.js'
import { choiceOf, fieldOf, needed, orderOf } from './values.js'

export type WireSchema = Decoded<typeof IndexSchema>

/** Fields as Tablestore keeps them: their names trimmed, and the defaults that it describes filled in. */
export function normalizeFields(fields: readonly WireField[], depth = 0): WireField[] {
  if (fields.length > 0) checkSearchLimit('nestingLevels', depth, 'The nesting of the search index')
  checkSearchLimit('fields', fields.length, 'The number of fields in the search index')
  const seen = new Set<string>()
  return fields.map((field) => {
    const fieldName = checkName(fieldOf(field).trim(), 'field')
    if (seen.has(fieldName)) invalid(`Duplicated field name: '${fieldName}'.`)
    seen.add(fieldName)
    return {
      ...field,
      fieldName,
      fieldSchemas: normalizeFields(field.fieldSchemas, depth + 1),
      index: field.index ?? field.fieldSchemas.length === 0,
      isArray: field.isArray ?? false,
      analyzer: field.fieldType === FIELD_TYPES.text ? field.analyzer || DEFAULT_ANALYZER : field.analyzer,
    }
  })
}

/** The layout of a schema whose fields are normalized. Vector fields have no place in it. */
export function toLayout(schema: WireSchema, table: Pick<TableSchema, 'key'>): SearchLayout {
  const layout = {
    fields: toFields(schema.fieldSchemas),
    presort: schema.indexSort?.sorters.map(toPresorter),
    routing: schema.indexSetting?.routingFields,
  }
  return checkSearchLayout(layout, table)
}

export function toFields(fields: readonly WireField[]): SearchFieldInput[] {
  const indexed = fields.filter(({ fieldType }) => fieldType !== FIELD_TYPES.vector)
  if (indexed.length === 0 && fields.length > 0) refuseVectors()
  return indexed.map(toField)
}

/** The paths of the fields that are described, but not indexed. */
export function vectorPaths(fields: readonly WireField[]): string[] {
  return fields.flatMap(({ fieldName, fieldType, fieldSchemas }) =>
    fieldType === FIELD_TYPES.vector
      ? (fieldName as string)
      : vectorPaths(fieldSchemas).map((path) => `${fieldName}.${path}`),
  )
}

function toField(field: WireField): SearchFieldInput {
  const name = fieldOf(field)
  const given = nameOf(FIELD_TYPES, needed(field.fieldType, 'field_type'), 'field type')
  const type = given === 'json' ? (choiceOf(JSON_TYPES, field.jsonType, 'JSON type') ?? 'object') : given
  const source = field.isVirtualField ? toSource(field) : undefined
  // Clients set `index` to false on a parent, and still query its children.
  if (type === 'nested' || type === 'object') return { name, type, source, fields: toFields(field.fieldSchemas) }
  return {
    name,
    type,
    source,
    array: field.isArray,
    index: field.index,
    sortable: field.sortAndAgg,
    ...(type === 'text' && { analyzer: toAnalyzer(field), highlight: field.enableHighlighting ?? false }),
    ...(type === 'date' && field.dateFormats.length > 0 && { formats: field.dateFormats }),
  }
}

function toSource({ fieldName, sourceFieldNames }: WireField): string | undefined {
  if (sourceFieldNames.length !== 1) invalid(`Virtual field '${fieldName}' must have exactly one source field.`)
  return sourceFieldNames[0]
}

function toPresorter({ pkSort, fieldSort }: Decoded<typeof SorterMessage>): Presorter {
  if (pkSort) return { by: 'key', order: orderOf(pkSort) ?? 'asc' }
  if (!fieldSort || fieldSort.nestedFilter || fieldSort.missingField || fieldSort.missingValue?.length)
    invalid('[index_sort] takes only primary key sorters, and field sorters with an order and a mode.')
  const mode = choiceOf(SORT_MODES, fieldSort.mode, 'sort mode')
  return { by: 'field', field: fieldOf(fieldSort), order: orderOf(fieldSort) ?? 'asc', mode }
}
