import { afterAll } from 'vitest'
import { SearchRequestMessage, SearchResponse } from '../../src/endpoint/wire/messages/search.js'
import { call, IGNORE, long, plain, TableStore, useEndpoint } from '../support/endpoint.js'
import { dropEngineIndexes, elasticsearch } from '../support/search.js'

export const { ColumnReturnType, FieldType, QueryType } = TableStore
export const [ASC, DESC] = [TableStore.SortOrder.SORT_ORDER_ASC, TableStore.SortOrder.SORT_ORDER_DESC]
export const INDEX = 'main'

export const field = (fieldName: string, type: string, more = {}) => ({
  fieldName,
  fieldType: FieldType[type],
  ...more,
})

export const query = (type: string, body?: object) => ({ queryType: QueryType[`${type}_QUERY`], query: body })

export const ALL = query('MATCH_ALL')

export const term = (fieldName: string, value: unknown) => query('TERM', { fieldName, term: value })

export const metric = (type: string, body: object, name = type) => ({
  name,
  type: TableStore.AggregationType[`AGG_${type}`],
  body,
})

export const groupBy = (type: string, body: object, name = type) => ({
  name,
  type: TableStore.GroupByType[`GROUP_BY_${type}`],
  body,
})

export const sortBy = (...sorters: object[]) => ({ sort: { sorters } })

export const returning = (type: string, returnNames?: string[]) => ({
  columnToGet: { returnType: ColumnReturnType[`RETURN_${type}`], returnNames },
})

export const idsOf = ({ rows }: { rows: unknown[] }) => rows.map((row) => Number(plain(row).id))

/** An endpoint with a search engine behind it, for a group of tests. */
export function useSearchEndpoint() {
  afterAll(() => dropEngineIndexes(fixture.db.schema))
  const fixture = useEndpoint(undefined, { elasticsearch })

  /** A table keyed by `id`, with these rows from id 0 on, and ways to use its index. A `bigint` is an integer. */
  async function createIndexed(fieldSchemas: object[], rows: object[], schema = {}) {
    const { sdk, db, endpoint } = fixture
    const tableName = await fixture.createTable({ tableMeta: { primaryKey: [{ name: 'id', type: 'INTEGER' }] } })
    const names = { tableName, indexName: INDEX }
    const search = (searchQuery: object, more = {}) =>
      sdk.search({ ...names, searchQuery: { query: ALL, ...searchQuery }, ...returning('NONE'), ...more })
    const indexed = {
      names,
      search,
      find: async (test: object, more = {}) => idsOf(await search({ query: test, limit: 100, ...more })),
      /** For what the Node SDK cannot send. */
      send: (searchQuery: object) =>
        call(endpoint, 'Search', [SearchRequestMessage, SearchResponse], { ...names, searchQuery }),
      put: (id: number, row: object) =>
        sdk.putRow({
          tableName,
          condition: IGNORE,
          primaryKey: [{ id: long(id) }],
          attributeColumns: Object.entries(row).map(([name, value]) => ({
            [name]: typeof value === 'bigint' ? long(value) : value,
          })),
        }),
      settle: (indexName = INDEX) => db.store.table(tableName).search(indexName, { consistent: true }),
    }
    await sdk.createSearchIndex({ ...names, schema: { fieldSchemas, ...schema } })
    await Promise.all(rows.map((row, id) => indexed.put(id, row)))
    await indexed.settle()
    return indexed
  }
  return Object.assign(fixture, { createIndexed })
}

export type Indexed = Awaited<ReturnType<ReturnType<typeof useSearchEndpoint>['createIndexed']>>
