import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { toTablestoreError } from '../../src/endpoint/errors.js'
import { OPERATIONS } from '../../src/endpoint/operations/index.js'
import { createContext } from '../../src/endpoint/operations/operation.js'
import { checkEndpointOptions } from '../../src/endpoint/options.js'
import { long, TableStore } from '../support/endpoint.js'
import { elasticsearch } from '../support/search.js'
import { field, groupBy, metric, query, returning, sortBy, term, useSearchEndpoint } from './search-support.js'

const day = { value: 1, unit: TableStore.DateTimeUnit.DAY }
const words = query('MATCH', { fieldName: 't', text: 'a b', minimumShouldMatch: 1, weight: 2 })
const nested = query('NESTED', { path: 'c', query: term('c.n', long(1)), innerHits: { limit: 2, offset: 0 } })
const decayFunction = { fieldName: 'n', decay: 0.5, decayParamType: 2, decayParam: { origin: 1, scale: 2, offset: 1 } }
const factor = { fieldName: 'n', factor: 1, modifier: 3, missing: 1 }
const grouped = (type: string, body: object) => ({ groupBys: { groupBys: [groupBy(type, body, 'g')] } })
const SEARCHES = [
  { query: query('BOOL', { shouldQueries: [words, nested], minimumShouldMatch: 1 }), limit: 5, offset: 0 },
  { query: query('RANGE', { fieldName: 'd', rangeFrom: '2024-01-01' }), collapse: { fieldName: 'n' } },
  { query: query('GEO_DISTANCE', { fieldName: 'p', centerPoint: '1,1', distance: 9 }) },
  {
    query: query('FUNCTIONS_SCORE', {
      query: words,
      functions: [{ decayFunction }, { fieldValueFactorFunction: factor }],
    }),
  },
  { highlight: { highlightParameters: [{ fieldName: 't', fragmentSize: 2, numberOfFragments: 1 }] } },
  sortBy(
    { fieldSort: { fieldName: 'n', mode: 2, missingValue: long(1) } },
    { geoDistanceSort: { fieldName: 'p', points: ['1,1'] } },
  ),
  { aggs: { aggs: [metric('PERCENTILES', { fieldName: 'n', percentiles: [50], missing: 1 }, 'a')] } },
  grouped('HISTOGRAM', { fieldName: 'n', interval: 2, offset: 1, minDocCount: 0, fieldRange: { min: 0, max: 9 } }),
  grouped('DATE_HISTOGRAM', { fieldName: 'd', interval: day, offset: day, timeZone: '+08:00', minDocCount: 1 }),
  grouped('GEO_DISTANCE', { fieldName: 'p', origin: { lat: 1, lon: 1 }, ranges: [{ from: 1, to: 2 }] }),
  grouped('COMPOSITE', { sources: grouped('FIELD', { fieldName: 'n' }).groupBys, size: 1 }),
]

describe.skipIf(!elasticsearch)('a damaged search', () => {
  const on = useSearchEndpoint()

  test('gets a result or a refusal, never an internal error', async () => {
    const fields = [
      field('t', 'TEXT', { enableHighlighting: true }),
      field('n', 'LONG'),
      field('p', 'GEO_POINT'),
      field('d', 'DATE', { dateFormats: ['yyyy-MM-dd'] }),
      field('c', 'NESTED', { fieldSchemas: [field('n', 'LONG')] }),
    ]
    const { names } = await on.createIndexed(fields, [
      { t: 'a b', n: 3n, p: '1,1', d: '2024-01-02', c: '[{"n":1}]' },
      { t: 'a' },
    ])
    const context = createContext(on.db.store.engine, checkEndpointOptions({}))
    const run = (body: Uint8Array) => OPERATIONS.get('Search').run(body, context)
    const valid = SEARCHES.map((search) => {
      const message = TableStore.encoder.encodeSearch({
        ...names,
        searchQuery: { query: words, ...search },
        ...returning('ALL'),
      })
      const bytes = Buffer.from(message.constructor.encode(message).finish())
      return { bytes, from: bytes.indexOf(message.searchQuery), length: message.searchQuery.length }
    })
    for (const { bytes } of valid) await run(bytes)

    // Bytes of the query are overwritten, which keeps most lengths right, so that the damage reaches the engine.
    const edits = fc.array(fc.tuple(fc.nat(999), fc.nat(255)), { minLength: 1, maxLength: 2 })
    let answered = 0
    const property = fc.asyncProperty(fc.constantFrom(...valid), edits, async ({ bytes, from, length }, changes) => {
      const damaged = Buffer.from(bytes)
      for (const [at, byte] of changes) damaged[from + (at % length)] = byte
      try {
        await run(damaged)
        answered++
      } catch (error) {
        if (toTablestoreError(error).status >= 500) throw error
      }
    })
    await fc.assert(property, { seed: 6, numRuns: Number(process.env.RUNS ?? 500) })
    expect(answered).toBeGreaterThan(20)
  })
})
