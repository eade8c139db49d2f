import { message, optional, repeated, required } from '../protobuf.js'

export const FILTER_TYPES = { single: 1, composite: 2, pagination: 3 } as const
export const COMPARATORS = { eq: 1, ne: 2, gt: 3, gte: 4, lt: 5, lte: 6, exists: 7, missing: 8 } as const
export const COMBINATORS = { not: 1, and: 2, or: 3 } as const
export const CAST_TYPES = { integer: 0, double: 1, string: 3 } as const

/** `filter` holds the encoded message that `type` names. */
export const FilterMessage = message('Filter', { type: required(1, 'int32'), filter: required(2, 'bytes') })

const ValueTransferRule = message('ValueTransferRule', {
  regex: required(1, 'string'),
  castType: optional(2, 'int32'),
})

export const SingleColumnValueFilter = message('SingleColumnValueFilter', {
  comparator: required(1, 'int32'),
  columnName: required(2, 'string'),
  columnValue: optional(3, 'bytes'),
  filterIfMissing: required(4, 'bool'),
  latestVersionOnly: required(5, 'bool'),
  valueTransRule: optional(6, ValueTransferRule),
})

export const CompositeColumnValueFilter = message('CompositeColumnValueFilter', {
  combinator: required(1, 'int32'),
  subFilters: repeated(2, FilterMessage),
})

export const ColumnPaginationFilter = message('ColumnPaginationFilter', {
  offset: required(1, 'int32'),
  limit: required(2, 'int32'),
})
