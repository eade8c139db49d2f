import type { ChangeRecord } from '../../model/change-record.js'
import type { Table } from '../../model/table.js'
import { hasUncollectedChanges } from '../citus/changes.js'
import type { Session, TextRow } from '../database.js'
import { IN_STREAM, streamOf } from './selection.js'

/** Which positions a stream holds, at one instant. */
export interface Extent {
  /** The table's revision at that instant; `undefined` if it was deleted. */
  readonly revision: number | undefined
  readonly head: number
  readonly trimmed: number
  /** The time of the last change that was trimmed, if any was. */
  readonly trimmedAt: number | undefined
  /** Whether committed changes are still waiting for a position. */
  readonly pending: boolean
}

/** The changes that one statement made. */
export interface Entry {
  readonly position: number
  readonly writtenAt: number
  readonly records: readonly ChangeRecord[]
}

export async function readExtent(session: Session, table: Table): Promise<Extent> {
  const [row] = await run(session, `with ${extent(session)} select * from extent`, table)
  return toExtent(row as TextRow)
}

/**
 * The entries that hold the `limit` changes from `from` on, cut short once they pass `bytes`. One statement, so
 * that the extent tells truly whether any were trimmed.
 */
export async function readEntries(
  session: Session,
  table: Table,
  from: number,
  limit: number,
  bytes: number,
): Promise<Extent & { entries: Entry[] }> {
  const text = `
    with ${extent(session)}
    select extent.*, position, written_at, records from extent left join lateral (
      select position, written_at, records,
        sum(octet_length(records)) over (order by position rows unbounded preceding) - octet_length(records) as before
      from ${session.schema}.changes
      where ${IN_STREAM} and $3::bigint >= trimmed and $3 < head
        and position >= (select position from ${entryAt(session, '$3')}) and position < $3 + $4::bigint
      order by position limit $4
    ) entries on before < $5::bigint
    order by position`
  const rows = await run(session, text, table, from, limit, bytes)
  const entries = rows
    .map((row) => row.slice(EXTENT_COLUMNS))
    .filter(([position]) => position !== null)
    .map(([position, writtenAt, records]) => ({
      position: Number(position),
      writtenAt: Number(writtenAt),
      records: JSON.parse(records as string),
    }))
  return { ...toExtent(rows[0] as TextRow), entries }
}

/** The position of the first change written at `time` or later. Times never fall, so a binary search finds it. */
export async function findTime(session: Session, table: Table, time: number): Promise<Extent & { position: number }> {
  const text = `
    with recursive ${extent(session)},
    search (low, high) as (
      select trimmed, head from extent
      union all
      select case when written_at < $3::bigint then position + count else low end,
        case when written_at < $3 then high else position end
      from search, lateral ${entryAt(session, '(low + high) / 2')} where low < high)
    select extent.*, (select max(low) from search) from extent`
  const [row] = (await run(session, text, table, time)) as [TextRow]
  return { ...toExtent(row), position: Number(row[EXTENT_COLUMNS]) }
}

const EXTENT_COLUMNS = 5

function extent({ schema }: Session): string {
  return `extent as (
    select (select revision from ${schema}.tables where id = $1), coalesce(head, 0) as head,
      coalesce(trimmed, 0) as trimmed, trimmed_at,
      (select true from ${schema}.changes where ${IN_STREAM} and position is null order by position, id limit 1) as pending
    from (select) one left join ${schema}.streams on ${IN_STREAM})`
}

function entryAt({ schema }: Session, position: string): string {
  return `(
    select position, count, written_at from ${schema}.changes
    where ${IN_STREAM} and position <= ${position} order by position desc limit 1) entry`
}

function toExtent([revision, head, trimmed, trimmedAt, pending]: TextRow): Extent {
  return {
    revision: revision ? Number(revision) : undefined,
    head: Number(head),
    trimmed: Number(trimmed),
    trimmedAt: trimmedAt ? Number(trimmedAt) : undefined,
    pending: pending === 't',
  }
}

/** Never prepared: a plan made while `changes` was small would scan it once it has grown. */
async function run(session: Session, text: string, table: Table, ...parameters: number[]): Promise<TextRow[]> {
  // Asked first, so that an entry that moves meanwhile is seen in one place or the other.
  const uncollected = await hasUncollectedChanges(session, table)
  const rows = await session.query(text, [...streamOf(table), ...parameters])
  return uncollected ? rows.map((row) => row.with(EXTENT_COLUMNS - 1, 't')) : rows
}
