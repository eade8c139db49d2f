import { describe, expect, test } from 'vitest'
import { indexTrims } from '../../src/engine/maintenance/index-trim.js'
import { days } from '../../src/index.js'
import { cannotRun, mirrored, notesTable, openNotes, rowsUpTo } from '../mirror/support.js'
import { startRelay } from '../support/relay.js'
import { engineRequest } from '../support/search.js'
import { codeOf, DAY, openStore, postgres, T0 } from '../support/stores.js'
import { eventsTable, LATER, query, SLICE, storedVersions, withExpiringVersions } from './support.js'

async function open() {
  const clock = { now: T0 }
  const store = await openStore({ clock: () => clock.now })
  return {
    store,
    clock,
    join: (options = {}) => openStore({ schema: store.schema, clock: () => clock.now, ...options }),
  }
}

describe('table-ttl', () => {
  test('reports expired versions, surplus versions, rows and stream changes, by table', async () => {
    const { store, clock } = await open()
    await withExpiringVersions(store, 3, 'expiring')
    await withExpiringVersions(store, 2, 'surplus')
    await store.updateTable('surplus', { timeToLive: -1, maxVersions: 1 })
    await store.sync([eventsTable('emptied', { stream: { retention: days(1) } }), eventsTable('untouched')])
    await store.table('emptied').putRow({ id: 1, text: 'a' })
    clock.now = LATER

    const report = await store.runJob('table-ttl')
    expect(report).toEqual({
      job: 'table-ttl',
      trigger: 'manual',
      startedAt: LATER,
      durationMs: expect.any(Number),
      done: true,
      errors: [],
      rows: 1,
      expiredVersions: 4,
      surplusVersions: 2,
      streamChanges: 1,
      tables: [
        { table: 'emptied', rows: 1, expiredVersions: 1, surplusVersions: 0 },
        { table: 'expiring', rows: 0, expiredVersions: 3, surplusVersions: 0 },
        { table: 'surplus', rows: 0, expiredVersions: 0, surplusVersions: 2 },
      ],
    })
    await store.runJob('table-ttl')
    const idle = await store.runJob('table-ttl')
    expect(await store.describeJobs()).toEqual([
      { job: 'table-ttl', lastRun: idle, nextRunAt: LATER + 30_000, history: [report] },
      { job: 'index-ttl', lastRun: undefined, nextRunAt: undefined, history: [] },
    ])
    expect(await query(store, 'select from $.job_runs')).toHaveLength(2)
    expect(await codeOf(store.runJob('vacuum' as never))).toBe('INVALID_ARGUMENT')
  })

  test('a run out of time has given each table a slice, and the next goes on from there', async () => {
    const { store, clock } = await open()
    await withExpiringVersions(store, 700, 'large')
    await withExpiringVersions(store, 1, 'small')
    clock.now = LATER
    expect(await store.runJob('table-ttl', { timeoutMs: 1 })).toMatchObject({
      done: false,
      tables: [{ expiredVersions: 500 }, { expiredVersions: 1 }],
    })
    expect(await store.runJob('table-ttl')).toMatchObject({ done: true, expiredVersions: 200 })
  })

  test('a table that fails is reported, and keeps no other from its sweep', async () => {
    const { store, clock } = await open()
    for (const name of ['broken', 'sound']) await withExpiringVersions(store, 1, name)
    await query(store, 'alter table $.t1_heads rename sweep_slot to broken')
    clock.now = LATER
    expect(await codeOf(store.runJob('table-ttl'))).toBe('DATABASE_ERROR')
    expect((await store.describeJobs())[0].history).toMatchObject([
      { done: false, errors: [{ code: 'DATABASE_ERROR' }], tables: [{ table: 'sound', expiredVersions: 1 }] },
    ])
  })

  test.skipIf(!postgres)('workers that meet on a table remove each version once, and a signal ends one', async () => {
    const { store, clock, join } = await open()
    await withExpiringVersions(store, 1600)
    clock.now = LATER
    const relay = await startRelay(postgres as string)
    const slice = relay.holdAnswer(SLICE)
    const stop = new AbortController()
    const stopped = codeOf((await join({ postgres: relay.url })).runJob('table-ttl', { signal: stop.signal }))
    await slice.reached
    expect(await store.runJob('table-ttl', { timeoutMs: 1 })).toMatchObject({ done: false, expiredVersions: 0 })
    const others = [store, await join()].map((worker) => worker.runJob('table-ttl'))
    stop.abort()
    slice.release()
    expect(await stopped).toBe('ABORTED')
    const [one, two] = await Promise.all(others)
    expect(one.expiredVersions + two.expiredVersions).toBe(1100)
    expect(await storedVersions(store)).toBe(0)
  })
})

describe.skipIf(cannotRun)('index-ttl', () => {
  const daily = () => notesTable({ allowUpdate: false }, { timeToLive: days(1) })
  const dueIndexes = async (store) => (await indexTrims(store.engine.mirror.feeder.context, false)).length

  test('is due from the first millisecond of each UTC day until a run has finished', async () => {
    const { store, repo, clock, joinThroughRelay, status } = await openNotes(daily())
    await repo.putRows(rowsUpTo(3))
    const midnight = T0 - (T0 % DAY) + DAY
    clock.now = midnight - 1
    expect(await dueIndexes(store)).toBe(0)
    clock.now = midnight
    expect(await dueIndexes(store)).toBe(1)

    clock.now = midnight + DAY
    const { relay, other } = await joinThroughRelay()
    const deletion = relay.hold(/_delete_by_query/)
    const cutOff = codeOf(other.runJob('index-ttl'))
    await deletion.reached
    deletion.cut()
    expect(await cutOff).toBe('SEARCH_UNAVAILABLE')
    // Searches obey the cutoff before a document is deleted.
    expect(await mirrored(store)).toEqual({})
    expect(await dueIndexes(store)).toBe(1)

    const [one, two] = await Promise.all([store, other].map((worker) => worker.runJob('index-ttl')))
    expect(one.rows + two.rows).toBe(3)
    expect(await dueIndexes(store)).toBe(0)
    const documents = await engineRequest('GET', `/${(await status()).engineIndex}/_count?q=newest:*`)
    expect(documents.count).toBe(0)
  })

  test('removes a large day in slices', async () => {
    const { store, repo, clock } = await openNotes(daily())
    await repo.putRows(rowsUpTo(10_050))
    await store.drainSearchIndexes()
    clock.now += 3 * DAY
    expect(await store.runJob('index-ttl', { timeoutMs: 1 })).toMatchObject({ done: false, rows: 10_000 })
    expect(await store.runJob('index-ttl')).toMatchObject({ done: true, rows: 50 })
  })
})
