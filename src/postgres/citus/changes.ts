import type { Table } from '../../model/table.js'
import type { Session } from '../database.js'
import { IN_STREAM, streamOf } from '../stream/selection.js'

// A distributed table's changes commit in their rows' shard, in `shard_changes`. A stream has one order, so they
// move to the coordinator's `changes` when they are given their positions.

/** Moves up to `limit` of the oldest entries. A key's entries are all in one shard, so they keep their order. */
export async function collectChanges(session: Session, table: Table, limit: number): Promise<void> {
  if (!table.distributed) return
  const { schema } = session
  const waiting = `${schema}.shard_changes where ${IN_STREAM}`
  await session.query(
    `with moved as (delete from ${waiting} and id in (select id from ${waiting} order by id limit $3) returning *)
    insert into ${schema}.changes (table_id, stream_id, written_at, count, records)
    select table_id, stream_id, written_at, count, records from moved order by id`,
    [...streamOf(table), limit],
  )
}

/** Whether any committed entry is yet to be moved. */
export async function hasUncollectedChanges(session: Session, table: Table): Promise<boolean> {
  if (!table.distributed) return false
  const text = `select 1 from ${session.schema}.shard_changes where ${IN_STREAM} limit 1`
  return (await session.query(text, streamOf(table))).length > 0
}

/** Deletes the entries of the table's streams with an id below `streamId`, and says how many changes they held. */
export async function dropUncollectedChanges(session: Session, table: Table, streamId: number): Promise<number> {
  if (!table.distributed) return 0
  const [[count] = []] = await session.query(
    `with deleted as (delete from ${session.schema}.shard_changes where table_id = $1 and stream_id < $2 returning count)
    select sum(count) from deleted`,
    [table.id, streamId],
  )
  return Number(count ?? 0)
}
