import pLimit from 'p-limit'
import { type FoundTransfer, findTransfer, Transfer } from '../../engine/stream/transfers.js'
import { quote } from '../../model/arguments.js'
import { fail, hasCode } from '../../model/errors.js'
import type { StreamSchema } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import type { Survey } from './definition-source.js'
import type { Run } from './run.js'
import type { StreamPlace } from './shards.js'
import { namedKey, type Refusal } from './side.js'

/** Where a table's migration stands. It is kept as JSON, and only ever says what has been committed. */
export interface MigrationState {
  readonly instance: string
  /** The side that takes the application's writes. */
  readonly leader: 'tablestore' | 'cellstore'
  /** Until the copy is complete: the points that cut the table, and each stretch's cursor or `true` for its end. */
  copy?: { readonly points: readonly string[]; readonly cursors: (string | true | null)[] } | undefined
  /** The place in the leader's stream, if that is to be followed. */
  readonly stream?: StreamPlace | undefined
  /** The stream that the table gets at the cutover. */
  readonly streamSettings?: StreamSchema | undefined
  /** Whether changes may have been written to Tablestore. */
  readonly hasLed?: boolean | undefined
  readonly counts: { rows: number; cells: number; expiredCells: number; changes: number; refused: number }
  readonly survey: Survey
}

export type Found = FoundTransfer<MigrationState>
type Decision = Parameters<Transfer<MigrationState>['claim']>[1]

export const HEARTBEAT_MS = 1000
/** Time for the last holder to notice that it has lost the lease, and for its requests to Tablestore to land. */
const HANDOVER_MS = 3 * HEARTBEAT_MS

/** Why a table takes no writes while Tablestore leads. */
export function followingText(instance: string): string {
  return `it follows Tablestore instance ${quote(instance)}. Write there until the cutover.`
}

/** A table's migration, held by this process. */
export class Migration extends Transfer<MigrationState> {
  readonly run: Run
  readonly #saves = pLimit(1)

  /** Claims the migration and runs `work`, which is stopped if another process claims it meanwhile. */
  static hold<T>(parent: Run, name: string, decide: Decision, work: (held: Migration) => Promise<T>): Promise<T> {
    return parent.part(async (run) => {
      const held = new Migration(run)
      let handoverMs = 0
      await held.claim(name, (found, isEmpty) => {
        // The lease shuts out stale writes here, but not in Tablestore.
        if (found?.state.leader === 'cellstore') handoverMs = HANDOVER_MS - found.silentMs
        return decide(found, isEmpty)
      })
      const heartbeat = setInterval(() => held.#beat(), HEARTBEAT_MS)
      try {
        if (handoverMs > 0) await run.pause(handoverMs)
        return await work(held)
      } finally {
        clearInterval(heartbeat)
        // Everything that matters was saved when it happened.
        await held.#saves(() => held.save(true)).catch(() => {})
      }
    })
  }

  private constructor(run: Run) {
    super(run.engine)
    this.run = run
  }

  checkpoint(): Promise<void> {
    return this.#saves(() => this.run.patiently(() => this.save()))
  }

  /** A save that overtook this would write the old state over the new. */
  override alter(...change: Parameters<Transfer<MigrationState>['alter']>): Promise<void> {
    return this.#saves(() => super.alter(...change))
  }

  refuse(refusals: readonly Refusal[]): void {
    const { name: table, key: columns } = this.table
    const { onRefused } = this.run.options
    this.state.counts.refused += refusals.length
    for (const { key, message } of refusals) {
      if (onRefused) onRefused({ table, key: namedKey(columns, key), message })
      else this.run.warn(`A row of table ${quote(table)} was not carried over. ${message}`, `refused ${table}`)
    }
  }

  #beat(): void {
    if (this.#saves.activeCount > 0) return
    this.#saves(() => this.save()).catch((error) => hasCode(error, 'CONDITION_FAILED') && this.run.stop(error))
  }
}

export async function findMigration(run: Run, table: Table): Promise<Found | undefined> {
  return run.patiently(() => findTransfer<MigrationState>(run.engine, table))
}

/** The tables that a step after the copy works on. */
export async function migratingTables(run: Run): Promise<string[]> {
  if (run.options.tables) return [...new Set(run.options.tables)]
  const { instance } = run.client
  const tables = await run.engine.catalog.list()
  const found = await run.each(tables, (table) => findMigration(run, table))
  const names = tables.filter((_, at) => found[at]?.state.instance === instance).map(({ name }) => name)
  return names.length > 0
    ? names
    : fail(
        'TABLE_NOT_FOUND',
        `No table here was copied from instance ${quote(instance)}. Copy first, or name the tables.`,
      )
}

/** The state of a migration from this run's instance. */
export function stateOf(run: Run, table: string, found: Found | undefined): MigrationState {
  if (!found)
    fail('INVALID_ARGUMENT', `Table ${quote(table)} was not copied from Tablestore. Copy it first.`, { table })
  const { instance } = found.state
  if (instance === run.client.instance) return found.state
  return fail(
    'INVALID_CONFIG',
    `Table ${quote(table)} was copied from instance ${quote(instance)}, not from ${quote(run.client.instance)}.`,
    { table },
  )
}
