// What a search index costs the write path, and how fast, how soon and in how much memory rows reach it.
import { setTimeout as sleep } from 'node:timers/promises'
import { createIndex, deleteIndex, refreshIndex, startRefreshing } from '../../src/elasticsearch/mirror/indexes.js'
import { DocumentReader } from '../../src/engine/mirror/documents.js'
import { type ConnectOptions, defineTable } from '../../src/index.js'
import { type Mirror, readMirrors } from '../../src/postgres/mirror/mirrors.js'
import { type Bench, describeRates, percentile, timed } from '../harness.js'
import { keyOf, load, order, orderColumns, orderKey, ordersTable, scattered } from '../orders.js'

const INDEX = { fields: { status: 'keyword', city: 'keyword', note: 'text', total: 'double', qty: 'long' } } as const
const indexed = defineTable('orders', { key: orderKey, columns: orderColumns, searchIndexes: { main: INDEX } })
const UNHURRIED = { timeoutMs: 3_600_000 }
const RAW_REQUESTS_IN_FLIGHT = 3
const WRITES_PER_SECOND = 2000

type Orders = Awaited<ReturnType<typeof open>>

export default async function mirror(bench: Bench): Promise<void> {
  if (!bench.settings.elasticsearch) return
  if (bench.wants('write')) await writePath(bench)
  if (bench.wants('lag')) await lag(bench)
  if (bench.wants('drain') || bench.wants('backfill')) await throughput(bench)
  if (bench.wants('memory')) await memory(bench)
}

/** An empty table with a built index. */
async function open(bench: Bench, options: ConnectOptions = {}) {
  const store = await bench.store({ elasticsearch: bench.settings.elasticsearch, ...options })
  await store.sync([indexed])
  bench.defer(() => store.deleteTable('orders', { cascade: true }))
  await store.drainSearchIndexes()
  return { store, repo: store.repository(indexed) }
}

/** Nobody drains meanwhile: that work can run on another machine, and is measured below. */
async function writePath(bench: Bench): Promise<void> {
  const { store, repo } = await open(bench)
  const plain = ordersTable('plain')
  await store.sync([plain])
  const rows = bench.rows(20_000)
  const repos = { indexed: repo, plain: store.repository(plain) }
  for (const each of Object.values(repos)) await load(rows, (batch) => each.putRows(batch))
  const writes = {
    putRow: (name: keyof typeof repos) => (count: number) => repos[name].putRow(order(scattered(count, rows))),
    updateRow: (name: keyof typeof repos) => (count: number) =>
      repos[name].updateRow(keyOf(scattered(count, rows)), { increment: { qty: 1 } }),
  }
  for (const [kind, write] of Object.entries(writes)) {
    for (const callers of [1, 64]) {
      const rates = await bench.race(callers, { indexed: write('indexed'), plain: write('plain') })
      bench.report({
        name: `${kind} with an index, ${callers} at a time, time against one without`,
        detail: describeRates(rates),
        ratio: rates.plain / rates.indexed,
        atMost: 1.2,
      })
    }
  }
}

/** From a write's return until a plain search finds it, for every twentieth write. */
async function lag(bench: Bench): Promise<void> {
  const { repo } = await open(bench, { jobs: true })
  const [warmUp, total] = [
    WRITES_PER_SECOND,
    WRITES_PER_SECOND * (1 + 3 * bench.settings.seconds * bench.settings.rounds),
  ]
  const waiting = new Map<number, number>()
  const lags: number[] = []
  let writing = true
  const write = async (): Promise<void> => {
    const start = performance.now()
    const writes: Promise<unknown>[] = []
    for (let id = 0; id < total; await sleep(2)) {
      for (const due = Math.min(total, ((performance.now() - start) * WRITES_PER_SECOND) / 1000); id < due; id++) {
        const probe = id >= warmUp && id % 20 === 0 ? id : undefined
        const written = repo.putRow({ ...order(id), qty: probe ?? -1 })
        writes.push(probe === undefined ? written : written.then(() => waiting.set(probe, performance.now())))
      }
    }
    await Promise.all(writes)
    writing = false
  }
  const watch = async (): Promise<void> => {
    for (; writing || waiting.size > 0; await sleep(20)) {
      const qty = [...waiting.keys()].slice(0, 1000)
      if (qty.length === 0) continue
      const { rows } = await repo.search('main', { where: { qty: { in: qty } }, columns: [], limit: qty.length })
      for (const { id } of rows) {
        lags.push(performance.now() - (waiting.get(id) as number))
        waiting.delete(id)
      }
    }
  }
  await Promise.all([write(), watch()])
  const [median, p99] = [percentile(lags, 50), percentile(lags, 99)]
  bench.report({
    name: 'Seconds until 99% of writes are searchable, at 2,000 writes/s',
    detail: describeRates({ median, p99 }, ' ms'),
    ratio: p99 / 1000,
    atMost: 1,
  })
}

async function throughput(bench: Bench): Promise<void> {
  const orders = await open(bench)
  const { store, repo } = orders
  const rows = bench.rows(60_000)
  const write = (): Promise<void> => load(rows, (batch) => repo.putRows(batch))
  await write()
  const requests = await bulkRequests(orders)
  const times = await bench.compare(
    {
      async drain() {
        await store.deleteTable('orders', { cascade: true })
        await store.sync([indexed])
        await store.drainSearchIndexes()
        await write()
        return timed(() => store.drainSearchIndexes(UNHURRIED))
      },
      'bulk, refreshing': () => timeRawBulk(orders, requests, true),
      async backfill() {
        await store.deleteSearchIndex('orders', 'main')
        await store.createSearchIndex('orders', 'main', INDEX)
        return timed(() => store.drainSearchIndexes(UNHURRIED))
      },
      bulk: () => timeRawBulk(orders, requests, false),
    },
    (measure) => measure(),
  )
  for (const [name, own, raw] of [
    ['Draining', times.drain, times['bulk, refreshing']],
    ['Backfill', times.backfill, times.bulk],
  ] as const) {
    bench.report({
      name: `${name}, against the engine's own bulk rate`,
      detail: describeRates({ cellstore: (rows * 1000) / own, engine: (rows * 1000) / raw }, ' rows/s'),
      ratio: raw / own,
      atLeast: 0.8,
    })
  }
}

async function mirrorOf({ store }: Orders): Promise<Mirror> {
  return (await readMirrors(store.engine.database))[0] as Mirror
}

/** The table's documents, as finished request bodies. */
async function bulkRequests(orders: Orders): Promise<string[]> {
  const requests: string[] = []
  for await (const { documents } of new DocumentReader(orders.store.engine, await mirrorOf(orders)).inOrder(undefined))
    requests.push(documents.map(({ id, source }) => `{"index":{"_id":"${id}"}}\n${source}\n`).join(''))
  return requests
}

/** Fills an index of the same mapping until it can be searched. An index that serves is refreshed meanwhile. */
async function timeRawBulk(orders: Orders, requests: readonly string[], serving: boolean): Promise<number> {
  const { client } = orders.store.engine.mirror.feeder.context
  const { name: own, layout } = await mirrorOf(orders)
  const name = `${own}-raw`
  await createIndex(client, name, layout)
  try {
    if (serving) await startRefreshing(client, name)
    const queue = requests.values()
    const send = async (): Promise<void> => {
      for (const lines of queue) {
        const request = { method: 'POST', path: `/${name}/_bulk`, query: { filter_path: 'errors' }, lines } as const
        if ((await client.request<{ errors: boolean }>(request)).errors)
          throw new Error('The engine refused documents.')
      }
    }
    return await timed(async () => {
      await Promise.all(Array.from({ length: RAW_REQUESTS_IN_FLIGHT }, send))
      await refreshIndex(client, name)
    })
  } finally {
    await deleteIndex(client, name)
  }
}

async function memory(bench: Bench): Promise<void> {
  const peaks: Record<string, number> = {}
  for (const rows of [bench.rows(100_000), bench.rows(1_000_000)]) {
    const { store, repo } = await open(bench)
    // Half of the rows arrive by a backfill, and half through the outbox.
    await store.deleteSearchIndex('orders', 'main')
    await load(rows / 2, (batch) => repo.putRows(batch))
    await store.createSearchIndex('orders', 'main', INDEX)
    const backfill = await peakMegabytes(() => store.drainSearchIndexes(UNHURRIED))
    await load(rows / 2, (batch) => repo.putRows(batch.map((row) => ({ ...row, id: row.id + rows }))))
    const drain = await peakMegabytes(() => store.drainSearchIndexes(UNHURRIED))
    peaks[`${rows.toLocaleString('en-US')} rows`] = Math.max(backfill, drain)
  }
  const [small, large] = Object.values(peaks) as [number, number]
  bench.report({
    name: 'Peak live memory while mirroring, ten times the rows',
    detail: describeRates(peaks, ' MB'),
    ratio: large / small,
    atMost: 1.2,
  })
}

/** The most that the heap and its buffers hold after a full collection, sampled while `work` runs. */
async function peakMegabytes(work: () => Promise<unknown>): Promise<number> {
  let peak = 0
  const sample = (): void => {
    gc?.()
    const { heapUsed, arrayBuffers } = process.memoryUsage()
    peak = Math.max(peak, heapUsed + arrayBuffers)
  }
  const timer = setInterval(sample, 250)
  await work().finally(() => clearInterval(timer))
  sample()
  return peak / 2 ** 20
}
