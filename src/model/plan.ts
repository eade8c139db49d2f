import { isDeepStrictEqual } from 'node:util'
import { quote } from './arguments.js'
import { CellstoreError } from './errors.js'
import { describeKey } from './keys.js'
import { outlives } from './retention.js'
import {
  checkSchema,
  type DeclaredColumn,
  type Demands,
  OPTION_NAMES,
  type SearchIndexSchema,
  type TableSchema,
} from './schema.js'
import type { Table } from './table.js'

/** One difference between a definition and its table. */
export interface SchemaDifference {
  /** What differs, such as `orders.timeToLive` or `orders.searchIndexes.recent`. Consent is given by this name. */
  readonly path: string
  /** The table's setting; `undefined` if it has none. */
  readonly current: unknown
  /** The definition's setting; `undefined` if it has none. */
  readonly defined: unknown
}

/** The stored data that a change would hide, if there is any. */
export type Exposure =
  | { readonly kind: 'rows' }
  | { readonly kind: 'history'; readonly maxVersions: number }
  | { readonly kind: 'column'; readonly column: string }
  | { readonly kind: 'demands'; readonly added: Demands }

export interface TablePlan {
  /** The table once the plan is applied. */
  readonly target: TableSchema
  /** What changed in the definition since it was last applied, and is not yet so in the table. */
  readonly changes: (SchemaDifference & { readonly exposure?: Exposure | undefined })[]
  /** What was changed in the table by other means. It stays as it is. */
  readonly drift: SchemaDifference[]
}

/** A three-way merge of the definition, the definition as last applied, and the table as it is now. */
export function planTable(defined: TableSchema, table: Table | undefined): TablePlan {
  if (!table) return { target: defined, changes: [{ path: defined.name, current: undefined, defined }], drift: [] }
  checkSameKey(table, describeKey(defined.key))
  const changes: TablePlan['changes'] = []
  const drift: SchemaDifference[] = []

  /** Settles one setting: the definition's if it changed there, otherwise the table's. */
  const merge = <T>(
    path: string,
    pick: (schema: TableSchema) => T,
    exposure?: (from: T, to: T) => Exposure | undefined,
  ): T => {
    const [current, wanted] = [pick(table), pick(defined)]
    if (isDeepStrictEqual(current, wanted)) return current
    const difference = { path: `${defined.name}.${path}`, current, defined: wanted }
    // A table made by other means is adopted: the definition sets what it names, and removes nothing.
    if (table.applied ? isDeepStrictEqual(pick(table.applied), wanted) : wanted === undefined) {
      drift.push(difference)
      return current
    }
    changes.push({ ...difference, exposure: exposure?.(current, wanted) })
    return wanted
  }
  const namesIn = (list: (schema: TableSchema) => readonly { name: string }[]): string[] => [
    ...new Set([...list(defined), ...list(table)].map(({ name }) => name)),
  ]

  const options = OPTION_NAMES.map((name) => [
    name,
    merge(
      name,
      (schema) => schema.options[name],
      (from, to) => optionExposure(name, from as number, to as number),
    ),
  ])
  const columns = namesIn((schema) => schema.columns).map((name) => {
    const column = merge(`columns.${name}`, (schema) => asDefined(named(schema.columns, name)), columnExposure)
    const current = named(table.columns, name)
    return current?.enforced && column?.type === current.type ? { ...column, enforced: true } : column
  })
  for (const demands of defined.demands ?? []) {
    const path = `${defined.name}.columns.${demands.name}`
    const before = named(table.applied?.demands ?? [], demands.name)
    const added = addedDemands(before, demands, named(table.columns, demands.name) !== undefined)
    if (!added) continue
    const exposure = { kind: 'demands', added } as const
    const at = changes.findIndex((change) => change.path === path)
    const change = changes[at]
    if (!change) changes.push({ path, current: before, defined: demands, exposure })
    else if (!change.exposure || added.required)
      changes[at] = { ...change, exposure: change.exposure ? { kind: 'rows' } : exposure }
  }
  const secondaryIndexes = namesIn((schema) => schema.secondaryIndexes).map((name) => {
    const key = merge(`secondaryIndexes.${name}`, (schema) => named(schema.secondaryIndexes, name)?.key)
    return key && { ...named(table.secondaryIndexes, name), name, key }
  })
  const searchIndexes = namesIn((schema) => schema.searchIndexes).map((name): SearchIndexSchema | undefined => {
    const index = (schema: TableSchema): SearchIndexSchema | undefined => named(schema.searchIndexes, name)
    const layout = merge(`searchIndexes.${name}`, (schema) => index(schema)?.layout)
    if (!layout) return undefined
    const [current, wanted] = [index(table), index(defined)]
    if (!current || !wanted) return current ?? wanted
    const timeToLive = merge(`searchIndexes.${name}.timeToLive`, (schema) => index(schema)?.timeToLive as number)
    return { name, layout, timeToLive }
  })
  const stream = merge('stream', ({ stream }) => stream && { retention: stream.retention, oldValues: stream.oldValues })

  const target = checkSchema({
    name: defined.name,
    key: merge('key', (schema) => schema.key),
    options: Object.fromEntries(options),
    columns: columns.filter((column) => column !== undefined),
    secondaryIndexes: secondaryIndexes.filter((index) => index !== undefined),
    searchIndexes: searchIndexes.filter((index) => index !== undefined),
    stream,
  })
  return { target, changes, drift }
}

/** Refuses a key, as {@link describeKey} spells it, that is not the table's. */
export function checkSameKey(table: TableSchema, key: string): void {
  if (describeKey(table.key) !== key) throw keyMismatch(table, key)
}

export function keyMismatch(table: TableSchema, key: string): CellstoreError {
  return new CellstoreError(
    'KEY_CHANGED',
    `Table ${quote(table.name)} has the key (${describeKey(table.key)}), not (${key}). A key never changes: make a new table and copy the rows.`,
    { details: { table: table.name } },
  )
}

function named<T extends { name: string }>(list: readonly T[], name: string): T | undefined {
  return list.find((item) => item.name === name)
}

/** A definition cannot say that a column's type is enforced, so that is no difference. */
function asDefined(column: DeclaredColumn | undefined): DeclaredColumn | undefined {
  if (!column) return undefined
  const { enforced: _, ...defined } = column
  return defined
}

function optionExposure(name: string, from: number, to: number): Exposure | undefined {
  if (name === 'timeToLive' && outlives(from, to)) return { kind: 'rows' }
  return name === 'maxVersions' && to < from ? { kind: 'history', maxVersions: to } : undefined
}

/** What `after` demands and `before` did not. A new column is taken to hold no values, so that adding one reads no rows. */
function addedDemands(before: Demands | undefined, after: Demands, declared: boolean): Demands | undefined {
  const { name, required, safe, oneOf } = after
  const narrower = oneOf && !before?.oneOf?.every((value) => oneOf.includes(value))
  const added = {
    ...(required && !before?.required && { required }),
    ...(declared && safe && !before?.safe && { safe }),
    ...(declared && narrower && { oneOf }),
  }
  return Object.keys(added).length > 0 ? { name, ...added } : undefined
}

function columnExposure(from: DeclaredColumn | undefined, to: DeclaredColumn | undefined): Exposure | undefined {
  if (!from || !to || to.type === 'any') return undefined
  const narrows = from.type !== to.type || (to.format === 'json' && from.format !== 'json')
  return narrows ? { kind: 'column', column: to.name } : undefined
}
