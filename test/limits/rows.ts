import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { col, defineTable } from '../../src/index.js'
import { LIMITS, type LimitName } from '../../src/model/limits.js'
import { type Case, columns, createTable, lazily, nest, type Table, times } from './case.js'

const key = { id: col.integer() }
const id = { id: 1n }
const plain = lazily((store) => createTable(store, { key, maxVersions: 2 }))
const textKeys = lazily((store) => createTable(store, { key: columns(3, () => col.string()), maxVersions: 2 }))

/** Postgres compresses index entries, so only text like this tests their size. */
function noise(length: number): string {
  return randomBytes(Math.ceil(length * 0.75))
    .toString('base64')
    .slice(0, length)
}

/** Writes twice, so that the row's history holds it as well. */
async function roundTrip(table: Table, key: object, set: object): Promise<void> {
  await table.putRow({ ...key, ...set })
  await table.updateRow(key as never, { set: set as never })
  assert.deepEqual(await table.getRow(key as never), { ...key, ...set })
}

async function passes(table: Table, where: object): Promise<void> {
  await table.putRow({ ...id, text: 'a'.repeat(20_000), n: 1n })
  assert.ok(await table.getRow(id, { where: where as never }))
}

const CASES: Record<LimitName, Omit<Case, 'limit'>> = {
  keyColumns: {
    code: 'INVALID_SCHEMA',
    use: async (size, store) =>
      roundTrip(await createTable(store, { key: columns(size, () => col.integer()) }), columns(size, BigInt), {
        a: 'a',
      }),
  },
  keyValueBytes: {
    far: 50_000_000,
    use: async (size, store) => roundTrip(await textKeys(store), { c0: 'k'.repeat(size), c1: '', c2: '' }, { a: 'a' }),
  },
  valueBytes: {
    far: 50_000_000,
    async use(size, store) {
      // The first takes the most room once it is escaped.
      await roundTrip(await plain(store), id, { a: '\0'.repeat(size) })
      await roundTrip(await plain(store), id, { a: new Uint8Array(randomBytes(size)) })
    },
  },
  cellsPerWrite: { use: async (size, store) => roundTrip(await plain(store), id, columns(size, BigInt)) },
  bytesPerWrite: {
    far: 1000 * 2 ** 20,
    async use(size, store) {
      const megabyte = 'm'.repeat(2 ** 20)
      const whole = columns(Math.floor(size / 2 ** 20) - 1, () => megabyte)
      const taken = 8 + Object.keys(whole).reduce((sum, name) => sum + name.length + megabyte.length, 0)
      await roundTrip(await plain(store), id, { ...whole, z: 'z'.repeat(size - taken - 1) })
    },
  },
  columnsPerFullRow: {
    use: async (size, store) =>
      roundTrip(await createTable(store, { key, updateFullRow: true }), id, columns(size, BigInt)),
  },
  secondaryIndexes: {
    far: 5000,
    async use(size, store) {
      const secondaryIndexes = columns(size, (at) => ({ key: [`c${at}`] }))
      const table = await createTable(store, { key, columns: columns(size, () => col.integer()), secondaryIndexes })
      await table.putRow({ ...id, ...columns(size, BigInt) })
      assert.equal((await table.getPage({ index: `c${size - 1}` })).rows.length, 1)
    },
  },
  regexBytes: {
    // A backtracking engine would never finish this one.
    use: async (size, store) =>
      passes(await plain(store), { not: { text: { regex: '(a+)+b'.padEnd(size, 'b'), eq: 'b' } } }),
  },
  filterNodes: {
    use: async (size, store) =>
      passes(await plain(store), { and: times(size - 1, (at) => ({ n: { gt: BigInt(-at) } })) }),
  },
  filterDepth: {
    use: async (size, store) =>
      passes(
        await plain(store),
        nest<object>(size, { n: 1n }, (inner) => ({ or: [inner] })),
      ),
  },
}

export const ROW_CASES: Record<string, Case> = {
  ...Object.fromEntries(Object.entries(LIMITS).map(([name, limit]) => [name, { limit, ...CASES[name as LimitName] }])),
  nameLength: {
    limit: 255,
    code: 'INVALID_NAME',
    far: 10_000_000,
    async use(size, store) {
      const name = 'n'.repeat(size)
      await store.createTable(defineTable(name, { key: { [name]: col.string() }, columns: {}, maxVersions: 2 }))
      await roundTrip(store.table(name), { [name]: 'key' }, { [name.toUpperCase()]: 'value' })
    },
  },
  secondaryIndexEntryBytes: {
    limit: 2704,
    far: 3072,
    async use(size, store) {
      const secondaryIndexes = { wide: { key: ['c0', 'c1', 'c2'] } }
      const table = await createTable(store, { key, columns: columns(3, () => col.string()), secondaryIndexes })
      // Postgres's own header, the three lengths, the key and padding take 36 bytes of it.
      await roundTrip(table, id, { c0: noise(1024), c1: noise(1024), c2: noise(size - 2048 - 36) })
    },
  },
}
