import { hash } from 'node:crypto'
import { and, eq, inArray, max } from 'drizzle-orm'
import type { AppliedChange, Change } from '../../model/change.js'
import { type ChangeRecord, decodeChange, encodeChange } from '../../model/change-record.js'
import { type Key, type KeyColumn, keyId } from '../../model/keys.js'
import { withCatalog } from '../catalog/orm.js'
import type { Session } from '../database.js'
import { localTransactionCatalog } from './tables.js'

const query = withCatalog(localTransactionCatalog)

export interface StagedChange {
  readonly applied: AppliedChange
  /** The places of the cells whose versions the caller chose. */
  readonly chosen: readonly number[]
  /** Higher than that of every change staged before it. */
  readonly bytesSoFar: number
}

export async function stageChanges(session: Session, token: string, changes: readonly StagedChange[]): Promise<void> {
  const rows = changes.map(({ applied, chosen, bytesSoFar }) => ({
    token,
    bytesSoFar,
    keyHash: hashOf(applied.key),
    record: `[${encodeChange({ ...applied, before: undefined })},[${chosen}]]`,
  }))
  if (rows.length > 0) await query(session, (orm, { stagedChanges }) => orm.insert(stagedChanges).values(rows))
}

export async function stagedBytes(session: Session, token: string): Promise<number> {
  const [total] = await query(session, (orm, { stagedChanges: staged }) =>
    orm
      .select({ bytes: max(staged.bytesSoFar) })
      .from(staged)
      .where(eq(staged.token, token)),
  )
  return total?.bytes ?? 0
}

/** A transaction's changes to some rows, or to all, in order. Each repeats exactly what was staged, versions and all. */
export async function readStaged(
  session: Session,
  token: string,
  keyColumns: readonly KeyColumn[],
  keys?: readonly Key[],
): Promise<Change[]> {
  const rows = await query(session, (orm, { stagedChanges: staged }) =>
    orm
      .select({ record: staged.record })
      .from(staged)
      .where(and(eq(staged.token, token), keys && inArray(staged.keyHash, keys.map(hashOf))))
      .orderBy(staged.bytesSoFar),
  )
  return rows.map(({ record }) => {
    const [change, chosen] = JSON.parse(record) as [ChangeRecord, number[]]
    const { kind, key, at, cells } = decodeChange(keyColumns, change)
    const marked = cells.map((cell, place) => (chosen.includes(place) ? cell : { ...cell, automatic: true }))
    return { kind, key, cells: marked, restore: { at } }
  })
}

function hashOf(key: Key): string {
  return hash('sha256', keyId(key), 'base64')
}
