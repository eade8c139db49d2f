import pg from 'pg'
import { onTestFinished, vi } from 'vitest'
import { citus, postgres, sql } from './stores.js'

/** Finds the connections that wait for a lock of the one with process id `$1`: on Citus, perhaps through a worker. */
const WAITING = citus
  ? `select pid from pg_stat_activity where $1 = any(pg_blocking_pids(pid)) union all
     select citus_pid_for_gpid(waiting_gpid) from citus_lock_waits where citus_pid_for_gpid(blocking_gpid) = $1`
  : 'select pid from pg_stat_activity where $1 = any(pg_blocking_pids(pid))'

/** An open transaction on a connection of its own, with which a test holds locks for as long as it likes. */
export async function begin(isolation = 'read committed') {
  const client = new pg.Client(postgres)
  await client.connect()
  onTestFinished(() => client.end())
  const [, { rows }] = (await client.query(
    `begin isolation level ${isolation}; select pg_backend_pid() as pid`,
  )) as never as pg.QueryResult[]
  return {
    client,
    commit: () => client.query('commit'),
    /** Resolves, with its process id, once some other connection is waiting for a lock of this one. */
    blocks: () =>
      vi.waitFor(async () => (await sql(WAITING, [rows[0].pid]))[0].pid as number, { timeout: 30_000, interval: 5 }),
  }
}

/** Runs `meddle` once, between a store's next read and the write that follows it. Postgres still runs both. */
export function beforeNextWrite(
  database: { query(statement: never, values?: never): Promise<unknown> },
  meddle: () => Promise<unknown>,
) {
  const query = database.query.bind(database)
  const spy = vi.spyOn(database, 'query').mockImplementation(async (statement, values) => {
    if ((statement as { commits?: boolean }).commits) {
      spy.mockRestore()
      await meddle()
    }
    return query(statement, values)
  })
}
