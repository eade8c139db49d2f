import { beforeAll, describe, expect, test } from 'vitest'
import { FIELD_TYPES } from '../../src/endpoint/wire/messages/search-indexes.js'
import { BoolQuery, QUERY_TYPES, TermQuery, TextQuery } from '../../src/endpoint/wire/messages/search-queries.js'
import { readOneRow } from '../../src/endpoint/wire/plain-buffer-reader.js'
import { writeValue } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { long, outcomeOf, plain, TableStore } from '../support/endpoint.js'
import { elasticsearch } from '../support/search.js'
import {
  ALL,
  ASC,
  DESC,
  field,
  type Indexed,
  idsOf,
  query,
  returning,
  sortBy,
  term,
  useSearchEndpoint,
} from './search-support.js'

const BIG = 2n ** 53n + 1n
const BY_SCORE = sortBy({ scoreSort: {} })

describe.skipIf(!elasticsearch)('search', () => {
  const on = useSearchEndpoint()
  let flat: Indexed
  let nested: Indexed
  beforeAll(async () => {
    const fields = [
      field('tag', 'KEYWORD'),
      field('note', 'TEXT', { enableHighlighting: true }),
      field('qty', 'LONG'),
      field('spare', 'LONG'),
      field('sizes', 'LONG', { isAnArray: true }),
      field('paid', 'BOOLEAN'),
      field('day', 'DATE', { dateFormats: ['yyyy-MM-dd'] }),
      field('at', 'GEO_POINT'),
      field('embedding', 'VECTOR'),
      { fieldName: 'code', fieldType: FIELD_TYPES.fuzzyKeyword },
    ]
    const items = field('items', 'NESTED', {
      fieldSchemas: [field('name', 'TEXT', { enableHighlighting: true }), field('qty', 'LONG')],
    })
    ;[flat, nested] = await Promise.all([
      on.createIndexed(fields, [
        {
          tag: 'red',
          note: 'red wine <dry>',
          qty: 3n,
          sizes: '[1, 9]',
          paid: true,
          day: '2024-01-01',
          at: '0,0',
          extra: 'x',
        },
        {
          tag: 'rose',
          note: 'wine red wine',
          qty: 1n,
          sizes: '[5]',
          paid: false,
          day: '2024-01-05',
          at: '1,1',
          code: 'a-17',
        },
        { tag: 'red', note: 'green tea', qty: BIG, day: '2024-1-9', at: '5,5', code: 'a-170' },
        { spare: 2n },
      ]),
      on.createIndexed(
        [items, field('rank', 'LONG')],
        [
          { rank: 1n, items: '[{"name":"tea","qty":9},{"name":"red wine","qty":1}]' },
          { rank: 5n, items: '[{"name":"wine","qty":4}]' },
        ],
      ),
    ])
  })

  test.each([
    ['term', term('tag', 'red'), [0, 2]],
    ['term of int64', term('qty', long(BIG)), [2]],
    ['term beside int64', term('qty', long(BIG - 1n)), []],
    ['term as a string', term('sizes', '9'), [0]],
    ['term of a boolean', term('paid', false), [1]],
    ['terms', query('TERMS', { fieldName: 'qty', terms: [long(1), 3] }), [0, 1]],
    ['range', query('RANGE', { fieldName: 'qty', rangeFrom: 1, rangeTo: 3, includeUpper: true }), [0]],
    ['range of dates', query('RANGE', { fieldName: 'day', rangeFrom: '2024-01-01', includeLower: true }), [0, 1]],
    ['prefix', query('PREFIX', { fieldName: 'tag', prefix: 'ro' }), [1]],
    ['wildcard', query('WILDCARD', { fieldName: 'tag', value: '?e*' }), [0, 2]],
    ['exists', query('EXISTS', { fieldName: 'spare' }), [3]],
    ['match', query('MATCH', { fieldName: 'note', text: 'dry tea' }), [0, 2]],
    [
      'match of all',
      query('MATCH', { fieldName: 'note', text: 'dry wine', operator: TableStore.QueryOperator.AND }),
      [0],
    ],
    ['match of two', query('MATCH', { fieldName: 'note', text: 'red green tea', minimumShouldMatch: 2 }), [2]],
    ['phrase', query('MATCH_PHRASE', { fieldName: 'note', text: 'wine red' }), [1]],
    ['bool', query('BOOL', { filterQueries: [term('tag', 'red')], mustNotQueries: [term('paid', true)] }), [2]],
    ['should, told 0', query('BOOL', { shouldQueries: [term('tag', 'rose')], minimumShouldMatch: 0 }), [1]],
    ['constant score', query('CONST_SCORE', { filter: term('tag', 'rose') }), [1]],
    ['box', query('GEO_BOUNDING_BOX', { fieldName: 'at', topLeft: '2,0.5', bottomRight: '-1,2' }), [1]],
    ['distance', query('GEO_DISTANCE', { fieldName: 'at', centerPoint: '0, 0', distance: 200_000 }), [0, 1]],
    ['polygon', query('GEO_POLYGON', { fieldName: 'at', points: ['4,4', '4,7', '7,4'] }), [2]],
  ])('%s', async (_, test, ids) => expect(await flat.find(test)).toEqual(ids))

  test.each([
    [{ primaryKeySort: { order: DESC } }, [3, 2, 1, 0]],
    [{ fieldSort: { fieldName: 'qty' } }, [1, 0, 2, 3]],
    [{ fieldSort: { fieldName: 'qty', missingValue: '_first' } }, [3, 1, 0, 2]],
    [{ fieldSort: { fieldName: 'qty', missingValue: long(4) } }, [1, 0, 3, 2]],
    [{ fieldSort: { fieldName: 'qty', missingField: 'spare' } }, [1, 3, 0, 2]],
    [{ fieldSort: { fieldName: 'sizes', order: ASC, mode: TableStore.SortMode.SORT_MODE_MAX } }, [1, 0, 2, 3]],
    [{ geoDistanceSort: { fieldName: 'at', points: ['4,4'], order: ASC } }, [2, 1, 0, 3]],
  ])('sort %j', async (sorter, ids) => expect(await flat.find(ALL, sortBy(sorter))).toEqual(ids))

  test('scores follow weights and functions', async () => {
    const scores = async (test) =>
      (await flat.search({ query: test, ...BY_SCORE })).searchHits.map(({ score }) => score)
    const functions = (...list) =>
      query('FUNCTIONS_SCORE', { query: query('EXISTS', { fieldName: 'paid' }), functions: list })
    expect(await scores(query('PREFIX', { fieldName: 'tag', prefix: 'ro', weight: 7 }))).toEqual([7])
    expect(
      await scores(
        query('FUNCTION_SCORE', {
          query: query('EXISTS', { fieldName: 'paid' }),
          fieldValueFactor: { fieldName: 'qty' },
        }),
      ),
    ).toEqual([3, 1])
    const squared = { fieldName: 'qty', factor: 2, modifier: TableStore.FunctionModifier.FM_SQUARE }
    expect(
      await scores(functions({ fieldValueFactorFunction: squared }, { weight: 10, filter: term('paid', false) })),
    ).toEqual([40, 36])
    const decay = (fieldName, type, decayParam) => ({
      decayFunction: {
        fieldName,
        mathFunction: TableStore.MathFunction.LINEAR,
        decayParamType: TableStore.DecayFuncParamType[`DF_${type}_PARAM`],
        decayParam,
      },
    })
    const scale = { value: 4, unit: TableStore.DateTimeUnit.DAY }
    const originLong = `${Date.UTC(2024, 0, 1)}000000`
    expect(await scores(functions(decay('qty', 'NUMERIC', { origin: 3, scale: 2 })))).toEqual([1, 0.5])
    expect(await scores(functions(decay('day', 'DATE', { originLong, scale })))).toEqual([1, 0.5])
    expect(await scores(functions(decay('day', 'DATE', { originString: '2024-01-05', scale })))).toEqual([1, 0.5])
    const [, far] = await scores(functions(decay('at', 'GEO', { origin: '0,0', scale: 157_250 })))
    expect(far).toBeCloseTo(0.5, 2)
  })

  test('a token carries the sort, and every full page has one', async () => {
    const pages = []
    let page = await flat.search({
      limit: 2,
      getTotalCount: true,
      ...sortBy({ fieldSort: { fieldName: 'qty', order: DESC } }),
    })
    expect(page).toMatchObject({ totalCounts: '4', isAllSucceeded: true })
    for (pages.push(idsOf(page)); page.nextToken.length > 0; pages.push(idsOf(page)))
      page = await flat.search({ limit: 2, token: page.nextToken })
    expect(pages).toEqual([[2, 0], [1, 3], []])
    expect(page.totalCounts).toBeUndefined()
    expect(await flat.find(ALL, { offset: 3 })).toEqual([3])
    expect(await flat.find(query('EXISTS', { fieldName: 'tag' }), { collapse: { fieldName: 'tag' } })).toEqual([0, 1])
  })

  test('columns come as asked, by name, and as they were written', async () => {
    const first = async (type, names?) => plain((await flat.search({ limit: 1 }, returning(type, names))).rows[0])
    expect(await first('NONE', ['tag'])).toEqual({ id: 0n })
    expect(await first('SPECIFIED', ['sizes', 'extra', 'id'])).toEqual({ id: 0n, extra: 'x', sizes: '[1, 9]' })
    expect(await first('ALL_FROM_INDEX')).not.toHaveProperty('extra')
    const { rows, consumed } = await flat.search({ limit: 1 }, returning('ALL'))
    expect(rows[0].attributes.map(({ columnName }) => columnName).join()).toBe('at,day,extra,note,paid,qty,sizes,tag')
    expect(consumed.capacityUnit).toMatchObject({ read: 1, write: 0 })
  })

  test('a page is larger only if the index has all its columns', async () => {
    const outcome = (limit, ...columns: [string, string[]?]) => outcomeOf(flat.search({ limit }, returning(...columns)))
    expect([await outcome(1000, 'SPECIFIED', ['id', 'tag']), await outcome(100, 'ALL')]).toEqual(['ok', 'ok'])
    expect(await outcome(101, 'SPECIFIED', ['extra'])).toMatch(/less than or equal to 100,/)
    expect(await outcome(1001, 'ALL_FROM_INDEX')).toMatch(/limit of 1000/)
  })

  test('highlights are plain unless HTML is asked for', async () => {
    const fragments = async (highlight) => {
      const { searchHits } = await flat.search({ query: query('MATCH', { fieldName: 'note', text: 'dry' }), highlight })
      return searchHits[0].highlightResultItem.highlightFields.get('note').fragments
    }
    const highlightParameters = [{ fieldName: 'note', preTag: '<b>', postTag: '</b>' }]
    expect(await fragments({ highlightParameters })).toEqual(['red wine <<b>dry</b>>'])
    const highlightEncoder = TableStore.HighlightEncoder.HTML_MODE
    expect(await fragments({ highlightParameters, highlightEncoder })).toEqual(['red wine &lt;<b>dry</b>&gt;'])
  })

  test('a nested query reports its children, and sorts by those that a filter picks', async () => {
    const wine = query('MATCH', { fieldName: 'items.name', text: 'wine' })
    const innerHits = { highlight: { highlightParameters: [{ fieldName: 'items.name' }] } }
    const fieldSort = { fieldName: 'items.qty', order: DESC, nestedFilter: { path: 'items', filter: wine } }
    const page = await nested.search({
      query: query('NESTED', { path: 'items', query: wine, innerHits }),
      ...sortBy({ fieldSort }),
    })
    expect(idsOf(page)).toEqual([1, 0])
    const [child] = page.searchHits[1].searchInnerHits.get('items').subSearchHits
    expect(child.nestedDocOffset).toBe(1)
    expect(child.highlightResultItem.highlightFields.get('items.name').fragments).toEqual(['red <em>wine</em>'])
  })

  test('with nested fields and no sort, the best match comes first and there is no token', async () => {
    const ranked = query('FUNCTION_SCORE', { query: ALL, fieldValueFactor: { fieldName: 'rank' } })
    const page = await nested.search({ query: ranked, limit: 1 })
    expect([idsOf(page), page.nextToken.length]).toEqual([[1], 0])
    expect((await nested.search({ query: ranked, limit: 1, ...BY_SCORE })).nextToken.length).toBeGreaterThan(0)
    expect((await on.sdk.describeSearchIndex(nested.names)).schema.indexSort.sorter).toEqual([])
  })

  test('what only Java and Go send: suffix, filter, a capped total, and no tie-break', async () => {
    const ids = ({ rows }) => rows.map((row) => Number(readOneRow(row).key[0].value))
    const suffix = { type: QUERY_TYPES.suffix, query: TextQuery.encode({ fieldName: 'code', text: '17' }) }
    expect(ids(await flat.send({ query: suffix }))).toEqual([1])
    const filter = { type: QUERY_TYPES.term, query: TermQuery.encode({ fieldName: 'tag', term: writeValue('red') }) }
    expect(ids(await flat.send({ filter: { filter } }))).toEqual([0, 2])
    const total = async (trackTotalCount) => Number((await flat.send({ trackTotalCount })).totalHits)
    expect([await total(-1), await total(2), await total(2 ** 31 - 1)]).toEqual([-1, 2, 4])
    const sort = { sorters: [{ fieldSort: { fieldName: 'tag' } }, {}], disableDefaultPkSorter: true }
    const { nextToken } = await flat.send({ limit: 1, sort })
    expect(ids(await flat.send({ token: nextToken }))).toEqual([1, 3])
  })

  test('a bad search is refused by its cause', async () => {
    const knn = query('KNN_VECTOR', { fieldName: 'embedding', topK: long(1), float32QueryVector: [1] })
    for (const [searchQuery, cause] of [
      [{ query: knn }, /Vector search is not supported/],
      [{ query: query('EXISTS', { fieldName: 'embedding' }) }, /Vector search is not supported/],
      [{ query: term('colour', 'red') }, /no field .colour./],
      [{ query: term('qty', 'many') }, /Invalid value for field .qty./],
      [{ query: query('WILDCARD', { fieldName: 'tag', value: 'a'.repeat(33) }) }, /less than or equal to 32/],
      [
        { highlight: { highlightParameters: [{ fieldName: 'tag' }] } },
        /highlighting is not supported for field\[tag\]$/,
      ],
      [{ token: Buffer.from('nonsense') }, /cursor is damaged/],
      [{ offset: 100_000, limit: 1 }, /limit of 100000/],
    ] as const) {
      const outcome = await outcomeOf(flat.search(searchQuery))
      expect(outcome).toMatch(/^400 OTSParameterInvalid/)
      expect(outcome).toMatch(cause)
    }
  })

  test('queries past the limits of depth and number are refused', async () => {
    const bool = (mustQueries) => ({ type: QUERY_TYPES.bool, query: BoolQuery.encode({ mustQueries }) })
    let deep: object = { type: QUERY_TYPES.all }
    const wide = bool(Array(50_000).fill(deep))
    for (let level = 0; level < 5000; level++) deep = bool([deep])
    expect(await outcomeOf(flat.send({ query: deep }))).toMatch(/^400 .* depth of the query is 25/)
    expect(await outcomeOf(flat.send({ query: wide }))).toMatch(/^400 .* number of queries in the search is/)
  })

  test('a search that cannot be answered in time fails with a code that clients retry', async () => {
    const names = { ...flat.names, indexName: 'unbuilt' }
    await on.sdk.createSearchIndex({ ...names, schema: { fieldSchemas: [field('tag', 'KEYWORD')] } })
    expect(await outcomeOf(flat.search({}, { ...names, timeoutMs: 1 }))).toMatch(/^503 OTS(Timeout|ServerUnavailable)/)
    expect(idsOf(await flat.search({}, names))).toEqual([0, 1, 2, 3])
  })
})
