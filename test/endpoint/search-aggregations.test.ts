import { beforeAll, describe, expect, test } from 'vitest'
import {
  CompositeGroups,
  GROUP_BY_TYPES,
  GroupByComposite,
  GroupByField,
} from '../../src/endpoint/wire/messages/search-aggregations.js'
import { long, outcomeOf, plain, TableStore } from '../support/endpoint.js'
import { elasticsearch } from '../support/search.js'
import {
  ALL,
  DESC,
  field,
  groupBy,
  type Indexed,
  metric,
  returning,
  sortBy,
  term,
  useSearchEndpoint,
} from './search-support.js'

const { DAY } = TableStore.DateTimeUnit
const PRICES = [1, 0.5, 12_345_678.5, 0.0001]

describe.skipIf(!elasticsearch)('aggregations', () => {
  const on = useSearchEndpoint()
  let index: Indexed
  beforeAll(async () => {
    const fields = [
      field('n', 'LONG'),
      field('price', 'DOUBLE'),
      field('third', 'BOOLEAN'),
      field('at', 'GEO_POINT'),
      field('day', 'DATE', { dateFormats: ['yyyy-MM-dd'] }),
    ]
    const rows = Array.from({ length: 15 }, (_, n) => ({
      n: BigInt(n),
      third: n % 3 === 0,
      at: `${n},1`,
      day: `2024-01-${10 + n}`,
      ...(n < PRICES.length && { price: PRICES[n] }),
    }))
    index = await on.createIndexed(fields, rows)
  })
  const measure = async (aggs: object[], query = ALL, more = {}) =>
    (await index.search({ query, limit: 0, aggs: { aggs } }, more)).aggs.aggResults.map(({ aggResult }) => aggResult)
  const group = async (type: string, body: object) =>
    (await index.search({ limit: 0, groupBys: { groupBys: [groupBy(type, body)] } })).groupBys.groupByResults[0]
      .groupByResult
  /** The named parts of each group, as text. */
  const groups = async (type: string, body: object, ...parts: string[]) =>
    (await group(type, body)).items.map((item) => parts.map((part) => item[part]).join(' '))

  test('metrics come in the order asked, and those of no rows are as in Tablestore', async () => {
    const aggs = ['SUM', 'AVG', 'MIN', 'MAX', 'COUNT', 'DISTINCT_COUNT'].map((type) => metric(type, { fieldName: 'n' }))
    const values = async (...given: Parameters<typeof measure>) =>
      (await measure(...given)).map(({ value }) => Number(value))
    expect(await values(aggs)).toEqual([105, 7, 0, 14, 15, 15])
    expect(await values(aggs, term('n', 99))).toEqual([0, Infinity, Infinity, -Infinity, 0, 0])
    expect(await values([metric('MIN', { fieldName: 'price', missing: -2 })])).toEqual([-2])
  })

  test("percentiles keep their field's type, and top rows follow the columns asked for", async () => {
    const percentiles = (fieldName) => metric('PERCENTILES', { fieldName, percentiles: [100, 0] }, fieldName)
    const top = metric('TOP_ROWS', { limit: 2, ...sortBy({ fieldSort: { fieldName: 'n', order: DESC } }) })
    const results = await measure(
      [...['n', 'price', 'day'].map(percentiles), top],
      ALL,
      returning('SPECIFIED', ['third']),
    )
    expect(results.slice(0, 3).map(({ items }) => items.map(({ item }) => item))).toEqual([
      [
        { key: 0, value: long(0) },
        { key: 100, value: long(14) },
      ],
      [
        { key: 0, value: 0.0001 },
        { key: 100, value: 12_345_678.5 },
      ],
      [
        { key: 0, value: long(Date.UTC(2024, 0, 10)) },
        { key: 100, value: long(Date.UTC(2024, 0, 24)) },
      ],
    ])
    expect(results[3].rows.map(plain)).toEqual([
      { id: 14n, third: false },
      { id: 13n, third: false },
    ])
  })

  test('groups by field have text keys, doubles as Java writes them', async () => {
    expect(await groups('FIELD', { fieldName: 'third' }, 'key', 'rowCount')).toEqual(['false 10', 'true 5'])
    expect(await groups('FIELD', { fieldName: 'price' }, 'key')).toEqual(['1.0E-4', '0.5', '1.0', '1.23456785E7'])
    const byKey = sortBy({ groupKeySort: { order: DESC } })
    expect(await groups('FIELD', { fieldName: 'n', size: 2, ...byKey }, 'key')).toEqual(['14', '13'])
    expect(await groups('FIELD', { fieldName: 'third', minDocCount: 6 }, 'key')).toEqual(['false'])
  })

  test('a group has aggregations and groups of its own, and is sorted by them', async () => {
    const { items } = await group('FIELD', {
      fieldName: 'third',
      ...sortBy({ subAggSort: { subAggName: 'SUM', order: 0 } }),
      subAggs: { aggs: [metric('SUM', { fieldName: 'n' })] },
      subGroupBys: { groupBys: [groupBy('FILTER', { filters: [term('n', 3), ALL] })] },
    })
    const [{ key, subAggsResult, subGroupBysResult }] = items
    expect([key, subAggsResult.aggResults[0].aggResult.value]).toEqual(['true', 30])
    expect(subGroupBysResult.groupByResults[0].groupByResult.items.map(({ rowCount }) => Number(rowCount))).toEqual([
      1, 5,
    ])
  })

  test('ranges come sorted, and distances in the order asked', async () => {
    const ranges = [{ from: 10 }, { from: -Infinity, to: 2 }]
    expect(await groups('RANGE', { fieldName: 'n', ranges }, 'from', 'to', 'rowCount')).toEqual([
      '-Infinity 2 2',
      '10 Infinity 5',
    ])
    const distances = { fieldName: 'at', origin: { lat: 0, lon: 1 }, ranges }
    expect(await groups('GEO_DISTANCE', distances, 'from', 'to', 'rowCount')).toEqual(['10 Infinity 14', '0 2 1'])
  })

  test('a histogram has the groups whose keys lie in its range', async () => {
    const histogram = {
      fieldName: 'n',
      interval: long(3),
      offset: long(1),
      fieldRange: { min: long(2), max: long(10) },
    }
    expect(await groups('HISTOGRAM', histogram, 'key', 'value')).toEqual(['4 3', '7 3', '10 3'])
    const { items } = await group('HISTOGRAM', { fieldName: 'price', interval: 0.5, fieldRange: { min: 0.5, max: 2 } })
    expect(items.map(({ key }) => key)).toEqual([0.5, 1])
  })

  test('dates are grouped in a time zone, and points in a grid', async () => {
    const fieldRange = { min: '2024-01-10', max: '2024-01-11' }
    const days = { fieldName: 'day', interval: { value: 1, unit: DAY }, timeZone: '+08:00', fieldRange }
    expect(await groups('DATE_HISTOGRAM', days, 'timeStamp', 'rowCount')).toEqual(
      [9, 10].map((day) => `${Date.UTC(2024, 0, day, 16)} 1`),
    )
    const pairs = { ...days, interval: { value: 2, unit: DAY }, offset: { value: 1, unit: DAY }, timeZone: undefined }
    const upTo = (max) => groups('DATE_HISTOGRAM', { ...pairs, fieldRange: { min: '2024-01-01', max } }, 'timeStamp')
    expect(await upTo('2024-01-13')).toEqual([9, 11].map((day) => `${Date.UTC(2024, 0, day)}`))
    expect(await upTo('2024-01-14')).toEqual([9, 11, 13].map((day) => `${Date.UTC(2024, 0, day)}`))
    expect((await group('GEO_GRID', { fieldName: 'at', precision: 1 })).items).toMatchObject([
      { key: 's', geoGrid: { topLeft: { lat: 45, lon: 0 }, bottomRight: { lat: 0, lon: 45 } } },
    ])
  })

  test('a composite pages through every combination', async () => {
    const sources = [
      groupBy('FIELD', { fieldName: 'third', ...sortBy({ groupKeySort: { order: DESC } }) }),
      groupBy('HISTOGRAM', { fieldName: 'n', interval: long(10) }),
    ]
    const first = await group('COMPOSITE', { sources: { groupBys: sources }, size: 3 })
    const rest = await group('COMPOSITE', { sources: { groupBys: sources }, nextToken: first.nextToken })
    expect([first.sourceNames, rest.nextToken]).toEqual([['FIELD', 'HISTOGRAM'], null])
    const shown = [...first.items, ...rest.items].map(({ keys, rowCount }) => `${keys} ${rowCount}`)
    expect(shown).toEqual(['true,0 4', 'true,10 1', 'false,0 6', 'false,10 4'])
  })

  test('a composite marks absent keys, and lowers a size that is only suggested', async () => {
    const items = [{ name: 'price', type: GROUP_BY_TYPES.field, body: GroupByField.encode({ fieldName: 'price' }) }]
    const send = (size: object) => {
      const body = GroupByComposite.encode({ sources: { items }, ...size })
      return index.send({ groupBys: { items: [{ name: 'all', type: GROUP_BY_TYPES.composite, body }] } })
    }
    const { groups } = CompositeGroups.decode((await send({ suggestedSize: 3000 })).groupBys.items[0].body)
    expect(groups.map(({ isNullKeys }) => isNullKeys[0])).toEqual([true, false, false, false, false])
    expect(await outcomeOf(send({ size: 3000 }))).toMatch(/^400 OTSParameterInvalid/)
  })

  test("a bad aggregation is refused in Tablestore's words", async () => {
    const refusal = (...aggs: object[]) => outcomeOf(measure(aggs))
    expect(await refusal(metric('DISTINCT_COUNT', { fieldName: 'x' }))).toBe(
      '400 OTSParameterInvalid [distinct count agg] field: x does not exist',
    )
    expect(await refusal(metric('SUM', { fieldName: 'at' }))).toBe(
      '400 OTSParameterInvalid [sum agg] field_name:at type:geo_point is invalid, allow [long, double]',
    )
    expect(await refusal(metric('SUM', { fieldName: 'n' }, ''))).toMatch(/^400 .* is empty, or is used twice/)
    expect(await refusal(metric('TOP_ROWS', { limit: 10_000 }))).toMatch(/^400 .* top rows/)
    const deep = (levels) => ({
      fieldName: 'n',
      subGroupBys: levels > 1 ? { groupBys: [groupBy('FIELD', deep(levels - 1))] } : undefined,
    })
    expect([await outcomeOf(group('FIELD', deep(3))), await outcomeOf(group('FIELD', deep(4)))]).toEqual([
      'ok',
      expect.stringMatching(/^400 .* depth of the groups/),
    ])
  })
})
