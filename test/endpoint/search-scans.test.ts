import { beforeAll, describe, expect, test } from 'vitest'
import { countSplits } from '../../src/endpoint/search/sessions.js'
import { openEndpoint, outcomeOf, plain, sdkFor } from '../support/endpoint.js'
import { elasticsearch } from '../support/search.js'
import { ALL, field, type Indexed, idsOf, returning, term, useSearchEndpoint } from './search-support.js'

test('splits grow with the rows, and are never fewer than the shards', () => {
  const splits = [0, 100_000, 100_001, 1e9].map((rows) => countSplits({ shards: 1 }, rows))
  expect([...splits, countSplits({ shards: 3 }, 0)]).toEqual([1, 1, 2, 32, 3])
})

describe.skipIf(!elasticsearch)('parallel scan', () => {
  const on = useSearchEndpoint()
  const IDS = Array.from({ length: 12 }, (_, id) => id)
  let index: Indexed
  beforeAll(async () => {
    index = await on.createIndexed(
      [field('even', 'BOOLEAN')],
      IDS.map((id) => ({ even: id % 2 === 0, extra: 'x' })),
    )
  })
  const computeSplits = ({ tableName, indexName } = index.names) =>
    on.sdk.computeSplits({ tableName, searchIndexSplitsOptions: indexName && { indexName } })
  const scan = (scanQuery: object, more = {}, sdk = on.sdk) =>
    sdk.parallelScan({
      ...index.names,
      scanQuery: { query: ALL, ...scanQuery },
      ...returning('ALL_FROM_INDEX'),
      ...more,
    })
  async function pages(scanQuery: object, more = {}) {
    const all = [await scan(scanQuery, more)]
    while (all.at(-1).nextToken.length > 0) all.push(await scan({ ...scanQuery, token: all.at(-1).nextToken }, more))
    return all.map(idsOf)
  }
  const sorted = (found: number[][]) => found.flat().sort((a, b) => a - b)

  test('a session is a snapshot that ends with an empty page, and any instance can go on with it', async () => {
    const { sessionId, splitsSize } = await computeSplits()
    await index.put(99, { even: false })
    await index.settle()
    const found = await pages({ limit: 5 }, { sessionId })
    expect([splitsSize, found.map((page) => page.length), sorted(found)]).toEqual([1, [5, 5, 2, 0], IDS])

    const { nextToken } = await scan({ limit: 5 }, { sessionId })
    const other = sdkFor(await openEndpoint(on.db.store))
    expect(idsOf(await scan({ limit: 5, token: nextToken }, { sessionId }, other))).toEqual(found[1])
  })

  test('the parts together hold every match once, with the columns of the index', async () => {
    const query = term('even', true)
    const parts = await Promise.all([0, 1, 2].map((id) => pages({ query, currentParallelId: id, maxParallel: 3 })))
    expect(sorted(parts.flat())).toEqual([0, 2, 4, 6, 8, 10])
    expect(Object.keys(plain((await scan({ query })).rows[0]))).toEqual(['id', 'even'])
  })

  test("a bad request is refused in Tablestore's words", async () => {
    const { sessionId } = await computeSplits()
    const outcomes = [
      computeSplits({ ...index.names, tableName: 'absent' }),
      computeSplits({ ...index.names, indexName: 'absent' }),
      computeSplits({ ...index.names, indexName: undefined }),
      scan({ currentParallelId: 101, maxParallel: 1 }, { sessionId }),
      scan({ maxParallel: 2 }, { sessionId }),
      scan({}, returning('ALL')),
      scan({ limit: 2001 }),
    ]
    expect(await Promise.all(outcomes.map(outcomeOf))).toEqual([
      '400 OTSParameterInvalid table [absent] does not exist',
      '400 OTSMetaNotMatch search index [absent] does not exist',
      '400 OTSParameterInvalid [search index splits options] must not be null',
      '400 OTSParameterInvalid [parallel_scan.current_parallel_id] must in [0, max_parallel), current max_parallel is 1, current_parallel_id is 101',
      '400 OTSParameterInvalid [parallel_scan.max_parallel_id] must in (0 ,1], current max_parallel_id is 2',
      expect.stringMatching(/^400 .* cannot take RETURN_ALL/),
      expect.stringMatching(/^400 .* 2000/),
    ])
  })

  test('a rebuild ends a session', async () => {
    const { sessionId } = await computeSplits()
    await on.db.store.rebuildSearchIndex(index.names.tableName, index.names.indexName)
    expect(await outcomeOf(scan({}, { sessionId }))).toBe(
      "400 OTSSessionExpired ScanQuery'session is expired, please retry ComputeSplitsRequest and ScanQuery.",
    )
  })
})
