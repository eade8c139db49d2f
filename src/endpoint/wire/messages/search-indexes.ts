import { message, optional, repeated } from '../protobuf.js'

export const ListSearchIndexRequest = message('ListSearchIndexRequest', { tableName: optional(1, 'string') })

const IndexInfo = message('IndexInfo', { tableName: optional(1, 'string'), indexName: optional(2, 'string') })

export const ListSearchIndexResponse = message('ListSearchIndexResponse', { indices: repeated(1, IndexInfo) })
