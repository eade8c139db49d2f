import { bigint, customType, index, integer, json, jsonb, type PgSchema, primaryKey, text } from 'drizzle-orm/pg-core'
import type { Table } from '../../model/table.js'

/** Sessions return every value as text, which Drizzle's own boolean does not expect. */
export const flag = customType<{ data: boolean; driverData: string }>({
  dataType: () => 'boolean',
  toDriver: String,
  fromDriver: (text) => text === 't',
})

/** The parts of a table's entry that no SQL needs to read. */
export type Structure = Omit<Table, 'id' | 'name' | 'revision' | 'createdAt' | 'options'>

/** The catalog's tables for rows. Times are milliseconds on the store's clock. */
export function rowCatalog(schema: PgSchema) {
  const tables = schema.table('tables', {
    id: integer().primaryKey().generatedAlwaysAsIdentity(),
    revision: integer().notNull(),
    /** The version of the Postgres tables and functions that hold this table's rows. */
    layout: integer().notNull(),
    timeToLive: integer('time_to_live').notNull(),
    maxVersions: integer('max_versions').notNull(),
    maxVersionOffset: bigint('max_version_offset', { mode: 'number' }).notNull(),
    createdAt: bigint('created_at', { mode: 'number' }).notNull(),
    allowUpdate: flag('allow_update').notNull(),
    updateFullRow: flag('update_full_row').notNull(),
    /** Whether writes must look in `partition_locks`. Changed only behind the table's fence. */
    locksPartitions: flag('locks_partitions').notNull().default(false),
    /** The physical search indexes for which every write adds to the outbox. Changed only behind the table's fence. */
    mirrorIds: integer('mirror_ids').array(),
    name: text().notNull().unique(),
    structure: json().$type<Structure>().notNull(),
  })

  /** The keys that one statement changed, waiting to reach one physical search index. */
  const outbox = schema.table(
    'outbox',
    {
      id: bigint({ mode: 'bigint' }).generatedAlwaysAsIdentity(),
      /** On Postgres's clock, whatever the store's. */
      queuedAt: bigint('queued_at', { mode: 'number' }).notNull(),
      mirrorId: integer('mirror_id').notNull(),
      count: integer().notNull(),
      /** An array of key ids. */
      keys: jsonb().$type<string[][]>().notNull(),
    },
    (outbox) => [primaryKey({ columns: [outbox.mirrorId, outbox.id] })],
  )

  /** The changes that one statement made to a table with a stream. */
  const changes = schema.table(
    'changes',
    {
      /** Taken while the rows are locked, so it orders each key's changes. It does not follow commit order. */
      id: bigint({ mode: 'bigint' }).generatedAlwaysAsIdentity(),
      /** The first change's place in the stream. Given only after commit, so that readers never skip a late one. */
      position: bigint({ mode: 'number' }),
      writtenAt: bigint('written_at', { mode: 'number' }).notNull(),
      tableId: integer('table_id').notNull(),
      streamId: integer('stream_id').notNull(),
      count: integer().notNull(),
      /** A JSON array of encoded changes. */
      records: text().notNull(),
    },
    (changes) => [
      primaryKey({ columns: [changes.tableId, changes.streamId, changes.id] }),
      index('changes_by_position').on(changes.tableId, changes.streamId, changes.position, changes.id),
    ],
  )

  /** Partitions that only the holder of `token` may write to, until `expiresAt` on Postgres's clock. */
  const partitionLocks = schema.table(
    'partition_locks',
    {
      tableId: integer('table_id').notNull(),
      expiresAt: bigint('expires_at', { mode: 'number' }).notNull(),
      /** The first element of a key id. */
      partition: text().notNull(),
      token: text().notNull().unique(),
    },
    (locks) => [primaryKey({ columns: [locks.tableId, locks.partition] })],
  )

  /** Tables whose `maxVersions` was lowered, and how far the pass that looks for their surplus has come. */
  const rescans = schema.table('rescans', {
    tableId: integer('table_id')
      .primaryKey()
      .references(() => tables.id, { onDelete: 'cascade' }),
    /** The id of the last key looked at. */
    after: text(),
  })

  /** The source of every row's stamp and revision. */
  const stamps = schema.sequence('stamps')

  return { tables, outbox, changes, partitionLocks, rescans, stamps }
}
