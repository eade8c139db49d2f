import { pgSchema } from 'drizzle-orm/pg-core'
import { mirrorCatalog } from '../../mirror/tables.js'

export const { mirrors, rejectedRows, jobRuns } = mirrorCatalog(pgSchema('cellstore'))
