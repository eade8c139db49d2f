import { setTimeout as sleep } from 'node:timers/promises'
import { type Outcome, type Run, type Schedule, takeTurns } from './job.js'

/** Deletes what has expired or become surplus in every table (R4, R5). */
export const TABLE_TTL = {
  name: 'table-ttl',
  cron: '* * * * *',
  againAfterSeconds: 30,
  runSeconds: 20,
  retryLimit: 1,
  retryDelaySeconds: 5,
} as const satisfies Schedule

/** How soon a manual run looks again at a table that another worker is sweeping. */
const BUSY_WAIT_MS = 50

export interface SweepCounts {
  /** Rows that were deleted, because their last cell had expired. */
  rows: number
  /** Cell versions past the table's TTL. */
  expiredVersions: number
  /** Cell versions beyond the newest `maxVersions`. */
  surplusVersions: number
}

/** What a run of the table TTL job removed. */
export interface TableTtlRemoved extends SweepCounts {
  /** Changes that had outlived their stream's retention. */
  streamChanges: number
  /** The tables that lost anything. */
  tables: (SweepCounts & { readonly table: string })[]
}

/** What the job needs of the store. */
export interface TableTtlWork {
  tableNames(): Promise<string[]>
  /** One short transaction. `busy` means that another worker has the table. */
  sweep(table: string): Promise<SweepCounts & { readonly state: 'more' | 'done' | 'busy' }>
  trimStreams(signal: AbortSignal): Promise<number>
  boundOutbox(): Promise<void>
}

export async function runTableTtl(work: TableTtlWork, run: Run): Promise<Outcome<TableTtlRemoved>> {
  const none: SweepCounts = { rows: 0, expiredVersions: 0, surplusVersions: 0 }
  const removed: TableTtlRemoved = { ...none, streamChanges: 0, tables: [] }
  const tables = (await work.tableNames()).map((table) => ({ table, ...none }))
  const sweeps = tables.map((counts) => async (): Promise<boolean> => {
    const slice = await work.sweep(counts.table)
    for (const kind of Object.keys(none) as (keyof SweepCounts)[]) {
      counts[kind] += slice[kind]
      removed[kind] += slice[kind]
    }
    if (slice.state !== 'busy' || run.trigger === 'schedule') return slice.state === 'more'
    return sleep(BUSY_WAIT_MS, true)
  })
  // The rest of the store's upkeep, done once in every run.
  const chores = [
    () => work.boundOutbox(),
    async () => {
      removed.streamChanges = await work.trimStreams(run.signal)
    },
  ].map((chore) => (): Promise<boolean> => chore().then(() => false))
  const end = await takeTurns(run, [...sweeps, ...chores])
  removed.tables = tables.filter((counts) => counts.rows + counts.expiredVersions + counts.surplusVersions > 0)
  return { ...end, removed }
}
