import type { SearchClient } from '../../elasticsearch/client.js'
import { CellstoreError } from '../../model/errors.js'
import { expiryCutoff } from '../../model/retention.js'
import type { Table } from '../../model/table.js'
import type { Mirror } from '../../postgres/mirror/mirrors.js'
import type { RecordedError } from '../../postgres/mirror/tables.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import type { TableAdmin } from '../catalog/admin.js'
import { STALE, type Stale, tableNotFound } from '../catalog/catalog.js'
import type { EngineContext } from '../context.js'

/** What keeping the catalog of mirrors needs. Any process can do that. */
export interface CatalogContext extends EngineContext {
  readonly admin: TableAdmin
}

/** What feeding a mirror needs. */
export interface MirrorContext extends CatalogContext {
  readonly client: SearchClient
}

/** Whoever waits for some work. Once `settled`, they have stopped waiting, and the work should end. */
export interface Waiter {
  readonly settled: boolean
  /** Hears how many rows each step wrote. */
  readonly onRows?: (rows: number) => void
}

/** A heartbeat older than this means that no background worker is getting anywhere with the mirror. */
const HEARTBEAT_LAPSE_MS = 15_000

export function isAttended(heartbeatAt: number, serverMs: number): boolean {
  return serverMs - heartbeatAt <= HEARTBEAT_LAPSE_MS
}

/** The oldest version that a row's newest may have if a search is to find it (R11, R12). */
export function minVersionOf({ cutoff }: Pick<Mirror, 'cutoff'>, table: Table, now: number): number {
  return Math.max(cutoff, expiryCutoff(now, table.options.timeToLive))
}

/** Runs `work` on the mirror's own table, never on a later one of the same name. */
export function withMirroredTable<T>(
  { catalog, database }: EngineContext,
  { tableId, tableName, name }: Mirror,
  work: (storage: RowStorage) => Promise<T | Stale>,
): Promise<T> {
  if (tableName === null) return Promise.reject(tableNotFound(name))
  let reloaded = false
  return catalog.withTable(tableName, database, async (storage) => {
    if (storage.table.id === tableId) return work(storage)
    if (reloaded) throw tableNotFound(tableName)
    reloaded = true
    return STALE
  })
}

/** An error as status and logs show it. Only our own messages are known to hold no row values. */
export function toRecordedError(error: unknown, at: number): RecordedError {
  return error instanceof CellstoreError
    ? { code: error.code, message: error.message, at }
    : { code: 'UNEXPECTED', message: `An unexpected ${(error as Error).name} was thrown. Please report it.`, at }
}
