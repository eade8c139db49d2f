import { CellstoreError } from '../../model/errors.js'

/** Two batches in flight let this process work on one while Postgres works on the other. */
const SLOTS = 2
/** Full batches may use more, which pays on a server with cores to spare. */
const SLOTS_FOR_FULL_BATCHES = 4
/** Below this, a second statement costs more than the overlap gains. */
const WORTH_SPLITTING = 16

export const MAX_BATCH_ROWS = 256
export const MAX_BATCH_BYTES: number = 4 * 1024 * 1024

/** The most that may wait in one table's queue of reads, or of writes. */
export const MAX_QUEUED_CALLS = 200_000
export const MAX_QUEUED_BYTES: number = 512 * 1024 * 1024

/** Sends calls in batches. Those that arrive while statements are in flight travel together; none waits on a timer. */
export abstract class Coalescer {
  #inFlight = 0
  #scheduled = false

  /** How many rows could be sent now. */
  protected abstract get ready(): number

  /** Sends at least one and at most `rows` rows. Resolves, and never rejects, when the slot is free again. */
  protected abstract send(rows: number): Promise<void>

  /** Dispatches after the current round of promise callbacks, so that the callers it resumes can join the batch. */
  protected wake(): void {
    if (this.#scheduled) return
    this.#scheduled = true
    process.nextTick(this.#dispatch)
  }

  readonly #dispatch = (): void => {
    this.#scheduled = false
    for (let { ready } = this; ready > 0; { ready } = this) {
      if (this.#inFlight >= (ready >= MAX_BATCH_ROWS ? SLOTS_FOR_FULL_BATCHES : SLOTS)) return
      const share = this.#inFlight === 0 && ready >= WORTH_SPLITTING ? Math.ceil(ready / 2) : ready
      this.#inFlight++
      void this.send(Math.min(share, MAX_BATCH_ROWS)).then(this.#release)
    }
  }

  readonly #release = (): void => {
    this.#inFlight--
    if (this.ready > 0) this.wake()
  }
}

export function overloaded(table: string): CellstoreError {
  return new CellstoreError(
    'OVERLOADED',
    `Too many calls are waiting for table '${table}' (the limits are ${MAX_QUEUED_CALLS} calls and ${MAX_QUEUED_BYTES / 2 ** 20} MB). Await some first, or use putRows or a batch, which pace themselves.`,
    { details: { table } },
  )
}
