// The reporting views against a plain table with the same rows and index. `--scale` sets the row count: 1 is a million.
import { days, defineTable } from '../../src/index.js'
import { describeRates, type Suite, timed } from '../harness.js'
import { createPlainTable, keyOf, load, loadPlainTable, order, orderColumns, orderKey, scattered } from '../orders.js'

const suite: Suite = async (bench) => {
  const rows = bench.rows(1_000_000)
  const store = await bench.store()
  const pool = await bench.pool()
  const orders = defineTable('orders', {
    key: orderKey,
    columns: orderColumns,
    timeToLive: days(30),
    secondaryIndexes: { byCustomer: { key: ['customer'] } },
  })
  await store.sync([orders])
  await load(rows, (batch) => store.repository(orders).putRows(batch))
  await createPlainTable(pool)
  await pool.query('create index on orders (customer)')
  await loadPlainTable(pool, rows)
  const { id } = await store.engine.catalog.load('orders')
  await pool.query(`vacuum analyze orders, ${store.schema}.t${id}_heads`)
  const sources = { view: `${store.schema}_report.orders`, plain: 'orders' }
  const size = `${rows.toLocaleString('en-US')} rows`

  const lookups = {
    'indexed lookup': ['customer = $1', (at: number) => [order(at).customer]],
    'key lookup': ['shop = $1 and id = $2', (at: number) => Object.values(keyOf(at))],
  } as const
  for (const [kind, [condition, valuesOf]] of Object.entries(lookups)) {
    for (const prepared of [true, false]) {
      const name = `report: ${kind}, ${prepared ? 'prepared' : 'planned each time'}`
      if (!bench.wants(name)) continue
      const lookUp = (source: keyof typeof sources) => (count: number) =>
        pool.query({
          name: prepared ? `${source} ${kind}` : undefined,
          text: `select * from ${sources[source]} where ${condition}`,
          values: valuesOf(scattered(count, rows)),
        })
      const rates = await bench.race(1, { view: lookUp('view'), plain: lookUp('plain') })
      bench.report({ name, detail: `${describeRates(rates)}; ${size}`, ratio: rates.plain / rates.view, atMost: 2 })
    }
  }

  for (const parallel of [true, false]) {
    const name = `report: group-by, ${parallel ? 'default settings' : 'no parallel workers'}`
    if (!bench.wants(name)) continue
    const setting = parallel ? '' : 'set local max_parallel_workers_per_gather = 0;'
    const times = await bench.compare(sources, (source) =>
      timed(() => pool.query(`${setting} select status, count(*), sum(total) from ${source} group by status`)),
    )
    bench.report({
      name,
      detail: `${describeRates(times, ' ms')}; ${size}`,
      ratio: times.view / times.plain,
      atMost: 3,
    })
  }
}

export default suite
