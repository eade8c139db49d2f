import { describe, expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { backends, codeOf, collect, uniqueName, useStore } from '../support/stores.js'

const counters = () => defineTable(uniqueName(), { key: { id: col.integer() }, columns: { n: col.integer() } })
const outcomes = (results) => results.map((result) => (result.ok ? result.value : result.error.code))

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)

  describe('a batch', () => {
    test('reads and writes across tables, with a result for each row', async () => {
      const [a, b] = [await fixture.create(counters()), await fixture.create(counters())]
      const { store } = fixture
      const writes = [
        a.batch.putRow({ id: 1, n: 1 }),
        a.batch.updateRow({ id: 1 }, { increment: { n: 2 } }),
        b.batch.deleteRow({ id: 1 }, { ifExists: true }),
        b.batch.putRow({ id: 0.5 }),
        store.table('absent').batch.putRow({ id: 1 }),
        b.batch.putRow({ id: 2 }),
      ]
      const expected = [{ id: 1 }, { n: 3 }, 'CONDITION_FAILED', 'INVALID_KEY', 'TABLE_NOT_FOUND', { id: 2 }]
      expect(outcomes(await store.batchWrite(writes, { settle: true }))).toEqual(expected)
      const error = await store.batchWrite(writes).catch((thrown) => thrown)
      expect([error.code, error.message, outcomes(error.results)]).toEqual([
        'BATCH_FAILED',
        expect.stringContaining('3 of 6'),
        expected,
      ])
      expect(
        await store.batchGet([a.batch.getRow({ id: 1 }), b.batch.getRow({ id: 1 }), b.batch.getVersions({ id: 2 })]),
      ).toEqual([{ id: 1, n: 3 }, undefined, {}])
      expect(await codeOf(store.batchGet([b.batch.getRow({ id: 0.5 })]))).toBe('BATCH_FAILED')
    })

    test('that is atomic writes all or nothing', async () => {
      const [a, b] = [await fixture.create(counters()), await fixture.create(counters())]
      const run = async (last) =>
        outcomes(await fixture.store.batchWrite([a.batch.putRow({ id: 1 }), last], { atomic: true, settle: true }))
      expect(await run(b.batch.deleteRow({ id: 1 }, { ifExists: true }))).toEqual(['BATCH_FAILED', 'CONDITION_FAILED'])
      expect(await run(b.batch.putRow({ id: 0.5 }))).toEqual(['BATCH_FAILED', 'INVALID_KEY'])
      expect(await a.getRow({ id: 1 })).toBeUndefined()
      expect(await run(b.batch.putRow({ id: 1 }))).toEqual([{ id: 1 }, { id: 1 }])
    })

    test.each([false, true])(
      'of puts has any size, and keeps the order of a repeated key (atomic: %s)',
      async (atomic) => {
        const repo = await fixture.create(counters())
        await repo.putRows(
          Array.from({ length: 6000 }, (_, n) => ({ id: n % 2500, n })),
          { atomic },
        )
        const rows = await repo.getRows(Array.from({ length: 2501 }, (_, id) => ({ id })))
        expect(rows).toEqual([
          ...Array.from({ length: 2500 }, (_, id) => ({ id, n: id + (id < 1000 ? 5000 : 2500) })),
          undefined,
        ])
      },
    )

    test('of puts writes nothing if one row is invalid, and reports each row that is refused', async () => {
      const repo = await fixture.create(counters())
      await expect(repo.putRows([{ id: 1 }, { id: 2, n: 0.5 }])).rejects.toMatchObject({
        code: 'INVALID_VALUE',
        details: { row: 1 },
      })
      expect(await repo.putRows([])).toEqual([])
      const error = await repo.putRows([{ id: 1 }, { id: 1 }], { ifExists: false }).catch((thrown) => thrown)
      expect(outcomes(error.results)).toEqual([{ id: 1 }, 'CONDITION_FAILED'])
    })
  })

  describe('an auto-increment key', () => {
    const messages = () =>
      defineTable(uniqueName(), {
        key: { room: col.string(), id: col.integer().autoIncrement() },
        columns: { text: col.string() },
      })

    test('rises within each partition in call order, above chosen and deleted values', async () => {
      const table = messages()
      const repo = await fixture.create(table)
      const ids = async (...rooms: string[]) =>
        (await Promise.all(rooms.map((room) => repo.putRow({ room })))).map(({ id }) => id)
      expect(await ids('a', 'b', 'a')).toEqual([1, 1, 2])
      await repo.putRow({ room: 'a', id: 100 })
      await repo.updateRow({ room: 'b', id: 50 }, { set: { text: 'x' } })
      await repo.deleteRow({ room: 'a', id: 100 })
      expect(await ids('a', 'b')).toEqual([101, 51])
      expect(await fixture.store.transaction((tx) => tx.table(table.name).putRow({ room: 'a' }))).toEqual({
        room: 'a',
        id: 102n,
      })
    })

    test.each([false, true])('never meets a value that its batch chooses (atomic: %s)', async (atomic) => {
      const repo = await fixture.create(messages())
      const rows = [{ text: 'a' }, { id: 1, text: 'b' }, { id: 3, text: 'c' }, { text: 'd' }]
      const keys = await repo.putRows(
        rows.map((row) => ({ room: 'r', ...row })),
        { atomic },
      )
      expect(keys.map(({ id }) => id)).toEqual([4, 1, 3, 5])
      expect((await collect(repo.getRange())).map(({ text }) => text)).toEqual(['b', 'c', 'a', 'd'])
    })

    test('stays above a value that its transaction has just chosen', async () => {
      const table = messages()
      await fixture.create(table)
      const keys = await fixture.store.transaction((tx) =>
        Promise.all([{ room: 'r', id: 1 }, { room: 'r' }].map((row) => tx.repository(table).putRow(row))),
      )
      expect(keys.map(({ id }) => id)).toEqual([1, 2])
    })

    test('writes nothing where the value would not fit a number', async () => {
      const repo = await fixture.create(messages())
      await repo.putRow({ room: 'r', id: 2 ** 53 - 2 })
      const calls = [repo.putRow({ room: 'r' }), repo.putRow({ room: 'r' })]
      expect(await Promise.all(calls.map(codeOf))).toEqual(['ok', 'INCREMENT_OVERFLOW'])
      expect(await collect(repo.getRange())).toHaveLength(2)
    })

    test('refuses misuse', async () => {
      expect(() => defineTable('t', { key: { id: col.integer().autoIncrement() } })).toThrow('not the first')
      const table = messages()
      const repo = await fixture.create(table)
      await fixture.store.table(table.name).putRows([{ room: 'full', id: 2n ** 63n - 1n }])
      const calls = [
        repo.putRow({ room: 'a', id: undefined }),
        repo.putRow({ room: 'a' }, { ifExists: false }),
        repo.getRow({ room: 'a' }),
        repo.putRow({ room: 'full' }),
        repo.putRow({ room: 'a' }),
      ]
      expect(await Promise.all(calls.map(codeOf))).toEqual([
        'INVALID_KEY',
        'INVALID_ARGUMENT',
        'INVALID_KEY',
        'LIMIT_EXCEEDED',
        'ok',
      ])
    })
  })

  describe('a transaction', () => {
    test('reads its own writes, and commits or rolls back across tables', async () => {
      const tables = [counters(), counters()]
      await fixture.store.sync(tables)
      const run = (fail: boolean) =>
        fixture.store.transaction(async (tx) => {
          for (const table of tables) await tx.repository(table).updateRow({ id: 1 }, { increment: { n: 1 } })
          expect(await codeOf(tx.repository(tables[0]).deleteRow({ id: 1 }, { if: { n: 0 } }))).toBe('CONDITION_FAILED')
          void tx.repository(tables[0]).putRow({ id: 2 })
          if (fail)
            await tx
              .repository(tables[0])
              .getRow({ id: 2 })
              .then(() => Promise.reject(new RangeError('mine')))
          return collect(tx.repository(tables[0]).getRange())
        })
      await expect(run(true)).rejects.toThrow(RangeError)
      expect(await run(false)).toEqual([{ id: 1, n: 1 }, { id: 2 }])
      expect(await collect(fixture.store.repository(tables[1]).getRange())).toEqual([{ id: 1, n: 1 }])
    })

    test('makes read-then-write safe, on absent rows and in opposite orders too', async () => {
      const table = counters()
      const repo = await fixture.create(table)
      const bump = (ids: number[]) =>
        fixture.store.transaction(async (tx) => {
          for (const id of ids)
            await tx.repository(table).putRow({ id, n: ((await tx.repository(table).getRow({ id }))?.n ?? 0) + 1 })
        })
      await Promise.all(Array.from({ length: 30 }, (_, at) => bump(at % 2 ? [1, 2, 3] : [3, 2, 1])))
      expect(await collect(repo.getRange())).toEqual([1, 2, 3].map((id) => ({ id, n: 30 })))
    })

    test('rolls back on its timeout or signal, even if its work never ends, and is closed afterwards', async () => {
      const table = counters()
      const repo = await fixture.create(table)
      const controller = new AbortController()
      let leaked = repo
      const hang = (options, then = () => {}) =>
        codeOf(
          fixture.store.transaction(async (tx) => {
            leaked = tx.repository(table)
            await leaked.putRow({ id: 1 }).then(then)
            await new Promise(() => {})
          }, options),
        )
      expect([
        await hang({ timeoutMs: 300 }),
        await hang({ signal: controller.signal }, () => controller.abort()),
      ]).toEqual(['TIMEOUT', 'ABORTED'])
      expect(await repo.getRow({ id: 1 })).toBeUndefined()
      expect(await codeOf(leaked.putRow({ id: 1 }))).toBe('TRANSACTION_CLOSED')
    })

    test('cannot commit part of an atomic batch by swallowing its failure', async () => {
      const table = counters()
      const repo = await fixture.create(table)
      const call = fixture.store.transaction((tx) =>
        codeOf(tx.repository(table).putRows([{ id: 1 }, { id: 1 }], { ifExists: false, atomic: true })),
      )
      expect([await codeOf(call), await repo.getRow({ id: 1 })]).toEqual(['BATCH_FAILED', undefined])
    })
  })
})
