// The same calls made other ways: untyped, embedded, in a transaction, from several processes, and during a sweep.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { PGlite } from '@electric-sql/pglite'
import { days, type Store } from '../../src/index.js'
import type { Instruction } from '../caller.js'
import { type Bench, describeRates } from '../harness.js'
import { createPlainTable, keyOf, load, loadPlainTable, order, ordersTable, scattered } from '../orders.js'
import { preparedPg } from '../peers.js'

const orders = ordersTable('orders', { timeToLive: days(1) })

export default async function faces(bench: Bench): Promise<void> {
  for (const [name, measure] of Object.entries({ untyped, embedded, transaction, processes, sweep }))
    if (bench.wants(name)) await measure(bench).finally(() => bench.close())
}

async function loaded<S extends Store>(store: S, rows: number): Promise<S> {
  await store.sync([orders])
  await load(rows, (batch) => store.repository(orders).putRows(batch))
  return store
}

/** Reports the first contender's rate over the second's. */
function report(bench: Bench, name: string, rates: Record<string, number>, atLeast?: number): void {
  const [ours, theirs] = Object.values(rates) as [number, number]
  bench.report({ name, detail: describeRates(rates), ratio: ours / theirs, atLeast })
}

async function untyped(bench: Bench): Promise<void> {
  const size = bench.rows(100_000)
  const store = await loaded(await bench.store(), size)
  const [loose, typed] = [store.table('orders'), store.repository(orders)]
  const row = (count: number) => order(scattered(count, size))
  const key = (count: number) => keyOf(scattered(count, size))
  const gets = { untyped: (n: number) => loose.getRow(key(n)), typed: (n: number) => typed.getRow(key(n)) }
  const puts = { untyped: (n: number) => loose.putRow(row(n)), typed: (n: number) => typed.putRow(row(n)) }
  report(bench, 'Untyped get, 64 callers, against typed', await bench.race(64, gets))
  report(bench, 'Untyped put, 64 callers, against typed', await bench.race(64, puts))
}

async function embedded(bench: Bench): Promise<void> {
  const size = bench.rows(10_000)
  const repo = (await loaded(await bench.store({ embedded: 'memory' }), size)).repository(orders)
  const pglite = await PGlite.create()
  bench.defer(() => pglite.close())
  // Enough of a pool for the plain table's helpers.
  const pool = {
    query: (query: string | { text: string; values: unknown[] }, values?: unknown[]) =>
      typeof query === 'string' ? pglite.query(query, values) : pglite.query(query.text, query.values),
  } as never
  await createPlainTable(pool)
  await loadPlainTable(pool, size)
  const plain = preparedPg(pool)
  const some = (count: number): number => scattered(count, size)
  for (const callers of [1, 64]) {
    const who = `${callers} caller${callers > 1 ? 's' : ''}, against unprepared PGlite on a plain table`
    const gets = {
      cellstore: (n: number) => repo.getRow(keyOf(some(n))),
      PGlite: (n: number) => plain.get(keyOf(some(n))),
    }
    const puts = {
      cellstore: (n: number) => repo.putRow(order(some(n))),
      PGlite: (n: number) => plain.put(order(some(n))),
    }
    report(bench, `Embedded get, ${who}`, await bench.race(callers, gets))
    report(bench, `Embedded put, ${who}`, await bench.race(callers, puts))
  }
}

async function transaction(bench: Bench): Promise<void> {
  const size = bench.rows(100_000)
  const [pool, store] = [await bench.pool(), await loaded(await bench.store(), size)]
  await createPlainTable(pool)
  await loadPlainTable(pool, size)
  const pair = (count: number) => [count, count + 1].map((n) => keyOf(scattered(n * 2 + 1, size)))
  const rates = await bench.race(8, {
    cellstore: (count) =>
      store.transaction((tx) =>
        Promise.all(pair(count * 2).map((key) => tx.repository(orders).updateRow(key, { increment: { qty: 1 } }))),
      ),
    async 'prepared pg'(count) {
      const client = await pool.connect()
      await client.query('begin')
      for (const key of pair(count * 2)) await preparedPg(client as never).increment(key)
      await client.query('commit').finally(() => client.release())
    },
  })
  report(bench, 'A transaction of two increments, 8 callers', rates)
}

async function processes(bench: Bench): Promise<void> {
  const rows = bench.rows(100_000)
  const [pool, store] = [await bench.pool(), await loaded(await bench.store(), rows)]
  await createPlainTable(pool)
  await loadPlainTable(pool, rows)
  const { postgres, seconds } = bench.settings
  const setting = JSON.stringify({ postgres, schema: store.schema, options: pool.options.options })
  const children = Array.from({ length: 4 }, () =>
    fork(new URL('../caller.js', import.meta.url), { env: { SETTING: setting } }),
  )
  bench.defer(() => Promise.all(children.map((child) => child.kill() && once(child, 'exit'))))
  await Promise.all(children.map((child) => once(child, 'message')))
  for (const work of ['get', 'put'] as const) {
    const rates = await bench.compare({ cellstore: 'cellstore', 'prepared pg': 'pg' } as const, async (through) => {
      const answers = children.map((child) => once(child, 'message'))
      for (const child of children) child.send({ through, work, rows, seconds, callers: 64 } satisfies Instruction)
      return (await Promise.all(answers)).reduce((sum, [rate]) => sum + rate, 0)
    })
    report(bench, `4 processes: ${work}, 64 callers in each`, rates, 2)
  }
}

async function sweep(bench: Bench): Promise<void> {
  const size = bench.rows(500_000)
  let skew = 0
  const store = await loaded(await bench.store({ clock: () => Date.now() + skew }), size)
  skew = days(2) * 1000
  let next = size
  const ingest = async (until: Promise<unknown>): Promise<number> => {
    const [first, start] = [next, performance.now()]
    let going = true
    const caller = async (): Promise<void> => {
      while (going) await store.repository(orders).putRow(order(next++))
    }
    const stop = until.finally(() => {
      going = false
    })
    await Promise.all([stop, ...Array.from({ length: 64 }, caller)])
    return ((next - first) * 1000) / (performance.now() - start)
  }
  const alone = await ingest(new Promise((resolve) => setTimeout(resolve, bench.settings.seconds * 3000)))
  const run = store.runJob('table-ttl')
  const during = await ingest(run)
  const { rows, durationMs } = await run
  bench.report({
    name: 'Ingest by 64 callers during a sweep, against without',
    detail: describeRates({ during, without: alone, 'rows swept': (rows * 1000) / durationMs }),
    ratio: during / alone,
  })
}
