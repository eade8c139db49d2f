import { describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { DAY, openStore, postgres } from '../support/stores.js'
import { createRole, nodesOf, report } from './support.js'

const key = { id: col.string() }
const columns = { tag: col.string(), note: col.string(), big: col.string() }

/** Every expired or surplus value starts with `secret`. */
async function withSecrets(timeToLive) {
  const role = await createRole()
  const store = await openStore()
  const secondaryIndexes = { byTag: { key: ['tag'] } }
  const table = defineTable('t', {
    key,
    columns,
    secondaryIndexes,
    timeToLive,
    maxVersions: 3,
    maxVersionOffset: days(9),
  })
  await store.sync([table])
  const repo = store.repository(table)
  const old = { version: Date.now() - 3 * DAY }
  const secrets = { tag: 'secret tag', note: 'secret note', big: 'secret'.repeat(1000) }
  await repo.putRows(
    [
      { id: 'secret key', ...secrets },
      { id: 'mixed', ...secrets },
    ],
    old,
  )
  await repo.updateRow({ id: 'mixed' }, { set: { note: 'secret surplus' } }, { version: Date.now() - 5000 })
  await repo.updateRow({ id: 'mixed' }, { set: { note: 'open' } })
  await repo.putRow({ id: 'live', tag: 'open', big: 'open'.repeat(2000) })
  await store.updateTable('t', { timeToLive: days(1), maxVersions: 1 })
  await report(
    store,
    `grant usage on schema ${store.schema}_report to ${role.name};
    grant select on report.t, report.t$history to ${role.name}`,
  )
  await role.client.query(`set search_path = ${store.schema}_report`)
  return { store, reader: role.client }
}

describe.skipIf(!postgres)('a role with only the views', () => {
  describe.each([
    ['from the start', days(9)],
    ['since later', -1],
  ])('of a table with a TTL %s', (_, timeToLive) => {
    test('sees nothing expired through its own functions or through errors', async () => {
      const { store, reader } = await withSecrets(timeToLive)
      const seen = new Set()
      reader.on('notice', ({ message, severity }) => severity === 'NOTICE' && seen.add(message))
      await reader.query(`
        create function pg_temp.peek(text) returns boolean language plpgsql immutable cost 0.0000001
          as $$ begin raise notice '%', left($1, 8); return true; end $$;
        create function pg_temp.compare(text, text) returns boolean language sql immutable as 'select pg_temp.peek($1)';
        create operator pg_temp.<<< (function = pg_temp.compare, leftarg = text, rightarg = text, restrict = scalarltsel)`)
      const { id } = await store.engine.catalog.load('t')
      await report(store, `analyze ${store.schema}.t${id}_heads`)
      for (const [view, fields] of [
        ['t', ['id', 'tag', 'note', 'big']],
        ['t$history', ['id', 'value->>0']],
      ]) {
        for (const field of fields) {
          await reader.query(`select from ${view} where pg_temp.peek(${field})`)
          await reader.query(`select from ${view} where (${field}) operator(pg_temp.<<<) 'z'`)
          await reader.query(`select from ${view} where case when ${field} like 'secret%' then (${field})::int = 1 end`)
          expect((await reader.query(`select from ${view} where ${field} >= 'secret'`)).rows).toEqual([])
        }
      }
      expect([...seen].sort()).toEqual(['<NULL>', 'live', 'mixed', 'open', 'openopen'])

      for (const hidden of [`t${id}_heads`, `t${id}_cells`, 'tables', `t${id}_large('live', 'big')`])
        await expect(reader.query(`select from ${store.schema}.${hidden}`)).rejects.toThrow('permission denied')
      expect((await reader.query('select from pg_stats where schemaname = $1', [store.schema])).rows).toEqual([])
    })

    test('cannot tell a right guess from a wrong one by the row counts of a plan', async () => {
      const { reader } = await withSecrets(timeToLive)
      const counts = async (query) => {
        const { rows } = await reader.query(`explain (analyze, format json) ${query}`)
        return nodesOf(rows[0]['QUERY PLAN'][0].Plan).map((node) => [
          node['Actual Rows'],
          node['Rows Removed by Filter'],
        ])
      }
      for (const setting of ['enable_seqscan', 'enable_indexscan']) {
        await reader.query(`set ${setting} = off`)
        for (const [query, secret] of [
          ['select * from t where id', 'secret key'],
          ['select * from t where tag', 'secret tag'],
          ['select * from t$history where id', 'secret key'],
        ])
          expect(await counts(`${query} = '${secret}'`)).toEqual(await counts(`${query} = 'secret guess'`))
      }
    })
  })

  test('keeps its grants, and gains none, when sync makes a view anew', async () => {
    const [full, partial, other] = [await createRole(), await createRole(), await createRole()]
    const store = await openStore()
    await store.sync([defineTable('t', { key, columns })])
    await report(
      store,
      `grant select on report.t to ${full.name} with grant option;
      grant select (tag, note) on report.t to ${partial.name};
      comment on column report.t.tag is 'a label';
      alter default privileges in schema ${store.schema}_report grant select on tables to ${other.name}`,
    )
    await store.sync([defineTable('t', { key, columns: { added: col.string(), tag: col.double() } })])
    expect(
      await report(
        store,
        `select has_table_privilege('${full.name}', 'report.t', 'select with grant option') as "full",
        has_column_privilege('${partial.name}', 'report.t', 'tag', 'select') as tag,
        has_column_privilege('${partial.name}', 'report.t', 'added', 'select') as added,
        has_table_privilege('${other.name}', 'report.t', 'select') as other, col_description('report.t'::regclass, 3) as note`,
      ),
    ).toEqual([{ full: true, tag: true, added: false, other: false, note: 'a label' }])
  })
})

test.skipIf(!postgres)('a role with no DDL rights changes options, and the views follow', async () => {
  const role = await createRole()
  const store = await openStore()
  const { schema } = store
  const table = defineTable('t', { key, columns, maxVersionOffset: days(9) })
  await store.sync([table])
  await store.repository(table).putRow({ id: 'old', tag: 'a' }, { version: Date.now() - 3 * DAY })
  await report(
    store,
    `grant usage on schema ${schema} to ${role.name};
    grant select, insert, update, delete on all tables in schema ${schema} to ${role.name}`,
  )
  const limited = await openStore({ schema, postgres: role.url, migrate: false })
  await limited.updateTable('t', { timeToLive: days(1) })
  await limited.sync([table])
  expect(await report(store, 'select id from report.t')).toEqual([])
  await limited.updateTable('t', { timeToLive: days(5) })
  expect(await report(store, 'select id from report.t')).toEqual([{ id: 'old' }])
})
