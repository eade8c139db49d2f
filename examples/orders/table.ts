import { col, defineTable, type NewRowOf, type RowOf } from 'cellstore'

export const orders = defineTable('orders', {
  key: { shop: col.string(), number: col.integer() },
  columns: {
    status: col.enum(['paid', 'shipped', 'refunded']).required(),
    customer: col.string().required(),
    cents: col.integer().required(),
    placedAt: col.timestamp().required(),
    note: col.string(),
    carrier: col.string(),
  },
  // Earlier statuses stay readable, so an order needs no history table.
  maxVersions: 5,
  searchIndexes: {
    desk: { fields: { shop: 'keyword', status: 'keyword', customer: 'text', note: 'text', placedAt: 'date' } },
  },
})

export type Order = RowOf<typeof orders>
export type NewOrder = Omit<NewRowOf<typeof orders>, 'status' | 'carrier'>
