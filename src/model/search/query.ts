// Each of these types has two forms. A request names fields by path and gives any operand. Once it is checked against
// a layout, it holds the fields themselves, and values as those fields hold them.
import type { GeoPoint, Scalar } from './field-values.js'
import type { FieldRef, Operand } from './fields.js'
import type { SortMode, SortOrder } from './layout.js'

export interface Requested {
  readonly field: string
  readonly value: Operand
  /** Also as `'lat,lon'`. */
  readonly point: GeoPoint | string
}

export interface Checked {
  readonly field: FieldRef
  readonly value: Scalar
  readonly point: GeoPoint
}

export type Form = Requested | Checked
/** Its properties may be left out, or be `undefined`. */
export type Optional<T> = { readonly [Name in keyof T]?: T[Name] | undefined }

export const NESTED_SCORE_MODES = ['none', 'avg', 'max', 'sum', 'min'] as const
export const FUNCTION_SCORE_MODES = ['multiply', 'sum', 'avg', 'first', 'max', 'min'] as const
export const COMBINE_MODES = ['multiply', 'sum', 'avg', 'replace', 'max', 'min'] as const
export const DECAY_CURVES = ['gauss', 'exp', 'linear'] as const
export const MODIFIERS = [
  'none',
  'log',
  'log1p',
  'log2p',
  'ln',
  'ln1p',
  'ln2p',
  'square',
  'sqrt',
  'reciprocal',
] as const

/** A test of one field. One that lies in a nested field passes if any child does, unless a `nested` query is around it. */
export type FieldQuery<F extends Form = Requested> = { readonly field: F['field'] } & (
  | { readonly type: 'exists' }
  | { readonly type: 'term'; readonly value: F['value'] }
  | { readonly type: 'terms'; readonly values: readonly F['value'][] }
  | ({ readonly type: 'range' } & Optional<Record<'gt' | 'gte' | 'lt' | 'lte', F['value']>>)
  /** Only a wildcard has syntax: `*`, `?`, and a backslash that makes the next character plain. */
  | { readonly type: 'prefix' | 'suffix' | 'contains' | 'wildcard' | 'phrase'; readonly text: string }
  | ({ readonly type: 'match'; readonly text: string } & Optional<{
      operator: 'and' | 'or'
      minimumShouldMatch: number
    }>)
  | { readonly type: 'geoBox'; readonly topLeft: F['point']; readonly bottomRight: F['point'] }
  | { readonly type: 'geoDistance'; readonly center: F['point']; readonly meters: number }
  | { readonly type: 'geoPolygon'; readonly points: readonly F['point'][] }
)

/** `minimumShouldMatch` is 1 by default if there is `should` but neither `must` nor `filter`, and otherwise 0. */
export interface BoolQuery<F extends Form = Requested> {
  readonly type: 'bool'
  readonly must?: readonly Query<F>[] | undefined
  /** As `must`, but adding nothing to the score. */
  readonly filter?: readonly Query<F>[] | undefined
  readonly should?: readonly Query<F>[] | undefined
  readonly mustNot?: readonly Query<F>[] | undefined
  readonly minimumShouldMatch?: number | undefined
}

export interface NestedQuery<F extends Form = Requested> {
  readonly type: 'nested'
  readonly field: F['field']
  /** It names subfields by their whole path. */
  readonly query: Query<F>
  readonly scoreMode?: (typeof NESTED_SCORE_MODES)[number] | undefined
  /** Reports the children that matched: by default the 3 that score best. */
  readonly innerHits?: InnerHits<F> | undefined
}

export interface InnerHits<F extends Form = Requested> {
  readonly sort?: readonly Sorter<F>[] | undefined
  readonly offset?: number | undefined
  readonly limit?: number | undefined
  readonly highlight?: Highlight<F> | undefined
}

export interface FunctionScoreQuery<F extends Form = Requested> {
  readonly type: 'functionScore'
  readonly query: Query<F>
  readonly functions: readonly ScoreFunction<F>[]
  /** How the functions' values combine, and then how theirs combines with the query's score. Default: multiply. */
  readonly scoreMode?: (typeof FUNCTION_SCORE_MODES)[number] | undefined
  readonly combineMode?: (typeof COMBINE_MODES)[number] | undefined
  /** Drops the rows whose final score is lower. */
  readonly minScore?: number | undefined
  /** Caps the functions' combined value. */
  readonly maxScore?: number | undefined
}

export type ScoreFunction<F extends Form = Requested> = {
  readonly weight?: number | undefined
  readonly filter?: Query<F> | undefined
} & (
  | { readonly type: 'weight' | 'random' }
  /** Without `missing`, it does not apply to a row that lacks the field. */
  | ({ readonly type: 'fieldValue'; readonly field: F['field'] } & Optional<{
      factor: number
      modifier: (typeof MODIFIERS)[number]
      missing: number
    }>)
  /** `scale` and `offset` are metres for a point, and milliseconds for a date. */
  | ({
      readonly type: 'decay'
      readonly field: F['field']
      readonly origin: F['value']
      readonly scale: number
    } & Optional<{
      curve: (typeof DECAY_CURVES)[number]
      offset: number
      decay: number
      mode: SortMode | 'sum'
    }>)
)

/** `boost` multiplies a query's score. A `vector` query is always refused. */
export type Query<F extends Form = Requested> = { readonly boost?: number | undefined } & (
  | { readonly type: 'all' | 'none' | 'vector' }
  | FieldQuery<F>
  | BoolQuery<F>
  | NestedQuery<F>
  | FunctionScoreQuery<F>
  | { readonly type: 'constantScore'; readonly filter: Query<F> }
)

interface ValueSorter<F extends Form> {
  readonly field: F['field']
  readonly mode?: SortMode | undefined
  /** For a field in a nested one: which children count. */
  readonly filter?: Query<F> | undefined
}

export interface FieldSorter<F extends Form = Requested> extends ValueSorter<F> {
  readonly by: 'field'
  /** A row that lacks the field is sorted by `missingField`, else by `missingValue`, else goes here. Default: last. */
  readonly missing?: 'first' | 'last' | undefined
  readonly missingField?: F['field'] | undefined
  readonly missingValue?: F['value'] | undefined
}

export interface DistanceSorter<F extends Form = Requested> extends ValueSorter<F> {
  readonly by: 'distance'
  readonly points: readonly F['point'][]
  readonly distanceType?: 'arc' | 'plane' | undefined
}

/** The default order is ascending, except by score. `doc` is whichever order is cheapest. */
export type Sorter<F extends Form = Requested> = { readonly order?: SortOrder | undefined } & (
  | { readonly by: 'key' | 'score' | 'doc' }
  | FieldSorter<F>
  | DistanceSorter<F>
)

export interface HighlightField<F extends Form = Requested> {
  readonly field: F['field']
  /** The most fragments to return. Default 5; 0 gives the whole text. */
  readonly fragments?: number | undefined
  /** About how many characters a fragment has. Default 100. */
  readonly fragmentSize?: number | undefined
  /** Default `<em>` and `</em>`. */
  readonly preTag?: string | undefined
  readonly postTag?: string | undefined
  readonly order?: 'position' | 'score' | undefined
  /** Default `html`, which escapes the text around the tags. */
  readonly encoder?: 'html' | 'plain' | undefined
}

export interface Highlight<F extends Form = Requested> {
  readonly fields: readonly HighlightField<F>[]
  /** For the fields that give none. */
  readonly encoder?: HighlightField['encoder']
}

/** The queries directly within `query` that can make a row match. */
export function positiveParts<F extends Form>(query: Query<F>): readonly Query<F>[] {
  switch (query.type) {
    case 'bool':
      return [...(query.must ?? []), ...(query.filter ?? []), ...(query.should ?? [])]
    case 'nested':
    case 'functionScore':
      return [query.query]
    case 'constantScore':
      return [query.filter]
    default:
      return []
  }
}
