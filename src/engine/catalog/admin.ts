import { isDeepStrictEqual } from 'node:util'
import { quote } from '../../model/arguments.js'
import { type CallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import type { Key } from '../../model/keys.js'
import { expiryCutoff } from '../../model/retention.js'
import { checkSchema } from '../../model/schema.js'
import { firstEntry, newRevision, nextEntry, type Table, type TableTarget } from '../../model/table.js'
import { deleteTable, insertTable, updateTable } from '../../postgres/catalog/entries.js'
import { dropUncollectedChanges } from '../../postgres/citus/changes.js'
import { distributeStorage, isDistributed } from '../../postgres/citus/distribute.js'
import type { Session } from '../../postgres/database.js'
import { createStorage, dropStorage, prepareDistributedDdl } from '../../postgres/rows/layout.js'
import { findSplitPoints, measureTable, type TableSize } from '../../postgres/rows/statistics.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import { alterEntry, reportViews } from './alter.js'

import { changeFenced, fenced, transact } from './fence.js'
import { buildIndexes, buildSecondaryIndexes } from './index-builds.js'

export type { TableSize }

/** Creates, changes and deletes tables. Once a change returns, no write under the old entry can still commit (R1). */
export class TableAdmin {
  readonly #context: EngineContext

  constructor(context: EngineContext) {
    this.#context = context
  }

  async create(target: TableTarget, options?: CallOptions): Promise<Table> {
    const { catalog } = this.#context
    checkSchema(target)
    const table = await transact(this.#context, options, async (session) => {
      const distributed = await isDistributed(session)
      if (distributed) await prepareDistributedDdl(session)
      const created =
        (await insertTable(session, firstEntry(target, await catalog.now(session)))) ??
        fail('TABLE_EXISTS', `Table ${quote(target.name)} already exists.`, { table: target.name })
      await createStorage(session, created)
      await reportViews(this.#context, session).create(created)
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
    const table = await alterEntry(
      this.#context,
      name,
      async (current, session) => {
        const target = await edit(current, session)
        reshaped = !isDeepStrictEqual(shapeOf(current), shapeOf({ ...current, ...target }))
        return target
      },
      options,
    )
    // A change of options alone never waits for an index that only reports need.
    return reshaped ? this.buildIndexes(table, options) : buildSecondaryIndexes(this.#context, table, options)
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
    return reportViews(this.#context, this.#context.database).check(nextEntry(table, target, table.createdAt))
  }

  /** Deletes a table and its rows. Its search indexes must be gone first, unless `cascade` takes them along. */
  async delete(name: string, { cascade, ...options }: CallOptions & { cascade?: boolean } = {}): Promise<void> {
    await changeFenced(this.#context, name, options, async (session, table) => {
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
      await reportViews(this.#context, session).drop(table)
      await dropStorage(session, table)
      await dropUncollectedChanges(session, table, table.lastPartId + 1)
      await deleteTable(session, table)
    })
    this.#context.catalog.forget(name)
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

  /** See {@link fenced}. */
  fenced<T>(
    name: string,
    options: CallOptions | undefined,
    work: (session: Session, table: Table) => Promise<T>,
  ): Promise<T> {
    return fenced(this.#context, name, options, work)
  }

  /** See {@link buildIndexes}. */
  buildIndexes(table: Table, options?: CallOptions): Promise<Table> {
    return buildIndexes(this.#context, table, options)
  }

  async #distribute(session: Session, table: Table): Promise<Table> {
    const next = { ...table, distributed: true, revision: newRevision() }
    // The views let go of the heads first, or Citus would copy them and all that is built on them to the workers.
    await reportViews(this.#context, session).distribute(next)
    await distributeStorage(session, next)
    await updateTable(session, next)
    return next
  }
}

/** The parts of an entry whose change may call for other indexes behind the reporting views. */
function shapeOf({ key, columns, secondaryIndexes, applied }: TableTarget): unknown {
  return { key, columns, secondaryIndexes, applied }
}
