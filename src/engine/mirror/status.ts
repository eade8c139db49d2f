import type { SearchClient } from '../../elasticsearch/client.js'
import { fromDocument } from '../../elasticsearch/document.js'
import { countDocuments, findDocuments, withMisfits } from '../../elasticsearch/mirror/queries.js'
import { CellstoreError } from '../../model/errors.js'
import { type Key, keyFromTexts } from '../../model/keys.js'
import { expiryCutoff } from '../../model/retention.js'
import { findIndex } from '../../model/schema.js'
import { cellFor, valuesOf } from '../../model/search/field-values.js'
import type { StoredSearchIndex, Table } from '../../model/table.js'
import type { Value } from '../../model/values.js'
import { type Mirror, readMirrors } from '../../postgres/mirror/mirrors.js'
import { estimateRows, measureBacklog } from '../../postgres/mirror/outbox.js'
import { countRejections, readRejections } from '../../postgres/mirror/rejected.js'
import type { RecordedError } from '../../postgres/mirror/tables.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import { isAttended, minVersionOf, toRecordedError } from './context.js'
import { isCurrent, mirrorsOf } from './reconcile.js'
import type { SearchTarget } from './targets.js'

export type { RecordedError }

/** Status is asked for most when the engine is in trouble, so it waits for the engine only this long. */
const COUNT_TIMEOUT_MS = 3000

/** How a search index is doing. Times are milliseconds. */
export interface SearchIndexStatus {
  /**
   * `pending`: no process with an engine has started on it. `building`: searches wait for its first copy of the table.
   * `rebuilding`: searches use the old copy until the new one is whole.
   */
  readonly phase: 'pending' | 'building' | 'ready' | 'rebuilding'
  /** How far a build has come. The total is Postgres's estimate. */
  readonly progress: { readonly rows: number; readonly totalRows: number } | undefined
  /** Row changes that have not reached the index yet. */
  readonly backlog: number
  /** How long the oldest of them has waited; 0 if there is none. */
  readonly oldestPendingMs: number
  /** Rows that the engine refused, and that searches therefore miss. */
  readonly rejectedRows: number
  /** Rows that can be found; `undefined` if the engine could not be asked. */
  readonly rowCount: number | undefined
  /** For each field, the rows whose value did not fit it; `undefined` if the engine could not be asked. */
  readonly misfits: Readonly<Record<string, number>> | undefined
  /** Why the last attempt failed, until one succeeds. */
  readonly lastError: RecordedError | undefined
  /** When a background worker last made progress, or found nothing to do. */
  readonly heartbeatAt: number | undefined
  /** Whether that was recent. If not, only searches and drains keep the index up to date. */
  readonly attended: boolean
  /** The index's TTL has removed the rows whose newest version is below this. */
  readonly cutoff: number
  /** The engine's name for the copy that answers searches. */
  readonly engineIndex: string | undefined
}

export interface IndexState {
  readonly table: Table
  readonly index: StoredSearchIndex
  readonly status: SearchIndexStatus
}

/** A row that the engine refused. */
export interface Rejected {
  readonly key: Key
  /** The engine's failure types. */
  readonly reason: string
  readonly rejectedAt: number
}

/** A value that does not fit its field. */
export interface MisfitValue {
  readonly key: Key
  readonly field: string
  readonly value: Value
  readonly reason: string
}

export interface Listed<T> {
  readonly table: Table
  readonly items: T[]
  /** Where the next page starts; `undefined` after the last. */
  readonly next: string | undefined
}

/** Reads an index's status, and changes nothing. Without an engine, it lacks only the engine's counts. */
export async function readStatus(
  context: EngineContext,
  client: SearchClient | undefined,
  tableName: string,
  indexName: string,
): Promise<IndexState> {
  const { database } = context
  const { table, index, now, serving, next } = await locate(context, tableName, indexName)
  const shown = serving ?? next
  const backlog = shown ? await measureBacklog(database, shown.id) : { changes: 0, ageMs: 0 }
  const heartbeatAt = Math.max(serving?.heartbeatAt ?? 0, next?.heartbeatAt ?? 0)
  let lastError = serving?.error ?? next?.error ?? undefined
  let counts: Awaited<ReturnType<typeof countDocuments>> | undefined
  try {
    if (client && serving) {
      const minVersion = minVersionOf(serving, table, now)
      counts = await runCall(undefined, COUNT_TIMEOUT_MS, () => countDocuments(client, serving.name, minVersion))
    }
  } catch (error) {
    if (!(error instanceof CellstoreError)) throw error
    lastError ??= toRecordedError(error, Date.now())
  }
  const ready = serving && !next && isCurrent(serving, index, now)
  const rows = next?.copiedRows ?? 0
  const status: SearchIndexStatus = {
    phase: ready ? 'ready' : serving ? 'rebuilding' : next?.phase === 'building' ? 'building' : 'pending',
    progress: ready ? undefined : { rows, totalRows: Math.max(rows, await estimateRows(database, table)) },
    backlog: backlog.changes,
    oldestPendingMs: backlog.ageMs,
    rejectedRows: shown ? await countRejections(database, shown.id) : 0,
    rowCount: counts?.rows,
    misfits: counts?.misfits,
    lastError,
    heartbeatAt: heartbeatAt || undefined,
    attended: !!shown && isAttended(shown.heartbeatAt, shown.readAt),
    cutoff: shown?.cutoff ?? 0,
    engineIndex: serving?.name,
  }
  return { table, index, status }
}

export async function listRejected(
  context: EngineContext,
  tableName: string,
  indexName: string,
  after: string | undefined,
  limit: number,
): Promise<Listed<Rejected>> {
  const { table, serving, next } = await locate(context, tableName, indexName)
  const mirror = serving ?? next
  const found = mirror ? await readRejections(context.database, mirror.id, after ?? '', limit) : []
  const items = found.map(({ key, reason, rejectedAt }) => ({
    key: keyFromTexts(table.key, JSON.parse(key)),
    reason,
    rejectedAt,
  }))
  return { table, items, next: found[limit - 1]?.documentId }
}

/** The misfit values of the next `limit` rows that have any, in key order. */
export async function listMisfits(
  { client, name, layout, table, now, minVersion }: SearchTarget,
  after: string | undefined,
  limit: number,
): Promise<Listed<MisfitValue>> {
  const found = await findDocuments(client, name, { query: withMisfits(minVersion), after, limit, parts: ['row'] })
  const items: MisfitValue[] = []
  for (const source of found) {
    const row = fromDocument(table.key, source.row, expiryCutoff(now, table.options.timeToLive))
    const reported = new Set<string>()
    for (const field of layout.fields) {
      const value = cellFor(field, table.key, row)
      if (value === undefined) continue
      valuesOf(field, value, (path, reason) => {
        if (!reported.has(path)) items.push({ key: row.key, field: path, value, reason })
        reported.add(path)
      })
    }
  }
  return { table, items, next: found[limit - 1]?.key }
}

async function locate(
  { catalog, database }: EngineContext,
  tableName: string,
  indexName: string,
): Promise<{ table: Table; index: StoredSearchIndex; now: number; serving?: Mirror; next?: Mirror }> {
  const { table, now } = await catalog.current(tableName)
  const index = findIndex(table.name, table.searchIndexes, indexName)
  return { table, index, now, ...mirrorsOf(await readMirrors(database, { tableId: table.id }), table, index) }
}
