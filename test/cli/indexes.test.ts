import { describe, expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { elasticsearch, engineRequest } from '../support/search.js'
import { DAY, openStore, postgres, sql } from '../support/stores.js'
import { start, useCli } from './support.js'

const { cellstore, ok, json, schema, env } = useCli({ ELASTICSEARCH_URL: elasticsearch })
const INDEX = '-t orders -n recent'
const BIG = 2n ** 62n + 1n

const findings = async (environment = env) => {
  const { code, lines } = await start('doctor --json', environment).done
  return { code, found: lines()[0].findings.filter(({ status }) => status !== 'ok') }
}

// The tests follow one index through its life.
describe.skipIf(!postgres || !elasticsearch)('indexes', () => {
  test('index create builds a search index, and search reads it', async () => {
    const store = await openStore({ schema })
    const spec = { key: { id: col.bigint() }, columns: { status: col.string() }, maxVersionOffset: 30 * 86400 }
    await store.sync([defineTable('orders', spec)])
    const orders = store.table('orders')
    await orders.putRow({ id: 1n, status: 'paid', note: 'gift wrap', qty: 'many' }, { version: Date.now() - 5 * DAY })
    await orders.putRows([
      { id: 2n, status: 'sent', note: 'plain', qty: 2n },
      { id: BIG, status: 'paid', note: 'a gift', qty: BIG },
    ])

    const fields = '--fields {"status":"keyword","note":"text","qty":"long"}'
    expect(await cellstore(`index create ${INDEX} ${fields} --ttl 7d`)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/INDEX_TTL_NEEDS_WHOLE_ROWS.*--allow-update false/s),
    })
    await ok('alter -t orders --allow-update false')
    expect(await json(`index create ${INDEX} ${fields} --ttl 7d`)).toMatchObject({ phase: 'ready', rowCount: 3 })
    await ok('index create -t orders -n byStatus --key status')
    expect(await ok('index list')).toMatch(/byStatus +secondary +status\n.*recent +search +7 days +status, note, qty/)

    const search = 'search -t orders --where {"note":{"match":"gift"}} --sort qty:desc --limit 1 -c qty'
    const first = await json(search)
    expect(first).toMatchObject({ total: 2, rows: [{ id: { i: `${BIG}` }, qty: { i: `${BIG}` } }] })
    expect((await json(`${search} --cursor ${first.cursor}`)).rows).toEqual([{ id: 1, qty: 'many' }])
    expect((await json(`search ${INDEX} --where {"qty":${BIG - 1n}}`)).total).toBe(0)
    expect(
      (await json('search -t orders --limit 0 --aggregations {"by":{"groupBy":"status"}}')).aggregations.by,
    ).toEqual([
      { key: 'paid', count: 2 },
      { key: 'sent', count: 1 },
    ])
    expect(await ok('search -t orders --where {"status":"sent"}')).toBe(
      'id  status  note   qty\n2   sent    plain  2\n',
    )
    expect(await ok(`index rejected ${INDEX}`)).toMatch(/^\[1\] +qty +\w/m)
    expect(await ok(`index desc ${INDEX}`)).toMatch(/^qty +long +1$/m)
  })

  test('status shows the backlog, and index drain clears it', async () => {
    await ok('put -t orders --pk [3]')
    expect(await ok('status')).toMatch(/^orders\.recent +ready +1 change, for .* none$/m)
    await sql(`update ${schema}.outbox set queued_at = queued_at - 600000`)
    expect(await findings()).toMatchObject({
      code: 4,
      found: [
        {
          message: expect.stringContaining('for 10 minutes, and has no worker'),
          advice: expect.stringContaining('cellstore worker'),
        },
      ],
    })
    expect(await json('index drain')).toEqual({ rows: 1, done: true, backlog: 0 })
    expect((await findings()).code).toBe(0)
  })

  test('verify finds a difference, and repair mends it', async () => {
    await ok(`index verify ${INDEX}`)
    await ok('put -t orders --pk [4]')
    await sql(`delete from ${schema}.outbox`)
    expect(await cellstore(`index verify ${INDEX}`)).toMatchObject({
      code: 4,
      stdout: expect.stringMatching(/^missing +\[4\]$/m),
    })
    expect(await ok(`index repair ${INDEX}`)).toContain('Repaired 1 row.')
    await ok(`index verify ${INDEX}`)
  })

  test("a lowered TTL applies when the job runs, and the table's cannot go below it", async () => {
    const refused = await cellstore('alter -t orders --ttl 86400', 'y\n')
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: \[table ttl\] must be bigger/) })
    expect((await json(`index alter ${INDEX} --ttl 2d`)).timeToLive).toBe(172800)
    expect(await ok('run index-ttl')).toMatch(/^orders +recent +1\nJob index-ttl removed 1 row in /m)
  })

  test('doctor tells a restored database, and detach and drain give it indexes of its own', async () => {
    const before = (await json(`index desc ${INDEX}`)).engineIndex
    // As a restore to an earlier time does, this takes the catalog back to before the index's last batch.
    await sql(`create table ${schema}.backup as table ${schema}.mirrors`)
    await ok('put -t orders --pk [4]')
    await ok('index drain')
    await sql(
      `delete from ${schema}.mirrors; insert into ${schema}.mirrors overriding system value table ${schema}.backup`,
    )
    const { code, found } = await findings()
    expect([code, found[0]]).toMatchObject([4, { check: 'restore', advice: expect.stringContaining('index detach') }])
    expect((await json(`index desc ${INDEX}`)).engineIndex).toBe(before)

    expect((await cellstore('index detach')).code).toBe(5)
    expect(await json('index detach -y')).toEqual({ detached: [before] })
    await ok('index drain')
    const after = await findings()
    expect([after.code, after.found[0].message]).toEqual([0, expect.stringContaining(before)])
    await engineRequest('DELETE', `/${before}`)
  })

  test('rebuild replaces the index in the engine; drop asks first', async () => {
    const before = await json(`index desc ${INDEX}`)
    const after = await json(`index rebuild ${INDEX}`)
    expect(after).toMatchObject({ phase: 'ready', rowCount: 4 })
    expect(after.engineIndex).not.toBe(before.engineIndex)

    const without = { ...env, ELASTICSEARCH_URL: undefined }
    expect(await start('search -t orders', without).done).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ELASTICSEARCH_URL'),
    })
    expect(await cellstore('drop -t orders -y')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--cascade'),
    })
    expect((await cellstore(`index drop ${INDEX}`)).code).toBe(5)
    await ok(`index drop ${INDEX} -y`)
    await ok('index drop -t orders -n byStatus -y')
    expect(await json('index list -t orders')).toEqual({ secondaryIndexes: [], searchIndexes: [] })
    expect((await cellstore(`index desc ${INDEX}`)).code).toBe(3)
  })
})
