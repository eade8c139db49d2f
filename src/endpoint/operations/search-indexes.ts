import { FOREVER, writesWholeRows } from '../../model/retention.js'
import { findIndex } from '../../model/schema.js'
import type { Table, TableTarget } from '../../model/table.js'
import { refuseTaken } from '../../store/table-store.js'
import { invalid } from '../errors.js'
import { withAddedFields, withChangedIndex, withSearchIndex } from '../search/definitions.js'
import { describeSearchIndex } from '../search/describe.js'
import { withIndexNotes } from '../search/notes.js'
import { findSource, needPair, partnerOf, withSwapped, withWeights } from '../search/reindexing.js'
import { needed } from '../search/values.js'
import { Empty } from '../wire/messages/common.js'
import {
  CreateSearchIndexRequest,
  DescribeSearchIndexResponse,
  ListSearchIndexRequest,
  ListSearchIndexResponse,
  SearchIndexName,
  UpdateSearchIndexRequest,
} from '../wire/messages/search-indexes.js'
import type { Decoded } from '../wire/protobuf.js'
import { type Operations, operation } from './operation.js'

export const searchIndexOperations: Operations = {
  CreateSearchIndex: operation('write', CreateSearchIndexRequest, Empty, async (request, { engine }) => {
    const { tableName = '', indexName = '', schema, sourceIndexName, timeToLive } = request
    await engine.admin.alter(tableName, (table) => {
      refuseTaken(table.searchIndexes, tableName, indexName)
      checkIndexable(table)
      const source = sourceIndexName ? findSource(table, indexName, sourceIndexName) : undefined
      return withSearchIndex(table, indexName, needed(schema, 'schema'), timeToLive ?? source?.timeToLive)
    })
    return {}
  }),

  UpdateSearchIndex: operation('write', UpdateSearchIndexRequest, Empty, async (request, { engine }) => {
    await engine.admin.alter(request.tableName ?? '', (table) => updated(table, request))
    return {}
  }),

  DescribeSearchIndex: operation('read', SearchIndexName, DescribeSearchIndexResponse, async (request, { engine }) => {
    const { mirror, clock } = engine
    // Taken first, so that no change made during the call passes for one that the index has.
    const now = Math.floor(clock.estimate())
    const state = await mirror.describe(request.tableName ?? '', request.indexName ?? '')
    return describeSearchIndex(state, now, mirror.configured)
  }),

  ListSearchIndex: operation('read', ListSearchIndexRequest, ListSearchIndexResponse, async (request, { engine }) => {
    const tables = request.tableName ? [await engine.catalog.load(request.tableName)] : await engine.catalog.list()
    return {
      indices: tables.flatMap((table) =>
        table.searchIndexes.map((index) => ({ tableName: table.name, indexName: index.name })),
      ),
    }
  }),

  DeleteSearchIndex: operation(
    'write',
    SearchIndexName,
    Empty,
    async ({ tableName = '', indexName = '' }, { engine }) => {
      await engine.admin.alter(tableName, (table) => {
        const index = findIndex(tableName, table.searchIndexes, indexName)
        return withIndexNotes({ ...table, searchIndexes: table.searchIndexes.filter((other) => other !== index) })
      })
      await engine.mirror.tidy()
      return {}
    },
  ),
}

function checkIndexable({ options }: Table): void {
  if (options.maxVersions !== 1) invalid('A search index needs a table whose max versions is 1.')
  if (options.timeToLive !== FOREVER && !writesWholeRows(options))
    invalid('operation is denied as table TTL exists. Set allow_update to false on the table first.')
}

function updated(current: Table, request: Decoded<typeof UpdateSearchIndexRequest>): TableTarget {
  const { indexName = '', addedFieldSchemas, timeToLive, queryFlowWeights, switchIndexName } = request
  const index = findIndex(current.name, current.searchIndexes, indexName)
  let table: TableTarget = current
  if (addedFieldSchemas.length > 0) table = withAddedFields(table, index, addedFieldSchemas)
  if (timeToLive !== undefined) table = withChangedIndex(table, indexName, { timeToLive })
  if (queryFlowWeights.length > 0) table = withWeights(table, needPair(current, indexName), queryFlowWeights)
  if (!switchIndexName) return table
  const pair = needPair(current, indexName)
  if (switchIndexName !== partnerOf(pair, indexName))
    invalid(`[switch_index_name] must be ${partnerOf(pair, indexName)}`)
  return withSwapped(table, pair)
}
