import type pg from 'pg'
import { runCall } from '../engine/call.js'
import type { Engine } from '../engine/engine.js'
import { joinTransaction } from '../engine/rows/joined.js'
import { checkFunction, checkProperties } from '../model/arguments.js'
import { CALL_OPTIONS, type CallOptions } from '../model/call.js'
import { checkDefinition, type TableDefinition } from '../repository/definition.js'
import { catalogMapper, definedMapper } from '../repository/mapper-source.js'
import { Repository } from '../repository/repository.js'
import { Scope } from '../repository/scope.js'
import type { Shape, UntypedShape } from '../repository/shape.js'
import { type JobName, type JobReport, type JobStatus, readJobStatus, runJobNow } from './jobs.js'
import { SearchStore } from './search-store.js'

/** The `tx` that Drizzle's `db.transaction()` gives, on its `pg` driver. */
interface DrizzleTransaction {
  rollback(): never
}

/** An open store. {@link connect} makes one. */
export class Store extends SearchStore {
  readonly #close: () => Promise<void>
  #closing: Promise<void> | undefined

  /** @internal */
  constructor(engine: Engine, close: () => Promise<void>) {
    super(engine)
    this.#close = close
  }

  override repository<S extends Shape>(table: TableDefinition<S>): Repository<S> {
    return new Repository(this.engine, definedMapper(checkDefinition(table).mapper))
  }

  override table(name: string): Repository<UntypedShape> {
    return new Repository(this.engine, catalogMapper(name))
  }

  /**
   * Runs `work` in a transaction across rows and tables, and commits if it resolves. Rows that it writes or reads by
   * key stay locked until then. To avoid a deadlock `work` may be run again, so keep other effects out of it.
   *
   * @example
   * await store.transaction(async (tx) => {
   *   const accounts = tx.repository(accountsTable)
   *   await accounts.updateRow(from, { increment: { balance: -10 } }, { if: { balance: { gte: 10 } } })
   *   await accounts.updateRow(to, { increment: { balance: 10 } })
   * })
   */
  async transaction<T>(work: (tx: Scope) => Promise<T>, options: CallOptions = {}): Promise<T> {
    checkProperties(options, CALL_OPTIONS, "the transaction's options")
    checkFunction(work, "A transaction's work")
    return this.engine.rows.atomically((access) => work(new Scope(access)), options)
  }

  /**
   * Reads and writes inside a transaction of your own, on the store's database, so that your tables and the store's
   * commit or roll back together. A call that is not done when that transaction ends fails with `TRANSACTION_CLOSED`.
   *
   * @example
   * await db.transaction(async (tx) => {
   *   await tx.insert(invoices).values(invoice)
   *   await store.within(tx).repository(orders).updateRow(key, { set: { status: 'billed' } })
   * })
   */
  within(transaction: pg.ClientBase | DrizzleTransaction): Scope {
    this.engine.activity.check()
    return new Scope(joinTransaction(this.engine, this.engine.database.join(transaction)))
  }

  /**
   * Runs a job here and now, also with `jobs: false`, and reports what it removed. It has no time limit unless you set
   * one; then it returns with `done: false` once that is up, and the next run goes on from there.
   */
  runJob<Name extends JobName>(job: Name, options: CallOptions = {}): Promise<JobReport<Name>> {
    return this.engine.activity.run(async () => {
      checkProperties(options, CALL_OPTIONS, "runJob's options")
      return runJobNow(this.engine, job, options)
    })
  }

  /** Each job's last and next run, and what its recent runs removed, whichever process ran them. */
  describeJobs(options?: CallOptions): Promise<[JobStatus<'table-ttl'>, JobStatus<'index-ttl'>]> {
    const { engine } = this
    return engine.activity.run(() =>
      runCall(options, engine.timeoutMs, () =>
        Promise.all([readJobStatus(engine, 'table-ttl'), readJobStatus(engine, 'index-ttl')]),
      ),
    )
  }

  /** Refuses new calls, finishes those already accepted, stops background work and closes the store's connections. */
  close(): Promise<void> {
    this.#closing ??= this.#close()
    return this.#closing
  }
}
