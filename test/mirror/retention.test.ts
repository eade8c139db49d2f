import { describe, expect, test } from 'vitest'
import { days } from '../../src/index.js'
import { elasticsearch } from '../support/search.js'
import { codeOf, DAY, openStore, T0 } from '../support/stores.js'
import { counted, eventually, mirrored, notesTable, openNotes } from './support.js'

const MIDNIGHT = T0 - (T0 % DAY)

describe('R9 and R10', () => {
  async function open(spec: object, index: object) {
    const store = await openStore()
    await store.sync([notesTable(spec, index)])
    return store
  }

  test("an index's TTL is the table's by default, and never exceeds it, whichever side changes", async () => {
    const store = await open({ timeToLive: days(7), allowUpdate: false }, {})
    const setIndex = (timeToLive: number) => codeOf(store.updateSearchIndex('notes', 'main', { timeToLive }))
    expect(await store.listSearchIndexes('notes')).toMatchObject([{ timeToLive: days(7) }])
    await expect(store.updateTable('notes', { timeToLive: days(7) - 1 })).rejects.toThrow(
      '[table ttl] must be bigger than or equal search index ttl',
    )
    await store.updateTable('notes', { timeToLive: days(7) + 1 })
    await store.updateTable('notes', { timeToLive: days(7) })
    expect([await setIndex(days(7) - 1), await setIndex(days(7))]).toEqual(['ok', 'ok'])
    expect(await setIndex(days(7) + 1)).toBe('INDEX_TTL_EXCEEDS_TABLE')
    expect(await setIndex(-1)).toBe('INDEX_TTL_EXCEEDS_TABLE')
    const longer = { timeToLive: days(8), fields: { text: 'keyword' } } as const
    expect(await codeOf(store.createSearchIndex('notes', 'longer', longer))).toBe('INDEX_TTL_EXCEEDS_TABLE')
    expect([await setIndex(0), await setIndex(1)]).toEqual(['INVALID_SCHEMA', 'ok'])
    await store.updateTable('notes', { timeToLive: -1 })
    expect([await setIndex(2 ** 31), await setIndex(2 ** 31 - 1), await setIndex(-1)]).toEqual([
      'INVALID_SCHEMA',
      'ok',
      'ok',
    ])
    expect(await codeOf(store.updateTable('notes', { timeToLive: days(9) }))).toBe('INDEX_TTL_EXCEEDS_TABLE')
  })

  test('an index TTL needs whole rows for as long as it is set', async () => {
    const store = await open({}, {})
    const setIndex = (timeToLive: number) => store.updateSearchIndex('notes', 'main', { timeToLive })
    await expect(setIndex(days(1))).rejects.toThrow(/allowUpdate to false, or updateFullRow to true/)
    await store.updateTable('notes', { allowUpdate: false })
    await setIndex(days(1))
    expect(await codeOf(store.updateTable('notes', { allowUpdate: true }))).toBe('INDEX_TTL_NEEDS_WHOLE_ROWS')
    await store.updateTable('notes', { allowUpdate: true, updateFullRow: true })
    expect(await codeOf(store.updateTable('notes', { updateFullRow: false }))).toBe('INDEX_TTL_NEEDS_WHOLE_ROWS')
    await setIndex(-1)
    await store.updateTable('notes', { updateFullRow: false })
  })

  test('so does any index on a table with a TTL', async () => {
    const store = await open({ timeToLive: days(7), searchIndexes: {} }, {})
    const create = (more = {}) =>
      codeOf(store.createSearchIndex('notes', 'main', { fields: { text: 'keyword' }, ...more }))
    expect(await create()).toBe('INDEX_TTL_NEEDS_WHOLE_ROWS')
    expect(await create({ timeToLive: -1 })).toBe('INDEX_TTL_EXCEEDS_TABLE')
    await store.updateTable('notes', { updateFullRow: true })
    expect(await create()).toBe('ok')
  })
})

describe.skipIf(!elasticsearch)('R11', () => {
  test('the job removes the rows that had outlived the TTL at the start of the UTC day, from the index alone', async () => {
    const { store, repo, clock, status } = await openNotes(notesTable({ allowUpdate: false }, { timeToLive: days(2) }))
    await repo.putRow({ id: 1, text: 'a' }, { version: MIDNIGHT - 1 })
    await repo.putRow({ id: 2, text: 'b' }, { version: MIDNIGHT })
    clock.now = MIDNIGHT + 2 * DAY - 1
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 0, done: true })
    clock.now = MIDNIGHT + 2 * DAY
    expect(await mirrored(store)).toEqual({ 1: 'a', 2: 'b' })
    expect(await store.runJob('index-ttl')).toMatchObject({
      rows: 1,
      indexes: [{ table: 'notes', index: 'main', rows: 1, cutoff: MIDNIGHT }],
    })
    clock.now = MIDNIGHT + 3 * DAY - 1
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 0 })
    expect(await mirrored(store, {})).toEqual({ 2: 'b' })
    expect(await repo.getRow({ id: 1 })).toEqual({ id: 1, text: 'a' })
    expect(await status()).toMatchObject({ cutoff: MIDNIGHT, rowCount: 1 })
    expect(await store.verifySearchIndex('notes', 'main')).toMatchObject({ rows: 1, examples: [] })
  })

  test('a lowered TTL waits for the next run, even through a rebuild, and a raised one brings rows back', async () => {
    const { store, repo, clock, status } = await openNotes(notesTable({ updateFullRow: true }, { timeToLive: days(9) }))
    for (const id of [0, 1, 2, 3]) {
      clock.now = T0 + id * DAY
      await repo.putRow({ id, text: 'a' })
    }
    await store.updateSearchIndex('notes', 'main', { timeToLive: 1 })
    await store.rebuildSearchIndex('notes', 'main')
    expect(Object.keys(await mirrored(store))).toEqual(['0', '1', '2', '3'])
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 3 })
    const { engineIndex } = await status()
    await store.updateSearchIndex('notes', 'main', { timeToLive: days(2) })
    expect(await status()).toMatchObject({ phase: 'rebuilding' })
    await store.drainSearchIndexes()
    expect(Object.keys(await mirrored(store))).toEqual(['1', '2', '3'])
    expect((await status()).engineIndex).not.toBe(engineIndex)
  })

  test('the mark of a deleted row is purged once it is a day old', async () => {
    const { store, repo, clock, status } = await openNotes()
    await repo.putRow({ id: 1 })
    await repo.deleteRow({ id: 1 })
    await store.drainSearchIndexes()
    const { engineIndex } = await status()
    clock.now += DAY
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 0, tombstones: 0 })
    clock.now += 1
    expect(await store.runJob('index-ttl')).toMatchObject({ rows: 0, tombstones: 1 })
    await store.drainSearchIndexes()
    expect(await status()).toMatchObject({ engineIndex })
  })
})

describe.skipIf(!elasticsearch)('R12', () => {
  const expiring = () => notesTable({ timeToLive: days(2), allowUpdate: false })
  const EXPIRY = T0 + 2 * DAY + 1000
  const OLDER = { where: { text: 'older' } }

  test('an expired row is gone at once, and back as soon as the TTL is raised', async () => {
    const { store, repo, clock, status } = await openNotes(expiring())
    await repo.putRow({ id: 1, text: 'mirrored in time' })
    await store.drainSearchIndexes()
    clock.now = EXPIRY - 1
    expect(await counted(store, {})).toBe(1)
    clock.now = T0
    await repo.putRow({ id: 2, text: 'mirrored too late' })
    clock.now = EXPIRY
    expect([await mirrored(store, {}), await counted(store, {})]).toEqual([{}, 0])
    expect(await mirrored(store)).toEqual({})
    expect(await status()).toMatchObject({ rowCount: 0 })
    await store.updateTable('notes', { timeToLive: days(3) })
    expect(await mirrored(store, {})).toMatchObject({ 1: 'mirrored in time' })
    expect(await mirrored(store)).toEqual({ 1: 'mirrored in time', 2: 'mirrored too late' })
    await store.updateTable('notes', { timeToLive: days(2) })
    clock.now = EXPIRY - 1
    expect(Object.keys(await mirrored(store, {}))).toEqual(['1', '2'])
  })

  /** A row whose `text` is half a day older than its `tag`, written before the index needed whole rows. */
  async function openWithOlderText(options = {}) {
    const notes = await openNotes(notesTable({ searchIndexes: {}, timeToLive: days(2) }), options)
    const { store, repo, clock } = notes
    await repo.putRow({ id: 1, text: 'older' })
    clock.now += DAY / 2
    await repo.updateRow({ id: 1 }, { set: { tag: 'newer' } })
    await store.updateTable('notes', { allowUpdate: false })
    await store.createSearchIndex('notes', 'main', { fields: { text: 'keyword' } })
    return notes
  }

  test('a consistent search sees a cell expire out of a living row, and come back, with no sweep', async () => {
    const { store, clock } = await openWithOlderText()
    clock.now = EXPIRY - 1
    expect(await mirrored(store, { ...OLDER, consistent: true })).toStrictEqual({ 1: 'older' })
    clock.now = EXPIRY
    // Even before the mirror has followed, the cell is not returned.
    expect(await mirrored(store, {})).toStrictEqual({ 1: undefined })
    expect(await counted(store, { ...OLDER, consistent: true })).toBe(0)
    await store.updateTable('notes', { timeToLive: -1 })
    expect(await mirrored(store, { ...OLDER, consistent: true })).toStrictEqual({ 1: 'older' })
  })

  test('the background mirror follows an expired cell by itself', async () => {
    const { store, clock, status } = await openWithOlderText()
    await store.drainSearchIndexes()
    store.engine.mirror.start()
    await eventually(async () => expect(await status()).toMatchObject({ attended: true }))
    clock.now = EXPIRY
    await eventually(async () => expect(await counted(store, OLDER)).toBe(0))
  })

  test('what the sweep deletes stays gone when the TTL is raised', async () => {
    const { store, repo, clock } = await openNotes(expiring())
    await repo.putRow({ id: 1, text: 'a' })
    await store.drainSearchIndexes()
    clock.now = EXPIRY
    expect(await store.runJob('table-ttl')).toMatchObject({ rows: 1 })
    await store.updateTable('notes', { timeToLive: -1 })
    expect(await mirrored(store)).toEqual({})
  })
})
