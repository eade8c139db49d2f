import type { CallOptions } from '../../model/call.js'
import { type Change, checkChange, type WriteResult } from '../../model/change.js'
import type { Key } from '../../model/keys.js'
import type { ReadQuery, Row } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import type { Activity } from '../activity.js'
import { Call, runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import { observeCall } from '../telemetry/calls.js'
import type { RowAccess, ScanPage, ScanRequest, TableRef } from './access.js'
import { fetchPage } from './fetch.js'
import { PendingGet } from './gets.js'
import { PendingWrite } from './lanes.js'
import { Reader } from './reader.js'
import { runOwnTransaction, type TransactionOptions } from './transactions.js'
import { Writer } from './writer.js'

/** Row operations outside any transaction. Concurrent calls share statements, and each succeeds or fails alone. */
export class Rows implements RowAccess {
  readonly #context: EngineContext
  readonly #activity: Activity
  readonly #readers: Map<string, Reader>
  readonly #writers: Map<string, Writer>
  /** The same operations, for work that was accepted before the store began to close. */
  readonly #accepted: Rows

  constructor(context: EngineContext, activity: Activity, front?: Rows) {
    this.#context = context
    this.#activity = activity
    this.#readers = front ? front.#readers : new Map()
    this.#writers = front ? front.#writers : new Map()
    this.#accepted = front ? this : new Rows(context, activity, this)
  }

  cachedTable(name: string): Table | undefined {
    return this.#context.catalog.cached(name)
  }

  loadTable(name: string): Promise<Table> {
    return this.accept(() => this.#context.catalog.load(name))
  }

  get(ref: TableRef, key: Key, query: ReadQuery, options?: CallOptions): Promise<Row | undefined> {
    return new Promise((resolve, reject) => {
      this.#admit()
      let reader = this.#readers.get(ref.name)
      if (!reader) {
        reader = new Reader(this.#context, this.#activity)
        this.#readers.set(ref.name, reader)
      }
      const call = new Call(resolve, reject, options, this.#context.timeoutMs).observe('get', ref.name)
      reader.submit(new PendingGet(ref, key, query, call))
    })
  }

  write(ref: TableRef, change: Change, options?: CallOptions): Promise<WriteResult> {
    return new Promise((resolve, reject) => {
      this.#admit()
      const bytes = checkChange(change)
      let writer = this.#writers.get(ref.name)
      if (!writer) {
        writer = new Writer(ref.name, this.#context, this.#activity)
        this.#writers.set(ref.name, writer)
      }
      const call = new Call(resolve, reject, options, this.#context.timeoutMs).observe(change.kind, ref.name)
      writer.submit(new PendingWrite(ref, change, bytes, call))
    })
  }

  scan(ref: TableRef, request: ScanRequest, options?: CallOptions): Promise<ScanPage> {
    const { catalog, database: session, clock, timeoutMs } = this.#context
    const fetch = (): Promise<ScanPage> =>
      catalog.withTable(ref.name, session, (storage) => fetchPage({ session, storage, clock }, ref, request))
    return this.accept(() => observeCall('scan', ref.name, () => runCall(options, timeoutMs, fetch)))
  }

  atomically<T>(work: (access: RowAccess) => Promise<T>, options?: TransactionOptions): Promise<T> {
    return this.accept(() =>
      observeCall('transaction', undefined, () => runOwnTransaction(this.#context, work, options)),
    )
  }

  async accept<T>(work: (access: RowAccess) => Promise<T>): Promise<T> {
    this.#admit()
    this.#activity.begin()
    try {
      return await work(this.#accepted)
    } finally {
      this.#activity.end(1)
    }
  }

  #admit(): void {
    if (this.#accepted !== this) this.#activity.check()
  }
}
