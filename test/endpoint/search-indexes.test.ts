import { describe, expect, test } from 'vitest'
import { withDescribedIndex } from '../../src/endpoint/search/definitions.js'
import { Empty } from '../../src/endpoint/wire/messages/common.js'
import {
  CreateSearchIndexRequest,
  DescribeSearchIndexResponse,
  FIELD_TYPES,
  SearchIndexName,
  UpdateSearchIndexRequest,
} from '../../src/endpoint/wire/messages/search-indexes.js'
import { col, defineTable } from '../../src/index.js'
import { call, long, openEndpoint, outcomeOf, sdkFor, TableStore } from '../support/endpoint.js'
import { elasticsearch } from '../support/search.js'
import { openStore, uniqueName } from '../support/stores.js'
import { DESC, field, idsOf, query, returning, term, useSearchEndpoint } from './search-support.js'

const on = useSearchEndpoint()
const describeIndex = (names) =>
  call(on.endpoint, 'DescribeSearchIndex', [SearchIndexName, DescribeSearchIndexResponse], names)
const create = (request) => call(on.endpoint, 'CreateSearchIndex', [CreateSearchIndexRequest, Empty], request)
const update = (request) => call(on.endpoint, 'UpdateSearchIndex', [UpdateSearchIndexRequest, Empty], request)
const SIMPLE = { fieldSchemas: [field('tag', 'KEYWORD')] }
const VECTOR = field('embedding', 'VECTOR', { vectorOptions: { dataType: 2, dimension: 4, metricType: 1 } })

test.skipIf(!elasticsearch)('an index describes back as it was created, with the defaults filled in', async () => {
  const names = { tableName: await on.createTable(), indexName: 'main' }
  const fieldSchemas = [
    field('tag ', 'KEYWORD', { enableSortAndAgg: true, store: true, isAnArray: true }),
    field('note', 'TEXT', { enableHighlighting: true }),
    VECTOR,
    field('path', 'TEXT', { analyzer: 'split', analyzerParameter: { delimiter: '\\#' } }),
    field('day', 'DATE', { dateFormats: ['yyyy-MM-dd'], isVirtualField: true, sourceFieldNames: ['note'] }),
  ]
  const indexSort = { sorters: [{ fieldSort: { fieldName: 'day', order: DESC } }] }
  await on.sdk.createSearchIndex({
    ...names,
    schema: { fieldSchemas, indexSort, indexSetting: { routingFields: ['id'] } },
  })

  const described = await on.sdk.describeSearchIndex(names)
  expect(described).toMatchObject({
    timeToLive: -1,
    indexStatus: { status: TableStore.IndexStatus.RUNNING },
    syncStat: { syncPhase: 1 },
    schema: {
      indexSetting: { routingFields: ['id'] },
      indexSort: { sorter: indexSort.sorters },
      fieldSchemas: [
        { fieldName: 'tag', index: true, docValues: true, store: true, isArray: true },
        { fieldName: 'note', index: true, docValues: false, analyzer: 'single_word', enableHighlighting: true },
        VECTOR,
        fieldSchemas[3],
        fieldSchemas[4],
      ],
    },
  })
  expect(described.createTime.toNumber()).toBe(on.db.now)
  const { fields } = await on.db.store.describeSearchIndex(names.tableName, 'main')
  expect(fields.map(({ name }) => name)).toEqual(['tag', 'note', 'path', 'day'])
  expect(fields[2].analyzer).toEqual({ type: 'split', delimiter: '#', caseSensitive: false })
})

test('an index is listed, holds its table back from deletion, and is deleted', async () => {
  const names = { tableName: await on.createTable(), indexName: 'main' }
  await on.sdk.createSearchIndex({ ...names, schema: SIMPLE })
  expect((await on.sdk.describeSearchIndex(names)).schema.indexSort.sorter).toMatchObject([{ pkSort: { order: 0 } }])
  expect((await on.sdk.listSearchIndex(names)).indices).toMatchObject([names])
  expect(await outcomeOf(on.sdk.createSearchIndex({ ...names, schema: SIMPLE }))).toMatch(/^409 OTSObjectAlreadyExist/)
  expect(await outcomeOf(on.sdk.deleteTable(names))).toMatch(/at least one search index/)

  await on.sdk.deleteSearchIndex(names)
  expect((await on.sdk.listSearchIndex(names)).indices).toEqual([])
  for (const operation of ['deleteSearchIndex', 'describeSearchIndex', 'updateSearchIndex'])
    expect(await outcomeOf(on.sdk[operation](names))).toBe('404 OTSObjectNotExist index [main] does not exist')
})

test("an index's TTL is held against its table's", async () => {
  const created = async (tableOptions, timeToLive?) => {
    const names = { tableName: await on.createTable({ tableOptions }), indexName: 'main' }
    return { names, outcome: await outcomeOf(on.sdk.createSearchIndex({ ...names, schema: SIMPLE, timeToLive })) }
  }
  expect((await created({ timeToLive: 172_800 })).outcome).toMatch(/^400 .* operation is denied as table TTL exists/)
  expect((await created({ maxVersions: 2 })).outcome).toMatch(/max versions is 1/)

  const { names } = await created({ timeToLive: 172_800, allowUpdate: false })
  expect((await on.sdk.describeSearchIndex(names)).timeToLive).toBe(172_800)
  await on.sdk.updateSearchIndex({ ...names, timeToLive: 86_400 })
  expect((await on.sdk.describeSearchIndex(names)).timeToLive).toBe(86_400)
  const next = { ...names, indexName: 'main_reindex' }
  await on.sdk.createSearchIndex({ ...next, sourceIndexName: 'main', schema: SIMPLE })
  expect((await on.sdk.describeSearchIndex(next)).timeToLive).toBe(86_400)
  expect(await outcomeOf(on.sdk.updateSearchIndex({ ...names, timeToLive: -1 }))).toMatch(
    /\[table ttl\] must be bigger/,
  )
})

test('a schema that cannot be held is refused by its cause', async () => {
  const names = { tableName: await on.createTable(), indexName: 'main' }
  const deep = (levels) => (levels ? field('n', 'NESTED', { fieldSchemas: [deep(levels - 1)] }) : field('n', 'LONG'))
  for (const [schema, cause] of [
    [{ fieldSchemas: [] }, /no fields/],
    [{ fieldSchemas: [VECTOR] }, /Vector search is not supported/],
    [{ fieldSchemas: [field('a-b', 'LONG')] }, /Invalid field name: 'a-b'/],
    [{ fieldSchemas: [VECTOR, field('embedding', 'LONG')] }, /Duplicated field name/],
    [{ fieldSchemas: [{ fieldName: 'a', fieldType: 77 }] }, /Invalid field type: 77/],
    [{ fieldSchemas: [field('a', 'TEXT', { analyzer: 'klingon' })] }, /analyzer of field/],
    [{ fieldSchemas: [field('a', 'LONG', { isVirtualField: true })] }, /exactly one source/],
    [{ fieldSchemas: [deep(6)] }, /nesting/],
    [{ ...SIMPLE, indexSort: { sorters: [{ scoreSort: {} }] } }, /\[index_sort\]/],
    [{ ...SIMPLE, indexSetting: { routingFields: ['tag'] } }, /routing column/],
  ] as const) {
    const outcome = await outcomeOf(on.sdk.createSearchIndex({ ...names, schema }))
    expect(outcome).toMatch(/^400 OTSParameterInvalid/)
    expect(outcome).toMatch(cause)
  }
  expect((await on.sdk.listSearchIndex(names)).indices).toEqual([])
})

test('an index of the typed API describes as a schema that gives the same layout', async () => {
  const table = defineTable(uniqueName(), {
    key: { id: col.integer() },
    columns: { code: col.string(), host: col.string(), note: col.string(), meta: col.string(), at: col.timestamp() },
    searchIndexes: {
      main: {
        presort: [{ at: 'desc' }],
        fields: {
          code: 'fuzzyKeyword',
          host: { type: 'ip', sortable: false },
          at: 'date',
          note: { type: 'text', analyzer: { type: 'fuzzy', caseSensitive: true, maxChars: 3 } },
          meta: { type: 'object', fields: { parts: { type: 'nested', fields: { n: 'long' } }, rest: 'flattened' } },
        },
        virtual: { steps: { type: 'text', source: 'code', analyzer: { type: 'split', delimiter: '~' } } },
      },
    },
  })
  await on.db.create(table)
  const described = await describeIndex({ tableName: table.name, indexName: 'main' })
  await create({ tableName: table.name, indexName: 'copy', schema: described.schema })
  const stored = await on.db.store.engine.catalog.load(table.name)
  expect(stored.searchIndexes[1].layout).toEqual(stored.searchIndexes[0].layout)

  // A copy from Tablestore cannot tell a flag that was false from one that was never set.
  const vector = { ...described.schema.fieldSchemas[0], fieldName: 'embedding', fieldType: FIELD_TYPES.vector }
  const schema = { ...described.schema, fieldSchemas: [...described.schema.fieldSchemas, vector] }
  const moved = withDescribedIndex(stored, 'moved', { ...described, schema })
  expect(moved.vectorFields).toEqual(['embedding'])
  expect(moved.table.searchIndexes[2].layout.fields[1]).toMatchObject({ name: 'host', sortable: true })
})

test('a change through the typed API shows in the description', async () => {
  const names = { tableName: await on.createTable(), indexName: 'main' }
  await on.sdk.createSearchIndex({ ...names, schema: SIMPLE })
  await on.db.store.updateSearchIndex(names.tableName, 'main', { fields: { tag: 'text' } })
  expect((await on.sdk.describeSearchIndex(names)).schema.fieldSchemas).toMatchObject([field('tag', 'TEXT')])
})

test('without an engine an index stays pending, and a search says what to set', async () => {
  const store = await openStore()
  const sdk = sdkFor(await openEndpoint(store))
  await store.sync([defineTable('notes', { key: { id: col.integer() }, columns: {} })])
  const names = { tableName: 'notes', indexName: 'main' }
  await sdk.createSearchIndex({ ...names, schema: SIMPLE })
  expect((await sdk.describeSearchIndex(names)).indexStatus.status).toBe(TableStore.IndexStatus.PENDING)
  const search = sdk.search({ ...names, searchQuery: { query: term('tag', 'a') }, ...returning('NONE') })
  expect(await outcomeOf(search)).toMatch(/^400 OTSParameterInvalid .*elasticsearch/is)
})

describe.skipIf(!elasticsearch)('with an engine', () => {
  test('both faces search the same index, and added fields cover the rows already there', async () => {
    const { names, find } = await on.createIndexed(SIMPLE.fieldSchemas, [
      { tag: 'a', qty: 1n },
      { tag: 'b', qty: 2n },
    ])
    const { rows } = await on.db.store.table(names.tableName).search('main', { where: { tag: 'b' } })
    expect(rows).toMatchObject([{ tag: 'b' }])
    const { syncStat, meteringInfo } = await on.sdk.describeSearchIndex(names)
    expect([syncStat.syncPhase, `${syncStat.currentSyncTimestamp}`]).toEqual([2, `${on.db.now}000000`])
    expect(meteringInfo.rowCount.toNumber()).toBe(2)

    await update({ ...names, addedFieldSchemas: [field('qty', 'LONG', { store: true })] })
    expect((await on.sdk.describeSearchIndex(names)).schema.fieldSchemas).toMatchObject([
      { fieldName: 'tag' },
      { fieldName: 'qty', store: true },
    ])
    expect(await find(term('qty', long(2)))).toEqual([1])
    expect(await outcomeOf(update({ ...names, addedFieldSchemas: [field('qty', 'DOUBLE')] }))).toMatch(/Duplicated/)
  })

  test('a schema is changed by a second index, a share of the searches, and a swap', async () => {
    const { names, find, settle, search } = await on.createIndexed(SIMPLE.fieldSchemas, [{ tag: 'red wine' }])
    const next = { ...names, indexName: 'main_reindex' }
    const schema = { fieldSchemas: [field('tag', 'TEXT', { store: true })] }
    const reindex = (indexName) => on.sdk.createSearchIndex({ ...names, indexName, sourceIndexName: 'main', schema })
    expect(await outcomeOf(reindex('other'))).toMatch(/must be main_reindex/)
    await reindex('main_reindex')
    await settle('main_reindex')
    const word = query('MATCH', { fieldName: 'tag', text: 'wine' })
    const weights = (weight, rest = 100 - weight) => [
      { indexName: 'main', weight: rest },
      { indexName: 'main_reindex', weight },
    ]
    expect(await find(word)).toEqual([])

    expect(await outcomeOf(update({ ...names, queryFlowWeights: weights(60, 60) }))).toMatch(/add up to 100/)
    await update({ ...names, queryFlowWeights: weights(100) })
    expect(await describeIndex(names)).toMatchObject({
      brotherIndexName: 'main_reindex',
      queryFlowWeights: weights(100),
    })
    expect(await find(word)).toEqual([0])

    const built = await on.db.store.describeSearchIndex(names.tableName, 'main_reindex')
    await update({ ...names, switchIndexName: 'main_reindex' })
    const swapped = await on.db.store.describeSearchIndex(names.tableName, 'main')
    expect(swapped).toMatchObject({ phase: 'ready', engineIndex: built.engineIndex })
    expect(await describeIndex(names)).toMatchObject({ schema, queryFlowWeights: weights(0) })
    expect([await find(word), idsOf(await search({ query: word }, next))]).toEqual([[0], []])

    await on.sdk.deleteSearchIndex(next)
    expect(await find(word)).toEqual([0])
    expect(await outcomeOf(update({ ...names, switchIndexName: 'main_reindex' }))).toMatch(/no index \[main_reindex\]/)
  })

  test('a search sees what another process did to the index', async () => {
    const { names, find, settle } = await on.createIndexed(SIMPLE.fieldSchemas, [{ tag: 'a' }])
    const other = await openStore({ schema: on.db.schema, clock: () => on.db.now })
    const search = () =>
      outcomeOf(
        on.sdk.search({ ...names, indexName: 'late', searchQuery: { query: term('tag', 'a') }, ...returning('NONE') }),
      )
    expect(await search()).toBe('400 OTSMetaNotMatch search index [late] does not exist')
    await other.createSearchIndex(names.tableName, 'late', { fields: { tag: 'keyword' } })
    expect(await search()).toBe('ok')
    await settle()
    await other.deleteTable(names.tableName, { cascade: true })
    expect(await outcomeOf(find(term('tag', 'a')))).toBe(
      `400 OTSParameterInvalid table [${names.tableName}] does not exist`,
    )
  })
})
