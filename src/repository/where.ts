import {
  checkArray,
  checkBoolean,
  checkProperties,
  checkRecord,
  isRecord,
  kindOf,
  propertyEntries,
  quote,
} from '../model/arguments.js'
import { fail } from '../model/errors.js'
import { type ColumnTest, type Comparison, compileExtraction, type Extraction, type Filter } from '../model/filter.js'
import { checkLimit } from '../model/limits.js'
import type { Value } from '../model/values.js'
import { type Column, col, LOOSE_INTEGER } from './columns.js'
import type { RowMapper } from './mapper.js'
import type { Shape } from './shape.js'

/** Comparisons of a column with values. Where several are given, all must hold. */
export interface Comparisons<T> {
  readonly eq?: T
  readonly ne?: T
  readonly gt?: T
  readonly gte?: T
  readonly lt?: T
  readonly lte?: T
  readonly in?: readonly T[]
  readonly prefix?: T extends string ? string : never
}

interface Modifiers {
  /** Also passes if the column is missing. Without it, a missing column fails every comparison, `ne` included. */
  readonly orMissing?: boolean
  /** Passes if any readable version does, not only the newest. */
  readonly anyVersion?: boolean
}

interface Existence {
  readonly exists?: boolean
}

/** Compares the first match of an RE2 pattern (its first group, if it has one). No match counts as missing. */
type Extracted = { readonly regex: string } & (
  | ({ readonly as?: 'string' } & Comparisons<string>)
  | ({ readonly as: 'integer' | 'double' } & Comparisons<number | bigint>)
)

type Comparable = string | number | bigint | boolean | Uint8Array | Date

/** A test of one column: a value that it must equal, or an object of operators. */
export type ColumnFilter<T> = [T] extends [Comparable]
  ? T | (Modifiers & Existence & (Comparisons<T> | ([Extract<T, string>] extends [never] ? never : Extracted)))
  : Existence

/** How filters combine. Search shares this. */
export interface Combinators<W> {
  readonly and?: readonly W[]
  readonly or?: readonly W[]
  readonly not?: W
}

/** A column that is itself called `and`, `or` or `not` is written with a `$` before its name. */
export type FilterName<Name> = Name extends keyof Combinators<unknown> ? `$${Name}` : Name

type ColumnFilters<Inputs> = string extends keyof Inputs
  ? { readonly [column: string]: ColumnFilter<Value> | Date | object }
  : { readonly [Name in keyof Inputs as FilterName<Name>]?: ColumnFilter<Inputs[Name]> }

/** A read's filter or a write's condition. Every entry must pass. */
export type Where<S extends Shape> = ColumnFilters<S['keyInput'] & S['inputs']> & Combinators<Where<S>>

/** What a walk over a `where` makes of its parts. */
export interface WhereBuilder<Node> {
  /** One column's entry: a value to equal, or an object of operators. It is never `undefined`. */
  column(name: string, test: unknown): Node
  combine(kind: 'and' | 'or', nodes: Node[]): Node
  not(node: Node): Node
}

const COMPARISONS = ['eq', 'ne', 'gt', 'gte', 'lt', 'lte', 'in', 'prefix'] as const
const OPERATORS = [...COMPARISONS, 'exists', 'orMissing', 'anyVersion', 'regex', 'as']
const EXTRACTED: Record<Extraction['as'], Column> = { string: col.string(), integer: LOOSE_INTEGER, double: col.any() }

/** Walks `and`, `or` and `not`, within the limits on size and depth. `undefined` anywhere is refused. */
export function walkWhere<Node>(where: unknown, what: string, builder: WhereBuilder<Node>): Node {
  let nodes = 0
  const walk = (input: unknown, depth: number): Node => {
    checkLimit('filterDepth', depth, `The depth of ${what}`)
    const entries = propertyEntries(checkRecord(input, what, 'INVALID_QUERY'))
    nodes += Math.max(entries.length, 1)
    checkLimit('filterNodes', nodes, `The number of entries in ${what}`)
    const parts = entries.map(([name, test]): Node => {
      if (test === undefined) refuseUndefined(name, what)
      if (name === 'not') return builder.not(walk(test, depth + 1))
      if (name !== 'and' && name !== 'or')
        return builder.column(/^\$(and|or|not)$/.test(name) ? name.slice(1) : name, test)
      const inner = Array.from(checkArray(test, `'${name}' in ${what}`, 'INVALID_QUERY'), (item) =>
        walk(item, depth + 1),
      )
      return builder.combine(name, inner)
    })
    return parts.length === 1 ? (parts[0] as Node) : builder.combine('and', parts)
  }
  return walk(where, 1)
}

function refuseUndefined(name: string, what: string): never {
  return fail(
    'INVALID_QUERY',
    `${quote(name)} is undefined in ${what}, and ignoring it would widen the query or drop a guard. Give it a value, or leave it out.`,
  )
}

/** Refuses guards and bounds that are present but `undefined`. */
export function checkDefined(options: object, names: readonly string[], what: string): void {
  for (const name of names)
    if (name in options && (options as Record<string, unknown>)[name] === undefined) refuseUndefined(name, what)
}

export function toFilter(mapper: RowMapper, where: unknown, what: string): Filter {
  return walkWhere<Filter>(where, what, {
    column: (name, test) =>
      toColumnFilter(name, mapper.column(name, 'INVALID_QUERY'), isRecord(test) ? test : { eq: test }),
    combine: (kind, filters) => ({ kind, filters }),
    not: (filter) => ({ kind: 'not', filter }),
  })
}

function toColumnFilter(name: string, declared: Column, test: Record<string, unknown>): Filter {
  const what = `the test of column ${quote(name)}`
  checkProperties(test, declared.kind === 'json' ? ['exists'] : OPERATORS, what, 'INVALID_QUERY')
  checkDefined(test, OPERATORS, what)
  const extract = toExtraction(name, declared, test)
  const column = extract ? EXTRACTED[extract.as] : declared
  const operand = (input: unknown, as: Column = column): Value => as.toValue(input, name, 'INVALID_QUERY')
  const comparisons = COMPARISONS.filter((operator) => operator in test).map((operator): Comparison => {
    const input = test[operator]
    if (operator === 'in')
      return {
        operator,
        values: Array.from(checkArray(input, `'in' in ${what}`, 'INVALID_QUERY'), (item) => operand(item)),
      }
    if (operator !== 'prefix') return { operator, value: operand(input) }
    return holdsText(column)
      ? { operator, value: operand(input, EXTRACTED.string) }
      : fail('INVALID_QUERY', `'prefix' in ${what} needs a string column.`)
  })
  const flag = (option: string): boolean =>
    option in test && checkBoolean(test[option], `'${option}' in ${what}`, 'INVALID_QUERY')
  const found: ColumnTest = {
    kind: 'test',
    column: name,
    comparisons,
    orMissing: flag('orMissing'),
    anyVersion: flag('anyVersion'),
    extract,
  }

  if (comparisons.length === 0 && !extract && !('exists' in test))
    fail('INVALID_QUERY', `There is no comparison in ${what}.`)
  if (!('exists' in test)) return found
  if (found.orMissing || (!flag('exists') && comparisons.length > 0)) {
    fail('INVALID_QUERY', `'exists' contradicts the rest of ${what}. To let a missing column pass, use orMissing.`)
  }
  return flag('exists') ? found : { kind: 'not', filter: found }
}

function toExtraction(name: string, column: Column, { regex, as }: Record<string, unknown>): Extraction | undefined {
  if (regex === undefined && as === undefined) return undefined
  const refuse = (reason: string): never =>
    fail('INVALID_QUERY', `Invalid regex test of column ${quote(name)}: ${reason}.`, { column: name })
  if (typeof regex !== 'string') return refuse(`regex must be a string in RE2 syntax, not ${kindOf(regex)}`)
  if (!holdsText(column)) refuse('the column does not hold strings')
  const cast = as ?? 'string'
  if (cast !== 'string' && cast !== 'integer' && cast !== 'double')
    return refuse("'as' must be 'string', 'integer' or 'double'")
  return compileExtraction(name, regex, cast)
}

function holdsText({ conversion: { type } }: Column): boolean {
  return type === 'string' || type === 'any'
}
