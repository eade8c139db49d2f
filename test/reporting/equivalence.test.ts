import { drizzle } from 'drizzle-orm/node-postgres'
import { drizzle as drizzleEmbedded } from 'drizzle-orm/pg-proxy'
import fc from 'fast-check'
import pg from 'pg'
import { afterAll, describe, expect, test } from 'vitest'
import { ageHistogram, retentionLoss } from '../../src/engine/catalog/retention-report.js'
import { col, days, defineTable } from '../../src/index.js'
import { historyView, tableView } from '../../src/repository/view.js'
import { backends, collect, DAY, postgres, uniqueName, useStore } from '../support/stores.js'

const text = fc.oneof(
  fc.string({ unit: fc.constantFrom('a', 'é', '\0', '\x01', '"', '😀') }),
  fc.constant('x'.repeat(5000)),
)
const bytes = fc.oneof(fc.uint8Array({ maxLength: 4 }), fc.constant(new Uint8Array(5000).fill(7)))
const int64 = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })
const double = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0)
const cells = fc.record(
  {
    s: text,
    tag: fc.constantFrom('p', 'q'),
    n: int64,
    d: double,
    b: bytes,
    x: fc.oneof(text, bytes, int64, double, fc.boolean()),
  },
  { requiredKeys: [] },
)
const timeToLive = fc.constantFrom(-1, days(1), days(2), days(4))
const maxVersions = fc.integer({ min: 1, max: 4 })
const step = fc.record({
  kind: fc.constantFrom('put', 'update', 'update', 'update', 'update', 'update', 'remove', 'delete'),
  id: fc.integer({ min: 0, max: 3 }),
  // Five minutes either side of each TTL's edge share its sweep slot, and are out of the reach of the test's own duration.
  age: fc.tuple(fc.integer({ min: 0, max: 5 }), fc.constantFrom(-300_000, 300_000, DAY / 2)),
  cells,
})
const scenario = fc.record({
  steps: fc.array(step, { minLength: 8, maxLength: 25 }),
  written: fc.record({ timeToLive: fc.constantFrom(-1, days(30)), maxVersions }),
  read: fc.array(fc.record({ timeToLive, maxVersions }), { minLength: 2, maxLength: 2 }),
})

/** Drizzle's own drivers leave timestamps as text. */
const asDriverGives = (value) =>
  value instanceof Date ? value.toISOString().replace('T', ' ').replace('Z', '+00') : value

describe.each(backends)('on %s, the views', (backend) => {
  const fixture = useStore(backend, { clock: undefined })
  const pool = backend === 'postgres' ? new pg.Pool({ connectionString: postgres }) : undefined
  afterAll(() => pool?.end())

  test('show what the API reads, and the statistics count it', { timeout: 120_000 }, async () => {
    const { store, schema } = fixture
    const db = pool
      ? drizzle(pool)
      : drizzleEmbedded(async (query, values) => ({
          rows: (await store.engine.database.executeSql(query, values)).rows.map((row) =>
            Object.values(row).map(asDriverGives),
          ),
        }))
    const property = fc.asyncProperty(scenario, async ({ steps, written, read }) => {
      const table = defineTable(uniqueName(), {
        key: { id: col.integer() },
        columns: {
          s: col.string(),
          tag: col.string(),
          n: col.bigint(),
          d: col.double(),
          b: col.binary(),
          x: col.any(),
        },
        maxVersionOffset: days(30),
        ...written,
      })
      const repo = await fixture.create(table)
      const start = Date.now()
      for (const { kind, id, age, cells } of steps) {
        const version = start - age[0] * DAY - age[1]
        if (kind === 'put') await repo.putRow({ id, ...cells }, { version })
        else if (kind === 'delete') await repo.deleteRow({ id })
        else if (kind === 'remove') await repo.updateRow({ id }, { remove: ['s', 'x'] })
        else await repo.updateRow({ id }, { set: { tag: 'r', ...cells } }, { version })
      }
      const view = tableView(schema, table.mapper)
      const history = historyView(schema, table.mapper)
      for (const options of read) {
        const before = await retentionLoss(store.engine, table.name, options)
        await store.updateTable(table.name, options)
        const rows = await collect(repo.getRange())
        const absent = { s: null, tag: null, n: null, d: null, b: null, x: null }
        expect(await db.select().from(view).orderBy(view.id)).toEqual(rows.map((row) => ({ ...absent, ...row })))

        const versions = []
        for (const { id } of rows) {
          const columns = Object.entries(await repo.getVersions({ id })).sort(([a], [b]) => (a < b ? -1 : 1))
          for (const [column, list] of columns)
            versions.push(...list.toReversed().map((cell) => ({ id, column, time: new Date(cell.version), ...cell })))
        }
        const shown = await db.select().from(history).orderBy(history.id, history.column, history.version)
        expect(shown).toEqual(versions)

        const readable = { rows: rows.length, versions: versions.length }
        expect((await retentionLoss(store.engine, table.name, {})).readable).toEqual(readable)
        const { buckets } = await ageHistogram(store.engine, table.name, { ages: [days(1)] })
        const young = versions.filter(({ version }) => version > start - DAY).length
        expect(buckets.map((bucket) => bucket.versions)).toEqual([young, versions.length - young])
        // The first change can only hide, unless it raises maxVersions over versions that are still stored.
        if (options === read[0] && options.maxVersions <= written.maxVersions) {
          expect(before.lost).toEqual({
            rows: before.readable.rows - readable.rows,
            versions: before.readable.versions - readable.versions,
          })
        }
      }
    })
    await fc.assert(property, { seed: 28, numRuns: backend === 'postgres' ? 20 : 5, endOnFailure: true })
  })
})
