import { hasCode } from '../../model/errors.js'
import type { Session } from '../../postgres/database.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { dropFormerEntries, givePositions, lockStream, trimEntries } from '../../postgres/stream/upkeep.js'
import { STALE, type Stale } from '../catalog/catalog.js'
import type { EngineContext } from '../context.js'

/** A slice is one short transaction. An entry holds one statement's changes. */
const ENTRIES_PER_SLICE = 2000

/** Gives positions to a slice of the changes that have been committed, and says whether more may be waiting. */
export function sequenceSlice(context: EngineContext, storage: RowStorage): Promise<boolean | Stale> {
  return withStreamLock(
    context,
    storage,
    async (session) => (await givePositions(session, storage.table, ENTRIES_PER_SLICE)) === ENTRIES_PER_SLICE,
  )
}

/**
 * Deletes the changes that have outlived their stream's retention, and those of streams that were turned off, and
 * says how many. It works in short transactions, so it can be killed, repeated and run from several processes.
 * @param signal Ends it after the slice in hand, without an error.
 */
export async function trimStreams(context: EngineContext, signal?: AbortSignal): Promise<number> {
  const { catalog, database } = context
  // Taken once, so that the work is finite under steady writes.
  const now = await catalog.now()
  let total = 0
  for (const { name, lastPartId } of await catalog.list()) {
    try {
      for (let more = lastPartId > 0; more && !signal?.aborted; ) {
        const slice = await catalog.withTable(name, database, (storage) => trimSlice(context, storage, now))
        total += slice.deleted
        more = slice.more
      }
    } catch (error) {
      if (!hasCode(error, 'TABLE_NOT_FOUND')) throw error
    }
  }
  return total
}

async function trimSlice(
  context: EngineContext,
  storage: RowStorage,
  now: number,
): Promise<{ deleted: number; more: boolean } | Stale> {
  const { table } = storage
  const { stream } = table
  const former = await dropFormerEntries(context.database, table, ENTRIES_PER_SLICE)
  if (former > 0 || !stream) return { deleted: former, more: former > 0 }
  return withStreamLock(context, storage, async (session) => {
    // Only a change with a position is ever trimmed, or no reader could tell that it is missing.
    const placed = await givePositions(session, table, ENTRIES_PER_SLICE)
    const deleted = await trimEntries(session, table, now - stream.retention * 1000, ENTRIES_PER_SLICE)
    return { deleted, more: placed === ENTRIES_PER_SLICE || deleted > 0 }
  })
}

function withStreamLock<T>(
  { database }: EngineContext,
  storage: RowStorage,
  work: (session: Session) => Promise<T>,
): Promise<T | Stale> {
  return database.transaction(async (session) => ((await lockStream(session, storage)) ? work(session) : STALE))
}
