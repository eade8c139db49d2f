import type { DateInterval, DateUnit, NumberRange } from '../../model/search/aggregations.js'
import type { GeoPoint } from '../../model/search/field-values.js'
import type { FieldType, SortOrder } from '../../model/search/layout.js'
import type { Flatten } from '../shape.js'
import type { Field, FieldAt, Having, NumericType, OrderedType } from './fields.js'
import type { Point, SortOf, WhereOf } from './query-types.js'

type Path<F extends Field, Type extends FieldType> = Having<F, Type>['path']
type Moment = Date | string | number | bigint
type Measurable = NumericType | 'date'

/** `missing` stands in for an absent value. Without it, the row is passed over. */
interface Missing<T = Moment | boolean | GeoPoint> {
  readonly missing?: T | undefined
}

interface Grouped<F extends Field> {
  /** What to work out for each group. */
  readonly aggregations?: AggregationsOf<F> | undefined
}

interface Ordered {
  /** The fewest rows that a group must have. Default 1. With 0, a histogram fills its gaps with empty groups. */
  readonly minCount?: number | undefined
  /** By `$key`, `$count` or one of the groups' own metrics, as in `[{ revenue: 'desc' }]`. */
  readonly sort?: readonly { readonly [by: string]: SortOrder | undefined }[] | undefined
}

interface Sized {
  /** The most groups to return. Default 10. */
  readonly size?: number | undefined
}

/** Only the groups that reach into `min` to `max`. */
interface Bounded<T> extends Missing<T> {
  readonly min?: T | undefined
  readonly max?: T | undefined
}

interface ByField<F extends Field> {
  readonly groupBy: Path<F, OrderedType>
}

interface ByNumber<F extends Field> {
  readonly histogram: Path<F, NumericType>
  readonly interval: number
}

interface ByDate<F extends Field> {
  readonly dateHistogram: Path<F, 'date'>
  readonly interval: DateUnit | DateInterval
  /** In milliseconds. */
  readonly offset?: number | undefined
  /** `+08:00` or `Asia/Shanghai`. Default: UTC. */
  readonly timeZone?: string | undefined
}

type Source<F extends Field> = (ByField<F> | ByNumber<F> | ByDate<F>) & { readonly order?: SortOrder | undefined }

type MetricOf<F extends Field> =
  | ({ readonly min: Path<F, Measurable> } & Missing<Moment>)
  | ({ readonly max: Path<F, Measurable> } & Missing<Moment>)
  | ({ readonly avg: Path<F, NumericType> } & Missing<number>)
  | ({ readonly sum: Path<F, NumericType> } & Missing<number>)
  | { readonly count: Path<F, OrderedType | 'geoPoint'> }
  | ({ readonly distinctCount: Path<F, OrderedType | 'geoPoint'> } & Missing)
  | ({ readonly percentiles: Path<F, Measurable>; readonly at: readonly number[] } & Missing<Moment>)
  | { readonly topRows: number; readonly sort?: SortOf<F> | undefined }

type GroupByOf<F extends Field> =
  | (ByField<F> & Ordered & Sized & Missing)
  | (ByNumber<F> & Ordered & Bounded<number> & { readonly offset?: number | undefined })
  | (ByDate<F> & Ordered & Bounded<Moment>)
  | { readonly range: Path<F, NumericType>; readonly ranges: readonly NumberRange[] }
  | { readonly distance: Path<F, 'geoPoint'>; readonly origin: Point; readonly ranges: readonly NumberRange[] }
  | { readonly filters: { readonly [name: string]: WhereOf<F> } }
  | ({ readonly geoGrid: Path<F, 'geoPoint'>; readonly precision: number } & Sized)
  | ({ readonly composite: { readonly [name: string]: Source<F> }; readonly cursor?: string | undefined } & Sized)

/** Metrics and group-bys, under the names that their results get. */
export interface AggregationsOf<F extends Field> {
  readonly [name: string]: MetricOf<F> | (GroupByOf<F> & Grouped<F>)
}

type Measure<One extends Field> = One extends { type: Measurable }
  ? One['type'] extends 'date'
    ? Date
    : number
  : never

type KeyOf<F extends Field, Item> = Item extends { readonly groupBy: infer Name }
  ? FieldAt<Having<F, OrderedType>, Name>['output']
  : Item extends { readonly histogram: string }
    ? number
    : Date

type GroupOf<F extends Field, Row, Item, Identity> = Flatten<
  Identity & { count: number } & (Item extends { readonly aggregations: infer Inner }
      ? AggregationResults<F, Row, Inner>
      : unknown)
>

type GroupsOf<F extends Field, Row, Item> = Item extends { readonly ranges: unknown }
  ? GroupOf<F, Row, Item, { from: number; to: number }>[]
  : Item extends { readonly filters: infer Filters }
    ? { -readonly [Name in keyof Filters]: GroupOf<F, Row, Item, unknown> }
    : Item extends { readonly geoGrid: string }
      ? GroupOf<F, Row, Item, { key: string; topLeft: GeoPoint; bottomRight: GeoPoint }>[]
      : Item extends { readonly composite: infer Sources }
        ? {
            groups: GroupOf<
              F,
              Row,
              Item,
              { key: { -readonly [Name in keyof Sources]: KeyOf<F, Sources[Name]> | undefined } }
            >[]
            cursor: string | undefined
          }
        : GroupOf<F, Row, Item, { key: KeyOf<F, Item> }>[]

type ResultOf<F extends Field, Row, Item> = Item extends { readonly interval: unknown }
  ? GroupsOf<F, Row, Item>
  : Item extends { readonly sum: string } | { readonly count: string } | { readonly distinctCount: string }
    ? number
    : Item extends { readonly min: infer Name } | { readonly max: infer Name } | { readonly avg: infer Name }
      ? Measure<FieldAt<F, Name>> | undefined
      : Item extends { readonly percentiles: infer Name; readonly at: readonly (infer At extends number)[] }
        ? { [Percentile in At]: Measure<FieldAt<F, Name>> | undefined }
        : Item extends { readonly topRows: number }
          ? Row[]
          : GroupsOf<F, Row, Item>

/** What a search gives for the aggregations that it asked for. */
export type AggregationResults<F extends Field, Row, Asked> = string extends keyof Asked
  ? Record<string, unknown>
  : { -readonly [Name in keyof Asked]: ResultOf<F, Row, Asked[Name]> } & {}
