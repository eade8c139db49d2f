import { quote } from '../../model/arguments.js'
import { CellstoreError, fail } from '../../model/errors.js'
import type { Store } from '../../store/store.js'
import { checkCopied } from './follow.js'
import { Follower, type Round } from './follower.js'
import { LocalTable } from './local-table.js'
import { findMigration, followingText, Migration, type MigrationState, migratingTables, stateOf } from './migration.js'
import type { MigrationOptions } from './options.js'
import { RemoteTable } from './remote-table.js'
import { type Run, withRun } from './run.js'
import { markStream } from './shards.js'

export interface CutoverOptions extends MigrationOptions {
  /** Hands the tables back to Tablestore. */
  readonly back?: boolean | undefined
  /** How long Tablestore's streams must stay empty, as proof that nobody writes there any more. Default 5,000. */
  readonly quietMs?: number | undefined
  /** Goes ahead with a warning where changes may be left behind. */
  readonly force?: boolean | undefined
}

export interface CutoverResult {
  /** The tables that changed sides. Those that had done so already are left out. */
  readonly tables: readonly string[]
}

const QUIET_MS = 5000
const POLL_MS = 250
const CLOCK_SLACK_MS = 1000

/**
 * Applies the last changes and lets the other side take writes. Stop the application's writes to Tablestore first:
 * if any table still gets one, none is cut over. With `back`, this store refuses writes from the start.
 *
 * @example
 * await cutOver(store, { tablestore })
 */
export function cutOver(store: Store, options: CutoverOptions): Promise<CutoverResult> {
  return withRun(store, options, ['back', 'quietMs', 'force'], async (run) => {
    const leader = options.back ? 'cellstore' : 'tablestore'
    const tables: string[] = []
    for (const name of await migratingTables(run)) {
      const state = stateOf(run, name, await findMigration(run, await run.engine.rows.loadTable(name)))
      if (state.leader !== leader) continue
      checkCopied(name, state)
      if (state.stream || options.tables) tables.push(name)
    }
    await holdAll(run, tables, leader, [], (held) => (options.back ? handBack(held, options) : takeOver(held, options)))
    return { tables }
  })
}

async function takeOver(held: readonly Migration[], options: CutoverOptions): Promise<void> {
  await forAll(held, (migration) =>
    unlessForced(migration, options, () => drain(migration, options.quietMs ?? QUIET_MS)),
  )
  for (const migration of held) {
    const { run, table, state } = migration
    // The way back starts with the first write, so the stream is on and marked before there can be one.
    if (!table.stream) await migration.alter({ stream: state.streamSettings })
    const stream = migration.table.stream && (await markStream(new LocalTable(run, migration.table)))
    await migration.alter({ readOnly: undefined }, { ...ledBy('cellstore', state), hasLed: true, stream })
  }
}

async function handBack(held: readonly Migration[], options: CutoverOptions): Promise<void> {
  const readOnly = 'it is being handed back to Tablestore. If that was interrupted, cut back again.'
  try {
    // Most of a backlog is applied while the application can still write.
    await forAll(held, (migration) =>
      unlessForced(migration, options, async () => void (await catchUp(migration.run, await Follower.open(migration)))),
    )
    for (const migration of held) await migration.alter({ readOnly })
    await forAll(held, (migration) => unlessForced(migration, options, () => drain(migration, 0)))
    const streams = await forAll(held, async ({ run, table }) => {
      const there = await RemoteTable.open(run, table.name)
      return there.description.streamDetails?.enableStream ? markStream(there) : undefined
    })
    for (const [at, migration] of held.entries()) {
      const { state } = migration
      await migration.alter(
        { readOnly: followingText(state.instance) },
        { ...ledBy('tablestore', state), stream: streams[at] },
      )
    }
  } catch (error) {
    // Tables that still lead take writes again. The first failure is the one to report.
    for (const migration of held.filter(({ state }) => state.leader === 'cellstore'))
      await migration.alter({ readOnly: undefined }).catch(() => {})
    throw error
  }
}

/** What was refused has been accepted as lost by now, so it does not stand in the way of the next cutover. */
function ledBy(leader: MigrationState['leader'], state: MigrationState): MigrationState {
  return { ...state, leader, counts: { ...state.counts, refused: 0 } }
}

/** Catches up, and then watches the stream stay empty. */
async function drain(migration: Migration, quietMs: number): Promise<void> {
  const { run, table, state } = migration
  const follower = await Follower.open(migration)
  let quiet = (await catchUp(run, follower)).caughtUp
  for (let leftMs = quietMs; quiet && leftMs > 0; leftMs -= POLL_MS) {
    await run.pause(Math.min(leftMs, POLL_MS))
    quiet = (await catchUp(run, follower)).changes === 0
  }
  if (!quiet) refuse(table.name, 'it is still being written. Stop its writers first.')
  if (state.counts.refused > 0)
    refuse(table.name, `${state.counts.refused} row(s) or change(s) were refused. Verify it, and force the cutover.`)
}

/** Follows to the stream's end or, since steady writes leave it none, to changes that were made meanwhile. */
async function catchUp(run: Run, follower: Follower): Promise<Round> {
  const goal = follower.leader.now() + CLOCK_SLACK_MS
  for (let total = 0; ; ) {
    const { changes, caughtUp } = await follower.round()
    total += changes
    if (caughtUp || (changes > 0 && follower.through > goal)) return { changes: total, caughtUp }
    if (changes === 0) await run.pause(POLL_MS / 5)
  }
}

function refuse(table: string, reason: string): never {
  return fail('CONSENT_REQUIRED', `Table ${quote(table)} cannot be cut over: ${reason}`, { table })
}

async function unlessForced(migration: Migration, { force }: CutoverOptions, work: () => Promise<void>): Promise<void> {
  try {
    await work()
  } catch (error) {
    const passable = ['CONSENT_REQUIRED', 'REMOTE_FAILED', 'STREAM_NOT_ENABLED', 'STREAM_TRIMMED', 'TABLE_NOT_FOUND']
    if (!force || !(error instanceof CellstoreError) || !passable.includes(error.code)) throw error
    migration.run.warn(`Going ahead by force. ${error.message}`)
  }
}

function forAll<T>(held: readonly Migration[], work: (migration: Migration) => Promise<T>): Promise<T[]> {
  return held[0]?.run.together(held, work, held.length) ?? Promise.resolve([])
}

/** Holds every table at once, so that they are judged together. Each is part of the run of the one before. */
function holdAll(
  run: Run,
  [name, ...rest]: readonly string[],
  leader: string,
  held: readonly Migration[],
  work: (held: readonly Migration[]) => Promise<void>,
): Promise<void> {
  if (name === undefined) return work(held)
  return Migration.hold(
    run,
    name,
    async (found) => {
      const state = stateOf(run, name, found)
      return state.leader === leader ? { state } : fail('CONDITION_FAILED', 'Another cutover was faster.')
    },
    (migration) => holdAll(migration.run, rest, leader, [...held, migration], work),
  )
}
