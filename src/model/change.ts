import { checkInteger, quote } from './arguments.js'
import { fail } from './errors.js'
import { type Filter, testsIn } from './filter.js'
import type { Key } from './keys.js'
import { checkLimit, LIMITS } from './limits.js'
import { MAX_VERSION, type TableOptions } from './retention.js'
import { ALL_VERSIONS, type Cell, type Load } from './rows.js'
import type { TableSchema } from './schema.js'
import { sizeOf, type Value } from './values.js'

export type CellChange =
  | {
      readonly kind: 'set'
      readonly column: string
      readonly value: Value
      /** Without one, the store picks it (R2). */
      readonly version?: number | undefined
      /** The store picked `version` earlier, as for a local transaction's staged write. */
      readonly automatic?: boolean
    }
  /** With `safe`, the sum must also fit a JavaScript `number`. */
  | { readonly kind: 'increment'; readonly column: string; readonly by: bigint; readonly safe?: boolean }
  | { readonly kind: 'remove'; readonly column: string }
  | { readonly kind: 'removeVersion'; readonly column: string; readonly version: number }

/** What must be true of the row for a write to be applied. */
export interface Condition {
  readonly exists?: boolean | undefined
  readonly revision?: string | undefined
  readonly filter?: Filter | undefined
}

/** One write to one row. Its names, key and values have passed `checkName`, `checkKey` and `checkValue`. */
export interface Change {
  readonly kind: 'put' | 'update' | 'delete'
  readonly key: Key
  /** Applied in order. */
  readonly cells: readonly CellChange[]
  readonly condition?: Condition | undefined
  /** The store replaces the key's auto-increment value, which is only a placeholder. */
  readonly allocatesKey?: boolean | undefined
  /** The allocated value must also fit a JavaScript `number`. */
  readonly safeKey?: boolean | undefined
  /** Columns that the row must have afterwards. */
  readonly required?: readonly string[] | undefined
  /**
   * Marks data that was accepted once already, and is being brought back as it was. It is exempt from R3, R7, R8
   * and the limits on one write. `at` stands in for the current time, if the row is left with only its key.
   * With the table's `lease`, it is also taken by a table that is read-only.
   */
  readonly restore?: { readonly at?: number | undefined; readonly lease?: string | undefined } | undefined
}

export interface WriteResult {
  /** The row's key, with the allocated value if there was one. */
  readonly key: Key
  /** The new value of each incremented column. */
  readonly incremented: readonly Cell[]
}

/** A change as it was carried out: every version chosen, every increment summed. It is what a stream records. */
export interface AppliedChange {
  readonly kind: Change['kind']
  readonly key: Key
  /** The store's time at the write. */
  readonly at: number
  readonly cells: readonly AppliedCell[]
  /** The newest cells beforehand, if the stream keeps old values and the row existed. */
  readonly before?: readonly Cell[] | undefined
}

export type AppliedCell = (Cell & { readonly kind: 'set' }) | Extract<CellChange, { kind: 'remove' | 'removeVersion' }>

export function checkVersion(version: unknown, what = 'A version (milliseconds)'): number {
  return checkInteger(version, what, 0, MAX_VERSION)
}

/** Checks what can be checked without the table or the row, and returns the change's size in bytes. */
export function checkChange({ key, cells, condition, allocatesKey, restore }: Change): number {
  if (allocatesKey && condition) {
    fail('INVALID_ARGUMENT', 'A row with an auto-increment key is always new, so its write takes no condition.')
  }
  let bytes = 0
  for (const value of key) bytes += sizeOf(value)
  for (const cell of cells) bytes += cell.column.length + (cell.kind === 'set' ? sizeOf(cell.value) : 0)
  if (!restore && (cells.length > LIMITS.cellsPerWrite || bytes > LIMITS.bytesPerWrite)) {
    checkLimit('cellsPerWrite', cells.length, 'The number of cells in one write')
    checkLimit('bytesPerWrite', bytes, 'The size in bytes of one write')
  }
  for (const cell of cells) {
    if (cell.kind === 'increment' && cells.some((other) => other !== cell && other.column === cell.column)) {
      fail(
        'INVALID_ARGUMENT',
        `Column ${quote(cell.column)} cannot be incremented and otherwise changed in one write.`,
        {
          column: cell.column,
        },
      )
    }
  }
  return bytes
}

/** True if the change's outcome does not depend on what is stored, so that it needs no read. */
export function isBlind({ kind, condition }: Change, { stream }: TableSchema): boolean {
  return kind !== 'update' && !condition && !stream?.oldValues
}

/** What must be fetched from beside the head to apply `changes`. Usually nothing, however much is there. */
export function loadForChanges(changes: Iterable<Change>, { options, stream }: TableSchema): Load {
  const large = new Set<string>()
  const withHistory = new Set<string>()
  let everyValue = stream?.oldValues === true
  for (const { kind, cells, condition } of changes) {
    everyValue ||= kind === 'update' && options.updateFullRow
    for (const { column, anyVersion } of testsIn(condition?.filter)) {
      large.add(column)
      if (anyVersion) withHistory.add(column)
    }
    for (const cell of cells) if (cell.kind === 'removeVersion') withHistory.add(cell.column)
  }
  return { large: everyValue ? undefined : [...large], history: retainedHistory([...withHistory], options) }
}

function retainedHistory(columns: string[], { maxVersions }: TableOptions): Load['history'] {
  if (columns.length === 0 || maxVersions === 1) return undefined
  return { ...ALL_VERSIONS, columns, retained: maxVersions, limit: maxVersions - 1, values: true }
}
