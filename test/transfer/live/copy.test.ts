import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { GetRangeResponse } from '../../../src/endpoint/wire/messages/rows.js'
import { DescribeSearchIndexResponse, FIELD_TYPES } from '../../../src/endpoint/wire/messages/search-indexes.js'
import { readRows } from '../../../src/endpoint/wire/plain-buffer-reader.js'
import { writeRows } from '../../../src/endpoint/wire/plain-buffer-writer.js'
import { col, days, defineTable } from '../../../src/index.js'
import { copyTables, cutOver, planCopy, verifyTables } from '../../../src/transfer/index.js'
import { TableStore } from '../../support/endpoint.js'
import { codeOf, DAY } from '../../support/stores.js'
import { scratchFolder } from '../files/support.js'
import { refusal } from './stand-in.js'
import { SPEC, useMigration } from './support.js'

const open = useMigration()
const key = { shop: 'a', id: 1n }

test('every type and version arrives exactly, however old', async () => {
  const { store, options, source, target, both, standIn, name } = await open({
    key: { shop: col.binary(), id: col.bigint() },
    maxVersionOffset: days(90_000),
  })
  const shop = new Uint8Array([0, 255])
  const values = {
    least: -(2n ** 63n),
    most: 2n ** 63n - 1n,
    whole: 2,
    zero: -0,
    text: '\0é😀',
    none: '',
    no: false,
    shop2: shop,
  }
  await source.putRow({ shop, id: 2n ** 63n - 1n, ...values }, { version: 1e12 })
  await source.updateRow({ shop, id: 2n ** 63n - 1n }, { set: { whole: 2n } }, { version: 1e12 + 1 })
  await source.putRow({ shop: new Uint8Array(), id: -(2n ** 63n) })
  await standIn.store.updateTable(name, { maxVersionOffset: 60 })

  const { ok, tables } = await copyTables(store, options)
  expect([ok, tables[0]]).toMatchObject([true, { rows: 2, cells: 9, expiredCells: 0, refused: 0, leftBehind: [] }])
  const [theirs, ours] = await both()
  expect(ours).toEqual(theirs)
  expect((await target.getVersions({ shop, id: 2n ** 63n - 1n })).whole).toEqual([
    { version: 1e12 + 1, value: 2n },
    { version: 1e12, value: 2 },
  ])
})

test('cells that expire on the way are counted, and no TTL starts again', async () => {
  const { store, options, source, target, clock } = await open({ timeToLive: days(1) })
  await source.putRow({ ...key, old: 1, young: 2 }, { versions: { old: Date.now() - DAY + 600_000 } })
  clock.hereAheadMs = 1_200_000
  expect((await copyTables(store, options)).tables[0]).toMatchObject({ cells: 2, expiredCells: 1 })
  expect(await target.getRow(key)).toEqual({ ...key, young: 2 })
})

test('options and indexes carry over, and the written definition is the table', async () => {
  const searchIndexes = {
    recent: {
      timeToLive: days(7),
      fields: {
        status: 'keyword',
        note: { type: 'text', analyzer: { type: 'split', delimiter: "'\n" } },
        tags: { type: 'keyword', array: true },
        items: { type: 'nested', fields: { sku: 'keyword', qty: { type: 'long', array: false } } },
      },
      virtual: { words: { type: 'text', source: 'status' } },
      presort: [{ status: 'desc' }],
    },
  }
  const { store, options, source, standIn, name } = await open({
    key: { shop: col.string(), id: col.integer().autoIncrement() },
    columns: { status: col.string(), note: col.any(), tags: col.any(), items: col.any() },
    timeToLive: days(30),
    maxVersions: 1,
    allowUpdate: false,
    secondaryIndexes: { by_status: { key: ['status'] } },
    searchIndexes,
  })
  await source.putRow({ shop: 'a', status: 'paid', note: 7n, big: 2n ** 60n, mixed: 1, ['__proto__']: true })
  const { id } = await source.putRow({ shop: 'a', big: 1n, mixed: 1n })
  standIn.edit = (operation, answer) => {
    if (operation !== 'DescribeSearchIndex') return undefined
    const described = DescribeSearchIndexResponse.decode(answer)
    described.schema.fieldSchemas.push({ fieldName: 'shape', fieldType: FIELD_TYPES.vector })
    return DescribeSearchIndexResponse.encode(described)
  }

  const plan = await planCopy(store, options)
  expect(plan.tables[0].carried).toEqual(
    expect.arrayContaining(['Secondary indexes: by_status', 'Search indexes: recent']),
  )
  expect(plan.tables[0].leftBehind).toEqual([expect.stringContaining("Vector field 'shape'")])
  expect(await codeOf(store.describeTable(name))).toBe('TABLE_NOT_FOUND')
  const { definitions } = await copyTables(store, options)
  await cutOver(store, { ...options, quietMs: 0 })
  const [theirs, ours] = await Promise.all([standIn.store, store].map(({ engine }) => engine.catalog.load(name)))
  expect(ours).toMatchObject({ options: theirs.options, stream: { retention: days(1) } })
  expect(ours.searchIndexes).toMatchObject([{ timeToLive: days(7), layout: theirs.searchIndexes[0].layout }])
  expect((await store.table(name).putRow({ shop: 'a' })).id).toBeGreaterThan(id)

  for (const text of ['note: col.any()', 'big: col.bigint()', 'mixed: col.any()', 'id: col.integer().autoIncrement()'])
    expect(definitions).toContain(text)
  const path = join(await scratchFolder(), 'tables.mjs')
  const library = fileURLToPath(new URL('../../../src/index.ts', import.meta.url))
  await writeFile(path, definitions.replace("'cellstore'", JSON.stringify(library)))
  const definition = (await import(path))[`${name}Table`]
  const { changes, drift } = await store.sync([definition])
  expect([...drift, ...changes.filter(({ path }) => !path.includes('.columns.'))]).toEqual([])
  expect(changes.map(({ path }) => path)).toContain(`${name}.columns.__proto__`)
})

test('a copy that could lose or mix data is refused before anything is written', async () => {
  const { store, options, source, target, name, standIn } = await open({ stream: false })
  const blocker = async (more = {}) => {
    const { blocker } = (await planCopy(store, { ...options, ...more })).tables[0]
    if (blocker) expect(await codeOf(copyTables(store, { ...options, ...more }))).toBe(blocker.code)
    return blocker?.code
  }
  await source.putRow({ ...key, from: 'there' })
  expect(await blocker()).toBe('STREAM_NOT_ENABLED')
  await store.sync([defineTable(name, { ...SPEC, maxVersions: 2 })])
  expect(await blocker({ once: true })).toBe('INVALID_SCHEMA')
  await store.updateTable(name, { maxVersions: 3 })
  await target.putRow({ ...key, from: 'here' })
  expect(await blocker({ once: true })).toBe('TABLE_EXISTS')
  await target.deleteRow(key)

  await copyTables(store, { ...options, once: true })
  await target.updateRow(key, { set: { later: 'here' } })
  await copyTables(store, { ...options, once: true })
  expect(await target.getRow(key)).toEqual({ ...key, from: 'there', later: 'here' })
  expect(await blocker({ tablestore: { ...standIn.tablestore, instance: 'other' } })).toBe('INVALID_CONFIG')
  expect(await codeOf(copyTables(store, { ...options, tables: ['absent'] }))).toBe('TABLE_NOT_FOUND')
})

test('a row that cannot be held is named, counted and keeps the cutover waiting', async () => {
  const { store, options, source, standIn, warnings, restartStream } = await open()
  await source.putRows([
    { ...key, price: 1 },
    { shop: 'b', id: 2n },
  ])
  await restartStream()
  standIn.edit = (operation, answer) => {
    if (operation !== 'GetRange') return undefined
    const page = GetRangeResponse.decode(answer)
    const rows = readRows(page.rows).map((row) => ({
      ...row,
      cells: row.cells.map((cell) => ({ ...cell, column: 'price-2' })),
    }))
    return GetRangeResponse.encode({ ...page, rows: writeRows(rows) })
  }
  expect((await planCopy(store, options)).tables[0].leftBehind).toEqual([expect.stringContaining("'price-2'")])
  const refused = []
  const result = await copyTables(store, { ...options, onRefused: (row) => refused.push(row) })
  expect(result).toMatchObject({ ok: false, tables: [{ rows: 1, refused: 1 }] })
  expect(refused).toMatchObject([{ key, message: expect.stringContaining("'price-2'") }])
  expect(await codeOf(cutOver(store, { ...options, quietMs: 0 }))).toBe('CONSENT_REQUIRED')
  expect((await cutOver(store, { ...options, quietMs: 0, force: true })).tables).toHaveLength(1)
  expect(warnings).toEqual([expect.stringContaining('by force')])
})

test('a copy that gave up goes on where it stopped, in pages that fit the rate', async () => {
  const { store, options, source, standIn, both } = await open()
  await source.putRows(Array.from({ length: 40 }, (_, id) => ({ shop: 'a', id })))
  const paced = { ...options, rowsPerSecond: 1000, concurrency: 100, patienceMs: 100 }
  let pages = 0
  standIn.before = (operation) => {
    if (operation === 'GetRange' && ++pages > 3) throw refusal(403, 'OTSCapacityUnitExhausted')
  }
  await expect(copyTables(store, paced)).rejects.toMatchObject({ details: { remoteCode: 'OTSCapacityUnitExhausted' } })
  pages = 0
  standIn.before = (operation) => operation === 'GetRange' && pages++
  expect((await copyTables(store, paced)).tables[0].rows).toBe(40)
  expect(pages).toBe(1)
  const [theirs, ours] = await both()
  expect(ours).toEqual(theirs)
})

test('wrong settings fail at once, and no message shows a secret', async () => {
  const { store, options, standIn } = await open()
  const retries = TableStore.DefaultRetryPolicy.maxRetryTimes
  const failure = (more) =>
    planCopy(store, { tablestore: { ...standIn.tablestore, ...more } }).then(
      () => 'ok',
      ({ code, message }) => `${code} ${message}`,
    )
  expect(await failure({ accessKeySecret: 'wrong' })).toMatch(/^REMOTE_FAILED .*OTSAuthFailed: Signature mismatch/)
  expect(await failure({ endpoint: 'https://me:hunter2@127.0.0.1' })).toMatch(/^INVALID_CONFIG (?!.*hunter2)/)
  expect(await failure({ accessKeyId: undefined })).toMatch(/^INVALID_CONFIG .*accessKeyId/)
  standIn.before = (_, headers) => {
    throw refusal(403, 'OTSAuthFailed', `Signed: ${headers['x-ots-ststoken']}`)
  }
  expect(await failure({ securityToken: 'hunter2' })).toMatch(/Signed: \*\*\*$/)
  standIn.before = () => Promise.reject(new Error('hang up'))
  expect(await failure({})).toMatch(/^REMOTE_FAILED .*Check the endpoint/)
  expect(await codeOf(verifyTables(store, { ...options, rate: 5 }))).toBe('INVALID_ARGUMENT')
  expect(TableStore.DefaultRetryPolicy.maxRetryTimes).toBe(retries)
})
