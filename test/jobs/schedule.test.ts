import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import { days } from '../../src/index.js'
import { createRole } from '../reporting/support.js'
import { startRelay } from '../support/relay.js'
import { elasticsearch, openSearchStore } from '../support/search.js'
import { codeOf, DAY, dropSchemas, openStore, postgres, sql, T0, uniqueName } from '../support/stores.js'
import {
  eventsTable,
  eventually,
  LATER,
  query,
  quietLogger,
  SLICE,
  skipWait,
  storedVersions,
  withExpiringVersions,
} from './support.js'

const MIDNIGHT = T0 - (T0 % DAY)
const indexed = eventsTable('events', {
  timeToLive: days(9),
  allowUpdate: false,
  searchIndexes: { main: { timeToLive: days(2), fields: { text: 'keyword' } } },
})

/** Starts worker.ts, and resolves once it has ended by itself. */
function startWorker(options: object) {
  const script = fileURLToPath(new URL('worker.ts', import.meta.url))
  const ended = promisify(execFile)(process.execPath, ['--import=tsx', script, JSON.stringify(options)])
  onTestFinished(() => void ended.child.kill('SIGKILL'))
  return ended
}

/** Three rows. Ten days on, the first has left the table and the second only the index. */
async function writeEvents(store) {
  await store.sync([indexed])
  for (const [id, day] of [0, 2, 8].entries())
    await store.table('events').putRow({ id, text: 'a' }, { version: T0 + day * DAY })
  if (elasticsearch) await store.drainSearchIndexes()
}

/** Waits for both jobs to have caught up with {@link writeEvents}, in one run each that a cron tick started. */
async function expectBothToFire(store) {
  const names = elasticsearch ? ['index-ttl', 'table-ttl'] : ['table-ttl']
  const ticks = `select distinct name from boss.job where state = 'completed' and data = '{"tick":true}' order by 1`
  await eventually(async () => expect(await query(store, ticks)).toEqual(names.map((name) => ({ name }))))
  const [table, index] = await store.describeJobs()
  const run = { trigger: 'schedule', done: true, errors: [] }
  expect(table.history).toMatchObject([{ ...run, rows: 1, tables: [{ table: 'events', rows: 1 }] }])
  expect(await store.table('events').getRow({ id: 1 })).toBeDefined()
  if (!elasticsearch) return
  expect(index).toMatchObject({
    history: [{ ...run, indexes: [{ table: 'events', index: 'main', cutoff: MIDNIGHT + 8 * DAY }] }],
    nextRunAt: MIDNIGHT + 11 * DAY,
  })
  expect((await store.table('events').search('main', {})).rows).toEqual([{ id: 2n, text: 'a' }])
}

test('on the embedded store, both jobs fire from the schedule, catch up after ten days down, and end with the store', async () => {
  const closed = startWorker({ embedded: 'memory', now: T0 })
  const embedded = await mkdtemp(join(tmpdir(), 'cellstore-'))
  onTestFinished(() => rm(embedded, { recursive: true }))
  const before = await openSearchStore({ embedded, clock: () => T0 })
  await writeEvents(before)
  await before.close()
  const logger = quietLogger()
  const options = { embedded, schema: before.schema, jobs: true, clock: () => T0 + 10 * DAY, logger }
  await expectBothToFire(await openSearchStore(options))
  expect(logger.warnings).toEqual([])
  expect(await closed).toEqual({ stdout: '[]\n', stderr: '' })
})

describe.skipIf(!postgres)('on Postgres', () => {
  test('several workers with no DDL rights fire both jobs, catch up, and look again within the minute', async () => {
    const role = await createRole()
    const store = await openSearchStore({ clock: () => T0 })
    await writeEvents(store)
    const schemas = `${store.schema}, ${store.schema}_jobs`
    await sql(`grant usage on schema ${schemas} to ${role.name};
      grant select, insert, update, delete on all tables in schema ${schemas} to ${role.name};
      grant usage on all sequences in schema ${store.schema} to ${role.name}`)
    let now = T0 + 10 * DAY
    const logger = quietLogger()
    const options = { postgres: role.url, schema: store.schema, migrate: false, jobs: true, clock: () => now, logger }
    const [worker] = await Promise.all([1, 2, 3].map(() => openSearchStore(options)))
    await expectBothToFire(worker)

    // A tick every minute, and a run half a minute after each.
    expect(await query(store, 'select distinct cron from boss.schedule')).toEqual([{ cron: '* * * * *' }])
    const waits = `select distinct extract(epoch from start_after - created_on)::int as seconds
      from boss.job where name = 'table-ttl' and data = '{}'`
    expect(await query(store, waits)).toEqual([{ seconds: 30 }])
    await query(store, 'delete from boss.schedule')
    now += 2 * DAY
    await skipWait(store)
    await eventually(async () =>
      expect((await store.describeJobs())[0].history).toMatchObject([{ startedAt: now, rows: 1 }, { rows: 1 }]),
    )

    // Building an index is no DDL either.
    if (elasticsearch) await worker.rebuildSearchIndex('events', 'main')
    expect(logger.warnings).toEqual([])
  })

  test('a worker killed in the middle of a slice loses only that slice, and the next process goes on', async () => {
    const store = await openStore({ clock: () => T0 })
    await withExpiringVersions(store, 1200)
    const relay = await startRelay(postgres as string)
    const options = { schema: store.schema, now: LATER, prepare: false }
    const first = relay.hold(SLICE)
    const killed = startWorker({ ...options, postgres: relay.url })
    await first.reached
    const second = relay.hold(SLICE)
    first.release()
    await second.reached
    const written = relay.holdAnswer(/t1_write/)
    second.release()
    await written.reached
    killed.child.kill('SIGKILL')
    await expect(killed).rejects.toMatchObject({ signal: 'SIGKILL' })
    expect(await storedVersions(store)).toBe(700)
    // It had no search engine, so it claimed no index work.
    expect(await query(store, 'select name from boss.schedule')).toEqual([{ name: 'table-ttl' }])

    await skipWait(store)
    // It also shows that a closed store keeps no process alive.
    expect(await startWorker({ ...options, postgres, elasticsearch })).toEqual({ stdout: '[]\n', stderr: '' })
    expect((await store.describeJobs())[0].history).toMatchObject([{ trigger: 'schedule', expiredVersions: 700 }])
    expect(await storedVersions(store)).toBe(0)
  })

  test('a store that closes during a run ends it after the slice in hand, and queues the rest', async () => {
    const store = await openStore({ clock: () => T0 })
    await withExpiringVersions(store, 600)
    const relay = await startRelay(postgres as string)
    const slice = relay.hold(SLICE)
    const worker = await openStore({ postgres: relay.url, schema: store.schema, jobs: true, clock: () => LATER })
    await slice.reached
    const closing = worker.close()
    slice.release()
    await closing
    expect((await store.describeJobs())[0].lastRun).toMatchObject({ done: false, expiredVersions: 500 })
    expect(await query(store, "select state from boss.job where singleton_key = 'rest'")).toEqual([
      { state: 'created' },
    ])
    expect(await query(store, "select from boss.job where state = 'active' and name = 'table-ttl'")).toEqual([])
  })

  test('a scheduler that cannot fetch its jobs says so, and goes on once it can', async () => {
    const store = await openStore()
    await query(store, 'alter table boss.job rename started_on to broken')
    const logger = quietLogger()
    await openStore({ schema: store.schema, jobs: true, logger })
    await eventually(async () => expect(logger.warnings).toEqual([expect.stringMatching(/scheduler will keep trying/)]))
    await query(store, 'alter table boss.job rename broken to started_on')
    await eventually(async () => expect((await store.describeJobs())[0].lastRun).toMatchObject({ done: true }))
  })

  test("processes that start at once set up pg-boss's schema once, and migrate: false never does", async () => {
    const schema = uniqueName('test')
    onTestFinished(async () => void (await dropSchemas(schema)))
    await Promise.all([1, 2, 3].map(() => openStore({ schema })))
    expect(await sql(`select from ${schema}_jobs.queue`)).toHaveLength(3)
    await sql(`drop schema ${schema}_jobs cascade`)
    expect(await codeOf(openStore({ schema, migrate: false, jobs: true }))).toBe('MIGRATION_REQUIRED')
    expect(await codeOf(openStore({ schema, migrate: false, jobs: false }))).toBe('ok')
  })
})
