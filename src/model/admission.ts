import { quote } from './arguments.js'
import type { CellChange, Change, Condition } from './change.js'
import type { RowDraft } from './draft.js'
import { CellstoreError, fail } from './errors.js'
import { matches } from './filter.js'
import type { SortColumn } from './keys.js'
import { checkLimit } from './limits.js'
import { writeWindow } from './retention.js'
import { keyValuesNamed } from './rows.js'
import type { Table } from './table.js'
import { isSafeInteger, sizeOf, typeOf, type Value, type ValueType } from './values.js'

/** What a table demands of one column's values. */
interface Demand {
  readonly type: ValueType
  readonly indexed: boolean
}

const demandsByTable = new WeakMap<Table, Map<string, Demand | 'key'>>()

/** Refuses a change that the table does not take, whatever the row holds (R3, R7, R8). */
export function admit(change: Change, table: Table, now: number): void {
  const { name, options } = table
  const lease = change.restore?.lease
  if (lease !== undefined && lease !== table.lease) throw leaseLost(name)
  if (table.readOnly && lease === undefined)
    fail('TABLE_READ_ONLY', `Table ${quote(name)} takes no writes: ${table.readOnly}`, { table: name })
  if (change.kind === 'update' && !options.allowUpdate && !change.restore) {
    fail(
      'UPDATE_NOT_ALLOWED',
      `Table ${quote(name)} has allowUpdate set to false. Replace the row with putRow, or change the option.`,
      { table: name },
    )
  }
  if (change.safeKey) admitAllocatedKey(change, table)
  const demands = demandsOf(table)
  for (const cell of change.cells) {
    const demand = demands.get(cell.column)
    if (demand) meetDemand(cell, demand)
    if (cell.kind === 'set' && cell.version !== undefined && !change.restore)
      admitVersion(cell.column, cell.version, table, now)
  }
}

export function leaseLost(table: string): CellstoreError {
  return new CellstoreError(
    'CONDITION_FAILED',
    `Another process has taken over the migration of table ${quote(table)}, so this one has stopped.`,
    { details: { table } },
  )
}

/** Refuses a change whose condition the row does not meet. Expired and surplus versions do not count (R5). */
export function meetCondition(
  row: RowDraft,
  { exists, revision, filter }: Condition,
  table: Table,
  cutoff: number,
): void {
  const alive = row.isAlive(cutoff)
  const valuesOf = (name: string): Value[] => {
    const versions = row.columns.get(name)?.versions
    if (!versions) return alive ? keyValuesNamed(table.key, row.key, name) : []
    return versions.filter(({ version }) => version >= cutoff).map(({ value }) => value as Value)
  }
  const refuse = (reason: string): never =>
    fail('CONDITION_FAILED', `Nothing was written to table ${quote(table.name)}: ${reason}.`, { table: table.name })

  if (exists !== undefined && exists !== alive) refuse(alive ? 'the row already exists' : 'the row does not exist')
  if (revision !== undefined && (!alive || revision !== row.revision)) refuse('the row has changed since it was read')
  if (filter && !matches(filter, valuesOf)) refuse("the row does not meet the write's condition")
}

function admitAllocatedKey({ key }: Change, table: Table): void {
  for (const [at, { name: column, autoIncrement }] of table.key.entries()) {
    if (!autoIncrement || isSafeInteger(key[at] as bigint)) continue
    fail(
      'INCREMENT_OVERFLOW',
      `The partition's next value of ${quote(column)} lies beyond the safe range of a number; col.bigint() holds more.`,
      { column },
    )
  }
}

function admitVersion(column: string, version: number, { name, options }: Table, now: number): void {
  if (options.updateFullRow) {
    fail(
      'VERSION_NOT_ALLOWED',
      `Table ${quote(name)} has updateFullRow set, so it picks every version itself. Leave the version out.`,
      { table: name, column },
    )
  }
  const { from, to } = writeWindow(now, options)
  if (version < from || version >= to) {
    fail(
      'VERSION_OUT_OF_RANGE',
      `The version of column ${quote(column)} is too ${version < from ? 'old' : 'far ahead'}: table ${quote(name)} now takes ${from} to ${to - 1}, in milliseconds. Its maxVersionOffset and timeToLive set that window.`,
      { table: name, column, from, to },
    )
  }
}

function meetDemand(cell: CellChange, demand: Demand | 'key'): void {
  const { column } = cell
  if (demand === 'key') {
    fail('INVALID_ARGUMENT', `Column ${quote(column)} is part of the key, so it cannot be changed.`, {
      keyColumn: column,
    })
  }
  const value = cell.kind === 'set' ? cell.value : cell.kind === 'increment' ? cell.by : undefined
  if (value === undefined) return
  if (typeOf(value) !== demand.type) {
    fail('INVALID_VALUE', `Column ${quote(column)} takes only values of type ${demand.type}, not ${typeOf(value)}.`, {
      column,
      expected: demand.type,
      actual: typeOf(value),
    })
  }
  if (demand.indexed)
    checkLimit('keyValueBytes', sizeOf(value), `The size in bytes of indexed column ${quote(column)}`, { column })
}

function demandsOf(table: Table): Map<string, Demand | 'key'> {
  let demands = demandsByTable.get(table)
  if (demands) return demands
  demands = new Map()
  const enforced = table.columns.filter((column) => column.enforced && column.type !== 'any') as SortColumn[]
  for (const { name, type } of enforced) demands.set(name, { type, indexed: false })
  for (const { name, type } of table.secondaryIndexes.flatMap(({ key }) => key))
    demands.set(name, { type, indexed: true })
  for (const { name } of table.key) demands.set(name, 'key')
  demandsByTable.set(table, demands)
  return demands
}
