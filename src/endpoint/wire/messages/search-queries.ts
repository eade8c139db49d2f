import { message, optional, repeated } from '../protobuf.js'

export const QUERY_TYPES = {
  match: 1,
  phrase: 2,
  term: 3,
  range: 4,
  prefix: 5,
  bool: 6,
  constantScore: 7,
  functionScore: 8,
  nested: 9,
  wildcard: 10,
  all: 11,
  geoBox: 12,
  geoDistance: 13,
  geoPolygon: 14,
  terms: 15,
  exists: 16,
  vector: 17,
  functionsScore: 18,
  suffix: 19,
} as const
export const QUERY_OPERATORS = { or: 1, and: 2 } as const
export const NESTED_SCORE_MODES = { none: 1, avg: 2, max: 3, sum: 4, min: 5 } as const
export const SORT_ORDERS = { asc: 0, desc: 1 } as const
export const SORT_MODES = { min: 0, max: 1, avg: 2 } as const
export const DISTANCE_TYPES = { arc: 0, plane: 1 } as const
export const FRAGMENT_ORDERS = { position: 1, score: 2 } as const
export const HIGHLIGHT_ENCODERS = { plain: 1, html: 2 } as const
export const DATE_UNITS = {
  year: 1,
  quarter: 2,
  month: 3,
  week: 4,
  day: 5,
  hour: 6,
  minute: 7,
  second: 8,
  millisecond: 9,
} as const

/** Nearly every message of a search begins with the field that it is about. */
export const onField = { fieldName: optional(1, 'string') }

export const FieldName = message('FieldName', onField)

export const DateTimeValue = message('DateTimeValue', { value: optional(1, 'int32'), unit: optional(2, 'int32') })

/** `query` holds the encoded message that `type` names. */
export const QueryMessage = message('Query', { type: optional(1, 'int32'), query: optional(2, 'bytes') })

/** Any sorter that has nothing but a direction. */
export const OrderOnly = message('OrderOnly', { order: optional(1, 'int32') })

export const NestedFilter = message('NestedFilter', { path: optional(1, 'string'), filter: optional(2, QueryMessage) })

const FieldSort = message('FieldSort', {
  ...onField,
  order: optional(2, 'int32'),
  mode: optional(3, 'int32'),
  nestedFilter: optional(4, NestedFilter),
  missingValue: optional(5, 'bytes'),
  missingField: optional(6, 'string'),
})

const GeoDistanceSort = message('GeoDistanceSort', {
  ...onField,
  points: repeated(2, 'string'),
  order: optional(3, 'int32'),
  mode: optional(4, 'int32'),
  distanceType: optional(5, 'int32'),
  nestedFilter: optional(6, NestedFilter),
})

export const SorterMessage = message('Sorter', {
  fieldSort: optional(1, FieldSort),
  geoDistanceSort: optional(2, GeoDistanceSort),
  scoreSort: optional(3, OrderOnly),
  pkSort: optional(4, OrderOnly),
  docSort: optional(5, OrderOnly),
})

export const SortMessage = message('Sort', {
  sorters: repeated(1, SorterMessage),
  disableDefaultPkSorter: optional(2, 'bool'),
})

const HighlightParameter = message('HighlightParameter', {
  ...onField,
  numberOfFragments: optional(2, 'int32'),
  fragmentSize: optional(3, 'int32'),
  preTag: optional(4, 'string'),
  postTag: optional(5, 'string'),
  fragmentsOrder: optional(6, 'int32'),
})

export const HighlightMessage = message('Highlight', {
  parameters: repeated(1, HighlightParameter),
  encoder: optional(2, 'int32'),
})

export const MatchQuery = message('MatchQuery', {
  ...onField,
  text: optional(2, 'string'),
  minimumShouldMatch: optional(3, 'int32'),
  operator: optional(4, 'int32'),
  weight: optional(5, 'float'),
})

/** The phrase, prefix, suffix and wildcard queries. */
export const TextQuery = message('TextQuery', { ...onField, text: optional(2, 'string'), weight: optional(3, 'float') })

export const TermQuery = message('TermQuery', { ...onField, term: optional(2, 'bytes'), weight: optional(3, 'float') })

export const TermsQuery = message('TermsQuery', {
  ...onField,
  terms: repeated(2, 'bytes'),
  weight: optional(3, 'float'),
})

export const RangeQuery = message('RangeQuery', {
  ...onField,
  rangeFrom: optional(2, 'bytes'),
  rangeTo: optional(3, 'bytes'),
  includeLower: optional(4, 'bool'),
  includeUpper: optional(5, 'bool'),
})

export const GeoBoundingBoxQuery = message('GeoBoundingBoxQuery', {
  ...onField,
  topLeft: optional(2, 'string'),
  bottomRight: optional(3, 'string'),
})

export const GeoDistanceQuery = message('GeoDistanceQuery', {
  ...onField,
  centerPoint: optional(2, 'string'),
  distance: optional(3, 'double'),
})

export const GeoPolygonQuery = message('GeoPolygonQuery', { ...onField, points: repeated(2, 'string') })

export const BoolQuery = message('BoolQuery', {
  mustQueries: repeated(1, QueryMessage),
  mustNotQueries: repeated(2, QueryMessage),
  filterQueries: repeated(3, QueryMessage),
  shouldQueries: repeated(4, QueryMessage),
  minimumShouldMatch: optional(5, 'int32'),
})

/** The constant-score query, and the filter of a search. */
export const FilterQuery = message('FilterQuery', { filter: optional(1, QueryMessage) })

const InnerHits = message('InnerHits', {
  sort: optional(1, SortMessage),
  offset: optional(2, 'int32'),
  limit: optional(3, 'int32'),
  highlight: optional(4, HighlightMessage),
})

export const NestedQuery = message('NestedQuery', {
  path: optional(1, 'string'),
  query: optional(2, QueryMessage),
  scoreMode: optional(3, 'int32'),
  weight: optional(4, 'float'),
  innerHits: optional(5, InnerHits),
})
