import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { refTo } from '../../../src/engine/rows/access.js'
import { defineTable } from '../../../src/index.js'
import { copyTables, cutOver, followTables, importFile, verifyTables } from '../../../src/transfer/index.js'
import { codeOf, uniqueName } from '../../support/stores.js'
import { scratchFolder } from '../files/support.js'
import { refusal } from './stand-in.js'
import { SPEC, useMigration } from './support.js'

const open = useMigration()
const key = { shop: 'a', id: 1n }
const HOUR = 3_600_000

test('replaying over a later copy loses no version', async () => {
  const { store, options, source, target, catchUp, restartStream } = await open({ maxVersions: 2 })
  const base = Date.now()
  const set = (n: number) => source.updateRow(key, { set: { n } }, { version: base + n })
  await set(1)
  await restartStream()
  await set(2)
  await source.updateRow(key, { removeVersions: { n: [base + 2] } })
  await set(3)
  await copyTables(store, options)
  expect(await catchUp()).toMatchObject({ changes: 3 })
  expect((await target.getVersions(key)).n.map(({ value }) => value)).toEqual([3, 1])
})

test('a shard is read only after its parents, also when its children are listed late', async () => {
  const { store, options, source, target, standIn, name, catchUp } = await open()
  const write = async (text: string) => {
    for (const n of [1, 2, 3]) await source.putRows([0, 1].map((id) => ({ shop: 'a', id, text: `${text} ${n}` })))
  }
  await write('before the copy')
  await standIn.reshard(name, ['root'], { even: [0, 2], odd: [1, 3] })
  await copyTables(store, options)
  await write('split')
  await standIn.reshard(name, ['even', 'odd'], { merged: [0, 1, 2, 3] })
  await source.putRow({ ...key, text: 'merged' })
  const late = standIn.shardsOf(name).pop()
  let lists = 0
  standIn.pageChanges = 2
  standIn.before = (operation) => operation === 'ListStream' && ++lists === 4 && standIn.shardsOf(name).push(late)
  expect(await catchUp()).toMatchObject({ changes: 13 })
  expect(await target.getRow(key)).toMatchObject({ text: 'merged' })
  expect(await target.getRow({ ...key, id: 0 })).toMatchObject({ text: 'split 3' })
})

test('lag is shown and warned of, and a gap in the stream is never passed over', async () => {
  const { store, options, source, standIn, name, warnings, catchUp, restartStream } = await open()
  await copyTables(store, options)
  await source.putRows([1, 2, 3].map((id) => ({ shop: 'a', id })))
  Object.assign(standIn, { aheadMs: 13 * HOUR, pageChanges: 1 })
  const lags: number[] = []
  const stop = new AbortController()
  const onProgress = ({ lagMs, caughtUp }) => lags.push(Math.round(lagMs / HOUR)) && caughtUp && stop.abort()
  expect(await codeOf(followTables(store, { ...options, onProgress, signal: stop.signal }))).toBe('ABORTED')
  expect(lags).toEqual([13, 13, 13, 0])
  expect(warnings).toEqual([expect.stringMatching(/is 7\d\d minutes behind, and its stream keeps changes for 1440/)])

  standIn.before = (operation) =>
    operation === 'GetStreamRecord' && Promise.reject(refusal(400, 'OTSTrimmedDataAccess'))
  await expect(catchUp()).rejects.toMatchObject({
    code: 'STREAM_TRIMMED',
    message: expect.stringContaining('copy it again'),
  })
  standIn.before = undefined
  await standIn.reshard(name, ['root'], { child: [0, 1, 2, 3] })
  standIn.aheadMs = 38 * HOUR
  expect(await codeOf(catchUp())).toBe('STREAM_TRIMMED')
  standIn.aheadMs = 0
  await restartStream()
  expect(await codeOf(cutOver(store, options))).toBe('STREAM_TRIMMED')
  expect(await cutOver(store, { ...options, force: true })).toEqual({ tables: [name] })
})

test('until the cutover only the newest follower writes, and after it none does', async () => {
  const { store, options, source, target, name, catchUp } = await open()
  await copyTables(store, options)
  const stale = await store.engine.catalog.load(name)
  const staleWrite = () =>
    codeOf(
      store.engine.rows.write(refTo(stale), {
        kind: 'delete',
        key: ['a', 1n],
        cells: [],
        restore: { lease: stale.lease },
      }),
    )
  expect(await staleWrite()).toBe('ok')
  await source.putRow(key)
  await catchUp()
  expect(await staleWrite()).toBe('CONDITION_FAILED')
  const path = join(await scratchFolder(), 'rows.csv')
  await writeFile(path, 'shop,id\nb,2\n')
  await store.sync([defineTable(name, SPEC)])
  const writes = () => [
    target.putRow(key),
    store.transaction((tx) => tx.table(name).deleteRow(key)),
    importFile(store, name, path),
  ]
  expect(await Promise.all(writes().map(codeOf))).toEqual(Array(3).fill('TABLE_READ_ONLY'))

  expect(await codeOf(catchUp({ back: true }))).toBe('INVALID_ARGUMENT')
  expect(await cutOver(store, { ...options, quietMs: 0 })).toEqual({ tables: [name] })
  expect(await cutOver(store, options)).toEqual({ tables: [] })
  expect(await Promise.all(writes().map(codeOf))).toEqual(Array(3).fill('ok'))
  expect(await staleWrite()).toBe('CONDITION_FAILED')
  expect(await codeOf(catchUp())).toBe('INVALID_ARGUMENT')
})

test('a follower stands by for a newer one, goes on after it, and ends with the cutover', async () => {
  const { store, options, source, target, warnings } = await open()
  const eventually = (check) => vi.waitFor(check, { timeout: 30_000 })
  await copyTables(store, options)
  const onProgress = vi.fn()
  const older = followTables(store, { ...options, onProgress })
  await eventually(() => expect(onProgress).toHaveBeenCalled())
  const stop = new AbortController()
  const newer = codeOf(followTables(store, { ...options, signal: stop.signal }))
  await eventually(() => expect(warnings).toEqual([expect.stringContaining('stands by')]))
  stop.abort()
  expect(await newer).toBe('ABORTED')
  await source.putRow(key)
  await eventually(async () => expect(await target.getRow(key)).toEqual(key))
  await cutOver(store, { ...options, quietMs: 0 })
  await older
})

test('one table that is still written keeps all from being cut over', async () => {
  const { store, options, source, standIn, name } = await open()
  const quiet = uniqueName()
  await standIn.store.sync([defineTable(quiet, SPEC)])
  const both = { ...options, tables: [quiet, name] }
  await copyTables(store, both)
  standIn.before = (operation) => operation === 'GetStreamRecord' && source.putRow(key)
  expect(await codeOf(cutOver(store, both))).toBe('CONSENT_REQUIRED')
  // Writes that come faster than they are read.
  standIn.pageChanges = 1
  expect(await codeOf(cutOver(store, { ...both, quietMs: 0 }))).toBe('CONSENT_REQUIRED')
  expect(await codeOf(store.table(quiet).putRow(key))).toBe('TABLE_READ_ONLY')
})

test('a table whose versions Tablestore picks goes back by value, and can come again', async () => {
  const { store, options, source, target, both, catchUp } = await open({ updateFullRow: true })
  await copyTables(store, options)
  await source.putRow({ ...key, a: 1, b: 1 })
  await source.updateRow(key, { set: { a: 2 } })
  await cutOver(store, { ...options, quietMs: 0 })
  const [theirs, ours] = await both()
  expect(ours).toEqual(theirs)

  await target.updateRow(key, { set: { a: 3 }, remove: ['b'] })
  await target.putRow({ shop: 'b', id: 2, a: 1 })
  await cutOver(store, { ...options, back: true })
  expect(await source.getRow(key)).toEqual({ ...key, a: 3 })
  expect(await verifyTables(store, options)).toMatchObject({ ok: true, tables: [{ rows: 2, valuesOnly: true }] })
  await source.deleteRow(key)
  await catchUp()
  expect(await target.getRow(key)).toBeUndefined()
})

test('on the way back, going on after a failure loses no version', async () => {
  const { store, options, target, standIn, both, catchUp } = await open({ maxVersions: 2 })
  await copyTables(store, options)
  await cutOver(store, { ...options, quietMs: 0 })
  const base = Date.now()
  const set = (n: number) => target.updateRow(key, { set: { n } }, { version: base + n })
  await set(1)
  await catchUp({ back: true })
  await set(2)
  await target.updateRow(key, { removeVersions: { n: [base + 2] } })
  await set(3)
  let writes = 0
  standIn.edit = (operation) => {
    if (operation === 'BatchWriteRow' && ++writes === 3) throw refusal(403, 'OTSNoPermissionAccess')
  }
  expect(await codeOf(catchUp({ back: true }))).toBe('REMOTE_FAILED')
  await catchUp({ back: true })
  const [theirs, ours] = await both()
  expect(theirs).toEqual(ours)
})

test('an imported row that is larger than one write goes back whole', async () => {
  const { store, name, options, both } = await open()
  await copyTables(store, options)
  await cutOver(store, { ...options, quietMs: 0 })
  const cells = (count: number, value: string) =>
    Array.from({ length: count }, (_, at) => [`c${at}`, Date.now(), value])
  const lines = [
    { key: { shop: 'wide', id: 1 }, cells: cells(2500, 'x') },
    { key: { shop: 'large', id: 1 }, cells: cells(3, 'x'.repeat(1_500_000)) },
  ]
  const path = join(await scratchFolder(), 'rows.jsonl')
  await writeFile(path, lines.map((line) => JSON.stringify(line)).join('\n'))
  expect(await importFile(store, name, path)).toMatchObject({ imported: 2 })
  await cutOver(store, { ...options, back: true })
  const [theirs, ours] = await both()
  expect(theirs).toEqual(ours)
})

test('a way back that fails leaves the table writable here', async () => {
  const { store, options, target, standIn } = await open()
  await copyTables(store, options)
  await cutOver(store, { ...options, quietMs: 0 })
  let calls = 0
  // By the second description of the table, it has been made read-only.
  standIn.before = async (operation) => {
    if (operation !== 'DescribeTable' || ++calls < 2) return
    await vi.waitFor(async () => expect(await codeOf(target.putRow(key))).toBe('TABLE_READ_ONLY'))
    throw refusal(403, 'OTSNoPermissionAccess')
  }
  await expect(cutOver(store, { ...options, back: true })).rejects.toThrow('OTSNoPermissionAccess')
  expect(await codeOf(target.putRow(key))).toBe('ok')
})
