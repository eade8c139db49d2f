import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { documentId } from '../../src/elasticsearch/document.js'
import { outlastSearchLeases } from '../../src/engine/catalog/search-lease.js'
import { startRelay } from '../support/relay.js'
import { engineIndexes, engineRequest } from '../support/search.js'
import { codeOf, postgres } from '../support/stores.js'
import { cannotRun, eventually, mirrored, notesTable, openNotes, rowsUpTo } from './support.js'

const AGE_ENTRIES = 'update $.outbox set queued_at = queued_at - 60000'

describe.skipIf(cannotRun)('an index that does not match its catalog', () => {
  test('a deleted index heals, and a late write does not make the engine guess a new one', async () => {
    const { store, repo, joinThroughRelay, status } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    await repo.putRow({ id: 1, text: 'a' })
    await mirrored(store)
    const { engineIndex } = await status()
    await repo.putRow({ id: 2, text: 'b' })
    const bulk = relay.hold(/_bulk/)
    const draining = other.drainSearchIndexes()
    await bulk.reached
    await engineRequest('DELETE', `/${engineIndex}`)
    bulk.release()
    expect(await draining).toMatchObject({ done: true })
    expect(await mirrored(store, {})).toEqual({ 1: 'a', 2: 'b' })
    const healed = (await status()).engineIndex
    expect(await engineIndexes(store.schema)).toEqual([healed])

    await engineRequest('DELETE', `/${healed}`)
    expect(await store.checkSearchIndexes()).toMatchObject({ restored: false, indexes: [{ state: 'gone' }] })
    expect(await mirrored(store, {})).toEqual({ 1: 'a', 2: 'b' })
  })

  test('the background worker refills an index that was emptied, with no write or search to prompt it', async () => {
    const { store, repo, join, status } = await openNotes()
    await repo.putRows(rowsUpTo(3))
    await store.drainSearchIndexes()
    await engineRequest('POST', `/${(await status()).engineIndex}/_delete_by_query?refresh`, {
      query: { match_all: {} },
    })
    expect(await status()).toMatchObject({ rowCount: 0 })
    expect(await store.checkSearchIndexes()).toMatchObject({ restored: false, indexes: [{ state: 'behind' }] })
    await join({ jobs: true })
    await eventually(async () => expect(await status()).toMatchObject({ phase: 'ready', rowCount: 3 }))
  })

  test('verify finds missing, extra and different rows, and repair mends them', async () => {
    const { store, repo, query, status } = await openNotes()
    await repo.putRows(rowsUpTo(1500))
    await store.drainSearchIndexes()
    const path = `/${(await status()).engineIndex}`
    await engineRequest('DELETE', `${path}/_doc/${documentId([7n])}`)
    await engineRequest('POST', `${path}/_update/${documentId([8n])}`, { doc: { f_text: 'tampered' } })
    await repo.putRow({ id: 1200, text: 'b' })
    await repo.deleteRow({ id: 1400 })
    await query('delete from $.outbox')
    await repo.putRow({ id: 2000, text: 'only on its way' })

    const found = { rows: 1500, missing: 1, extra: 1, different: 2 }
    const kinds = { 7: 'missing', 8: 'different', 1200: 'different', 1400: 'extra' }
    const examples = Object.entries(kinds).map(([id, kind]) => ({ key: { id: BigInt(id) }, kind }))
    expect(await store.verifySearchIndex('notes', 'main')).toEqual({ ...found, repaired: 0, examples })
    expect(await store.verifySearchIndex('notes', 'main', { repair: true })).toMatchObject({ ...found, repaired: 4 })
    expect(await store.verifySearchIndex('notes', 'main')).toMatchObject({ rows: 1500, examples: [] })
  })
})

describe.skipIf(cannotRun)('rows and indexes that fail', () => {
  test('a rejected row is set aside and listed, hides its older state, and blocks no other', async () => {
    const table = notesTable({}, { fields: { tag: { type: 'nested', fields: { n: 'long' } } } })
    const { store, repo, status } = await openNotes(table)
    await repo.putRow({ id: 1, text: 'older' })
    await store.drainSearchIndexes()
    await engineRequest('PUT', `/${(await status()).engineIndex}/_settings`, { 'mapping.nested_objects.limit': 1 })
    const tag = '[{"n":1},{"n":2}]'
    await repo.putRows([
      { id: 1, text: 'secret', tag },
      { id: 2, text: 'fine' },
      { id: 3, tag },
    ])
    expect(await mirrored(store)).toEqual({ 2: 'fine' })
    expect(await status()).toMatchObject({ rejectedRows: 2, backlog: 0 })
    const first = await store.listRejectedRows('notes', 'main', { limit: 1 })
    const second = await store.listRejectedRows('notes', 'main', { cursor: first.cursor })
    expect([...first.rows, ...second.rows].map(({ key }) => key.id).sort()).toEqual([1n, 3n])
    expect(second).toMatchObject({ rows: [{ reason: expect.stringMatching(/^[a-z_, ]+$/) }], cursor: undefined })

    await repo.putRow({ id: 1, text: 'mended' })
    expect(await mirrored(store)).toEqual({ 1: 'mended', 2: 'fine' })
    expect(await status()).toMatchObject({ rejectedRows: 1 })
  })

  test('a row of over 32 MB is set aside unsent', async () => {
    const { store } = await openNotes()
    const table = store.table('notes')
    // Each of these characters takes six bytes in JSON.
    const cell = '\x02'.repeat(2_000_000)
    await table.putRow({ id: 1, a: cell, b: cell })
    await table.updateRow({ id: 1 }, { set: { c: cell } })
    await table.putRow({ id: 2, text: 'fine' })
    expect(await mirrored(store)).toEqual({ 2: 'fine' })
    expect(await store.listRejectedRows('notes', 'main')).toMatchObject({
      rows: [{ key: { id: 1n }, reason: 'too_large' }],
    })
  })

  test('a value that does not fit is counted and listed', async () => {
    const { store, repo, status } = await openNotes()
    await repo.putRows([
      { id: 1, size: 'big' },
      { id: 2, size: 2n },
      { id: 3, size: true },
    ])
    await store.drainSearchIndexes()
    expect(await status()).toMatchObject({ rowCount: 3, misfits: { size: 2 } })
    const { rows, cursor } = await store.listMisfits('notes', 'main', { limit: 1 })
    expect(rows).toEqual([{ key: { id: 1n }, field: 'size', value: 'big', reason: expect.any(String) }])
    expect(await store.listMisfits('notes', 'main', { cursor })).toMatchObject({
      rows: [{ value: true }],
      cursor: undefined,
    })
    expect(await codeOf(store.listMisfits('notes', 'main', { cursor: '?' }))).toBe('INVALID_CURSOR')
  })

  test('a blocked index keeps its backlog and says why, while another goes on', async () => {
    const fields = { text: 'keyword' }
    const { store, repo, query, status } = await openNotes(
      notesTable({ searchIndexes: { main: { fields }, spare: { fields } } }),
    )
    const settings = `/${(await status()).engineIndex}/_settings`
    await engineRequest('PUT', settings, { 'blocks.write': true })
    await repo.putRow({ id: 1, text: 'a' })
    expect(await codeOf(store.drainSearchIndexes())).toBe('SEARCH_UNAVAILABLE')
    expect(await status('spare')).toMatchObject({ backlog: 0, rowCount: 1, lastError: undefined })
    await query(AGE_ENTRIES)
    const blocked = await status()
    expect(blocked).toMatchObject({
      backlog: 1,
      rejectedRows: 0,
      lastError: { message: expect.stringMatching(/blocked/) },
    })
    expect(blocked.oldestPendingMs).toBeGreaterThanOrEqual(60_000)
    expect(await codeOf(mirrored(store, {}))).toBe('INDEX_STALE')

    await engineRequest('PUT', settings, { 'blocks.write': false })
    expect(await mirrored(store, {})).toEqual({ 1: 'a' })
  })

  test('past its cap the outbox is emptied and stays so, with no engine anywhere, and the index is rebuilt later', async () => {
    const { store, repo, join, query, status } = await openNotes()
    const other = await join({ elasticsearch: undefined })
    await repo.putRow({ id: 1, text: 'a' })
    await query('update $.outbox set count = 1000000')
    await other.runJob('table-ttl')
    expect(await status()).toMatchObject({ phase: 'ready', backlog: 1_000_000 })
    await repo.putRow({ id: 2, text: 'b' })
    await other.runJob('table-ttl')
    await repo.putRow({ id: 3, text: 'c' })
    expect(await query('select from $.outbox')).toEqual([])
    expect(await status()).toMatchObject({ phase: 'pending' })
    expect(await mirrored(store, {})).toEqual({ 1: 'a', 2: 'b', 3: 'c' })
    expect(await engineIndexes(store.schema)).toHaveLength(1)
  })
})

describe.skipIf(cannotRun)('waiting for the mirror', () => {
  test('a consistent search waits only for the changes made before it, and only until its deadline', async () => {
    const { store, repo, joinThroughRelay, query, status } = await openNotes()
    const { relay, other } = await joinThroughRelay()
    await repo.putRow({ id: 1, text: 'before' })
    const bulk = relay.hold(/_bulk/)
    const searching = mirrored(other)
    await bulk.reached
    await repo.putRow({ id: 2, text: 'after' })
    bulk.release()
    expect(await searching).toEqual({ 1: 'before' })
    expect(await status()).toMatchObject({ backlog: 1 })

    // As a worker that was killed leaves it.
    await query('update $.mirrors set leased_until = extract(epoch from now()) * 1000 + 1500')
    expect(await codeOf(mirrored(store, { consistent: true, timeoutMs: 200 }))).toBe('INDEX_STALE')
    expect(await mirrored(store)).toEqual({ 1: 'before', 2: 'after' })
  })

  test('a plain search drains what nobody else does, and leaves a live worker its backlog', async () => {
    const { store, repo, query } = await openNotes()
    await mirrored(store)
    await repo.putRow({ id: 1, text: 'a' })
    await query(`${AGE_ENTRIES}; update $.mirrors set heartbeat_at = 9e12`)
    expect(await mirrored(store, {})).toEqual({})
    await query('update $.mirrors set heartbeat_at = 0')
    await outlastSearchLeases()
    expect(await mirrored(store, {})).toEqual({ 1: 'a' })
  })

  test('the worker outlives the loss of Postgres and of the engine, and writes never notice', async () => {
    const { repo, joinThroughRelay, status } = await openNotes()
    const database = await startRelay(postgres as string)
    const { relay } = await joinThroughRelay({ jobs: true, postgres: database.url })
    await eventually(async () => expect(await status()).toMatchObject({ attended: true }))
    relay.cut()
    await repo.putRow({ id: 1, text: 'a' })
    await eventually(async () =>
      expect(await status()).toMatchObject({ backlog: 1, lastError: { code: 'SEARCH_UNAVAILABLE' } }),
    )
    database.cut()
    await repo.putRow({ id: 2, text: 'b' })
    await sleep(300)
    relay.restore()
    database.restore()
    await eventually(async () =>
      expect(await status()).toMatchObject({ backlog: 0, rowCount: 2, lastError: undefined }),
    )
  })

  test('a worker that hangs on a bulk request has no heartbeat, and does not keep its store from closing', async () => {
    const { repo, joinThroughRelay, query, status } = await openNotes()
    await repo.putRow({ id: 1, text: 'a' })
    await query('update $.mirrors set leased_until = 9e12')
    const { relay, other } = await joinThroughRelay({ jobs: true })
    const bulk = relay.hold(/_bulk/)
    await query('update $.mirrors set leased_until = 0')
    await bulk.reached
    // Long enough for the worker's other tasks to have come round.
    await sleep(1000)
    expect(await status()).toMatchObject({ backlog: 1, attended: false, heartbeatAt: undefined })
    relay.halfOpen()
    await other.close()
    expect(await query('select leased_until, error from $.mirrors')).toEqual([['0', null]])
  })
})
