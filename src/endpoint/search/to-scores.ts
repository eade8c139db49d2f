import { toEpochMillis } from '../../model/search/dates.js'
import type { Operand } from '../../model/search/fields.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import type { Query, ScoreFunction } from '../../model/search/query.js'
import { nameOf } from '../errors.js'
import {
  COMBINE_MODES,
  DateDecay,
  DECAY_CURVES,
  DECAY_PARAMETERS,
  type DecayFunction,
  FUNCTION_SCORE_MODES,
  FunctionScoreQuery,
  FunctionsScoreQuery,
  GeoDecay,
  MODIFIERS,
  MULTI_VALUE_MODES,
  NumericDecay,
  type ScoreFunctionMessage,
} from '../wire/messages/search-scores.js'
import { type Decoded, toBigInt } from '../wire/protobuf.js'
import type { ReadQuery } from './to-query.js'
import { choiceOf, fieldOf, NO_BYTES, needed, toMillis } from './values.js'

type WireDecay = Decoded<typeof DecayFunction>

export function toFunctionScore(body: Uint8Array, readQuery: ReadQuery): Query {
  const { query, fieldValueFactor } = FunctionScoreQuery.decode(body)
  const field = fieldOf(needed(fieldValueFactor, 'field_value_factor'))
  return { type: 'functionScore', query: readQuery(query), functions: [{ type: 'fieldValue', field }] }
}

export function toFunctionsScore(body: Uint8Array, readQuery: ReadQuery): Query {
  const { query, functions, scoreMode, combineMode, minScore, maxScore } = FunctionsScoreQuery.decode(body)
  checkSearchLimit('filters', functions.length, 'The number of score functions')
  return {
    type: 'functionScore',
    query: readQuery(query),
    functions: functions.map((item) => ({
      ...toFunction(item),
      weight: item.weight,
      filter: item.filter && readQuery(item.filter),
    })),
    scoreMode: choiceOf(FUNCTION_SCORE_MODES, scoreMode, 'score mode'),
    combineMode: choiceOf(COMBINE_MODES, combineMode, 'combine mode'),
    minScore,
    maxScore,
  }
}

function toFunction({ fieldValueFactor, decay, random }: Decoded<typeof ScoreFunctionMessage>): ScoreFunction {
  if (fieldValueFactor) {
    const { factor, missing } = fieldValueFactor
    const modifier = choiceOf(MODIFIERS, fieldValueFactor.modifier, 'function modifier')
    return { type: 'fieldValue', field: fieldOf(fieldValueFactor), factor, modifier, missing }
  }
  if (!decay) return { type: random ? 'random' : 'weight' }
  const { origin, scale, offset } = toDecayParameters(decay)
  return {
    type: 'decay',
    field: fieldOf(decay),
    origin: needed(origin, 'decay_param.origin'),
    scale: needed(scale, 'decay_param.scale'),
    offset,
    decay: decay.decay,
    curve: choiceOf(DECAY_CURVES, decay.mathFunction, 'decay function'),
    mode: choiceOf(MULTI_VALUE_MODES, decay.multiValueMode, 'multi-value mode'),
  }
}

function toDecayParameters({ paramType, param = NO_BYTES }: WireDecay): {
  origin?: Operand
  scale?: number
  offset?: number
} {
  const type = nameOf(DECAY_PARAMETERS, needed(paramType, 'decay_function.param_type'), 'decay parameter type')
  if (type !== 'date') return (type === 'geo' ? GeoDecay : NumericDecay).decode(param)
  const { originNanos, originString, scale, offset } = DateDecay.decode(param)
  // A bare integer would be read in the field's own unit.
  const origin = originNanos === undefined ? originString : new Date(toEpochMillis(toBigInt(originNanos)))
  return { origin, scale: toMillis(scale), offset: toMillis(offset) }
}
