import { isDeepStrictEqual } from 'node:util'
import { isMissingIndex } from '../../elasticsearch/client-errors.js'
import { checkName, quote } from '../../model/arguments.js'
import type { Clock } from '../../model/clock.js'
import { CellstoreError, fail, hasCode } from '../../model/errors.js'
import { findIndex } from '../../model/schema.js'
import type { StoredSearchIndex, Table } from '../../model/table.js'
import { isLive, type Mirror } from '../../postgres/mirror/mirrors.js'
import { type MirrorPulse, readPulse } from '../../postgres/mirror/pulse.js'
import { type Call, runCall } from '../call.js'
import { SEARCH_LEASE_MS } from '../catalog/search-lease.js'
import { isAttended, minVersionOf, type Waiter } from './context.js'
import type { Feeder } from './feeder.js'
import { mirrorsOf, reconcile } from './reconcile.js'
import type { SearchTarget, TargetOptions } from './targets.js'

/** With no worker in sight, a search lets a change wait this long before it drains the outbox itself. */
const TOLERATED_LAG_MS = 1000
/** The most that a search which did not ask to be consistent spends on a worker's job. */
const INLINE_WORK_MS = 5000
/** How often a process that searches makes sure that the index is still the one that its catalog describes. */
const CHECK_INTERVAL_MS = 5000
/** How far the time that a search assumed may lie outside the time that the search took. */
const CLOCK_SLACK_MS = 50

/** One search index as this process last saw it. */
interface View {
  readonly table: Table
  readonly index: StoredSearchIndex
  readonly mirror: Mirror
  /** Whether the mirror was built with an earlier layout. */
  readonly outdated: boolean
  readonly pulse: () => Promise<Pulse | undefined>
  checkedAt: number
  /** The last pulse that found nothing amiss. While it is young, a search needs none of its own. */
  lease?: Pulse
}

interface Pulse extends MirrorPulse {
  readonly now: number
  /** By `performance.now()`, which no change of the machine's clock moves. */
  readonly askedAt: number
}

type Deadline = Pick<Call<unknown>, 'settled' | 'remainingMs'>

interface Search extends TargetOptions {
  readonly table: string
  readonly index: string
  readonly call: Deadline
}

/** Finds the index that serves a search, and sees to it that the answer can be trusted. */
export class Router {
  readonly #feeder: Feeder
  readonly #views = new Map<string, View>()
  /** For each index, the mirror that last answered, and when a search last did a worker's job for it. */
  readonly #served = new Map<string, { mirrorId: number; tendedAt: number }>()

  constructor(feeder: Feeder) {
    this.#feeder = feeder
  }

  async withTarget<T>(
    table: string,
    index: string,
    options: TargetOptions,
    run: (target: SearchTarget, mirror: Mirror) => Promise<T>,
  ): Promise<T> {
    const waiting: Waiting = { for: undefined }
    try {
      return await runCall<T>(options, this.#feeder.context.timeoutMs, (call) =>
        this.#search({ ...options, table, index, call }, waiting, run),
      )
    } catch (error) {
      throw hasCode(error, 'TIMEOUT') && waiting.for ? waitError(waiting.for, table, index) : error
    }
  }

  async #search<T>(
    search: Search,
    waiting: Waiting,
    run: (target: SearchTarget, mirror: Mirror) => Promise<T>,
  ): Promise<T> {
    const { client, clock } = this.#feeder.context
    const { call, signal } = search
    const name = `${checkName(search.table, 'table')} ${checkName(search.index, 'index')}`
    for (let tended = false; ; this.#views.delete(name)) {
      if (call.settled) fail('ABORTED', 'The call has ended.')
      const known = this.#views.get(name)
      const view = known && suits(known, search) ? known : await this.#resolve(search, waiting)
      const { table, index, mirror } = view
      const served = this.#served.get(name) ?? { mirrorId: mirror.id, tendedAt: 0 }
      this.#served.set(name, served)
      try {
        // Also after a swap, so that nothing found in the old index goes missing for a moment.
        if (search.consistent || served.mirrorId !== mirror.id) {
          waiting.for = 'changes'
          await (search.consistent ? this.#feeder.catchUp(mirror, call) : this.#try(mirror, call))
          Object.assign(served, { mirrorId: mirror.id, tendedAt: Date.now() })
        }
        waiting.for = undefined
        this.#views.set(name, view)

        const leasedNow = search.consistent ? undefined : timeUnderLease(view, clock)
        const [startedAt, now] = [Date.now(), leasedNow ?? clock.estimate()]
        const minVersion = minVersionOf(mirror, table, now)
        const target = { client, name: mirror.name, layout: mirror.layout, table, index, now, minVersion }
        const running = run({ ...target, call: { signal, timeoutMs: call.remainingMs } }, mirror)
        if (leasedNow !== undefined) return await running
        const [answer, confirmed] = await Promise.allSettled([running, view.pulse()])
        if (confirmed.status === 'rejected') throw confirmed.reason
        const pulse = confirmed.value
        if (pulse?.tableRevision !== table.revision || pulse.cutoff !== mirror.cutoff) continue
        if (clock.followsServer && Math.abs(pulse.now - now) > Date.now() - startedAt + CLOCK_SLACK_MS) continue
        if (answer.status === 'rejected') throw answer.reason
        const neglected = needsTending(served.tendedAt, pulse)
        if (!neglected) view.lease = pulse
        if (tended || search.consistent || !neglected) return answer.value

        tended = true
        waiting.for = 'changes'
        if (!(await this.#try(mirror, call))) throw waitError('changes', table.name, index.name)
        served.tendedAt = Date.now()
      } catch (error) {
        if (!(await this.#feeder.hasEnded(mirror.id, error))) throw error
      }
    }
  }

  /** Reads the catalog, and waits for a build if no index can answer yet, doing the work itself if need be. */
  async #resolve(search: Search, waiting: Waiting): Promise<View> {
    const { context } = this.#feeder
    const { call } = search
    for (let helped = false; !call.settled; helped = true) {
      const table = await context.catalog.load(search.table)
      const index = findIndex(table.name, table.searchIndexes, search.index)
      const mirrors = await reconcile(context)
      const { serving, next } = mirrorsOf(mirrors, table, index)
      const view = serving && this.#toView(table, index, serving)
      if (view && suits(view, search)) {
        const attended = isAttended(view.mirror.heartbeatAt, view.mirror.readAt)
        if (next && !helped && (search.consistent || !attended)) {
          // The old index can answer, so a rebuild that fails is left to show in the status.
          await withinBound(call, (waiter) => this.#feeder.build(next.id, waiter)).catch(() => {})
          continue
        }
        const ended = mirrors.filter((mirror) => !attended && mirror.tableId === table.id && !isLive(mirror))
        await withinBound(call, () => Promise.allSettled(ended.map(({ id }) => this.#feeder.remove(id))))
        return view
      }
      waiting.for = 'build'
      if (next) await this.#feeder.build(next.id, call)
    }
    return fail('ABORTED', 'The call has ended.')
  }

  #toView(table: Table, index: StoredSearchIndex, mirror: Mirror): View {
    const { clock, database } = this.#feeder.context
    const view: View = {
      table,
      index,
      mirror,
      outdated: !isDeepStrictEqual(mirror.layout, index.layout),
      checkedAt: 0,
      pulse: shared(async () => {
        const [sentAt, askedAt] = [Date.now(), performance.now()]
        const pulse = await readPulse(database, mirror.id)
        if (!pulse) return undefined
        const now = clock.observe({ serverMs: pulse.serverMs, sentAt, receivedAt: Date.now() })
        if (sentAt - view.checkedAt > CHECK_INTERVAL_MS) {
          if (!(await this.#feeder.check(mirror.id))) return undefined
          view.checkedAt = sentAt
        }
        return { ...pulse, now, askedAt }
      }),
    }
    return view
  }

  /** Catches up within the bound, and says whether that was enough. */
  async #try(mirror: Mirror, call: Deadline): Promise<boolean> {
    try {
      return await withinBound(call, (waiter) => this.#feeder.catchUp(mirror, waiter))
    } catch (error) {
      if (isMissingIndex(error) || !(error instanceof CellstoreError)) throw error
      const message = `The search index is behind its table, and cannot catch up. ${error.message}`
      throw new CellstoreError('INDEX_STALE', message, { cause: error })
    }
  }
}

/** What a search is waiting for, so that a timeout can say so. */
interface Waiting {
  for: 'build' | 'changes' | undefined
}

function suits({ outdated, mirror }: View, { accepts }: TargetOptions): boolean {
  return !outdated || !accepts || accepts(mirror.layout)
}

/** The latest that the time can be, so that no expired row is found (R12); `undefined` if the view has no lease. */
function timeUnderLease({ lease }: View, clock: Clock): number | undefined {
  const age = performance.now() - (lease?.askedAt ?? Number.NEGATIVE_INFINITY)
  if (!lease || age >= SEARCH_LEASE_MS) return undefined
  return clock.followsServer ? lease.serverMs + Math.ceil(age) : clock.estimate()
}

function needsTending(tendedAt: number, { heartbeatAt, serverMs, oldestQueuedAt = serverMs }: MirrorPulse): boolean {
  if (isAttended(heartbeatAt, serverMs)) return false
  return serverMs - oldestQueuedAt > TOLERATED_LAG_MS || Date.now() - tendedAt > CHECK_INTERVAL_MS
}

/** Waits for `work` for a part of a call's time, and says whether it finished. */
async function withinBound(call: Deadline, work: (waiter: Waiter) => Promise<unknown>): Promise<boolean> {
  const timeoutMs = Math.min(INLINE_WORK_MS, Math.ceil(call.remainingMs / 2))
  try {
    await runCall({ timeoutMs }, timeoutMs, work)
    return true
  } catch (error) {
    if (hasCode(error, 'TIMEOUT')) return false
    throw error
  }
}

/** Callers that arrive while `read` is in flight share the next one, so that each gets an answer newer than its call. */
function shared<T>(read: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined
  let next: Promise<T> | undefined
  const start = (): Promise<T> => {
    next = undefined
    running = read().finally(() => {
      running = undefined
    })
    return running
  }
  return () => {
    if (!running && !next) return start()
    next ??= running?.then(start, start)
    return next as Promise<T>
  }
}

function waitError(what: NonNullable<Waiting['for']>, table: string, index: string): CellstoreError {
  const name = `Search index ${quote(index)} of table ${quote(table)}`
  const advice = 'See describeSearchIndex. If no process runs with jobs on, call drainSearchIndexes.'
  const details = { table, index }
  return what === 'build'
    ? new CellstoreError('INDEX_NOT_READY', `${name} is still being built. ${advice}`, { details })
    : new CellstoreError('INDEX_STALE', `${name} is behind its table, and did not catch up in time. ${advice}`, {
        details,
      })
}
