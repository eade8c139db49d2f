import { NOW_MS, type Session } from './database.js'

/** What Postgres says of itself. */
export interface ServerFacts {
  readonly version: string
  /** Its clock, in milliseconds. */
  readonly now: number
  readonly isReplica: boolean
  /** The settings that a store relies on, and that are off. */
  readonly settingsOff: readonly string[]
  /** How long the oldest transaction that holds vacuum back has been open, among those that this role may see. */
  readonly oldestTransactionMs: number
}

export async function readServerFacts(session: Session): Promise<ServerFacts> {
  const [[version, now, isReplica, settingsOff, oldest] = []] = await session.query(`
    select split_part(current_setting('server_version'), ' ', 1), ${NOW_MS}, pg_is_in_recovery(),
      to_json(array(
        select name from unnest(array['fsync', 'synchronous_commit', 'autovacuum']) name where current_setting(name) = 'off')),
      (select date_part('epoch', clock_timestamp() - min(xact_start)) * 1000 from pg_stat_activity
       where datname = current_database() and backend_type = 'client backend' and coalesce(backend_xmin, backend_xid) is not null)`)
  return {
    version: version as string,
    now: Number(now),
    isReplica: isReplica === 't',
    settingsOff: JSON.parse(settingsOff as string),
    oldestTransactionMs: Number(oldest),
  }
}
