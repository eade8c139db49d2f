import { pgSchema } from 'drizzle-orm/pg-core'
import { localTransactionCatalog } from '../../local-transactions/tables.js'

export const { stagedChanges } = localTransactionCatalog(pgSchema('cellstore'))
