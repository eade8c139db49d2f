import { and, eq, sql } from 'drizzle-orm'
import { withCatalog } from '../catalog/orm.js'
import { NOW_MS, type Session } from '../database.js'
import { streamCatalog } from './tables.js'

const query = withCatalog(streamCatalog)
const now = sql.raw(NOW_MS)

export interface TransferEntry {
  readonly tableId: number
  readonly lease: string
  readonly state: string
}

export async function readTransfer(
  session: Session,
  tableId: number,
): Promise<{ state: string; silentMs: number } | undefined> {
  const [entry] = await query(session, (orm, { transfers }) =>
    orm
      .select({ state: transfers.state, silentMs: sql`${now} - ${transfers.seenAt}`.mapWith(Number) })
      .from(transfers)
      .where(eq(transfers.tableId, tableId))
      // A claim must go on from the last state that the holder before it could save.
      .for('update'),
  )
  return entry
}

/** Adds the entry, or gives the one that is there its lease and state. */
export async function takeTransfer(session: Session, entry: TransferEntry): Promise<void> {
  const values = { ...entry, seenAt: now }
  await query(session, (orm, { transfers }) =>
    orm.insert(transfers).values(values).onConflictDoUpdate({ target: transfers.tableId, set: values }),
  )
}

/** Saves the state, and says whether the lease still held. */
export async function saveTransfer(
  session: Session,
  { tableId, lease, state }: TransferEntry,
  release: boolean,
): Promise<boolean> {
  const saved = await query(session, (orm, { transfers }) =>
    orm
      .update(transfers)
      .set({ state, seenAt: release ? 0 : now })
      .where(and(eq(transfers.tableId, tableId), eq(transfers.lease, lease)))
      .returning({ tableId: transfers.tableId }),
  )
  return saved.length > 0
}
