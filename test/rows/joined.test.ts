import { drizzle } from 'drizzle-orm/node-postgres'
import pg from 'pg'
import { describe, expect, onTestFinished, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { codeOf, collect, openStore, postgres } from '../support/stores.js'
import { begin } from '../support/transactions.js'

const [stock, orders] = ['stock', 'orders'].map((name) => defineTable(name, { key: { id: col.integer() } }))

async function setUp() {
  const store = await openStore()
  await store.sync([stock, orders])
  const pool = new pg.Pool({ connectionString: postgres, max: 1 })
  onTestFinished(() => pool.end())
  const ids = async () => (await collect(store.repository(orders).getRange())).map(({ id }) => id)
  return { store, db: drizzle(pool), ids }
}

describe.skipIf(!postgres)('a caller’s transaction', () => {
  test.each([
    ['a put', (repo) => repo.putRow({ id: 1 })],
    ['a long batch', (repo) => repo.putRows(Array.from({ length: 1500 }, (_, id) => ({ id })))],
    ['an atomic batch', (repo) => repo.putRows([{ id: 1 }], { atomic: true })],
  ])('that rolls back takes %s in flight with it, also at a savepoint', async (_, write) => {
    const { store, db, ids } = await setUp()
    let late: Promise<unknown> | undefined
    const failEarly = (scope) => {
      const refused = scope.repository(stock).deleteRow({ id: 1 }, { ifExists: true })
      late = write(scope.repository(orders))
      return Promise.all([refused, late])
    }
    expect(await codeOf(db.transaction((tx) => failEarly(store.within(tx))))).toBe('CONDITION_FAILED')
    expect([await codeOf(late), await ids()]).toEqual(['TRANSACTION_CLOSED', []])

    await db.transaction(async (tx) => {
      const scope = store.within(tx)
      expect(await codeOf(tx.transaction(() => failEarly(scope)))).toBe('CONDITION_FAILED')
      await scope.repository(orders).putRow({ id: -1 })
      expect(await codeOf(late)).toBe('TRANSACTION_CLOSED')
    })
    expect(await ids()).toEqual([-1])
  })

  test('hears of a failure that dooms it, even from a batch that settles', async () => {
    const { store, db, ids } = await setUp()
    const run = (options) =>
      codeOf(
        db.transaction((tx) => {
          const scope = store.within(tx)
          const { batch } = scope.repository(orders)
          const writes = [batch.putRow({ id: 1 }), batch.deleteRow({ id: 2 }, { ifExists: true })]
          return scope.batchWrite(writes, { settle: true, ...options })
        }),
      )
    const holder = await begin()
    await store.within(holder.client).repository(orders).getRow({ id: 1 })
    expect(await run({ timeoutMs: 50 })).toBe('BATCH_FAILED')
    await holder.commit()
    expect([await run({ atomic: true }), await ids()]).toEqual(['BATCH_FAILED', []])
    expect([await run({}), await ids()]).toEqual(['ok', [1]])
  })

  test.each(['commit', 'rollback', 'commit and chain'])(
    'cannot be used after %s, nor in the connection’s next one',
    async (end) => {
      const { store, ids } = await setUp()
      const { client, commit } = await begin()
      const repo = store.within(client).repository(orders)
      await repo.getRow({ id: 1 })
      await client.query(end)
      expect(await codeOf(repo.putRow({ id: 1 }))).toBe('TRANSACTION_CLOSED')
      await client.query('begin')
      expect(await codeOf(repo.putRows([{ id: 2 }], { atomic: true }))).toBe('TRANSACTION_CLOSED')
      await store.within(client).repository(orders).putRow({ id: 3 })
      await commit()
      expect(await ids()).toEqual([3])
    },
  )
})
