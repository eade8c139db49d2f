import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import pLimit, { type LimitFunction } from 'p-limit'
import pRetry from 'p-retry'
import pThrottle from 'p-throttle'
import type { Message } from '../../endpoint/wire/protobuf.js'
import type { Engine } from '../../engine/engine.js'
import { abortedError } from '../../model/call.js'
import { CellstoreError, fail } from '../../model/errors.js'
import type { Store } from '../../store/store.js'
import { TablestoreClient } from './client.js'
import { checkMigrationOptions, type MigrationOptions } from './options.js'

/** What all the parts of one call share. */
interface Shared {
  readonly engine: Engine
  readonly client: TablestoreClient
  readonly options: MigrationOptions
  readonly slots: LimitFunction
  readonly pace: ((rows: number) => Promise<void>) | undefined
  readonly warnedAt: Map<string, number>
}

export type Codec<Request, Response> = readonly [Message<unknown, Request>, Pick<Message<Response, never>, 'decode'>]

const PATIENCE_MS = 600_000
const BACKOFF = { retries: Number.POSITIVE_INFINITY, minTimeout: 25, maxTimeout: 5000, randomize: true }
/** By this attempt a request has been failing for some seconds. */
const ATTEMPTS_BEFORE_WARNING = 7
const WARNING_INTERVAL_MS = 60_000

/** Runs one step of a migration, with a connection to Tablestore that ends with it. */
export async function withRun<T>(
  store: Store,
  options: MigrationOptions,
  ownOptions: readonly string[],
  work: (run: Run) => Promise<T>,
): Promise<T> {
  const engine = store?.engine ?? fail('INVALID_ARGUMENT', 'Pass the store that connect resolves to, first.')
  engine.activity.check()
  checkMigrationOptions(options, ownOptions)
  const { concurrency = 4, rowsPerSecond: limit } = options
  const client = new TablestoreClient(options.tablestore)
  const weight = (rows: number): number => Math.min(rows, limit as number)
  const pace = limit ? pThrottle({ limit, interval: 1000, strict: true, weight })(async (_: number) => {}) : undefined
  const shared = { engine, client, options, slots: pLimit(concurrency), pace, warnedAt: new Map() }
  try {
    return await Run.start(shared, options.signal, abortedError, work)
  } finally {
    client.close()
  }
}

/** A piece of work that can be stopped as a whole, and whose requests are paced and repeated. */
export class Run {
  readonly engine: Engine
  readonly client: TablestoreClient
  readonly options: MigrationOptions
  readonly signal: AbortSignal
  readonly #shared: Shared
  readonly #controller = new AbortController()

  static async start<T>(
    shared: Shared,
    parent: AbortSignal | undefined,
    reasonOf: (signal: AbortSignal) => unknown,
    work: (run: Run) => Promise<T>,
  ): Promise<T> {
    const run = new Run(shared)
    const stop = (): void => run.stop(reasonOf(parent as AbortSignal))
    if (parent?.aborted) stop()
    parent?.addEventListener('abort', stop)
    try {
      return await work(run)
    } catch (error) {
      throw run.signal.aborted ? run.signal.reason : error
    } finally {
      parent?.removeEventListener('abort', stop)
      // Ends what was read ahead and is no longer wanted.
      run.stop(new CellstoreError('ABORTED', 'The call has ended.'))
    }
  }

  private constructor(shared: Shared) {
    this.#shared = shared
    this.engine = shared.engine
    this.client = shared.client
    this.options = shared.options
    this.signal = this.#controller.signal
    setMaxListeners(0, this.signal)
  }

  get concurrency(): number {
    return this.#shared.slots.concurrency
  }

  /** Runs work that stops with this, and can also stop alone. */
  part<T>(work: (run: Run) => Promise<T>): Promise<T> {
    return Run.start(this.#shared, this.signal, ({ reason }) => reason, work)
  }

  /** Ends the work with `error`. */
  stop(error: unknown): void {
    this.#controller.abort(error)
  }

  /** Works on several items at once. After a failure no more are begun, and it is thrown once the rest have ended. */
  async each<Item, T>(items: readonly Item[], work: (item: Item) => Promise<T>, most = this.concurrency): Promise<T[]> {
    const failures: unknown[] = []
    const results = await pLimit(Math.max(most, 1)).map(items, (item) =>
      failures.length > 0 ? undefined : work(item).catch((error) => void failures.push(error)),
    )
    if (failures.length > 0) throw failures[0]
    return results as T[]
  }

  /** As {@link each}, for long work: a failure stops the whole run. */
  together<Item, T>(items: readonly Item[], work: (item: Item) => Promise<T>, most?: number): Promise<T[]> {
    const stop = (error: unknown): never => {
      this.stop(error)
      throw error
    }
    return this.each(items, (item) => work(item).catch(stop), most)
  }

  /** Calls Tablestore, patiently. */
  call<Request, Response>(
    operation: string,
    codec: Codec<Request, Response>,
    request: NoInfer<Request>,
  ): Promise<Response> {
    return this.remotely(() => this.attempt(operation, codec, request))
  }

  /** Repeats `attempt` in one of the slots. It keeps the slot while it waits, so throttling slows the whole run. */
  remotely<T>(attempt: () => Promise<T>): Promise<T> {
    return this.#shared.slots(() => this.patiently(attempt))
  }

  async attempt<Request, Response>(
    operation: string,
    [request, response]: Codec<Request, Response>,
    message: NoInfer<Request>,
  ): Promise<Response> {
    this.signal.throwIfAborted()
    return response.decode(await this.client.send(operation, request.encode(message), this.signal))
  }

  /** Repeats work that is safe to repeat, while either side is busy or away. */
  patiently<T>(attempt: () => Promise<T>): Promise<T> {
    return pRetry(attempt, {
      ...BACKOFF,
      maxRetryTime: this.options.patienceMs ?? PATIENCE_MS,
      signal: this.signal,
      shouldRetry: ({ error, attemptNumber }) => {
        const local = error instanceof CellstoreError && (error.retryable || error.code === 'OUTCOME_UNKNOWN')
        if (!local && !this.client.mayPass(error)) return false
        if (attemptNumber >= ATTEMPTS_BEFORE_WARNING) this.warn(`Still trying. ${error.message}`, 'retries')
        return true
      },
    })
  }

  /** How many rows to ask for at once, so that one round of requests stays within the rate. */
  pageRows(most: number): number {
    return Math.min(most, Math.ceil((this.options.rowsPerSecond ?? Number.POSITIVE_INFINITY) / this.concurrency))
  }

  /** Waits until the rate has room for rows that were just read. */
  async pace(rows: number): Promise<void> {
    if (rows > 0) await this.#shared.pace?.(rows)
  }

  async pause(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.signal }).catch(() => this.signal.throwIfAborted())
  }

  /** @param topic Warnings on one topic come at most once a minute. */
  warn(message: string, topic: string = message): void {
    const { warnedAt } = this.#shared
    if (Date.now() - (warnedAt.get(topic) ?? 0) < WARNING_INTERVAL_MS) return
    warnedAt.set(topic, Date.now())
    if (this.options.onWarning) this.options.onWarning(message)
    else this.engine.logger.warn({}, message)
  }
}
