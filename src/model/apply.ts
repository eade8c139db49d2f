import { admit, meetCondition } from './admission.js'
import { quote } from './arguments.js'
import type { AppliedCell, AppliedChange, CellChange, Change } from './change.js'
import type { ColumnDraft, RowDraft } from './draft.js'
import { fail } from './errors.js'
import { checkLimit } from './limits.js'
import { expiresAt, expiryCutoff } from './retention.js'
import type { Cell } from './rows.js'
import type { Table } from './table.js'
import { isInt64, isSafeInteger, type Value } from './values.js'
import { automaticVersion, noteVersion, topVersion } from './versions.js'

/**
 * Applies one change to a row: R2-R8, as a function of the row, the change, the table's options and the time.
 * Every refusal comes before the first edit, so a refused change leaves the draft as it was.
 * Returns `undefined` for an update that names no column, which only checks its condition.
 */
export function applyChange(row: RowDraft, change: Change, table: Table, now: number): AppliedChange | undefined {
  const { kind, key, restore } = change
  const { timeToLive, maxVersions, updateFullRow } = table.options
  const cutoff = expiryCutoff(now, timeToLive)
  admit(change, table, now)
  if (change.condition) meetCondition(row, change.condition, table, cutoff)
  if (kind === 'update' && change.cells.length === 0) return undefined

  const existed = kind !== 'put' && row.isAlive(cutoff)
  const rewritesRow = updateFullRow && !restore
  const rowVersion =
    kind === 'put' ? now : rewritesRow ? topVersion(row.columns.values(), now, table.options) : undefined
  const cells = change.cells.map((cell) => resolveCell(cell, row, rowVersion, table, now))
  const leavesRow = kind === 'put' || (kind === 'update' && (existed || cells.some((cell) => cell.kind === 'set')))
  if (leavesRow && (change.required?.length || rewritesRow)) checkColumnsLeft(row, change, cells, table, cutoff)
  const before = table.stream?.oldValues && row.isAlive(cutoff) ? newestCells(row, cutoff) : undefined

  row.revision = undefined
  if (kind === 'update') dropExpiredColumns(row, cutoff)
  else row.clear()
  for (let at = 0; at < cells.length; at++) {
    const asked = change.cells[at] as CellChange
    edit(
      row,
      cells[at] as AppliedCell,
      asked.kind === 'set' && asked.version !== undefined && !asked.automatic,
      maxVersions,
      cutoff,
      now,
    )
  }
  if (kind === 'update' && rewritesRow) {
    for (const { column, version, value } of newestCells(row, cutoff)) {
      if (version === rowVersion) continue
      const carried: AppliedCell = { kind: 'set', column, version: rowVersion as number, value }
      edit(row, carried, false, maxVersions, cutoff, now)
      cells.push(carried)
    }
  }
  const at = restore?.at ?? now
  if (row.columns.size === 0) row.keyOnlyAt = leavesRow ? at : undefined
  return { kind, key, at, cells, before }
}

/** What a sweep took from one row. */
export interface SweptVersions {
  expired: number
  surplus: number
}

/** Drops what no reader can see any more (R5), from a row fetched with all its version numbers. */
export function sweepRow(row: RowDraft, { options }: Table, now: number): SweptVersions {
  const cutoff = expiryCutoff(now, options.timeToLive)
  const swept = { expired: 0, surplus: 0 }
  for (const name of row.columns.keys()) {
    swept.expired += row.dropBelow(name, cutoff)
    swept.surplus += row.keepNewest(name, options.maxVersions)
  }
  if (!row.isAlive(cutoff)) row.keyOnlyAt = undefined
  return swept
}

/** Gives a written cell its version, and an increment its sum. */
function resolveCell(
  cell: CellChange,
  row: RowDraft,
  rowVersion: number | undefined,
  table: Table,
  now: number,
): AppliedCell {
  if (cell.kind === 'remove' || cell.kind === 'removeVersion') return cell
  const { column } = cell
  if (cell.kind === 'set') {
    const version = cell.version ?? rowVersion ?? automaticVersion(row.columns.get(column), now, table.options)
    return { kind: 'set', column, version, value: cell.value }
  }
  const current = row.live(column, expiryCutoff(now, table.options.timeToLive))
  const version = rowVersion ?? topVersion(current ? [current] : [], now, table.options)
  return { kind: 'set', column, version, value: sum(current, cell) }
}

function sum(
  current: ColumnDraft | undefined,
  { column, by, safe }: Extract<CellChange, { kind: 'increment' }>,
): bigint {
  const value = current ? current.newest.value : 0n
  if (typeof value !== 'bigint') {
    fail(
      'TYPE_MISMATCH',
      `Column ${quote(column)} does not hold an integer, so it cannot be incremented. Declare it as col.integer(), or write it as a bigint.`,
      { column },
    )
  }
  const total = value + by
  if (safe ? isSafeInteger(total) : isInt64(total)) return total
  const range = safe ? 'the safe range of a number; col.bigint() holds more' : '64 signed bits'
  return fail('INCREMENT_OVERFLOW', `The increment would take column ${quote(column)} beyond ${range}.`, { column })
}

function edit(
  row: RowDraft,
  cell: AppliedCell,
  chosen: boolean,
  maxVersions: number,
  cutoff: number,
  now: number,
): void {
  const { column } = cell
  if (cell.kind === 'set') {
    const previous = row.columns.get(column)?.newest.version ?? -1
    noteVersion(row.set(column, cell.version, cell.value), previous, cell.version, chosen, now)
    if (previous >= 0) row.keepNewest(column, maxVersions)
  } else if (cell.kind === 'remove') {
    row.remove(column)
  } else {
    // What is invalid goes first, or the deletion could uncover it (R5).
    row.dropBelow(column, cutoff)
    row.keepNewest(column, maxVersions)
    row.removeVersion(column, cell.version)
  }
}

function dropExpiredColumns(row: RowDraft, cutoff: number): void {
  for (const [name, { newest }] of row.columns) if (newest.version < cutoff) row.remove(name)
}

function newestCells(row: RowDraft, cutoff: number): Cell[] {
  return [...row.columns]
    .filter(([, { newest }]) => newest.version >= cutoff)
    .map(([column, { newest }]) => ({ column, version: newest.version, value: newest.value as Value }))
}

/** Works out which columns the change would leave, without editing the row. */
function checkColumnsLeft(row: RowDraft, change: Change, cells: AppliedCell[], table: Table, cutoff: number): void {
  const left = new Map<string, number[]>()
  for (const [name, { versions }] of change.kind === 'update' ? row.columns : []) {
    const live = versions.map(({ version }) => version).filter((version) => version >= cutoff)
    if (live.length > 0) left.set(name, live)
  }
  for (const cell of cells) {
    const had = left.get(cell.column) ?? []
    const has =
      cell.kind === 'set' ? [...had, cell.version] : had.filter((v) => cell.kind !== 'remove' && v !== cell.version)
    if (has.length > 0) left.set(cell.column, has)
    else left.delete(cell.column)
  }
  const column = change.required?.find((name) => !left.has(name))
  if (column !== undefined) {
    fail('REQUIRED_COLUMN_MISSING', `The write would leave the row without required column ${quote(column)}.`, {
      column,
    })
  }
  if (
    change.kind === 'put' &&
    change.required?.length &&
    change.cells.some((cell) => cell.kind === 'set' && cell.version !== undefined)
  )
    checkRequiredExpireLast(left, change.required, table)
  if (table.options.updateFullRow && !change.restore) {
    checkLimit('columnsPerFullRow', left.size, 'With updateFullRow, the number of columns in a row')
  }
}

/** A put may date its columns apart, but a required one must not expire out of a living row. */
function checkRequiredExpireLast(left: Map<string, number[]>, required: readonly string[], { options }: Table): void {
  const endOf = (versions: readonly number[] = []): number => expiresAt(Math.max(...versions), options.timeToLive) ?? 0
  const end = endOf([...left.values()].flat())
  const column = required.find((name) => endOf(left.get(name)) < end)
  if (column === undefined) return
  fail(
    'REQUIRED_COLUMN_MISSING',
    `Required column ${quote(column)} would expire before the rest of its row. Give it the row's newest version.`,
    { column },
  )
}
