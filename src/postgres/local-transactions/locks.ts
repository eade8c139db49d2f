import { and, eq, gt, inArray, lte, sql } from 'drizzle-orm'
import { withCatalog } from '../catalog/orm.js'
import { NOW_MS, type Session } from '../database.js'
import { localTransactionCatalog } from './tables.js'

const query = withCatalog(localTransactionCatalog)
const now = sql.raw(NOW_MS)

export interface PartitionLock {
  readonly token: string
  readonly tableId: number
  readonly tableName: string
  /** The partition key, as `keyValueToText` spells it. */
  readonly partition: string
}

/** Locks a partition, unless another token holds it. Call it behind the table's fence. */
export function lockPartition(
  session: Session,
  { token, tableId, partition }: PartitionLock,
  lifetimeMs: number,
): Promise<boolean> {
  return query(session, async (orm, { tables, partitionLocks: locks }) => {
    // Set every time: a writer whose snapshot is too old to show the lock then fails on the changed entry.
    await orm.update(tables).set({ locksPartitions: true }).where(eq(tables.id, tableId))
    const expired = orm
      .select({ token: locks.token })
      .from(locks)
      .where(and(eq(locks.tableId, tableId), lte(locks.expiresAt, now)))
      .for('update', { skipLocked: true })
    await orm.delete(locks).where(inArray(locks.token, expired))
    const taken = await orm
      .insert(locks)
      .values({ token, tableId, partition, expiresAt: sql`${now} + ${lifetimeMs}` })
      .onConflictDoNothing()
      .returning({ token: locks.token })
    return taken.length > 0
  })
}

/** The lock that a token holds, or that is on a partition, unless it has expired. */
export async function findLock(
  session: Session,
  by: string | Pick<PartitionLock, 'tableName' | 'partition'>,
): Promise<PartitionLock | undefined> {
  const [lock] = await query(session, (orm, { tables, partitionLocks: locks }) => {
    const wanted =
      typeof by === 'string'
        ? eq(locks.token, by)
        : and(eq(tables.name, by.tableName), eq(locks.partition, by.partition))
    return orm
      .select({ token: locks.token, tableId: locks.tableId, tableName: tables.name, partition: locks.partition })
      .from(locks)
      .innerJoin(tables, eq(tables.id, locks.tableId))
      .where(and(wanted, gt(locks.expiresAt, now)))
  })
  return lock
}

/** Keeps other sessions from using a lock until this one's transaction ends. False if one is using it, or it is gone. */
export async function claimLock(session: Session, token: string): Promise<boolean> {
  const claimed = await query(session, (orm, { partitionLocks: locks }) =>
    orm
      .select({ token: locks.token })
      .from(locks)
      .where(and(eq(locks.token, token), gt(locks.expiresAt, now)))
      .for('update', { skipLocked: true }),
  )
  return claimed.length > 0
}

/** Deletes a lock and its staged changes. False if it had expired or was gone. */
export async function releaseLock(session: Session, token: string): Promise<boolean> {
  const released = await query(session, (orm, { partitionLocks: locks }) =>
    orm
      .delete(locks)
      .where(and(eq(locks.token, token), gt(locks.expiresAt, now)))
      .returning({ token: locks.token }),
  )
  return released.length > 0
}
