import { sweepRow } from '../../model/apply.js'
import { RowDraft } from '../../model/draft.js'
import { keyId } from '../../model/keys.js'
import { expiryCutoff, MAX_VERSION } from '../../model/retention.js'
import { ALL_VERSIONS, type Load } from '../../model/rows.js'
import type { Session } from '../../postgres/database.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { beginSlice, continueRescan, deleteExpiredRows, hasDueRows, lockDueRows } from '../../postgres/rows/sweep.js'
import { byLockOrder, encodeRow, type RowWrite } from '../../postgres/rows/write-batch.js'
import { STALE } from '../catalog/catalog.js'
import type { EngineContext } from '../context.js'

/** A slice is one short transaction, so a kill loses little and writers never wait long. */
const WHOLE_ROWS_PER_SLICE = 10_000
const EDITED_ROWS_PER_SLICE = 500
const VERSIONS_PER_SLICE = 50_000
const RESCANNED_ROWS_PER_SLICE = 10_000

/** Every version's number, and no value that is stored beside the head. */
const VERSION_NUMBERS: Load = {
  large: [],
  history: { ...ALL_VERSIONS, columns: undefined, retained: MAX_VERSION, values: false },
}

/** What a sweep removed. */
export interface Swept {
  expiredVersions: number
  surplusVersions: number
  rows: number
}

export interface SweepSlice extends Swept {
  /** `more`: go on; `done`: nothing is due but rows that writers hold; `busy`: another worker has the table. */
  readonly state: 'more' | 'done' | 'busy'
}

/** Whether the table has anything to sweep, by one look at an index. */
export async function isSweepDue({ catalog, database }: EngineContext, name: string): Promise<boolean> {
  const { table, now } = await catalog.current(name)
  return hasDueRows(database, catalog.remember(table), expiryCutoff(now, table.options.timeToLive))
}

/**
 * Deletes some of what R4 and R5 have made invalid in one table. It keeps no state but the data itself, so it can be
 * killed, repeated and run from several processes. A `TRANSACTION_CONFLICT` means that it met a writer; run it again.
 * @param patiently Takes only rows that no writer holds, which is slower. For the slice after a conflict.
 */
export function sweepSlice(
  { catalog, database, clock }: EngineContext,
  name: string,
  patiently = false,
): Promise<SweepSlice> {
  return catalog.withTable(name, database, (storage) =>
    database.transaction(async (session): Promise<SweepSlice | typeof STALE> => {
      const swept: Swept = { expiredVersions: 0, surplusVersions: 0, rows: 0 }
      const sentAt = Date.now()
      const slice = await beginSlice(session, storage)
      if (!slice) return { ...swept, state: 'busy' }
      if (slice.revision !== storage.table.revision) return STALE
      const now = clock.observe({ serverMs: slice.serverMs, sentAt, receivedAt: Date.now() })
      const cutoff = expiryCutoff(now, storage.table.options.timeToLive)

      if (!patiently) {
        const { rows, cells } = await deleteExpiredRows(session, storage, cutoff, WHOLE_ROWS_PER_SLICE)
        Object.assign(swept, { rows, expiredVersions: cells })
        if (rows > WHOLE_ROWS_PER_SLICE / 2) return { ...swept, state: 'more' }
      }
      const edited = await editDueRows(session, storage, now, cutoff, swept)
      const more = edited > 0 || (await continueRescan(session, storage, RESCANNED_ROWS_PER_SLICE))
      return { ...swept, state: more ? 'more' : 'done' }
    }),
  )
}

/** Sweeps rows that keep some of their versions, or have some beside the head, through the ordinary write. */
async function editDueRows(
  session: Session,
  storage: RowStorage,
  now: number,
  cutoff: number,
  swept: Swept,
): Promise<number> {
  const keys = await lockDueRows(session, storage, cutoff, EDITED_ROWS_PER_SLICE, VERSIONS_PER_SLICE)
  if (keys.length === 0) return 0
  const sameHeads: RowWrite[] = []
  const changedHeads: RowWrite[] = []
  for (const stored of (await storage.read(session, keys, VERSION_NUMBERS)).rows) {
    if (!stored) continue
    const draft = new RowDraft(stored.key, stored, MAX_VERSION)
    const { expired, surplus } = sweepRow(draft, storage.table, now)
    const alive = draft.isAlive(cutoff)
    swept.expiredVersions += expired
    swept.surplusVersions += surplus
    if (!alive) swept.rows++
    const list = alive && draft.columns.size === stored.columns.length ? sameHeads : changedHeads
    list.push(encodeRow(storage.table, keyId(stored.key), stored, draft))
  }
  if (sameHeads.length > 0)
    await storage.write(session, sameHeads.sort(byLockOrder), { sweep: true, historyOnly: true })
  if (changedHeads.length > 0) await storage.write(session, changedHeads.sort(byLockOrder), { sweep: true })
  return keys.length
}
