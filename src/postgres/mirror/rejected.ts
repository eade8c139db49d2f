import { and, count, eq, gt, lt, sql } from 'drizzle-orm'
import { withCatalog } from '../catalog/orm.js'
import type { Session } from '../database.js'
import { mirrorCatalog } from './tables.js'

const query = withCatalog(mirrorCatalog)

export type Rejection = ReturnType<typeof mirrorCatalog>['rejectedRows']['$inferSelect']

/** Notes rows that the engine refused. An earlier batch never overwrites a later one's note. */
export async function recordRejections(session: Session, rejections: Rejection[]): Promise<void> {
  await query(session, (orm, { rejectedRows: rows }) =>
    orm
      .insert(rows)
      .values(rejections)
      .onConflictDoUpdate({
        target: [rows.mirrorId, rows.documentId],
        set: { issued: sql`excluded.issued`, rejectedAt: sql`excluded.rejected_at`, reason: sql`excluded.reason` },
        setWhere: sql`${rows.issued} < excluded.issued`,
      }),
  )
}

/** Forgets what batches before `issued` noted about these documents. */
export async function clearRejections(
  session: Session,
  mirrorId: number,
  issued: number,
  documentIds: readonly string[],
): Promise<void> {
  const listed = sql`array(select json_array_elements_text(${JSON.stringify(documentIds)}))`
  await query(session, (orm, { rejectedRows: rows }) =>
    orm
      .delete(rows)
      .where(and(eq(rows.mirrorId, mirrorId), lt(rows.issued, issued), sql`${rows.documentId} = any(${listed})`)),
  )
}

export async function countRejections(session: Session, mirrorId: number): Promise<number> {
  const [total] = await query(session, (orm, { rejectedRows: rows }) =>
    orm.select({ rows: count() }).from(rows).where(eq(rows.mirrorId, mirrorId)),
  )
  return total?.rows ?? 0
}

/** A page of a mirror's rejected rows, in the order of their document ids. */
export function readRejections(session: Session, mirrorId: number, after: string, limit: number): Promise<Rejection[]> {
  return query(session, (orm, { rejectedRows: rows }) =>
    orm
      .select()
      .from(rows)
      .where(and(eq(rows.mirrorId, mirrorId), gt(rows.documentId, after)))
      .orderBy(rows.documentId)
      .limit(limit),
  )
}
