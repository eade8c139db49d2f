import { type GroupBy, type Grouping, type GroupSorter, intervalMillis } from '../../model/search/aggregations.js'
import { toEpochMillis } from '../../model/search/dates.js'
import { type Scalar, toScalar } from '../../model/search/field-values.js'
import type { FieldRef } from '../../model/search/fields.js'
import { invalid } from '../errors.js'
import {
  GroupByDateHistogram,
  GroupByField,
  GroupByHistogram,
  type GroupBySort,
} from '../wire/messages/search-aggregations.js'
import type { Decoded, Int64 } from '../wire/protobuf.js'
import type { WithLevel } from './to-aggregations.js'
import { fieldOf, needed, orderOf, toInterval, toMillis, toOperand } from './values.js'

type ByKey = Extract<GroupBy, Grouping>

interface WireGrouping {
  readonly fieldName?: string
  readonly missing?: Uint8Array
  readonly minDocCount?: Int64
  readonly sort?: Decoded<typeof GroupBySort>
}

export function isGrouping(type: string): type is Grouping['type'] {
  return type === 'field' || type === 'histogram' || type === 'dateHistogram'
}

/** Translates a group-by whose groups have keys. */
export function toGrouping(type: Grouping['type'], body: Uint8Array): WithLevel<ByKey> {
  if (type === 'field') {
    const item = GroupByField.decode(body)
    return [{ type, ...common(item), size: item.size }, item]
  }
  if (type === 'histogram') {
    const item = GroupByHistogram.decode(body)
    const interval = needed(toNumber(item.interval, 'interval'), 'interval')
    const offset = toNumber(item.offset, 'offset')
    const [min, max] = [item.fieldRange?.min, item.fieldRange?.max].map((bound) => toNumber(bound, 'field_range'))
    return [{ type, ...common(item), interval, offset, min, max }, item]
  }
  const item = GroupByDateHistogram.decode(body)
  const grouping = {
    type,
    ...common(item),
    interval: toInterval(needed(item.interval, 'interval')),
    offset: toMillis(item.offset),
    timeZone: item.timeZone || undefined,
    min: toOperand(item.fieldRange?.min),
    max: toOperand(item.fieldRange?.max),
  }
  return [grouping, item]
}

/**
 * The engine gives every group of a histogram that reaches into its range. Tablestore leaves out one of numbers that
 * begins below it, and one of dates that begins after its end, once that is rounded down without the offset.
 */
export function inFieldRange(asked: GroupBy, field: FieldRef): (group: { readonly key: Scalar }) => boolean {
  if (asked.type === 'histogram' && asked.min !== undefined) return ({ key }) => Number(key) >= Number(asked.min)
  if (asked.type !== 'dateHistogram' || !asked.offset || asked.offset < 0) return () => true
  const end = toScalar(field, asked.max, true) as bigint | undefined
  const shift = intervalMillis(asked.interval) - asked.offset
  return ({ key }) => end === undefined || Number(key) + shift <= toEpochMillis(end)
}

function common(item: WireGrouping): Pick<ByKey, 'field' | 'missing' | 'minCount' | 'sort'> {
  return {
    field: fieldOf(item),
    missing: toOperand(item.missing),
    minCount: item.minDocCount === undefined ? undefined : Number(item.minDocCount),
    sort: item.sort?.sorters.flatMap(({ groupKeySort, rowCountSort, subAggSort }): GroupSorter | never[] => {
      if (groupKeySort) return { by: 'key', order: orderOf(groupKeySort) }
      if (rowCountSort) return { by: 'count', order: orderOf(rowCountSort) }
      return subAggSort ? { by: 'aggregation', name: subAggSort.subAggName ?? '', order: orderOf(subAggSort) } : []
    }),
  }
}

function toNumber(bytes: Uint8Array | undefined, what: string): number | undefined {
  const value = toOperand(bytes)
  if (value === undefined) return undefined
  return typeof value === 'number' || typeof value === 'bigint'
    ? Number(value)
    : invalid(`[group_by_histogram.${what}] must be an integer or a double`)
}
