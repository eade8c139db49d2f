// Never run: prelude.d.ts takes its types from here, because a declaration file cannot call defineTable.
import { col, connect, days, defineTable } from 'cellstore'

export const orders = defineTable('orders', {
  key: { shop: col.string(), id: col.integer() },
  columns: { status: col.string(), note: col.string(), total: col.double(), qty: col.integer() },
  timeToLive: days(30),
  maxVersions: 3,
  updateFullRow: true,
  searchIndexes: {
    recent: { timeToLive: days(7), fields: { status: 'keyword', note: 'text', total: 'double', qty: 'long' } },
  },
})
export const store = await connect({ embedded: 'memory' })
export const repo = store.repository(orders)
export const key = { shop: 's1', id: 7 }
