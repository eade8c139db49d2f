import { keyValueToText, type SortColumn } from '../../model/keys.js'
import type { Bound, Range } from '../../model/range.js'
import { compareValues, type Value } from '../../model/values.js'
import { type Parameter, quoteLiteral } from '../database.js'
import { rowText } from './format.js'
import { fromText, nativeValue, type StorageNames, toText } from './names.js'

/** The SQL for a column that rows are ordered by. Queries and secondary indexes must spell it alike. */
export function sortExpression(names: StorageNames, { name, type }: SortColumn): string {
  const at = names.key.findIndex((column) => column.name === name)
  if (at >= 0) return `k${at}`
  const value = nativeValue(type, `data->${quoteLiteral(name)}`)
  return type === 'string' ? `(${value} collate "C")` : value
}

/** The conditions that a head must meet to be in an index with this order. None for the table's own. */
export function membership(names: StorageNames, order: readonly SortColumn[]): string[] {
  const attributes = order.filter(({ name }) => !names.key.some((column) => column.name === name))
  return attributes.map((column) => `${sortExpression(names, column)} is not null`)
}

/** The first `limit` heads of a range that are not older than `cutoff`: each one's `rowText`, then its key's texts. */
export function rangeQuery(
  names: StorageNames,
  order: readonly SortColumn[],
  { lower, upper, reverse }: Range,
  cutoff: number,
  limit: number,
): { text: string; parameters: Parameter[] } {
  const parameters: Parameter[] = [limit, cutoff]
  const expressions = order.map((column) => sortExpression(names, column))
  const bind = (value: Value, at: number): string =>
    fromText((order[at] as SortColumn).type, `$${parameters.push(keyValueToText(value))}::text`)

  // Postgres stops an index scan only on a row comparison's first column, so shared leading values become equalities.
  const shared = sharedLength(lower, upper)
  const conditions = [...membership(names, order), 'h.version + 0 >= $2']
  for (const [at, value] of lower?.values.slice(0, shared).entries() ?? [])
    conditions.push(`${expressions[at]} = ${bind(value, at)}`)
  for (const [bound, operator] of [
    [lower, '>'],
    [upper, '<'],
  ] as const) {
    if (!bound) continue
    const values = bound.values.slice(shared).map((value, at) => bind(value, shared + at))
    const columns = expressions.slice(shared, bound.values.length)
    if (values.length > 0)
      conditions.push(`(${columns.join(', ')}) ${operator}${bound.inclusive ? '=' : ''} (${values.join(', ')})`)
    else if (!bound.inclusive) conditions.push('false')
  }
  const partition = lower?.values[order.slice(0, shared).findIndex(({ name }) => name === names.key[0]?.name)]
  const shard =
    names.distributed && partition !== undefined
      ? names.andInPartition('h', `$${parameters.push(keyValueToText(partition))}`)
      : ''
  const key = names.key.map(({ type }, at) => `${toText(type, `h.k${at}`)} as key${at}`)
  // With the limit hidden in a subquery, the planner walks the index even where stale statistics make a sort look cheap.
  // Citus must see it, to pass it on to each shard.
  const text = `
    select ${rowText()}, ${key.join(', ')} from ${names.heads} h
    where ${conditions.join(' and ')} ${shard}
    order by ${expressions.map((expression) => (reverse ? `${expression} desc` : expression)).join(', ')}
    limit ${names.distributed ? '$1::integer' : '(select $1::integer)'}`
  return { text, parameters }
}

function sharedLength(lower: Bound | undefined, upper: Bound | undefined): number {
  if (!lower || !upper) return 0
  const length = Math.min(lower.values.length, upper.values.length)
  let shared = 0
  while (shared < length && compareValues(lower.values[shared] as Value, upper.values[shared] as Value) === 0) shared++
  return shared
}
