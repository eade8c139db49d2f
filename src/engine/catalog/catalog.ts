import { checkName, quote } from '../../model/arguments.js'
import type { Clock } from '../../model/clock.js'
import { CellstoreError, hasCode } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import { readRevision, readTable, readTables } from '../../postgres/catalog/entries.js'
import type { Database, Session } from '../../postgres/database.js'
import { isMissingStorage } from '../../postgres/errors.js'
import { RowStorage } from '../../postgres/rows/storage.js'

/** What work on a table returns when a statement showed that the table's entry has changed. */
export const STALE: unique symbol = Symbol('stale')
export type Stale = typeof STALE

/** This process's view of the tables. It may be out of date; every statement finds out, and the work is redone. */
export class Catalog {
  readonly #database: Database
  readonly #clock: Clock
  readonly #tables = new Map<string, RowStorage>()

  constructor(database: Database, clock: Clock) {
    this.#database = database
    this.#clock = clock
  }

  /** The table as last seen, without asking Postgres. */
  cached(name: string): Table | undefined {
    return this.#tables.get(name)?.table
  }

  /** The table as it is now, or `undefined` if there is none. */
  async find(name: string, session: Session = this.#database): Promise<Table | undefined> {
    const table = await readTable(session, checkName(name, 'table'))
    if (table) return this.remember(table).table
    this.#tables.delete(name)
    return undefined
  }

  /** The table as it is now. */
  async load(name: string, session: Session = this.#database): Promise<Table> {
    const table = await this.find(name, session)
    if (table) return table
    throw tableNotFound(name)
  }

  async list(): Promise<Table[]> {
    return (await readTables(this.#database)).map((table) => this.remember(table).table)
  }

  /** The table as it is now, and the store's time. While the table is unchanged this is one cheap statement. */
  current(name: string, session: Session = this.#database): Promise<{ table: Table; now: number }> {
    return this.withTable(name, session, async ({ table }) => {
      const sentAt = Date.now()
      const { revision, serverMs } = await readRevision(session, table.id)
      const now = this.#clock.observe({ serverMs, sentAt, receivedAt: Date.now() })
      return revision === table.revision ? { table, now } : STALE
    })
  }

  /** The store's time, confirmed by Postgres. */
  async now(session: Session = this.#database): Promise<number> {
    const sentAt = Date.now()
    const { serverMs } = await readRevision(session, 0)
    return this.#clock.observe({ serverMs, sentAt, receivedAt: Date.now() })
  }

  /** Runs `work` on the table as last seen, and again on the fresh one for as long as it proves stale. */
  async withTable<T>(name: string, session: Session, work: (storage: RowStorage) => Promise<T | Stale>): Promise<T> {
    let storage = this.#tables.get(name) ?? this.remember(await this.load(name, session))
    for (;;) {
      try {
        const result = await work(storage)
        if (result !== STALE) return result
        storage = this.remember(await this.load(name, session))
      } catch (error) {
        // Postgres may have refused a statement for storage that has been deleted, or distributed, since it was written.
        if (!hasCode(error, 'DATABASE_ERROR')) throw error
        this.#tables.delete(name)
        // Inside a transaction the failure has ended it, so there is no looking again.
        if (session !== this.#database) throw isMissingStorage(error) ? tableNotFound(name) : error
        const table = await this.load(name)
        if (table.id === storage.table.id && table.distributed === storage.table.distributed) throw error
        storage = this.remember(table)
      }
    }
  }

  /** Notes a table that was just read or written, and gives its compiled statements. */
  remember(table: Table): RowStorage {
    const known = this.#tables.get(table.name)
    if (known?.table.id === table.id && known.table.revision === table.revision) return known
    const storage = new RowStorage(this.#database.schema, table)
    this.#tables.set(table.name, storage)
    return storage
  }

  forget(name: string): void {
    this.#tables.delete(name)
  }
}

export function tableNotFound(name: string): CellstoreError {
  return new CellstoreError(
    'TABLE_NOT_FOUND',
    `Table ${quote(name)} does not exist. Create it with sync or createTable.`,
    {
      details: { table: name },
    },
  )
}
