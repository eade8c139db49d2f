import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { json } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test } from 'vitest'
import { IndexSearch } from '../../src/engine/search/index-search.js'
import { col, days, defineTable } from '../../src/index.js'
import { elasticsearch, openSearchStore, useSearchStore } from '../support/search.js'
import { codeOf, collect, DAY, T0, uniqueName } from '../support/stores.js'

const notes = (spec = {}, index = {}) =>
  defineTable(uniqueName(), {
    key: { id: col.integer() },
    columns: { text: col.string(), size: col.integer() },
    searchIndexes: { main: { fields: { text: 'text', size: 'long' }, ...index } },
    ...spec,
  })
const upTo = (count: number) => Array.from({ length: count }, (_, id) => ({ id, size: id }))
const idsOf = (rows) => rows.map(({ id }) => id).sort((a, b) => a - b)

describe.skipIf(!elasticsearch)('search over time', () => {
  const fixture = useSearchStore()

  test('the main example', async () => {
    const orders = defineTable('orders', {
      key: { shop: col.string(), id: col.integer() },
      columns: { status: col.string(), note: col.string(), total: col.double(), qty: col.integer() },
      timeToLive: days(30),
      maxVersions: 3,
      updateFullRow: true,
      searchIndexes: {
        recent: { timeToLive: days(7), fields: { status: 'keyword', note: 'text', total: 'double', qty: 'long' } },
      },
    })
    const repo = await fixture.create(orders)
    const key = { shop: 's1', id: 7 }
    const options = { where: { note: { match: 'gift' } }, total: true, limit: 20, consistent: true }
    await repo.putRow({ ...key, status: 'paid', note: 'gift wrap' })
    await repo.updateRow(key, { set: { status: 'sent' }, increment: { qty: 1 } }, { if: { status: 'paid' } })
    expect(await repo.search('recent', options)).toMatchObject({
      rows: [{ ...key, status: 'sent', note: 'gift wrap', qty: 1 }],
      total: 1,
    })
    await repo.deleteRow(key)
    expect(await repo.search('recent', options)).toMatchObject({ rows: [], total: 0 })
  })

  test('R12: an expired row or cell is gone at once, with no job run', async () => {
    const repo = await fixture.create(notes({ timeToLive: days(1), allowUpdate: false }))
    await repo.putRow({ id: 1, text: 'secret', size: 1 }, { version: T0 - 5000 })
    await repo.putRow({ id: 2, text: 'secret', size: 2 }, { versions: { text: T0 - 5000 } })
    const aggregations = { sum: { sum: 'size' }, top: { topRows: 5 } }
    const options = { where: { text: { match: 'secret' } }, total: true, highlight: { text: true }, aggregations }
    fixture.now = T0 + DAY - 4001
    expect(await repo.search('main', { ...options, consistent: true })).toMatchObject({
      total: 2,
      aggregations: { sum: 3 },
    })

    fixture.now += 1
    const row = { id: 2, size: 2 }
    expect(await repo.search('main', { ...options, where: { $prefer: [options.where] } })).toEqual({
      rows: [row],
      hits: [{ row, highlights: {}, innerHits: {} }],
      total: 1,
      aggregations: { sum: 2, top: [row] },
    })
    expect(await collect(repo.parallelScan('main'))).toEqual([row])
    expect(await repo.search('main', { ...options, consistent: true })).toMatchObject({ rows: [], total: 0 })
  })

  test('R1: searches that never pause obey a change by another process as soon as it returns', async () => {
    const other = await openSearchStore({ schema: fixture.schema, clock: () => fixture.now })
    const table = notes({ timeToLive: days(3), allowUpdate: false }, { timeToLive: days(1) })
    const repo = await fixture.create(table)
    await repo.putRow({ id: 1 })
    await repo.search('main', { consistent: true })
    const count = () =>
      repo.search('main', { total: true, limit: 0 }).then(
        ({ total }) => total,
        ({ code }) => code,
      )
    let busy = true
    const traffic = Array.from({ length: 2 }, async () => {
      while (busy) await count()
    })
    fixture.now += 2 * DAY
    const seen = [await count()]
    await other.updateTable(table.name, { timeToLive: days(1) })
    seen.push(await count())
    await other.deleteSearchIndex(table.name, 'main')
    seen.push(await count())
    busy = false
    await Promise.all(traffic)
    expect(seen).toEqual([1, 0, 'INDEX_NOT_FOUND'])
  })

  test('a rebuild keeps cursors and scans going, and ends snapshots', async () => {
    const table = notes({}, { presort: [{ size: 'desc' }] })
    const repo = await fixture.create(table)
    await repo.putRows(upTo(300))
    const { rows, cursor } = await repo.search('main', { limit: 2, consistent: true })
    expect(rows.map(({ id }) => id)).toEqual([299, 298])
    const [live, frozen] = [false, true].map((snapshot) => repo.parallelScan('main', { parallel: 1, snapshot }))
    const [first] = await Promise.all([live.next(), frozen.next()])
    const scan = new IndexSearch(fixture.store.engine, table.name, 'main')
    const { session } = await scan.openSession()

    await fixture.store.rebuildSearchIndex(table.name, 'main')
    expect((await repo.search('main', { limit: 1, cursor })).rows).toEqual([{ id: 297, size: 297 }])
    expect(idsOf([first.value, ...(await collect(live))])).toEqual(idsOf(upTo(300)))
    expect(await codeOf(scan.scan({ session }))).toBe('SCAN_EXPIRED')
    await frozen.return()

    await fixture.store.updateSearchIndex(table.name, 'main', { fields: { id: 'long' } })
    expect((await repo.search('main', { where: { id: 5 } })).rows).toEqual([{ id: 5, size: 5 }])
    expect(await codeOf(repo.search('main', { cursor }))).toBe('INVALID_CURSOR')
  })

  test('a snapshot sees no later write, and a closed one is refused', async () => {
    const table = notes()
    const repo = await fixture.create(table)
    await repo.putRows(upTo(2300))
    const scan = repo.parallelScan('main', { snapshot: true, consistent: true, parallel: 1 })
    const first = await scan.next()
    await repo.putRows(upTo(2400).map(({ id }) => ({ id, size: -1 })))
    await repo.search('main', { consistent: true })
    expect([first.value, ...(await collect(scan))].sort((a, b) => a.id - b.id)).toEqual(upTo(2300))

    const index = new IndexSearch(fixture.store.engine, table.name, 'main')
    const { session } = await index.openSession()
    const { token } = await index.scan({ session, limit: 1 })
    await index.closeSession(session)
    await index.closeSession(session)
    expect(await codeOf(index.scan({ token }))).toBe('SCAN_EXPIRED')

    const controller = new AbortController()
    const stopped = repo.parallelScan('main', { signal: controller.signal })
    await stopped.next()
    controller.abort()
    expect(await codeOf(stopped.next())).toBe('ABORTED')
  })
})

/** Passes requests on to the engine, and lets `edit` change its answers to searches. */
async function startEditor(edit: (answer: object) => object) {
  const url = new URL(elasticsearch as string)
  const { hostname, port } = url
  const server = createServer((incoming, outgoing) => {
    const { method, headers, url: path } = incoming
    const onAnswer = async (answer) => {
      const body = await json(answer)
      outgoing.writeHead(answer.statusCode, { 'content-type': 'application/json' })
      outgoing.end(JSON.stringify(body.hits?.hits.some((hit) => hit.sort) ? edit(body) : body))
    }
    incoming.pipe(request({ hostname, port, method, path, headers }, onAnswer))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  url.host = `127.0.0.1:${server.address().port}`
  return url.href
}

test.skipIf(!elasticsearch)('a partial result is an error', async () => {
  let damage = {}
  const store = await openSearchStore({ elasticsearch: await startEditor((answer) => ({ ...answer, ...damage })) })
  const table = notes()
  await store.sync([table])
  const repo = store.repository(table)
  await repo.putRow({ id: 1 })
  expect((await repo.search('main', { consistent: true })).rows).toEqual([{ id: 1 }])
  for (damage of [
    { timed_out: true },
    { _shards: { total: 2, successful: 1, failed: 1 } },
    { _shards: { total: 2, successful: 1, failed: 0 } },
  ]) {
    await expect(repo.search('main')).rejects.toMatchObject({ code: 'SEARCH_INCOMPLETE', retryable: true })
    expect(await codeOf(collect(repo.parallelScan('main')))).toBe('SEARCH_INCOMPLETE')
  }
})
