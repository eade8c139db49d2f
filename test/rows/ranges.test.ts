import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { backends, codeOf, collect, DAY, T0, uniqueName, useStore } from '../support/stores.js'

const spec = {
  key: { a: col.string(), b: col.integer(), c: col.integer() },
  columns: { city: col.string(), price: col.double(), note: col.string() },
}

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)
  const create = (options = {}) => fixture.create(defineTable(uniqueName(), { ...spec, ...options }))
  const pages = async (repo, options) => {
    const all = []
    for (let cursor: string | undefined, first = true; first || cursor; first = false) {
      const page = await repo.getPage({ ...options, cursor })
      all.push(page.rows)
      cursor = page.cursor
    }
    return all
  }

  test.each([
    [undefined, ['a', 'b', 'c']],
    ['byCity', ['city', 'b', 'a', 'c']],
  ])('any bounds on %s give the rows between them, in either direction and by pages', async (index, order) => {
    const repo = await create({ secondaryIndexes: { byCity: { key: ['city', 'b'] } } })
    const texts = ['', 'a', 'a\0', 'B']
    const rows = texts.flatMap((a, at) =>
      [-1, 0, 1].flatMap((b) => [0, 1].map((c) => ({ a, b, c, city: texts[(at + b + c + 1) % 4] }))),
    )
    await repo.putRows(rows)
    const compare = (row, bound) =>
      order
        .filter((name) => name in bound)
        .map((name) => (row[name] < bound[name] ? -1 : +(row[name] > bound[name])))
        .find(Boolean) ?? 0
    const leading = fc
      .tuple(fc.constantFrom(...rows), fc.integer({ min: 1, max: order.length }))
      .map(([row, length]) => Object.fromEntries(order.slice(0, length).map((name) => [name, row[name]])))
    const ranges = fc.tuple(
      leading,
      leading,
      fc.constantFrom('gt', 'gte', ''),
      fc.constantFrom('lt', 'lte', ''),
      fc.boolean(),
    )
    const property = fc.asyncProperty(ranges, async ([low, high, from, to, reverse]) => {
      const options = { index, reverse, ...(from && { [from]: low }), ...(to && { [to]: high }) }
      const inside = rows.filter(
        (row) => (!from || compare(row, low) >= +(from === 'gt')) && (!to || compare(row, high) <= -(to === 'lt')),
      )
      const expected = inside.toSorted((x, y) => compare(x, y) * (reverse ? -1 : 1))
      expect(await collect(repo.getRange(options))).toEqual(expected)
      expect((await pages(repo, { ...options, limit: 5 })).flat()).toEqual(expected)
    })
    await fc.assert(property, { seed: 3, numRuns: 60 })
  })

  test('a prefix narrows the bounds, which may leave its columns out', async () => {
    const repo = await create()
    await repo.putRows(['x', 'xx', 'y'].flatMap((a) => [1, 2, 3].map((b) => ({ a, b, c: 0 }))))
    const read = async (options) => (await collect(repo.getRange(options))).map(({ a, b }) => a + b)
    expect(await read({ prefix: { a: 'x' } })).toEqual(['x1', 'x2', 'x3'])
    expect(await read({ prefix: { a: 'x' }, gt: { b: 1 }, reverse: true, limit: 1 })).toEqual(['x3'])
    expect(await read({ prefix: { a: 'xx' }, lt: { a: 'xx', b: 3 } })).toEqual(['xx1', 'xx2'])
    for (const bad of [
      { prefix: { a: undefined } },
      { prefix: { b: 1 } },
      { prefix: { city: 'x' } },
      { prefix: { a: 'x' }, gt: { a: 'w' } },
      { lt: {} },
    ]) {
      expect(await codeOf(read(bad))).toBe('INVALID_KEY')
    }
    expect(await codeOf(read({ prefix: undefined }))).toBe('INVALID_QUERY')
  })

  test('a cursor ends with the rows, stays inside its range, and is refused elsewhere', async () => {
    const repo = await create()
    await repo.putRows(['x', 'y', 'z'].flatMap((a) => [1, 2, 3, 4].map((b) => ({ a, b, c: 0 }))))
    expect((await pages(repo, { prefix: { a: 'x' }, limit: 2 })).map((rows) => rows.length)).toEqual([2, 2])
    const { cursor } = await repo.getPage({ prefix: { a: 'x' }, limit: 1 })
    expect(cursor).toMatch(/^[\w-]+$/)
    expect((await repo.getPage({ prefix: { a: 'z' }, cursor })).rows.map(({ a }) => a)).toEqual(['z', 'z', 'z', 'z'])
    const other = await create()
    for (const call of [
      repo.getPage({ cursor, reverse: true }),
      repo.getPage({ cursor: cursor?.slice(0, -2) }),
      other.getPage({ cursor }),
    ].map(codeOf)) {
      expect(await call).toBe('INVALID_CURSOR')
    }
  })

  test('a long scan filters, projects and stops at its limit or signal', async () => {
    const repo = await create()
    await repo.putRows(Array.from({ length: 3000 }, (_, b) => ({ a: '', b, c: 0, price: b % 1000, note: 'n' })))
    expect(await collect(repo.getRange({ where: { price: 999 }, columns: ['note'], limit: 2 }))).toEqual(
      [999, 1999].map((b) => ({ a: '', b, c: 0, note: 'n' })),
    )
    expect((await collect(repo.getRange())).map(({ b }) => b)).toEqual([...Array(3000).keys()])
    const controller = new AbortController()
    const scan = repo.getRange({ signal: controller.signal })
    await scan.next()
    controller.abort()
    expect(await codeOf(scan.next())).toBe('ABORTED')
  })

  test('a page of rows with huge heads is cut short, and the scan goes on', async () => {
    const table = defineTable(uniqueName(), { key: { id: col.integer() }, extraColumns: true })
    const repo = await fixture.create(table)
    const cells = Object.fromEntries(Array.from({ length: 900 }, (_, at) => [`c${at}`, 'x'.repeat(4000)]))
    await repo.putRows([0, 1, 2, 3, 4, 5, 6].map((id) => ({ id, ...cells })))
    const { key } = table.schema
    const page = await fixture.store.engine.rows.scan(table.mapper.ref, {
      range: {},
      order: key,
      query: {},
      limit: 100,
    })
    expect(page.scanned).toBe(5)
    expect((await collect(repo.getRange())).map(({ id }) => id)).toEqual([0, 1, 2, 3, 4, 5, 6])
  })

  test('large rows are fetched a few at a time', async () => {
    const table = defineTable(uniqueName(), spec)
    const repo = await fixture.create(table)
    const note = 'x'.repeat(2 ** 21)
    await repo.putRows(Array.from({ length: 12 }, (_, b) => ({ a: '', b, c: 0, note })))
    const page = await fixture.store.engine.rows.scan(table.mapper.ref, {
      range: {},
      order: table.schema.key,
      query: {},
      limit: 100,
    })
    expect(page.scanned).toBe(9)
    expect((await collect(repo.getRange())).map((row) => row.note === note && row.b)).toEqual([...Array(12).keys()])
    expect(
      (await repo.getRows([...Array(12).keys()].map((b) => ({ a: '', b, c: 0 })))).every((row) => row?.note === note),
    ).toBe(true)
  })

  test('a range selects versions, and a read a range of columns', async () => {
    const repo = await create({ maxVersions: 3 })
    const key = { a: '', b: 0, c: 0 }
    for (const price of [1, 2, 3]) await repo.updateRow(key, { set: { price, city: 'c', note: 'n' } })
    expect(await collect(repo.getRange({ versions: { to: T0 + 2, maxVersions: 1 }, columns: ['price'] }))).toEqual([
      { key, versions: { price: [{ version: T0 + 1, value: 2 }] } },
    ])
    expect(await repo.getRow(key, { columnRange: { from: 'd', to: 'price' } })).toEqual({ ...key, note: 'n' })
    expect(await repo.getRow(key, { columnRange: { offset: 2, limit: 1 } })).toEqual({ ...key, price: 3 })
  })

  test('split points cut a table into stretches', async () => {
    const table = defineTable(uniqueName(), spec)
    const repo = await fixture.create(table)
    await repo.putRows(Array.from({ length: 2000 }, (_, b) => ({ a: '', b, c: 0, note: 'x'.repeat(200) })))
    const points = (await fixture.store.splitPoints(table.name, 200_000)).map(({ b }) => Number(b))
    expect(points.length).toBeGreaterThanOrEqual(3)
    for (const [at, point] of points.entries()) expect(point / 2000).toBeCloseTo((at + 1) / (points.length + 1), 2)
  })

  describe('a secondary index', () => {
    const byPrice = { secondaryIndexes: { byPrice: { key: ['price'] } } }
    const row = (b: number, price?: number) => ({ a: '', b, c: 0, price })

    test('follows every write, and drops a row whose indexed cell is missing or expired', async () => {
      const repo = await create({ ...byPrice, timeToLive: days(1), maxVersions: 2 })
      const read = async () => (await collect(repo.getRange({ index: 'byPrice', columns: [] }))).map(({ b }) => b)
      await repo.putRows([row(1, 10), row(2, 9.5), row(3), row(4, -1), row(5, 0)])
      expect(await read()).toEqual([4, 5, 2, 1])
      fixture.now += 5000
      await repo.updateRow(row(4), { set: { price: 99 } })
      await repo.updateRow(row(2), { set: { note: 'outlives its price' } })
      await repo.deleteRow(row(5))
      expect(await read()).toEqual([2, 1, 4])
      fixture.now += DAY
      expect(await read()).toEqual([4])
    })

    test('is added to existing rows under writes, by two callers at once, and removed', async () => {
      const name = uniqueName()
      const repo = await fixture.create(defineTable(name, spec))
      await repo.putRows(Array.from({ length: 2000 }, (_, b) => row(b, b)))
      const indexed = defineTable(name, { ...spec, ...byPrice })
      const writes = async () => {
        for (let b = 0; b < 50; b++) await repo.updateRow(row(b), { set: { price: -1 } })
      }
      await Promise.all([fixture.store.sync([indexed]), fixture.store.sync([indexed]), writes()])
      const read = () => collect(fixture.store.repository(indexed).getRange({ index: 'byPrice', lt: { price: 100 } }))
      expect((await read()).map(({ price }) => price)).toEqual([...Array(100).keys()].map((b) => (b < 50 ? -1 : b)))
      await fixture.store.deleteSecondaryIndex(name, 'byPrice')
      expect(await codeOf(read())).toBe('INDEX_NOT_FOUND')
    })

    test('never silently lacks a row: values that cannot be indexed are refused', async () => {
      const table = defineTable(uniqueName(), spec)
      const repo = await fixture.create(table)
      const add = (key: [string, ...string[]]) =>
        codeOf(fixture.store.createSecondaryIndex(table.name, 'byNote', { key }))
      await repo.putRow({ ...row(1), note: 'x'.repeat(5000) })
      expect([await add(['note']), await add(['unknown'])]).toEqual(['LIMIT_EXCEEDED', 'INVALID_SCHEMA'])
      await repo.putRow({ ...row(1), note: 'é'.repeat(513) })
      expect(await add(['note'])).toBe('LIMIT_EXCEEDED')
      await repo.putRow({ ...row(1), note: '\0'.repeat(1024) })
      expect([await add(['note', 'city']), await add(['note'])]).toEqual(['ok', 'INDEX_EXISTS'])
      const noise = () => Buffer.from(crypto.getRandomValues(new Uint8Array(750))).toString('base64')
      const tooWide = { ...row(4), a: noise(), note: noise(), city: noise() }
      const puts = [
        { ...row(2), note: 'x'.repeat(1025) },
        { ...row(3), note: 1n },
        { ...tooWide, city: '' },
        tooWide,
        { ...row(5), note: 'x'.repeat(1024) },
      ]
      const codes = await Promise.all(puts.map((put) => codeOf(fixture.store.table(table.name).putRow(put))))
      expect(codes).toEqual(['LIMIT_EXCEEDED', 'INVALID_VALUE', 'ok', 'LIMIT_EXCEEDED', 'ok'])
    })
  })
})
