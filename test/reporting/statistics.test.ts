import { expect, test } from 'vitest'
import { ageHistogram, retentionLoss } from '../../src/engine/catalog/retention-report.js'
import { col, days, defineTable } from '../../src/index.js'
import { backends, codeOf, DAY, T0, useStore } from '../support/stores.js'

const fixture = useStore(backends[0])
const define = (name) =>
  defineTable(name, {
    key: { id: col.integer() },
    columns: { s: col.string() },
    maxVersions: 3,
    maxVersionOffset: days(99),
  })

test("both statistics draw the line where R4 does, on the store's clock", async () => {
  const repo = await fixture.create(define('edge'))
  const { engine } = fixture.store
  await repo.putRow({ id: 1, s: 'at the edge' }, { version: T0 - DAY })
  await repo.putRow({ id: 2, s: 'past it' }, { version: T0 - DAY - 1 })
  await repo.putVersions({ id: 3 }, { s: [T0 + 5000, T0, T0 - 9 * DAY].map((version) => ({ version, value: '' })) })
  await repo.putRow({ id: 4 })
  const readable = { rows: 4, versions: 5 }
  expect(await retentionLoss(engine, 'edge', { timeToLive: days(1) })).toEqual({
    readable,
    lost: { rows: 1, versions: 2 },
    estimated: false,
  })
  expect((await retentionLoss(engine, 'edge', { maxVersions: 1 })).lost).toEqual({ rows: 0, versions: 2 })
  expect((await ageHistogram(engine, 'edge', { ages: [days(1), days(7)] })).buckets).toEqual([
    { fromAge: 0, toAge: days(1), rows: 3, versions: 3 },
    { fromAge: days(1), toAge: days(7), rows: 1, versions: 1 },
    { fromAge: days(7), toAge: undefined, rows: 0, versions: 1 },
  ])
  expect(await codeOf(retentionLoss(engine, 'edge', { timeToLive: 5 }))).toBe('INVALID_SCHEMA')
  expect(await codeOf(ageHistogram(engine, 'edge', { ages: [9, 9] }))).toBe('INVALID_ARGUMENT')
})

test('an estimate of a large table comes from a sample', async () => {
  const repo = await fixture.create(define('large'))
  const rows = Array.from({ length: 8000 }, (_, id) => ({ id, s: 'x'.repeat(1500) }))
  await repo.putRows(rows.slice(0, 2000), { version: T0 - 9 * DAY })
  await repo.putRows(rows.slice(2000))
  const { lost, estimated } = await retentionLoss(
    fixture.store.engine,
    'large',
    { timeToLive: days(1) },
    { estimate: true },
  )
  expect(estimated).toBe(true)
  expect(Math.abs(lost.rows - 2000)).toBeLessThan(500)
})

test('a few rows with long histories are counted whole, since a sample would miss them or multiply them', async () => {
  await fixture.create(define('deep'))
  await fixture.store.updateTable('deep', { maxVersions: 1000 })
  const s = Array.from({ length: 1000 }, (_, at) => ({ version: T0 - at * 3_600_000, value: 'x'.repeat(1500) }))
  for (let id = 0; id < 7; id++) await fixture.store.table('deep').putVersions({ id }, { s })
  expect(await retentionLoss(fixture.store.engine, 'deep', { timeToLive: days(1) }, { estimate: true })).toEqual({
    readable: { rows: 7, versions: 7000 },
    lost: { rows: 0, versions: 7 * 975 },
    estimated: false,
  })
})
