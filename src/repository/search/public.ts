import type { TableDefinition } from '../definition.js'
import type { AggregationsOf } from './aggregation-types.js'
import type { FieldsOf, SearchIndexName } from './fields.js'
import type { SortOf, WhereOf } from './query-types.js'

export type { AnalyzerSpec } from '../../model/search/analyzers.js'
export type { GeoPoint } from '../../model/search/field-values.js'
export type { FieldType } from '../../model/search/layout.js'
export type { FieldSpec, SearchIndexSpec } from './definition.js'
export type { ParallelScanOptions, SearchHit, SearchOptions, SearchPage } from './options.js'

type IndexOf<Table extends TableDefinition> = SearchIndexName<Table['$shape']>

/** The `where` of a search, as in `SearchWhere<typeof orders, 'recent'>`. */
export type SearchWhere<Table extends TableDefinition, Index extends IndexOf<Table>> = WhereOf<
  FieldsOf<Table['$shape'], Index>
>
/** The `sort` of a search. */
export type SearchSort<Table extends TableDefinition, Index extends IndexOf<Table>> = SortOf<
  FieldsOf<Table['$shape'], Index>
>
/** The `aggregations` of a search. Use it with `as const satisfies`, so that their results keep their types. */
export type SearchAggregations<Table extends TableDefinition, Index extends IndexOf<Table>> = AggregationsOf<
  FieldsOf<Table['$shape'], Index>
>
