import { ListSearchIndexRequest, ListSearchIndexResponse } from '../wire/messages/search-indexes.js'
import { type Operations, operation } from './operation.js'

export const searchIndexOperations: Operations = {
  ListSearchIndex: operation('read', ListSearchIndexRequest, ListSearchIndexResponse, async (request, { engine }) => {
    const tables = request.tableName ? [await engine.catalog.load(request.tableName)] : await engine.catalog.list()
    return {
      indices: tables.flatMap((table) =>
        table.searchIndexes.map((index) => ({ tableName: table.name, indexName: index.name })),
      ),
    }
  }),
}
