import { describe, expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { elasticsearch } from '../support/search.js'
import { codeOf, collect, openStore } from '../support/stores.js'
import { shopRows, shops, useIndexed } from './support.js'

const circular = {}
circular.$boost = { by: 1, where: circular }
const nest = (depth, wrap, inner) => (depth === 0 ? inner : wrap(nest(depth - 1, wrap, inner)))
const grouped = (aggregations) => ({ by: { groupBy: 'kind', aggregations } })

describe.skipIf(!elasticsearch)('a bad search', () => {
  const on = useIndexed(shops, shopRows)
  const refusal = (options) =>
    on.repo.search('main', options).then(
      () => 'accepted',
      ({ code, message }) => `${code} ${message}`,
    )

  test.each([
    [{ where: { nmae: 'x' } }, /^INVALID_QUERY .*no field 'nmae'.* It has: id, name/],
    [{ where: { logo: 'x' } }, /^INVALID_QUERY .*no field 'logo'/],
    [{ where: { name: { match: 'x' } } }, /^INVALID_QUERY Field 'name' has type keyword/],
    [{ where: { about: 'x' } }, /^INVALID_QUERY Field 'about' has type text/],
    [{ where: { about: { contains: 'x' } } }, /^INVALID_QUERY .*fuzzy analyzer/],
    [{ where: { seats: { prefix: '2' } } }, /^INVALID_QUERY Field 'seats' has type long/],
    [{ where: { seats: '20' } }, /^INVALID_QUERY .*expected a 64-bit integer, and got a string/],
    [{ where: { seats: { gt: 1.5 } } }, /^INVALID_QUERY .*64-bit integer/],
    [{ where: { seats: { gt: 1, gte: 2 } } }, /^INVALID_QUERY .*two bounds/],
    [{ where: { rating: Number.NaN } }, /^INVALID_QUERY .*finite/],
    [{ where: { since: 'now-1d' } }, /^INVALID_QUERY .*a date/],
    [{ where: { host: 'localhost' } }, /^INVALID_QUERY .*IPv4 or IPv6/],
    [{ where: { name: null } }, /^INVALID_QUERY .*got null/],
    [{ where: { name: '\ud800' } }, /^INVALID_QUERY .*well-formed/],
    [{ where: { name: { like: 'x' } } }, /^INVALID_QUERY Unknown property 'like'/],
    [{ where: { name: {} } }, /^INVALID_QUERY There is no operator/],
    [{ where: { name: { eq: 'x', exists: false } } }, /^INVALID_QUERY 'exists' contradicts/],
    [{ where: { about: { phrase: 'x', operator: 'and' } } }, /^INVALID_QUERY 'operator' .* needs 'match'/],
    [{ where: { place: { withinDistance: { center: '91,0', meters: 1 } } } }, /^INVALID_QUERY .*±90/],
    [{ where: { staff: { some: { name: 'di' } } } }, /^INVALID_QUERY Field 'staff' has type object/],
    [{ where: { $should: [] } }, /^INVALID_QUERY There is no '\$should'/],
    [{ where: { $atLeast: { of: [] } } }, /^INVALID_QUERY The least number/],
    [{ where: undefined }, /^INVALID_QUERY 'where' is undefined/],
    [{ where: { name: undefined } }, /^INVALID_QUERY 'name' is undefined/],
    [{ where: { seats: { gt: 1, lt: undefined } } }, /^INVALID_QUERY 'lt' is undefined/],
    [{ where: { reviews: { some: { by: undefined } } } }, /^INVALID_QUERY 'by' is undefined/],
    [{ where: { name: { in: [undefined] } } }, /^INVALID_QUERY .*got undefined/],
    [{ where: { or: [undefined] } }, /^INVALID_QUERY .*must be an object/],
    [{ where: { name: { knn: [1] } } }, /^UNSUPPORTED Vector search/],
    [{ where: { name: { in: Array(1025).fill('') } } }, /^LIMIT_EXCEEDED .*1024/],
    [{ where: { name: { wildcard: '*a'.repeat(200) } } }, /^LIMIT_EXCEEDED .*256/],
    [{ where: { name: { wildcard: `*a${'?'.repeat(40)}` } } }, /^LIMIT_EXCEEDED .*simpler wildcard/],
    [{ where: nest(30, (not) => ({ not }), {}) }, /^LIMIT_EXCEEDED The depth/],
    [{ where: circular }, /^LIMIT_EXCEEDED The depth/],
    [{ sort: [{ about: 'asc' }] }, /^INVALID_QUERY Field 'about' has type text/],
    [{ sort: [{ name: 'up' }] }, /^INVALID_QUERY .*asc, desc/],
    [{ sort: { name: 'asc' } }, /^INVALID_QUERY 'sort' must be an array/],
    [{ sort: [{ host: { missingValue: '10.0.0.9' } }] }, /^UNSUPPORTED missingValue/],
    [{ collapse: 'tags' }, /^INVALID_QUERY .*several values/],
    [{ highlight: { name: true } }, /^INVALID_QUERY Field 'name' has type keyword/],
    [
      { scoring: { functions: [{ type: 'fieldValue', field: 'seats', factor: -1 }] }, scores: true },
      /^INVALID_QUERY .*negative/,
    ],
    [{ aggregations: { a: { sum: 'name' } } }, /^INVALID_QUERY Field 'name' has type keyword/],
    [{ aggregations: { a: { median: 'seats' } } }, /^INVALID_QUERY .*needs one of/],
    [{ aggregations: { a: { groupBy: 'kind', limit: 3 } } }, /^INVALID_QUERY Unknown property 'limit'/],
    [
      { aggregations: { a: { groupBy: 'kind', sort: [{ b: 'asc' }] } } },
      /^INVALID_QUERY Groups cannot be sorted by 'b'/,
    ],
    [{ aggregations: grouped({ count: { count: 'seats' } }) }, /^INVALID_QUERY A group has a 'count'/],
    [{ aggregations: nest(4, grouped, {}) }, /^LIMIT_EXCEEDED The depth of the groups/],
    [
      { aggregations: { a: { dateHistogram: 'since', interval: 'hour', minCount: 0 } } },
      /^LIMIT_EXCEEDED .*a wider interval/,
    ],
    [
      { aggregations: { a: { dateHistogram: 'since', interval: 'day', timeZone: 'Mars' } } },
      /^INVALID_QUERY 'Mars' is no time zone/,
    ],
    [{ limit: 1001 }, /^LIMIT_EXCEEDED .*1000/],
    [{ offset: 99_991 }, /^LIMIT_EXCEEDED Offset plus limit/],
    [{ limit: -1 }, /^INVALID_ARGUMENT limit/],
    [{ cursor: 'nonsense' }, /^INVALID_CURSOR/],
    [{ columns: ['nmae'] }, /^INVALID_ARGUMENT .*no column 'nmae'/],
    [{ filter: {} }, /^INVALID_ARGUMENT Unknown property 'filter'/],
    [{ signal: AbortSignal.abort() }, /^ABORTED/],
  ])('%o', async (options, expected) => {
    expect(await refusal(options)).toMatch(expected)
  })

  test('a cursor serves only its own sort', async () => {
    const sort = [{ seats: 'asc' }]
    const { cursor } = await on.repo.search('main', { sort, limit: 1 })
    expect(await refusal({ cursor, sort })).toBe('accepted')
    expect(await refusal({ cursor })).toMatch(/^INVALID_CURSOR/)
    expect(await refusal({ cursor, sort: [{ seats: 'desc' }] })).toMatch(/^INVALID_CURSOR/)
    expect(await refusal({ cursor: cursor.slice(0, -2), sort })).toMatch(/^INVALID_CURSOR/)
    expect(await refusal({ cursor, sort, offset: 1 })).toMatch(/^INVALID_ARGUMENT/)
  })

  test('names the index, the table or the key that is wrong', async () => {
    const { store } = on.fixture
    const rekeyed = store.repository(defineTable('shops', { key: { id: col.string() } }))
    expect(await codeOf(on.repo.search('other'))).toBe('INDEX_NOT_FOUND')
    expect(await codeOf(store.table('other').search('main'))).toBe('TABLE_NOT_FOUND')
    expect(await codeOf(rekeyed.search('main'))).toBe('KEY_CHANGED')
  })

  test.each([{ part: { index: 2, count: 2 } }, { part: undefined }, { parallel: 0 }, { sort: [] }])(
    'a scan with %o',
    async (options) => {
      expect(await codeOf(collect(on.repo.parallelScan('main', options)))).toMatch(/^INVALID_(ARGUMENT|QUERY)$/)
    },
  )

  test('a row that does not fit the definition fails the search, unless the caller takes it', async () => {
    const strict = on.fixture.store.repository(
      defineTable('shops', { key: { id: col.integer() }, columns: { kind: col.enum(['cafe']) } }),
    )
    const skipped = []
    const onInvalidRow = (_, key) => skipped.push(key.id)
    expect(await codeOf(strict.search('main'))).toBe('TYPE_MISMATCH')
    expect((await strict.search('main', { onInvalidRow })).rows.map(({ id }) => id)).toEqual([1, 3, 5])
    expect(skipped).toEqual([2n, 4n])
  })
})

test('without an engine, search says what to set', async () => {
  const store = await openStore()
  await store.sync([shops])
  await expect(store.repository(shops).search('main')).rejects.toMatchObject({
    code: 'SEARCH_NOT_CONFIGURED',
    message: expect.stringContaining('elasticsearch'),
  })
})

test.each([
  [{ fields: { name: 'vector' } }, /Vector search is not supported/],
  [{ fields: { name: 'long' } }, /cannot fill long field 'name'.* or a virtual field/],
  [{ fields: { name: { type: 'text', analyzer: 'ik' } } }, /must be one of: single_word/],
  [{ fields: { name: { type: 'date', formats: ['MM-dd'] } } }, /no date format/],
  [{ fields: { name: 'text' }, presort: [{ name: 'asc' }] }, /A field in presort/],
  [{ fields: {} }, /no fields/],
])('an index declared as %j is refused', (main, message) => {
  const spec = { key: { id: col.integer() }, columns: { name: col.string() }, searchIndexes: { main } }
  expect(() => defineTable('bad', spec)).toThrow(message)
})
