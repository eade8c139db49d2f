// drizzle-kit reads this folder. Its migrations name the default schema, and `migrate` puts the store's own in its place.
import { pgSchema } from 'drizzle-orm/pg-core'
import { rowCatalog } from '../tables.js'

const schema = pgSchema('cellstore')

export const { tables, outbox, changes, partitionLocks, rescans, stamps } = rowCatalog(schema)
