import type { Table } from '../../model/table.js'
import { collectChanges, dropUncollectedChanges } from '../citus/changes.js'
import type { Session } from '../database.js'
import type { RowStorage } from '../rows/storage.js'
import { IN_STREAM, streamOf } from './selection.js'

/** An entry can hold megabytes, so a count alone would not keep a delete short. */
const DELETED_BYTES = 64 * 1024 * 1024

/**
 * Makes the session's transaction the only one that gives or trims this stream's positions, and keeps the table
 * from changing meanwhile. Writers never take this lock. False if the table has changed already.
 */
export async function lockStream(session: Session, { table, names }: RowStorage): Promise<boolean> {
  await session.query(`select pg_advisory_xact_lock_shared(${names.fence})`)
  const locked = await session.query(
    `insert into ${session.schema}.streams as s (table_id, stream_id)
    select id, $2 from ${session.schema}.tables where id = $1 and revision = $3
    on conflict (table_id, stream_id) do update set head = s.head returning 1`,
    [...streamOf(table), table.revision],
  )
  return locked.length > 0
}

/**
 * Gives positions to up to `limit` committed entries, under {@link lockStream}, and says to how many.
 *
 * An entry's id is taken while its rows are locked, so whoever sees a key's later change also sees its earlier one,
 * under a lower id. An entry that commits late is placed after those that readers have had. Its time is raised to
 * its predecessor's, so that times never fall along the stream.
 */
export async function givePositions(session: Session, table: Table, limit: number): Promise<number> {
  const { schema } = session
  await collectChanges(session, table, limit)
  const [[count] = []] = await session.query(
    `with waiting as (
      select ctid as place, id, count, written_at from ${schema}.changes
      where ${IN_STREAM} and position is null order by position, id limit $3),
    placed as (
      select place, count, head + sum(count) over earlier - count as position,
        greatest(head_at, max(written_at) over earlier) as written_at
      from waiting, ${schema}.streams where ${IN_STREAM} window earlier as (order by id)),
    entries as (
      update ${schema}.changes c set position = placed.position, written_at = placed.written_at
      from placed where c.ctid = placed.place and c.ctid = any(array(select place from waiting)))
    update ${schema}.streams set head = last.head, head_at = last.at
    from (select max(position + count) as head, max(written_at) as at, count(*) from placed) last
    where ${IN_STREAM} and last.count > 0 returning last.count`,
    [...streamOf(table), limit],
  )
  return Number(count ?? 0)
}

/** Deletes the oldest entries written before `cutoff`, under {@link lockStream}; says how many changes they held. */
export async function trimEntries(session: Session, table: Table, cutoff: number, limit: number): Promise<number> {
  const { schema } = session
  const [[count] = []] = await session.query(
    `with deleted as (
      delete from ${schema}.changes where written_at < $3::bigint and ctid = ${firstEntries(`
        select ctid, position as place, octet_length(records) as bytes from ${schema}.changes
        where ${IN_STREAM} and position >= (select trimmed from ${schema}.streams where ${IN_STREAM})
        order by position limit $4`)}
      returning position, count, written_at)
    update ${schema}.streams set trimmed = last.position, trimmed_at = last.at
    from (select max(position + count) as position, max(written_at) as at, sum(count) as count from deleted) last
    where ${IN_STREAM} and last.count > 0 returning last.count`,
    [...streamOf(table), cutoff, limit],
  )
  return Number(count ?? 0)
}

/** Deletes some entries of the streams that the table once had, and says how many changes they held. */
export async function dropFormerEntries(session: Session, table: Table, limit: number): Promise<number> {
  const { schema } = session
  // Ids only rise, so a stream that was turned on since `table` was read is safe.
  const former = 'table_id = $1 and stream_id < $2'
  const current = table.stream?.id ?? table.lastPartId + 1
  const [[count] = []] = await session.query(
    `with extents as (delete from ${schema}.streams where ${former}),
    deleted as (
      delete from ${schema}.changes where ctid = ${firstEntries(`
        select ctid, id as place, octet_length(records) as bytes from ${schema}.changes
        where ${former} order by stream_id, id limit $3 for update skip locked`)}
      returning count)
    select sum(count) from deleted`,
    [table.id, current, limit],
  )
  return Number(count ?? 0) + (await dropUncollectedChanges(session, table, current))
}

/** SQL to compare a `ctid` with those of the leading `entries`, as many as one delete may take. */
function firstEntries(entries: string): string {
  return `any(array(
    select ctid from (select ctid, sum(bytes) over (order by place) - bytes as before from (${entries}) e) e
    where before < ${DELETED_BYTES}))`
}
