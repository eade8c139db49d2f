import { type Key, keyId } from '../../model/keys.js'
import type { Table } from '../../model/table.js'
import { NOW_MS, quoteLiteral, type Session, statementName } from '../database.js'
import { StorageNames } from '../rows/names.js'
import type { Claim } from './tables.js'

/** Some of a mirror's oldest entries. */
export interface Entries {
  /** In order. The first `keysThrough` of `keys` cover an entry and all before it. */
  readonly list: readonly { readonly id: string; readonly keysThrough: number }[]
  /** Their keys, each once, as parsed key ids. */
  readonly keys: readonly (readonly string[])[]
  /** Whether these were all that had committed and that nobody had claimed. */
  readonly all: boolean
}

/** Reads the oldest entries outside `claims`, up to the one that brings their keys to `maxKeys`. */
export async function readEntries(
  session: Session,
  mirrorId: number,
  maxKeys: number,
  claims: readonly Claim[],
): Promise<Entries> {
  const text = `
    select id, keys from (
      select id, keys, sum(count) over (order by id rows unbounded preceding) - count as before
      from (
        select id, count, keys from ${session.schema}.outbox
        where mirror_id = $1 and not id <@ $3::int8multirange order by id limit $2) oldest
    ) counted where before < $2 order by id`
  const claimed = `{${claims.map(({ first, last }) => `[${first},${last}]`)}}`
  const rows = await session.query({ text, name: statementName(text) }, [mirrorId, maxKeys, claimed])
  const keys = new Map<string, string[]>()
  let count = 0
  const list = rows.map(([id, json]) => {
    for (const texts of JSON.parse(json as string) as string[][]) {
      // Key texts are escaped, so none holds U+0000.
      keys.set(texts.join('\0'), texts)
      count++
    }
    return { id: id as string, keysThrough: keys.size }
  })
  return { list, keys: [...keys.values()], all: count < maxKeys }
}

/** What one batch achieved. */
export interface Progress {
  readonly issued: number
  /** Exactly the entries that were read: one with a lower id may have committed since. */
  readonly entryIds: readonly string[]
  readonly copy?: { readonly rows: number; readonly through: string | null; readonly ended: boolean } | undefined
}

/** Deletes a batch's entries, notes that the engine holds it, and gives its lease or claim back. */
export async function acknowledge(session: Session, mirrorId: number, progress: Progress): Promise<void> {
  const { schema } = session
  const { issued, entryIds, copy } = progress
  // A worker whose lease has passed to another leaves the lease and the copy's place to that one.
  const whileHeld = (column: string, value: string): string =>
    `${column} = case when issued = $2 then coalesce(${value}, ${column}) else ${column} end`
  const text = `
    with drained as (delete from ${schema}.outbox where mirror_id = $1 and id = any($3::bigint[]))
    update ${schema}.mirrors set acknowledged = greatest(acknowledged, $2), error = null,
      claims = claims - $2::text, ${whileHeld('leased_until', '0')},
      ${whileHeld('copied_rows', '$4')}, ${whileHeld('copied_through', '$5')}, ${whileHeld('copied', '$6')}
    where id = $1`
  const copied = copy ? [copy.rows, copy.through, String(copy.ended)] : [null, null, null]
  // Not prepared: a plan made while the outbox was empty would scan all of it.
  await session.query(text, [mirrorId, issued, `{${entryIds.join(',')}}`, ...copied])
}

/** Asks for these rows to be mirrored again. */
export async function enqueue(session: Session, mirrorId: number, keys: readonly Key[]): Promise<void> {
  await session.query(
    `insert into ${session.schema}.outbox (mirror_id, queued_at, count, keys)
     select id, ${NOW_MS}, $2, $3 from ${session.schema}.mirrors where id = $1 and phase in ('building', 'serving') for key share`,
    [mirrorId, keys.length, `[${keys.map(keyId).join(',')}]`],
  )
}

/** The lowest and the highest id among the mirror's committed entries; `undefined` if it has none. */
export async function readEntrySpan(
  session: Session,
  mirrorId: number,
): Promise<{ first: bigint; last: bigint } | undefined> {
  const end = (order: string): string =>
    `(select id from ${session.schema}.outbox where mirror_id = $1 order by id ${order} limit 1)`
  const text = `select ${end('asc')}, ${end('desc')}`
  const [[first, last] = []] = await session.query({ text, name: statementName(text) }, [mirrorId])
  return first && last ? { first: BigInt(first), last: BigInt(last) } : undefined
}

/** How many row changes wait for a mirror, and for how many milliseconds the oldest has. */
export async function measureBacklog(session: Session, mirrorId: number): Promise<{ changes: number; ageMs: number }> {
  const [[changes, ageMs] = []] = await session.query(
    `select sum(count), greatest(${NOW_MS} - min(queued_at), 0) from ${session.schema}.outbox where mirror_id = $1`,
    [mirrorId],
  )
  return { changes: Number(changes), ageMs: Number(ageMs) }
}

/** Deletes up to `limit` of a mirror's entries, and says whether more may be left. */
export async function discardEntries(session: Session, mirrorId: number, limit: number): Promise<boolean> {
  const outbox = `${session.schema}.outbox`
  const [[count] = []] = await session.query(
    `with gone as (
       delete from ${outbox}
       where mirror_id = $1 and id in (select id from ${outbox} where mirror_id = $1 order by id limit $2) returning 1)
     select count(*) from gone`,
    [mirrorId, limit],
  )
  return Number(count) === limit
}

/** About how many rows a table has, by Postgres's statistics. */
export async function estimateRows(session: Session, table: Table): Promise<number> {
  const heads = quoteLiteral(new StorageNames(session.schema, table).heads)
  const [[rows] = []] = await session.query(
    `select greatest(reltuples::bigint, pg_stat_get_live_tuples(oid)) from pg_class where oid = to_regclass(${heads})`,
  )
  return Number(rows ?? 0)
}
