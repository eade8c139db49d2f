export type { AnalyzerSpec } from '../../model/search/analyzers.js'
export type { GeoPoint } from '../../model/search/field-values.js'
export type { FieldType } from '../../model/search/layout.js'
export type { FieldSpec, SearchIndexSpec } from './definition.js'
export type {
  ParallelScanOptions,
  SearchAggregations,
  SearchHit,
  SearchOptions,
  SearchPage,
  SearchSort,
  SearchWhere,
} from './options.js'
