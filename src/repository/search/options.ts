import type { SearchCallOptions } from '../../engine/search/index-search.js'
import type { ScanPart } from '../../model/search/scan.js'
import type { Projection, RangeOptions, Selected } from '../options.js'
import type { Shape } from '../shape.js'
import type { AggregationResults, AggregationsOf } from './aggregation-types.js'
import type { ChildrenOf, Field, FieldsOf, Having, SearchIndexName } from './fields.js'
import type { HighlightOf, ScoringOf, SortOf, WhereOf } from './query-types.js'

interface Matching<S extends Shape, Index extends SearchIndexName<S>, Columns>
  extends SearchCallOptions,
    Pick<RangeOptions<S>, 'onInvalidRow'> {
  /** Default: every row. */
  readonly where?: WhereOf<FieldsOf<S, Index>>
  /** The columns to return, indexed or not. Default: all. */
  readonly columns?: Columns
}

export interface SearchOptions<
  S extends Shape,
  Index extends SearchIndexName<S>,
  Columns extends Projection<S> = Projection<S>,
  Total extends boolean | number | undefined = boolean | number | undefined,
  Aggregations = AggregationsOf<FieldsOf<S, Index>>,
> extends Matching<S, Index, Columns> {
  /** Default: the index's presort, never relevance. The key breaks ties. */
  readonly sort?: SortOf<FieldsOf<S, Index>> | undefined
  /** Default 10, at most 1,000. With 0, only the total and the aggregations come back. */
  readonly limit?: number | undefined
  readonly offset?: number | undefined
  /** Goes on where a page ended, at any depth. */
  readonly cursor?: string | undefined
  /** Counts the matches: all of them exactly, or up to a number. */
  readonly total?: Total
  /** Gives each hit its score, even if the sort does not need it. */
  readonly scores?: boolean | undefined
  readonly scoring?: ScoringOf<FieldsOf<S, Index>> | undefined
  /** Only the first row for each value of this field. The total and the aggregations still see all rows. */
  readonly collapse?: Having<FieldsOf<S, Index>, 'keyword' | 'long' | 'double' | 'date'>['path'] | undefined
  readonly highlight?: HighlightOf<FieldsOf<S, Index>> | undefined
  // The type is inferred from the first branch and checked against the second, which catches a misspelt name.
  readonly aggregations?: [Aggregations] extends [never] ? Aggregations : AggregationsOf<FieldsOf<S, Index>> | undefined
}

/** Why a row, or a child of a nested field, matched. */
interface Explained<F extends Field> {
  readonly score: number | undefined
  /** Fragments of HTML, for the fields that have any. */
  readonly highlights: { readonly [Path in Having<F, 'text', 'highlight'>['path']]?: string[] }
  readonly innerHits: { readonly [One in Having<F, 'nested', 'index'> as One['path']]?: InnerHit<ChildrenOf<One>>[] }
}

interface InnerHit<F extends Field> extends Explained<F> {
  /** The child's position in its array. */
  readonly offset: number
  /** The same, after the position of each nested child above it. */
  readonly offsets: readonly number[]
}

export interface SearchHit<S extends Shape, Index extends SearchIndexName<S>, Row = S['row']>
  extends Explained<FieldsOf<S, Index>> {
  readonly row: Row
}

export interface SearchPage<
  S extends Shape,
  Index extends SearchIndexName<S>,
  Columns extends Projection<S> = undefined,
  Total = boolean,
  Aggregations = Record<never, never>,
> {
  readonly rows: Selected<S, Columns>[]
  /** The same rows, each with its score, highlights and inner hits. */
  readonly hits: SearchHit<S, Index, Selected<S, Columns>>[]
  readonly total: Total extends true | number ? number : undefined
  /** Pass it with the same options for the next page. `undefined` after the last row, and with `collapse`. */
  readonly cursor: string | undefined
  readonly aggregations: AggregationResults<FieldsOf<S, Index>, Selected<S, Columns>, Aggregations>
}

export interface ParallelScanOptions<
  S extends Shape,
  Index extends SearchIndexName<S>,
  Columns extends Projection<S> = Projection<S>,
> extends Matching<S, Index, Columns> {
  /** How many pages are fetched at once, up to 64. Default 2. */
  readonly parallel?: number | undefined
  /** Only this share of the matches, so that several processes can divide the work. */
  readonly part?: ScanPart
  /** Reads the index as it was at the start. Such a scan fails with `SCAN_EXPIRED` if the index is rebuilt. */
  readonly snapshot?: boolean | undefined
}
