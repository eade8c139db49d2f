import { applyChange } from '../../model/apply.js'
import { type AppliedChange, type Change, isBlind, loadForChanges, type WriteResult } from '../../model/change.js'
import { RowDraft } from '../../model/draft.js'
import { CellstoreError } from '../../model/errors.js'
import { type Key, keyId } from '../../model/keys.js'
import { keyMismatch } from '../../model/plan.js'
import type { Cell } from '../../model/rows.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { byLockOrder, type RowWrite, type WriteSettings } from '../../postgres/rows/write-batch.js'
import type { Call } from '../call.js'
import { STALE, type Stale } from '../catalog/catalog.js'
import type { TableRef } from './access.js'
import { fetchRows, type TableSession } from './fetch.js'

export interface PendingWrite {
  readonly ref: TableRef
  readonly change: Change
  readonly bytes: number
  readonly call: Call<WriteResult>
}

/** Writes to one row, in call order. They fold into one stored change. */
export interface Lane {
  readonly id: string
  readonly writes: readonly PendingWrite[]
}

/** A lane applied to its row. Its outcomes hold only if the row is stored as `draft` says, and that commits. */
export interface FoldedLane extends RowWrite, Lane {
  readonly outcomes: readonly (WriteResult | CellstoreError)[]
  readonly changed: boolean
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
    ([id, writes]) => ({ id, writes }),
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

  const folded: FoldedLane[] = []
  const reads = checked.length > 0 || misfits.length > 0
  let now = clock.estimate()
  if (reads) {
    const load = loadForChanges(
      checked.flatMap(({ writes }) => writes.map(({ change }) => change)),
      table,
    )
    const fetched = await fetchRows(on, checked.map(keyOf), load)
    if (fetched === STALE) return STALE
    now = fetched.now
    for (const [at, stored] of fetched.rows.entries()) {
      const lane = checked[at] as Lane
      folded.push(fold(lane, stored ?? 'absent', new RowDraft(keyOf(lane), stored, load.history?.limit), storage, now))
    }
    for (const lane of misfits) folded.push(fold(lane, 'absent', new RowDraft([]), storage, now))
  }
  for (const lane of blind) {
    const result = fold(lane, 'any', new RowDraft(keyOf(lane)), storage, now)
    // A refusal may rest on old options or a wrong clock, so the read that confirms both decides it.
    const refused = result.outcomes.some((outcome) => outcome instanceof CellstoreError)
    // A call given up during the read may leave an update in front, which is not blind.
    if (!refused && result.writes[0] && isBlind(result.writes[0].change, table)) folded.push(result)
  }

  const rows = folded.filter(({ changed }) => changed).sort(byLockOrder)
  if (rows.length === 0) return folded
  for (const { writes } of rows) for (const { call } of writes) call.beginCommit()
  const estimatedNow = !reads && clock.followsServer ? now : undefined
  const outcome = await storage.write(session, rows, {
    estimatedNow,
    waitMs: settings.waitMs,
    lockToken: settings.lockToken,
  })
  clock.observe(outcome)
  const { status, lost } = outcome
  if (status === 'written' && lost.size === 0) return folded

  const stands = (lane: FoldedLane): boolean => !lane.changed || (status === 'written' && !lost.has(lane.id))
  const undone = folded.filter((lane) => !stands(lane))
  cancelCommits(undone)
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

/** Gives writes to a table with an auto-increment key their values, in call order, inside a transaction. */
export async function allocateKeys(
  { session, storage }: TableSession,
  writes: readonly PendingWrite[],
  waitMs: number,
): Promise<PendingWrite[]> {
  const allocates = ({ change, ref }: PendingWrite): boolean =>
    !!change.allocatesKey && ref.keyShape === storage.keyShape
  const partitions = Array.from(
    groupBy(writes.filter(allocates), ({ change }) => keyId(change.key.slice(0, 1))).values(),
  )
  if (partitions.length === 0) return [...writes]
  const wanted = partitions.map((group) => ({
    partition: (group[0] as PendingWrite).change.key[0] as Key[number],
    count: group.length,
  }))
  const firsts = await storage.allocate(session, wanted, waitMs)
  const at = storage.table.key.findIndex((column) => column.autoIncrement)
  const allocated = partitions.flatMap((group, partition) =>
    group.map((write, place) => {
      const key = write.change.key.with(at, (firsts[partition] as bigint) + BigInt(place))
      return { ...write, change: { ...write.change, key } }
    }),
  )
  return [...writes.filter((write) => !allocates(write)), ...allocated]
}

/** Node 20 has no `Map.groupBy`. */
function groupBy(writes: readonly PendingWrite[], idOf: (write: PendingWrite) => string): Map<string, PendingWrite[]> {
  const groups = new Map<string, PendingWrite[]>()
  for (const write of writes) {
    const id = idOf(write)
    if (!groups.get(id)?.push(write)) groups.set(id, [write])
  }
  return groups
}

function keyOf({ writes }: Lane): Key {
  return (writes[0] as PendingWrite).change.key
}

function fold(
  { id, writes: all }: Lane,
  base: RowWrite['base'],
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
  return { id, writes, outcomes, changed, base, draft, changes: table.stream && changes }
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
