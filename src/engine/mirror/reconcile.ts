import { isDeepStrictEqual } from 'node:util'
import { newIndexName } from '../../elasticsearch/mirror/indexes.js'
import { quote } from '../../model/arguments.js'
import { fail, hasCode } from '../../model/errors.js'
import { indexCutoff, startOfUtcDay } from '../../model/retention.js'
import type { StoredSearchIndex, Table } from '../../model/table.js'
import { readTables } from '../../postgres/catalog/entries.js'
import type { Session } from '../../postgres/database.js'
import {
  insertMirror,
  isFed,
  isLive,
  lockMirrors,
  type Mirror,
  type NewMirror,
  readMirrors,
  setPhase,
  updateMirrorIds,
} from '../../postgres/mirror/mirrors.js'
import { discardEntries, estimateRows, measureBacklog } from '../../postgres/mirror/outbox.js'
import type { EngineContext } from '../context.js'
import type { CatalogContext } from './context.js'

/** Past this many waiting changes, and twice the table's rows, a rebuild is cheaper than the backlog. */
const MAX_BACKLOG = 1_000_000
const DISCARDED_PER_STATEMENT = 5000
/** How long background work waits for a table's fence before it reports that it cannot get it. */
const FENCE_TIMEOUT_MS = 5000

export type Ending = 'retired' | 'abandoned'

/** What the definitions alone would not call for. */
export interface Demands {
  /** Mirrors to end, and how. Those that are still wanted get a successor. */
  readonly end?: (mirror: Mirror) => Ending | undefined
  /** A search index to build again, while its mirror goes on serving. */
  readonly rebuild?: { readonly tableId: number; readonly indexId: number }
}

interface Plan {
  readonly end: { readonly mirror: Mirror; readonly as: Ending }[]
  readonly add: NewMirror[]
}

/**
 * Makes the catalog of mirrors follow the tables' search indexes, and returns it. It asks nothing of the engine:
 * what it plans or ends here is created or deleted there by whoever next feeds that mirror.
 */
export async function reconcile(context: EngineContext, demands: Demands = {}): Promise<Mirror[]> {
  const { database } = context
  const seen = await planFor(context, database, demands)
  if (seen.plan.end.length + seen.plan.add.length === 0) return seen.mirrors
  return database.transaction(async (session) => {
    await lockMirrors(session)
    const { plan } = await planFor(context, session, demands)
    for (const { mirror, as } of plan.end) await setPhase(session, mirror.id, mirror.phase, as)
    for (const mirror of plan.add) await insertMirror(session, mirror)
    for (const { mirror } of plan.end.filter(({ as }) => as === 'abandoned')) {
      context.logger.warn(
        { table: mirror.tableName, engineIndex: mirror.name },
        'A search index is being rebuilt under a new name. The old one is left in the engine: delete it, unless another store uses it.',
      )
    }
    return readMirrors(session)
  })
}

/** Ends one mirror, and plans its successor. */
export async function replaceMirror(context: EngineContext, id: number, as: Ending): Promise<void> {
  await reconcile(context, { end: (mirror) => (mirror.id === id ? as : undefined) })
}

/** The mirror that answers an index's searches, and the one being built to replace it. */
export function mirrorsOf(
  mirrors: readonly Mirror[],
  table: Table,
  index: StoredSearchIndex,
): { serving: Mirror | undefined; next: Mirror | undefined } {
  const own = mirrors.filter((mirror) => belongsTo(mirror, table, index) && isLive(mirror) && mirror.atHome)
  return {
    serving: own.find(({ phase }) => phase === 'serving'),
    next: own.find(({ phase }) => phase !== 'serving'),
  }
}

/** Whether a mirror is what its index calls for. A cutoff above today's means that the TTL was raised (R11). */
export function isCurrent(mirror: Mirror, index: StoredSearchIndex, now: number): boolean {
  return mirror.cutoff <= indexCutoff(now, index.timeToLive) && isDeepStrictEqual(mirror.layout, index.layout)
}

/** Changes which mirrors a table's writes feed, while none is in flight. `change` runs first, in that transaction. */
export async function refeed(
  { admin }: CatalogContext,
  { tableId, tableName }: Mirror,
  change?: (session: Session) => Promise<unknown>,
): Promise<void> {
  if (tableName === null) return
  try {
    await admin.fenced(tableName, { timeoutMs: FENCE_TIMEOUT_MS }, async (session, table) => {
      if (table.id !== tableId) return
      await change?.(session)
      await updateMirrorIds(session, tableId)
    })
  } catch (error) {
    if (hasCode(error, 'TIMEOUT')) {
      const message = `A long transaction on table ${quote(tableName)} holds up a change to its search indexes.`
      fail('TIMEOUT', message, { reason: 'fence', table: tableName })
    }
    if (!hasCode(error, 'TABLE_NOT_FOUND')) throw error
  }
}

/** Throws any error but that of a {@link refeed} which a long transaction held up, and which can be tried again. */
export function unlessHeldUp(error: unknown): undefined {
  if (!hasCode(error, 'TIMEOUT') || error.details.reason !== 'fence') throw error
}

/** Stops writes from feeding a mirror that has ended, and deletes what they had left for it. */
export async function stopFeeding(context: CatalogContext, mirror: Mirror): Promise<void> {
  if (await isFed(context.database, mirror)) await refeed(context, mirror)
  while (await discardEntries(context.database, mirror.id, DISCARDED_PER_STATEMENT));
}

/** Keeps the outbox bounded, with or without an engine: a mirror too far behind gives way to one not yet fed. */
export async function boundOutbox(context: CatalogContext): Promise<void> {
  const { catalog, database, logger } = context
  if ((await readMirrors(database)).length === 0) return
  for (const mirror of (await reconcile(context)).filter(isLive)) {
    const { changes } = await measureBacklog(database, mirror.id)
    const table = changes > MAX_BACKLOG && mirror.tableName && (await catalog.find(mirror.tableName))
    if (!table || changes <= 2 * (await estimateRows(database, table))) continue
    logger.warn({ table: table.name, changes }, 'A search index has fallen too far behind, and will be rebuilt.')
    await replaceMirror(context, mirror.id, 'retired')
  }
  for (const mirror of await readMirrors(database))
    if (!isLive(mirror)) await stopFeeding(context, mirror).catch(unlessHeldUp)
}

async function planFor(
  { catalog, database }: EngineContext,
  session: Session,
  demands: Demands,
): Promise<{ plan: Plan; mirrors: Mirror[] }> {
  // In this order, so that no mirror is newer than the tables and the time that it is judged by.
  const mirrors = await readMirrors(session)
  const tables = await readTables(session)
  const now = await catalog.now(session)
  const plan: Plan = { end: [], add: [] }
  const kept = new Set<Mirror>()
  const demanded = (mirror: Mirror): Ending | undefined => (mirror.atHome ? demands.end?.(mirror) : 'abandoned')

  for (const table of tables) {
    for (const index of table.searchIndexes) {
      const own = mirrors.filter((mirror) => belongsTo(mirror, table, index) && isLive(mirror))
      const forced = demands.rebuild?.tableId === table.id && demands.rebuild.indexId === index.id
      const fits = (mirror: Mirror): boolean => !forced && isCurrent(mirror, index, now)
      const staying = own.filter((mirror) => !demanded(mirror) && (mirror.phase === 'serving' || fits(mirror)))
      for (const mirror of staying) kept.add(mirror)
      if (staying.some(fits)) continue
      // A successor leaves out what the TTL has removed so far, and no more: a lowered TTL waits for the job.
      const before = own.at(-1) ?? {
        cutoff: indexCutoff(index.createdAt, index.timeToLive),
        trimmedOn: startOfUtcDay(index.createdAt),
      }
      plan.add.push({
        tableId: table.id,
        indexId: index.id,
        name: newIndexName(database.schemaName, table.name, index.name),
        layout: index.layout,
        cutoff: Math.min(before.cutoff, indexCutoff(now, index.timeToLive)),
        trimmedOn: before.trimmedOn,
      })
    }
  }
  for (const mirror of mirrors) {
    const as = demanded(mirror) ?? 'retired'
    if (isLive(mirror) ? !kept.has(mirror) : mirror.phase === 'retired' && as === 'abandoned')
      plan.end.push({ mirror, as })
  }
  return { plan, mirrors }
}

function belongsTo(mirror: Mirror, table: Table, index: StoredSearchIndex): boolean {
  return mirror.tableId === table.id && mirror.indexId === index.id
}
