import { expectTypeOf, test } from 'vitest'
import { z } from 'zod'
import {
  col,
  defineTable,
  type GeoPoint,
  type RowOf,
  type SearchAggregations,
  type SearchWhere,
  type Store,
  type Value,
} from '../../src/index.js'

declare const store: Store

const shops = defineTable('shops', {
  key: { id: col.integer() },
  columns: {
    kind: col.enum(['cafe', 'bar']),
    name: col.string(),
    about: col.string(),
    code: col.string(),
    seats: col.integer(),
    views: col.bigint(),
    rating: col.double(),
    open: col.boolean(),
    since: col.timestamp(),
    place: col.string(),
    reviews: col.json(z.array(z.object({ by: z.string(), text: z.string(), stars: z.number() }))),
    extra: col.string(),
    or: col.string(),
    plain: col.string(),
  },
  searchIndexes: {
    main: {
      fields: {
        kind: 'keyword',
        name: { type: 'keyword', sortable: false },
        about: 'text',
        code: 'fuzzyKeyword',
        seats: 'long',
        views: { type: 'long', index: false },
        rating: 'double',
        open: 'boolean',
        since: 'date',
        place: 'geoPoint',
        reviews: { type: 'nested', fields: { by: 'keyword', text: 'text', stars: 'long' } },
        extra: 'flattened',
        or: 'keyword',
      },
      virtual: { parts: { type: 'text', source: 'name', analyzer: 'fuzzy' } },
    },
    small: { fields: { plain: 'keyword' } },
  },
})
type Shop = RowOf<typeof shops>
const repo = store.repository(shops)

test('rows, totals and hits follow the options', async () => {
  const page = await repo.search('main')
  expectTypeOf(page.rows).toEqualTypeOf<Shop[]>()
  expectTypeOf(page.total).toEqualTypeOf<undefined>()
  const { rows, total, hits } = await repo.search('main', { columns: ['plain'], total: true })
  expectTypeOf(rows).toEqualTypeOf<{ id: number; plain?: string }[]>()
  expectTypeOf(total).toEqualTypeOf<number>()
  expectTypeOf(hits[0]?.highlights.about).toEqualTypeOf<string[] | undefined>()
  expectTypeOf(hits[0]?.innerHits.reviews?.[0]?.highlights.text).toEqualTypeOf<string[] | undefined>()
  expectTypeOf((await repo.search('main', { total: Math.random() > 0 })).total).toEqualTypeOf<number | undefined>()
  for await (const row of repo.parallelScan('small', { where: { plain: 'x' }, columns: ['seats'] })) {
    expectTypeOf(row).toEqualTypeOf<{ id: number; seats?: number }>()
  }
})

test('a where takes each field with the operators of its type', () => {
  const where: SearchWhere<typeof shops, 'main'> = {
    kind: { in: ['cafe'], prefix: 'c' },
    about: { match: 'a', operator: 'and', boost: 2 },
    parts: { contains: 'a' },
    seats: { gte: 1, lt: 2n },
    open: true,
    since: { gt: new Date(), lt: '2030-01-01' },
    place: { withinDistance: { center: { lat: 0, lon: 0 }, meters: 1 } },
    reviews: {
      some: { by: 'a', not: { stars: 1 } },
      innerHits: { sort: [{ stars: 'desc' }], highlight: { text: true } },
    },
    'reviews.stars': 5,
    'extra.any.path': 'x',
    $or: 'a column',
    or: [{ code: { suffix: 'a' } }, { $boost: { by: 2, where: { name: 'a' } } }],
  }
  repo.search('main', { where })
  // @ts-expect-error no such index
  repo.search('typo')
  // @ts-expect-error the field is in another index
  repo.search('main', { where: { plain: 'x' } })
  // @ts-expect-error nor is it found within or
  repo.search('main', { where: { or: [{ name: 'a', plain: 'x' }] } })
  // @ts-expect-error a keyword has no tokens
  repo.search('main', { where: { name: { match: 'x' } } })
  // @ts-expect-error a text has no whole value
  repo.search('main', { where: { about: 'x' } })
  // @ts-expect-error contains needs the fuzzy analyzer
  repo.search('main', { where: { about: { contains: 'x' } } })
  // @ts-expect-error a number has no prefix
  repo.search('main', { where: { seats: { prefix: '1' } } })
  // @ts-expect-error a string is no long
  repo.search('main', { where: { seats: '1' } })
  // @ts-expect-error not one of the enum's values
  repo.search('main', { where: { kind: 'pub' } })
  // @ts-expect-error declared with index: false
  repo.search('main', { where: { views: 1n } })
  // @ts-expect-error a child has only its own fields
  repo.search('main', { where: { reviews: { some: { kind: 'cafe' } } } })
  // @ts-expect-error a virtual field is never returned
  repo.search('main', { columns: ['parts'] })
})

test('sorts, collapse, highlight and scoring take only the fields that suit them', () => {
  repo.search('main', {
    sort: [{ $score: 'desc' }, { views: { missingField: 'rating' } }, { place: { from: '0,0' } }, { $key: 'asc' }],
    collapse: 'kind',
    highlight: { about: { fragments: 1 }, 'reviews.text': true },
    scoring: {
      functions: [
        { type: 'fieldValue', field: 'rating', modifier: 'log1p', where: { open: true } },
        { type: 'decay', field: 'since', origin: new Date(), scale: 1000 },
      ],
    },
  })
  // @ts-expect-error text has no order
  repo.search('main', { sort: [{ about: 'asc' }] })
  // @ts-expect-error declared with sortable: false
  repo.search('main', { sort: [{ name: 'asc' }] })
  // @ts-expect-error a point sorts by its distance from another
  repo.search('main', { sort: [{ place: 'asc' }] })
  // @ts-expect-error text cannot collapse
  repo.search('main', { collapse: 'about' })
  // @ts-expect-error only text is highlighted
  repo.search('main', { highlight: { kind: true } })
  // @ts-expect-error a keyword is no number
  repo.search('main', { scoring: { functions: [{ type: 'fieldValue', field: 'kind' }] } })
  // @ts-expect-error a decay needs its scale
  repo.search('main', { scoring: { functions: [{ type: 'decay', field: 'seats', origin: 1 }] } })
})

test('aggregation results follow the request', async () => {
  const { aggregations } = await repo.search('main', {
    columns: [],
    aggregations: {
      sum: { sum: 'seats' },
      least: { min: 'rating' },
      last: { max: 'since' },
      spread: { percentiles: 'rating', at: [50, 99.9] },
      kinds: {
        groupBy: 'kind',
        sort: [{ mean: 'desc' }],
        aggregations: {
          mean: { avg: 'reviews.stars' },
          seats: { groupBy: 'seats', aggregations: { top: { topRows: 1 } } },
        },
      },
      views: { groupBy: 'views' },
      sizes: { histogram: 'seats', interval: 10, min: 0, max: 50 },
      months: { dateHistogram: 'since', interval: 'month', min: '2020-01-01' },
      bands: { range: 'rating', ranges: [{ to: 3 }] },
      some: { filters: { open: { open: true } }, aggregations: { n: { distinctCount: 'kind' } } },
      cells: { geoGrid: 'place', precision: 3 },
      pairs: { composite: { open: { groupBy: 'open' }, day: { dateHistogram: 'since', interval: 'day' } } },
    },
  })
  expectTypeOf(aggregations).toEqualTypeOf<{
    sum: number
    least: number | undefined
    last: Date | undefined
    spread: { 50: number | undefined; 99.9: number | undefined }
    kinds: {
      key: 'cafe' | 'bar'
      count: number
      mean: number | undefined
      seats: { key: number; count: number; top: { id: number }[] }[]
    }[]
    views: { key: bigint; count: number }[]
    sizes: { key: number; count: number }[]
    months: { key: Date; count: number }[]
    bands: { from: number; to: number; count: number }[]
    some: { open: { count: number; n: number } }
    cells: { key: string; topLeft: GeoPoint; bottomRight: GeoPoint; count: number }[]
    pairs: {
      groups: { key: { open: boolean | undefined; day: Date | undefined }; count: number }[]
      cursor: string | undefined
    }
  }>()
  const kept = { n: { count: 'kind' } } as const satisfies SearchAggregations<typeof shops, 'main'>
  expectTypeOf((await repo.search('main', { aggregations: kept })).aggregations).toEqualTypeOf<{ n: number }>()
  // @ts-expect-error a keyword has no sum
  repo.search('main', { aggregations: { a: { sum: 'kind' } } })
  // @ts-expect-error text makes no groups, at any depth
  repo.search('main', { aggregations: { a: { groupBy: 'kind', aggregations: { b: { groupBy: 'about' } } } } })
  // @ts-expect-error a filter is a where
  repo.search('main', { aggregations: { a: { filters: { b: { typo: 1 } } } } })
  // @ts-expect-error also beside a known field
  repo.search('main', { aggregations: { a: { filters: { b: { open: true, typo: 1 } } } } })
  // @ts-expect-error a misspelt setting
  repo.search('main', { aggregations: { a: { groupBy: 'kind', sise: 3 } } })
})

test('the untyped face takes any field', async () => {
  const page = await store.table('any').search('index', {
    where: { note: { match: 'gift' }, qty: 1n, or: [{ items: { some: { sku: 'a' } } }], $prefer: [{ a: 1 }] },
    sort: [{ total: 'desc' }, { place: { from: '0,0' } }, { $score: 'desc' }],
    highlight: { note: true },
    collapse: 'status',
    aggregations: { sum: { sum: 'total' }, by: { groupBy: 'status' } },
    total: true,
  })
  expectTypeOf(page.rows).toEqualTypeOf<Record<string, Value>[]>()
  expectTypeOf(page.total).toEqualTypeOf<number>()
  expectTypeOf(page.aggregations).toEqualTypeOf<{
    sum: number
    by: { key: string | number | bigint | boolean | Date; count: number }[]
  }>()
})
