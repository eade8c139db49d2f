import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { col, defineTable } from '../../src/index.js'
import { compareValues } from '../../src/model/values.js'
import { elasticsearch } from '../support/search.js'
import { collect } from '../support/stores.js'
import { useIndexed } from './support.js'

const [MIN, MAX, SAFE] = [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 53n]

describe.skipIf(!elasticsearch)('int64', () => {
  const ids = [MIN, MIN + 1n, -SAFE - 1n, -1n, SAFE, SAFE + 1n, SAFE + 2n, MAX - 1n, MAX]
  const on = useIndexed(
    defineTable('longs', {
      key: { id: col.bigint() },
      columns: { flipped: col.bigint(), list: col.string(), absent: col.bigint(), nanos: col.bigint() },
      searchIndexes: {
        main: {
          fields: {
            id: 'long',
            flipped: 'long',
            absent: 'long',
            list: { type: 'long', array: true },
            nanos: { type: 'date', formats: ['epoch_nanos'] },
          },
        },
      },
    }),
    ids.map((id) => ({ id, flipped: -1n - id, list: `[${id}]`, nanos: id })),
  )

  test.each(['id', 'list', 'nanos'])('tests of %s tell neighbours apart', async (field) => {
    expect(await on.find({ [field]: SAFE + 1n })).toEqual([SAFE + 1n])
    expect(await on.find({ [field]: { in: [MIN, MAX - 1n] } })).toEqual([MIN, MAX - 1n])
    expect(await on.find({ [field]: { gt: SAFE, lt: SAFE + 2n } })).toEqual([SAFE + 1n])
    expect(await on.find({ or: [{ [field]: { gt: MAX } }, { [field]: { lte: MIN } }] })).toEqual([MIN])
  })

  test('so do sorts and their cursors', async () => {
    expect(await on.paged({}, 2)).toEqual(ids)
    for (const sorter of [{ flipped: 'asc' }, { nanos: 'desc' }, { absent: { missingField: 'flipped' } }]) {
      expect(await on.paged({ sort: [sorter] })).toEqual(ids.toReversed())
    }
  })

  test('and the keys of groups', async () => {
    const pages = (cursor) => ({ composite: { id: { groupBy: 'id' } }, size: 6, cursor })
    const aggregations = { all: { groupBy: 'id' }, none: { groupBy: 'absent', missing: SAFE - 1n }, pages: pages() }
    const first = (await on.repo.search('main', { aggregations })).aggregations
    expect(first.all.map(({ key }) => key)).toEqual(ids)
    expect(first.none).toEqual([{ key: SAFE - 1n, count: ids.length }])
    const second = (await on.repo.search('main', { aggregations: { pages: pages(first.pages.cursor) } })).aggregations
    expect([...first.pages.groups, ...second.pages.groups].map(({ key }) => key.id)).toEqual(ids)
  })

  test('a number that may have been rounded is refused', async () => {
    await expect(on.find({ id: 2 ** 53 })).rejects.toMatchObject({ code: 'INVALID_QUERY' })
    const aggregations = { none: { groupBy: 'absent', missing: SAFE + 1n } }
    await expect(on.ids({ aggregations })).rejects.toMatchObject({ code: 'UNSUPPORTED' })
  })
})

describe.skipIf(!elasticsearch)('against a plain filter and sort, over two shards', () => {
  const values = {
    word: fc.constantFrom('', 'a', 'a\u0000', 'ab', 'B', '\uffff', '😀', '中'),
    whole: fc.oneof(fc.bigInt(-3n, 3n), fc.bigInt(SAFE - 2n, SAFE + 2n), fc.bigInt(MIN + 1n, MAX - 1n)),
    real: fc
      .oneof(fc.constantFrom(0, 0.1, 1e21, 2 ** 60, -1e-320), fc.double({ noNaN: true, noDefaultInfinity: true }))
      .map((x) => x + 0),
    flag: fc.boolean(),
    list: fc.integer({ min: 0, max: 40 }),
  }
  const names = Object.keys(values)
  const cells = fc.record({ ...values, list: fc.array(values.list, { maxLength: 3 }) }, { requiredKeys: [] })
  const rows = fc
    .sample(fc.tuple(values.word, cells), { seed: 1, numRuns: 1500 })
    .map(([part, row], at) => ({ ...row, part: `k${part}`, id: at - 700 }))
  const on = useIndexed(
    defineTable('mixed', {
      key: { part: col.string(), id: col.integer() },
      columns: {
        word: col.string(),
        whole: col.bigint(),
        real: col.double(),
        flag: col.boolean(),
        list: col.json(z.array(z.number())),
      },
      searchIndexes: {
        main: { shards: 2, fields: { word: 'keyword', whole: 'long', real: 'double', flag: 'boolean', list: 'long' } },
      },
    }),
    rows,
  )

  const OPERATORS = { eq: (c) => c === 0, gt: (c) => c > 0, gte: (c) => c >= 0, lt: (c) => c < 0, lte: (c) => c <= 0 }
  const valuesOf = (row, name) => [row[name] ?? []].flat()
  const passes = (row, where) => {
    if (where.not) return !passes(row, where.not)
    if (where.and) return where.and.every((part) => passes(row, part))
    if (where.or) return where.or.some((part) => passes(row, part))
    const [[name, test]] = Object.entries(where)
    const [[operator, operand]] = Object.entries(test)
    const orders = valuesOf(row, name).map((value) => compareValues(value, operand))
    return operator === 'ne' ? orders.length > 0 && !orders.includes(0) : orders.some(OPERATORS[operator])
  }
  const compare = (sort) => (a, b) => {
    for (const [name, { order, missing }] of sort.flatMap(Object.entries)) {
      const sign = order === 'asc' ? 1 : -1
      const [x, y] = [a, b].map((row) => valuesOf(row, name).sort((p, q) => sign * compareValues(p, q))[0])
      const absent = Number(x === undefined) - Number(y === undefined)
      const result = absent ? absent * (missing === 'last' ? 1 : -1) : x === undefined ? 0 : sign * compareValues(x, y)
      if (result) return result
    }
    return compareValues(a.part, b.part) || a.id - b.id
  }
  const { where } = fc.letrec((tie) => ({
    test: fc
      .tuple(fc.constantFrom(...names), fc.constantFrom('ne', ...Object.keys(OPERATORS)))
      .chain(([name, operator]) => values[name].map((operand) => ({ [name]: { [operator]: operand } }))),
    list: fc.array(tie('where'), { maxLength: 3 }),
    where: fc.oneof(
      { maxDepth: 3 },
      tie('test'),
      fc.record({ not: tie('where') }),
      fc.record({ and: tie('list') }),
      fc.record({ or: tie('list') }),
    ),
  }))
  const sorter = fc
    .tuple(fc.constantFrom(...names), fc.constantFrom('asc', 'desc'), fc.constantFrom('first', 'last'))
    .map(([name, order, missing]) => ({ [name]: { order, missing } }))

  test('every page and total agrees', async () => {
    const property = fc.asyncProperty(where, fc.array(sorter, { maxLength: 2 }), async (where, sort) => {
      const expected = rows
        .filter((row) => passes(row, where))
        .sort(compare(sort))
        .map(({ id }) => id)
      expect(await on.paged({ where, sort, columns: [] }, 400)).toEqual(expected)
      expect(await on.ids({ where, sort, limit: 5 })).toEqual(expected.slice(0, 5))
      expect((await on.repo.search('main', { where, limit: 0, total: true })).total).toBe(expected.length)
    })
    await fc.assert(property, { seed: 4, numRuns: 25, endOnFailure: true })
  })

  test.each([false, true])('the parts of a scan hold every match once, with snapshot %s', async (snapshot) => {
    const where = { flag: { ne: true, orMissing: true } }
    const parts = await Promise.all(
      [0, 1, 2].map((index) =>
        collect(on.repo.parallelScan('main', { where, part: { index, count: 3 }, parallel: index + 1, snapshot })),
      ),
    )
    expect(parts.flat().sort((a, b) => a.id - b.id)).toEqual(rows.filter(({ flag }) => !flag))
    for (const part of parts) expect(part.length).toBeGreaterThan(parts.flat().length / 4)
  })
})
