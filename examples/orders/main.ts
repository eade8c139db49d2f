import { connect } from 'cellstore'
import { drizzle } from 'drizzle-orm/node-postgres'
import { revenueByShop } from './report.js'
import { orderService } from './service.js'
import { orders } from './table.js'

const { DATABASE_URL, ELASTICSEARCH_URL, EXAMPLE_SCHEMA = 'cellstore_examples' } = process.env
if (!DATABASE_URL || !ELASTICSEARCH_URL) throw new Error('Set DATABASE_URL and ELASTICSEARCH_URL.')

const store = await connect({ postgres: DATABASE_URL, elasticsearch: ELASTICSEARCH_URL, schema: EXAMPLE_SCHEMA })
const db = drizzle(DATABASE_URL)
await store.sync([orders])

try {
  const service = orderService(store)
  const on = (day: number): Date => new Date(Date.UTC(2026, 2, day))
  const first = { shop: 'tea', number: 1, customer: 'Ada', cents: 1200, placedAt: on(1), note: 'A gift: no invoice' }

  await Promise.all([
    service.place(first),
    service.place({ shop: 'tea', number: 2, customer: 'Bo', cents: 800, placedAt: on(2), note: 'Gift wrap, please' }),
    service.place({ shop: 'tea', number: 3, customer: 'Cy', cents: 4500, placedAt: on(3) }),
    service.place({ shop: 'books', number: 1, customer: 'Di', cents: 2999, placedAt: on(3), note: 'Gift card' }),
  ])
  console.log('Placed a second time:', await service.place(first))

  await service.ship({ shop: 'tea', number: 1 }, 'post')
  await service.refund({ shop: 'tea', number: 3 })
  console.log('Shipped after a refund:', await service.ship({ shop: 'tea', number: 3 }, 'post'))
  console.log('Order 1:', (await service.history({ shop: 'tea', number: 1 })).join(', then '))

  const { rows, aggregations } = await service.find('tea', 'gift')
  for (const { number, customer, note } of rows) console.log(`Found order ${number} of ${customer}: ${note}`)
  console.log('Of those:', aggregations.statuses.map(({ key, count }) => `${count} ${key}`).join(', '))

  for (const row of await revenueByShop(db, store)) {
    console.log(`Revenue of ${row.shop}: ${(row.cents / 100).toFixed(2)} from ${row.orders}`)
  }
} finally {
  await store.deleteTable('orders', { cascade: true })
  await Promise.all([store.close(), db.$client.end()])
}
