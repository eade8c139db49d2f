import { pgSchema } from 'drizzle-orm/pg-core'
import { streamCatalog } from '../../stream/tables.js'

export const { streams, checkpoints, transfers } = streamCatalog(pgSchema('cellstore'))
