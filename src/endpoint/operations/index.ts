import { batchOperations } from './batches.js'
import { indexOperations } from './indexes.js'
import { localTransactionOperations } from './local-transactions.js'
import type { Operation } from './operation.js'
import { rangeOperations } from './ranges.js'
import { rowOperations } from './rows.js'
import { searchOperations } from './search.js'
import { searchIndexOperations } from './search-indexes.js'
import { streamOperations } from './streams.js'
import { tableOperations } from './tables.js'

/** Every operation that the endpoint serves. Any other name is answered with "Unsupported operation". */
export const OPERATIONS: ReadonlyMap<string, Operation> = new Map(
  Object.entries({
    ...tableOperations,
    ...indexOperations,
    ...rowOperations,
    ...batchOperations,
    ...rangeOperations,
    ...localTransactionOperations,
    ...streamOperations,
    ...searchIndexOperations,
    ...searchOperations,
  }),
)
