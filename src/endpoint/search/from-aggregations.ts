import type {
  Aggregation,
  AggregationResult,
  Group,
  GroupBy,
  MetricType,
  NumberRange,
} from '../../model/search/aggregations.js'
import type { Scalar } from '../../model/search/field-values.js'
import type { FieldRef } from '../../model/search/fields.js'
import {
  CompositeGroups,
  CountResult,
  DateGroups,
  DoubleResult,
  FieldGroups,
  FilterGroups,
  GROUP_BY_TYPES,
  GridGroups,
  HistogramGroups,
  METRIC_TYPES,
  type Named,
  PercentilesResult,
  RangeGroups,
  TopRowsResult,
} from '../wire/messages/search-aggregations.js'
import { writeValue } from '../wire/plain-buffer-writer.js'
import type { Decoded } from '../wire/protobuf.js'
import type { RowWriter } from './rows.js'
import type { WireLevel } from './to-aggregations.js'
import { inFieldRange } from './to-groupings.js'

type GroupsResult = Extract<AggregationResult, { groups: unknown }>

/** What Tablestore gives where there was no value to measure. */
const OF_NOTHING: Partial<Record<MetricType, number>> = {
  min: Number.POSITIVE_INFINITY,
  max: Number.NEGATIVE_INFINITY,
  avg: Number.POSITIVE_INFINITY,
}

/** The results of one level, which are in the order of what was `asked`. */
export function fromAggregations(
  asked: readonly Aggregation[],
  results: readonly AggregationResult[],
  rows: RowWriter,
): WireLevel {
  const aggs: Decoded<typeof Named>[] = []
  const groupBys: Decoded<typeof Named>[] = []
  for (const [at, result] of results.entries()) {
    const { name } = result
    if ('groups' in result)
      groupBys.push({ name, type: GROUP_BY_TYPES[result.type], body: groupsBody(asked[at] as GroupBy, result, rows) })
    else aggs.push({ name, type: METRIC_TYPES[result.type], body: metricBody(result, rows) })
  }
  return {
    aggs: aggs.length > 0 ? { items: aggs } : undefined,
    groupBys: groupBys.length > 0 ? { items: groupBys } : undefined,
  }
}

function metricBody(result: Exclude<AggregationResult, GroupsResult>, rows: RowWriter): Uint8Array {
  switch (result.type) {
    case 'topRows':
      return TopRowsResult.encode({ rows: result.rows.map(rows.write) })
    case 'percentiles':
      return PercentilesResult.encode({
        items: result.values.map(({ percentile, value }) => ({
          key: percentile,
          value: writeValue(inTypeOf(result.field, value)),
        })),
      })
    case 'count':
    case 'distinctCount':
      return CountResult.encode({ value: result.value ?? 0 })
    default:
      return DoubleResult.encode({ value: result.value ?? OF_NOTHING[result.type] ?? 0 })
  }
}

function groupsBody(asked: GroupBy, result: GroupsResult, rows: RowWriter): Uint8Array {
  const each = <G extends Group, Own>(groups: readonly G[], own: (group: G) => Own): { groups: Own[] } => ({
    groups: groups.map((group) => ({
      ...own(group),
      rowCount: group.count,
      ...fromAggregations(asked.aggregations ?? [], group.aggregations, rows),
    })),
  })
  switch (result.type) {
    case 'field':
      return FieldGroups.encode(each(result.groups, ({ key }) => ({ key: keyText(result.field, key) })))
    case 'histogram': {
      const groups = result.groups.filter(inFieldRange(asked, result.field))
      return HistogramGroups.encode(
        each(groups, ({ key }) => ({ key: writeValue(inTypeOf(result.field, key as number)) })),
      )
    }
    case 'dateHistogram': {
      const groups = result.groups.filter(inFieldRange(asked, result.field))
      return DateGroups.encode(each(groups, ({ key }) => ({ timestamp: key as number })))
    }
    case 'range':
    case 'distance': {
      // Tablestore sorts ranges of numbers, as the engine does, but keeps distances in the order asked.
      const place = ({ from, to }: NumberRange): number =>
        asked.type === 'distance' ? asked.ranges.findIndex((range) => range.from === from && range.to === to) : 0
      const groups = result.groups.toSorted((a, b) => place(a) - place(b))
      return RangeGroups.encode(each(groups, ({ from, to }) => ({ from, to })))
    }
    case 'filters':
      return FilterGroups.encode(each(result.groups, () => ({})))
    case 'geoGrid':
      return GridGroups.encode(
        each(result.groups, ({ key, topLeft, bottomRight }) => ({ key, cell: { topLeft, bottomRight } })),
      )
    case 'composite':
      return CompositeGroups.encode({
        ...each(result.groups, ({ keys }) => ({
          keys: result.sources.map(({ field }, at) => (keys[at] === undefined ? 'null' : keyText(field, keys[at]))),
          isNullKeys: keys.map((key) => key === undefined),
        })),
        sourceNames: result.sources.map(({ name }) => name),
        nextToken: result.token,
      })
  }
}

/** A measure of a long or a date is an integer, unless a fractional interval has made it otherwise. */
function inTypeOf({ type }: FieldRef, value: number): number | bigint {
  return type === 'double' || !Number.isInteger(value) || Math.abs(value) >= 2 ** 63 ? value : BigInt(value)
}

function keyText({ type }: FieldRef, key: Scalar): string {
  return type === 'double' ? javaDouble(key as number) : String(key)
}

/** As Java prints a double: always with a fraction, and with an exponent outside 0.001 to 10^7. */
function javaDouble(value: number): string {
  const size = Math.abs(value)
  const plain = size === 0 || (size >= 1e-3 && size < 1e7)
  const [digits = '', exponent] = (plain ? String(value) : value.toExponential()).split('e')
  return `${digits}${digits.includes('.') ? '' : '.0'}${exponent ? `E${Number(exponent)}` : ''}`
}
