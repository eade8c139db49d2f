import { CellstoreError, type KeyOf, type Store } from 'cellstore'
import { type NewOrder, orders } from './table.js'

type OrderKey = KeyOf<typeof orders>

/** Whether a guarded write was applied. */
async function applied(write: Promise<unknown>): Promise<boolean> {
  try {
    await write
    return true
  } catch (error) {
    if (error instanceof CellstoreError && error.code === 'CONDITION_FAILED') return false
    throw error
  }
}

export function orderService(store: Store) {
  const repo = store.repository(orders)
  return {
    /** False if the number is taken, so a request that is sent twice places one order. */
    place: (order: NewOrder) => applied(repo.putRow({ ...order, status: 'paid' }, { ifExists: false })),

    /** False unless the order is paid. Of a shipment and a refund at the same time, one wins. */
    ship: (key: OrderKey, carrier: string) =>
      applied(repo.updateRow(key, { set: { status: 'shipped', carrier } }, { if: { status: 'paid' } })),

    refund: (key: OrderKey) =>
      applied(repo.updateRow(key, { set: { status: 'refunded' } }, { if: { status: 'paid' } })),

    /** The order's statuses, oldest first. */
    async history(key: OrderKey) {
      const versions = await repo.getVersions(key, { columns: ['status'] })
      return (versions?.status ?? []).map(({ value }) => value).reverse()
    },

    /** The support desk's search box: a shop's newest orders that mention `text`, and a count by status. */
    find: (shop: string, text: string) =>
      repo.search('desk', {
        where: { shop, or: [{ customer: { match: text } }, { note: { match: text } }] },
        sort: [{ placedAt: 'desc' }],
        aggregations: { statuses: { groupBy: 'status' } },
        consistent: true,
      }),
  }
}
