import { and, eq, type SQL, sql } from 'drizzle-orm'
import { withCatalog } from '../catalog/orm.js'
import type { Session } from '../database.js'
import { streamCatalog } from './tables.js'

const query = withCatalog(streamCatalog)

type Checkpoints = ReturnType<typeof streamCatalog>['checkpoints']
export type CheckpointEntry = Checkpoints['$inferSelect']
type CheckpointKey = Pick<CheckpointEntry, 'tableId' | 'name'>

export function readCheckpoints(session: Session, tableId: number): Promise<CheckpointEntry[]> {
  return query(session, (orm, { checkpoints }) =>
    orm
      .select()
      .from(checkpoints)
      .where(eq(checkpoints.tableId, tableId))
      .orderBy(sql`${checkpoints.name} collate "C"`),
  )
}

export async function readCheckpoint(session: Session, key: CheckpointKey): Promise<CheckpointEntry | undefined> {
  const [entry] = await query(session, (orm, { checkpoints }) =>
    orm.select().from(checkpoints).where(named(checkpoints, key)),
  )
  return entry
}

/** Adds a checkpoint. One of the same name is replaced only if `replace`; the result is the one that stands. */
export async function writeCheckpoint(
  session: Session,
  entry: CheckpointEntry,
  replace: boolean,
): Promise<CheckpointEntry> {
  const [stored] = await query(session, (orm, { checkpoints }) =>
    orm
      .insert(checkpoints)
      .values(entry)
      .onConflictDoUpdate({
        target: [checkpoints.tableId, checkpoints.name],
        set: replace ? entry : { name: entry.name },
      })
      .returning(),
  )
  return stored as CheckpointEntry
}

/** Moves a checkpoint to `entry`, if it still stands at `from` in the same stream. */
export async function moveCheckpoint(session: Session, entry: CheckpointEntry, from: number): Promise<boolean> {
  const moved = await query(session, (orm, { checkpoints }) =>
    orm
      .update(checkpoints)
      .set({ position: entry.position, savedAt: entry.savedAt })
      .where(and(named(checkpoints, entry), eq(checkpoints.stream, entry.stream), eq(checkpoints.position, from)))
      .returning({ name: checkpoints.name }),
  )
  return moved.length > 0
}

export async function removeCheckpoint(session: Session, key: CheckpointKey): Promise<boolean> {
  const removed = await query(session, (orm, { checkpoints }) =>
    orm.delete(checkpoints).where(named(checkpoints, key)).returning({ name: checkpoints.name }),
  )
  return removed.length > 0
}

function named(checkpoints: Checkpoints, { tableId, name }: CheckpointKey): SQL | undefined {
  return and(eq(checkpoints.tableId, tableId), eq(checkpoints.name, name))
}
