import { readdir, readFile, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { col, days } from '../../../src/index.js'
import { exportFile, importFile } from '../../../src/transfer/index.js'
import { codeOf, collect, DAY, T0 } from '../../support/stores.js'
import { useFiles } from './support.js'

const { fixture, create } = useFiles()

const awkward = fc.constantFrom(...'\'"=+-@,; \t\r\n\0\x01\x1a\ufeff\ufffd＝😀a1', 'shop', 'null')
const text = fc.oneof(fc.string({ unit: awkward, maxLength: 4 }), fc.string({ unit: 'grapheme', maxLength: 8 }))
const int64 = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-9n, 10n ** 13n))
const double = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constantFrom(-0, 1.234, 5))
const bytes = fc.uint8Array({ maxLength: 5 })
const value = fc.oneof(text, int64, double, fc.boolean(), bytes)
const versions = (of) =>
  fc.uniqueArray(fc.record({ version: fc.integer({ min: T0 - 9999, max: T0 }), value: of }), {
    selector: ({ version }) => version,
    minLength: 1,
    maxLength: 3,
  })
const types = { qty: int64, total: double, gift: fc.boolean(), due: int64, scan: bytes, note: value, Note: value }
const columns = Object.fromEntries(Object.entries(types).map(([name, of]) => [name, versions(of)]))
const row = fc.tuple(fc.record({ shop: text, id: int64 }), fc.record(columns, { requiredKeys: [] }))

async function copy(from, to, file: string) {
  const path = join(from.folder, file)
  const exported = await exportFile(fixture.store, from.name, path)
  const notes = exported.rows === 0 ? ['The file holds no rows.'] : []
  expect(exported.bytes).toBe((await stat(path)).size)
  expect(await importFile(fixture.store, to.name, path)).toMatchObject({ ok: true, rejects: [], notes })
  return { ...exported, text: await readFile(path, 'utf8') }
}

test('any table comes back: exactly from JSON lines, and its newest values from CSV', async () => {
  const [source, exact, newest] = [await create(), await create(), await create()]
  const table = fixture.store.table(source.name)
  const rows = fc.sample(row, { seed: 7, numRuns: 1500 })
  await Promise.all(rows.map(([key, cells]) => table.putVersions(key, { ...cells })))
  // Far outside the window in which a write may carry these versions.
  fixture.now += 100 * DAY
  const stored = await source.history()
  expect((await copy(source, exact, 'out.jsonl')).rows).toBe(stored.length)
  expect(await exact.history()).toEqual(stored)

  const csv = await copy(source, newest, 'out.csv')
  expect(await collect(fixture.store.table(newest.name).getRange())).toEqual(await collect(table.getRange()))
  const fields = parse(csv.text, { bom: true, record_delimiter: '\r\n' }).flat()
  expect(fields.filter((field) => /^([\t\r]|\s*[=+\-@＝])/.test(field) && !Number.isFinite(Number(field)))).toEqual([])
})

test('the files are as documented', async () => {
  const [source, target] = [await create(), await create()]
  const due = new Date('2026-01-31T08:00:00Z')
  await source.repo.putRow({ shop: 's1', id: 7n, qty: 2n ** 60n, total: -2, due, note: '=1+1', extra: '' })
  expect((await copy(source, target, 'out.csv')).text).toBe(
    `\ufeffshop,id,qty,total,gift,due,scan,note,extra:string\r\ns1,7,${2n ** 60n},-2,,2026-01-31T08:00:00.000Z,,'=1+1,'\r\n`,
  )
  const line = JSON.parse((await copy(source, target, 'out.jsonl')).text)
  expect(line.key).toEqual({ shop: 's1', id: 7 })
  expect(line.cells).toContainEqual(['qty', T0, { i: '1152921504606846976' }])
  expect(line.cells).toContainEqual(['total', T0, { d: '-2' }])
})

test('rows that look like a header or an empty line survive CSV', async () => {
  for (const key of [{ a: col.string() }, { a: col.string(), b: col.string() }]) {
    const spec = { key, columns: {} }
    const [source, target] = [await create(spec), await create(spec)]
    await source.repo.putRows(['a', '', ' ', '\x1a', '\n'].map((a) => ({ a, ...(key.b && { b: a && 'b' }) })))
    await copy(source, target, 'out.csv')
    expect(await target.rows()).toEqual(await source.rows())
  }
})

test('no TTL restarts, not even that of a row with only its key; expired cells are counted', async () => {
  const spec = { timeToLive: days(10) }
  const [source, target, late] = [await create(spec), await create(spec), await create(spec)]
  await source.repo.putRows([
    { shop: 'bare', id: 1n },
    { shop: 'full', id: 1n, qty: 1n, note: 'x' },
  ])
  fixture.now += 10 * DAY
  await copy(source, target, 'out.jsonl')
  expect(await target.rows()).toHaveLength(2)
  fixture.now += 1000
  expect(await target.rows()).toEqual([])
  expect(await importFile(fixture.store, late.name, join(source.folder, 'out.jsonl'))).toMatchObject({
    expiredCells: 2,
  })
  expect(await late.rows()).toEqual([])
})

test('auto-increment keys are kept, and new ones come after them', async () => {
  const spec = { key: { shop: col.string(), id: col.bigint().autoIncrement() } }
  const [source, target] = [await create(spec), await create(spec)]
  await source.repo.putRow({ shop: 's', id: 2n ** 60n })
  await copy(source, target, 'out.jsonl')
  expect(await target.load('shop,qty\ns,1\ns,2\n')).toMatchObject({ imported: 2 })
  const [kept, first, second] = await target.rows()
  expect([kept.id, first.qty, second.qty]).toEqual([2n ** 60n, 1n, 2n])
  expect((await target.load('shop,id\nt,\nt,1\n')).rejects).toMatchObject([{ line: 3, code: 'INVALID_KEY' }])
})

test('a row too wide or too large for one write is restored, whatever the update options', async () => {
  const [source, target] = [await create(), await create({ allowUpdate: false })]
  const key = { shop: 's', id: 1n }
  for (let part = 0; part < 3; part++) {
    const set = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`c${part}_${at}`, true]))
    await source.repo.updateRow(key, { set: { ...set, [`large${part}`]: 'x'.repeat(2 ** 21), note: `${part}` } })
  }
  const { text } = await copy(source, target, 'out.jsonl')
  expect(text).toContain('"continued":true')
  expect(await target.history()).toEqual(await source.history())
})

test('an empty table gives a file that imports as nothing', async () => {
  const table = await create()
  for (const file of ['out.jsonl', 'out.csv']) expect((await copy(table, table, file)).rows).toBe(0)
})

test('an export that fails leaves the old file, and nothing else', async () => {
  const { name, repo, folder } = await create()
  await repo.putRows(Array.from({ length: 300 }, (_, id) => ({ shop: 's', id: BigInt(id) })))
  const path = join(folder, 'out.jsonl')
  await writeFile(path, 'old')
  const stop = new AbortController()
  const options = { signal: stop.signal, onProgress: () => stop.abort() }
  expect(await codeOf(exportFile(fixture.store, name, path, options))).toBe('ABORTED')
  expect(await codeOf(exportFile(fixture.store, 'missing', path))).toBe('TABLE_NOT_FOUND')
  expect(await codeOf(exportFile(fixture.store, name, folder))).toBe('INVALID_FILE')
  expect(await codeOf(exportFile(fixture.store, name, join(folder, 'no', 'out.csv')))).toBe('INVALID_FILE')
  expect([await readdir(folder), await readFile(path, 'utf8')]).toEqual([['out.jsonl'], 'old'])
})
