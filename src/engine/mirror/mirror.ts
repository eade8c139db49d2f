import type { SearchClient } from '../../elasticsearch/client.js'
import { type CallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { fail, hasCode } from '../../model/errors.js'
import { findIndex } from '../../model/schema.js'
import { isLive, type Mirror, readMirrors } from '../../postgres/mirror/mirrors.js'
import { measureBacklog } from '../../postgres/mirror/outbox.js'
import type { Activity } from '../activity.js'
import { runCall } from '../call.js'
import { watchIndexes } from '../telemetry/background.js'
import { type CatalogContext, toRecordedError, type Waiter } from './context.js'
import { Feeder } from './feeder.js'
import { boundOutbox, mirrorsOf, reconcile, stopFeeding, unlessHeldUp } from './reconcile.js'
import { Router } from './router.js'
import { checkIndexes, type SearchIndexCheck } from './soundness.js'
import {
  type IndexState,
  type Listed,
  listMisfits,
  listRejected,
  type MisfitValue,
  type Rejected,
  readStatus,
} from './status.js'
import type { SearchTarget, SearchTargets, TargetOptions } from './targets.js'
import { type Verification, Verifier } from './verify.js'
import { MirrorWorker } from './worker.js'

/** How long a deletion waits for the engine, before it leaves the rest to background work. */
const REMOVAL_TIMEOUT_MS = 5000

/** What a drain did. */
export interface DrainReport {
  /** Rows that it wrote to indexes. */
  readonly rows: number
  /** Whether every index is built and holds every change made before the call. If not, the time ran out. */
  readonly done: boolean
  /** Row changes that are still waiting. */
  readonly backlog: number
}

export interface PageOptions extends CallOptions {
  readonly after: string | undefined
  readonly limit: number
}

/** The store's search indexes in the engine: everything that builds, feeds, checks and finds them. */
export class SearchMirror implements SearchTargets {
  readonly #context: CatalogContext
  readonly #activity: Activity
  readonly #engine: { feeder: Feeder; router: Router } | undefined
  #worker: MirrorWorker | undefined
  #unwatch: (() => void) | undefined

  constructor(context: CatalogContext, activity: Activity, client: SearchClient | undefined) {
    this.#context = context
    this.#activity = activity
    const feeder = client && new Feeder({ ...context, client })
    this.#engine = feeder && { feeder, router: new Router(feeder) }
  }

  /** Whether this process has a search engine. */
  get configured(): boolean {
    return this.#engine !== undefined
  }

  /** Throws `SEARCH_NOT_CONFIGURED` in a process without an engine. */
  get feeder(): Feeder {
    return this.#needEngine().feeder
  }

  /** Keeps the indexes up to date in the background, if this process has an engine. */
  start(): void {
    this.#unwatch ??= watchIndexes(this.#context)
    this.#worker ??= this.#engine && new MirrorWorker(this.#engine.feeder)
  }

  /** Ends the engine requests in flight, which loses nothing, and waits for the work that made them. */
  async close(): Promise<void> {
    this.#unwatch?.()
    await Promise.all([this.#worker?.stop(), this.#engine?.feeder.context.client.close()])
    await this.#engine?.feeder.settle()
  }

  withTarget<T>(
    table: string,
    index: string,
    options: TargetOptions,
    search: (target: SearchTarget) => Promise<T>,
  ): Promise<T> {
    return this.#activity.run(() => this.#needEngine().router.withTarget(table, index, options, search))
  }

  describe(table: string, index: string, options?: CallOptions): Promise<IndexState> {
    return this.#call(options, () => readStatus(this.#context, this.#engine?.feeder.context.client, table, index))
  }

  listRejected(table: string, index: string, { after, limit, ...options }: PageOptions): Promise<Listed<Rejected>> {
    return this.#call(options, () => listRejected(this.#context, table, index, after, limit))
  }

  listMisfits(table: string, index: string, { after, limit, ...options }: PageOptions): Promise<Listed<MisfitValue>> {
    return this.withTarget(table, index, options, (target) => listMisfits(target, after, limit))
  }

  /** It takes as long as the table is large, so it has no time limit unless the caller sets one. */
  verify(table: string, index: string, repair: boolean, options: CallOptions): Promise<Verification> {
    const unhurried = { ...options, timeoutMs: options.timeoutMs ?? MAX_TIMEOUT_MS }
    return this.#call(unhurried, (waiter) => {
      const { feeder, router } = this.#needEngine()
      return router.withTarget(table, index, { ...unhurried, consistent: true }, (target, mirror) =>
        new Verifier(feeder, mirror, target.table, repair, waiter).run(),
      )
    })
  }

  /** Builds an index anew while the old copy serves, and with `wait` returns only once the new one does. */
  rebuild(tableName: string, indexName: string, wait: boolean, options: CallOptions): Promise<void> {
    return this.#call({ ...options, timeoutMs: options.timeoutMs ?? MAX_TIMEOUT_MS }, async (waiter) => {
      const feeder = wait ? this.feeder : undefined
      const table = await this.#context.catalog.load(tableName)
      const index = findIndex(table.name, table.searchIndexes, indexName)
      let mirrors = await reconcile(this.#context, { rebuild: { tableId: table.id, indexId: index.id } })
      while (feeder && !waiter.settled) {
        const { next } = mirrorsOf(mirrors, table, index)
        if (!next) return this.#removeEnded(mirrors)
        await feeder.build(next.id, waiter)
        mirrors = await reconcile(this.#context)
      }
    })
  }

  /** Does a worker's job once, for every index. When its time is up it reports how far it came. */
  drain(options?: CallOptions): Promise<DrainReport> {
    return this.#activity.run(async () => {
      const { database, timeoutMs } = this.#context
      let rows = 0
      const onRows = (written: number): void => {
        rows += written
      }
      const done = await runCall(options, timeoutMs, (call) => this.drainAll(Object.assign(call, { onRows }))).then(
        () => true,
        (error) => (hasCode(error, 'TIMEOUT') ? false : Promise.reject(error)),
      )
      let backlog = 0
      for (const { id } of await readMirrors(database)) backlog += (await measureBacklog(database, id)).changes
      return { rows, done, backlog }
    })
  }

  /** The indexes go side by side, so that one which fails or is far behind does not keep the rest waiting. */
  async drainAll(waiter: Waiter): Promise<void> {
    const { feeder } = this
    await boundOutbox(this.#context)
    const finished = new Set<number>()
    const failures: unknown[] = []
    // Another round is needed for the successor of an index that proved to be gone.
    for (let mirrors = await reconcile(this.#context); !waiter.settled; mirrors = await reconcile(this.#context)) {
      const open = mirrors.filter((mirror) => isLive(mirror) && !finished.has(mirror.id))
      if (open.length === 0) {
        await this.#removeEnded(mirrors)
        break
      }
      for (const { id } of open) finished.add(id)
      await Promise.all(open.map(({ id }) => feeder.finish(id, waiter).catch((error) => failures.push(error))))
    }
    if (failures.length > 0) throw failures[0]
  }

  check(options?: CallOptions): Promise<SearchIndexCheck> {
    return this.#call(options, () => checkIndexes(this.feeder.context))
  }

  /** Lets go of every index in the engine without touching it, so that each is built again under a new name. */
  detach(options?: CallOptions): Promise<string[]> {
    return this.#call(options, async () => {
      const mirrors = await reconcile(this.#context, { end: () => 'abandoned' })
      const left = mirrors.filter(({ phase }) => phase === 'abandoned')
      for (const mirror of left) await stopFeeding(this.#context, mirror)
      return left.map(({ name }) => name)
    })
  }

  /** Follows a deletion up at once. What fails here, such as an engine that is down, is left to background work. */
  async tidy(): Promise<void> {
    try {
      await runCall(undefined, REMOVAL_TIMEOUT_MS, async () => {
        if ((await readMirrors(this.#context.database)).length > 0)
          await this.#removeEnded(await reconcile(this.#context))
      })
    } catch (error) {
      const { code, message } = toRecordedError(error, Date.now())
      this.#context.logger.warn({ code }, `A deleted search index stays in the engine for now. ${message}`)
    }
  }

  /** One that a long transaction holds up is left to a worker, or to the next drain. */
  async #removeEnded(mirrors: readonly Mirror[]): Promise<void> {
    for (const mirror of mirrors.filter((mirror) => !isLive(mirror))) {
      await stopFeeding(this.#context, mirror)
        .then(() => this.#engine?.feeder.remove(mirror.id))
        .catch(unlessHeldUp)
    }
  }

  #call<T>(options: CallOptions | undefined, work: (waiter: Waiter) => Promise<T>): Promise<T> {
    return this.#activity.run(() => runCall(options, this.#context.timeoutMs, work))
  }

  #needEngine(): { feeder: Feeder; router: Router } {
    return (
      this.#engine ??
      fail(
        'SEARCH_NOT_CONFIGURED',
        "This needs a search engine. Pass its URL to connect as 'elasticsearch', or to the CLI as ELASTICSEARCH_URL.",
      )
    )
  }
}
