import { DateTime } from 'luxon'
import type { Row } from '../rows.js'
import type { GeoPoint, Scalar } from './field-values.js'
import type { FieldRef } from './fields.js'
import type { SortOrder } from './layout.js'
import type { Form, Optional, Query, Requested, Sorter } from './query.js'

export const METRICS = ['min', 'max', 'avg', 'sum', 'count', 'distinctCount'] as const
export type MetricType = (typeof METRICS)[number]

export const DATE_UNITS = [
  'year',
  'quarter',
  'month',
  'week',
  'day',
  'hour',
  'minute',
  'second',
  'millisecond',
] as const
export type DateUnit = (typeof DATE_UNITS)[number]

export interface DateInterval {
  readonly count: number
  readonly unit: DateUnit
}

/** From `from` up to but not including `to`. An end that is left out, or infinite, is open. */
export type NumberRange = Optional<{ from: number; to: number }>

/** Orders groups. `aggregation` names one of the group's own metrics. The default order is ascending. */
export type GroupSorter = { readonly order?: SortOrder | undefined } & (
  | { readonly by: 'key' | 'count' }
  | { readonly by: 'aggregation'; readonly name: string }
)

/** `missing` stands in for an absent value. Without it, the row is passed over. */
interface OnField<F extends Form> {
  readonly field: F['field']
  readonly missing?: F['value'] | undefined
}

interface Ordered {
  /** The fewest rows that a group must have. Default 1. With 0, a histogram fills its gaps with empty groups. */
  readonly minCount?: number | undefined
  readonly sort?: readonly GroupSorter[] | undefined
}

/** The ways to group rows that also serve as the sources of a composite. */
export type Grouping<F extends Form = Requested> = OnField<F> &
  (
    | { readonly type: 'field' }
    | { readonly type: 'histogram'; readonly interval: number; readonly offset?: number | undefined }
    | {
        readonly type: 'dateHistogram'
        readonly interval: DateInterval
        /** In milliseconds. */
        readonly offset?: number | undefined
        /** `+08:00` or `Asia/Shanghai`. Default: UTC. */
        readonly timeZone?: string | undefined
      }
  )

export type Metric<F extends Form = Requested> =
  | ({ readonly type: MetricType } & OnField<F>)
  | ({ readonly type: 'percentiles'; readonly percentiles: readonly number[] } & OnField<F>)
  | ({ readonly type: 'topRows' } & Optional<{ limit: number; sort: readonly Sorter<F>[]; tieBreak: boolean }>)

export type GroupBy<F extends Form = Requested> = {
  readonly aggregations?: readonly Aggregation<F>[] | undefined
} /** By field, the `size` (10) largest groups come first. A histogram gives, by key, the groups that reach into `min` to `max`. */ & (
  | (Grouping<F> & Ordered & Optional<{ size: number; min: F['value']; max: F['value'] }>)
  | { readonly type: 'range'; readonly field: F['field']; readonly ranges: readonly NumberRange[] }
  | {
      readonly type: 'distance'
      readonly field: F['field']
      readonly origin: F['point']
      readonly ranges: readonly NumberRange[]
    }
  | { readonly type: 'filters'; readonly filters: readonly Query<F>[] }
  | {
      readonly type: 'geoGrid'
      readonly field: F['field']
      readonly precision: number
      readonly size?: number | undefined
    }
  | ({
      readonly type: 'composite'
      readonly sources: readonly (Grouping<F> & { readonly name: string; readonly order?: SortOrder | undefined })[]
    } & Optional<{ size: number; token: string }>)
)

/** A metric or a group-by. Among the metrics of one level, and among its group-bys, names are unique. */
export type Aggregation<F extends Form = Requested> = { readonly name: string } & (Metric<F> | GroupBy<F>)

/** Some rows, or for a field within a nested one some children, and their own aggregations in the order asked. */
export interface Group {
  readonly count: number
  readonly aggregations: readonly AggregationResult[]
}

/** Metrics are doubles, as in Tablestore. Every date, be it a key or a value, is in epoch milliseconds. */
export type AggregationResult = {
  readonly name: string
} /** `value` is `undefined` for the min, max or avg of nothing. */ & (
  | { readonly type: MetricType; readonly field: FieldRef; readonly value: number | undefined }
  /** By rising percentile; empty if there are no values. Those of a long or a date are whole. */
  | {
      readonly type: 'percentiles'
      readonly field: FieldRef
      readonly values: readonly { readonly percentile: number; readonly value: number }[]
    }
  | { readonly type: 'topRows'; readonly rows: readonly Pick<Row, 'key' | 'cells'>[] }
  /** A long field's key is a `bigint`, except in a histogram. */
  | {
      readonly type: Grouping['type']
      readonly field: FieldRef
      readonly groups: readonly (Group & { readonly key: Scalar })[]
    }
  /** By rising `from`, then `to`. Open ends are infinite. */
  | {
      readonly type: 'range' | 'distance'
      readonly groups: readonly (Group & { readonly from: number; readonly to: number })[]
    }
  | { readonly type: 'filters'; readonly groups: readonly Group[] }
  | {
      readonly type: 'geoGrid'
      readonly groups: readonly (Group & {
        readonly key: string
        readonly topLeft: GeoPoint
        readonly bottomRight: GeoPoint
      })[]
    }
  | {
      readonly type: 'composite'
      readonly sources: readonly { readonly name: string; readonly type: Grouping['type']; readonly field: FieldRef }[]
      /** A key is `undefined` for the rows that lack its field. */
      readonly groups: readonly (Group & { readonly keys: readonly (Scalar | undefined)[] })[]
      /** Set while groups remain. */
      readonly token: string | undefined
    }
)

const DAY = 86_400_000
/** The most milliseconds in each unit, a change of the clocks aside. */
const UNIT_MILLIS: Record<DateUnit, number> = {
  year: 366 * DAY,
  quarter: 92 * DAY,
  month: 31 * DAY,
  week: 7 * DAY,
  day: DAY,
  hour: 3_600_000,
  minute: 60_000,
  second: 1000,
  millisecond: 1,
}
const GEOHASH_DIGITS = '0123456789bcdefghjkmnpqrstuvwxyz'

export function intervalMillis({ count, unit }: DateInterval): number {
  return count * UNIT_MILLIS[unit]
}

/** Whether an interval is as long as the calendar makes it, rather than a fixed number of milliseconds. */
export function followsCalendar({ count, unit }: DateInterval): boolean {
  return count === 1 && UNIT_MILLIS[unit] >= DAY
}

/** Where the group after the one at `key` starts. */
export function intervalEnd(histogram: Exclude<Grouping<Form>, { type: 'field' }>, key: number): number {
  if (histogram.type === 'histogram') return key + histogram.interval
  const { interval, offset = 0, timeZone = 'UTC' } = histogram
  if (!followsCalendar(interval)) return key + intervalMillis(interval)
  const start = DateTime.fromMillis(key - offset, { zone: timeZone.replace(/^[+-]/, 'UTC$&') })
  return start.plus({ [interval.unit]: 1 }).toMillis() + offset
}

export function isMetric(type: string): type is MetricType {
  return METRICS.includes(type as MetricType)
}

/** The corners of a geohash's cell. Its bits halve the longitudes and the latitudes in turn. */
export function geohashCell(geohash: string): { topLeft: GeoPoint; bottomRight: GeoPoint } {
  const lon = { low: -180, high: 180 }
  const lat = { low: -90, high: 90 }
  const bits = Array.from(geohash, (digit) => GEOHASH_DIGITS.indexOf(digit).toString(2).padStart(5, '0')).join('')
  for (const [at, bit] of [...bits].entries()) {
    const axis = at % 2 === 0 ? lon : lat
    axis[bit === '1' ? 'low' : 'high'] = (axis.low + axis.high) / 2
  }
  return { topLeft: { lat: lat.high, lon: lon.low }, bottomRight: { lat: lat.low, lon: lon.high } }
}
