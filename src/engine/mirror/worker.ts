import { setTimeout as sleep } from 'node:timers/promises'
import { recordError, recordHeartbeat } from '../../postgres/mirror/mirrors.js'
import { readEntrySpan } from '../../postgres/mirror/outbox.js'
import { pollMirrors } from '../../postgres/mirror/pulse.js'
import { toRecordedError, type Waiter } from './context.js'
import type { Feeder } from './feeder.js'
import { boundOutbox, reconcile } from './reconcile.js'

/** With the engine's refresh interval, this is how long a write takes to become searchable. */
const POLL_MS = 100
/** For a store with no search index. */
const SLOW_POLL_MS = 500
/** How often a mirror's index is checked, its expired cells are followed and its heartbeat is written. */
const TEND_INTERVAL_MS = 3000
const BOUND_INTERVAL_MS = 30_000
const FIRST_RETRY_MS = 250
const LAST_RETRY_MS = 5000

/** One line of background work. It runs once at a time, and a failure or a hang delays no other. */
class Lane {
  running: Promise<void> | undefined
  /** When it last ran to its end. */
  doneAt = 0
  #failures = 0
  #retryAt = 0

  /** Starts `work`, unless it is running or has just failed. Only the first of a run of failures is reported. */
  start(work: () => Promise<unknown>, report: (error: unknown) => void): void {
    if (this.running || Date.now() < this.#retryAt) return
    this.running = work()
      .then(
        () => {
          this.#failures = 0
          this.doneAt = Date.now()
        },
        (error) => {
          if (this.#failures === 0) report(error)
          this.#retryAt = Date.now() + Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.#failures++)
        },
      )
      .finally(() => {
        this.running = undefined
      })
  }
}

/** Keeps every mirror of the store up to date, in the background. Any number of processes may run one. */
export class MirrorWorker implements Waiter {
  readonly #feeder: Feeder
  readonly #stop = new AbortController()
  readonly #lanes = new Map<string, Lane>()
  readonly #loop: Promise<void>
  #signature: string | undefined
  #pollMs = POLL_MS

  constructor(feeder: Feeder) {
    this.#feeder = feeder
    this.#loop = this.#run()
  }

  get settled(): boolean {
    return this.#stop.signal.aborted
  }

  /** Starts nothing more, and returns once what is under way has ended. */
  async stop(): Promise<void> {
    this.#stop.abort()
    await this.#loop
    await Promise.all([...this.#lanes.values()].map((lane) => lane.running))
  }

  async #run(): Promise<void> {
    while (!this.settled) {
      this.#start('poll', 0, () => this.#poll())
      await sleep(this.#pollMs, undefined, { signal: this.#stop.signal }).catch(() => {})
    }
  }

  async #poll(): Promise<void> {
    const { context } = this.#feeder
    const { signature, mirrors } = await pollMirrors(context.database)
    this.#pollMs = mirrors.length > 0 ? POLL_MS : SLOW_POLL_MS
    if (signature !== this.#signature) {
      this.#start('reconcile', 0, async () => {
        if ((await reconcile(context)).length > 0) this.#pollMs = POLL_MS
        this.#signature = signature
      })
    }
    this.#start('bound', BOUND_INTERVAL_MS, () => boundOutbox(context))
    for (const [id, hasWork] of mirrors) {
      if (hasWork) this.#start(`feed ${id}`, 0, () => this.#feed(id))
      this.#start(`tend ${id}`, TEND_INTERVAL_MS, () => this.#tend(id))
    }
    const ids = new Set(mirrors.map(([id]) => String(id)))
    for (const [name, lane] of this.#lanes) {
      const [, id] = name.split(' ')
      if (id && !ids.has(id) && !lane.running) this.#lanes.delete(name)
    }
  }

  /** Goes on at once while there is a backlog. A trickle waits for the next poll, and so travels in larger batches. */
  async #feed(id: number): Promise<void> {
    for (let more = true; more && !this.settled; ) {
      const startedAt = Date.now()
      if ((await this.#feeder.step(id)).state !== 'worked') return
      more = Date.now() - startedAt > POLL_MS
      this.#start(`beat ${id}`, TEND_INTERVAL_MS, () => recordHeartbeat(this.#feeder.context.database, id))
    }
  }

  /** A heartbeat is written only for progress, or here for having nothing to do: a stalled mirror must not look well. */
  async #tend(id: number): Promise<void> {
    const { database } = this.#feeder.context
    try {
      const mirror = await this.#feeder.check(id)
      if (mirror?.phase !== 'serving') return
      await this.#feeder.followExpiry(mirror, this)
      if (await readEntrySpan(database, id)) return
      await recordHeartbeat(database, id)
      if (mirror.error) await recordError(database, id, null)
    } catch (error) {
      if (await this.#feeder.hasEnded(id, error)) return
      await this.#feeder.noteFailure(id, error)
      throw error
    }
  }

  #start(name: string, intervalMs: number, work: () => Promise<unknown>): void {
    const lane = this.#lanes.get(name) ?? new Lane()
    this.#lanes.set(name, lane)
    if (this.settled || Date.now() - lane.doneAt < intervalMs) return
    lane.start(work, (error) => {
      if (this.settled) return
      const { code, message } = toRecordedError(error, Date.now())
      this.#feeder.context.logger.warn({ task: name, code }, `The search mirror will keep trying. ${message}`)
    })
  }
}
