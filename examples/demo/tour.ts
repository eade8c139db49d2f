import { col, days, defineTable, type Store } from 'cellstore'
import { DAY, HOUR, salesOn } from './history.js'
import { code, heading, refusal, say, table, time } from './output.js'

const key = { shop: col.string(), id: col.integer() }

/** Orders change, so their cells have versions and expire one by one. */
const orders = defineTable('orders', {
  key,
  columns: {
    status: col.enum(['paid', 'packed', 'sent', 'returned']),
    item: col.string(),
    total: col.double(),
    note: col.string(),
  },
  timeToLive: days(30),
  maxVersions: 3,
})

/** Receipts never change. The last week of them can be searched. */
const receipts = defineTable('receipts', {
  key,
  columns: { day: col.string(), item: col.string(), total: col.double(), note: col.string() },
  timeToLive: days(30),
  allowUpdate: false,
  searchIndexes: {
    recent: { timeToLive: days(7), fields: { day: 'keyword', item: 'text', note: 'text', total: 'double' } },
  },
})

const START = Date.UTC(2026, 2, 1)
const DAYS = 8
const SALES_A_DAY = 250
const first = { shop: 'nairobi', id: 1000 }

/** The time that the store runs on. The tour moves it. */
export const clock = { now: START }

export async function tour(store: Store, searchable: boolean): Promise<void> {
  await store.sync([orders, receipts])
  await loadHistory(store)
  await showVersions(store)
  if (searchable) await showSearch(store)
  await showRefusals(store)
  if (searchable) await showIndexExpiry(store)
  await showCellExpiry(store)
}

async function loadHistory(store: Store): Promise<void> {
  heading(`Load ${DAYS} days of orders`)
  for (let day = 0; day < DAYS; day++) {
    clock.now = START + day * DAY + 23 * HOUR
    await Promise.all(
      salesOn(START + day * DAY, day, SALES_A_DAY).map(async ({ at, ...sale }) => {
        await store.repository(receipts).putRow({ ...sale, day: time(at).slice(0, 10) }, { version: at })
        await store.repository(orders).putRow({ ...sale, status: 'paid' }, { version: at })
        await store.repository(orders).updateRow(sale, { set: { status: 'packed' } }, { version: at + HOUR })
        await store.repository(orders).updateRow(sale, { set: { status: 'sent' } }, { version: at + 3 * HOUR })
      }),
    )
  }
  const described = await Promise.all([orders, receipts].map(({ name }) => store.describeTable(name)))
  table(
    described.map(({ name, rowCount, options, bytes, historyBytes }) => ({
      table: name,
      rows: rowCount,
      'TTL (days)': options.timeToLive / days(1),
      versions: options.maxVersions,
      KB: Math.round(bytes / 1024),
      'KB of history': Math.round(historyBytes / 1024),
    })),
  )
  say(`It is now ${time(clock.now)} UTC.`)
}

async function showVersions(store: Store): Promise<void> {
  const repo = store.repository(orders)
  heading('Every cell keeps its newest versions')
  code("updateRow(key, { set: { status: 'returned' } }, { if: { status: 'sent' } })")
  await repo.updateRow(first, { set: { status: 'returned' } }, { if: { status: 'sent' } })
  code('getVersions(key)')
  const columns = Object.entries((await repo.getVersions(first)) ?? {})
  table(
    columns.flatMap(([column, versions]) =>
      versions.map(({ version, value }) => ({ column, version: time(version), value })),
    ),
  )
  say("The table keeps three versions, so the order's first status, 'paid', is gone.")

  heading('A version outside the window is refused')
  code("updateRow(key, { set: { note: 'backdated' } }, { version: twoDaysAgo })")
  await refusal(repo.updateRow(first, { set: { note: 'backdated' } }, { version: clock.now - 2 * DAY }))
}

async function showSearch(store: Store): Promise<void> {
  heading('Search the mirror')
  code("search('recent', { where: { note: { match: 'gift' }, total: { gt: 250 } }, limit: 4, total: true })")
  const where = { note: { match: 'gift' }, total: { gt: 250 } }
  const { rows, total } = await store
    .repository(receipts)
    .search('recent', { where, limit: 4, total: true, consistent: true })
  table(rows.map(({ shop, id, day, item, total, note }) => ({ shop, id, day, item, total: total?.toFixed(2), note })))
  say(`${total} receipts match.`)
}

async function showRefusals(store: Store): Promise<void> {
  heading('A table without allowUpdate refuses updateRow')
  say('On the typed repository this does not even compile, so it is tried on the untyped one.')
  code("table('receipts').updateRow(key, { set: { total: 0 } })")
  await refusal(store.table('receipts').updateRow(first, { set: { total: 0 } }))

  heading("A table's TTL cannot go below its index's")
  code("updateTable('receipts', { timeToLive: days(3) })")
  await refusal(store.updateTable('receipts', { timeToLive: days(3) }))
}

async function showIndexExpiry(store: Store): Promise<void> {
  heading('The index drops a day of rows that the table keeps')
  const repo = store.repository(receipts)
  const dates = [0, 1, 2].map((day) => time(START + day * DAY).slice(0, 10))
  const search = (): Promise<number[]> =>
    Promise.all(
      dates.map(
        async (day) => (await repo.search('recent', { where: { day }, limit: 0, total: true, consistent: true })).total,
      ),
    )
  const before = await search()
  clock.now += 2 * HOUR
  say(`Midnight passes: it is ${time(clock.now)}. The index keeps seven days, the table thirty.`)
  code("runJob('index-ttl')")
  await store.runJob('index-ttl')
  const after = await search()
  const stored: (string | undefined)[] = []
  for await (const { day } of repo.getRange({ columns: ['day'] })) stored.push(day)
  table(
    dates.map((day, at) => ({
      'receipts of': day,
      'found before': before[at],
      'found after': after[at],
      'in the table': stored.filter((other) => other === day).length,
    })),
  )
}

async function showCellExpiry(store: Store): Promise<void> {
  heading('A cell expires while its row lives')
  const repo = store.repository(orders)
  const look = async (now: number): Promise<Record<string, string | number | undefined>> => {
    clock.now = now
    const order = await repo.getRow(first)
    return {
      at: time(now),
      row: order ? 'alive' : 'gone',
      status: order?.status,
      item: order?.item,
      total: order?.total,
    }
  }
  code('getRow(key)')
  table([await look(START + 29 * DAY), await look(START + 31 * DAY)])
  say('The status was written a week after the other cells, so it outlives them. No job has run yet.')
  code("runJob('table-ttl')")
  const removed = await store.runJob('table-ttl')
  say(`The job frees the space: ${removed.rows} rows, ${removed.expiredVersions} expired versions.`)
}
