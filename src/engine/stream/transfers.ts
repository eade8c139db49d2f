import { randomUUID } from 'node:crypto'
import { leaseLost } from '../../model/admission.js'
import { expiryCutoff } from '../../model/retention.js'
import type { Table, TableTarget } from '../../model/table.js'
import type { Session } from '../../postgres/database.js'
import { holdsExposedData } from '../../postgres/rows/statistics.js'
import { readTransfer, saveTransfer, takeTransfer } from '../../postgres/stream/transfers.js'
import type { Engine } from '../engine.js'

/** What the catalog holds of a table's migration. */
export interface FoundTransfer<State> {
  readonly state: State
  /** How long ago its holder last saved it. Very long, if that has let go. */
  readonly silentMs: number
}

export async function findTransfer<State>(
  { database }: Engine,
  table: Table,
  session: Session = database,
): Promise<FoundTransfer<State> | undefined> {
  const entry = await readTransfer(session, table.id)
  return entry && { state: JSON.parse(entry.state), silentMs: entry.silentMs }
}

export function holdsRows({ database, clock }: Engine, table: Table, session: Session = database): Promise<boolean> {
  return holdsExposedData(session, table, { kind: 'rows' }, expiryCutoff(clock.estimate(), table.options.timeToLive))
}

/**
 * The right to migrate one table, and the state that goes with it. The newest claim wins: once it returns, no write
 * and no save of an earlier holder can commit, so a killed process need not be waited for.
 */
export class Transfer<State> {
  readonly lease: string = randomUUID()
  table!: Table
  state!: State
  readonly #engine: Engine

  constructor(engine: Engine) {
    this.#engine = engine
  }

  /** @param decide Runs while no write is in flight. It gives the state to go on with, or throws to claim nothing. */
  async claim(
    name: string,
    decide: (
      found: FoundTransfer<State> | undefined,
      isEmpty: () => Promise<boolean>,
    ) => Promise<{ state: State; changes?: Partial<TableTarget> }>,
  ): Promise<void> {
    const engine = this.#engine
    this.table = await engine.admin.alter(name, async (table, session) => {
      const found = await findTransfer<State>(engine, table, session)
      const { state, changes } = await decide(found, async () => !(await holdsRows(engine, table, session)))
      this.state = state
      await takeTransfer(session, { tableId: table.id, lease: this.lease, state: JSON.stringify(state) })
      return { ...table, ...changes, lease: this.lease }
    })
  }

  save(release = false): Promise<void> {
    return this.#save(this.#engine.database, this.state, release)
  }

  /** Changes the table and the state together. */
  async alter(changes: Partial<TableTarget>, state: State = this.state): Promise<void> {
    this.table = await this.#engine.admin.alter(this.table.name, async (table, session) => {
      await this.#save(session, state, false)
      return { ...table, ...changes }
    })
    this.state = state
  }

  async #save(session: Session, state: State, release: boolean): Promise<void> {
    const entry = { tableId: this.table.id, lease: this.lease, state: JSON.stringify(state) }
    if (!(await saveTransfer(session, entry, release))) throw leaseLost(this.table.name)
  }
}
