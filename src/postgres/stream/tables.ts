import { bigint, integer, type PgSchema, primaryKey, text } from 'drizzle-orm/pg-core'
import { rowCatalog } from '../catalog/tables.js'

/** The catalog's tables for change streams. The changes themselves are in `changes`, which writes add to. */
export function streamCatalog(schema: PgSchema) {
  const { tables } = rowCatalog(schema)
  const tableId = () =>
    integer('table_id')
      .notNull()
      .references(() => tables.id, { onDelete: 'cascade' })

  /** Which positions a stream holds. Its row is also the lock under which positions are given and trimmed. */
  const streams = schema.table(
    'streams',
    {
      tableId: tableId(),
      streamId: integer('stream_id').notNull(),
      /** The position that the next change will get. */
      head: bigint({ mode: 'number' }).notNull().default(0),
      /** The time of the change before `head`. */
      headAt: bigint('head_at', { mode: 'number' }).notNull().default(0),
      /** Every change before this position has been deleted. */
      trimmed: bigint({ mode: 'number' }).notNull().default(0),
      /** The time of the change before `trimmed`. */
      trimmedAt: bigint('trimmed_at', { mode: 'number' }),
    },
    (streams) => [primaryKey({ columns: [streams.tableId, streams.streamId] })],
  )

  /** How far each named reader has come. It outlives its stream, so that the reader learns of the gap. */
  const checkpoints = schema.table(
    'checkpoints',
    {
      tableId: tableId(),
      /** The first change that the reader has not finished with. */
      position: bigint({ mode: 'number' }).notNull(),
      savedAt: bigint('saved_at', { mode: 'number' }).notNull(),
      name: text().notNull(),
      /** The name of the stream that `position` is in. */
      stream: text().notNull(),
    },
    (checkpoints) => [primaryKey({ columns: [checkpoints.tableId, checkpoints.name] })],
  )

  /** How far a table's migration from or to Tablestore has come. */
  const transfers = schema.table('transfers', {
    tableId: tableId().primaryKey(),
    /** Postgres's time at the holder's last sign of life; 0 once it has let go. */
    seenAt: bigint('seen_at', { mode: 'number' }).notNull(),
    /** The same as in the table's entry. */
    lease: text().notNull(),
    /** JSON, which only the migration reads. */
    state: text().notNull(),
  })

  return { streams, checkpoints, transfers }
}
