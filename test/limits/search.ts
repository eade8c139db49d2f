import assert from 'node:assert/strict'
import { col, type Store } from '../../src/index.js'
import { SEARCH_LIMITS } from '../../src/model/search/limits.js'
import { type Case, columns, createTable, lazily, nest, type Table, times } from './case.js'

type LimitName = keyof typeof SEARCH_LIMITS

const ROWS = 2100
const key = { id: col.integer() }
/** A value past one of these limits is stored and returned, but a search by it does not find its row. */
const NOT_FOUND = 'not found'

async function indexed(store: Store, fields: object, rows: readonly object[]): Promise<Table> {
  const declared = Object.entries(fields).map(([name, type]) => [name, type === 'long' ? col.integer() : col.string()])
  const table = await createTable(store, {
    key,
    columns: Object.fromEntries(declared),
    searchIndexes: { main: { fields } },
  })
  await table.putRows(rows.map((row, at) => ({ id: at, ...row })))
  return table
}

const common = lazily((store) => {
  const fields = {
    ...{ n: 'long', tag: 'keyword', place: 'geoPoint', note: 'text', loose: 'fuzzyKeyword' },
    ...{ list: { type: 'keyword', array: true }, grams: { type: 'text', analyzer: 'fuzzy' } },
    words: { type: 'text', analyzer: { type: 'split', delimiter: ',' } },
    ...columns(SEARCH_LIMITS.highlightFields + 1, () => 'text'),
  }
  const first = { tag: 't'.repeat(2000), note: times(1000, (at) => `hit ${'pad '.repeat(9)}${at}.`).join(' ') }
  const rows = times(ROWS, (n) => ({ n, place: '1,1', ...(n === 0 && { ...first, ...columns(11, () => 'hit') }) }))
  return indexed(store, fields, rows)
})

// biome-ignore lint/suspicious/noExplicitAny: each case reads the part of the answer that it asked for
async function search(table: Promise<Table>, request: object): Promise<any> {
  return (await table).search('main', { consistent: true, total: true, ...request })
}

async function finds(table: Promise<Table>, total: number, request: object): Promise<void> {
  assert.equal((await search(table, request)).total, total)
}

async function aggregate(store: Store, aggregation: object): Promise<unknown[]> {
  return (await search(common(store), { limit: 0, aggregations: { it: aggregation } })).aggregations.it
}

/** Stores `value` in a row of its own, and looks for it. */
async function findsValue(store: Store, column: string, value: string, test: unknown): Promise<void> {
  await (await common(store)).putRow({ id: -1, [column]: value })
  const { rows } = await search(common(store), { where: { n: { exists: false } } })
  if (rows[0]?.[column] !== value) throw new Error('The value was not returned.')
  const { total } = await search(common(store), { where: { n: { exists: false }, [column]: test } })
  if (total === 0) throw Object.assign(new Error('The search missed the row.'), { code: NOT_FOUND })
}

const CASES: Record<LimitName, Omit<Case, 'limit'>> = {
  fields: {
    far: 20_000,
    use: (size, store) =>
      finds(
        indexed(
          store,
          columns(size, () => 'text'),
          [columns(size, String)],
        ),
        1,
        { where: { c7: { match: '7' } } },
      ),
  },
  subfields: {
    use(size, store) {
      const fields = { parent: { type: 'nested', fields: columns(size, () => 'long') } }
      const table = indexed(store, fields, [{ parent: JSON.stringify([columns(size, Number)]) }])
      return finds(table, 1, { where: { parent: { some: columns(size, Number) } } })
    },
  },
  nestingLevels: {
    use(size, store) {
      const levels = (innermost: unknown, wrap: (c: unknown) => unknown) => ({ c: nest(size + 1, innermost, wrap) })
      const fields = levels('long', (c) => ({ type: 'nested', fields: { c } }))
      // Too deep a definition must be refused before its row is turned into text.
      const table = indexed(store, fields, []).then(async (table) => {
        await table.putRow({ id: 0, c: JSON.stringify(levels(7, (c) => [{ c }]).c) })
        return table
      })
      return finds(table, 1, { where: levels(7, (c) => ({ some: { c } })) })
    },
  },
  keywordBytes: { code: NOT_FOUND, use: (size, store) => findsValue(store, 'tag', 'k'.repeat(size), { prefix: 'k' }) },
  fuzzyKeywordBytes: {
    code: NOT_FOUND,
    use: (size, store) => findsValue(store, 'loose', 'end'.padStart(size, 'k'), { contains: 'end' }),
  },
  fuzzyTextCharacters: {
    code: NOT_FOUND,
    use: (size, store) => findsValue(store, 'grams', 'end'.padStart(size, 'k'), { contains: 'end' }),
  },
  arrayElements: {
    code: NOT_FOUND,
    use: (size, store) => findsValue(store, 'list', JSON.stringify(times(size, String)), String(size - 1)),
  },
  tokenCharacters: {
    code: NOT_FOUND,
    use: (size, store) => findsValue(store, 'words', 'k'.repeat(size), { prefix: 'k' }),
  },
  queries: {
    async use(size, store) {
      await finds(common(store), 1, {
        where: { or: times(size - 1, (at) => ({ tag: at === 0 ? 't'.repeat(2000) : `${at}` })) },
      })
      // The engine counts a test of a number twice.
      await finds(common(store), size / 2, { where: { or: times(size / 2, (n) => ({ n })) } })
    },
  },
  queryDepth: {
    use: (size, store) =>
      finds(common(store), 2, { where: nest<object>(size, { n: 0 }, (inner) => ({ or: [inner, { n: 1 }] })) }),
  },
  terms: { use: (size, store) => finds(common(store), size, { where: { n: { in: times(size, Number) } } }) },
  prefixBytes: { use: (size, store) => finds(common(store), 1, { where: { tag: { prefix: 't'.repeat(size) } } }) },
  patternBytes: {
    use: (size, store) => finds(common(store), 1, { where: { tag: { wildcard: '*'.padEnd(size, 't') } } }),
  },
  queryTextCharacters: {
    // Each of these characters is a token.
    use: (size, store) =>
      finds(common(store), 1, {
        where: {
          note: { match: `hit${times(size - 3, (at) => String.fromCharCode(0x4e00 + (at % 20_000))).join('')}` },
        },
      }),
  },
  polygonPoints: {
    use(size, store) {
      const angles = times(size, (at) => (2 * Math.PI * at) / size)
      const withinPolygon = angles.map((angle) => ({ lat: 5 * Math.sin(angle), lon: 5 * Math.cos(angle) }))
      return finds(common(store), ROWS, { where: { place: { withinPolygon } } })
    },
  },
  sorters: {
    use(size, store) {
      const table = indexed(
        store,
        columns(17, () => 'long'),
        times(2, (row) => columns(17, (at) => (at < 15 ? 0 : row))),
      )
      const sort = times(size, (at) => ({ [`c${at % 17}`]: 'desc' }))
      return search(table, { sort }).then(({ rows }) => assert.equal(rows[0].id, 1n))
    },
  },
  rows: { use: async (limit, store) => assert.equal((await search(common(store), { limit })).rows.length, limit) },
  window: {
    far: 2 ** 31,
    use: (size, store) => finds(common(store), ROWS, { where: { n: { exists: true } }, offset: size - 10 }),
  },
  scanRows: {
    // It is the size of the pages that a scan fetches, so a larger result is no error.
    code: null,
    async use(size, store) {
      let count = 0
      for await (const _ of (await common(store)).parallelScan('main', { where: { n: { lte: size } }, parallel: 1 }))
        count++
      assert.equal(count, size + 1)
    },
  },
  scanParts: {
    code: 'INVALID_ARGUMENT',
    async use(count, store) {
      const scan = (await common(store)).parallelScan('main', { part: { index: count - 1, count } })
      for await (const { id } of scan) assert.equal(typeof id, 'bigint')
    },
  },
  highlightFields: {
    async use(size, store) {
      const where = columns(10, () => ({ match: 'hit' }))
      const { hits } = await search(common(store), { where, highlight: columns(size, () => true) })
      assert.equal(Object.keys(hits[0].highlights).length, size)
    },
  },
  fragments: {
    code: 'INVALID_QUERY',
    async use(fragments, store) {
      const highlight = { note: { fragments, fragmentSize: 20 } }
      const { hits } = await search(common(store), { where: { note: { match: 'hit' } }, highlight })
      assert.equal(hits[0].highlights.note.length, fragments)
    },
  },
  aggregationsPerLevel: {
    async use(size, store) {
      const { aggregations } = await search(common(store), { aggregations: columns(size, () => ({ count: 'n' })) })
      assert.deepEqual(
        aggregations,
        columns(size, () => ROWS),
      )
    },
  },
  groupDepth: {
    async use(size, store) {
      const groups = await aggregate(
        store,
        nest<object>(size, { groupBy: 'n' }, (it) => ({ groupBy: 'n', aggregations: { it } })),
      )
      assert.equal(groups.length, 10)
    },
  },
  groups: {
    code: 'INVALID_QUERY',
    use: async (size, store) => assert.equal((await aggregate(store, { groupBy: 'n', size })).length, size),
  },
  ranges: {
    code: 'INVALID_QUERY',
    async use(size, store) {
      const ranges = times(size, (from) => ({ from, to: from + 1 }))
      assert.equal((await aggregate(store, { range: 'n', ranges })).length, size)
    },
  },
  filters: {
    code: 'INVALID_QUERY',
    far: 1000,
    use: async (size, store) =>
      assert.equal(Object.keys(await aggregate(store, { filters: columns(size, (n) => ({ n })) })).length, size),
  },
}

export const SEARCH_CASES: Record<string, Case> = Object.fromEntries(
  Object.entries(SEARCH_LIMITS).map(([name, limit]) => [`search.${name}`, { limit, ...CASES[name as LimitName] }]),
)
