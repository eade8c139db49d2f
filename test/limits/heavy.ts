import assert from 'node:assert/strict'
import { col, type Store } from '../../src/index.js'
import { type Case, columns, createTable, type Table, times } from './case.js'

const key = { id: col.integer() }
const MEGABYTE = 'm'.repeat(2 ** 20)
const unhurried = { timeoutMs: 600_000 }

/** Makes all the calls at once, and throws the first refusal once the others have ended. */
async function atOnce(store: Store, size: number, call: (table: Table, id: number) => Promise<unknown>): Promise<void> {
  const table = await createTable(store, { key })
  await table.getRow({ id: 0 })
  const outcomes = await Promise.allSettled(times(size, (id) => call(table, id)))
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason
}

async function count(rows: AsyncIterable<unknown>): Promise<number> {
  let count = 0
  for await (const _ of rows) count++
  return count
}

/** The limits on queues, and sizes that are promised to have no limit. They take too long for the test suite. */
export const HEAVY_CASES: Record<string, Case> = {
  waitingReads: {
    limit: 200_000,
    code: 'OVERLOADED',
    far: 250_000,
    use: (size, store) => atOnce(store, size, (table, id) => table.getRow({ id }, unhurried)),
  },
  waitingWrites: {
    limit: 200_000,
    code: 'OVERLOADED',
    far: 250_000,
    use: (size, store) => atOnce(store, size, (table, id) => table.putRow({ id, a: 'a' }, unhurried)),
  },
  waitingMegabytes: {
    limit: 512,
    code: 'OVERLOADED',
    far: 5000,
    use: (size, store) => atOnce(store, size, (table, id) => table.putRow({ id: id % 8, a: MEGABYTE }, unhurried)),
  },
  rowsInOneBatch: {
    limit: 300_000,
    code: null,
    async use(size, store) {
      const table = await createTable(store, { key })
      await table.putRows(times(size, (id) => ({ id, a: 'a' })))
      assert.equal(await count(table.getRange()), size)
    },
  },
  megabytesInOneRange: {
    limit: 1000,
    code: null,
    async use(size, store) {
      const table = await createTable(store, { key })
      await table.putRows(
        times(size, (id) => ({ id, a: MEGABYTE })),
        unhurried,
      )
      assert.equal(await count(table.getRange()), size)
    },
  },
  columnsInOneRow: {
    limit: 20_000,
    code: null,
    async use(size, store) {
      const table = await createTable(store, { key })
      const cells = Object.entries(columns(size, BigInt))
      while (cells.length > 0) await table.updateRow({ id: 1 }, { set: Object.fromEntries(cells.splice(0, 1000)) })
      assert.deepEqual(await table.getRow({ id: 1 }), { id: 1n, ...columns(size, BigInt) })
    },
  },
  versionsOfOneCell: {
    limit: 100_000,
    code: null,
    async use(size, store) {
      const table = await createTable(store, { key, maxVersions: 2 ** 31 - 1 })
      const first = Date.now() - size
      const write = (at: number) =>
        table.updateRow({ id: 1 }, { set: { a: BigInt(at) } }, { version: first + at, ...unhurried })
      await Promise.all(times(size, write))
      assert.equal((await table.getVersions({ id: 1 }))?.a?.length, size)
    },
  },
}
