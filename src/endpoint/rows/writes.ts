import { checkName } from '../../model/arguments.js'
import type { CellChange, Change, Condition, WriteResult } from '../../model/change.js'
import { LIMITS } from '../../model/limits.js'
import { MAX_VERSION } from '../../model/retention.js'
import { invalid, nameOf } from '../errors.js'
import type { Target } from '../table-finder.js'
import { type ConditionMessage, EXPECTATIONS, RETURN_TYPES, type ReturnContent } from '../wire/messages/rows.js'
import { AUTO_INCREMENT, CELL_OPERATIONS, keyCells, type WireCell } from '../wire/plain-buffer.js'
import { readOneRow } from '../wire/plain-buffer-reader.js'
import { writeRows } from '../wire/plain-buffer-writer.js'
import type { Decoded } from '../wire/protobuf.js'
import { type Consumed, consumed, sizeOfCells } from './capacity.js'
import { toAttributeValue, toColumnCondition } from './filters.js'
import { checkKeyCells, type KeyCell, toKey } from './keys.js'
import { byColumn } from './reads.js'

/** Where Tablestore's versions end: INT64_MAX / 1000, as near as a `number` comes. */
const VERSION_END = Number(2n ** 63n / 1000n)

export interface WireWrite {
  readonly row: Uint8Array
  readonly condition?: Decoded<typeof ConditionMessage>
  readonly returnContent?: Decoded<typeof ReturnContent>
}

/** One row's write, checked as far as it can be without its table. */
export interface RowWrite {
  readonly kind: Change['kind']
  readonly key: readonly KeyCell[]
  readonly cells: readonly CellChange[]
  readonly condition: Condition | undefined
  readonly allocatesKey: boolean
  readonly returns: keyof typeof RETURN_TYPES
  readonly returnedColumns: readonly string[] | undefined
  /** The size of the key and the cells, by which capacity goes. */
  readonly bytes: number
}

export function toRowWrite(kind: Change['kind'], { row, condition: guard, returnContent }: WireWrite): RowWrite {
  const wire = readOneRow(row)
  const key = checkKeyCells(wire.key, kind)
  if (kind !== 'delete' && wire.deleted)
    invalid('Invalid request of put/update row: unexpected RowDeleteMarker in request.')
  if (kind === 'update' && wire.cells.length === 0) invalid('Attribute column is missing.')
  if (kind === 'delete' && wire.cells.length > 0) invalid('A row to delete takes no attribute columns.')
  if (wire.cells.length > LIMITS.cellsPerWrite) {
    invalid(
      `The number of attribute columns exceeds the limit, limit count: ${LIMITS.cellsPerWrite}, column count: ${wire.cells.length}.`,
    )
  }
  const cells = wire.cells.map(kind === 'put' ? toPutCell : toUpdateCell)

  const expectation = nameOf(EXPECTATIONS, guard?.rowExistence ?? EXPECTATIONS.IGNORE, 'row existence expectation')
  const exists = expectation === 'IGNORE' ? undefined : expectation === 'EXPECT_EXIST'
  const filter = guard?.columnCondition?.length ? toColumnCondition(guard.columnCondition) : undefined
  const allocatesKey = key.some(({ value }) => value === AUTO_INCREMENT)
  if (allocatesKey && exists !== undefined)
    invalid(`Invalid expect:${expectation} when modify row with pk auto increment.`)
  if (allocatesKey && filter) invalid("Can't set condition when modify row with pk auto increment.")
  return {
    kind,
    key,
    cells,
    condition: exists !== undefined || filter ? { exists, filter } : undefined,
    allocatesKey,
    returns: nameOf(RETURN_TYPES, returnContent?.returnType ?? RETURN_TYPES.none, 'return type'),
    returnedColumns: returnContent?.returnColumnNames,
    bytes: sizeOfCells(key) + sizeOfCells(wire.cells),
  }
}

/** Unlike capacity, the limit on a request counts 8 bytes for each version that it gives. */
export function checkDataSize(operation: string, writes: readonly RowWrite[]): void {
  let bytes = 0
  for (const write of writes) {
    bytes += write.bytes
    for (const cell of write.cells) if ('version' in cell && cell.version !== undefined) bytes += 8
  }
  if (bytes > LIMITS.bytesPerWrite) {
    invalid(
      `The total data size of ${operation} request exceeds the limit, limit size: ${LIMITS.bytesPerWrite}, data size: ${bytes}.`,
    )
  }
}

export function checkWritable(target: Target): Target {
  return target.index ? invalid("Can't write index table directly.") : target
}

export function toChange({ kind, key, cells, condition, allocatesKey }: RowWrite, target: Target): Change {
  return { kind, key: toKey(target.key, key), cells, condition, allocatesKey }
}

/** What a client is told of a write that succeeded. */
export function answerWrite(
  { key, condition, returns, returnedColumns, bytes }: RowWrite,
  target: Target,
  result: WriteResult,
): { consumed: Consumed; row: Uint8Array | undefined } {
  const capacity = consumed(condition && sizeOfCells(key), bytes)
  if (returns === 'none') return { consumed: capacity, row: undefined }
  const modified = returns === 'afterModify' ? result.incremented : []
  const cells = modified.filter(({ column }) => returnedColumns?.includes(column)).sort(byColumn)
  return { consumed: capacity, row: writeRows([{ key: keyCells(target.key, result.key), cells }]) }
}

function toPutCell({ column, value, operation, version }: WireCell): CellChange {
  checkName(column, 'column')
  if (operation !== undefined) invalid(`Column '${column}' has an update type, which only UpdateRow takes.`)
  return { kind: 'set', column, value: toAttributeValue(column, value), version: checkTimestamp(version) }
}

function toUpdateCell(cell: WireCell): CellChange {
  if (cell.operation === undefined) return toPutCell(cell)
  const column = checkName(cell.column, 'column')
  const version = checkTimestamp(cell.version)
  const kind = nameOf(CELL_OPERATIONS, cell.operation, 'update type')
  if (kind === 'removeVersion')
    return { kind, column, version: version ?? invalid('Timestamp must be given when type is DELETE_ONE_VERSION.') }
  if (version !== undefined)
    invalid(`Timestamp cannot be given when type is ${kind === 'remove' ? 'DELETE_ALL_VERSION' : 'INCREMENT'}.`)
  if (kind === 'remove') return { kind, column }
  if (typeof cell.value !== 'bigint') invalid(`Column '${column}' can only be incremented by an integer.`)
  return { kind, column, by: cell.value }
}

function checkTimestamp(version: number | undefined): number | undefined {
  if (version === undefined || (version >= 0 && version <= MAX_VERSION)) return version
  if (version < 0 || version >= VERSION_END) invalid('Timestamp must be in range [0, INT64_MAX/1000).')
  return invalid(`Timestamp must be at most ${MAX_VERSION} (2^53-1) in cellstore.`)
}
