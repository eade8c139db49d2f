import { checkArray, checkInteger, checkRecord, quote } from '../arguments.js'
import { fail } from '../errors.js'
import { checkFieldQuery, checkMinimumShouldMatch, withLongWords } from './check-field-query.js'
import { checkChoice, checkNumber, optional, refuseVectors } from './checks.js'
import { stepOf } from './field-values.js'
import { checkPoint, type FieldRef, FieldScope, liesWithin, NUMERIC, ORDERED } from './fields.js'
import { checkHighlight } from './highlight.js'
import { SORT_MODES, SORT_ORDERS } from './layout.js'
import { checkSearchLimit, SEARCH_LIMITS } from './limits.js'
import {
  type BoolQuery,
  type Checked,
  COMBINE_MODES,
  DECAY_CURVES,
  type FieldQuery,
  type FieldSorter,
  FUNCTION_SCORE_MODES,
  type FunctionScoreQuery,
  type InnerHits,
  MODIFIERS,
  NESTED_SCORE_MODES,
  type NestedQuery,
  type Query,
  type ScoreFunction,
  type Sorter,
} from './query.js'

/** The nested field whose children a query tests, or `undefined` for the row. */
type Level = FieldRef | undefined

const CODE = 'INVALID_QUERY'
const DEFAULT_INNER_HITS = 3
/** The engine keeps scores as 32-bit floats. */
const MAX_WEIGHT = 1e30

/** Checks the queries and sorts of one request, whose limits they share. */
export class QueryChecker extends FieldScope {
  #queries = 0
  readonly #withInnerHits = new Set<FieldRef>()

  query(query: Query, level?: Level, depth = 1): Query<Checked> {
    checkRecord(query, 'A query', CODE)
    checkSearchLimit('queries', ++this.#queries, 'The number of queries in the search')
    checkSearchLimit('queryDepth', depth, 'The depth of the query')
    const checked = this.#query(query, level, depth + 1)
    return query.boost === undefined ? checked : { ...checked, boost: checkWeight(query.boost, 'A boost') }
  }

  sort(sorters: readonly Sorter[], level?: Level): Sorter<Checked>[] {
    checkSearchLimit('sorters', checkArray(sorters, 'A sort', CODE).length, 'The number of sorters')
    return Array.from(sorters, (sorter) => this.#sorter(sorter, level))
  }

  /** An order of rows: the index's own if there are no sorters, and in the end by key, so that no two rows tie. */
  rowSort(sorters: readonly Sorter[], tieBreak = true): Sorter<Checked>[] {
    const given = this.sort(sorters)
    const checked = given.length > 0 ? given : this.sort(this.layout.presort)
    const byKey = checked.findIndex(({ by }) => by === 'key')
    if (byKey >= 0) return checked.slice(0, byKey + 1)
    return tieBreak ? [...checked, { by: 'key', order: 'asc' }] : checked
  }

  #query(query: Query, level: Level, depth: number): Query<Checked> {
    switch (query.type) {
      case 'all':
      case 'none':
        return { type: query.type }
      case 'vector':
        return refuseVectors()
      case 'bool':
        return this.#bool(query, level, depth)
      case 'constantScore':
        return { type: query.type, filter: this.query(query.filter, level, depth) }
      case 'functionScore':
        return this.#functionScore(query, level, depth)
      case 'nested':
        return this.#nested(query, level, depth)
    }
    const test = checkFieldQuery(this, query as FieldQuery)
    const { nestedIn } = within(test.field, level)
    const own = this.lenient ? test : withLongWords(test)
    return nestedIn === level ? own : { type: 'nested', field: nestedIn as FieldRef, query: own, scoreMode: 'max' }
  }

  #bool(query: BoolQuery, level: Level, depth: number): BoolQuery<Checked> {
    const parts = (queries: readonly Query[] = []): Query<Checked>[] =>
      Array.from(checkArray(queries, 'A list of queries', CODE), (part) => this.query(part as Query, level, depth))
    const [must, filter, should] = [parts(query.must), parts(query.filter), parts(query.should)]
    const onlyShould = should.length > 0 && must.length + filter.length === 0
    const minimumShouldMatch = checkMinimumShouldMatch(query.minimumShouldMatch ?? (onlyShould ? 1 : 0))
    return { type: 'bool', must, filter, should, mustNot: parts(query.mustNot), minimumShouldMatch }
  }

  #nested(query: NestedQuery, level: Level, depth: number): NestedQuery<Checked> {
    const field = within(this.indexed(query.field, 'the nested query', ['nested']), level)
    const askedBefore = this.#withInnerHits.size
    const inner = this.query(query.query, field, depth)
    // The engine reports a child's inner hits only within its parent's.
    if (this.#withInnerHits.size > askedBefore && !query.innerHits && !this.lenient)
      fail(CODE, `A test within field ${quote(field.path)} asks for inner hits, so that field's test must ask too.`)
    return {
      type: 'nested',
      field,
      query: inner,
      scoreMode: checkChoice(query.scoreMode ?? 'avg', NESTED_SCORE_MODES, "A nested query's scoreMode"),
      innerHits: optional(query.innerHits, (innerHits) => this.#innerHits(innerHits, field)),
    }
  }

  #innerHits(
    { sort, offset = 0, limit = DEFAULT_INNER_HITS, highlight }: InnerHits,
    field: FieldRef,
  ): InnerHits<Checked> {
    if (this.#withInnerHits.has(field))
      fail(CODE, `Only one test of field ${quote(field.path)} can ask for inner hits.`)
    this.#withInnerHits.add(field)
    checkInteger(offset, "The inner hits' offset", 0, SEARCH_LIMITS.rows, CODE)
    return {
      sort: optional(sort, (sorters) => this.sort(sorters, field)),
      offset,
      limit: checkInteger(limit, "The inner hits' limit", 0, SEARCH_LIMITS.rows - offset, CODE),
      highlight: optional(highlight, (settings) => checkHighlight(this, settings, field)),
    }
  }

  #functionScore(query: FunctionScoreQuery, level: Level, depth: number): FunctionScoreQuery<Checked> {
    const functions = checkArray(query.functions, 'The score functions', CODE) as readonly ScoreFunction[]
    checkSearchLimit('filters', functions.length, 'The number of score functions')
    return {
      type: 'functionScore',
      query: this.query(query.query, level, depth),
      functions: Array.from(functions, (item) => ({
        ...this.#function(item, level),
        weight: optional(item.weight, (weight) => checkWeight(weight, "A score function's weight")),
        filter: optional(item.filter, (filter) => this.query(filter, level, depth)),
      })),
      scoreMode: checkChoice(query.scoreMode ?? 'multiply', FUNCTION_SCORE_MODES, 'scoreMode'),
      combineMode: checkChoice(query.combineMode ?? 'multiply', COMBINE_MODES, 'combineMode'),
      minScore: optional(query.minScore, (score) => checkNumber(score, 'minScore')),
      maxScore: optional(query.maxScore, (score) => checkNumber(score, 'maxScore', 0)),
    }
  }

  #function(item: ScoreFunction, level: Level): ScoreFunction<Checked> {
    checkChoice(item?.type, ['weight', 'random', 'fieldValue', 'decay'], "A score function's type")
    if (item.type === 'fieldValue') {
      return {
        type: item.type,
        field: on(this.sortable(item.field, 'the fieldValue function', NUMERIC), level),
        factor: optional(item.factor, (factor) => checkNumber(factor, 'A factor')),
        modifier: optional(item.modifier, (modifier) => checkChoice(modifier, MODIFIERS, 'A modifier')),
        missing: optional(item.missing, (missing) => checkNumber(missing, "A score function's missing value")),
      }
    }
    if (item.type !== 'decay') return { type: item.type }
    const field = on(this.sortable(item.field, 'the decay function', [...NUMERIC, 'date', 'geoPoint']), level)
    const decay = checkNumber(item.decay ?? 0.5, 'A decay')
    if (decay <= 0 || decay >= 1) fail(CODE, 'A decay must lie between 0 and 1, and be neither.')
    return {
      type: item.type,
      field,
      origin: this.value(field.type === 'long' ? { ...field, type: 'double' } : field, item.origin),
      scale: checkNumber(item.scale, "A decay's scale", field.type === 'date' ? 1 : 1e-9),
      offset: checkNumber(item.offset ?? 0, "A decay's offset", 0),
      curve: checkChoice(item.curve ?? 'gauss', DECAY_CURVES, "A decay's curve"),
      mode: optional(item.mode, (mode) => checkChoice(mode, [...SORT_MODES, 'sum'], "A decay's mode")),
      decay,
    }
  }

  #sorter(sorter: Sorter, level: Level): Sorter<Checked> {
    checkChoice(sorter?.by, ['field', 'distance', 'score', 'doc', ...(level ? [] : ['key'])], 'What to sort by')
    const order = checkChoice(sorter.order ?? (sorter.by === 'score' ? 'desc' : 'asc'), SORT_ORDERS, "A sort's order")
    if (sorter.by !== 'field' && sorter.by !== 'distance') return { by: sorter.by, order }
    const [use, types] = sorter.by === 'field' ? ['the sort', ORDERED] : ['the sort by distance', ['geoPoint'] as const]
    const field = within(this.sortable(sorter.field, use, types), level)
    const averages = [...NUMERIC, 'date', 'geoPoint'].includes(field.type)
    const modes = averages ? SORT_MODES : (['min', 'max'] as const)
    if (sorter.filter && field.nestedIn === level) {
      fail(CODE, `Field ${quote(field.path)} is not within a nested field, so its sort has no children to filter.`)
    }
    const common = {
      order,
      field,
      mode: optional(sorter.mode, (mode) => checkChoice(mode, modes, `The sort mode of field ${quote(field.path)}`)),
      filter: optional(sorter.filter, (filter) => this.query(filter, field.nestedIn)),
    }
    if (sorter.by === 'field') return { ...common, by: 'field', ...this.#missing(sorter, field) }
    const points = checkArray(sorter.points, 'The points to sort by distance from', CODE)
    checkInteger(points.length, 'The number of points to sort by distance from', 1, SEARCH_LIMITS.polygonPoints, CODE)
    return {
      ...common,
      by: 'distance',
      points: Array.from(points, (point) => checkPoint(point, 'A point to sort by distance from')),
      distanceType: checkChoice(sorter.distanceType ?? 'arc', ['arc', 'plane'], 'distanceType'),
    }
  }

  #missing(
    sorter: FieldSorter,
    field: FieldRef,
  ): Pick<FieldSorter<Checked>, 'missing' | 'missingField' | 'missingValue'> {
    const types = NUMERIC.includes(field.type) ? NUMERIC : [field.type]
    const missingField = optional(sorter.missingField, (path) => this.sortable(path, "the sort's missingField", types))
    const unlike = missingField && field.type === 'date' && stepOf(missingField) !== stepOf(field)
    if (
      missingField &&
      (unlike || field.nestedIn || missingField.nestedIn || field.type === 'ip' || sorter.mode === 'avg')
    ) {
      fail(
        'UNSUPPORTED',
        "missingField does not work with IP fields, nested fields, the mode 'avg', or dates of different precision.",
      )
    }
    if (field.type === 'ip' && sorter.missingValue !== undefined)
      fail('UNSUPPORTED', "missingValue does not work with IP fields. Use missing: 'first' or 'last'.")
    return {
      missing: checkChoice(sorter.missing ?? 'last', ['first', 'last'], "A sort's missing"),
      missingField,
      missingValue: optional(sorter.missingValue, (value) => this.value(field, value)),
    }
  }
}

function checkWeight(input: unknown, what: string): number {
  return Math.min(checkNumber(input, what, 0), MAX_WEIGHT)
}

/** A query on a nested field's children cannot see the fields outside them. */
function within(field: FieldRef, level: Level): FieldRef {
  if (liesWithin(field.nestedIn, level)) return field
  return fail(CODE, `Field ${quote(field.path)} is not within nested field ${quote(level?.path ?? '')}.`, {
    field: field.path,
  })
}

function on(field: FieldRef, level: Level): FieldRef {
  if (field.nestedIn === level) return field
  return fail(CODE, `A score function cannot read field ${quote(field.path)} from outside its own level of nesting.`, {
    field: field.path,
  })
}
