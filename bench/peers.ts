// The same operations on a plain table, as each peer's users write them.
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { and, eq, sql } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/node-postgres'
import { bigint, boolean, doublePrecision, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core'
import { Kysely, PostgresDialect } from 'kysely'
import type pg from 'pg'
import { type Order, order, orderColumns } from './orders.js'

type Key = Pick<Order, 'shop' | 'id'>

export interface Contender {
  put(row: Order): PromiseLike<unknown>
  get(key: Key): PromiseLike<unknown>
  update(key: Key, status: string): PromiseLike<unknown>
  increment(key: Key): PromiseLike<unknown>
  delete(key: Key): PromiseLike<unknown>
}

export const plainOrders = pgTable(
  'orders',
  {
    shop: text().notNull(),
    id: bigint({ mode: 'number' }).notNull(),
    status: text(),
    customer: text(),
    email: text(),
    city: text(),
    note: text(),
    total: doublePrecision(),
    discount: doublePrecision(),
    qty: integer(),
    placed: bigint({ mode: 'number' }),
    gift: boolean(),
  },
  (table) => [primaryKey({ columns: [table.shop, table.id] })],
)

const ATTRIBUTES = Object.keys(orderColumns)
const COLUMNS = Object.keys(order(0))

/** Drizzle's upsert clause. */
export const replaceOnConflict = {
  target: [plainOrders.shop, plainOrders.id],
  set: Object.fromEntries(ATTRIBUTES.map((name) => [name, sql.raw(`excluded.${name}`)])),
}

export function preparedPg(pool: pg.Pool): Contender {
  const statement = (name: string, text: string) => (values: unknown[]) => pool.query({ name, text, values })
  const put = statement(
    'put',
    `insert into orders values (${COLUMNS.map((_, at) => `$${at + 1}`)}) on conflict (shop, id) do update set ${ATTRIBUTES.map((name) => `${name} = excluded.${name}`)}`,
  )
  const get = statement('get', 'select * from orders where shop = $1 and id = $2')
  const update = statement('update', 'update orders set status = $3 where shop = $1 and id = $2')
  const increment = statement('increment', 'update orders set qty = qty + 1 where shop = $1 and id = $2 returning qty')
  const remove = statement('delete', 'delete from orders where shop = $1 and id = $2')
  return {
    put: (row) => put(Object.values(row)),
    get: ({ shop, id }) => get([shop, id]),
    update: ({ shop, id }, status) => update([shop, id, status]),
    increment: ({ shop, id }) => increment([shop, id]),
    delete: ({ shop, id }) => remove([shop, id]),
  }
}

export function usualDrizzle(pool: pg.Pool): Contender {
  const db = drizzle(pool)
  const at = ({ shop, id }: Key) => and(eq(plainOrders.shop, shop), eq(plainOrders.id, id))
  return {
    put: (row) => db.insert(plainOrders).values(row).onConflictDoUpdate(replaceOnConflict),
    get: (key) => db.select().from(plainOrders).where(at(key)),
    update: (key, status) => db.update(plainOrders).set({ status }).where(at(key)),
    increment: (key) =>
      db.update(plainOrders).set({ qty: sql`qty + 1` }).where(at(key)).returning({ qty: plainOrders.qty }),
    delete: (key) => db.delete(plainOrders).where(at(key)),
  }
}

export function preparedDrizzle(pool: pg.Pool): Contender {
  const db = drizzle(pool)
  const at = and(eq(plainOrders.shop, sql.placeholder('shop')), eq(plainOrders.id, sql.placeholder('id')))
  const values = Object.fromEntries(COLUMNS.map((name) => [name, sql.placeholder(name)])) as unknown as Order
  const put = db.insert(plainOrders).values(values).onConflictDoUpdate(replaceOnConflict).prepare('drizzle_put')
  const get = db.select().from(plainOrders).where(at).prepare('drizzle_get')
  const update = db
    .update(plainOrders)
    .set({ status: sql`${sql.placeholder('status')}` })
    .where(at)
    .prepare('drizzle_update')
  const increment = db
    .update(plainOrders)
    .set({ qty: sql`qty + 1` })
    .where(at)
    .returning({ qty: plainOrders.qty })
    .prepare('drizzle_increment')
  const remove = db.delete(plainOrders).where(at).prepare('drizzle_delete')
  return {
    put: (row) => put.execute(row),
    get: (key) => get.execute(key),
    update: (key, status) => update.execute({ ...key, status }),
    increment: (key) => increment.execute(key),
    delete: (key) => remove.execute(key),
  }
}

export function kysely(pool: pg.Pool): Contender {
  const db = new Kysely<{ orders: Order }>({ dialect: new PostgresDialect({ pool }) })
  return {
    put: (row) =>
      db
        .insertInto('orders')
        .values(row)
        .onConflict((conflict) =>
          conflict
            .columns(['shop', 'id'])
            .doUpdateSet((e) =>
              Object.fromEntries(ATTRIBUTES.map((name) => [name, e.ref(`excluded.${name as 'qty'}`)])),
            ),
        )
        .execute(),
    get: (key) =>
      db
        .selectFrom('orders')
        .selectAll()
        .where((e) => e.and(key))
        .executeTakeFirst(),
    update: (key, status) =>
      db
        .updateTable('orders')
        .set({ status })
        .where((e) => e.and(key))
        .execute(),
    increment: (key) =>
      db
        .updateTable('orders')
        .set((e) => ({ qty: e('qty', '+', 1) }))
        .where((e) => e.and(key))
        .returning('qty')
        .execute(),
    delete: (key) =>
      db
        .deleteFrom('orders')
        .where((e) => e.and(key))
        .execute(),
  }
}

/** Prisma, if `bench/prisma` has been installed. It names its tables in full, so it is told the pool's schema. */
export async function prisma(pool: pg.Pool): Promise<Contender | undefined> {
  if (!existsSync('bench/prisma/node_modules/.prisma')) return undefined
  const require = createRequire(resolve('bench/prisma/package.json'))
  const { PrismaClient } = require('@prisma/client')
  const { PrismaPg } = require('@prisma/adapter-pg')
  const [{ schema }] = (await pool.query('select current_schema() as schema')).rows
  // Its copy of `pg` would not know our pool, so it makes one like it. That one ends when it has been idle.
  const { order: orders } = new PrismaClient({
    adapter: new PrismaPg({ ...pool.options, allowExitOnIdle: true }, { schema }),
  })
  const where = (shop_id: Key): object => ({ shop_id })
  return {
    put: ({ shop, id, ...rest }) =>
      orders.upsert({ where: where({ shop, id }), create: { shop, id, ...rest }, update: rest, select: { id: true } }),
    get: (key) => orders.findUnique({ where: where(key) }),
    update: (key, status) => orders.update({ where: where(key), data: { status }, select: { id: true } }),
    increment: (key) => orders.update({ where: where(key), data: { qty: { increment: 1 } }, select: { qty: true } }),
    delete: (key) => orders.delete({ where: where(key), select: { id: true } }),
  }
}
