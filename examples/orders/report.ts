import type { Store } from 'cellstore'
import { count, ne, sum } from 'drizzle-orm'
import type { NodePgDatabase } from 'drizzle-orm/node-postgres'
import { orders } from './table.js'

/**
 * Revenue by shop, from the table's SQL view. Any SQL client can ask the same:
 *
 *     select shop, count(*), sum(cents) from cellstore_report.orders where status <> 'refunded' group by 1 order by 1
 */
export function revenueByShop(db: NodePgDatabase, store: Store) {
  const { view } = store.repository(orders)
  return db
    .select({ shop: view.shop, orders: count(), cents: sum(view.cents).mapWith(Number) })
    .from(view)
    .where(ne(view.status, 'refunded'))
    .groupBy(view.shop)
    .orderBy(view.shop)
}
