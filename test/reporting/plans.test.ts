import { beforeAll, describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { postgres, useStore } from '../support/stores.js'
import { nodesOf, report } from './support.js'

const ROWS = 6000
const define = (timeToLive) =>
  defineTable('t', {
    key: { shop: col.string(), id: col.integer() },
    columns: { tag: col.string(), total: col.double(), qty: col.integer(), at: col.timestamp() },
    secondaryIndexes: { byTag: { key: ['tag', 'total'] }, byQty: { key: ['shop', 'qty'] }, byTime: { key: ['at'] } },
    timeToLive,
  })

describe.skipIf(!postgres).each([
  ['no TTL', -1, -1],
  ['a TTL', days(9), days(9)],
  ['a TTL that a later sync gave it', -1, days(9)],
])('a table with %s', (_, first, second) => {
  const fixture = useStore('postgres', { clock: undefined })
  beforeAll(async () => {
    const repo = await fixture.create(define(first))
    const row = (id) => ({ shop: `s${id % 2}`, id, tag: `t${id}`, qty: id, at: new Date(id * 1000) })
    await repo.putRows(Array.from({ length: ROWS }, (_, id) => row(id)))
    await fixture.store.sync([define(second)], { allowDataLoss: ['t.timeToLive'] })
    await report(fixture.store, `analyze ${fixture.schema}.t1_heads`)
  })

  /** How many rows a query gives, once its plan is seen to look at few others. */
  async function served(query) {
    const [result] = await report(fixture.store, `explain (analyze, format json) ${query}`)
    const plan = result['QUERY PLAN'][0].Plan
    const scans = nodesOf(plan).filter((node) => node['Relation Name'] === 't1_heads')
    const looked = scans.map(
      (node) => (node['Actual Rows'] + (node['Rows Removed by Filter'] ?? 0)) * node['Actual Loops'],
    )
    expect(Math.max(...looked), query).toBeLessThan(10)
    expect(
      scans.map((node) => node['Node Type']),
      query,
    ).not.toContain('Seq Scan')
    return plan['Actual Rows']
  }

  test.each([
    ["select * from report.t where tag = 't7'", 1],
    ["select * from report.t where tag in ('t7', 't8')", 2],
    ["select * from report.t where shop = 's1' and qty between 10 and 15", 3],
    ["select * from report.t where at >= '1970-01-01 00:01Z' and at < '1970-01-01 00:01:05Z'", 5],
    ["select * from report.t where shop = 's1' and id = 7", 1],
    ["select * from report.t$history where shop = 's1' and id = 7", 3],
    [
      "select * from generate_series(1, 3) n, lateral (select * from report.t where shop = 's1' and id = n limit 1) t",
      2,
    ],
  ])('serves by index: %s', async (query, rows) => {
    expect(await served(query)).toBe(rows)
  })

  test('still serves a declared index after updateTable sets a TTL', async () => {
    await fixture.store.updateTable('t', { timeToLive: days(2) })
    expect(await served("select * from report.t where tag = 't7'")).toBe(1)
  })
})
