import type { Presorter, SearchField, SearchLayout } from '../../model/search/layout.js'
import { FIELD_TYPES, JSON_TYPES, type WireField } from '../wire/messages/search-indexes.js'
import { SORT_MODES, SORT_ORDERS, type SorterMessage } from '../wire/messages/search-queries.js'
import type { Decoded } from '../wire/protobuf.js'
import { toAnalyzerParameter } from './analyzers.js'
import type { WireSchema } from './to-layout.js'

/** A layout in Tablestore's terms. */
export function fromLayout(layout: SearchLayout): WireSchema {
  return {
    fieldSchemas: layout.fields.map(fromField),
    indexSetting: { numberOfShards: layout.shards, routingFields: layout.routing },
    indexSort: { sorters: isPresorted(layout) ? layout.presort.map(fromPresorter) : [] },
  }
}

/** Tablestore presorts no index that has a nested field. The typed API can, by asking for any order but the default. */
export function isPresorted({ fields, presort: [first] }: SearchLayout): boolean {
  return first?.by !== 'key' || first.order !== 'asc' || !hasNested(fields)
}

function hasNested(fields: readonly SearchField[]): boolean {
  return fields.some((field) => field.type === 'nested' || hasNested(field.fields ?? []))
}

function fromField({ name, type, analyzer, source, fields = [], ...field }: SearchField): WireField {
  return {
    fieldName: name,
    fieldType: FIELD_TYPES[type === 'object' ? 'json' : type],
    jsonType: type === 'object' ? JSON_TYPES.object : undefined,
    fieldSchemas: fields.map(fromField),
    index: field.index,
    sortAndAgg: field.sortable,
    isArray: field.array,
    analyzer: analyzer?.type,
    analyzerParameter: analyzer && toAnalyzerParameter(analyzer),
    enableHighlighting: field.highlight,
    isVirtualField: source !== undefined,
    sourceFieldNames: source === undefined ? [] : [source],
    dateFormats: field.formats ?? [],
  }
}

function fromPresorter(sorter: Presorter): Decoded<typeof SorterMessage> {
  const order = SORT_ORDERS[sorter.order]
  if (sorter.by === 'key') return { pkSort: { order } }
  return { fieldSort: { fieldName: sorter.field, order, mode: sorter.mode && SORT_MODES[sorter.mode] } }
}
