import { type CallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { type Change, checkChange, type WriteResult } from '../../model/change.js'
import { CellstoreError } from '../../model/errors.js'
import { type Key, keyId } from '../../model/keys.js'
import type { ReadQuery, Row } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import type { Session } from '../../postgres/database.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { Activity } from '../activity.js'
import { Call } from '../call.js'
import type { EngineContext } from '../context.js'
import { observeCall } from '../telemetry/calls.js'
import type { RowAccess, ScanPage, ScanRequest, TableRef } from './access.js'
import { allocateKeys } from './auto-increment.js'
import { MAX_BATCH_BYTES, MAX_BATCH_ROWS } from './coalescer.js'
import { fetchPage } from './fetch.js'
import { answerGets, fetchShape, type PendingGet } from './gets.js'
import { attemptLanes, cancelCommits, type PendingWrite, settleLanes, toLanes } from './lanes.js'

/** How a transaction locks the rows that it reads by key or writes. */
export interface Locking {
  /** Locks the rows with these key ids, waiting at most `waitMs`. */
  lock(session: Session, storage: RowStorage, ids: readonly string[], waitMs: number): Promise<void>
}

export interface TransactionSettings {
  readonly locking: Locking
  /** Lets the transaction write to the partition that this token has locked. */
  readonly lockToken?: string | undefined
  /** Makes the whole transaction fail, whatever its caller goes on to do. */
  readonly doom: (error: unknown) => Promise<void> | void
}

type Pending = { readonly call: Pick<Call<unknown>, 'settled' | 'reject' | 'remainingMs'>; readonly bytes?: number }

/** Calls that follow one another, and can share their statements. */
interface Step {
  readonly kind: string
  readonly items: Pending[]
  bytes: number
}

/** Row operations on one open transaction. They run in call order, and see the transaction's own writes. */
export class TransactionAccess implements RowAccess {
  readonly #context: EngineContext
  readonly #session: Session
  readonly #settings: TransactionSettings
  readonly #activity = new Activity(transactionClosed)
  #tail: Promise<unknown> = Promise.resolve()
  #open: Step | undefined
  #ended = false

  constructor(context: EngineContext, session: Session, settings: TransactionSettings) {
    this.#context = context
    this.#session = session
    this.#settings = settings
  }

  cachedTable(name: string): Table | undefined {
    return this.#context.catalog.cached(name)
  }

  loadTable(name: string): Promise<Table> {
    return this.#single(undefined, () => this.#context.catalog.load(name, this.#session))
  }

  get(ref: TableRef, key: Key, query: ReadQuery, options?: CallOptions): Promise<Row | undefined> {
    const run = async (gets: PendingGet[], waitMs: number): Promise<void> => {
      await this.#lock(
        ref,
        gets.map((get) => keyId(get.key)),
        waitMs,
      )
      await answerGets(this.#context, this.#session, gets)
    }
    return this.#call(options, (call) =>
      this.#enqueue(
        `get ${ref.name} ${ref.keyShape} ${fetchShape(query)}`,
        { ref, key, query, call: call.observe('get', ref.name) },
        run,
      ),
    )
  }

  write(ref: TableRef, change: Change, options?: CallOptions): Promise<WriteResult> {
    const bytes = checkChange(change)
    const run = (writes: PendingWrite[], waitMs: number): Promise<void> => this.#write(ref, writes, waitMs)
    return this.#call(options, (call) =>
      this.#enqueue(
        // A value is allocated only after the writes before it have raised the counter past theirs.
        `${change.allocatesKey ? 'allocate' : 'write'} ${ref.name} ${ref.keyShape}`,
        { ref, change, bytes, call: call.observe(change.kind, ref.name) },
        run,
      ),
    )
  }

  scan(ref: TableRef, request: ScanRequest, options?: CallOptions): Promise<ScanPage> {
    const { catalog, clock } = this.#context
    const session = this.#session
    const fetch = (): Promise<ScanPage> =>
      catalog.withTable(ref.name, session, (storage) => fetchPage({ session, storage, clock }, ref, request))
    return observeCall('scan', ref.name, () => this.#single(options, fetch))
  }

  async atomically<T>(work: (access: RowAccess) => Promise<T>): Promise<T> {
    try {
      return await this.accept(work)
    } catch (error) {
      await this.#settings.doom(error)
      throw error
    }
  }

  async accept<T>(work: (access: RowAccess) => Promise<T>): Promise<T> {
    this.#activity.begin()
    try {
      return await work(this)
    } finally {
      this.#activity.end(1)
    }
  }

  /** Waits for the calls that were made and not awaited; then takes no more. With `abandon`, those fail instead. */
  async end(abandon: boolean): Promise<void> {
    if (!abandon) await this.#activity.close()
    this.#ended = true
    await this.#tail
  }

  async #write(ref: TableRef, pending: readonly PendingWrite[], waitMs: number): Promise<void> {
    const { catalog, clock } = this.#context
    const session = this.#session
    const chosen = pending.filter(({ change }) => !change.allocatesKey)
    await this.#lock(
      ref,
      chosen.map(({ change }) => keyId(change.key)),
      waitMs,
    )
    const writes = await catalog.withTable(ref.name, session, (storage) =>
      allocateKeys({ session, storage, clock }, pending, waitMs),
    )
    const settings = { waitMs, lockToken: this.#settings.lockToken }
    let lanes = toLanes(writes)
    try {
      for (let blind = true; lanes.length > 0; blind = false) {
        settleLanes(
          await catalog.withTable(ref.name, session, (storage) =>
            attemptLanes({ session, storage, clock }, lanes, { ...settings, blind }),
          ),
        )
        lanes = lanes.filter((lane) => lane.writes.some(({ call }) => !call.settled))
      }
    } finally {
      cancelCommits(lanes)
    }
  }

  async #lock(ref: TableRef, ids: readonly string[], waitMs: number): Promise<void> {
    const { catalog } = this.#context
    await catalog.withTable(ref.name, this.#session, async (seen) => {
      const storage =
        seen.keyShape === ref.keyShape ? seen : catalog.remember(await catalog.load(ref.name, this.#session))
      if (storage.keyShape === ref.keyShape && ids.length > 0)
        await this.#settings.locking.lock(this.#session, storage, ids, waitMs)
    })
  }

  #call<T>(options: CallOptions | undefined, submit: (call: Call<T>) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw transactionClosed()
      submit(new Call(resolve, reject, options, this.#context.timeoutMs))
    })
  }

  #single<T>(options: CallOptions | undefined, work: () => Promise<T>): Promise<T> {
    return this.#call(options, (call) => this.#enqueue('', { call }, async () => call.resolve(await work())))
  }

  /** Adds a call to the last step if that is of its kind and has not started; else to a new one, run by `run`. */
  #enqueue<Item extends Pending>(
    kind: string,
    item: Item,
    run: (items: Item[], waitMs: number) => Promise<void>,
  ): void {
    const open = this.#open
    if (kind && open?.kind === kind && open.items.length < MAX_BATCH_ROWS && open.bytes < MAX_BATCH_BYTES) {
      open.items.push(item)
      open.bytes += item.bytes ?? 0
      return
    }
    const step: Step = { kind, items: [item], bytes: item.bytes ?? 0 }
    this.#open = step
    this.#activity.begin()
    this.#tail = this.#tail.then(async () => {
      if (this.#open === step) this.#open = undefined
      const items = step.items.filter(({ call }) => !call.settled) as Item[]
      try {
        if (this.#ended) throw transactionClosed()
        // The locks outwait the calls, so that a caller hears of its timeout and not of a conflict.
        if (items.length > 0)
          await run(items, Math.min(Math.max(...items.map(({ call }) => call.remainingMs)) + 50, MAX_TIMEOUT_MS))
      } catch (error) {
        for (const { call } of items) call.reject(error)
      }
      this.#activity.end(1)
    })
  }
}

function transactionClosed(): CellstoreError {
  return new CellstoreError('TRANSACTION_CLOSED', 'The transaction has ended. Use its repositories only inside it.')
}
