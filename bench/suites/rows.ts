// Single-row calls, bulk puts and scans, against peers on a plain table.
import { asc, sql } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/node-postgres'
import { type Bench, describeRates, timed } from '../harness.js'
import { createPlainTable, keyOf, load, loadPlainTable, order, ordersTable, scattered } from '../orders.js'
import {
  type Contender,
  kysely,
  plainOrders,
  preparedDrizzle,
  preparedPg,
  prisma,
  replaceOnConflict,
  usualDrizzle,
} from '../peers.js'

type Work = (contender: Contender, count: number) => PromiseLike<unknown>

export default async function rows(bench: Bench): Promise<void> {
  const size = bench.rows(100_000)
  const [pool, store] = [await bench.pool(), await bench.store()]
  const orders = ordersTable()
  await store.sync([orders])
  const repo = store.repository(orders)
  await createPlainTable(pool)
  await loadPlainTable(pool, size)
  await load(size, (batch) => repo.putRows(batch))
  await pool.query(`vacuum analyze orders, ${store.schema}.t1_heads`)

  const plainBytes = Number((await pool.query("select pg_total_relation_size('orders') as bytes")).rows[0].bytes)
  const { bytes } = await store.describeTable('orders')
  bench.report({
    name: 'Disk, single-version table',
    detail: describeRates({ cellstore: bytes / size, plain: plainBytes / size }, ' bytes a row'),
    ratio: bytes / plainBytes,
    atMost: 2,
  })

  const cellstore: Contender = {
    put: (row) => repo.putRow(row),
    get: (key) => repo.getRow(key),
    update: (key, status) => repo.updateRow(key, { set: { status } }),
    increment: (key) => repo.updateRow(key, { increment: { qty: 1 } }),
    delete: (key) => repo.deleteRow(key),
  }
  const lone = { cellstore, 'prepared pg': preparedPg(pool), Drizzle: usualDrizzle(pool) }
  const Prisma = await prisma(pool)
  if (!Prisma) console.error('Prisma is left out. To add it: npm run bench:prisma')
  const all: Record<string, Contender> = {
    ...lone,
    'prepared Drizzle': preparedDrizzle(pool),
    Kysely: kysely(pool),
    ...(Prisma && { Prisma }),
  }
  const race = <Name extends string>(
    callers: number,
    contenders: Record<Name, Contender>,
    work: Work,
  ): Promise<Record<Name, number>> => {
    const entries = Object.entries<Contender>(contenders).map(([name, contender]) => [
      name,
      (count: number) => work(contender, count),
    ])
    return bench.race<Name>(callers, Object.fromEntries(entries))
  }
  const some = (count: number): number => scattered(count, size)
  const works = {
    get: (contender, count) => contender.get(keyOf(some(count))),
    put: (contender, count) => contender.put(order(some(count))),
    update: (contender, count) => contender.update(keyOf(some(count)), `status ${count % 10}`),
    increment: (contender, count) => contender.increment(keyOf(some(count))),
    'one hot row': (contender) => contender.increment(keyOf(0)),
    'put and delete': async (contender, count) => {
      await contender.put(order(size + count))
      await contender.delete(keyOf(size + count))
    },
  } satisfies Record<string, Work>

  for (const [work, atLeast] of [
    ['get', 5],
    ['put', 4],
    ['increment', 3],
    ['one hot row', 15],
    ['put and delete', 2],
  ] as const) {
    const name = `${work}, 64 callers, against the fastest peer`
    if (!bench.wants(name)) continue
    const rates = await race(64, all, works[work])
    const { cellstore: ours, ...peers } = rates
    bench.report({
      name,
      detail: describeRates(rates),
      ratio: (ours as number) / Math.max(...Object.values(peers)),
      atLeast,
    })
  }
  for (const [work, overDrizzle, overPg] of [
    ['get', 2, 0.8],
    ['put', 1.5, 0.8],
    ['update', 1, undefined],
  ] as const) {
    if (!bench.wants(`${work}, 1 caller`)) continue
    const rates = await race(1, lone, works[work])
    for (const [peer, atLeast] of [
      ['Drizzle', overDrizzle],
      ['prepared pg', overPg],
    ] as const) {
      const detail = describeRates({ cellstore: rates.cellstore, [peer]: rates[peer] })
      bench.report({
        name: `${work}, 1 caller, against ${peer}`,
        detail,
        ratio: rates.cellstore / rates[peer],
        atLeast,
      })
    }
  }

  const db = drizzle(pool)
  const bulk = async (
    name: string,
    count: number,
    atLeast: number,
    contenders: Record<'cellstore' | 'Drizzle', () => Promise<void>>,
  ): Promise<void> => {
    if (!bench.wants(name)) return
    const rates = await bench.compare(contenders, async (work) => (count * 1000) / (await timed(work)))
    bench.report({ name, detail: describeRates(rates, ' rows/s'), ratio: rates.cellstore / rates.Drizzle, atLeast })
  }
  await pool.query(`vacuum analyze orders, ${store.schema}.t1_heads`)
  await bulk('Range scan, against Drizzle in pages of 1,000', size, 1, {
    async cellstore() {
      for await (const _ of repo.getRange());
    },
    async Drizzle() {
      for (let last = { shop: '', id: -1 }; last; ) {
        const page = await db
          .select()
          .from(plainOrders)
          .where(sql`(shop, id) > (${last.shop}, ${last.id})`)
          .orderBy(asc(plainOrders.shop), asc(plainOrders.id))
          .limit(1000)
        last = page.at(-1) as typeof last
      }
    },
  })
  const batch = Array.from({ length: Math.min(size, 20_000) }, (_, id) => order(id))
  await bulk('putRows, against Drizzle in inserts of 1,000, one after another', batch.length, 3, {
    async cellstore() {
      await repo.putRows(batch)
    },
    async Drizzle() {
      for (let at = 0; at < batch.length; at += 1000)
        await db
          .insert(plainOrders)
          .values(batch.slice(at, at + 1000))
          .onConflictDoUpdate(replaceOnConflict)
    },
  })
}
