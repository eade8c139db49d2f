import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { startRelay } from '../support/relay.js'
import { codeOf, openStore, postgres, sql } from '../support/stores.js'
import { begin } from '../support/transactions.js'

const counters = defineTable('counters', { key: { id: col.integer() }, columns: { n: col.integer() }, maxVersions: 5 })
const key = { id: 1 }
const increment = { increment: { n: 1 } }
const WRITE = /_write/
const COMMIT = /commit\0/

/** A store whose link to Postgres can be broken, and one beside it whose link is sound. */
async function openPair(options = {}) {
  const direct = await openStore(options)
  await direct.sync([counters])
  const relay = await startRelay(postgres as string)
  const store = await openStore({ postgres: relay.url, schema: direct.schema, prepare: false, ...options })
  await store.repository(counters).putRow({ ...key, n: 0 })
  const count = async () => (await direct.repository(counters).getRow(key))?.n
  return { relay, store, repo: store.repository(counters), direct, count }
}

describe.skipIf(!postgres)('a connection that is lost', () => {
  test('after a write has committed gives OUTCOME_UNKNOWN, and the write is not repeated', async () => {
    const { relay, repo, count } = await openPair()
    const answer = relay.holdAnswer(WRITE)
    const writes = [repo.updateRow(key, increment), repo.updateRow(key, increment)].map((write) =>
      write.catch((e) => e),
    )
    await answer.reached
    answer.cut()
    for (const error of await Promise.all(writes))
      expect(error).toMatchObject({ code: 'OUTCOME_UNKNOWN', retryable: false })
    expect(await count()).toBe(2)
    expect(await repo.updateRow(key, increment)).toEqual({ n: 3 })
  })

  test('before a write arrives gives OUTCOME_UNKNOWN too, and the write is not sent again', async () => {
    const { relay, repo } = await openPair()
    const request = relay.hold(WRITE)
    const write = codeOf(repo.updateRow(key, increment))
    await request.reached
    request.cut()
    expect(await write).toBe('OUTCOME_UNKNOWN')
    expect(await repo.updateRow(key, increment)).toEqual({ n: 1 })
  })

  test.each([
    ['at its commit', COMMIT, 'OUTCOME_UNKNOWN', 1],
    ['before its commit', WRITE, 'DATABASE_UNAVAILABLE', 0],
  ])('in a transaction %s gives the code that is true, and does not run it again', async (_, pattern, code, n) => {
    const { relay, store, count } = await openPair()
    const answer = relay.holdAnswer(pattern)
    const work = vi.fn((tx) => tx.repository(counters).updateRow(key, increment))
    const outcome = codeOf(store.transaction(work))
    await answer.reached
    answer.cut()
    expect([await outcome, await count(), work.mock.calls.length]).toEqual([code, n, 1])
  })

  test('in the packet that completes it does not end the process', async ({ skip }) => {
    const { client } = await begin()
    const [{ pid }] = (await client.query('select pg_backend_pid() as pid')).rows
    skip(pid !== client.processID, 'A pooler logs its clients in by itself.')
    const { relay, direct } = await openPair()
    const url = new URL(relay.url)
    url.searchParams.set('application_name', direct.schema)
    // The last message of a SCRAM login, or with no password the first.
    const greeting = relay.holdAnswer(url.password ? /c=biws/ : /application_name/)
    const opening = codeOf(openStore({ postgres: url.href, schema: direct.schema }))
    await greeting.reached
    const mine = `from pg_stat_activity where application_name = '${direct.schema}'`
    await vi.waitFor(
      async () => expect(await sql(`select pg_terminate_backend(pid, 30000) ${mine}`)).toHaveLength(1),
      30_000,
    )
    greeting.release()
    expect(await opening).toBe('DATABASE_UNAVAILABLE')
  })

  test('and stays down refuses writes as retryable, until it is back', async () => {
    const { relay, repo } = await openPair()
    relay.cut()
    await expect(repo.updateRow(key, increment)).rejects.toMatchObject({
      code: 'DATABASE_UNAVAILABLE',
      retryable: true,
    })
    relay.restore()
    expect(await repo.updateRow(key, increment)).toEqual({ n: 1 })
  })
})

describe.skipIf(!postgres)('a half-open connection', () => {
  test('times its calls out, lets go of a table that it had fenced, and is replaced', async () => {
    const { relay, store, repo, direct, count } = await openPair()
    const hurried = await openStore({ postgres: relay.url, schema: direct.schema, prepare: false, timeoutMs: 1000 })
    const answer = relay.holdAnswer(WRITE)
    const write = codeOf(hurried.repository(counters).updateRow(key, increment, { timeoutMs: 4000 }))
    await answer.reached
    const fence = relay.holdAnswer(/select pg_advisory_xact_lock\(\d/)
    const change = codeOf(store.updateTable('counters', { maxVersions: 2 }))
    await fence.reached
    relay.strand()

    const queued = codeOf(hurried.repository(counters).updateRow(key, increment))
    expect([await write, await queued]).toEqual(['OUTCOME_UNKNOWN', 'TIMEOUT'])
    await direct.repository(counters).updateRow(key, increment)
    await hurried.repository(counters).updateRow(key, increment, { timeoutMs: 30_000 })
    expect(await count()).toBe(3)

    relay.cut()
    relay.restore()
    expect(await change).toBe('DATABASE_UNAVAILABLE')
    expect(await repo.getRow(key)).toEqual({ ...key, n: 3 })
    expect((await direct.describeTable('counters')).options.maxVersions).toBe(5)
  })

  test("keeps a transaction's rows locked only until that transaction's time is up", async () => {
    const { relay, store, direct } = await openPair()
    const commit = relay.hold(COMMIT)
    const outcome = codeOf(
      store.transaction((tx) => tx.repository(counters).putRow({ ...key, n: 9 }), { timeoutMs: 3000 }),
    )
    await commit.reached
    relay.strand()
    expect(await direct.repository(counters).updateRow(key, increment)).toEqual({ n: 1 })
    expect(await outcome).toBe('OUTCOME_UNKNOWN')
    relay.cut()
  })

  test('does not keep a process from ending once its store is closed', async () => {
    const { relay, direct } = await openPair()
    const script = `
      import { connect } from '${new URL('../../src/index.ts', import.meta.url)}'
      const store = await connect({ postgres: process.argv[1], schema: process.argv[2], jobs: false })
      process.stdout.write('open')
      process.stdin.resume().on('end', () => store.close())`
    const child = spawn(process.execPath, [
      '--import=tsx',
      '--input-type=module',
      '-e',
      script,
      relay.url,
      direct.schema,
    ])
    onTestFinished(() => void child.kill('SIGKILL'))
    await once(child.stdout, 'data')
    relay.strand()
    child.stdin.end()
    expect(await once(child, 'exit')).toEqual([0, null])
  })
})

test.skipIf(!postgres)(
  'an update that is held up between its two reads keeps the version written meanwhile',
  async () => {
    let now = Date.now()
    const { relay, store, repo, direct } = await openPair({ clock: () => now })
    const table = direct.table('counters')
    await table.updateRow(key, { set: { large: 'x'.repeat(5000) } })
    // A condition on a large value needs a second read, which names that value.
    const secondRead = relay.hold(/"large":\["large"\]/)
    const update = store.table('counters').updateRow(key, { set: { n: 2n } }, { if: { large: { prefix: 'x' } } })
    await secondRead.reached
    now += 5000
    await table.updateRow(key, { set: { n: 1n } })
    secondRead.release()
    await update
    expect((await repo.getVersions(key))?.n?.map(({ value }) => value)).toEqual([2, 1, 0])
  },
)

test.skipIf(!postgres)('a write is not given up once another has succeeded because of it', async () => {
  const { relay, repo } = await openPair()
  const [absent, controller] = [{ id: 2 }, new AbortController()]
  const batch = relay.hold(WRITE)
  const calls = [
    repo.updateRow(absent, increment, { signal: controller.signal }),
    repo.deleteRow(absent, { ifExists: true }),
    repo.updateRow(key, increment),
  ].map(codeOf)
  await batch.reached
  controller.abort()
  batch.release()
  expect(await Promise.all(calls)).toEqual(['ok', 'ok', 'ok'])
})
