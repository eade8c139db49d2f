import { checkName } from '../../model/arguments.js'
import { checkKey, type Key, type KeyColumn } from '../../model/keys.js'
import { LIMITS } from '../../model/limits.js'
import type { Range } from '../../model/range.js'
import { compareValues, sizeOf, typeOf, type Value } from '../../model/values.js'
import { invalid, refuse, variantName } from '../errors.js'
import { AUTO_INCREMENT, INF_MAX, INF_MIN, type WireCell, type WireValue } from '../wire/plain-buffer.js'
import { readOneRow } from '../wire/plain-buffer-reader.js'

/** What a key is for, which settles what may stand in for a value. */
export type KeyUse = 'put' | 'update' | 'delete' | 'read' | 'bound'

export interface KeyCell extends WireCell {
  readonly value: WireValue
}

export function readKey(bytes: Uint8Array, use: KeyUse): readonly KeyCell[] {
  return checkKeyCells(readOneRow(bytes).key, use)
}

/** Checks what can be checked of a key without its table. A fault here fails a whole batch. */
export function checkKeyCells(cells: readonly WireCell[], use: KeyUse): readonly KeyCell[] {
  // An index's key is completed with the table's.
  const most = use === 'read' || use === 'bound' ? 2 * LIMITS.keyColumns : LIMITS.keyColumns
  if (cells.length === 0 || cells.length > most) refuseKeyCount()
  for (const { column, value } of cells) {
    checkName(column, 'column')
    if (value === undefined) invalid(`The value of primary key column: '${column}' is missing.`)
    if (value === AUTO_INCREMENT) {
      if (use === 'delete') invalid('Invalid row to delete which with pk auto increment.')
      if (use === 'read' || use === 'bound') invalid("PKAutoIncr can't be used for read operations.")
    } else if (typeof value === 'symbol' ? use !== 'bound' : typeof value === 'number' || typeof value === 'boolean') {
      invalid(`${variantOf(value)} is an invalid type for the primary key.`)
    } else if (typeof value !== 'symbol') checkLength('primary key', column, value, LIMITS.keyValueBytes)
  }
  return cells as readonly KeyCell[]
}

export function refuseKeyCount(): never {
  return invalid(`The number of primary key columns must be in range: [1, ${LIMITS.keyColumns}].`)
}

export function checkLength(kind: string, column: string, value: Value, limit: number): void {
  // A UTF-16 unit takes at most three bytes, so most strings need no counting.
  if (typeof value === 'string' && value.length * 3 <= limit) return
  if (sizeOf(value) > limit) {
    invalid(
      `The length of ${kind} column: '${column}' exceeds the MaxLength:${limit} with CurrentLength:${sizeOf(value)}.`,
    )
  }
}

/** Only an index's completed key may be longer than a table's. A fault here fails a whole batch. */
export function checkKeyCount(columns: readonly KeyColumn[], cells: readonly KeyCell[]): void {
  if (cells.length > LIMITS.keyColumns && columns.length <= LIMITS.keyColumns) refuseKeyCount()
}

/** Checks a key against the schema. */
export function matchKey(columns: readonly KeyColumn[], cells: readonly KeyCell[]): void {
  checkKeyCount(columns, cells)
  if (cells.length !== columns.length)
    refuse('OTSInvalidPK', `Validate PK size fail. Input: ${cells.length}, Meta: ${columns.length}.`)
  for (let at = 0; at < columns.length; at++) {
    const { name, type, autoIncrement } = columns[at] as KeyColumn
    const { column, value } = cells[at] as KeyCell
    if (column !== name) refuse('OTSInvalidPK', `Validate PK name fail. Input: ${column}, Meta: ${name}.`)
    if (typeof value === 'symbol' ? value === AUTO_INCREMENT && !autoIncrement : typeOf(value) !== type)
      refuse('OTSInvalidPK', `Validate PK type fail. Input: ${variantOf(value)}, Meta: ${variantName(type)}.`)
  }
}

/** The key that cells give, with 0 for an auto-increment placeholder. */
export function toKey(columns: readonly KeyColumn[], cells: readonly KeyCell[]): Key {
  matchKey(columns, cells)
  return checkKey(
    columns,
    cells.map(({ value }) => (value === AUTO_INCREMENT ? 0n : value)),
  )
}

/** The range from an inclusive start to an exclusive end, both of which match the schema. */
export function toRange(start: readonly KeyCell[], end: readonly KeyCell[], reverse: boolean): Range {
  const [low, high] = reverse ? [end, start] : [start, end]
  if (compareBounds(low, high) >= 0)
    invalid(reverse ? 'Begin key must more than end key in BACKWARD' : 'Begin key must less than end key in FORWARD')
  return { lower: toBound(low, INF_MIN, !reverse), upper: toBound(high, INF_MAX, reverse), reverse }
}

export function variantOf(value: WireValue): string {
  return typeof value === 'symbol' ? (value.description as string) : variantName(typeOf(value))
}

/** Nothing after the first infinity matters. The one that points `outward` takes in every row with the prefix. */
function toBound(cells: readonly KeyCell[], outward: WireValue, inclusive: boolean): Range['lower'] {
  const values = cells.map(({ value }) => value)
  const open = values.findIndex((value) => typeof value === 'symbol')
  if (open < 0) return { values: values as Value[], inclusive }
  return { values: values.slice(0, open) as Value[], inclusive: values[open] === outward }
}

function compareBounds(a: readonly KeyCell[], b: readonly KeyCell[]): number {
  const rank = (value: WireValue): number => (value === INF_MIN ? -1 : value === INF_MAX ? 1 : 0)
  for (const [at, { value }] of a.entries()) {
    const other = (b[at] as KeyCell).value
    const open = typeof value === 'symbol' || typeof other === 'symbol'
    const order = open ? rank(value) - rank(other) : compareValues(value, other)
    if (order !== 0) return order
  }
  return 0
}
