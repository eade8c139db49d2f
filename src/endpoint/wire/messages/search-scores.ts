import { message, optional, repeated } from '../protobuf.js'
import { Empty } from './common.js'
import { DateTimeValue, FieldName, onField, QueryMessage } from './search-queries.js'

export const FUNCTION_SCORE_MODES = { avg: 1, max: 2, sum: 3, min: 4, multiply: 5, first: 6 } as const
export const COMBINE_MODES = { multiply: 1, avg: 2, max: 3, sum: 4, min: 5, replace: 6 } as const
export const DECAY_CURVES = { gauss: 1, exp: 2, linear: 3 } as const
export const DECAY_PARAMETERS = { date: 1, numeric: 2, geo: 3 } as const
export const MULTI_VALUE_MODES = { max: 1, min: 2, sum: 3, avg: 4 } as const
export const MODIFIERS = {
  none: 1,
  log: 2,
  log1p: 3,
  log2p: 4,
  ln: 5,
  ln1p: 6,
  ln2p: 7,
  square: 8,
  sqrt: 9,
  reciprocal: 10,
} as const

const FieldValueFactorFunction = message('FieldValueFactorFunction', {
  ...onField,
  factor: optional(2, 'float'),
  modifier: optional(3, 'int32'),
  missing: optional(4, 'double'),
})

/** `param` holds the encoded message that `paramType` names. */
export const DecayFunction = message('DecayFunction', {
  ...onField,
  mathFunction: optional(2, 'int32'),
  paramType: optional(3, 'int32'),
  param: optional(4, 'bytes'),
  decay: optional(5, 'double'),
  multiValueMode: optional(6, 'int32'),
})

export const DateDecay = message('DateDecay', {
  originNanos: optional(1, 'int64'),
  originString: optional(2, 'string'),
  scale: optional(3, DateTimeValue),
  offset: optional(4, DateTimeValue),
})

const distances = { scale: optional(2, 'double'), offset: optional(3, 'double') }

export const NumericDecay = message('NumericDecay', { origin: optional(1, 'double'), ...distances })

export const GeoDecay = message('GeoDecay', { origin: optional(1, 'string'), ...distances })

export const ScoreFunctionMessage = message('ScoreFunction', {
  fieldValueFactor: optional(1, FieldValueFactorFunction),
  random: optional(2, Empty),
  decay: optional(3, DecayFunction),
  weight: optional(4, 'float'),
  filter: optional(5, QueryMessage),
})

/** The older form, which multiplies the score by one field. */
export const FunctionScoreQuery = message('FunctionScoreQuery', {
  query: optional(1, QueryMessage),
  fieldValueFactor: optional(2, FieldName),
})

export const FunctionsScoreQuery = message('FunctionsScoreQuery', {
  query: optional(1, QueryMessage),
  functions: repeated(2, ScoreFunctionMessage),
  scoreMode: optional(3, 'int32'),
  combineMode: optional(4, 'int32'),
  minScore: optional(5, 'float'),
  maxScore: optional(6, 'float'),
})
