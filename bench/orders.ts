// The rows that the suites share: a two-column key and ten attributes, in cellstore and in a plain table.
import type pg from 'pg'
import { col, defineTable, type TableOptions } from '../src/index.js'

export const orderKey = { shop: col.string(), id: col.integer() }
export const orderColumns = {
  status: col.string(),
  customer: col.string(),
  email: col.string(),
  city: col.string(),
  note: col.string(),
  total: col.double(),
  discount: col.double(),
  qty: col.integer(),
  placed: col.integer(),
  gift: col.boolean(),
}

export function ordersTable(name = 'orders', options: Partial<Omit<TableOptions, 'allowUpdate'>> = {}) {
  return defineTable(name, { key: orderKey, columns: orderColumns, ...options })
}

export type Order = ReturnType<typeof order>

const STATUSES = ['new', 'paid', 'packed', 'sent', 'returned']
const CITIES = ['Hangzhou', 'Lisbon', 'Nairobi', 'Osaka', 'Quito', 'Tallinn', 'Wellington']
const NOTES = ['gift wrap and a card', 'leave at the front desk', 'call before delivery', 'fragile, keep upright']

export function keyOf(id: number): { shop: string; id: number } {
  return { shop: `shop-${id % 100}`, id }
}

export function order(id: number) {
  return {
    shop: `shop-${id % 100}`,
    id,
    status: STATUSES[id % STATUSES.length] as string,
    customer: `customer-${(id * 7919) % 50_000}`,
    email: `customer-${(id * 7919) % 50_000}@example.com`,
    city: CITIES[id % CITIES.length] as string,
    note: `${NOTES[id % NOTES.length]}, order reference ${id}`,
    total: ((id * 31) % 50_000) / 100,
    discount: (id % 30) / 100,
    qty: id % 9,
    placed: 1_700_000_000_000 + id * 1000,
    gift: id % 4 === 0,
  }
}

/** A key below `rows` that jumps about, the same for every contender. */
export function scattered(count: number, rows: number): number {
  return (count * 48_271) % rows
}

/** Puts the orders with ids below `rows`, in constant memory. */
export async function load(rows: number, putRows: (rows: Order[]) => PromiseLike<unknown>): Promise<void> {
  for (let start = 0; start < rows; start += 5000) {
    await putRows(Array.from({ length: Math.min(5000, rows - start) }, (_, at) => order(start + at)))
  }
}

export async function createPlainTable(pool: pg.Pool, name = 'orders'): Promise<void> {
  await pool.query(`
    create table ${name} (
      shop text collate "C", id bigint, status text, customer text, email text, city text, note text,
      total double precision, discount double precision, qty integer, placed bigint, gift boolean, primary key (shop, id))`)
}

export function loadPlainTable(pool: pg.Pool, rows: number, name = 'orders'): Promise<void> {
  return load(rows, (batch) =>
    pool.query(`insert into ${name} select * from json_populate_recordset(null::${name}, $1)`, [JSON.stringify(batch)]),
  )
}
