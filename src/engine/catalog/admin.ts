import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { quote } from '../../model/arguments.js'
import { type CallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { fail, hasCode } from '../../model/errors.js'
import { describeKey, type Key } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import { expiryCutoff } from '../../model/retention.js'
import { checkSchema } from '../../model/schema.js'
import { firstEntry, newRevision, nextEntry, type Table, type TableTarget } from '../../model/table.js'
import { deleteTable, insertTable, updateTable } from '../../postgres/catalog/entries.js'
import { dropUncollectedChanges } from '../../postgres/citus/changes.js'
import { distributeStorage, isDistributed } from '../../postgres/citus/distribute.js'
import type { Session } from '../../postgres/database.js'
import { isMissingStorage } from '../../postgres/errors.js'
import { buildReportIndexes } from '../../postgres/reporting/indexes.js'
import { ReportViews } from '../../postgres/reporting/views.js'
import { createStorage, dropStorage, prepareDistributedDdl, raiseFence } from '../../postgres/rows/layout.js'
import { buildSecondaryIndex, dropSecondaryIndex } from '../../postgres/rows/secondary-indexes.js'
import { findSplitPoints, measureTable, type TableSize } from '../../postgres/rows/statistics.js'
import { requestRescan } from '../../postgres/rows/sweep.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import { outlastSearchLeases } from './search-lease.js'

export type { TableSize }

/** The longest that a change to a table holds writers back at a time, while it waits for a long transaction. */
const FENCE_WAIT_MS = 200

/** Creates, changes and deletes tables. Once a change returns, no write under the old entry can still commit (R1). */
export class TableAdmin {
  readonly #context: EngineContext

  constructor(context: EngineContext) {
    this.#context = context
  }

  async create(target: TableTarget, options?: CallOptions): Promise<Table> {
    const { catalog } = this.#context
    checkSchema(target)
    const table = await this.#transact(options, async (session) => {
      const distributed = await isDistributed(session)
      if (distributed) await prepareDistributedDdl(session)
      const created =
        (await insertTable(session, firstEntry(target, await catalog.now(session)))) ??
        fail('TABLE_EXISTS', `Table ${quote(target.name)} already exists.`, { table: target.name })
      await createStorage(session, created)
      await this.#views(session).create(created)
      return distributed ? this.#distribute(session, created) : created
    })
    return this.buildIndexes(table, options)
  }

  /** Changes a table to what `edit` makes of its current entry. The result is checked as a whole (R9, R10). */
  async alter(
    name: string,
    edit: (table: Table, session: Session) => TableTarget | Promise<TableTarget>,
    options?: CallOptions,
  ): Promise<Table> {
    let reshaped = false
    const table = await this.#alter(
      name,
      async (current, session) => {
        const target = await edit(current, session)
        reshaped = !isDeepStrictEqual(shapeOf(current), shapeOf({ ...current, ...target }))
        return target
      },
      options,
    )
    // A change of options alone never waits for an index that only reports need.
    return reshaped ? this.buildIndexes(table, options) : this.#buildSecondaryIndexes(table, options)
  }

  /** Spreads a table over the workers of a Citus cluster. Its reads and writes wait until the rows have moved. */
  async distribute(name: string): Promise<void> {
    await this.fenced(name, { timeoutMs: MAX_TIMEOUT_MS }, async (session, table) => {
      if (table.distributed) return
      await prepareDistributedDdl(session)
      await this.#distribute(session, table)
    })
  }

  /** Fails with `VIEW_IN_USE` if objects built on the table's reporting views stand in the way of `target`. */
  checkViews(table: Table, target: TableTarget): Promise<void> {
    return this.#views(this.#context.database).check(nextEntry(table, target, table.createdAt))
  }

  /** Deletes a table and its rows. Its search indexes must be gone first, unless `cascade` takes them along. */
  async delete(name: string, { cascade, ...options }: CallOptions & { cascade?: boolean } = {}): Promise<void> {
    await this.#change(name, options, async (session, table) => {
      const indexes = table.searchIndexes.map((index) => index.name)
      if (indexes.length > 0 && !cascade) {
        fail(
          'TABLE_HAS_INDEXES',
          `Table ${quote(name)} has search indexes (${indexes.join(', ')}). Delete them first, or pass cascade.`,
          {
            table: name,
            indexes,
          },
        )
      }
      await this.#views(session).drop(table)
      await dropStorage(session, table)
      await dropUncollectedChanges(session, table, table.lastPartId + 1)
      await deleteTable(session, table)
    })
    this.#context.catalog.forget(name)
  }

  /** Runs `work` in a transaction during which no write to the table is in flight. Keep it short: writers wait. */
  fenced<T>(
    name: string,
    options: CallOptions | undefined,
    work: (session: Session, table: Table) => Promise<T>,
  ): Promise<T> {
    const { catalog } = this.#context
    return this.#transact(options, async (session) => {
      const seen = await catalog.load(name, session)
      await raiseFence(session, seen, FENCE_WAIT_MS)
      const table = await catalog.load(name, session)
      return table.id === seen.id
        ? work(session, table)
        : fail('TRANSACTION_CONFLICT', 'The table was replaced meanwhile.')
    })
  }

  /** The table, and how much it holds. Counting reads the whole table; an `estimate` reads a sample. */
  describe(
    name: string,
    { estimate = false, ...options }: CallOptions & { estimate?: boolean } = {},
  ): Promise<{ table: Table; size: TableSize }> {
    const { catalog, database, timeoutMs } = this.#context
    return runCall(options, timeoutMs, async () => {
      const { table, now } = await catalog.current(name)
      return { table, size: await measureTable(database, table, expiryCutoff(now, table.options.timeToLive), estimate) }
    })
  }

  /** Keys that cut the table into stretches of about `bytes` each, for reading it in parallel. */
  splitPoints(name: string, bytes: number, options?: CallOptions): Promise<Key[]> {
    const { catalog, database, timeoutMs } = this.#context
    return runCall(options, timeoutMs, async () => findSplitPoints(database, await catalog.load(name), bytes))
  }

  /**
   * Builds the secondary indexes that are not ready, also those that a killed process left, and drops any that the
   * rows do not fit. A build takes as long as the table is large, so it has no time limit unless the caller sets one.
   */
  async buildIndexes(table: Table, options?: CallOptions): Promise<Table> {
    const built = await this.#buildSecondaryIndexes(table, options)
    if (await runCall(options, MAX_TIMEOUT_MS, () => buildReportIndexes(this.#context.database, built)))
      await this.fenced(built.name, options, (session, current) => this.#views(session).refresh(current))
    return built
  }

  async #buildSecondaryIndexes(table: Table, options?: CallOptions): Promise<Table> {
    const { catalog, database } = this.#context
    const index = table.secondaryIndexes.find(({ ready }) => !ready)
    if (!index) return catalog.remember(table).table
    const settle = (built: boolean): Promise<Table> =>
      this.#alter(table.name, (current) => {
        const kept = current.secondaryIndexes.filter(({ id }) => built || id !== index.id)
        const secondaryIndexes = kept.map((other) => (other.id === index.id ? { ...other, ready: true } : other))
        // Forgetting that it was applied makes the next sync try again, and not report it as drift.
        const wasApplied = current.applied?.secondaryIndexes.filter(({ name }) => built || name !== index.name) ?? []
        return {
          ...current,
          secondaryIndexes,
          applied: current.applied && { ...current.applied, secondaryIndexes: wasApplied },
        }
      })
    try {
      await runCall(options, MAX_TIMEOUT_MS, () => buildSecondaryIndex(database, table, index))
    } catch (error) {
      if (hasCode(error, 'LIMIT_EXCEEDED')) await settle(false)
      throw error
    }
    return this.#buildSecondaryIndexes(await settle(true), options)
  }

  #alter(
    name: string,
    edit: (table: Table, session: Session) => TableTarget | Promise<TableTarget>,
    options?: CallOptions,
  ): Promise<Table> {
    return this.#change(name, options, async (session, table) => {
      const target = await edit(table, session)
      checkSameKey(table, describeKey(checkSchema(target).key))
      const next = nextEntry(table, target, await this.#context.catalog.now(session))
      if (isDeepStrictEqual(asJson({ ...next, revision: table.revision }), asJson(table))) return table
      await updateTable(session, next)
      await this.#views(session).alter(table, next)
      for (const index of table.secondaryIndexes) {
        if (!next.secondaryIndexes.some(({ id }) => id === index.id)) await dropSecondaryIndex(session, table, index)
      }
      if (next.options.maxVersions < table.options.maxVersions) await requestRescan(session, table.id)
      return asJson(next)
    })
  }

  /** As {@link fenced}, for a change that searches must obey too once it returns. */
  async #change<T>(
    name: string,
    options: CallOptions | undefined,
    work: (session: Session, table: Table) => Promise<T>,
  ): Promise<T> {
    let searchable = false
    const result = await this.fenced(name, options, (session, table) => {
      searchable = table.searchIndexes.length > 0
      return work(session, table)
    })
    if (searchable) await outlastSearchLeases()
    return result
  }

  async #distribute(session: Session, table: Table): Promise<Table> {
    const next = { ...table, distributed: true, revision: newRevision() }
    // The views let go of the heads first, or Citus would copy them and all that is built on them to the workers.
    await this.#views(session).distribute(next)
    await distributeStorage(session, next)
    await updateTable(session, next)
    return next
  }

  #views(session: Session): ReportViews {
    return new ReportViews(session, this.#context.database.schemaName)
  }

  /** Runs a transaction, again and again while it meets locks, until the call's time is up. */
  #transact<T>(options: CallOptions | undefined, work: (session: Session) => Promise<T>): Promise<T> {
    const { database, timeoutMs } = this.#context
    return runCall(options, timeoutMs, async (call) => {
      for (let attempt = 0; ; attempt++) {
        try {
          return await database.transaction(async (session) => {
            const result = await work(session)
            if (call.settled) fail('ABORTED', 'The call has ended.')
            call.beginCommit()
            return result
          })
        } catch (error) {
          const deletedMeanwhile = attempt === 0 && isMissingStorage(error)
          if (call.settled || !(hasCode(error, 'TRANSACTION_CONFLICT') || deletedMeanwhile)) throw error
          call.cancelCommit()
          await sleep(FENCE_WAIT_MS * (1 + Math.random()))
        }
      }
    })
  }
}

/** The parts of an entry whose change may call for other indexes behind the reporting views. */
function shapeOf({ key, columns, secondaryIndexes, applied }: TableTarget): unknown {
  return { key, columns, secondaryIndexes, applied }
}

/** As the catalog would give it back: without the properties that are `undefined`. */
function asJson(table: Table): Table {
  return JSON.parse(JSON.stringify(table))
}
