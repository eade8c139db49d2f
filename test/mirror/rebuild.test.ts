import { describe, expect, test } from 'vitest'
import { days } from '../../src/index.js'
import { engineIndexes, openSearchStore } from '../support/search.js'
import { codeOf, openStore } from '../support/stores.js'
import { cannotRun, counted, eventually, mirrored, notesTable, openNotes, rowsUpTo } from './support.js'

const WIDER = { fields: { text: 'keyword', tag: 'keyword' } } as const

describe.skipIf(cannotRun)('building and changing an index', () => {
  test('is created, described, listed, changed and deleted directly', async () => {
    const store = await openSearchStore()
    const table = notesTable({ searchIndexes: {}, updateFullRow: true })
    await store.sync([table])
    await store.repository(table).putRows(rowsUpTo(250))
    const created = await store.createSearchIndex('notes', 'main', { fields: { text: 'keyword' } })
    expect(created).toMatchObject({ table: 'notes', name: 'main', timeToLive: -1, fields: [{ name: 'text' }] })
    expect(await store.listSearchIndexes()).toEqual([created])
    expect(await store.describeSearchIndex('notes', 'main')).toMatchObject({ phase: 'pending', attended: false })
    expect(await codeOf(store.createSearchIndex('notes', 'main', WIDER))).toBe('INDEX_EXISTS')

    expect(await store.drainSearchIndexes()).toEqual({ rows: 250, done: true, backlog: 0 })
    const ready = await store.describeSearchIndex('notes', 'main')
    expect(ready).toMatchObject({ phase: 'ready', rowCount: 250, progress: undefined })
    await store.updateSearchIndex('notes', 'main', { timeToLive: days(3) })
    expect(await store.describeSearchIndex('notes', 'main')).toEqual({ ...ready, timeToLive: days(3) })
    expect(await store.updateSearchIndex('notes', 'main', WIDER)).toMatchObject({ timeToLive: days(3) })
    expect(await store.describeSearchIndex('notes', 'main')).toMatchObject({ phase: 'rebuilding' })
    expect(await codeOf(store.updateSearchIndex('notes', 'main', { ttl: 1 } as never))).toBe('INVALID_ARGUMENT')

    expect(await codeOf(store.deleteTable('notes'))).toBe('TABLE_HAS_INDEXES')
    await store.deleteSearchIndex('notes', 'main')
    expect(await engineIndexes(store.schema)).toEqual([])
    expect(await codeOf(mirrored(store))).toBe('INDEX_NOT_FOUND')
    await store.repository(table).putRow({ id: 1 })
    expect(await store.engine.database.query(`select from ${store.schema}.outbox`)).toEqual([])
  })

  test('a table made again under its name gets an index of its own', async () => {
    const { store, repo, join } = await openNotes()
    await repo.putRow({ id: 1, text: 'first table' })
    expect(await mirrored(store)).toEqual({ 1: 'first table' })
    const other = await join({ elasticsearch: undefined })
    await other.deleteTable('notes', { cascade: true })
    await other.sync([notesTable()])
    await other.table('notes').putRow({ id: 2, text: 'second table' })
    expect(await mirrored(store, {})).toEqual({ 2: 'second table' })
    await store.drainSearchIndexes()
    expect(await engineIndexes(store.schema)).toHaveLength(1)
    await store.deleteTable('notes', { cascade: true })
    expect(await engineIndexes(store.schema)).toEqual([])
  })

  test('a copy that is paused shows progress, serves the old index, and loses no write made meanwhile', async () => {
    const { store, repo, joinThroughRelay, query, status } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    await repo.putRows(rowsUpTo(3))
    const before = await mirrored(store)
    await store.updateSearchIndex('notes', 'main', WIDER)
    const bulk = relay.hold(/_bulk/)
    const building = other.drainSearchIndexes()
    await bulk.reached
    await query("update $.mirrors set heartbeat_at = 9e12, leased_until = 9e12 * (phase = 'building')::int")
    expect(await status()).toMatchObject({ phase: 'rebuilding', progress: { rows: 0 }, rowCount: 3 })
    expect(await mirrored(store, {})).toEqual(before)
    const needsTag = { where: { tag: { exists: false } } }
    expect(await codeOf(mirrored(store, { ...needsTag, timeoutMs: 300 }))).toBe('INDEX_NOT_READY')

    // This process has not looked at the mirrors since before the new one was made.
    await repo.putRows([0, 3].map((id) => ({ id, text: 'b' })))
    await repo.deleteRow({ id: 1 })
    const after = { 0: 'b', 2: 'a', 3: 'b' }
    expect(await mirrored(store)).toEqual(after)
    bulk.release()
    await building
    expect(await mirrored(store, needsTag)).toEqual(after)
    expect(await engineIndexes(store.schema)).toEqual([(await status()).engineIndex])
  })

  test('under live writes and several workers, no search fails or goes backwards', async () => {
    const { store, repo, join, status, logger } = await openNotes(notesTable(), { jobs: true })
    const other = await join({ jobs: true })
    await repo.putRows(rowsUpTo(3000))
    let [written, changing] = [3000, true]
    const write = async () => {
      for (; changing; written++) await repo.putRow({ id: written, text: 'b' })
    }
    const search = async (consistent: boolean) => {
      for (let seen = 0; changing; ) {
        const least = consistent ? written : seen
        seen = await counted(other, { consistent })
        expect(seen).toBeGreaterThanOrEqual(least)
        expect(seen).toBeLessThanOrEqual(written + 1)
      }
    }
    const change = async () => {
      const { engineIndex } = await status()
      await store.updateSearchIndex('notes', 'main', WIDER)
      await eventually(async () => expect(await status()).toMatchObject({ phase: 'ready' }))
      expect((await status()).engineIndex).not.toBe(engineIndex)
      await store.rebuildSearchIndex('notes', 'main')
    }
    await Promise.all([write(), search(true), search(false), change().finally(() => (changing = false))])
    expect(await store.verifySearchIndex('notes', 'main')).toMatchObject({ rows: written, missing: 0, different: 0 })
    expect(logger.warnings).toEqual([])
  })

  test.each([
    ['search', {}, /_search/],
    ['consistent search', { consistent: true }, /_refresh/],
  ])('a %s whose index is swapped and deleted under it answers from the new one', async (_, options, request) => {
    const { store, repo, joinThroughRelay } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    for (const [id, end] of ['release', 'cut'].entries()) {
      await mirrored(other)
      const held = relay.hold(request)
      const searching = mirrored(other, options)
      await held.reached
      await repo.putRow({ id, text: 'a' })
      await store.rebuildSearchIndex('notes', 'main')
      held[end]()
      expect(await searching).toMatchObject({ [id]: 'a' })
    }
  })

  test('a cursor from before a rebuild goes on after it', async () => {
    const { store, repo } = await openNotes()
    await repo.putRows(rowsUpTo(3))
    const { cursor } = await repo.search('main', { limit: 2, consistent: true })
    await store.updateSearchIndex('notes', 'main', WIDER)
    await store.drainSearchIndexes()
    expect(await mirrored(store, { cursor })).toEqual({ 2: 'a' })
  })

  test('a write in an open transaction is not missed by a build that starts meanwhile', async () => {
    const store = await openSearchStore()
    await store.sync([notesTable()])
    let searching: Promise<unknown> | undefined
    await store.transaction(async (tx) => {
      await tx.table('notes').putRow({ id: 1, text: 'open' })
      searching = mirrored(store)
      await eventually(async () => expect(await engineIndexes(store.schema)).toHaveLength(1))
    })
    expect(await searching).toEqual({ 1: 'open' })
  })

  test('a rebuild waits out a long transaction, and its status says so', async () => {
    const { store, status } = await openNotes()
    const before = await status()
    let rebuilding: Promise<unknown> | undefined
    await store.transaction(
      async (tx) => {
        await tx.table('notes').putRow({ id: 1, text: 'open' })
        rebuilding = store.rebuildSearchIndex('notes', 'main').catch((error) => error)
        await eventually(async () => expect((await status()).lastError?.message).toMatch(/long transaction on table/))
      },
      { timeoutMs: 50_000 },
    )
    expect(await rebuilding).toBeUndefined()
    expect(await status()).toMatchObject({ phase: 'ready', rowCount: 1, lastError: undefined })
    expect((await status()).engineIndex).not.toBe(before.engineIndex)
  })

  test('a drain that runs out of time says so, and the next one goes on', async () => {
    const { repo, joinThroughRelay } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    await repo.putRows(rowsUpTo(5))
    const bulk = relay.hold(/_bulk/)
    expect(await other.drainSearchIndexes({ timeoutMs: 300 })).toEqual({ rows: 0, done: false, backlog: 5 })
    await bulk.reached
    bulk.release()
    expect(await other.drainSearchIndexes()).toMatchObject({ done: true, backlog: 0 })
  })

  test('two stores with the same tables share no index', async () => {
    const [one, two] = [await openNotes(), await openNotes()]
    await one.repo.putRow({ id: 1, text: 'one' })
    await two.repo.putRow({ id: 2, text: 'two' })
    expect([await mirrored(one.store), await mirrored(two.store)]).toEqual([{ 1: 'one' }, { 2: 'two' }])
  })
})

test('without an engine, indexes can be declared and described, and searching says what to set', async () => {
  const store = await openStore()
  await store.sync([notesTable()])
  await store.table('notes').putRow({ id: 1 })
  expect(await store.describeSearchIndex('notes', 'main')).toMatchObject({ phase: 'pending', backlog: 0 })
  await expect(mirrored(store)).rejects.toThrow(/'elasticsearch'/)
  const calls = [store.drainSearchIndexes(), store.runJob('index-ttl'), store.verifySearchIndex('notes', 'main')]
  expect(await Promise.all(calls.map(codeOf))).toEqual(Array(3).fill('SEARCH_NOT_CONFIGURED'))
})
