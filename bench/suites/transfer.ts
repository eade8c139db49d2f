// File import and a live migration against putRows, the memory that they take, and what a change stream costs writers.
import { execFile } from 'node:child_process'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { serve } from '../../src/endpoint/index.js'
import { connect, defineTable, type Store } from '../../src/index.js'
import {
  copyTables,
  cutOver,
  exportFile,
  type ImportOptions,
  importFile,
  type MigrationOptions,
  verifyTables,
} from '../../src/transfer/index.js'
import { type Bench, describeRates, timed } from '../harness.js'
import { keyOf, load, type Order, order, orderColumns, orderKey, ordersTable, scattered } from '../orders.js'

const COLUMNS = Object.keys(order(0))
const csvLine = (row: Order): string =>
  Object.values(row)
    .map((value) => (String(value).includes(',') ? `"${value}"` : value))
    .join(',')
const cliLine = ({ shop, id, ...cells }: Order): string =>
  JSON.stringify({
    PK: { Values: [shop, id] },
    Attr: { Values: Object.entries(cells).map(([C, V]) => ({ C, V, TS: 1_767_225_600_000 })) },
  })

export default async function transfer(bench: Bench): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'cellstore-bench-'))
  bench.defer(() => rm(folder, { recursive: true }))
  if (bench.wants('Import')) await importSpeed(bench, folder)
  if (bench.wants('Memory')) await memory(bench, folder)
  if (bench.wants('Stream')) await streamCost(bench)
  if (bench.wants('Live')) await liveSpeed(bench)
}

async function importSpeed(bench: Bench, folder: string): Promise<void> {
  const size = bench.rows(100_000)
  const store = await bench.store()
  const orders = ordersTable()
  const repo = store.repository(orders)
  const path = (name: string): string => join(folder, name)
  const putRows = (): Promise<void> => load(size, (batch) => repo.putRows(batch))
  await store.sync([orders])
  await putRows()
  await exportFile(store, 'orders', path('own'))
  await writeFile(path('csv'), lines(size, csvLine, COLUMNS.join(',')))
  await writeFile(path('cli'), lines(size, cliLine))
  await writeFile(path('datax'), lines(size, csvLine))

  const from = (name: string, options?: ImportOptions) => async (): Promise<void> => {
    const { imported } = await importFile(store, 'orders', path(name), options)
    if (imported !== size) throw new Error(`Only ${imported} of ${size} rows were imported from ${name}.`)
  }
  const contenders = {
    putRows,
    'JSON lines': from('own'),
    CSV: from('csv'),
    'Tablestore CLI': from('cli'),
    DataX: from('datax', { format: 'datax', fileFormat: 'csv', columns: COLUMNS }),
  }
  const { putRows: peer, ...rates } = await bench.compare(contenders, async (work) => {
    await store.deleteTable('orders')
    await store.sync([orders])
    return (size * 1000) / (await timed(work))
  })
  for (const [name, rate] of Object.entries(rates)) {
    const detail = describeRates({ import: rate, putRows: peer }, ' rows/s')
    bench.report({ name: `Import, ${name}`, detail, ratio: rate / peer, atLeast: 0.7 })
  }
}

async function memory(bench: Bench, folder: string): Promise<void> {
  const store = await bench.store()
  const peaks = { import: {} as Record<string, number>, export: {} as Record<string, number> }
  for (const size of [bench.rows(100_000), bench.rows(1_000_000)]) {
    const table = `orders_${size}`
    const path = join(folder, `${table}.csv`)
    await store.sync([ordersTable(table)])
    await writeFile(path, lines(size, csvLine, COLUMNS.join(',')))
    for (const work of ['import', 'export'] as const) {
      const args = [
        fileURLToPath(import.meta.url),
        work,
        store.schema,
        table,
        work === 'import' ? path : `${path}.jsonl`,
      ]
      const env = { ...process.env, DATABASE_URL: bench.settings.postgres }
      const { stdout } = await promisify(execFile)(process.execPath, args, { env })
      peaks[work][`${size.toLocaleString('en-US')} rows:`] = Number(stdout)
    }
  }
  for (const [work, peak] of Object.entries(peaks)) {
    const [small, large] = Object.values(peak) as [number, number]
    bench.report({ name: `Memory, ${work}`, detail: describeRates(peak, ' MB'), ratio: large / small, atMost: 1.25 })
  }
}

async function streamCost(bench: Bench): Promise<void> {
  const size = bench.rows(50_000)
  const store = await bench.store()
  const open = async (name: string, stream: boolean) => {
    const table = defineTable(name, { key: orderKey, columns: orderColumns, stream })
    await store.sync([table])
    await load(size, (batch) => store.repository(table).putRows(batch))
    return store.repository(table)
  }
  const [on, off] = [await open('streamed', true), await open('plain', false)]
  const some = (count: number): number => scattered(count, size)
  const works: Record<string, (repo: typeof on, count: number) => Promise<unknown>> = {
    put: (repo, count) => repo.putRow(order(some(count))),
    update: (repo, count) => repo.updateRow(keyOf(some(count)), { set: { status: `status ${count % 10}` } }),
    putRows: (repo, count) => repo.putRows(Array.from({ length: 2000 }, (_, at) => order(some(count * 2000 + at)))),
  }
  for (const [name, work] of Object.entries(works)) {
    for (const callers of name === 'putRows' ? [1] : [1, 64]) {
      const rates = await bench.race(callers, { on: (count) => work(on, count), off: (count) => work(off, count) })
      const ratio = rates.on / rates.off
      bench.report({ name: `Stream, ${name}, ${callers} at once`, detail: describeRates(rates), ratio, atLeast: 0.7 })
    }
  }
}

/** The endpoint that stands in for Tablestore shares this process, so each figure includes the work of both sides. */
async function liveSpeed(bench: Bench): Promise<void> {
  const size = bench.rows(100_000)
  const [source, store] = [await bench.store(), await bench.store()]
  const orders = defineTable('orders', { key: orderKey, columns: orderColumns })
  const putRows = (): Promise<void> => load(size, (batch) => source.repository(orders).putRows(batch))
  const rateOf = async (work: () => Promise<unknown>): Promise<number> => (size * 1000) / (await timed(work))
  await source.sync([orders])
  const peer = await rateOf(putRows)
  await source.updateTable('orders', { stream: true })
  const options = await standIn(bench, source)
  const copy = await rateOf(() => copyTables(store, options))
  await putRows()
  const follow = await rateOf(() => cutOver(store, { ...options, quietMs: 0 }))
  const verify = await rateOf(async () => {
    if (!(await verifyTables(store, options)).ok) throw new Error('The copy differs from its source.')
  })
  for (const [name, rate] of Object.entries({ copy, follow, verify })) {
    bench.report({
      name: `Live, ${name}`,
      detail: describeRates({ [name]: rate, putRows: peer }, ' rows/s'),
      ratio: rate / peer,
    })
  }
}

async function standIn(bench: Bench, source: Store): Promise<MigrationOptions> {
  const endpoint = await serve(source)
  bench.defer(() => endpoint.close())
  const { accessKeyId, accessKeySecret } = endpoint.keys[0]
  return { tablestore: { endpoint: endpoint.url, instance: 'bench', accessKeyId, accessKeySecret } }
}

function* lines(rows: number, toLine: (row: Order) => string, header?: string): Generator<string> {
  if (header) yield `${header}\n`
  for (let start = 0; start < rows; start += 1000) {
    yield Array.from({ length: Math.min(1000, rows - start) }, (_, at) => `${toLine(order(start + at))}\n`).join('')
  }
}

// Run as a program, this file does one import or export and prints its peak memory in MB.
if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [work, schema, table, path] = process.argv.slice(2) as [string, string, string, string]
  const store = await connect({ postgres: process.env.DATABASE_URL, schema, jobs: false })
  await (work === 'import' ? importFile : exportFile)(store, table, path)
  await store.close()
  console.log(process.resourceUsage().maxRSS / 1024)
}
