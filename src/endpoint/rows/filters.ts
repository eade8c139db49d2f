import { checkName } from '../../model/arguments.js'
import { hasCode } from '../../model/errors.js'
import { type ColumnTest, compileExtraction, type Filter } from '../../model/filter.js'
import { LIMITS } from '../../model/limits.js'
import type { ColumnRange } from '../../model/rows.js'
import { checkValue, type Value } from '../../model/values.js'
import { invalid, nameOf } from '../errors.js'
import {
  CAST_TYPES,
  COMBINATORS,
  COMPARATORS,
  ColumnPaginationFilter,
  CompositeColumnValueFilter,
  FILTER_TYPES,
  FilterMessage,
  SingleColumnValueFilter,
} from '../wire/messages/filters.js'
import type { WireValue } from '../wire/plain-buffer.js'
import { readValue } from '../wire/plain-buffer-reader.js'
import type { Decoded, Message } from '../wire/protobuf.js'
import { checkLength, variantOf } from './keys.js'

/** Composites count too, so this also bounds the depth. */
const MAX_NODES = 32

/** A read's filter: a test of rows, or a page of each row's columns. */
export function toReadFilter(bytes: Uint8Array): { filter?: Filter; page?: ColumnRange } {
  const node = decode(FilterMessage, bytes)
  if (node.type !== FILTER_TYPES.pagination) return { filter: toTree(node, { nodes: 0 }) }
  const { offset, limit } = decode(ColumnPaginationFilter, node.filter)
  if (offset < 0) invalid('Offset in ColumnPaginationFilter must be greater than or equal to 0.')
  if (limit <= 0) invalid('Limit in ColumnPaginationFilter must be greater than 0.')
  return { page: { offset, limit } }
}

export function toColumnCondition(bytes: Uint8Array): Filter {
  return toTree(decode(FilterMessage, bytes), { nodes: 0 })
}

/** Checks an attribute's value, and copies it. */
export function toAttributeValue(column: string, value: WireValue | undefined): Value {
  if (value === undefined) invalid(`The value of attribute column: '${column}' is missing.`)
  if (typeof value === 'symbol') invalid(`${variantOf(value)} is an invalid type for the attribute column.`)
  if (typeof value === 'number' && !Number.isFinite(value))
    invalid(`${Number.isNaN(value) ? 'NaN' : 'Infinity'} can't be set to double value.`)
  checkLength('attribute', column, value, LIMITS.valueBytes)
  return typeof value === 'object' ? checkValue(value, column) : value
}

function toTree({ type, filter }: Decoded<typeof FilterMessage>, count: { nodes: number }): Filter {
  if (++count.nodes > MAX_NODES) invalid(`The count of filter exceeds the max: ${MAX_NODES}.`)
  const shape = nameOf(FILTER_TYPES, type, 'filter type')
  if (shape === 'single') return toTest(decode(SingleColumnValueFilter, filter))
  if (shape === 'pagination') invalid('ColumnPaginationFilter can only be the whole filter of a read.')
  const { combinator, subFilters } = decode(CompositeColumnValueFilter, filter)
  const kind = nameOf(COMBINATORS, combinator, 'logical operator')
  const filters = subFilters.map((node) => toTree(node, count))
  if (kind === 'not') {
    if (filters.length !== 1) invalid('Invalid NOT operator: the number of sub-filters must be 1.')
    return { kind, filter: filters[0] as Filter }
  }
  if (filters.length < 2) invalid('Invalid AND/OR operator: the number of sub-filters must be more than 1.')
  return { kind, filters }
}

function toTest(single: Decoded<typeof SingleColumnValueFilter>): Filter {
  const { columnValue, valueTransRule: rule } = single
  const column = checkName(single.columnName, 'column')
  const operator = nameOf(COMPARATORS, single.comparator, 'comparator')
  const cast = nameOf(CAST_TYPES, rule?.castType ?? CAST_TYPES.string, 'cast type')
  const exists: ColumnTest = {
    kind: 'test',
    column,
    comparisons: [],
    anyVersion: !single.latestVersionOnly,
    extract: rule && compileExtraction(column, rule.regex, cast),
  }
  if (operator === 'exists') return exists
  if (operator === 'missing') return { kind: 'not', filter: exists }
  const value = toAttributeValue(column, columnValue && readValue(columnValue))
  return { ...exists, comparisons: [{ operator, value }], orMissing: !single.filterIfMissing, exactType: true }
}

function decode<T>(type: Pick<Message<T>, 'decode'>, bytes: Uint8Array): T {
  try {
    return type.decode(bytes)
  } catch (error) {
    if (hasCode(error, 'INVALID_ARGUMENT')) invalid('Deserialize filter failed.')
    throw error
  }
}
