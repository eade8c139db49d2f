import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { startRelay } from '../support/relay.js'
import { engineRequest } from '../support/search.js'
import { citus, codeOf, postgres } from '../support/stores.js'
import { cannotRun, eventually, mirrored, notesTable, openNotes, rowsUpTo } from './support.js'

/** Makes each waiting entry pass for a full batch. */
const FILL_BATCHES = `update $.outbox set count = 20000, keys = ('[' || repeat((keys->0)::text || ',', 19999) || (keys->0)::text || ']')::jsonb`

describe.skipIf(cannotRun)('growing past one machine', () => {
  test('an index takes shards and replicas, and keeps them when its fields change', async () => {
    const { store, repo, status } = await openNotes(notesTable({}, { shards: 3, replicas: 0 }))
    const settings = async () => {
      await store.drainSearchIndexes()
      const { engineIndex } = await status()
      return (await engineRequest('GET', `/${engineIndex}/_settings`))[engineIndex as string].settings.index
    }
    await repo.putRows(rowsUpTo(50))
    expect(await settings()).toMatchObject({ number_of_shards: '3', number_of_replicas: '0' })
    await store.updateSearchIndex('notes', 'main', { replicas: 2 })
    await store.updateSearchIndex('notes', 'main', { fields: { tag: 'keyword' } })
    expect(await settings()).toMatchObject({ number_of_shards: '3', number_of_replicas: '2' })
    expect(await store.verifySearchIndex('notes', 'main')).toMatchObject({ rows: 50, examples: [] })
    expect(await codeOf(store.updateSearchIndex('notes', 'main', { shards: 0 }))).toBe('INVALID_SCHEMA')
  })

  test('while one worker has an index, another takes the next', async () => {
    const fields = { text: 'keyword' }
    const { repo, join, joinThroughRelay, query, status } = await openNotes(
      notesTable({ searchIndexes: { main: { fields }, spare: { fields } } }),
    )
    await repo.putRow({ id: 1, text: 'a' })
    const { relay, other } = await joinThroughRelay()
    const bulk = relay.hold(/_bulk/)
    const searching = mirrored(other)
    await bulk.reached
    await join({ jobs: true })
    await eventually(async () => expect(await status('spare')).toMatchObject({ backlog: 0, attended: true }))
    expect(await query('select issued - acknowledged from $.mirrors order by index_id')).toEqual([['1'], ['0']])
    bulk.release()
    expect(await searching).toEqual({ 1: 'a' })
  })

  test("workers share one index's backlog, and the newest state wins whichever finishes last", async () => {
    const { store, repo, joinThroughRelay, query, status } = await openNotes()
    const { engineIndex } = await status()
    for (const id of [1, 2, 3]) await repo.putRow({ id, text: 'old' })
    await query(FILL_BATCHES)
    const workers = []
    for (const _ of [1, 2]) {
      const { relay, other } = await joinThroughRelay()
      const bulk = relay.hold(/_bulk/)
      workers.unshift({ bulk, draining: other.drainSearchIndexes() })
      await bulk.reached
    }
    await repo.putRow({ id: 1, text: 'new' })
    await eventually(async () =>
      expect(await store.drainSearchIndexes({ timeoutMs: 200 })).toMatchObject({ backlog: 40_000 }),
    )
    expect(await codeOf(mirrored(store, { consistent: true, timeoutMs: 100 }))).toBe('INDEX_STALE')

    for (const { bulk } of workers) bulk.release()
    expect(await Promise.all(workers.map(({ draining }) => draining))).toMatchObject([{ rows: 1 }, { rows: 1 }])
    expect(await mirrored(store)).toEqual({ 1: 'new', 2: 'old', 3: 'old' })
    expect(await status()).toMatchObject({ engineIndex, backlog: 0 })
    expect(await query('select claims from $.mirrors')).toEqual([['{}']])
  })

  test("a dead worker's share goes to another once its claim has lapsed", async () => {
    const { store, repo, query } = await openNotes()
    await repo.putRow({ id: 1, text: 'a' })
    const claim = (until: number) => `update $.mirrors set claims = '{"0":{"first":"0","last":"9","until":${until}}}'`
    await query(claim(9e12))
    expect(await store.drainSearchIndexes({ timeoutMs: 200 })).toEqual({ rows: 0, done: false, backlog: 1 })
    await query(claim(1))
    expect(await mirrored(store)).toEqual({ 1: 'a' })
    expect(await query('select claims from $.mirrors')).toEqual([['{}']])
  })

  // It counts on one batch being one entry. On Citus a batch has an entry in each shard.
  test.skipIf(citus)('a slow step keeps the entries that it finished, and leaves the rest', async () => {
    const { store, repo, join, query, status } = await openNotes()
    const rows = rowsUpTo(160)
    for (const part of [rows.slice(0, 80), rows.slice(80)]) await repo.putRows(part)
    const relay = await startRelay(postgres as string)
    const other = await join({ postgres: relay.url, prepare: false })
    const read = relay.hold(/t1_read/)
    const [[id]] = await query('select id from $.mirrors')
    const step = other.engine.mirror.feeder.step(Number(id))
    await read.reached
    // Longer than a step may take. Its first chunk is 100 rows.
    await sleep(2050)
    read.release()
    expect(await step).toEqual({ state: 'worked', rows: 100 })
    expect(await status()).toMatchObject({ backlog: 80 })
    expect(Object.keys(await mirrored(store))).toHaveLength(160)
  })
})
