import { describe, expect, test } from 'vitest'
import { documentId } from '../../src/elasticsearch/document.js'
import { col, days, defineTable } from '../../src/index.js'
import { startRelay } from '../support/relay.js'
import { engineRequest } from '../support/search.js'
import { codeOf, DAY, postgres } from '../support/stores.js'
import { cannotRun, mirrored, notesTable, openNotes } from './support.js'

const LAPSE_LEASES = 'update $.mirrors set leased_until = 0'

describe.skipIf(cannotRun)('the order in which changes reach an index', () => {
  test('a paused drainer neither undoes a later write nor brings a deleted row back', async () => {
    const { store, repo, joinThroughRelay, query, status } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    // The engine would forget a real delete at once.
    await engineRequest('PUT', `/${(await status()).engineIndex}/_settings`, { gc_deletes: '0s' })
    await repo.putRows([1, 2].map((id) => ({ id, text: 'old' })))
    const bulk = relay.hold(/_bulk/)
    const paused = other.drainSearchIndexes()
    await bulk.reached

    await repo.putRow({ id: 1, text: 'new' })
    await repo.deleteRow({ id: 2 })
    await query(LAPSE_LEASES)
    const { engineIndex } = await status()
    expect(await mirrored(store)).toEqual({ 1: 'new' })
    bulk.release()
    await paused
    expect(await mirrored(store)).toEqual({ 1: 'new' })
    expect(await status()).toMatchObject({ engineIndex, backlog: 0, rejectedRows: 0 })
  })

  test('a drainer paused at any of its statements leaves the newest state', async () => {
    const { store, repo, join, query } = await openNotes()
    const relay = await startRelay(postgres as string)
    const other = await join({ postgres: relay.url, prepare: false })
    for (const statement of [/rows unbounded preceding/, /issued = issued \+ 1/, /t1_read/, /with drained/]) {
      for (const hold of [relay.hold, relay.holdAnswer]) {
        await repo.putRows([1, 2].map((id) => ({ id, text: 'old' })))
        const held = hold(statement)
        const paused = other.drainSearchIndexes()
        await held.reached
        await repo.putRow({ id: 1, text: 'drained meanwhile' })
        await query(LAPSE_LEASES)
        await store.drainSearchIndexes()
        await repo.putRow({ id: 2, text: 'not drained' })
        held.release()
        await paused
        expect(await mirrored(store)).toEqual({ 1: 'drained meanwhile', 2: 'not drained' })
      }
    }
  })

  test('a write that commits late, behind entries with higher ids, is not skipped', async () => {
    const { store, repo, joinThroughRelay } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    const bulk = relay.hold(/_bulk/)
    let draining: Promise<unknown> | undefined
    await store.transaction(async (tx) => {
      await tx.table('notes').putRow({ id: 1, text: 'late' })
      await repo.putRow({ id: 2, text: 'prompt' })
      draining = other.drainSearchIndexes()
      await bulk.reached
    })
    bulk.release()
    await draining
    expect(await mirrored(store)).toEqual({ 1: 'late', 2: 'prompt' })
  })

  test('a bulk request whose answer is lost is repeated from the table', async () => {
    const { store, repo, joinThroughRelay, status } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    const { engineIndex } = await status()
    await repo.putRow({ id: 1, text: 'first' })
    const answer = relay.holdAnswer(/_bulk/)
    const draining = codeOf(other.drainSearchIndexes())
    await answer.reached
    answer.cut()
    expect(await draining).toBe('SEARCH_UNAVAILABLE')
    expect(await status()).toMatchObject({ backlog: 1, lastError: { code: 'SEARCH_UNAVAILABLE' } })
    await repo.deleteRow({ id: 1 })
    await repo.putRow({ id: 1, text: 'second' })
    expect(await mirrored(store)).toEqual({ 1: 'second' })
    expect(await status()).toMatchObject({ engineIndex, backlog: 0, lastError: undefined })
  })

  test("neither a late drain nor a rebuild brings back a row that the index's TTL removed", async () => {
    const table = notesTable({ updateFullRow: true }, { timeToLive: days(1) })
    const { store, repo, clock, joinThroughRelay, query, status } = await openNotes(table)
    const { relay, other } = await joinThroughRelay()
    await repo.putRows([1, 2].map((id) => ({ id, text: 'old' })))
    const bulk = relay.hold(/_bulk/)
    const paused = other.drainSearchIndexes()
    await bulk.reached
    await query(LAPSE_LEASES)
    await engineRequest('PUT', `/${(await status()).engineIndex}/_settings`, { gc_deletes: '0s' })
    clock.now += 3 * DAY
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 2 })
    bulk.release()
    await paused
    expect(await mirrored(store)).toEqual({})

    await store.rebuildSearchIndex('notes', 'main')
    expect(await engineRequest('GET', `/${(await status()).engineIndex}/_doc/${documentId([1n])}`)).toMatchObject({
      found: false,
    })
    expect(await repo.getRow({ id: 1 })).toEqual({ id: 1, text: 'old' })
  })

  test("the very next write of a row that the index's TTL removed is taken", async () => {
    const { store, repo, clock } = await openNotes(notesTable({ updateFullRow: true }, { timeToLive: days(1) }))
    await repo.putRow({ id: 1, text: 'old' })
    clock.now += 3 * DAY
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 1 })
    await repo.putRow({ id: 1, text: 'new' })
    expect(await mirrored(store)).toEqual({ 1: 'new' })
  })

  test('long, binary and look-alike keys, large values and names that differ only in case all arrive', async () => {
    const { store } = await openNotes()
    const define = (name: string) =>
      defineTable(name, {
        key: { a: col.string(), b: col.binary(), c: col.bigint() },
        columns: { _id: col.string() },
        searchIndexes: { _Index: { fields: { _id: 'keyword' } } },
      })
    const tables = [define(`_${'T'.repeat(254)}`), define(`_${'t'.repeat(254)}`)]
    await store.sync(tables)
    const texts = ['x'.repeat(1024), '', '\0', '\0\0', '"\\\n', '漢😀']
    const rows = texts.map((a, at) => ({
      a,
      b: new Uint8Array(at ? 0 : 1024).fill(255),
      c: 2n ** 63n - 1n,
      _id: 'y'.repeat(2_000_000),
    }))
    const [upper, lower] = tables.map((table) => store.repository(table))
    await upper.putRows(rows.slice(0, 3))
    await store.drainSearchIndexes()
    await upper.putRows(rows.slice(3))
    await lower.putRow({ ...rows[1], _id: 'z' })
    const reports = await Promise.all(tables.map(({ name }) => store.verifySearchIndex(name, '_Index')))
    expect(reports).toMatchObject([6, 1].map((rows) => ({ rows, missing: 0, extra: 0, different: 0 })))
  })
})
