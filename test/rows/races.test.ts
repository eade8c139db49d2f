// Each test forces one schedule in which an obvious implementation goes wrong.
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { type ConnectOptions, col, days, defineTable } from '../../src/index.js'
import { codeOf, collect, DAY, openStore, postgres, sql, sweep, T0 } from '../support/stores.js'
import { beforeNextWrite, begin } from '../support/transactions.js'

const key = { id: 1 }

async function setUp(spec = {}, options: ConnectOptions = {}) {
  const table = defineTable('t', {
    key: { id: col.integer() },
    columns: { v: col.string(), n: col.integer() },
    maxVersions: 9,
    ...spec,
  })
  const store = await openStore(options)
  await store.sync([table])
  // A second store shares nothing with the first but Postgres, like another process.
  const other = await openStore({ ...options, schema: store.schema })
  const repo = store.repository(table)
  const hold = async (isolation?: string) => {
    const holder = await begin(isolation)
    return { ...holder, repo: other.within(holder.client).repository(table) }
  }
  const values = async () => (await repo.getVersions(key))?.v?.map(({ value }) => value)
  const storedCells = async () => Number((await sql(`select count(*) from ${store.schema}.t1_cells`))[0].count)
  return { store, other, repo, rival: other.repository(table), table, hold, values, storedCells }
}

describe.skipIf(!postgres)('a race', () => {
  test.each(['put', 'delete'])('a %s that waited for an update removes the history that it committed', async (kind) => {
    const { repo, hold, values, storedCells } = await setUp()
    await repo.putRow({ ...key, v: 'first' })
    const holder = await hold()
    await holder.repo.updateRow(key, { set: { v: 'second' } })
    const blind = kind === 'put' ? repo.putRow({ ...key, v: 'put' }) : repo.deleteRow(key)
    await holder.blocks()
    await holder.commit()
    await blind
    expect([await values(), await storedCells()]).toEqual([kind === 'put' ? ['put'] : undefined, 0])
  })

  test('a write based on a row that was deleted and made again is redone, and leaves no trace of its first try', async () => {
    const { store, repo, rival, values, storedCells } = await setUp()
    await repo.putRow({ ...key, v: 'old', n: 1 })
    beforeNextWrite(store.engine.database, async () => {
      await rival.deleteRow(key)
      await rival.putRow({ ...key, n: 100 })
    })
    expect(await repo.updateRow(key, { increment: { n: 1 }, set: { v: 'new' } })).toEqual({ n: 101 })
    expect([await values(), await storedCells()]).toEqual([['new'], 1])
  })

  test.each([
    ['creating a row', (repo) => repo.putRow({ id: 2 }, { ifExists: false })],
    ['deleting a row', (repo) => repo.deleteRow(key, { ifExists: true })],
  ])('%s under a condition has one winner', async (_, write) => {
    const { store, repo, rival } = await setUp()
    await repo.putRow(key)
    beforeNextWrite(store.engine.database, () => write(rival))
    expect(await codeOf(write(repo))).toBe('CONDITION_FAILED')
  })

  test('a write that keeps losing takes a lock and wins', async () => {
    const { store, repo, rival } = await setUp()
    const interfere = () =>
      beforeNextWrite(store.engine.database, async () => {
        await rival.updateRow(key, { increment: { n: 1 } })
        interfere()
      })
    interfere()
    expect(await repo.updateRow(key, { increment: { n: 100 } })).toEqual({ n: 102 })
  })

  test('a transaction that read a row as absent keeps it so', async () => {
    const { repo, hold } = await setUp()
    const holder = await hold()
    expect(await holder.repo.getRow(key)).toBeUndefined()
    const create = codeOf(repo.putRow(key, { ifExists: false }))
    await holder.blocks()
    await holder.repo.putRow(key, { ifExists: false })
    await holder.commit()
    expect(await create).toBe('CONDITION_FAILED')
  })

  test('a sweep spares a row that is rewritten meanwhile, and a write notices a sweep', async () => {
    let now = T0
    const { store, other, repo, hold } = await setUp({ timeToLive: days(1) }, { clock: () => now })
    await repo.putRow({ ...key, v: 'old' })
    now += 2 * DAY
    const holder = await hold()
    await holder.repo.putRow({ ...key, v: 'L'.repeat(5000) })
    const sweeping = codeOf(sweep(store, 't'))
    await holder.blocks()
    await holder.commit()
    await sweeping
    expect((await repo.getRow(key))?.v).toHaveLength(5000)

    // The update reads the large cell's head entry; the sweep then deletes the value that it points to.
    now += DAY
    beforeNextWrite(store.engine.database, () => {
      now += 1000
      return sweep(other, 't')
    })
    await repo.updateRow(key, { set: { n: 1 } })
    await store.updateTable('t', { timeToLive: -1 })
    expect(await repo.getRow(key)).toEqual({ ...key, n: 1 })
  })

  test('a sweep obeys a TTL that another process has raised', async () => {
    let now = T0
    const { store, other, repo } = await setUp({ timeToLive: days(1) }, { clock: () => now })
    await repo.putRow(key)
    now += 2 * DAY
    await other.updateTable('t', { timeToLive: days(9) })
    expect((await sweep(store, 't')).rows).toBe(0)
  })

  test('updateTable waits for a write in flight, and every process obeys it afterwards', async () => {
    const { store, other, repo, hold } = await setUp()
    const holder = await hold()
    await holder.repo.updateRow(key, { set: { v: 'before' } })
    const change = other.updateTable('t', { allowUpdate: false })
    await holder.blocks()
    await repo.putRow({ id: 2 })
    expect(await Promise.race([change, sleep(50, 'waiting')])).toBe('waiting')
    await holder.commit()
    await change
    expect(await codeOf(repo.updateRow(key, { set: { v: 'after' } }))).toBe('UPDATE_NOT_ALLOWED')

    await other.updateTable('t', { allowUpdate: true })
    beforeNextWrite(store.engine.database, () => other.updateTable('t', { allowUpdate: false }))
    expect(await codeOf(repo.updateRow(key, { set: { v: 'after' } }))).toBe('UPDATE_NOT_ALLOWED')
  })

  test('a refusal that rests on old options is checked again', async () => {
    const { other, repo } = await setUp()
    await repo.putRow(key)
    await other.updateTable('t', { maxVersionOffset: days(9) })
    expect(await codeOf(repo.putRow({ ...key, v: 'x' }, { version: Date.now() - 5 * DAY }))).toBe('ok')
  })

  test('a transaction with an old snapshot cannot write under old options', async () => {
    const { store, hold } = await setUp()
    const holder = await hold('repeatable read')
    await store.updateTable('t', { allowUpdate: false })
    expect(await codeOf(holder.repo.updateRow(key, { set: { v: 'x' } }))).toBe('TRANSACTION_CONFLICT')
  })

  test('a table that another process made again, with another key, is followed', async () => {
    const { store, other } = await setUp()
    await store.table('t').putRow(key)
    await other.deleteTable('t')
    await other.sync([defineTable('t', { key: { name: col.string() } })])
    expect(await store.table('t').putRow({ name: 'x' })).toEqual({ name: 'x' })
  })

  test('a held row stalls neither its batch nor the order of its own writes', async () => {
    const { repo, hold, values } = await setUp()
    const holder = await hold()
    await holder.repo.putRow(key)
    const stuck = [repo.putRow({ ...key, v: '1' }), repo.updateRow(key, { set: { v: '2' } })]
    const timedOut = codeOf(repo.updateRow(key, { set: { v: 'never' } }, { timeoutMs: 300 }))
    await Promise.all(Array.from({ length: 60 }, (_, at) => repo.putRow({ id: at + 2 })))
    stuck.push(repo.updateRow(key, { set: { v: '3' } }))
    expect(await timedOut).toBe('TIMEOUT')
    await holder.commit()
    await Promise.all(stuck)
    expect(await values()).toEqual(['3', '2', '1'])
  })

  test('more transactions than connections all finish, even if they also read outside themselves', async () => {
    const { store, repo, table } = await setUp({}, { poolSize: 3 })
    const run = (id: number) =>
      store.transaction(async (tx) => [await tx.repository(table).putRow({ id }), await repo.getRow({ id })])
    expect(await Promise.all([...Array(12).keys()].map(run))).toEqual(
      [...Array(12).keys()].map((id) => [{ id }, undefined]),
    )
  })

  test('open transactions leave a connection for writes that need a transaction of their own', async () => {
    const spec = { key: { room: col.string(), id: col.integer().autoIncrement() } }
    const { store, repo } = await setUp(spec, { poolSize: 3 })
    const run = () => store.transaction(() => repo.putRow({ room: 'log' }), { timeoutMs: 10_000 })
    expect((await Promise.all([run(), run(), run()])).map(({ id }) => id)).toEqual([1, 2, 3])
  })

  test('a transaction that gave way starts again, whatever calls it had queued behind', async () => {
    const { store, repo, table, hold } = await setUp()
    const holder = await hold()
    await holder.repo.putRow(key)
    let runs = 0
    await store.transaction(async (tx) => {
      if (++runs > 1) return tx.repository(table).putRow({ id: 3 })
      await tx.repository(table).getRow({ id: 2 })
      const calls = [tx.repository(table).getRow(key), tx.repository(table).putRow({ id: 3 })]
      expect(await Promise.all(calls.map(codeOf))).toEqual(['TRANSACTION_CONFLICT', 'TRANSACTION_CONFLICT'])
      await holder.commit()
    })
    expect([runs, await repo.getRow({ id: 3 })]).toEqual([2, { id: 3 }])
  })

  test('the untyped face finds an index that another process has added or changed', async () => {
    const { store, other, repo } = await setUp()
    await repo.putRow({ ...key, v: 'x', n: 1 })
    for (const column of ['v', 'n']) {
      await other.createSecondaryIndex('t', 'by', { key: [column] })
      const prefix = column === 'v' ? { v: 'x' } : { n: 1 }
      expect(await collect(store.table('t').getRange({ index: 'by', prefix }))).toHaveLength(1)
      await other.deleteSecondaryIndex('t', 'by')
    }
    await other.createSecondaryIndex('t', 'by', { key: ['v'] })
    expect((await store.table('t').getPage({ index: 'by' })).rows).toHaveLength(1)
  })

  test('a call obeys its timeout while it looks its table up, and so does sync while it plans', async () => {
    const { store, table } = await setUp()
    const holder = await begin()
    store.engine.catalog.forget('t')
    await holder.client.query(`lock table ${store.schema}.tables`)
    const calls = [store.table('t').getRow(key, { timeoutMs: 50 }), store.sync([table], { timeoutMs: 50 })]
    const codes = await Promise.race([Promise.all(calls.map(codeOf)), sleep(10_000, 'stuck', { ref: false })])
    await holder.commit()
    expect(codes).toEqual(['TIMEOUT', 'TIMEOUT'])
  })

  test('head and history are never torn', async () => {
    const { repo, rival } = await setUp({ maxVersions: 1000 })
    let writing = true
    const writer = async () => {
      for (let round = 0; round < 150; round++)
        await (round % 5 ? rival.updateRow(key, { increment: { n: 1 } }) : rival.putRow({ ...key, n: round * 100 }))
      writing = false
    }
    const reader = async () => {
      while (writing) {
        const counts = (await repo.getVersions(key))?.n?.map(({ value }) => value) ?? []
        expect(counts).toEqual(counts.map((_, at) => counts[0] - at))
        expect((counts.at(-1) ?? 0) % 100).toBe(0)
      }
    }
    await Promise.all([writer(), reader(), reader(), reader()])
  })

  test('auto-increment values become visible in order', async () => {
    const { repo, hold } = await setUp({ key: { room: col.string(), id: col.integer().autoIncrement() } })
    const holder = await hold()
    await holder.repo.putRow({ room: 'a' })
    const second = repo.putRow({ room: 'a' })
    await holder.blocks()
    expect(await repo.putRow({ room: 'b' })).toEqual({ room: 'b', id: 1 })
    expect(await collect(repo.getRange({ prefix: { room: 'a' } }))).toEqual([])
    await holder.commit()
    expect(await second).toEqual({ room: 'a', id: 2 })
  })

  test('an update beside a large cell does not write that cell again', async () => {
    const { store, repo } = await setUp()
    await repo.putRow({
      ...key,
      v: Buffer.from(crypto.getRandomValues(new Uint8Array(65_536)))
        .toString('base64')
        .repeat(12),
    })
    const stored = () => sql(`select xmin::text, ctid::text from ${store.schema}.t1_cells where name = 'v'`)
    const before = await stored()
    await repo.updateRow(key, { increment: { n: 1 } })
    expect(before).toHaveLength(1)
    expect(await stored()).toEqual(before)
    expect(await sql(`select length(data::text) < 100 as small from ${store.schema}.t1_heads`)).toEqual([
      { small: true },
    ])
  })

  test('a machine whose clock is wrong neither expires live data nor dates new data by it', async () => {
    const { repo } = await setUp({ timeToLive: days(1) })
    const start = Date.now()
    await repo.putRow({ ...key, v: 'live' })
    for (const skew of [40 * DAY, -40 * DAY, 40 * DAY]) {
      const wrong = vi
        .spyOn(Date, 'now')
        .mockImplementation(() => Math.floor(performance.timeOrigin + performance.now()) + skew)
      try {
        if (skew > 0) expect(await collect(repo.getRange())).toHaveLength(1)
        await repo.putRow({ ...key, v: 'live' })
        expect(Math.abs(((await repo.getVersions(key))?.v?.[0].version ?? 0) - start)).toBeLessThan(DAY / 24)
      } finally {
        wrong.mockRestore()
      }
    }
  })
})
