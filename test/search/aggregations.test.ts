import { describe, expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { elasticsearch } from '../support/search.js'
import { LISBON, shopRows, shops, useIndexed } from './support.js'

const groups = (...pairs) => pairs.map(([key, count]) => ({ key, count }))
const dated = (...pairs) => pairs.map(([key, count]) => ({ key: new Date(key), count }))
const IN_2020 = { min: '2020-01-01', max: '2020-12-31' }

describe.skipIf(!elasticsearch)('aggregations', () => {
  const on = useIndexed(shops, shopRows)
  const aggregate = async (it, options = {}) =>
    (await on.repo.search('main', { limit: 0, columns: [], aggregations: { it }, ...options })).aggregations.it

  test.each([
    [{ min: 'seats' }, 4],
    [{ max: 'rating' }, 4.5],
    [{ min: 'since' }, new Date(-1)],
    [{ max: 'since', missing: new Date('2030-01-01') }, new Date('2030-01-01')],
    [{ avg: 'rating' }, 4],
    [{ avg: 'seats', missing: 0.5 }, 15.9],
    [{ sum: 'prices' }, 22],
    [{ sum: 'reviews.replies.likes' }, 11],
    [{ count: 'tags' }, 3],
    [{ count: 'place' }, 3],
    [{ distinctCount: 'seats' }, 3],
    [{ distinctCount: 'kind', missing: 'none' }, 4],
    [{ distinctCount: 'open', missing: false }, 2],
    [{ distinctCount: 'place' }, 3],
    [
      { percentiles: 'rating', at: [100, 0, 50] },
      { 0: 3.5, 50: 4, 100: 4.5 },
    ],
    [{ percentiles: 'since', at: [100] }, { 100: new Date('2020-03-02') }],
    [{ percentiles: 'level', at: [50] }, { 50: 9 }],
    [{ percentiles: 'rating', at: [50], missing: 1 }, { 50: 3.5 }],
    [{ topRows: 2, sort: [{ seats: 'desc' }] }, [{ id: 3 }, { id: 1 }]],
    [{ groupBy: 'kind' }, groups(['cafe', 2], ['bakery', 1], ['bar', 1])],
    [{ groupBy: 'kind', minCount: 2 }, groups(['cafe', 2])],
    [{ groupBy: 'seats', sort: [{ $key: 'desc' }], size: 2 }, groups([35, 1], [20, 2])],
    [{ groupBy: 'level' }, groups([9n, 1], [10n, 1])],
    [{ groupBy: 'rating', missing: 4, size: 1 }, groups([4, 3])],
    [{ groupBy: 'open', missing: false }, groups([false, 3], [true, 2])],
    [{ groupBy: 'host', size: 1 }, groups(['10.0.0.1', 1])],
    [{ groupBy: 'since', size: 1 }, dated([-1, 1])],
    [{ groupBy: 'tags', sort: [{ $count: 'asc' }] }, groups(['terrace', 1], ['wifi', 2])],
    [{ groupBy: 'reviews.by' }, groups(['ana', 2], ['bo', 2], ['cy', 1])],
    [{ histogram: 'seats', interval: 10 }, groups([0, 1], [20, 2], [30, 1])],
    [{ histogram: 'seats', interval: 10, minCount: 0, max: 29 }, groups([0, 1], [10, 0], [20, 2])],
    [{ histogram: 'seats', interval: 10, offset: 5, min: 16, max: 35 }, groups([15, 2], [35, 1])],
    [{ histogram: 'seats', interval: 10, sort: [{ $count: 'desc' }] }, groups([20, 2], [0, 1], [30, 1])],
    [{ histogram: 'rating', interval: 0.5, missing: 0 }, groups([0, 2], [3.5, 1], [4, 1], [4.5, 1])],
    [{ dateHistogram: 'since', interval: 'year' }, dated(['1969-01-01', 1], ['2020-01-01', 3])],
    [{ dateHistogram: 'since', interval: 'month', ...IN_2020 }, dated(['2020-01-01', 2], ['2020-03-01', 1])],
    [{ dateHistogram: 'since', interval: 'month', min: '2020-01-20', max: '2020-02-20' }, dated(['2020-01-01', 2])],
    [
      { dateHistogram: 'since', interval: 'month', timeZone: 'Asia/Shanghai', ...IN_2020 },
      dated(['2020-01-01T00:00+08:00', 1], ['2020-02-01T00:00+08:00', 1], ['2020-03-01T00:00+08:00', 1]),
    ],
    [
      { dateHistogram: 'since', interval: 'day', offset: 11 * 3_600_000, min: '2020-01-01', max: '2020-01-20' },
      dated(['2020-01-14T11:00Z', 1]),
    ],
    [
      {
        dateHistogram: 'since',
        interval: { count: 2, unit: 'day' },
        offset: 86_400_000,
        min: '2020-01-15',
        max: '2020-01-15',
      },
      dated(['2020-01-14', 1]),
    ],
    [
      { dateHistogram: 'since', interval: 'month', timeZone: '+08:00', offset: -3_600_000, min: '2020-02-29T14:59Z' },
      dated(['2020-01-31T15:00Z', 1], ['2020-02-29T15:00Z', 1]),
    ],
    [
      { dateHistogram: 'since', interval: 'month', timeZone: '+08:00', offset: -3_600_000, min: '2020-02-29T15:00Z' },
      dated(['2020-02-29T15:00Z', 1]),
    ],
    [
      { dateHistogram: 'checked', interval: { count: 6, unit: 'hour' }, missing: '2024/03/01 13:00' },
      dated(['2024-03-01T06:00Z', 2], ['2024-03-01T12:00Z', 3]),
    ],
    [
      { range: 'seats', ranges: [{ from: 20 }, { to: 20 }, { from: 50, to: 60 }] },
      [
        { from: -Infinity, to: 20, count: 1 },
        { from: 20, to: Infinity, count: 3 },
        { from: 50, to: 60, count: 0 },
      ],
    ],
    [
      { distance: 'place', origin: LISBON, ranges: [{ to: 300_000 }, { from: 300_000 }] },
      [
        { from: -Infinity, to: 300_000, count: 2 },
        { from: 300_000, to: Infinity, count: 1 },
      ],
    ],
    [
      { filters: { wifi: { tags: 'wifi' }, loved: { 'reviews.stars': 5 }, none: { or: [] } } },
      { wifi: { count: 2 }, loved: { count: 1 }, none: { count: 0 } },
    ],
    [
      { geoGrid: 'place', precision: 1 },
      [{ key: 'e', count: 3, topLeft: { lat: 45, lon: -45 }, bottomRight: { lat: 0, lon: 0 } }],
    ],
  ])('%j', async (asked, result) => {
    expect(await aggregate(asked)).toEqual(result)
  })

  test.each([
    [{ min: 'seats' }, undefined],
    [{ max: 'since' }, undefined],
    [{ avg: 'seats' }, undefined],
    [{ sum: 'seats' }, 0],
    [{ count: 'seats' }, 0],
    [{ distinctCount: 'seats' }, 0],
    [{ percentiles: 'seats', at: [50] }, { 50: undefined }],
    [{ topRows: 1 }, []],
    [{ groupBy: 'reviews.by', aggregations: { top: { max: 'seats' } } }, []],
    [{ dateHistogram: 'since', interval: 'day' }, []],
    [
      { range: 'seats', ranges: [{}], aggregations: { top: { max: 'reviews.stars' } } },
      [{ from: -Infinity, to: Infinity, count: 0, top: undefined }],
    ],
    [{ composite: { kind: { groupBy: 'kind' } } }, { groups: [], cursor: undefined }],
  ])('%j of no rows', async (asked, result) => {
    expect(await aggregate(asked, { where: { name: 'nobody' } })).toStrictEqual(result)
  })

  test('the median of an even number of values lies between two', async () => {
    expect(await aggregate({ percentiles: 'rating', at: [50] }, { where: { kind: 'cafe' } })).toEqual({ 50: 4.25 })
  })

  test('groups nest, and can be sorted by a metric of their own', async () => {
    const aggregations = {
      stars: { avg: 'reviews.stars' },
      best: { topRows: 1, sort: [{ rating: 'desc' }] },
      byOpen: { groupBy: 'open', aggregations: { seats: { sum: 'seats' } } },
    }
    const where = { reviews: { exists: true } }
    expect(await aggregate({ groupBy: 'kind', sort: [{ stars: 'asc' }], aggregations }, { where })).toEqual([
      { key: 'bakery', count: 1, stars: 2, best: [{ id: 2 }], byOpen: [{ key: false, count: 1, seats: 4 }] },
      { key: 'cafe', count: 2, stars: 11 / 3, best: [{ id: 1 }], byOpen: [{ key: true, count: 2, seats: 55 }] },
    ])
  })

  test("a group of children reaches its own children, and its rows' fields", async () => {
    const aggregations = {
      likes: { sum: 'reviews.replies.likes' },
      seats: { sum: 'seats' },
      shop: { topRows: 1, sort: [{ $key: 'desc' }] },
      is: { filters: { cafe: { kind: 'cafe' } } },
    }
    expect(await aggregate({ groupBy: 'reviews.by', size: 2, sort: [{ seats: 'desc' }], aggregations })).toEqual([
      { key: 'bo', count: 2, likes: 8, seats: 55, shop: [{ id: 3 }], is: { cafe: { count: 2 } } },
      { key: 'cy', count: 1, likes: 0, seats: 35, shop: [{ id: 3 }], is: { cafe: { count: 1 } } },
    ])
  })

  test('a composite pages through every combination, rows without a value included', async () => {
    const composite = {
      open: { groupBy: 'open', order: 'desc' },
      size: { histogram: 'seats', interval: 20 },
      year: { dateHistogram: 'since', interval: 'year' },
    }
    const found = []
    let cursor: string | undefined
    do {
      const page = await aggregate({ composite, size: 1, cursor, aggregations: { ids: { sum: 'id' } } })
      found.push(...page.groups)
      cursor = page.cursor
    } while (cursor && found.length < 9)
    expect(found).toEqual([
      { key: { open: true, size: 20, year: new Date('2020') }, count: 2, ids: 4 },
      { key: { open: false, size: 0, year: new Date('2020') }, count: 1, ids: 2 },
      { key: { open: undefined, size: undefined, year: undefined }, count: 1, ids: 5 },
      { key: { open: undefined, size: 20, year: new Date('1969') }, count: 1, ids: 4 },
    ])
  })

  test.each([
    ['since', [undefined, new Date(-1), new Date('2020-01-15T10:00Z')]],
    ['host', [undefined, '10.0.0.1', '10.0.1.7']],
    ['rating', [undefined, 3.5, 4]],
    ['reviews.by', ['ana', 'bo', 'cy']],
  ])("a composite's cursor goes on after a value of %s", async (field, keys) => {
    const composite = { it: { groupBy: field } }
    const first = await aggregate({ composite, size: 2 })
    const second = await aggregate({ composite, size: 1, cursor: first.cursor })
    expect([...first.groups, ...second.groups].map(({ key }) => key.it)).toEqual(keys)
  })

  test('they cover every match, whatever the page, and take any name', async () => {
    const aggregations = { 'a>b[0].c': { sum: 'seats' }, ['__proto__']: { count: 'id' } }
    const options = { where: { seats: { gte: 20 } }, limit: 1, aggregations }
    const { cursor } = await on.repo.search('main', options)
    const page = await on.repo.search('main', { ...options, cursor })
    expect(Object.entries(page.aggregations)).toEqual([
      ['a>b[0].c', 75],
      ['__proto__', 3],
    ])
  })

  test('no group reveals a value of a deleted row', async () => {
    await on.repo.putRow({ id: 6, name: 'Gone' })
    await on.repo.search('main', { consistent: true })
    await on.repo.deleteRow({ id: 6 })
    const result = await aggregate({ groupBy: 'name', minCount: 0 }, { where: { id: 1 }, consistent: true })
    expect(result).toEqual(groups(['Alba', 1]))
  })
})

describe.skipIf(!elasticsearch)('histograms with far values', () => {
  const readings = defineTable('readings', {
    key: { id: col.integer() },
    columns: { n: col.integer(), big: col.double(), at: col.timestamp() },
    searchIndexes: { main: { fields: { n: 'long', big: 'double', at: 'date' } } },
  })
  const on = useIndexed(readings, [
    { id: 1, n: 0, big: 2 ** 62, at: new Date(0) },
    { id: 2, n: 2, big: 2 ** 62 + 1024, at: new Date(2) },
    { id: 3, n: 70_000, at: new Date(70_000) },
  ])
  const aggregate = async (it) => (await on.repo.search('main', { limit: 0, aggregations: { it } })).aggregations.it
  const gaps = { histogram: 'n', interval: 1, minCount: 0 }
  const dateGaps = { dateHistogram: 'at', interval: 'millisecond', minCount: 0 }

  test.each([
    [gaps],
    [dateGaps],
    [{ ...gaps, sort: [{ $key: 'desc' }] }],
    [{ filters: { a: {}, b: {} }, aggregations: { half: { ...gaps, interval: 2 } } }],
    [{ ...gaps, histogram: 'big' }],
  ])('gaps too wide to fill are refused before the engine tries: %j', async (it) => {
    await expect(aggregate(it)).rejects.toMatchObject({
      code: 'LIMIT_EXCEEDED',
      message: expect.stringContaining('minCount 0'),
    })
  })

  test('within bounds they are filled', async () => {
    expect(await aggregate({ ...gaps, max: 5 })).toEqual(groups([0, 1], [1, 0], [2, 1]))
    expect(await aggregate({ ...dateGaps, max: new Date(5) })).toEqual(dated([0, 1], [1, 0], [2, 1]))
  })
})
