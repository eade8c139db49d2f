// Translates a caller's objects into the engine's request. Shapes are checked here; fields and values, against the layout.
import {
  checkArray,
  checkBoolean,
  checkProperties,
  checkRecord,
  getOwn,
  isRecord,
  quote,
} from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { refuseVectors } from '../../model/search/checks.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import type { Highlight, InnerHits, Query, ScoreFunction, Sorter } from '../../model/search/query.js'
import { checkDefined, walkWhere } from '../where.js'
import { FIELD_OPERATORS, type Test, toFieldTests } from './to-field-tests.js'

const CODE = 'INVALID_QUERY'
const ALL: Query = { type: 'all' }
const TEST_PROPERTIES = [...FIELD_OPERATORS, 'some', 'exists', 'orMissing']
/** These may be `undefined`, since leaving them out finds no more rows. */
const TEST_SETTINGS = ['boost', 'operator', 'minimumShouldMatch', 'scoreMode', 'innerHits']
const KNOWN_IN_TEST = [...TEST_PROPERTIES, ...TEST_SETTINGS]
const SETTING_OWNERS = { operator: 'match', minimumShouldMatch: 'match', scoreMode: 'some', innerHits: 'some' }
const FIELD_SORT = ['order', 'mode', 'where', 'missing', 'missingField', 'missingValue']
const DISTANCE_SORT = ['order', 'mode', 'where', 'from', 'distanceType']
const HIGHLIGHT_SETTINGS = ['fragments', 'fragmentSize', 'preTag', 'postTag', 'order', 'encoder']
const SCORING = ['functions', 'scoreMode', 'combineMode', 'minScore', 'maxScore']
const FUNCTION_SETTINGS: Record<string, string[]> = {
  fieldValue: ['field', 'factor', 'modifier', 'missing'],
  decay: ['field', 'origin', 'scale', 'curve', 'offset', 'decay', 'mode'],
}

/** The parts of one request, which share its limits. `parent` is the path of a nested field and a dot, or empty. */
export class QueryTranslator {
  #entries = 0

  where(where: unknown, parent = '', depth = 1): Query {
    checkSearchLimit('queryDepth', depth, 'The depth of the query')
    const query = walkWhere<Query>(where, "'where'", {
      column: (name, test) => {
        checkSearchLimit('queries', ++this.#entries, 'The number of queries in the search')
        return name.startsWith('$')
          ? this.#weighing(name, test, (inner) => this.where(inner, parent, depth + 1))
          : this.#field(parent + name, isRecord(test) ? test : { eq: test }, depth)
      },
      combine: (kind, parts) =>
        kind === 'and' ? allOf(parts) : { type: 'bool', should: parts, minimumShouldMatch: 1 },
      not: noneOf,
    })
    // With nothing but $prefer, every row passes, and scores as it would with no `where`.
    return query.type === 'bool' && Object.keys(where as object).join() === '$prefer'
      ? { ...query, must: [ALL] }
      : query
  }

  /** The `where` of `owner`, if it has one. */
  whereIn(owner: { readonly where?: unknown }, what: string, parent = '', depth = 1): Query | undefined {
    checkDefined(owner, ['where'], what)
    return owner.where === undefined ? undefined : this.where(owner.where, parent, depth)
  }

  sort(sort: unknown, parent = '', depth = 1): Sorter[] {
    return sortEntries(sort).map(([name, given]) => {
      if (name === '$key' || name === '$score') return { by: name.slice(1), order: given } as Sorter
      const field = parent + name
      if (!isRecord(given)) return { by: 'field', field, order: given } as Sorter
      const what = `the sort by field ${quote(field)}`
      const known = 'from' in given ? DISTANCE_SORT : FIELD_SORT
      const { where, from, ...settings } = checkProperties(given, known, what, CODE)
      const common = { ...settings, field, filter: this.whereIn(given, what, parent, depth) }
      return (
        'from' in given ? { ...common, by: 'distance', points: [from].flat() } : { ...common, by: 'field' }
      ) as Sorter
    })
  }

  scoring(query: Query, scoring: unknown): Query {
    const { functions, ...settings } = checkProperties(scoring, SCORING, "'scoring'", CODE)
    const toFunction = (input: unknown): ScoreFunction => {
      const { type } = checkRecord(input, 'A score function', CODE)
      const known = ['type', 'where', 'weight', ...(getOwn(FUNCTION_SETTINGS, type as string) ?? [])]
      const given = checkProperties(input, known, 'a score function', CODE)
      return { ...given, filter: this.whereIn(given, 'a score function') } as ScoreFunction
    }
    const list = Array.from(checkArray(functions, 'The score functions', CODE), toFunction)
    return { ...settings, type: 'functionScore', query, functions: list }
  }

  #weighing(name: string, input: unknown, where: (inner: unknown) => Query): Query {
    const list = (items: unknown): Query[] => Array.from(checkArray(items, `The tests of ${name}`, CODE), where)
    const parts = (...names: string[]): Test => checkProperties(input, names, name, CODE)
    switch (name) {
      case '$prefer':
        return { type: 'bool', should: list(input), minimumShouldMatch: 0 }
      case '$atLeast': {
        const { count, of } = parts('count', 'of')
        return { type: 'bool', should: list(of), minimumShouldMatch: (count ?? Number.NaN) as number }
      }
      case '$boost': {
        const given = parts('by', 'where')
        return { type: 'bool', must: [where(given.where)], boost: (given.by ?? Number.NaN) as number }
      }
      case '$constantScore': {
        const given = parts('score', 'where')
        return { type: 'constantScore', filter: where(given.where), boost: given.score as number | undefined }
      }
      default:
        return fail(CODE, `There is no ${quote(name)} in a 'where'. Use $prefer, $atLeast, $boost or $constantScore.`)
    }
  }

  #field(field: string, test: Test, depth: number): Query {
    const what = `the test of field ${quote(field)}`
    if ('knn' in test || 'vector' in test) refuseVectors()
    checkProperties(test, KNOWN_IN_TEST, what, CODE)
    checkDefined(test, TEST_PROPERTIES, what)
    for (const [setting, owner] of Object.entries(SETTING_OWNERS)) {
      if (test[setting] !== undefined && !(owner in test)) fail(CODE, `'${setting}' in ${what} needs '${owner}'.`)
    }
    const flag = (name: string): boolean => name in test && checkBoolean(test[name], `'${name}' in ${what}`, CODE)
    const parts = toFieldTests(field, test)
    if ('some' in test) parts.push(this.#some(field, test, depth + 1))
    const exists: Query = { type: 'exists', field }
    if ('exists' in test) {
      if (flag('orMissing') || (!flag('exists') && parts.length > 0))
        fail(CODE, `'exists' contradicts the rest of ${what}. To let a missing field pass, use orMissing.`)
      parts.push(flag('exists') ? exists : noneOf(exists))
    }
    if (parts.length === 0) fail(CODE, `There is no operator in ${what}.`)
    const query: Query = flag('orMissing') ? { type: 'bool', should: [allOf(parts), noneOf(exists)] } : allOf(parts)
    return test.boost === undefined ? query : { ...query, boost: test.boost as number }
  }

  #some(field: string, { some, scoreMode, innerHits }: Test, depth: number): Query {
    const parent = `${field}.`
    const toInnerHits = (input: unknown): InnerHits => {
      const known = ['sort', 'offset', 'limit', 'highlight']
      const { sort, highlight, ...page } = checkProperties(input, known, "'innerHits'", CODE)
      return {
        ...page,
        sort: sort === undefined ? undefined : this.sort(sort, parent, depth),
        highlight: highlight === undefined ? undefined : toHighlight(highlight, parent),
      }
    }
    const inner = innerHits ? toInnerHits(innerHits === true ? {} : innerHits) : undefined
    return { type: 'nested', field, query: this.where(some, parent, depth), scoreMode, innerHits: inner } as Query
  }
}

/** `[{ a: 'asc' }, { b: 'desc' }]` as its entries, in order. */
export function sortEntries(sort: unknown): [string, unknown][] {
  return Array.from(checkArray(sort, "'sort'", CODE))
    .flatMap((sorter) => Object.entries(checkRecord(sorter, "An item of 'sort'", CODE)))
    .filter(([, order]) => order !== undefined)
}

export function toHighlight(highlight: unknown, parent = ''): Highlight {
  const wanted = Object.entries(checkRecord(highlight, "'highlight'", CODE)).filter(([, settings]) => settings)
  return {
    fields: wanted.map(([name, settings]) => ({
      ...(settings !== true && checkProperties(settings, HIGHLIGHT_SETTINGS, `the highlight of ${quote(name)}`, CODE)),
      field: parent + name,
    })),
  }
}

function allOf(parts: Query[]): Query {
  return parts.length === 1 ? (parts[0] as Query) : { type: 'bool', must: parts }
}

/** It scores 1, as a range does. The engine's own 0 would cancel every boost and score function. */
function noneOf(query: Query): Query {
  return { type: 'bool', must: [ALL], mustNot: [query] }
}
