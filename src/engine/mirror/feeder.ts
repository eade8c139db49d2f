import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import { isMissingIndex } from '../../elasticsearch/client-errors.js'
import { refreshIndex } from '../../elasticsearch/mirror/indexes.js'
import { findDocuments, outOfStep } from '../../elasticsearch/mirror/queries.js'
import { hasCode } from '../../model/errors.js'
import { keyFromTexts } from '../../model/keys.js'
import { expiryCutoff } from '../../model/retention.js'
import { isLive, type Mirror, readMirror, recordError } from '../../postgres/mirror/mirrors.js'
import { enqueue, readEntrySpan } from '../../postgres/mirror/outbox.js'
import { observeMirrorStep } from '../telemetry/background.js'
import { type MirrorContext, minVersionOf, toRecordedError, type Waiter } from './context.js'
import { unlessHeldUp } from './reconcile.js'
import { soundMarker } from './soundness.js'
import { type Step, takeStep } from './steps.js'

/** Bounds the memory and the connections that a process spends on mirrors. */
const STEPS_AT_ONCE = 4
/** How soon to look again at a mirror that another worker has. */
const BUSY_WAIT_MS = 15
const REMIRRORED_PER_ROUND = 5000

/** Takes mirrors' steps for everyone in this process: the background worker, searches and drains. */
export class Feeder {
  readonly context: MirrorContext
  readonly #steps = new Map<number, Promise<Step>>()
  readonly #turn = pLimit(STEPS_AT_ONCE)

  constructor(context: MirrorContext) {
    this.context = context
  }

  /** Takes the mirror's next step, or joins the one under way. A failure is kept for its status. */
  step(id: number): Promise<Step> {
    const running = this.#steps.get(id)
    if (running) return running
    const step = this.#turn(() => observeMirrorStep(this.context.database.schemaName, () => takeStep(this.context, id)))
      .catch(async (error): Promise<Step> => {
        // Deleted under the step's hands: the next step deals with it.
        if ((isMissingIndex(error) || hasCode(error, 'TABLE_NOT_FOUND')) && !(await this.check(id)))
          return { state: 'ended', rows: 0 }
        await this.noteFailure(id, error)
        throw error
      })
      .finally(() => this.#steps.delete(id))
    this.#steps.set(id, step)
    return step
  }

  /** As {@link step}, for a loop: it pauses if another worker has the mirror. */
  async advance(id: number, waiter: Waiter): Promise<Step> {
    const step = await this.step(id)
    waiter.onRows?.(step.rows)
    if (step.state === 'busy') await sleep(BUSY_WAIT_MS)
    return step
  }

  /** The mirror, if it is live and its index is sound. One that is not sound is replaced. */
  async check(id: number): Promise<Mirror | undefined> {
    const mirror = await readMirror(this.context.database, id)
    if (!mirror || !isLive(mirror) || !mirror.atHome || mirror.tableName === null) return undefined
    return mirror.phase === 'planned' || (await soundMarker(this.context, mirror)) ? mirror : undefined
  }

  /** Whether a failure only means that the mirror's index was swapped, deleted or wiped under a request. */
  async hasEnded(id: number, error: unknown): Promise<boolean> {
    const refused = hasCode(error, 'SEARCH_FAILED') && error.details.status !== undefined
    // A missing index is never the caller's fault, so a check that fails gives the better error.
    if (isMissingIndex(error)) return !(await this.check(id))
    if (refused || hasCode(error, 'TABLE_NOT_FOUND')) return !(await this.check(id).catch(() => true))
    // Shards that close under a request fail it as an outage would.
    if (!hasCode(error, 'SEARCH_UNAVAILABLE', 'SEARCH_INCOMPLETE', 'INDEX_STALE')) return false
    const mirror = await readMirror(this.context.database, id)
    return !mirror || !isLive(mirror)
  }

  async noteFailure(id: number, error: unknown): Promise<void> {
    if (hasCode(error, 'STORE_CLOSED')) return
    // If Postgres is what failed, the lapsing heartbeat has to tell.
    await recordError(this.context.database, id, toRecordedError(error, Date.now())).catch(() => {})
  }

  /** Takes steps until the mirror serves or has ended. */
  async build(id: number, waiter: Waiter): Promise<void> {
    while (!waiter.settled) {
      const mirror = await readMirror(this.context.database, id)
      if (!mirror || !isLive(mirror) || mirror.phase === 'serving') break
      if ((await this.advance(id, waiter).catch(unlessHeldUp))?.state === 'ended') break
    }
  }

  /** Deletes a mirror that has ended. The first step may be one that began while it was live. */
  async remove(id: number): Promise<void> {
    await this.#steps.get(id)?.catch(() => {})
    await this.step(id)
  }

  /**
   * Waits until the index holds the changes that had committed at the call. Later changes are not waited for, so
   * steady writes cannot keep it waiting.
   */
  async drain(id: number, waiter: Waiter): Promise<void> {
    const { database } = this.context
    const start = await readEntrySpan(database, id)
    for (let span = start; start && span && span.first <= start.last && !waiter.settled; ) {
      if ((await this.advance(id, waiter)).state === 'ended') break
      span = await readEntrySpan(database, id)
    }
  }

  /** Makes a search see the table as it was at the call: its writes, and the cells that had expired by then (R12). */
  async catchUp(mirror: Mirror, waiter: Waiter): Promise<void> {
    await this.drain(mirror.id, waiter)
    await refreshIndex(this.context.client, mirror.name)
    await this.followExpiry(mirror, waiter)
  }

  /** Does all that a mirror needs: builds it, checks it and catches up. */
  async finish(id: number, waiter: Waiter): Promise<void> {
    try {
      await this.build(id, waiter)
      const mirror = await this.check(id)
      if (mirror?.phase !== 'serving') return
      await this.catchUp(mirror, waiter)
      if (mirror.error && !waiter.settled) await recordError(this.context.database, id, null)
    } catch (error) {
      if (await this.hasEnded(id, error)) return
      await this.noteFailure(id, error)
      throw error
    }
  }

  /** Mirrors again the rows that a cell has expired out of, or that a raised table TTL has given one back to. */
  async followExpiry(mirror: Mirror, waiter: Waiter): Promise<void> {
    const { catalog, client, database } = this.context
    let expired = Number.POSITIVE_INFINITY
    // One pass in key order, so that it ends however fast cells expire.
    for (let after: string | undefined; !waiter.settled; ) {
      const { table, now } = await catalog.current(mirror.tableName as string)
      if (table.id !== mirror.tableId) break
      const cutoff = expiryCutoff(now, table.options.timeToLive)
      expired = Math.min(expired, cutoff)
      const query = outOfStep(minVersionOf(mirror, table, now), expired, cutoff)
      const found = await findDocuments(client, mirror.name, { query, after, limit: REMIRRORED_PER_ROUND })
      if (found.length === 0) break
      const keys = found.map(({ row }) => keyFromTexts(table.key, row.key))
      await enqueue(database, mirror.id, keys)
      await this.drain(mirror.id, waiter)
      await refreshIndex(client, mirror.name)
      if (found.length < REMIRRORED_PER_ROUND) break
      after = found.at(-1)?.key
    }
  }

  /** Returns once no step is under way. */
  async settle(): Promise<void> {
    while (this.#steps.size > 0) await Promise.allSettled(this.#steps.values())
  }
}
