import { beforeAll, describe, expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { backends, codeOf, collect, useStore } from '../support/stores.js'

const items = defineTable('items', {
  key: { id: col.integer() },
  columns: { name: col.string(), qty: col.integer(), big: col.bigint(), mixed: col.any(), at: col.timestamp() },
  maxVersions: 3,
})

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)
  const repo = () => fixture.store.repository(items)
  beforeAll(async () => {
    await fixture.create(items)
    await repo().putRows([
      { id: 1, name: 'bolt size=12', qty: 1, mixed: 1n, at: new Date(1) },
      { id: 2, name: 'nut size=7.5', qty: 5, mixed: 1.5, at: new Date(2) },
      { id: 3, name: `washer ${'.'.repeat(5000)}`, mixed: '1' },
    ])
    await repo().updateRow({ id: 2 }, { set: { qty: 9 } })
  })

  test.each([
    [{}, [1, 2, 3]],
    [{ qty: 1 }, [1]],
    [{ qty: { ne: 1 } }, [2]],
    [{ qty: { ne: 1, orMissing: true } }, [2, 3]],
    [{ not: { qty: 1 } }, [2, 3]],
    [{ qty: { gt: 1, lte: 9 } }, [2]],
    [{ qty: { gte: 1, lt: 9 } }, [1]],
    [{ qty: { in: [1, 5] } }, [1]],
    [{ qty: { in: [] } }, []],
    [{ mixed: { in: [1, '1.5', true, Uint8Array.of(49)] } }, [1]],
    [{ mixed: { in: [1.5, '1', 2n] } }, [2, 3]],
    [{ id: { in: Array.from({ length: 20 }, (_, at) => at * 2) } }, [2]],
    [{ qty: { eq: 5, anyVersion: true } }, [2]],
    [{ qty: { gt: 5, lt: 9, anyVersion: true } }, []],
    [{ qty: { exists: false } }, [3]],
    [{ qty: { exists: true }, id: { gt: 1 } }, [2]],
    [{ or: [{ qty: 1 }, { name: { prefix: 'washer' } }] }, [1, 3]],
    [{ and: [{ qty: { gt: 0 } }, { not: { or: [{ id: 1 }] } }] }, [2]],
    [{ or: [] }, []],
    [{ at: { gt: new Date(1) } }, [2]],
    [{ mixed: { gte: 1 } }, [1, 2]],
    [{ mixed: '1' }, [3]],
    [{ name: { regex: '^n' } }, [2]],
    [{ name: { regex: 'size=([\\d.]+)', as: 'integer', gt: 10 } }, [1]],
    [{ name: { regex: 'size=([\\d.]+)', as: 'double', lt: 10 } }, [2]],
    [{ name: { regex: 'size=([\\d.]+)', as: 'integer', lt: 0, orMissing: true } }, [2, 3]],
    [{ name: { regex: '(\\.+)+x' } }, []],
  ])('%o passes rows %o, as a filter and as a condition', async (where, ids) => {
    expect(await collect(repo().getRange({ where, columns: [] }))).toEqual(ids.map((id) => ({ id })))
    const outcomes = await Promise.all(
      [1, 2, 3].map((id) => codeOf(repo().updateRow({ id }, { set: {} }, { if: where }))),
    )
    expect(outcomes).toEqual([1, 2, 3].map((id) => (ids.includes(id) ? 'ok' : 'CONDITION_FAILED')))
  })

  test('undefined and misspelt guards are refused, not dropped', async () => {
    const key = { id: 1 }
    const wheres = [
      undefined,
      { qty: undefined },
      { qty: { gt: undefined } },
      { qty: { in: [undefined] } },
      { or: [undefined] },
      { not: undefined },
    ]
    for (const where of [
      ...wheres,
      { qty: {} },
      { qty: { greater: 1 } },
      { typo: 1 },
      { qty: '1' },
      { name: { regex: '(a)\\1' } },
    ]) {
      expect([await codeOf(repo().getRow(key, { where })), await codeOf(repo().deleteRow(key, { if: where }))]).toEqual(
        ['INVALID_QUERY', 'INVALID_QUERY'],
      )
    }
    expect(await codeOf(repo().deleteRow(key, { ifRevision: undefined }))).toBe('INVALID_QUERY')
    expect(await codeOf(repo().deleteRow(key, { where: { qty: 2 } }))).toBe('INVALID_ARGUMENT')
    expect(await codeOf(repo().deleteRow({ id: undefined }))).toBe('INVALID_KEY')
    expect(await repo().getRow(key, { columns: ['qty'] })).toEqual({ id: 1, qty: 1 })
  })

  test('a filter past the limits on depth and size is refused', async () => {
    const nested = (depth: number) => (depth === 1 ? { qty: 1 } : { not: nested(depth - 1) })
    const wide = (count: number) => ({ or: Array(count).fill({ qty: 1 }) })
    const codes = await Promise.all(
      [nested(32), nested(33), wide(1023), wide(1024)].map((where) => codeOf(repo().getRow({ id: 1 }, { where }))),
    )
    expect(codes).toEqual(['ok', 'LIMIT_EXCEEDED', 'ok', 'LIMIT_EXCEEDED'])
  })

  test('calls made together see one another, in order', async () => {
    const key = { id: 10 }
    const calls = [
      repo().updateRow(key, { set: { qty: 1 } }, { ifExists: true }),
      repo().putRow({ ...key, qty: 2 }, { ifExists: false }),
      repo().putRow({ ...key, qty: 3 }, { ifExists: false }),
      repo().deleteRow(key, { if: { qty: 2 } }),
      repo().deleteRow(key, { ifExists: true }),
    ]
    expect(await Promise.all(calls.map(codeOf))).toEqual([
      'CONDITION_FAILED',
      'ok',
      'CONDITION_FAILED',
      'ok',
      'CONDITION_FAILED',
    ])
  })

  test('a revision is good for one write, and does not come back with a re-created row', async () => {
    const key = { id: 11 }
    await repo().putRow({ ...key, qty: 0 })
    const ifRevision = (await repo().getRevision(key))?.revision
    const write = () => codeOf(repo().updateRow(key, { set: { qty: 0 } }, { ifRevision }))
    expect(await Promise.all([write(), write()])).toEqual(['ok', 'CONDITION_FAILED'])
    await repo().deleteRow(key)
    await repo().putRow({ ...key, qty: 0 })
    expect(await write()).toBe('CONDITION_FAILED')
    await repo().deleteRow(key)
  })

  test('increments return the sum, and refuse overflow and other types', async () => {
    const key = { id: 12 }
    const add = (increment) => repo().updateRow(key, { increment })
    expect(await add({ qty: 2 ** 53 - 1, big: -(2n ** 63n) })).toEqual({ qty: 2 ** 53 - 1, big: -(2n ** 63n) })
    await repo().updateRow(key, { set: { mixed: 1 } })
    const refused = [
      add({ qty: 1 }),
      add({ qty: -1, big: -1n }),
      add({ mixed: 1n }),
      add({ qty: 0.5 }),
      add({ name: 'x' }),
    ]
    expect(await Promise.all(refused.map(codeOf))).toEqual([
      'INCREMENT_OVERFLOW',
      'INCREMENT_OVERFLOW',
      'TYPE_MISMATCH',
      'INVALID_VALUE',
      'INVALID_VALUE',
    ])
    expect(await codeOf(repo().updateRow(key, { set: { qty: 1 }, increment: { qty: 1 } }))).toBe('INVALID_ARGUMENT')
    expect(await codeOf(repo().updateRow(key, { increment: { qty: 1 } }, { version: fixture.now }))).toBe(
      'INVALID_ARGUMENT',
    )
    expect(await add({ qty: -1 })).toEqual({ qty: 2 ** 53 - 2 })
    await repo().deleteRow(key)
  })
})
