import { type Outcome, type Run, type Schedule, takeTurns } from './job.js'

/**
 * Removes from each search index, once a UTC day, the rows that have outlived its TTL (R11). It ticks every minute
 * and does nothing until an index is due, because pg-boss would skip a daily tick that nobody was up for.
 */
export const INDEX_TTL = {
  name: 'index-ttl',
  cron: '* * * * *',
  runSeconds: 60,
  retryLimit: 2,
  retryDelaySeconds: 10,
} as const satisfies Schedule

export interface TrimCounts {
  /** Rows that left the index. They stay in the table. */
  rows: number
  /** Marks of deleted rows that were a day old. */
  tombstones: number
}

/** What a run of the index TTL job removed. */
export interface IndexTtlRemoved extends TrimCounts {
  /** The indexes that it worked on, each with the oldest version that a row's newest may now have. */
  indexes: (TrimCounts & { readonly table: string; readonly index: string; readonly cutoff: number })[]
}

/** One index's share of a run. */
export interface IndexTrim {
  readonly table: string
  readonly index: string
  readonly cutoff: number
  /** Removes a bounded number of documents. The index stays due until a slice has left none. */
  slice(): Promise<TrimCounts & { readonly more: boolean }>
}

/** What the job needs of the store. */
export interface IndexTtlWork {
  /** The indexes whose TTL has not been applied today, or with `all` every one. */
  trims(all: boolean): Promise<IndexTrim[]>
}

export async function runIndexTtl(work: IndexTtlWork, run: Run): Promise<Outcome<IndexTtlRemoved>> {
  const removed: IndexTtlRemoved = { rows: 0, tombstones: 0, indexes: [] }
  const slices = (await work.trims(run.trigger === 'manual')).map((trim) => {
    const counts = { table: trim.table, index: trim.index, cutoff: trim.cutoff, rows: 0, tombstones: 0 }
    removed.indexes.push(counts)
    return async (): Promise<boolean> => {
      const { rows, tombstones, more } = await trim.slice()
      for (const total of [counts, removed]) {
        total.rows += rows
        total.tombstones += tombstones
      }
      return more
    }
  })
  return { ...(await takeTurns(run, slices)), removed }
}
