import {
  BatchResponse,
  BatchWriteRowRequest,
  EXPECTATIONS,
  OPERATION_TYPES,
} from '../../endpoint/wire/messages/rows.js'
import { CELL_OPERATIONS, keyCells, type WireCell } from '../../endpoint/wire/plain-buffer.js'
import { writeRows } from '../../endpoint/wire/plain-buffer-writer.js'
import type { Decoded } from '../../endpoint/wire/protobuf.js'
import type { AppliedCell } from '../../model/change.js'
import type { CellstoreError } from '../../model/errors.js'
import { type KeyColumn, keyId } from '../../model/keys.js'
import { LIMITS } from '../../model/limits.js'
import { sizeOf } from '../../model/values.js'
import type { Run } from './run.js'
import type { Refusal, Replay } from './side.js'

interface WriteTarget {
  readonly name: string
  readonly key: readonly KeyColumn[]
  readonly picksVersions: boolean
}

type RowOutcome = Uint8Array | undefined | CellstoreError

const WRITE_ROWS = 200
const BATCH_BYTES = 3 * 1024 * 1024
const UNCONDITIONAL = { rowExistence: EXPECTATIONS.IGNORE }

/** Writes in rounds that name each row once, so that a row's changes keep their order when some must be repeated. */
export async function writeRemotely(run: Run, table: WriteTarget, changes: readonly Replay[]): Promise<Refusal[]> {
  const refusals: Refusal[] = []
  for (const round of inRounds(changes.flatMap(inParts))) {
    const writes = round.map(({ kind, key, cells }) => {
      const row = { key: keyCells(table.key, key), cells: toWireCells(cells, table), deleted: kind === 'delete' }
      return { key, type: OPERATION_TYPES[kind], row: writeRows([row]), condition: UNCONDITIONAL }
    })
    const batches = inBatches(writes, WRITE_ROWS, ({ row }) => row.length)
    const outcomes = await run.each(batches, (batch) =>
      sendBatch(run, 'BatchWriteRow', batch, (rows) =>
        run.attempt('BatchWriteRow', [BatchWriteRowRequest, BatchResponse], {
          tables: [{ tableName: table.name, rows }],
        }),
      ),
    )
    for (const [at, outcome] of outcomes.flat().entries()) {
      if (outcome instanceof Error) refusals.push({ key: (round[at] as Replay).key, message: outcome.message })
    }
  }
  return refusals
}

/** Sends a batch, and again those of its rows whose failure may pass. */
export async function sendBatch<Item>(
  run: Run,
  operation: string,
  items: readonly Item[],
  send: (items: Item[]) => Promise<Decoded<typeof BatchResponse>>,
): Promise<RowOutcome[]> {
  const { client } = run
  const outcomes = new Array<RowOutcome>(items.length)
  let pending = items.map((_, at) => at)
  await run.remotely(async () => {
    const { tables } = await send(pending.map((at) => items[at] as Item))
    for (const [place, at] of pending.entries()) {
      const { isOk, row, error = { code: 'OTSInternalServerError' } } = tables[0]?.rows[place] ?? {}
      outcomes[at] = isOk ? row : client.failure(operation, error)
    }
    pending = pending.filter((at) => client.mayPass(outcomes[at]))
    if (pending.length > 0) throw outcomes[pending[0] as number]
  })
  return outcomes
}

export function inBatches<T>(items: readonly T[], most: number, sizeOf: (item: T) => number = () => 0): T[][] {
  const batches: T[][] = []
  let bytes = 0
  for (const item of items) {
    const last = batches.at(-1)
    bytes += sizeOf(item)
    if (last && last.length < most && bytes <= BATCH_BYTES) last.push(item)
    else {
      batches.push([item])
      bytes = sizeOf(item)
    }
  }
  return batches
}

/** A restore can be larger than one write may be, and a request that holds such a write is refused whole. */
function inParts(change: Replay): Replay[] {
  const parts = inBatches(change.cells, LIMITS.cellsPerWrite, (cell) =>
    cell.kind === 'set' ? cell.column.length + sizeOf(cell.value) : cell.column.length,
  )
  if (parts.length === 0) return change.kind === 'update' ? [] : [change]
  return parts.map((cells, at) => ({ ...change, kind: at === 0 ? change.kind : 'update', cells }))
}

/** Each row's first change, then each row's second, and so on. What a later put or delete undoes is left out. */
function inRounds(changes: readonly Replay[]): Replay[][] {
  const byRow = new Map<string, Replay[]>()
  for (const change of changes) {
    const id = keyId(change.key)
    const earlier = change.kind === 'update' ? byRow.get(id) : undefined
    if (earlier) earlier.push(change)
    else byRow.set(id, [change])
  }
  const rounds: Replay[][] = []
  for (const own of byRow.values()) {
    for (const [at, change] of own.entries()) {
      rounds[at] ??= []
      rounds[at].push(change)
    }
  }
  return rounds
}

function toWireCells(cells: readonly AppliedCell[], { picksVersions }: WriteTarget): WireCell[] {
  return cells.map((cell) => {
    if (cell.kind !== 'set') return { ...cell, operation: CELL_OPERATIONS[cell.kind] }
    return picksVersions ? { column: cell.column, value: cell.value } : cell
  })
}
