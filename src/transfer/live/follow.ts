import { quote } from '../../model/arguments.js'
import { fail, hasCode } from '../../model/errors.js'
import type { Store } from '../../store/store.js'
import { Follower, lagMs } from './follower.js'
import {
  type Found,
  findMigration,
  HEARTBEAT_MS,
  Migration,
  type MigrationState,
  migratingTables,
  stateOf,
} from './migration.js'
import type { MigrationOptions } from './options.js'
import { type Run, withRun } from './run.js'
import type { StreamPlace } from './shards.js'

export interface FollowProgress {
  readonly table: string
  /** Changes applied since the copy began. */
  readonly changes: number
  /** Rows and changes that the other side would not take, since the copy or the last cutover. */
  readonly refused: number
  /** Every change older than this has been applied. */
  readonly lagMs: number
  readonly caughtUp: boolean
}

export interface FollowOptions extends MigrationOptions {
  /** After the cutover: writes this store's changes to Tablestore, so that the way back stays open. */
  readonly back?: boolean | undefined
  readonly onProgress?: ((progress: FollowProgress) => void) | undefined
}

const MIN_PAUSE_MS = 50
const MAX_PAUSE_MS = 1000
/** A holder that has been silent this long is taken to be dead. */
const ABANDONED_MS = 10 * HEARTBEAT_MS

/**
 * Applies Tablestore's changes to the tables that were copied from it, until each has been cut over or the signal
 * ends it with `ABORTED`. It goes on where the last run stopped. Of two runs, the older stands by for the newer.
 *
 * @example
 * await followTables(store, { tablestore, signal, onProgress: ({ table, lagMs }) => console.log(table, lagMs) })
 */
export function followTables(store: Store, options: FollowOptions): Promise<void> {
  return withRun(store, options, ['back', 'onProgress'], async (run) => {
    const leader = options.back ? 'cellstore' : 'tablestore'
    const due: string[] = []
    for (const name of await migratingTables(run)) {
      const state = stateOf(run, name, await findMigration(run, await run.engine.rows.loadTable(name)))
      if (options.tables || (state.leader === leader && (state.stream || state.copy))) {
        checkFollowable(name, state, leader)
        due.push(name)
      }
    }
    if (due.length === 0) {
      const hint = options.back ? 'None has been cut over with a stream.' : 'After the cutover, follow back.'
      fail('INVALID_ARGUMENT', `There is no table to follow in this direction. ${hint}`)
    }
    await run.together(due, (name) => followTable(run, name, leader, options), due.length)
  })
}

async function followTable(
  run: Run,
  name: string,
  leader: MigrationState['leader'],
  options: FollowOptions,
): Promise<void> {
  const isOver = (found: Found | undefined): boolean => stateOf(run, name, found).leader !== leader
  const decide = async (found: Found | undefined): Promise<{ state: MigrationState }> =>
    isOver(found) ? fail('CONDITION_FAILED', 'It has been cut over.') : { state: stateOf(run, name, found) }
  for (;;) {
    await Migration.hold(run, name, decide, (migration) => keepUp(migration, options)).catch((error) => {
      if (!hasCode(error, 'CONDITION_FAILED')) throw error
    })
    // A cutover that is refused hands the table back.
    for (let silentMs = 0; silentMs < ABANDONED_MS; ) {
      await run.pause(HEARTBEAT_MS / 4)
      const found = await findMigration(run, await run.patiently(() => run.engine.rows.loadTable(name)))
      if (isOver(found)) return
      run.warn(`Another process has taken over table ${quote(name)}. This one stands by.`)
      silentMs = found?.silentMs ?? 0
    }
  }
}

async function keepUp(migration: Migration, { onProgress }: FollowOptions): Promise<never> {
  const { run, table, state } = migration
  const follower = await Follower.open(migration)
  for (let pauseMs = MIN_PAUSE_MS; ; ) {
    const { changes, caughtUp } = await follower.round()
    const lag = lagMs(state.stream as StreamPlace, follower.leader)
    onProgress?.({
      table: table.name,
      changes: state.counts.changes,
      refused: state.counts.refused,
      lagMs: lag,
      caughtUp,
    })
    pauseMs = changes > 0 ? MIN_PAUSE_MS : Math.min(pauseMs * 2, MAX_PAUSE_MS)
    if (caughtUp || changes === 0) await run.pause(caughtUp ? pauseMs : MIN_PAUSE_MS)
  }
}

export function checkCopied(table: string, { copy }: MigrationState): void {
  if (copy)
    fail('INVALID_ARGUMENT', `The copy of table ${quote(table)} is not complete. Run it again first.`, { table })
}

function checkFollowable(table: string, state: MigrationState, leader: MigrationState['leader']): void {
  checkCopied(table, state)
  if (state.leader === leader) return
  const reason =
    leader === 'tablestore' ? 'has been cut over, so it can only be followed back' : 'has not been cut over'
  fail('INVALID_ARGUMENT', `Table ${quote(table)} ${reason}.`, { table })
}
