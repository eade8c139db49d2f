// What history, large cells and the table TTL cost.
import { isSweepDue, sweepSlice } from '../../src/engine/maintenance/table-sweep.js'
import { days } from '../../src/index.js'
import { type Bench, describeRates, timed } from '../harness.js'
import { createPlainTable, keyOf, load, loadPlainTable, order, ordersTable } from '../orders.js'

export default async function retention(bench: Bench): Promise<void> {
  if (bench.wants('update')) await updates(bench)
  if (bench.wants('sweep')) await sweeps(bench)
}

async function updates(bench: Bench): Promise<void> {
  const store = await bench.store()
  const orders = ordersTable('orders', { maxVersions: 1_000_000 })
  await store.sync([orders])
  const repo = store.repository(orders)
  const rows = 64
  const start = Date.now() - 3_600_000
  await repo.putRows(
    Array.from({ length: rows * 3 }, (_, id) => order(id)),
    { version: start },
  )
  for (let id = 0; id < rows; id++) {
    await Promise.all(
      Array.from({ length: 10_000 }, (_, at) =>
        repo.updateRow(keyOf(rows + id), { set: { qty: at } }, { version: start + at }),
      ),
    )
    await repo.updateRow(keyOf(2 * rows + id), {
      set: {
        note: Buffer.from(crypto.getRandomValues(new Uint8Array(65_536)))
          .toString('hex')
          .repeat(8),
      },
    })
  }
  const increment = (group: number) => (count: number) =>
    repo.updateRow(keyOf(group * rows + (count % rows)), { increment: { qty: 1 } })
  const rates = await bench.race(1, { without: increment(0), deep: increment(1), large: increment(2) })
  for (const [name, rate] of [
    ['Update with 10,000 versions behind it', rates.deep],
    ['Update beside a 1 MB cell', rates.large],
  ] as const) {
    bench.report({
      name: `${name}, time against one without`,
      detail: describeRates({ with: rate, without: rates.without }),
      ratio: rates.without / rate,
      atMost: 1.5,
    })
  }
}

async function sweeps(bench: Bench): Promise<void> {
  const size = bench.rows(1_000_000)
  let skew = 0
  const [pool, store] = [await bench.pool(), await bench.store({ clock: () => Date.now() + skew })]
  const orders = ordersTable('orders', { timeToLive: days(1) })
  await store.sync([orders])
  await load(size, (batch) => store.repository(orders).putRows(batch))
  await createPlainTable(pool)
  await loadPlainTable(pool, size)
  await pool.query(`vacuum analyze orders, ${store.schema}.t1_heads`)

  const idle = await bench.compare(
    { 'nothing due': () => isSweepDue(store.engine, 'orders'), 'full scan': () => store.describeTable('orders') },
    (work) => timed(work),
  )
  bench.report({
    name: 'Sweep with nothing due, time against a full scan',
    detail: describeRates(idle, ' ms'),
    ratio: idle['nothing due'] / idle['full scan'],
    atMost: 0.01,
  })

  skew = days(2) * 1000
  const perSecond = async (work: () => Promise<unknown>): Promise<number> => {
    await pool.query('checkpoint').catch(() => {})
    return (size * 1000) / (await timed(work))
  }
  const rates = {
    sweep: await perSecond(async () => {
      while ((await sweepSlice(store.engine, 'orders')).state === 'more');
    }),
    'plain DELETE': await perSecond(() =>
      pool.query('delete from orders where placed < $1', [Number.MAX_SAFE_INTEGER]),
    ),
  }
  bench.report({
    name: 'Sweep with every row due, against a plain DELETE',
    detail: describeRates(rates, ' rows/s'),
    ratio: rates.sweep / rates['plain DELETE'],
    atLeast: 0.5,
  })
}
