import { RE2JS } from 're2js'
import { quote } from './arguments.js'
import { fail } from './errors.js'
import { checkLimit } from './limits.js'
import { includes } from './lists.js'
import { compareValues, isInt64, sizeOf, type Value } from './values.js'

export type Comparison =
  | { readonly operator: 'eq' | 'ne' | 'gt' | 'gte' | 'lt' | 'lte' | 'prefix'; readonly value: Value }
  | { readonly operator: 'in'; readonly values: readonly Value[] }

/** Takes a string's first match (its first group, if the pattern has one) and casts it. */
export interface Extraction {
  readonly pattern: RE2JS
  readonly as: 'string' | 'integer' | 'double'
}

/** Passes if the column has a value for which every comparison holds. With no comparison, it tests existence. */
export interface ColumnTest {
  readonly kind: 'test'
  readonly column: string
  readonly comparisons: readonly Comparison[]
  /** Pass when the column is missing, or when `extract` finds nothing in it. */
  readonly orMissing?: boolean
  /** Try every readable version, not only the newest. */
  readonly anyVersion?: boolean
  readonly extract?: Extraction
  /** Tablestore's way: an integer and a double are unrelated, whatever their magnitudes. */
  readonly exactType?: boolean
}

/** A read's filter, or a write's condition on columns. */
export type Filter =
  | ColumnTest
  | { readonly kind: 'and' | 'or'; readonly filters: readonly Filter[] }
  | { readonly kind: 'not'; readonly filter: Filter }

/** A column's readable values, newest first. */
export type ValuesOf = (column: string) => readonly Value[]

/** Compiles a pattern for RE2, which matches in time linear in the text. */
export function compileExtraction(column: string, source: string, as: Extraction['as']): Extraction {
  checkLimit('regexBytes', sizeOf(source), `The size in bytes of the regex on column ${quote(column)}`, { column })
  try {
    return { pattern: RE2JS.compile(source), as }
  } catch {
    return fail(
      'INVALID_QUERY',
      `The regex on column ${quote(column)} is not valid RE2 syntax, which has no backreferences or lookaround.`,
      { column },
    )
  }
}

export function matches(filter: Filter, valuesOf: ValuesOf): boolean {
  switch (filter.kind) {
    case 'and':
      return filter.filters.every((inner) => matches(inner, valuesOf))
    case 'or':
      return filter.filters.some((inner) => matches(inner, valuesOf))
    case 'not':
      return !matches(filter.filter, valuesOf)
    case 'test':
      return passes(filter, valuesOf(filter.column))
  }
}

/** Every column test in a filter. */
export function testsIn(filter: Filter | undefined): ColumnTest[] {
  if (!filter) return []
  if (filter.kind === 'test') return [filter]
  return filter.kind === 'not' ? testsIn(filter.filter) : filter.filters.flatMap(testsIn)
}

function passes(test: ColumnTest, versions: readonly Value[]): boolean {
  let found = false
  for (const stored of test.anyVersion ? versions : versions.slice(0, 1)) {
    const value = test.extract ? extract(test.extract, stored) : stored
    if (value === undefined) continue
    if (test.comparisons.every((comparison) => holds(comparison, value, test.exactType))) return true
    found = true
  }
  return !found && test.orMissing === true
}

function holds(comparison: Comparison, value: Value, exactType: boolean | undefined): boolean {
  const order = (other: Value): number =>
    exactType && typeof value !== typeof other ? Number.NaN : compareValues(value, other)
  switch (comparison.operator) {
    case 'eq':
      return order(comparison.value) === 0
    case 'ne':
      return order(comparison.value) !== 0
    case 'gt':
      return order(comparison.value) > 0
    case 'gte':
      return order(comparison.value) >= 0
    case 'lt':
      return order(comparison.value) < 0
    case 'lte':
      return order(comparison.value) <= 0
    case 'in':
      if (typeof value === 'object') return comparison.values.some((other) => order(other) === 0)
      return includes(comparison.values, value) || (!exactType && includes(comparison.values, asOtherNumber(value)))
    case 'prefix':
      return typeof value === 'string' && typeof comparison.value === 'string' && value.startsWith(comparison.value)
  }
}

/** An integer as the double of the same magnitude, or the reverse. A value that has no such twin stays as it is. */
function asOtherNumber(value: Value): Value {
  if (typeof value === 'bigint') return BigInt(Number(value)) === value ? Number(value) : value
  return Number.isInteger(value) ? BigInt(value as number) : value
}

const INTEGER_TEXT = /^[+-]?0*\d{1,19}$/
const DOUBLE_TEXT = /^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/

function extract({ pattern, as }: Extraction, value: Value): Value | undefined {
  if (typeof value !== 'string') return undefined
  const matcher = pattern.matcher(value)
  const text = matcher.find() ? matcher.group(pattern.groupCount() > 0 ? 1 : 0) : null
  if (text === null) return undefined
  if (as === 'string') return text
  if (as === 'integer') return INTEGER_TEXT.test(text) && isInt64(BigInt(text)) ? BigInt(text) : undefined
  return DOUBLE_TEXT.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined
}
