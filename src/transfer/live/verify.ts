import { quote } from '../../model/arguments.js'
import { compareKeys, describeKey, type Key } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import type { Store } from '../../store/store.js'
import { compareRows, pairRows, type RowDifference } from './compare.js'
import { LocalTable } from './local-table.js'
import { findMigration, migratingTables } from './migration.js'
import type { MigrationOptions, RefusedRow } from './options.js'
import { inBatches } from './remote-batches.js'
import { RemoteTable, toStretches } from './remote-table.js'
import { type Run, withRun } from './run.js'
import { namedKey } from './side.js'

/** One way in which a row differs. It holds no cell's value. */
export type Difference = RowDifference & Pick<RefusedRow, 'table' | 'key'>

export interface VerifyProgress {
  readonly table: string
  readonly rows: number
  readonly differentRows: number
  /** How many of the table's stretches are done, and how many it has. */
  readonly done: number
  readonly total: number
}

export interface VerifyOptions extends MigrationOptions {
  /** How long a row that differs is read again before it counts, which gives a follower time. Default 5,000. */
  readonly settleMs?: number | undefined
  /** A table's comparison stops once this many of its rows differ. Default 1,000. */
  readonly limit?: number | undefined
  readonly onProgress?: ((progress: VerifyProgress) => void) | undefined
}

export interface VerifiedTable {
  readonly table: string
  /** The rows compared. */
  readonly rows: number
  readonly differentRows: number
  /** False if the comparison stopped at the limit. */
  readonly complete: boolean
  /** True if only the newest values were compared, because Tablestore stamps this table's writes itself. */
  readonly valuesOnly: boolean
  /** In key order, and at most ten for a row. */
  readonly differences: readonly Difference[]
}

export interface VerifyResult {
  readonly ok: boolean
  readonly tables: readonly VerifiedTable[]
}

const SUSPECTS_AT_ONCE = 1000
const READ_ROWS = 100
const READS_AGAIN = 5
const DIFFERENCES_PER_ROW = 10

/**
 * Compares tables with Tablestore's, down to every version of every cell, in bounded memory. It changes nothing.
 *
 * @example
 * const { ok, tables } = await verifyTables(store, { tablestore })
 */
export function verifyTables(store: Store, options: VerifyOptions): Promise<VerifyResult> {
  return withRun(store, options, ['settleMs', 'limit', 'onProgress'], async (run) => {
    const tables: VerifiedTable[] = []
    for (const name of await migratingTables(run)) tables.push(await verifyTable(run, name, options))
    return { ok: tables.every(({ differentRows }) => differentRows === 0), tables }
  })
}

async function verifyTable(run: Run, table: string, options: VerifyOptions): Promise<VerifiedTable> {
  const { settleMs = 5000, limit = 1000, onProgress } = options
  const entry = await run.engine.rows.loadTable(table)
  const [here, there] = [new LocalTable(run, entry), await RemoteTable.open(run, table)]
  checkSameKey(entry, describeKey(there.key))
  for (const option of ['timeToLive', 'maxVersions'] as const) {
    const [ours, theirs] = [entry.options[option], there.options[option]]
    if (ours !== theirs) run.warn(`Table ${quote(table)} has ${option} ${ours} here, and ${theirs} in Tablestore.`)
  }
  const valuesOnly = there.picksVersions && !!(await findMigration(run, entry))?.state.hasLed
  const stretches = toStretches(await there.splitPoints())
  const found: { key: Key; differences: RowDifference[] }[] = []
  const suspects: Key[] = []
  const progress = { table, rows: 0, done: 0, total: stretches.length }
  const report = (): void => onProgress?.({ ...progress, differentRows: found.length })

  // The two scans are moments apart, so a write or an expiry in between makes a row differ only for a while.
  const settle = async (): Promise<void> => {
    let keys = suspects.splice(0)
    for (let read = 0; keys.length > 0; read++) {
      if (read > 0) await run.pause(settleMs / READS_AGAIN)
      const differing: typeof found = []
      for (const batch of inBatches(keys, READ_ROWS)) {
        const [theirs, ours] = [await there.get(batch), await here.get(batch)]
        for (const [at, key] of batch.entries()) {
          const differences = compareRows(theirs[at], ours[at], valuesOnly).slice(0, DIFFERENCES_PER_ROW)
          if (differences.length > 0) differing.push({ key, differences })
        }
      }
      keys = read < READS_AGAIN ? differing.map(({ key }) => key) : []
      if (read === READS_AGAIN) found.push(...differing)
    }
  }

  await run.together(stretches, async (stretch) => {
    if (found.length >= limit) return
    for await (const pairs of pairRows(there.scan(stretch), here.scan(stretch))) {
      for (const [key, theirs, ours] of pairs) {
        progress.rows++
        if (compareRows(theirs, ours, valuesOnly).length > 0) suspects.push(key)
        if (suspects.length < SUSPECTS_AT_ONCE) continue
        await settle()
        if (found.length >= limit) return
      }
      report()
    }
    progress.done++
  })
  await settle()
  report()
  const listed = found.sort((a, b) => compareKeys(a.key, b.key)).slice(0, limit)
  const differences = listed.flatMap(({ key, differences }) =>
    differences.map((difference) => ({ table, key: namedKey(entry.key, key), ...difference })),
  )
  const complete = progress.done === progress.total && found.length <= limit
  return { table, rows: progress.rows, differentRows: listed.length, complete, valuesOnly, differences }
}
