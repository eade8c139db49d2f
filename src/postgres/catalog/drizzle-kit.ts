// What drizzle-kit reads. Its migrations name the default schema, and `migrate` puts the store's own in its place.
import { pgSchema } from 'drizzle-orm/pg-core'
import { localTransactionCatalog } from '../local-transactions/tables.js'
import { mirrorCatalog } from '../mirror/tables.js'
import { streamCatalog } from '../stream/tables.js'
import { rowCatalog } from './tables.js'

const schema = pgSchema('cellstore')

export const { tables, outbox, changes, partitionLocks, rescans, stamps } = rowCatalog(schema)
export const { mirrors, rejectedRows, jobRuns } = mirrorCatalog(schema)
export const { streams, checkpoints, transfers } = streamCatalog(schema)
export const { stagedChanges } = localTransactionCatalog(schema)
