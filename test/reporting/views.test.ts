import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { col, days, defineTable } from '../../src/index.js'
import {
  backends,
  citus,
  codeOf,
  DAY,
  dropSchemas,
  openStore,
  postgres,
  uniqueName,
  useStore,
} from '../support/stores.js'
import { report } from './support.js'

const key = { id: col.integer() }

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend, { clock: undefined })
  const query = (text) => report(fixture.store, text)
  const columnsOf = async (view) =>
    (
      await query(`select attname || ' ' || format_type(atttypid, null) as c from pg_attribute
        where attrelid = 'report.${view}'::regclass order by attnum`)
    ).map(({ c }) => c)

  test('columns have real types, and a value that does not fit is null', async () => {
    const columns = { s: col.string(), n: col.integer(), d: col.double(), f: col.boolean(), b: col.binary() }
    await fixture.create(
      defineTable('typed', { key, columns: { ...columns, at: col.timestamp(), j: col.json(z.any()), x: col.any() } }),
    )
    expect(await columnsOf('typed')).toEqual([
      'id bigint',
      's text',
      'n bigint',
      'd double precision',
      'f boolean',
      'b bytea',
      'at timestamp with time zone',
      'j jsonb',
      'x jsonb',
    ])
    const bytes = new Uint8Array([1])
    await fixture.store.table('typed').putRows([
      { id: 1, s: 1n, n: '1', d: 1n, f: 'true', b: 'AQ==', at: 2n ** 63n - 1n, j: '{"a":' },
      {
        id: 2,
        s: 1.5,
        n: 1.5,
        d: '1.5',
        f: 1n,
        b: 1.5,
        at: -(2n ** 63n),
        j: '['.repeat(backend === 'postgres' ? 200_000 : 50),
      },
      { id: 3, s: bytes, n: true, d: bytes, f: bytes, b: true, at: '2020-01-01', j: '"\\ud800"' },
      { id: 4, s: new Uint8Array(5000), n: 'x'.repeat(5000), b: 'x'.repeat(5000), at: -(10n ** 15n), j: '1e9999999' },
    ])
    expect(await query('select num_nonnulls(s, n, d, f, b, at, j, x) as n from report.typed')).toEqual(
      Array(4).fill({ n: 0 }),
    )
  })

  test('U+0000 shows as two U+0001, in text and in JSON', async () => {
    const repo = await fixture.create(defineTable('nul', { key, columns: { s: col.string(), j: col.json(z.any()) } }))
    await repo.putRow({ id: 1, s: 'a\0b\x01', j: ['a\0b\x01', '\\u0000'] })
    expect(await query('select s, j from report.nul')).toEqual([
      { s: 'a\x01\x01b\x01\x02', j: ['a\x01\x01b\x01\x02', '\\u0000'] },
    ])
  })

  test('a table with no declared columns shows its living cells as JSON', async () => {
    await fixture.create(defineTable('loose', { key, maxVersionOffset: days(9) }))
    const loose = fixture.store.table('loose')
    const long = 'x'.repeat(5000)
    await loose.putRow({ id: 1, n: 2n ** 60n, d: 2, b: new Uint8Array([1]), long })
    await loose.updateRow({ id: 1 }, { set: { old: true } }, { version: Date.now() - 3 * DAY })
    await fixture.store.updateTable('loose', { timeToLive: days(1) })
    expect(await query('select attributes::text from report.loose')).toEqual([
      { attributes: `{"b": {"base64": "AQ=="}, "d": 2.0, "n": 1152921504606846976, "long": "${long}"}` },
    ])
  })

  test("text follows the database's collation, indexed or not", async () => {
    const columns = { title: col.string(), author: col.string() }
    const secondaryIndexes = { byTitle: { key: ['title'] } }
    const repo = await fixture.create(defineTable('books', { key, columns, secondaryIndexes }))
    await repo.putRow({ id: 1, title: 'École', author: 'ÉCOLE'.repeat(1000) })
    const [{ title }] = await query(`select lower('École') as title`)
    expect(await query('select lower(title) as title, left(lower(author), 5) as author from report.books')).toEqual([
      { title, author: title },
    ])
  })

  test.skipIf(citus)(
    'binary and timestamp keys show, and the indexes for the views follow the definition',
    async () => {
      const define = (at, secondaryIndexes) =>
        defineTable('keyed', {
          key: { id: col.binary(), day: col.timestamp() },
          columns: { at },
          secondaryIndexes,
          timeToLive: days(2),
        })
      const indexes = async () => {
        const { id } = await fixture.store.engine.catalog.load('keyed')
        const found = await query(`select from pg_indexes
        where schemaname = '${fixture.schema}' and indexname like 't${id}\\_report%'`)
        return found.length
      }
      const repo = await fixture.create(define(col.integer(), { byTime: { key: ['at'] } }))
      await repo.putRow({ id: new Uint8Array([1]), day: new Date(1), at: 2 })
      expect(await indexes()).toBe(1)
      await fixture.store.sync([define(col.timestamp(), { byTime: { key: ['at'] } })])
      expect(await indexes()).toBe(2)
      await fixture.store.sync([define(col.timestamp(), {})])
      expect(await indexes()).toBe(1)
      expect(await query(`select day, at from report.keyed where id = '\\x01'`)).toEqual([
        { day: new Date(1), at: new Date(2) },
      ])
    },
  )

  test('a dead placeholder is no row', async () => {
    await fixture.create(defineTable('dead', { key }))
    await fixture.store.table('dead').putRow({ id: 1, a: 'b' })
    const { id } = await fixture.store.engine.catalog.load('dead')
    await query(`update ${fixture.schema}.t${id}_heads set version = -1`)
    expect(await query('select id from report.dead union all select id from report.dead$history')).toEqual([])
  })

  test('names that are long, differ in case or match the added columns stay apart', async () => {
    const long = 'n'.repeat(70)
    const columns = { a: col.string(), A: col.string(), [`${long}1`]: col.string(), [`${long}2`]: col.string() }
    const names = ['Cased', 'cased', 'cased_history', `${long}1`, `${long}2`, long.slice(0, 63)]
    await fixture.store.sync(names.map((name) => defineTable(name, { key: { value: col.integer() }, columns })))
    const views = await query(`select viewname from pg_views where schemaname = '${fixture.schema}_report'
      and viewname ~* '^(cased|nnn)'`)
    expect(views).toHaveLength(12)
    expect(await columnsOf('"Cased"')).toEqual([
      'value bigint',
      'a text',
      'A text',
      expect.stringMatching(/^n{50}\$[0-9a-f]{12} text$/),
      expect.stringMatching(/^n{50}\$[0-9a-f]{12} text$/),
    ])
    expect(await columnsOf('cased$history')).toEqual([
      'value bigint',
      'column_name text',
      'version bigint',
      'time timestamp with time zone',
      'value$ jsonb',
    ])
  })

  test('dependents survive a sync that leaves their columns alone, and stop any other', async () => {
    const sync = (columns) => fixture.store.sync([defineTable('shaped', { key, columns })])
    await sync({ a: col.string(), b: col.string(), c: col.string() })
    await fixture.store.table('shaped').putRow({ id: 1, a: 'kept', b: 'removed' })
    await query(`create view report.mine as select a from report.shaped;
      create materialized view report.stored as select a from report.shaped`)

    await sync({ a: col.string(), c: col.double(), d: col.boolean() })
    await fixture.store.table('shaped').updateRow({ id: 1 }, { set: { c: 1.5, d: true } })
    expect(await query('select * from report.mine')).toEqual([{ a: 'kept' }])
    expect(await query('select a, c, d, retired$3 from report.shaped')).toEqual([
      { a: 'kept', c: 1.5, d: true, retired$3: null },
    ])

    const dependents = [`materialized view ${fixture.schema}_report.stored`, `view ${fixture.schema}_report.mine`]
    const refusal = { code: 'VIEW_IN_USE', details: { table: 'shaped', dependents } }
    await expect(sync({ c: col.double() })).rejects.toMatchObject(refusal)
    await expect(sync({ a: col.any() })).rejects.toMatchObject(refusal)
    await expect(fixture.store.deleteTable('shaped', { cascade: true })).rejects.toMatchObject(refusal)
    expect(await fixture.store.table('shaped').getRow({ id: 1 })).toMatchObject({ a: 'kept' })

    await query('drop view report.mine; drop materialized view report.stored')
    await sync({ c: col.double() })
    expect(await columnsOf('shaped')).toEqual(['id bigint', 'c double precision'])
    await query(
      'create function report.rows() returns setof report.shaped$history language sql as $$ select * from report.shaped$history $$',
    )
    expect(await codeOf(fixture.store.deleteTable('shaped'))).toBe('VIEW_IN_USE')
    await query('drop function report.rows')
    await fixture.store.deleteTable('shaped')
    expect(await query("select to_regclass('report.shaped') as view")).toEqual([{ view: null }])
  })
})

test.skipIf(!postgres)(
  'stores that create their first tables at once share one report schema',
  async ({ onTestFinished }) => {
    const schema = uniqueName('test')
    onTestFinished(async () => void (await dropSchemas(schema)))
    const stores = await Promise.all([1, 2, 3, 4].map(() => openStore({ schema })))
    await Promise.all(stores.map((store, at) => store.sync([defineTable(`t${at}`, { key })])))
    expect(await report(stores[0], `select from pg_views where schemaname = '${schema}_report'`)).toHaveLength(8)
  },
)
