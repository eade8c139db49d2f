import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { col, connect, days, defineTable } from '../../src/index.js'
import { startLocalPostgres } from '../services/local-postgres.js'
import { DAY, postgres } from '../support/stores.js'

test.skipIf(!postgres)('the views answer on a standby', { timeout: 120_000 }, async () => {
  const server = await startLocalPostgres()
  onTestFinished(() => server.destroy())
  const table = defineTable('t', {
    key: { id: col.integer() },
    columns: { big: col.string(), j: col.json(z.any()) },
    maxVersionOffset: days(9),
  })
  const store = await connect({ postgres: server.url, jobs: false })
  await store.sync([table])
  await store.table('t').putRow({ id: 1, big: 'x'.repeat(5000), j: 'not JSON' })
  await store.table('t').putRow({ id: 2, big: 'old' }, { version: Date.now() - 3 * DAY })
  await store.updateTable('t', { timeToLive: days(1) })
  await store.close()
  await writeFile(join(server.folder, 'data', 'standby.signal'), '')
  await server.restart()

  const client = new pg.Client(server.url)
  await client.connect()
  const { rows } = await client
    .query(`select pg_is_in_recovery() as standby, id, length(big), j,
      (select count(*) from cellstore_report.t$history) from cellstore_report.t`)
    .finally(() => client.end())
  expect(rows).toEqual([{ standby: true, id: '1', length: 5000, j: null, count: '2' }])
})
