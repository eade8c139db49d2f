import { applyChange } from '../../model/apply.js'
import { type AppliedChange, type Change, isBlind, loadForChanges, type WriteResult } from '../../model/change.js'
import { RowDraft } from '../../model/draft.js'
import { CellstoreError } from '../../model/errors.js'
import { type Key, keyId } from '../../model/keys.js'
import { keyMismatch } from '../../model/plan.js'
import type { Cell } from '../../model/rows.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import {
  type Base,
  byLockOrder,
  encodeRow,
  type RowWrite,
  type WriteSettings,
} from '../../postgres/rows/write-batch.js'
import type { Call } from '../call.js'
import { STALE, type Stale } from '../catalog/catalog.js'
import type { TableRef } from './access.js'
import { fetchRows, type TableSession } from './fetch.js'

// What is kept for each row in flight is made by classes. V8 learns from a bulk load to allocate the equivalent
// literals as long-lived, and from then on every call's garbage would be carried into the old generation.

export class PendingWrite {
  constructor(
    readonly ref: TableRef,
    readonly change: Change,
    readonly bytes: number,
    readonly call: Call<WriteResult>,
  ) {}
}

/** Writes to one row, in call order. They fold into one stored change. */
export class Lane {
  constructor(
    readonly id: string,
    readonly writes: readonly PendingWrite[],
  ) {}
}

/** A lane applied to its row. If that changes the row, its outcomes hold only once `row` is stored and committed. */
export class FoldedLane {
  constructor(
    readonly id: string,
    readonly writes: readonly PendingWrite[],
    readonly outcomes: readonly (WriteResult | CellstoreError)[],
    readonly row: RowWrite | undefined,
  ) {}
}

export interface AttemptSettings extends Pick<WriteSettings, 'waitMs' | 'lockToken'> {
  /** Lets unconditional puts and deletes skip the read. */
  readonly blind?: boolean
}

const NO_CELLS: readonly Cell[] = []
/** A version below every cutoff: no reader sees a row that has it, and the next sweep deletes it. */
const NEVER_ALIVE = -1

/** Groups writes by row, keeping each row's in order. */
export function toLanes(writes: readonly PendingWrite[]): Lane[] {
  return Array.from(
    groupBy(writes, ({ change }) => keyId(change.key)),
    ([id, writes]) => new Lane(id, writes),
  )
}

/**
 * Reads the lanes' rows, applies their changes, and stores each row that has not changed since. Returns the lanes
 * that are decided. Nothing was written for the others, which need another attempt.
 */
export async function attemptLanes(
  on: TableSession,
  lanes: readonly Lane[],
  settings: AttemptSettings,
): Promise<FoldedLane[] | Stale> {
  const { session, storage, clock } = on
  const { table } = storage
  const blind: Lane[] = []
  const checked: Lane[] = []
  const misfits: Lane[] = []
  for (const lane of lanes) {
    const first = lane.writes.find(({ call, ref }) => !call.settled && ref.keyShape === storage.keyShape)
    const list = !first ? misfits : settings.blind && isBlind(first.change, table) ? blind : checked
    list.push(lane)
  }

  const reads = checked.length > 0 || misfits.length > 0
  const read = reads ? await readAndFold(on, checked) : { folded: [], now: clock.estimate() }
  if (read === STALE) return STALE
  const { folded, now } = read
  for (const lane of misfits) folded.push(fold(lane, 'absent', new RowDraft([]), storage, now))
  for (const lane of blind) {
    const result = fold(lane, 'any', new RowDraft(keyOf(lane)), storage, now)
    // A refusal may rest on old options or a wrong clock, so the read that confirms both decides it.
    const refused = result.outcomes.some((outcome) => outcome instanceof CellstoreError)
    // A call given up during the read may leave an update in front, which is not blind.
    if (!refused && result.writes[0] && isBlind(result.writes[0].change, table)) folded.push(result)
  }

  const rows: RowWrite[] = []
  for (const { row, writes } of folded) {
    if (row) rows.push(row)
    // Writes that cancel out store nothing, but the outcome of each rests on those before it.
    if (row || writes.length > 1) for (const { call } of writes) call.beginCommit()
  }
  if (rows.length === 0) return folded
  const outcome = await storage.write(session, rows.sort(byLockOrder), {
    estimatedNow: !reads && clock.followsServer ? now : undefined,
    at: table.stream && now,
    waitMs: settings.waitMs,
    lockToken: settings.lockToken,
  })
  clock.observe(outcome)
  const { status, lost } = outcome
  if (status === 'written' && lost.size === 0) return folded

  const stands = (lane: FoldedLane): boolean => !lane.row || (status === 'written' && !lost.has(lane.id))
  const undone = folded.filter((lane) => !stands(lane))
  cancelCommits(status === 'stale' ? folded : undone)
  if (status === 'stale') return STALE
  const barred = status === 'locked' ? undone.filter(({ id }) => lost.has(id)) : []
  return [...folded.filter(stands), ...barred.map((lane) => ({ ...lane, outcomes: lane.writes.map(partitionLocked) }))]
}

/** Gives each call its outcome, once the lanes are committed. */
export function settleLanes(lanes: readonly FoldedLane[]): void {
  for (const { writes, outcomes } of lanes) {
    for (let at = 0; at < writes.length; at++) {
      const outcome = outcomes[at] as WriteResult | CellstoreError
      const { call } = writes[at] as PendingWrite
      if (outcome instanceof CellstoreError) call.reject(outcome)
      else call.resolve(outcome)
    }
  }
}

export function cancelCommits(lanes: readonly Lane[]): void {
  for (const { writes } of lanes) for (const { call } of writes) call.cancelCommit()
}

/** Node 20 has no `Map.groupBy`. */
export function groupBy(
  writes: readonly PendingWrite[],
  idOf: (write: PendingWrite) => string,
): Map<string, PendingWrite[]> {
  const groups = new Map<string, PendingWrite[]>()
  for (const write of writes) {
    const id = idOf(write)
    if (!groups.get(id)?.push(write)) groups.set(id, [write])
  }
  return groups
}

async function readAndFold(
  on: TableSession,
  lanes: readonly Lane[],
): Promise<{ folded: FoldedLane[]; now: number } | Stale> {
  const changes: Change[] = []
  for (const { writes } of lanes) for (const { change } of writes) changes.push(change)
  const load = loadForChanges(changes, on.storage.table)
  const fetched = await fetchRows(on, lanes.map(keyOf), load)
  if (fetched === STALE) return STALE
  const { rows, now } = fetched
  const folded = rows.map((stored, at) => {
    const lane = lanes[at] as Lane
    return fold(lane, stored ?? 'absent', new RowDraft(keyOf(lane), stored, load.history?.limit), on.storage, now)
  })
  return { folded, now }
}

function keyOf({ writes }: Lane): Key {
  return (writes[0] as PendingWrite).change.key
}

function fold(
  { id, writes: all }: Lane,
  base: Base,
  draft: RowDraft,
  { table, keyShape }: RowStorage,
  now: number,
): FoldedLane {
  const writes = all.filter(({ call }) => !call.settled)
  const changes: AppliedChange[] = []
  const outcomes = writes.map(({ change, ref }): WriteResult | CellstoreError => {
    if (ref.keyShape !== keyShape) return keyMismatch(table, ref.keyShape)
    try {
      const applied = applyChange(draft, change, table, now)
      if (applied) changes.push(applied)
      const incremented =
        change.kind === 'update' && applied?.cells.filter((_, at) => change.cells[at]?.kind === 'increment')
      return { key: change.key, incremented: (incremented as Cell[]) || NO_CELLS }
    } catch (error) {
      if (error instanceof CellstoreError) return error
      throw error
    }
  })
  let changed = changes.length > 0
  if (base === 'absent' && !draft.isAlive(0)) {
    // There is nothing to store, but a stream must still hear of a row that came and went.
    changed =
      !!table.stream && changes.some(({ kind, cells }) => kind === 'put' || cells.some((cell) => cell.kind === 'set'))
    if (changed) draft.keyOnlyAt = NEVER_ALIVE
  }
  return new FoldedLane(
    id,
    writes,
    outcomes,
    changed ? encodeRow(table, id, base, draft, table.stream && changes) : undefined,
  )
}

function partitionLocked({ ref }: PendingWrite): CellstoreError {
  return new CellstoreError(
    'PARTITION_LOCKED',
    `A local transaction holds this partition of table '${ref.name}'. Try again when it ends.`,
    {
      details: { table: ref.name },
    },
  )
}
