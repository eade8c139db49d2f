import { hasCode } from '../../model/errors.js'
import { keyId } from '../../model/keys.js'
import { byLockOrder } from '../../postgres/rows/write-batch.js'
import type { Activity } from '../activity.js'
import type { EngineContext } from '../context.js'
import { observeBatch } from '../telemetry/calls.js'
import { allocateKeys } from './auto-increment.js'
import { Coalescer, MAX_BATCH_BYTES, MAX_QUEUED_BYTES, MAX_QUEUED_CALLS, overloaded } from './coalescer.js'
import { attemptLanes, cancelCommits, type FoldedLane, Lane, type PendingWrite, settleLanes, toLanes } from './lanes.js'

/** After this many tries without a lock, a lane takes one, so that it cannot lose for ever. */
const OPTIMISTIC_TRIES = 2
/** How long one try waits for a lock before it lets others have its connection. */
const LOCK_WAIT_MS = 100
/** A batch that fails as a whole is cut into this many parts, until the call that causes it stands alone. */
const SPLIT_WAYS = 8
const MAX_LANE_WRITES = 4096

/** One table's queue of writes. A row has one batch in flight at a time, retries included, which keeps call order. */
export class Writer extends Coalescer {
  readonly #name: string
  readonly #context: EngineContext
  readonly #activity: Activity
  /** The writes waiting for each row. A row is here, perhaps with none, for as long as it has some in flight. */
  readonly #waiting = new Map<string, PendingWrite[]>()
  /** The rows with writes waiting and none in flight. */
  readonly #ready: string[] = []
  #calls = 0
  #bytes = 0

  constructor(name: string, context: EngineContext, activity: Activity) {
    super()
    this.#name = name
    this.#context = context
    this.#activity = activity
  }

  submit(write: PendingWrite): void {
    if (this.#calls >= MAX_QUEUED_CALLS || this.#bytes >= MAX_QUEUED_BYTES) {
      write.call.reject(overloaded(this.#name))
      return
    }
    this.#calls++
    this.#bytes += write.bytes
    this.#activity.begin()
    // Writes that are yet to get their key queue by partition, so that their values follow call order.
    const { key, allocatesKey } = write.change
    const id = allocatesKey ? `+${keyId(key.slice(0, 1))}` : keyId(key)
    if (this.#waiting.get(id)?.push(write)) return
    this.#waiting.set(id, Array.of(write))
    this.#ready.push(id)
    this.wake()
  }

  protected get ready(): number {
    return this.#ready.length
  }

  protected async send(rows: number): Promise<void> {
    const lanes: Lane[] = []
    let bytes = 0
    for (const id of this.#ready) {
      if (lanes.length === rows || bytes >= MAX_BATCH_BYTES) break
      const waiting = this.#waiting.get(id) as PendingWrite[]
      let count = 0
      while (count < Math.min(waiting.length, MAX_LANE_WRITES) && bytes < MAX_BATCH_BYTES)
        bytes += (waiting[count++] as PendingWrite).bytes
      lanes.push(new Lane(id, waiting.splice(0, count)))
    }
    this.#ready.splice(0, lanes.length)

    const allocating = lanes.filter(allocates)
    const rest = allocating.length === 0 ? lanes : lanes.filter((lane) => !allocates(lane))
    const first = this.#commit(rest, 0)
    if (allocating.length > 0) await this.#commit(allocating, OPTIMISTIC_TRIES)
    await first
  }

  /** Makes one try at the lanes. Further tries go on in the background, so that a held row costs nobody a slot. */
  async #commit(lanes: readonly Lane[], tries: number): Promise<void> {
    if (lanes.length === 0) return
    try {
      const attempt = (): Promise<FoldedLane[]> =>
        tries < OPTIMISTIC_TRIES ? this.#tryUnlocked(lanes, tries === 0) : this.#tryLocked(lanes)
      settleLanes(await observeBatch('write', this.#name, () => lanes.flatMap(({ writes }) => writes), attempt))
    } catch (error) {
      this.#recover(lanes, tries, error)
      return
    }
    const again = lanes.filter(isWaiting)
    this.#finish(again.length === 0 ? lanes : lanes.filter((lane) => !isWaiting(lane)))
    void this.#commit(again, tries + 1)
  }

  #tryUnlocked(lanes: readonly Lane[], blind: boolean): Promise<FoldedLane[]> {
    const { catalog, database, clock } = this.#context
    return catalog.withTable(this.#name, database, (storage) =>
      attemptLanes({ session: database, storage, clock }, lanes, { blind }),
    )
  }

  #tryLocked(lanes: readonly Lane[]): Promise<FoldedLane[]> {
    const { catalog, database, clock } = this.#context
    return catalog.withTable(this.#name, database, (storage) =>
      database.transaction(async (session) => {
        const on = { session, storage, clock }
        const waiting = lanes.filter(isWaiting)
        if (waiting.some(allocates)) {
          const writes = waiting.flatMap((lane) => lane.writes.filter(({ call }) => !call.settled))
          return attemptLanes(on, toLanes(await allocateKeys(on, writes, LOCK_WAIT_MS)), {})
        }
        const fitting = waiting.filter(({ writes }) => writes.some(({ ref }) => ref.keyShape === storage.keyShape))
        await storage.lock(
          session,
          fitting.sort(byLockOrder).map(({ id }) => id),
          LOCK_WAIT_MS,
        )
        return attemptLanes(on, waiting, {})
      }),
    )
  }

  /** Deals with a batch that failed as a whole. Only one that certainly rolled back is ever tried again. */
  #recover(lanes: readonly Lane[], tries: number, error: unknown): void {
    const metLock = hasCode(error, 'TRANSACTION_CONFLICT')
    const oneMayBeAtFault = metLock || hasCode(error, 'LIMIT_EXCEEDED', 'DATABASE_ERROR')
    if (!hasCode(error, 'OUTCOME_UNKNOWN')) cancelCommits(lanes)
    const [lane] = lanes as [Lane]
    if (oneMayBeAtFault && lanes.length > 1) {
      const size = Math.ceil(lanes.length / SPLIT_WAYS)
      for (let at = 0; at < lanes.length; at += size)
        void this.#commit(lanes.slice(at, at + size), metLock ? OPTIMISTIC_TRIES : tries)
    } else if (metLock && isWaiting(lane)) {
      void this.#commit(lanes, OPTIMISTIC_TRIES)
    } else if (oneMayBeAtFault && lane.writes.length > 1) {
      // The later half goes back to the front of the row's queue, to follow when the earlier half is done.
      const half = lane.writes.length >> 1
      this.#waiting.get(lane.id)?.unshift(...lane.writes.slice(half))
      void this.#commit([new Lane(lane.id, lane.writes.slice(0, half))], tries)
    } else {
      for (const { writes } of lanes) for (const { call } of writes) call.reject(error)
      this.#finish(lanes)
    }
  }

  #finish(lanes: readonly Lane[]): void {
    let calls = 0
    for (const { id, writes } of lanes) {
      calls += writes.length
      for (const { bytes } of writes) this.#bytes -= bytes
      if (this.#waiting.get(id)?.length) this.#ready.push(id)
      else this.#waiting.delete(id)
    }
    this.#calls -= calls
    this.#activity.end(calls)
    if (this.#ready.length > 0) this.wake()
  }
}

function allocates({ id }: Lane): boolean {
  return id.startsWith('+')
}

function isWaiting({ writes }: Lane): boolean {
  return writes.some(({ call }) => !call.settled)
}
