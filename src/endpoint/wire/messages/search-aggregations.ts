import { message, optional, repeated } from '../protobuf.js'
import { DateTimeValue, OrderOnly, onField, QueryMessage, SortMessage } from './search-queries.js'

export const METRIC_TYPES = {
  avg: 1,
  max: 2,
  min: 3,
  sum: 4,
  count: 5,
  distinctCount: 6,
  topRows: 7,
  percentiles: 8,
} as const

export const GROUP_BY_TYPES = {
  field: 1,
  range: 2,
  filters: 3,
  distance: 4,
  histogram: 5,
  dateHistogram: 6,
  geoGrid: 7,
  composite: 8,
} as const

/** An aggregation, a group-by, or the result of either. `body` holds the encoded message that `type` names. */
export const Named = message('Named', {
  name: optional(1, 'string'),
  type: optional(2, 'int32'),
  body: optional(3, 'bytes'),
})

export const NamedList = message('NamedList', { items: repeated(1, Named) })

/** A group's own aggregations and group-bys, or their results: always two neighbouring fields. */
const within = (id: number) => ({ aggs: optional(id, NamedList), groupBys: optional(id + 1, NamedList) })

const GeoPoint = message('GeoPoint', { lat: optional(1, 'double'), lon: optional(2, 'double') })

const ends = { from: optional(1, 'double'), to: optional(2, 'double') }

export const NumberRangeMessage = message('NumberRange', ends)

const FieldRange = message('FieldRange', { min: optional(1, 'bytes'), max: optional(2, 'bytes') })

const SubAggSort = message('SubAggSort', { subAggName: optional(1, 'string'), order: optional(2, 'int32') })

const GroupBySorter = message('GroupBySorter', {
  groupKeySort: optional(1, OrderOnly),
  rowCountSort: optional(2, OrderOnly),
  subAggSort: optional(3, SubAggSort),
})

export const GroupBySort = message('GroupBySort', { sorters: repeated(1, GroupBySorter) })

/** Every aggregation that gives one number. */
export const FieldAggregation = message('FieldAggregation', { ...onField, missing: optional(2, 'bytes') })

export const TopRowsAggregation = message('TopRowsAggregation', {
  limit: optional(1, 'int32'),
  sort: optional(2, SortMessage),
})

export const PercentilesAggregation = message('PercentilesAggregation', {
  ...onField,
  percentiles: repeated(2, 'double'),
  missing: optional(3, 'bytes'),
})

export const GroupByField = message('GroupByField', {
  ...onField,
  size: optional(2, 'int32'),
  sort: optional(3, GroupBySort),
  ...within(4),
  minDocCount: optional(6, 'int64'),
})

export const GroupByRange = message('GroupByRange', {
  ...onField,
  ranges: repeated(2, NumberRangeMessage),
  ...within(3),
})

export const GroupByFilter = message('GroupByFilter', { filters: repeated(1, QueryMessage), ...within(2) })

export const GroupByGeoDistance = message('GroupByGeoDistance', {
  ...onField,
  origin: optional(2, GeoPoint),
  ranges: repeated(3, NumberRangeMessage),
  ...within(4),
})

export const GroupByHistogram = message('GroupByHistogram', {
  ...onField,
  interval: optional(2, 'bytes'),
  missing: optional(3, 'bytes'),
  minDocCount: optional(4, 'int64'),
  sort: optional(5, GroupBySort),
  fieldRange: optional(6, FieldRange),
  ...within(7),
  offset: optional(9, 'bytes'),
})

export const GroupByDateHistogram = message('GroupByDateHistogram', {
  ...onField,
  interval: optional(2, DateTimeValue),
  fieldRange: optional(3, FieldRange),
  missing: optional(4, 'bytes'),
  minDocCount: optional(5, 'int64'),
  timeZone: optional(6, 'string'),
  sort: optional(7, GroupBySort),
  ...within(8),
  offset: optional(10, DateTimeValue),
})

export const GroupByGeoGrid = message('GroupByGeoGrid', {
  ...onField,
  precision: optional(2, 'int32'),
  size: optional(3, 'int32'),
  ...within(4),
})

export const GroupByComposite = message('GroupByComposite', {
  sources: optional(1, NamedList),
  size: optional(2, 'int32'),
  ...within(4),
  nextToken: optional(6, 'string'),
  suggestedSize: optional(7, 'int32'),
})

export const DoubleResult = message('DoubleResult', { value: optional(1, 'double') })

export const CountResult = message('CountResult', { value: optional(1, 'int64') })

export const TopRowsResult = message('TopRowsResult', { rows: repeated(1, 'bytes') })

const Percentile = message('Percentile', { key: optional(1, 'double'), value: optional(2, 'bytes') })

export const PercentilesResult = message('PercentilesResult', { items: repeated(1, Percentile) })

/** What every group ends with. */
const counted = (id: number) => ({ rowCount: optional(id, 'int64'), ...within(id + 1) })

export const FieldGroups = message('FieldGroups', {
  groups: repeated(1, message('FieldGroup', { key: optional(1, 'string'), ...counted(2) })),
})

/** By range, and by distance. */
export const RangeGroups = message('RangeGroups', {
  groups: repeated(1, message('RangeGroup', { ...ends, ...counted(3) })),
})

export const FilterGroups = message('FilterGroups', { groups: repeated(1, message('FilterGroup', counted(1))) })

export const HistogramGroups = message('HistogramGroups', {
  groups: repeated(1, message('HistogramGroup', { key: optional(1, 'bytes'), ...counted(2) })),
})

export const DateGroups = message('DateGroups', {
  groups: repeated(1, message('DateGroup', { timestamp: optional(1, 'int64'), ...counted(2) })),
})

const GeoCell = message('GeoCell', { topLeft: optional(1, GeoPoint), bottomRight: optional(2, GeoPoint) })

export const GridGroups = message('GridGroups', {
  groups: repeated(1, message('GridGroup', { key: optional(1, 'string'), cell: optional(2, GeoCell), ...counted(3) })),
})

const CompositeGroup = message('CompositeGroup', {
  keys: repeated(1, 'string'),
  ...counted(2),
  isNullKeys: repeated(5, 'bool'),
})

export const CompositeGroups = message('CompositeGroups', {
  groups: repeated(1, CompositeGroup),
  sourceNames: repeated(2, 'string'),
  nextToken: optional(3, 'string'),
})
