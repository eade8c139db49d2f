import { eq } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/node-postgres'
import { integer, pgSchema, text } from 'drizzle-orm/pg-core'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { col, defineTable } from '../../src/index.js'
import { historyView, tableView } from '../../src/repository/view.js'
import { openStore, postgres, sql } from '../support/stores.js'

const events = defineTable('events', {
  key: { id: col.integer() },
  columns: { tag: col.string(), n: col.bigint(), at: col.timestamp(), j: col.json(z.any()), x: col.any() },
})

async function open() {
  const store = await openStore()
  await store.sync([events])
  // Before 1937 this zone's offset had seconds.
  const pool = new pg.Pool({ connectionString: postgres, max: 1 })
  await pool.query("set timezone = 'Europe/Amsterdam'")
  onTestFinished(() => pool.end())
  const repo = store.repository(events)
  return {
    store,
    repo,
    db: drizzle(pool),
    view: tableView(store.schema, events.mapper),
    history: historyView(store.schema, events.mapper),
  }
}

test.skipIf(!postgres)('values come back, and are matched, exactly', async () => {
  const { repo, db, view } = await open()
  const times = [8.64e15 - 1, -2e14 + 1, Date.parse('0042-03-04T05:06:07.008Z'), -2e12 - 1, 1_700_000_000_123]
  const json = ['10.5', { '\0': ['\x01'] }, 7, [1, 2], { a: null }]
  const rows = times.map((ms, id) => ({
    id,
    tag: `\0${id}`,
    n: 2n ** 62n + BigInt(id),
    at: new Date(ms),
    j: json[id],
    x: 1,
  }))
  await repo.putRows(rows)
  for (const row of rows) {
    for (const name of ['tag', 'n', 'at', 'j'])
      expect(await db.select().from(view).where(eq(view[name], row[name]))).toEqual([row])
  }
})

test.skipIf(!postgres)("the views join with the application's tables", async () => {
  const { store, repo, db, view, history } = await open()
  const owners = pgSchema(store.schema).table('owners', { eventId: integer('event_id'), name: text() })
  await sql(`create table ${store.schema}.owners as select * from (values (1, 'a'), (2, 'b')) v(event_id, name)`)
  await repo.putRow({ id: 1, x: 2n ** 62n })
  expect(
    await db
      .select({ name: owners.name, id: view.id, x: view.x, value: history.value })
      .from(owners)
      .leftJoin(view, eq(view.id, owners.eventId))
      .leftJoin(history, eq(history.id, view.id))
      .orderBy(owners.name),
  ).toEqual([
    { name: 'a', id: 1, x: 2n ** 62n, value: 2n ** 62n },
    { name: 'b', id: null, x: null, value: null },
  ])
  const joined = await db.select().from(owners).innerJoin(view, eq(view.id, owners.eventId))
  expect(joined).toMatchObject([{ owners: { name: 'a' }, events: { id: 1, x: 2n ** 62n } }])
})
