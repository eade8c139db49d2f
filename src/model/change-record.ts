import type { AppliedCell, AppliedChange } from './change.js'
import { decodeValue, type EncodedValue, encodeValue } from './codec.js'
import { type KeyColumn, keyFromTexts, keyId } from './keys.js'
import type { Cell } from './rows.js'

/** A set; without the value, the removal of that version; without the version too, the removal of the column. */
type CellRecord = [column: string, version?: number, value?: EncodedValue]

/** A change as a stream stores it. */
export type ChangeRecord = [
  kind: AppliedChange['kind'],
  key: string[],
  at: number,
  cells: CellRecord[],
  before?: CellRecord[],
]

/** The JSON text of a change's {@link ChangeRecord}. */
export function encodeChange({ kind, key, at, cells, before }: AppliedChange): string {
  const old = before ? `,[${before.map(encodeCell).join(',')}]` : ''
  return `["${kind}",${keyId(key)},${at},[${cells.map(encodeAppliedCell).join(',')}]${old}]`
}

export function decodeChange(
  keyColumns: readonly KeyColumn[],
  [kind, key, at, cells, before]: ChangeRecord,
): AppliedChange {
  return {
    kind,
    key: keyFromTexts(keyColumns, key),
    at,
    cells: cells.map(decodeAppliedCell),
    before: before?.map(decodeCell),
  }
}

function encodeCell({ column, version, value }: Cell): string {
  return `["${column}",${version},${encodeValue(value)}]`
}

function encodeAppliedCell(cell: AppliedCell): string {
  if (cell.kind === 'set') return encodeCell(cell)
  return cell.kind === 'remove' ? `["${cell.column}"]` : `["${cell.column}",${cell.version}]`
}

function decodeCell([column, version, value]: CellRecord): Cell {
  return { column, version: version as number, value: decodeValue(value as EncodedValue) }
}

function decodeAppliedCell(record: CellRecord): AppliedCell {
  const [column, version, value] = record
  if (value !== undefined) return { kind: 'set', ...decodeCell(record) }
  return version === undefined ? { kind: 'remove', column } : { kind: 'removeVersion', column, version }
}
