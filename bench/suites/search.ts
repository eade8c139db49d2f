// A search against the same request sent raw: its body ready as text, through the same client, and its answer only parsed.
import { toSearchBody } from '../../src/elasticsearch/search/search.js'
import { days, defineTable } from '../../src/index.js'
import { checkSearch } from '../../src/model/search/request.js'
import type { AnySearchOptions } from '../../src/repository/search/operations.js'
import { toSearchRequest } from '../../src/repository/search/operations.js'
import { describeRates, type Suite, timed } from '../harness.js'
import { load, order, orderColumns, orderKey } from '../orders.js'

/** Each kind of search has this many variants, which take turns. */
const VARIANTS = 200
const WARM_UP_SEARCHES = 3000
const SEARCHES: Record<string, (at: number) => AnySearchOptions> = {
  'one customer': (at) => ({ where: { customer: order(at).customer } }),
  'text and range, sorted, with a total': (at) => ({
    where: { note: { match: 'gift card' }, total: { gte: at } },
    sort: [{ total: 'desc' }],
    limit: 20,
    total: true,
  }),
  aggregations: (at) => ({
    where: { total: { gte: at } },
    limit: 1,
    aggregations: { byCity: { groupBy: 'city', aggregations: { revenue: { sum: 'total' } } } },
  }),
  '1,000 rows': (at) => ({ where: { status: order(at).status }, limit: 1000 }),
}

const suite: Suite = async (bench) => {
  const { elasticsearch } = bench.settings
  if (!elasticsearch) return console.log('| search | not run: it needs a search engine | | |')
  const rows = bench.rows(200_000)
  const size = `${rows.toLocaleString('en-US')} rows`
  const store = await bench.store({ elasticsearch, jobs: true })
  const orders = defineTable('orders', {
    key: orderKey,
    columns: orderColumns,
    timeToLive: days(30),
    allowUpdate: false,
    searchIndexes: {
      main: { fields: { status: 'keyword', customer: 'keyword', city: 'keyword', note: 'text', total: 'double' } },
    },
  })
  await store.sync([orders])
  bench.defer(() => store.deleteTable('orders', { cascade: true }))
  const repo = store.repository(orders)
  await load(rows, (batch) => repo.putRows(batch))
  const {
    client,
    name: index,
    layout,
    minVersion,
  } = await store.engine.mirror.withTarget(
    'orders',
    'main',
    { consistent: true, timeoutMs: 600_000 },
    async (target) => target,
  )
  const path = `/${index}/_search`

  // The rounds are too short for the compiler to finish with a path that runs only a few thousand times a second.
  for (let at = 0; at < WARM_UP_SEARCHES; at++) await repo.search('main', { where: { customer: order(at).customer } })

  for (const [kind, variant] of Object.entries(SEARCHES)) {
    const options = Array.from({ length: VARIANTS }, (_, at) => variant(at))
    const bodies = options.map((own) =>
      JSON.stringify(toSearchBody(checkSearch(layout, toSearchRequest(own), ''), minVersion)),
    )
    for (const callers of [1, 16]) {
      const name = `search: ${kind}, ${callers} ${callers === 1 ? 'caller' : 'callers'}`
      if (!bench.wants(name)) continue
      const rates = await bench.race(callers, {
        cellstore: (count) => repo.search('main', options[count % VARIANTS] as object),
        raw: (count) => client.request({ method: 'POST', path, body: bodies[count % VARIANTS] }),
      })
      bench.report({
        name,
        detail: `${describeRates(rates)}; ${size}`,
        ratio: rates.raw / rates.cellstore,
        atMost: 1.2,
      })
    }
  }

  const name = 'search: parallel scan against pages of 1,000'
  if (!bench.wants(name)) return
  const readers = {
    async scan(): Promise<void> {
      for await (const _ of repo.parallelScan('main'));
    },
    async pages(): Promise<void> {
      let cursor: string | undefined
      do ({ cursor } = await repo.search('main', { limit: 1000, cursor }))
      while (cursor)
    },
  }
  const rates = await bench.compare(readers, async (read) => (rows * 1000) / (await timed(read)))
  bench.report({ name, detail: `${describeRates(rates, ' rows/s')}; ${size}`, ratio: rates.scan / rates.pages })
}

export default suite
