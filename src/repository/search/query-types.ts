import type { GeoPoint } from '../../model/search/field-values.js'
import type { FieldType, SortMode, SortOrder } from '../../model/search/layout.js'
import type {
  DistanceSorter,
  FunctionScoreQuery,
  HighlightField,
  NestedQuery,
  ScoreFunction,
} from '../../model/search/query.js'
import type { Value } from '../../model/values.js'
import type { Combinators, FilterName } from '../where.js'
import type { ChildrenOf, Field, Having, NumericType, OrderedType } from './fields.js'

export type Point = GeoPoint | string

interface Common {
  readonly exists?: boolean
  /** Also passes if the field is missing. Without it, a missing field fails every test, `ne` included. */
  readonly orMissing?: boolean
  /** Multiplies this test's score. */
  readonly boost?: number | undefined
}

interface Comparisons<T> extends Common {
  readonly eq?: T
  readonly ne?: T
  readonly in?: readonly T[]
  readonly gt?: T
  readonly gte?: T
  readonly lt?: T
  readonly lte?: T
}

interface Patterns {
  readonly prefix?: string
  readonly suffix?: string
  /** The only operator with syntax: `*` for any text, `?` for one character, and `\` before a plain one. */
  readonly wildcard?: string
}

interface Contains {
  readonly contains?: string
}

interface KeywordTest<T> extends Comparisons<T>, Patterns, Contains {}

/** Patterns apply to single tokens. */
interface TextTest extends Common, Patterns {
  /** Any of this text's tokens, or with `operator: 'and'` all of them. */
  readonly match?: string
  readonly operator?: 'and' | 'or' | undefined
  readonly minimumShouldMatch?: number | undefined
  /** All of this text's tokens, side by side and in order. */
  readonly phrase?: string
}

interface GeoTest extends Common {
  readonly withinBox?: { readonly topLeft: Point; readonly bottomRight: Point }
  readonly withinDistance?: { readonly center: Point; readonly meters: number }
  readonly withinPolygon?: readonly Point[]
}

/** Its parts name the children's fields without the parent's name. */
interface NestedTest<Child extends Field> extends Common, Pick<NestedQuery, 'scoreMode'> {
  /** One child must pass all of this. */
  readonly some?: WhereOf<Child>
  /** Reports the children that passed: by default the 3 that score best. */
  readonly innerHits?: boolean | InnerHitsOf<Child> | undefined
}

interface InnerHitsOf<Child extends Field> {
  readonly sort?: SortOf<Child, '$score'> | undefined
  readonly offset?: number | undefined
  readonly limit?: number | undefined
  readonly highlight?: HighlightOf<Child> | undefined
}

type FuzzyText = { readonly analyzer: 'fuzzy' | { readonly type: 'fuzzy' } }

interface Tests<F extends Field> {
  keyword: F['input'] | KeywordTest<F['input']>
  fuzzyKeyword: this['keyword']
  flattened: this['keyword']
  text: F['spec'] extends FuzzyText ? TextTest & Contains : TextTest
  long: F['input'] | Comparisons<F['input']>
  double: this['long']
  boolean: this['long']
  date: this['long']
  ip: this['long']
  geoPoint: GeoTest
  nested: NestedTest<ChildrenOf<F>>
  object: Common
}

/** Parts of a `where` that weigh rows, or count the tests that they pass. */
interface Weighing<W> {
  /** Tests that need not pass, but raise the score if they do. */
  readonly $prefer?: readonly W[]
  readonly $atLeast?: { readonly count: number; readonly of: readonly W[] }
  readonly $boost?: { readonly by: number; readonly where: W }
  /** Gives every row that passes the same score. Default 1. */
  readonly $constantScore?: { readonly score?: number | undefined; readonly where: W }
}

type FieldTests<F extends Field> = string extends F['path']
  ? { readonly [field: string]: Value | Date | (KeywordTest<Value | Date> & TextTest & GeoTest) | object }
  : { readonly [One in Having<F, FieldType, 'index'> as FilterName<One['path']>]?: Tests<One>[One['type']] }

/** What a search finds. Every entry must pass. */
export type WhereOf<F extends Field> = FieldTests<F> & Combinators<WhereOf<F>> & Weighing<WhereOf<F>>

interface ValueSort<F extends Field> {
  readonly order?: SortOrder | undefined
  /** Which of several values counts. Default: the first in this order. */
  readonly mode?: SortMode | undefined
  /** For a field within a nested one: which children count. It names fields by their whole path. */
  readonly where?: WhereOf<F>
}

interface FieldSort<F extends Field, One extends Field> extends ValueSort<F> {
  /** A row that lacks the field is sorted by `missingField`, else by `missingValue`, else goes here. Default: last. */
  readonly missing?: 'first' | 'last' | undefined
  readonly missingField?: Having<F, One['type'] extends NumericType ? NumericType : One['type']>['path'] | undefined
  readonly missingValue?: One['input'] | undefined
}

interface DistanceSort<F extends Field> extends ValueSort<F>, Pick<DistanceSorter, 'distanceType'> {
  readonly from: Point | readonly Point[]
}

type SorterOf<F extends Field, Special extends string> = {
  readonly [One in Having<F, OrderedType | 'geoPoint'> as One['path']]?: One['type'] extends 'geoPoint'
    ? DistanceSort<F>
    : SortOrder | FieldSort<F, One>
} & { readonly [Name in Special]?: SortOrder }

/** An order of rows, as in `[{ total: 'desc' }, { $score: 'desc' }]`. */
export type SortOf<F extends Field, Special extends string = '$score' | '$key'> = readonly SorterOf<F, Special>[]

type HighlightSettings = Omit<HighlightField, 'field'>

export type HighlightOf<F extends Field> = {
  readonly [Path in Having<F, 'text', 'highlight'>['path']]?: boolean | HighlightSettings | undefined
}

type SettingsOf<Type> = Omit<ScoreFunction & { readonly type: Type }, 'type' | 'field' | 'filter' | 'origin'>
type Decay<One extends Field> = One extends unknown
  ? { readonly field: One['path']; readonly origin: One['input'] }
  : never

/** A function's value is multiplied by its `weight`, and counts only for the rows that pass its `where`. */
type FunctionOf<F extends Field> = { readonly where?: WhereOf<F>; readonly weight?: number | undefined } & (
  | { readonly type: 'weight' | 'random' }
  | ({ readonly type: 'fieldValue'; readonly field: Having<F, NumericType>['path'] } & SettingsOf<'fieldValue'>)
  | ({ readonly type: 'decay' } & Decay<Having<F, NumericType | 'date' | 'geoPoint'>> & SettingsOf<'decay'>)
)

/** Changes each match's score by functions of its fields. */
export interface ScoringOf<F extends Field> extends Omit<FunctionScoreQuery, 'type' | 'query' | 'functions'> {
  readonly functions: readonly FunctionOf<F>[]
}
