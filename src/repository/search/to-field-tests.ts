import { checkProperties } from '../../model/arguments.js'
import type { Query } from '../../model/search/query.js'

/** A caller's object of operators. */
export type Test = Readonly<Record<string, unknown>>

const BOUNDS = ['gt', 'gte', 'lt', 'lte']
const byText =
  (type: string) =>
  (field: string, text: unknown): object => ({ type, field, text })

const OPERATORS: Record<string, (field: string, operand: unknown, test: Test) => object> = {
  eq: (field, value) => ({ type: 'term', field, value }),
  ne: (field, value) => ({
    type: 'bool',
    must: [{ type: 'exists', field }],
    mustNot: [{ type: 'term', field, value }],
  }),
  in: (field, values) => ({ type: 'terms', field, values: Array.isArray(values) ? values.slice() : values }),
  prefix: byText('prefix'),
  suffix: byText('suffix'),
  contains: byText('contains'),
  wildcard: byText('wildcard'),
  phrase: byText('phrase'),
  match: (field, text, { operator, minimumShouldMatch }) => ({
    type: 'match',
    field,
    text,
    operator,
    minimumShouldMatch,
  }),
  withinBox: (field, box) => ({
    ...checkProperties(box, ['topLeft', 'bottomRight'], "'withinBox'", 'INVALID_QUERY'),
    type: 'geoBox',
    field,
  }),
  withinDistance: (field, circle) => ({
    ...checkProperties(circle, ['center', 'meters'], "'withinDistance'", 'INVALID_QUERY'),
    type: 'geoDistance',
    field,
  }),
  withinPolygon: (field, points) => ({ type: 'geoPolygon', field, points }),
}

export const FIELD_OPERATORS: readonly string[] = [...Object.keys(OPERATORS), ...BOUNDS]

/** A query for each of the test's operators. Its bounds make one range, so that one value of an array must meet them all. */
export function toFieldTests(field: string, test: Test): Query[] {
  const parts = Object.entries(test).flatMap(([name, operand]) => OPERATORS[name]?.(field, operand, test) ?? [])
  const { gt, gte, lt, lte } = test
  if (BOUNDS.some((bound) => bound in test)) parts.push({ type: 'range', field, gt, gte, lt, lte })
  return parts as Query[]
}
