import { createServer } from 'node:net'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { DAY, openStore, postgres, sql } from '../support/stores.js'
import { start, useCli } from './support.js'

const { cellstore, ok, json, schema, env } = useCli()

/** The address of a server that hangs up on everyone. */
async function deadServer() {
  const server = createServer((socket) => socket.destroy())
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

async function problems(environment = env) {
  const { code, lines } = await start('doctor --json', environment).done
  const found = lines()[0].findings.filter(({ status }) => status === 'problem')
  expect(code).toBe(found.length > 0 ? 4 : 0)
  return found
}

describe.skipIf(!postgres)('upkeep', () => {
  test('only migrate creates the schema where migrating is off; doctor and --check never do', async () => {
    const locked = { ...env, CELLSTORE_MIGRATE: 'false' }
    expect(await start('list', locked).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('cellstore migrate'),
    })
    expect(await problems()).toMatchObject([{ check: 'schema' }])
    expect((await cellstore('migrate --check')).code).toBe(4)
    expect(await sql('select from pg_namespace where starts_with(nspname, $1)', [schema])).toEqual([])

    expect((await start('migrate', locked).done).code).toBe(0)
    await ok('migrate --check')
    expect((await start('list', locked).done).code).toBe(0)
  })

  test("migrate builds the views' key index, once a table has been given its first TTL", async () => {
    const keyIndexes = () =>
      sql("select from pg_indexes where schemaname = $1 and indexname like '%report_key'", [schema])
    await ok('create -t later --pk [{"c":"id","t":"integer"}]')
    await ok('alter -t later --ttl 1d')
    await ok('migrate --check')
    expect(await keyIndexes()).toHaveLength(0)
    await ok('migrate')
    expect(await keyIndexes()).toHaveLength(1)
    await ok('drop -t later -y')
  })

  test('doctor notices that nobody runs the job, and run does it now', async () => {
    await ok('create -t fresh --pk [{"c":"id","t":"integer"}] --ttl 1d')
    expect(await ok('doctor')).toMatch(/^WARNING +jobs +Job table-ttl has not run yet\.\n +-> Run cellstore worker/m)
    const store = await openStore({ schema, clock: () => Date.now() - 3 * DAY })
    await store.sync([defineTable('events', { key: { id: col.integer() }, timeToLive: days(1) })])
    await store.table('events').putRows([1, 2].map((id) => ({ id, a: 'x' })))
    expect(await problems()).toMatchObject([
      { message: expect.stringContaining('table-ttl is overdue'), advice: expect.stringContaining('worker') },
    ])

    expect(await json('run table-ttl')).toMatchObject({ done: true, rows: 2, tables: [{ table: 'events', rows: 2 }] })
    expect(await problems()).toEqual([])
    expect(await ok('status')).toMatch(/^events +0 .* 1 day +1\n.*^table-ttl +\S+ \w+ ago .* 2 rows/ms)
    await sql(`update ${schema}.job_runs set report = report::jsonb || jsonb_build_object('startedAt', $1::bigint)`, [
      Date.now() - 3_600_000,
    ])
    expect(await ok('doctor')).toMatch(/^WARNING +jobs +Job table-ttl is overdue: it last ran 60 minutes ago/m)
    expect((await cellstore('run everything')).code).toBe(2)
  })

  test("doctor compares this machine's clock with Postgres's", async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000, shouldAdvanceTime: true })
    onTestFinished(() => void vi.useRealTimers())
    expect(await ok('doctor')).toMatch(
      /^WARNING +clock +This machine's clock is 60 minutes ahead of Postgres's\.\n +-> Run NTP/m,
    )
  })

  test('a server that is down is named, and its password is not', async () => {
    const address = await deadServer()
    const noPostgres = { DATABASE_URL: `postgres://app:hunter2@${address}/app` }
    const failed = await start('list', noPostgres).done
    expect(failed).toMatchObject({ code: 6, stderr: expect.stringContaining('DATABASE_UNAVAILABLE') })
    const found = [
      ...(await problems(noPostgres)),
      ...(await problems({ ...env, ELASTICSEARCH_URL: `http://app:hunter2@${address}` })),
    ]
    expect(found).toMatchObject([
      { check: 'postgres', advice: expect.stringContaining('DATABASE_URL') },
      { check: 'engine', advice: expect.stringContaining('ELASTICSEARCH_URL') },
    ])
    expect(JSON.stringify([failed, found])).not.toContain('hunter2')
  })

  test('a setting that is wrong is refused by its name', async () => {
    const wrong = {
      DATABASE_URL: 'mysql://x',
      CELLSTORE_PREPARE: 'no',
      CELLSTORE_POOL_SIZE: 'ten',
      CELLSTORE_SCHEMA: 'My-App',
      ELASTICSEARCH_URL: 'nowhere',
    }
    for (const [name, value] of Object.entries(wrong))
      expect(await start('list', { ...env, [name]: value }).done).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(name),
      })
  })
})
