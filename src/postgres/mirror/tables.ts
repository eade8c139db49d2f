import { bigint, integer, json, jsonb, type PgSchema, primaryKey, text } from 'drizzle-orm/pg-core'
import type { ErrorCode } from '../../model/errors.js'
import type { SearchLayout } from '../../model/search/layout.js'
import { flag } from '../catalog/tables.js'

/**
 * `planned`: not in the engine yet. `building`: takes changes, and the table's existing rows. `serving`: answers
 * searches. `retired`: to be deleted. `abandoned`: to be forgotten but left in the engine, as it may be another store's.
 */
export type MirrorPhase = 'planned' | 'building' | 'serving' | 'retired' | 'abandoned'

/** A failure of background work, kept to be shown. */
export interface RecordedError {
  readonly code: ErrorCode | 'UNEXPECTED'
  readonly message: string
  /** Milliseconds. */
  readonly at: number
}

/** A stretch of the outbox that one batch is working on, by entry ids, so that other workers take what follows. */
export interface Claim {
  readonly first: string
  readonly last: string
  /** On Postgres's clock. */
  readonly until: number
}

/** The catalog's tables for the mirror and the jobs. */
export function mirrorCatalog(schema: PgSchema) {
  const count = (name: string) => bigint(name, { mode: 'number' }).notNull().default(0)

  /** One row for each index in the engine. It outlives its table, until that index has been deleted. */
  const mirrors = schema.table('mirrors', {
    id: integer().primaryKey().generatedAlwaysAsIdentity(),
    tableId: integer('table_id').notNull(),
    indexId: integer('index_id').notNull(),
    /** Rows whose newest version is below this have been removed by the index's TTL (R11). */
    cutoff: count('cutoff'),
    /** The start of the UTC day on which the index's TTL was last applied. */
    trimmedOn: count('trimmed_on'),
    /** The last number given to a batch. Its documents' versions come from it. */
    issued: count('issued'),
    /** The highest such number that the engine is known to hold. */
    acknowledged: count('acknowledged'),
    /** Until when other workers leave it to the holder of `issued`, on Postgres's clock. Only to save work. */
    leasedUntil: count('leased_until'),
    /** When a background worker last fed it or found it sound, on Postgres's clock. */
    heartbeatAt: count('heartbeat_at'),
    copiedRows: count('copied_rows'),
    /** Whether the copy of the existing rows has reached the table's end. */
    copied: flag('copied').notNull().default(false),
    /** The id of the last key copied. */
    copiedThrough: text('copied_through'),
    phase: text().$type<MirrorPhase>().notNull(),
    name: text().notNull().unique(),
    /** Where this row was made. A dump that is restored has another home. */
    home: text().notNull(),
    layout: json().$type<SearchLayout>().notNull(),
    error: json().$type<RecordedError>(),
    /** By batch number. Like the lease, they only save work. */
    claims: jsonb().$type<Record<string, Claim>>().notNull().default({}),
    /** The random tokens of its latest batches, and of the one that the index last showed. */
    tokens: jsonb().$type<string[]>().notNull().default([]),
  })

  /** Rows that the engine would not take. Each stays until its row is mirrored again. */
  const rejectedRows = schema.table(
    'rejected_rows',
    {
      issued: count('issued'),
      rejectedAt: count('rejected_at'),
      mirrorId: integer('mirror_id')
        .notNull()
        .references(() => mirrors.id, { onDelete: 'cascade' }),
      documentId: text('document_id').notNull(),
      /** A key id, which can be too long for an index. */
      key: text().notNull(),
      reason: text().notNull(),
    },
    (rows) => [primaryKey({ columns: [rows.mirrorId, rows.documentId] })],
  )

  /** Each job's last run, and its recent runs that removed something or failed. */
  const jobRuns = schema.table('job_runs', {
    id: bigint({ mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
    /** Whether it had nothing to tell, so that the next run replaces it. */
    idle: flag('idle').notNull(),
    job: text().notNull(),
    report: json().notNull(),
  })

  return { mirrors, rejectedRows, jobRuns }
}
