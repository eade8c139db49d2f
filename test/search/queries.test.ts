import { describe, expect, test } from 'vitest'
import { elasticsearch } from '../support/search.js'
import { LISBON, shopRows, shops, useIndexed } from './support.js'

describe.skipIf(!elasticsearch)('search', () => {
  const on = useIndexed(shops, shopRows)
  const byScore = { sort: [{ $score: 'desc' }] }
  const scoresOf = async (options) =>
    (await on.repo.search('main', { scores: true, ...options })).hits.map(({ score }) => Number(score.toFixed(3)))

  test('returns whole rows with their types, in key order', async () => {
    const { rows, total, cursor } = await on.repo.search('main')
    expect({ rows, total, cursor }).toEqual({ rows: shopRows, total: undefined, cursor: undefined })
  })

  test('returns only the key and the columns asked for, and the untyped face every column as stored', async () => {
    const options = { where: { name: 'Alba' }, columns: ['logo', 'seats'] }
    expect((await on.repo.search('main', options)).rows).toEqual([{ id: 1, seats: 20, logo: Uint8Array.of(0, 255) }])
    const untyped = await on.fixture.store.table('shops').search('main', { where: { id: 4 }, total: true })
    expect(untyped).toMatchObject({ rows: [{ id: 4n, name: 'Duna', seats: 20n, since: -1n }], total: 1 })
  })

  test.each([
    [{}, [1, 2, 3, 4, 5]],
    [{ name: 'Alba' }, [1]],
    [{ name: 'alba' }, []],
    [{ kind: { in: ['bar', 'bakery'] } }, [2, 4]],
    [{ kind: { in: [] } }, []],
    [{ kind: { ne: 'cafe' } }, [2, 4]],
    [{ kind: { ne: 'cafe', orMissing: true } }, [2, 4, 5]],
    [{ not: { kind: 'cafe' } }, [2, 4, 5]],
    [{ kind: { exists: false } }, [5]],
    [{ name: { gt: 'Alba', lte: 'Cais' } }, [2, 3]],
    [{ name: { prefix: 'Br' } }, [2]],
    [{ name: { suffix: 'a' } }, [1, 2, 4]],
    [{ code: { suffix: '-A' } }, [1, 3]],
    [{ code: { contains: '002' } }, [2]],
    [{ code: { wildcard: '*T-00?-*' } }, [1, 2]],
    [{ seats: 20n }, [1, 4]],
    [{ seats: { gt: 4, lt: 35 } }, [1, 4]],
    [{ seats: { gte: 4, lte: 35 } }, [1, 2, 3, 4]],
    [{ seats: { gt: 35, lt: 4 } }, []],
    [{ rating: { gte: 4 } }, [1, 3]],
    [{ rating: 3.5 }, [2]],
    [{ open: false }, [2]],
    [{ open: { gt: false } }, [1, 3]],
    [{ since: new Date('2020-03-02') }, [3]],
    [{ since: { gte: '2020-02-01T04:00:00+08:00' } }, [2, 3]],
    [{ since: { gt: '2020-01-31T20:00:00Z' } }, [3]],
    [{ since: { lt: 0 } }, [4]],
    [{ since: '2020-03-02T00:00:00.0000001Z' }, []],
    [{ checked: '2024/03/01 08:30' }, [1]],
    [{ checked: { gt: new Date('2024-03-01T08:30:00Z') } }, [2]],
    [{ checked: { lt: '9999-01-01' } }, [1, 2]],
    [{ host: '10.0.0.0/16' }, [1, 2]],
    [{ host: '::ffff:10.0.0.1' }, [1]],
    [{ host: { in: ['10.0.1.0/24', '2001:db8:0::1'] } }, [2, 3]],
    [{ host: { gt: '10.0.0.1', lte: '10.255.0.0' } }, [2]],
    [{ place: { withinDistance: { center: LISBON, meters: 300_000 } } }, [1, 2]],
    [{ place: { withinBox: { topLeft: '42,-9', bottomRight: '40,0' } } }, [2, 3]],
    [{ place: { withinPolygon: ['38,-10', '42,-10', '42,-7'] } }, [2]],
    [{ tags: 'wifi' }, [1, 2]],
    [{ tags: { exists: true } }, [1, 2]],
    [{ tags: { ne: 'terrace' } }, [2]],
    [{ prices: { gt: 3, lt: 6 } }, [2]],
    [{ level: { gt: 9 } }, [1]],
    [{ seatsText: { prefix: '2' } }, [1, 4]],
    [{ 'staff.name': 'di', 'staff.role': 'waiter' }, [1, 2]],
    [{ staff: { exists: true } }, [1, 2]],
    [{ extra: 'red' }, [1, 2]],
    [{ 'extra.colour': 'red' }, [1]],
    [{ 'extra.colour': { lt: 'c' } }, [2]],
    [{ 'extra.colour': { contains: 'lu' } }, [2]],
    [{ 'extra.door': { exists: true } }, [1]],
    [{ 'extra.door.width': '90' }, [1]],
    [{ reviews: { some: { by: 'ana', stars: 2 } } }, [2]],
    [{ 'reviews.by': 'ana', 'reviews.stars': 2 }, [1, 2]],
    [{ reviews: { some: { stars: { exists: false } } } }, [3]],
    [{ reviews: { exists: false } }, [4, 5]],
    [{ reviews: { some: { by: 'bo', replies: { some: { by: 'owner', likes: { gt: 5 } } } } } }, [1]],
    [{ reviews: { some: { by: 'ana', 'replies.by': 'cy' } } }, []],
    [{ 'reviews.replies.likes': 7 }, [1]],
    [{ about: { match: 'WARM coffee' } }, [1, 2, 3]],
    [{ about: { match: 'warm coffee', operator: 'and' } }, [1]],
    [{ about: { match: 'warm strong bread more', minimumShouldMatch: 3 } }, [2]],
    [{ about: { match: '' } }, []],
    [{ about: { phrase: 'strong coffee' } }, [1]],
    [{ about: { phrase: 'coffee strong' } }, []],
    [{ about: { prefix: 'Cust' } }, [1]],
    [{ or: [{ kind: 'bar' }, { and: [{ kind: 'cafe' }, { not: { seats: 20 } }] }] }, [3, 4]],
    [{ or: [] }, []],
    [{ and: [] }, [1, 2, 3, 4, 5]],
    [{ $atLeast: { count: 2, of: [{ kind: 'cafe' }, { seats: 20 }, { tags: 'wifi' }] } }, [1]],
    [{ $atLeast: { count: 2, of: [{ kind: 'cafe' }] } }, []],
  ])('where %o finds %j', async (where, ids) => {
    expect(await on.find(where)).toEqual(ids)
  })

  test('a value that does not fit costs only its field', async () => {
    expect(await on.find({ level: { exists: false }, name: { exists: true } })).toEqual([3, 4])
    expect((await on.fixture.store.listMisfits('shops', 'main')).rows).toMatchObject([
      { field: 'level', value: 'ground' },
    ])
  })

  test('orders by relevance only when asked', async () => {
    const where = { about: { match: 'coffee' } }
    expect(await on.find(where)).toEqual([1, 3])
    expect(await on.find(where, byScore)).toEqual([3, 1])
    expect(await on.paged({ where, ...byScore })).toEqual([3, 1])
    expect(await on.find({ $prefer: [{ kind: 'bar' }] }, byScore)).toEqual([4, 1, 2, 3, 5])
    expect(await on.find({ or: [{ name: 'Alba' }, { name: { eq: 'Cais', boost: 2 } }] }, byScore)).toEqual([3, 1])
  })

  test('the score of a match is classic BM25 on every engine', async () => {
    // In one of 3 texts, which has 4 tokens against a mean of 5: ln(1 + 2.5 / 1.5) × 2.2 / (1 + 1.2 × (0.25 + 0.75 × 0.8)).
    expect(await scoresOf({ where: { about: { match: 'flour' } } })).toEqual([1.068])
  })

  test('constant scores and boosts', async () => {
    const cafes = { $constantScore: { score: 3, where: { kind: 'cafe' } } }
    expect(await scoresOf({ where: cafes })).toEqual([3, 3])
    expect(await scoresOf({ where: { $boost: { by: 2, where: { $boost: { by: 5, where: cafes } } } } })).toEqual([
      30, 30,
    ])
  })

  test.each([
    [{ functions: [{ type: 'fieldValue', field: 'rating', factor: 2 }] }, [9, 7, 8, 1, 1]],
    [{ functions: [{ type: 'fieldValue', field: 'seats', modifier: 'square', missing: 3 }] }, [400, 16, 1225, 400, 9]],
    [{ functions: [{ type: 'weight', weight: 4, where: { kind: 'cafe' } }], combineMode: 'sum' }, [5, 2, 5, 2, 2]],
    [{ functions: [{ type: 'fieldValue', field: 'seats' }], maxScore: 25, minScore: 5 }, [20, 25, 20]],
    [{ functions: [{ type: 'decay', field: 'seats', origin: 20, scale: 16, curve: 'linear' }] }, [1, 0.5, 0.531, 1, 1]],
    [
      { functions: [{ type: 'decay', field: 'since', origin: '2020-03-02', scale: 46 * 864e5 + 14 * 36e5 }] },
      [0.5, 0.748, 1, 0, 1],
    ],
    [{ functions: [{ type: 'decay', field: 'place', origin: LISBON, scale: 10 }] }, [1, 0, 0, 1, 1]],
  ])('scoring %j', async (scoring, scores) => {
    expect(await scoresOf({ scoring })).toEqual(scores)
  })

  test.each([
    [{ kind: { ne: 'cafe' } }, [4, 20]],
    [{ not: { kind: 'cafe' } }, [4, 20, 1]],
    [{ rating: { exists: false, boost: 2 } }, [40, 2]],
    [{ reviews: { exists: true } }, [20, 4, 35]],
    [{ $prefer: [{ kind: { ne: 'cafe' } }] }, [20, 8, 35, 40, 1]],
  ])('%j leaves the score functions something to multiply', async (where, scores) => {
    expect(await scoresOf({ where, scoring: { functions: [{ type: 'fieldValue', field: 'seats' }] } })).toEqual(scores)
  })

  test('minScore drops rows also when no score is asked for', async () => {
    const scoring = { functions: [{ type: 'fieldValue', field: 'seats' }], minScore: 21 }
    expect(await on.repo.search('main', { scoring, total: true })).toMatchObject({ rows: [{ id: 3 }], total: 1 })
  })

  test("a flattened property's path counts towards the limit on a prefix", async () => {
    expect(await on.find({ 'extra.colour': { prefix: 'r'.repeat(992) } })).toEqual([])
    await expect(on.find({ 'extra.colour': { prefix: 'r'.repeat(993) } })).rejects.toThrow(/1001, over the limit/)
  })

  test('random scores differ', async () => {
    expect(new Set(await scoresOf({ scoring: { functions: [{ type: 'random', weight: 1000 }] } })).size).toBe(5)
  })

  test('inner hits name the children that matched, at each level, with their highlights', async () => {
    const replies = { some: { by: 'owner' }, innerHits: true }
    const innerHits = { sort: [{ stars: 'asc' }], highlight: { text: true } }
    const { hits } = await on.repo.search('main', {
      where: { reviews: { some: { text: { match: 'tarts' }, replies }, innerHits } },
    })
    expect(hits).toHaveLength(1)
    expect(hits[0].innerHits.reviews).toMatchObject([
      {
        offset: 1,
        highlights: { text: ['cold coffee, stale <em>tarts</em>'] },
        innerHits: { replies: [{ offsets: [1, 1] }] },
      },
      { offset: 0, highlights: { text: ['lovely <em>tarts</em>'] }, innerHits: { replies: [{ offsets: [0, 0] }] } },
    ])
    await expect(on.find({ reviews: { some: { replies } } })).rejects.toThrow(/'reviews' asks for inner hits/)
  })

  test.each([
    [[{ seats: 'desc' }], [3, 1, 4, 2, 5]],
    [
      [{ seats: 'desc' }, { $key: 'desc' }],
      [3, 4, 1, 2, 5],
    ],
    [
      [{ kind: 'asc' }, { rating: 'asc' }],
      [2, 4, 3, 1, 5],
    ],
    [[{ name: { order: 'desc', missing: 'first' } }], [5, 4, 3, 2, 1]],
    [[{ name: { missingValue: 'C' } }], [1, 2, 5, 3, 4]],
    [[{ name: { missingValue: '_first' } }], [1, 2, 3, 4, 5]],
    [[{ rating: 'asc' }], [2, 3, 1, 4, 5]],
    [[{ rating: 'desc' }], [1, 3, 2, 4, 5]],
    [[{ rating: { missingValue: 3.75 } }], [2, 4, 5, 3, 1]],
    [[{ rating: { order: 'desc', missingField: 'seats' } }], [4, 1, 3, 2, 5]],
    [[{ level: { missingField: 'seats', missingValue: 15 } }], [2, 1, 5, 4, 3]],
    [[{ code: undefined, open: 'asc' }], [2, 1, 3, 4, 5]],
    [[{ open: 'desc' }], [1, 3, 2, 4, 5]],
    [[{ open: { missingValue: false } }], [2, 4, 5, 1, 3]],
    [[{ since: 'asc' }], [4, 1, 2, 3, 5]],
    [[{ since: { missingValue: new Date('2020-02-01') } }], [4, 1, 2, 5, 3]],
    [[{ checked: 'desc' }], [2, 1, 3, 4, 5]],
    [[{ host: 'desc' }], [3, 2, 1, 4, 5]],
    [[{ prices: 'asc' }], [1, 3, 2, 4, 5]],
    [[{ prices: { mode: 'max' } }], [3, 2, 1, 4, 5]],
    [[{ place: { from: '41,-4' } }], [3, 2, 1, 4, 5]],
    [[{ place: { from: ['41,-4', LISBON], distanceType: 'plane' } }], [1, 3, 2, 4, 5]],
    [[{ place: { from: LISBON, order: 'desc' } }], [4, 5, 3, 2, 1]],
    [[{ 'reviews.stars': 'desc' }], [1, 3, 2, 4, 5]],
    [[{ 'reviews.stars': { order: 'desc', where: { 'reviews.by': 'bo' } } }], [3, 1, 2, 4, 5]],
    [[{ 'reviews.replies.likes': { missing: 'first' } }], [2, 3, 4, 5, 1]],
  ])('sort %j, on one page and by cursor', async (sort, ids) => {
    expect(await on.ids({ sort })).toEqual(ids)
    expect(await on.paged({ sort })).toEqual(ids)
  })

  test('offset, totals and the last page', async () => {
    const search = (options) => on.repo.search('main', { columns: [], ...options })
    expect(await search({ offset: 3, limit: 2, total: true })).toMatchObject({
      rows: [{ id: 4 }, { id: 5 }],
      total: 5,
      cursor: undefined,
    })
    expect(await search({ limit: 0, total: 2 })).toMatchObject({ rows: [], total: 2, cursor: undefined })
    const { cursor } = await search({ offset: 1, limit: 2 })
    expect(await search({ cursor, total: true })).toMatchObject({ rows: [{ id: 4 }, { id: 5 }], total: 5 })
    expect((await search({ offset: 99_000, limit: 1000 })).rows).toEqual([])
  })

  test('collapse keeps the first row of each value, and counts all', async () => {
    const options = { collapse: 'kind', sort: [{ seats: 'desc' }] }
    expect(await on.ids(options)).toEqual([3, 4, 2, 5])
    expect(await on.ids({ collapse: 'seats', offset: 1, limit: 2 })).toEqual([2, 3])
    expect(await on.repo.search('main', { ...options, limit: 1, total: true })).toMatchObject({
      total: 5,
      cursor: undefined,
    })
  })
})
