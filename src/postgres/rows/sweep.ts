import { eq } from 'drizzle-orm'
import { type Key, keyFromTexts, keyId } from '../../model/keys.js'
import { withCatalog } from '../catalog/orm.js'
import { rowCatalog } from '../catalog/tables.js'
import { shardOf } from '../citus/shares.js'
import { NOW_MS, type Session } from '../database.js'
import { SURPLUS_SLOT, slotOf } from './format.js'
import type { StorageNames } from './names.js'
import type { RowStorage } from './storage.js'

const query = withCatalog(rowCatalog)

/** Heads with an expired or a surplus version. The slot narrows them down by index; `oldest` makes it exact. */
function isDue(cutoff: number): string {
  return `h.sweep_slot <= ${cutoff > 0 ? slotOf(cutoff - 1) : SURPLUS_SLOT} and (h.oldest < ${cutoff} or h.sweep_slot = ${SURPLUS_SLOT})`
}

/** Some of the due rows: on Citus those in one shard, since no statement can lock rows in several. */
interface DueShare {
  /** To add to a condition on the heads. */
  readonly narrowed: string
  /** A route that lies in the share's shard. */
  readonly route: string | undefined
  readonly limit: number
}

async function dueShares(session: Session, names: StorageNames, cutoff: number, limit: number): Promise<DueShare[]> {
  if (!names.distributed) return [{ narrowed: '', route: undefined, limit }]
  const results = await session.query(`
    select array_agg(distinct route), min(route), count(*)
    from (select route from ${names.heads} h where ${isDue(cutoff)} order by h.sweep_slot limit ${limit}) due
    group by ${shardOf(names, 'route')} order by ${shardOf(names, 'route')}`)
  return results.map(([routes, route, count]) => ({
    narrowed: `and route = any('${routes}'::integer[])`,
    route: route as string,
    limit: Number(count),
  }))
}

/** Whether a sweep of the table would find anything to do. */
export async function hasDueRows(session: Session, { names }: RowStorage, cutoff: number): Promise<boolean> {
  const [[due] = []] = await session.query(`
    select exists(select 1 from ${names.schema}.rescans where table_id = ${names.id})
      or (select true from ${names.heads} h where ${isDue(cutoff)} order by h.sweep_slot limit 1)`)
  return due === 't'
}

/**
 * Starts a slice of a sweep. Until its transaction ends the table's options cannot change, and no other worker
 * sweeps the table. Returns the table's revision and Postgres's time, or `undefined` if another worker has it.
 */
export async function beginSlice(
  session: Session,
  { names }: RowStorage,
): Promise<{ revision: number; serverMs: number } | undefined> {
  const [[claimed] = []] = await session.query(`
    ${names.distributed ? "set local citus.propagate_set_commands = 'local';" : ''}
    set local lock_timeout = 200; set local enable_seqscan = off; set local enable_bitmapscan = off; set local jit = off;
    select pg_try_advisory_xact_lock(hashtextextended('sweep ${names.heads}', 0)), pg_advisory_xact_lock_shared(${names.fence})`)
  if (claimed !== 't') return undefined
  const [[revision, serverMs] = []] = await session.query(
    `select revision, ${NOW_MS} from ${names.schema}.tables where id = ${names.id}`,
  )
  return { revision: Number(revision), serverMs: Number(serverMs) }
}

/**
 * Looks at up to `limit` due rows, and deletes those that have expired whole and have nothing beside their head.
 * The outer condition is checked again on a row that a writer changes meanwhile.
 */
export async function deleteExpiredRows(
  session: Session,
  { names }: RowStorage,
  cutoff: number,
  limit: number,
): Promise<{ rows: number; cells: number }> {
  const [[mirrored] = []] = await session.query(
    `select mirror_ids <> '{}' from ${names.schema}.tables where id = ${names.id}`,
  )
  const enqueue = ({ route }: DueShare): string => `, queued as (
    insert into ${names.schema}.outbox (mirror_id, queued_at, count, keys ${route ? ', route' : ''})
    select unnest(t.mirror_ids), ${NOW_MS}, gone.count, gone.keys ${route ? `, ${route}` : ''}
    from ${names.schema}.tables t, (select count(*), jsonb_agg(${names.keyIdOf('deleted')}) as keys from deleted) gone
    where t.id = ${names.id} and gone.count > 0)`
  const deleted = { rows: 0, cells: 0 }
  for (const share of await dueShares(session, names, cutoff, limit)) {
    const [[rows, cells] = []] = await session.query(`
      with deleted as (
        delete from ${names.heads} where ctid = any(array(select ctid ${firstDue(names, cutoff, share)}))
          and version < ${cutoff} and notes is null ${share.narrowed}
        returning width ${mirrored === 't' ? `, ${names.keyColumns()}` : ''})
      ${mirrored === 't' ? enqueue(share) : ''}
      select count(*), sum(width) from deleted`)
    deleted.rows += Number(rows)
    deleted.cells += Number(cells)
  }
  return deleted
}

function firstDue({ heads }: StorageNames, cutoff: number, { narrowed, limit }: DueShare): string {
  return `from ${heads} h where ${isDue(cutoff)} ${narrowed} order by h.sweep_slot limit ${limit}`
}

/** Locks up to `limit` due rows that no writer holds, with about `maxDepth` older versions between them. */
export async function lockDueRows(
  session: Session,
  { names }: RowStorage,
  cutoff: number,
  limit: number,
  maxDepth: number,
): Promise<Key[]> {
  const keys: Key[] = []
  let depth = 0
  for (const share of await dueShares(session, names, cutoff, limit)) {
    const text = `select ${names.keyIdOf('h')}, h.depth ${firstDue(names, cutoff, share)} for update skip locked`
    for (const [id, rowDepth] of await session.query(text)) {
      if (depth > maxDepth) return keys
      keys.push(parseKey(names, id as string))
      depth += Number(rowDepth)
    }
  }
  return keys
}

/** Asks for one pass over the table, since rows written under a higher `maxVersions` are not marked as due. */
export async function requestRescan(session: Session, tableId: number): Promise<void> {
  await query(session, (orm, { rescans }) =>
    orm
      .insert(rescans)
      .values({ tableId })
      .onConflictDoUpdate({ target: rescans.tableId, set: { after: null } }),
  )
}

/** Marks the surplus among the next `limit` rows of a requested pass as due. Returns false if none is under way. */
export async function continueRescan(session: Session, { names, table }: RowStorage, limit: number): Promise<boolean> {
  const [rescan] = await query(session, (orm, { rescans }) =>
    orm.select().from(rescans).where(eq(rescans.tableId, table.id)),
  )
  if (!rescan) return false
  const key = names.keyColumns('h')
  const [[last] = []] = await session.query(
    `with page as (
       select ${key}, h.depth from ${names.heads} h
       where ${rescan.after ? `(${key}) > (${names.keyFrom('$1::jsonb')})` : '$1::jsonb is null'} order by ${key} limit ${limit}
     ), marked as (
       update ${names.heads} h set sweep_slot = ${SURPLUS_SLOT} from page
       where page.depth >= ${table.options.maxVersions} and (${key}) = (${names.keyColumns('page')}))
     select ${names.keyIdOf('h')} from page h order by ${key.replaceAll(',', ' desc,')} desc limit 1`,
    [rescan.after],
  )
  await query(session, (orm, { rescans }) =>
    last
      ? orm
          .update(rescans)
          .set({ after: keyId(parseKey(names, last)) })
          .where(eq(rescans.tableId, table.id))
      : orm.delete(rescans).where(eq(rescans.tableId, table.id)),
  )
  return true
}

function parseKey({ key }: StorageNames, id: string): Key {
  return keyFromTexts(key, JSON.parse(id))
}
