import { beforeAll } from 'vitest'
import { z } from 'zod'
import { col, defineTable, type NewRowOf, type Repository, type TableDefinition } from '../../src/index.js'
import { useSearchStore } from '../support/search.js'

/** One table with these rows in it, all searchable, for a group of tests. */
export function useIndexed<Table extends TableDefinition>(table: Table, rows: NewRowOf<Table>[]) {
  const fixture = useSearchStore()
  const indexed = {
    fixture,
    repo: undefined as unknown as Repository<Table['$shape']>,
    /** The ids on one page of the index `main`. */
    ids: async (options: object) =>
      (await indexed.repo.search('main', { limit: 1000, ...options })).rows.map((row) => row.id),
    find: (where: object, options = {}) => indexed.ids({ where, ...options }),
    /** The ids on all pages, by cursor. */
    async paged(options: object, limit = 1) {
      const ids = []
      let cursor: string | undefined
      do {
        const page = await indexed.repo.search('main', { ...options, limit, cursor })
        ids.push(...page.rows.map((row) => row.id))
        cursor = page.cursor
      } while (cursor && ids.length <= rows.length)
      return ids
    },
  }
  beforeAll(async () => {
    indexed.repo = await fixture.create(table)
    await indexed.repo.putRows(rows)
    await indexed.repo.search('main', { consistent: true })
  })
  return indexed
}

const review = z.object({
  by: z.string(),
  stars: z.number().optional(),
  text: z.string().optional(),
  replies: z.array(z.object({ by: z.string(), likes: z.number() })).optional(),
})

/** A field of every type. */
export const shops = defineTable('shops', {
  key: { id: col.integer() },
  columns: {
    name: col.string(),
    kind: col.enum(['cafe', 'bakery', 'bar']),
    code: col.string(),
    about: col.string(),
    seats: col.integer(),
    rating: col.double(),
    open: col.boolean(),
    since: col.timestamp(),
    checked: col.string(),
    place: col.string(),
    host: col.string(),
    tags: col.json(z.array(z.string())),
    prices: col.json(z.array(z.number())),
    reviews: col.json(z.array(review)),
    staff: col.json(z.array(z.object({ name: z.string(), role: z.string() }))),
    extra: col.json(z.record(z.string(), z.unknown())),
    floor: col.string(),
    logo: col.binary(),
  },
  searchIndexes: {
    main: {
      fields: {
        id: 'long',
        name: 'keyword',
        kind: 'keyword',
        code: 'fuzzyKeyword',
        about: 'text',
        seats: 'long',
        rating: 'double',
        open: 'boolean',
        since: 'date',
        checked: { type: 'date', formats: ['yyyy/MM/dd HH:mm', 'iso'] },
        place: 'geoPoint',
        host: 'ip',
        tags: 'keyword',
        prices: 'long',
        reviews: {
          type: 'nested',
          fields: {
            by: 'keyword',
            stars: 'long',
            text: 'text',
            replies: { type: 'nested', fields: { by: 'keyword', likes: 'long' } },
          },
        },
        staff: { type: 'object', fields: { name: 'keyword', role: 'keyword' } },
        extra: 'flattened',
      },
      virtual: { level: { type: 'long', source: 'floor' }, seatsText: { type: 'keyword', source: 'seats' } },
    },
  },
})

export const LISBON = { lat: 38.72, lon: -9.14 }

export const shopRows: NewRowOf<typeof shops>[] = [
  {
    id: 1,
    name: 'Alba',
    kind: 'cafe',
    code: 'PT-001-A',
    about: 'Strong coffee and warm custard tarts',
    seats: 20,
    rating: 4.5,
    open: true,
    since: new Date('2020-01-15T10:00:00Z'),
    checked: '2024/03/01 08:30',
    place: '38.72,-9.14',
    host: '10.0.0.1',
    tags: ['wifi', 'terrace'],
    prices: [1, 9],
    reviews: [
      { by: 'ana', stars: 5, text: 'lovely tarts', replies: [{ by: 'owner', likes: 3 }] },
      {
        by: 'bo',
        stars: 2,
        text: 'cold coffee, stale tarts',
        replies: [
          { by: 'cy', likes: 1 },
          { by: 'owner', likes: 7 },
        ],
      },
    ],
    staff: [
      { name: 'di', role: 'cook' },
      { name: 'ed', role: 'waiter' },
    ],
    extra: { colour: 'red', door: { width: 90 } },
    floor: '10',
    logo: Uint8Array.of(0, 255),
  },
  {
    id: 2,
    name: 'Broa',
    kind: 'bakery',
    code: 'PT-002-B',
    about: 'Warm bread, strong flour',
    seats: 4,
    rating: 3.5,
    open: false,
    since: new Date('2020-01-31T20:00:00Z'),
    checked: '2024-03-01T08:30:00.000000001Z',
    place: '41.15, -8.61',
    host: '10.0.1.7',
    tags: ['wifi'],
    prices: [4, 5],
    reviews: [{ by: 'ana', stars: 2, text: 'hard bread' }],
    staff: [{ name: 'di', role: 'waiter' }],
    extra: { colour: 'blue', awning: 'red' },
    floor: '9',
  },
  {
    id: 3,
    name: 'Cais',
    kind: 'cafe',
    code: 'ES-003-A',
    about: 'Coffee, coffee and more coffee',
    seats: 35,
    rating: 4,
    open: true,
    since: new Date('2020-03-02T00:00:00Z'),
    place: '40.42,-3.70',
    host: '2001:db8::1',
    tags: [],
    prices: [3],
    reviews: [{ by: 'bo', stars: 4 }, { by: 'cy' }],
    floor: 'ground',
  },
  { id: 4, name: 'Duna', kind: 'bar', seats: 20, since: new Date('1969-12-31T23:59:59.999Z') },
  { id: 5 },
]
