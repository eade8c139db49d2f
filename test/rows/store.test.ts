import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { drizzle } from 'drizzle-orm/node-postgres'
import pg from 'pg'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { col, connect, defineTable } from '../../src/index.js'
import { codeOf, collect, dropSchemas, openStore, postgres, sql, uniqueName } from '../support/stores.js'
import { beforeNextWrite, begin } from '../support/transactions.js'

const counters = defineTable('counters', { key: { id: col.integer() }, columns: { n: col.integer(), s: col.string() } })
const key = { id: 1 }

async function setUp(options = {}) {
  const store = await openStore(options)
  await store.sync([counters])
  return { store, repo: store.repository(counters) }
}

test.each([
  [{}, 'exactly one'],
  [{ postgres: undefined }, 'exactly one'],
  [{ postgres: 'postgres://127.0.0.1/x', embedded: 'memory' }, 'exactly one'],
  [{ postgres: '' }, 'must be a URL'],
  [{ embedded: 'memory', schema: 'a"; drop' }, 'lower-case'],
  [{ embedded: 'memory', schema: 'shop_report' }, 'end in'],
  [{ embedded: 'memory', job: false }, "Unknown property 'job'"],
])('connect refuses %o', async (options, message) => {
  await expect(connect(options)).rejects.toMatchObject({
    code: 'INVALID_CONFIG',
    message: expect.stringContaining(message),
  })
})

test('close finishes accepted writes, and refuses later ones', async () => {
  const { store, repo } = await setUp()
  store.engine.catalog.forget('counters')
  const rows = Array.from({ length: 3000 }, (_, id) => ({ id }))
  const accepted = [
    repo.putRow(key),
    repo.putRows(rows),
    store.table('counters').putRow(key),
    store.transaction((tx) => tx.table('counters').putRow(key)),
    repo.getPage({ limit: 1000 }),
  ]
  const closing = store.close()
  expect([await codeOf(repo.putRow(key)), await codeOf(store.listTables())]).toEqual(['STORE_CLOSED', 'STORE_CLOSED'])
  await closing
  expect(await Promise.all(accepted.map(codeOf))).toEqual(['ok', 'ok', 'ok', 'ok', 'ok'])
})

describe('an embedded folder', () => {
  test('is locked, flushed at each commit, and keeps what was acknowledged through a kill', async () => {
    const folder = fs.mkdtempSync(join(tmpdir(), 'cellstore-'))
    onTestFinished(() => fs.rmSync(folder, { recursive: true }))
    const script = `
      const { col, connect, defineTable } = await import(${JSON.stringify(new URL('../../src/index.ts', import.meta.url))})
      const store = await connect({ embedded: ${JSON.stringify(folder)}, jobs: false })
      await store.sync([defineTable('counters', { key: { id: col.integer() } })])
      await store.table('counters').putRow({ id: 1, s: 'kept' })
      console.log('written')
      setInterval(() => {}, 1000)`
    const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    onTestFinished(() => void child.kill('SIGKILL'))
    await once(child.stdout, 'data')
    expect(await codeOf(connect({ embedded: folder }))).toBe('STORE_LOCKED')
    child.kill('SIGKILL')
    await once(child, 'exit')

    const repo = (await openStore({ embedded: folder, schema: 'cellstore' })).repository(counters)
    expect(await repo.getRow(key)).toEqual({ ...key, s: 'kept' })
    const fsync = vi.spyOn(fs, 'fsyncSync')
    syncBuiltinESMExports()
    await repo.putRow(key)
    expect(fsync).toHaveBeenCalled()
    fsync.mockRestore()
    syncBuiltinESMExports()
  })
})

describe.skipIf(!postgres)('on a Postgres server', () => {
  test('several stores can start and sync at once on a new schema', async () => {
    const schema = uniqueName('test')
    onTestFinished(async () => void (await dropSchemas(schema)))
    expect(await codeOf(openStore({ schema, migrate: false }))).toBe('MIGRATION_REQUIRED')
    const stores = await Promise.all(Array.from({ length: 4 }, () => setUp({ schema })))
    await Promise.all(stores.map(({ repo }) => repo.updateRow(key, { increment: { n: 1 } })))
    expect(await stores[0].repo.getRow(key)).toEqual({ ...key, n: 4 })
  })

  test.each([true, false])('statements are prepared only without a pooler (pooler: %s)', async (pooler) => {
    const pool = new pg.Pool({ connectionString: postgres, max: 1 })
    onTestFinished(() => pool.end())
    const client = await pool.connect()
    // A pooler greets its clients with a process id that is not the server's.
    const [{ pid }] = (await client.query('select pg_backend_pid() as pid')).rows
    const direct = client.processID === pid && !pooler
    if (pooler) client.processID = pid + 1
    client.release()
    const { repo } = await setUp({ postgres: pool })
    await repo.getRow(key)
    const { rowCount } = await pool.query("select from pg_prepared_statements where name like 'cellstore%'")
    expect(rowCount > 0).toBe(direct)
  })

  test('storage of a newer release is refused', async () => {
    const { store } = await setUp()
    await sql(`update ${store.schema}.tables set layout = layout + 1`)
    expect(await codeOf(openStore({ schema: store.schema }).then((newer) => newer.table('counters').getRow(key)))).toBe(
      'STORAGE_TOO_NEW',
    )
    await sql(`insert into ${store.schema}.migrations select count(*), '' from ${store.schema}.migrations`)
    expect(await codeOf(openStore({ schema: store.schema }))).toBe('STORAGE_TOO_NEW')
  })

  test('a caller’s pool is shared by two stores, read exactly whatever its parsers, and left open', async () => {
    const pool = new pg.Pool({ connectionString: postgres, max: 1, types: { getTypeParser: () => () => 'mangled' } })
    onTestFinished(() => pool.end())
    const both = [await setUp({ postgres: pool }), await setUp({ postgres: pool, prepare: false })]
    for (const [n, { repo }] of both.entries()) await repo.putRow({ ...key, n })
    expect(await Promise.all(both.map(({ repo }) => repo.getRow(key)))).toEqual([
      { ...key, n: 0 },
      { ...key, n: 1 },
    ])
    await both[0].store.close()
    expect((await pool.query('select 1')).rowCount).toBe(1)
  })

  test('neither a failed connection nor a logged store shows the password', async () => {
    const url = new URL(postgres as string)
    url.username = 'nobody_at_all'
    url.password = 'hunter2'
    const error = await connect({ postgres: url.href }).catch((thrown) => thrown)
    // A pooler reports a failed login as a failed connection.
    expect(error.code).toMatch(/^DATABASE_(ERROR|UNAVAILABLE)$/)
    expect(inspect(error)).not.toContain('hunter2')
    expect(inspect((await setUp()).store, { depth: 9 })).not.toContain('postgres://')
  })

  test.each(['pg', 'Drizzle'])('a caller’s %s transaction commits or rolls back with their tables', async (driver) => {
    const { store, repo } = await setUp()
    const pool = new pg.Pool({ connectionString: postgres })
    onTestFinished(() => pool.end())
    const theirs = `${store.schema}.invoices`
    await pool.query(`create table ${theirs} (id integer)`)
    const work = async (tx, run, fails: boolean) => {
      await run(`insert into ${theirs} values (1)`)
      await store
        .within(tx)
        .repository(counters)
        .updateRow(key, { increment: { n: 1 } })
      expect(await store.within(tx).repository(counters).getRow(key)).toEqual({ ...key, n: 1 })
      expect((await run('show lock_timeout')).rows).toEqual([{ lock_timeout: '0' }])
      if (fails) throw new Error('undo')
    }
    for (const fails of [true, false]) {
      if (driver === 'Drizzle') {
        await drizzle(pool)
          .transaction((tx) => work(tx, (text) => tx.execute(text), fails))
          .catch((error) => expect(error.message).toBe('undo'))
      } else {
        const { client } = await begin()
        await work(client, (text) => client.query(text), false)
        await client.query(fails ? 'rollback' : 'commit')
      }
      expect([(await sql(`select from ${theirs}`)).length, (await collect(repo.getRange())).length]).toEqual(
        fails ? [0, 0] : [1, 1],
      )
    }
  })

  test('what is not an open transaction cannot be joined', async () => {
    const { store } = await setUp()
    const { client, commit } = await begin()
    await commit()
    expect(await codeOf(store.within(client).repository(counters).putRow(key))).toBe('INVALID_ARGUMENT')
    expect(() => store.within(drizzle(new pg.Pool()) as never)).toThrow('not an open transaction')
  })

  test('an aborted write is not applied; one aborted during its commit reports what happened', async () => {
    const { store, repo } = await setUp()
    const early = new AbortController()
    const queued = codeOf(repo.putRow(key, { signal: early.signal }))
    early.abort()
    expect([await queued, await codeOf(repo.getRow(key, { signal: early.signal })), await repo.getRow(key)]).toEqual([
      'ABORTED',
      'ABORTED',
      undefined,
    ])
    const late = new AbortController()
    beforeNextWrite(store.engine.database, async () => late.abort())
    expect([await codeOf(repo.putRow(key, { signal: late.signal })), await repo.getRow(key)]).toEqual(['ok', key])
  })

  test('a queue past its limit refuses at once, and loses nothing that it took', async () => {
    const { repo } = await setUp()
    const s = 'x'.repeat(2 ** 21)
    const controller = new AbortController()
    const calls = Array.from({ length: 258 }, (_, id) =>
      codeOf(repo.putRow({ id, s }, id > 0 ? { signal: controller.signal } : {})),
    )
    controller.abort()
    expect(await Promise.all(calls)).toEqual(['ok', ...Array(255).fill('ABORTED'), 'OVERLOADED', 'OVERLOADED'])
  })
})
