import { index, integer, type PgSchema, primaryKey, text } from 'drizzle-orm/pg-core'
import { rowCatalog } from '../catalog/tables.js'

export function localTransactionCatalog(schema: PgSchema) {
  const { tables, partitionLocks } = rowCatalog(schema)

  /** The writes of open local transactions. They go when their partition's lock goes. */
  const stagedChanges = schema.table(
    'staged_changes',
    {
      /** The bytes that the transaction had written once this change was made, which also orders its changes. */
      bytesSoFar: integer('bytes_so_far').notNull(),
      token: text()
        .notNull()
        .references(() => partitionLocks.token, { onDelete: 'cascade' }),
      /** A hash of the key's id, which can itself be too long for an index. */
      keyHash: text('key_hash').notNull(),
      record: text().notNull(),
    },
    (staged) => [
      primaryKey({ columns: [staged.token, staged.bytesSoFar] }),
      index('staged_changes_by_key').on(staged.token, staged.keyHash),
    ],
  )

  return { tables, partitionLocks, stagedChanges }
}
