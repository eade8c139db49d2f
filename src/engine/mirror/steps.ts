import { readMarker } from '../../elasticsearch/mirror/bulk.js'
import { createIndex, deleteIndex, refreshIndex, startRefreshing } from '../../elasticsearch/mirror/indexes.js'
import { type Key, keyFromTexts, keyId } from '../../model/keys.js'
import {
  claimMirror,
  deleteMirror,
  isLive,
  lockMirrors,
  type Mirror,
  readMirror,
  readMirrors,
  releaseMirror,
  setPhase,
} from '../../postgres/mirror/mirrors.js'
import { acknowledge, type Entries, type Progress, readEntries } from '../../postgres/mirror/outbox.js'
import { countRejections } from '../../postgres/mirror/rejected.js'
import { Batch } from './batch.js'
import { type MirrorContext, withMirroredTable } from './context.js'
import { DocumentReader } from './documents.js'
import { refeed, replaceMirror, stopFeeding } from './reconcile.js'

/** How long others leave a mirror to a worker that has gone quiet. A step is meant to take a fraction of it. */
const LEASE_MS = 10_000
const KEYS_PER_STEP = 20_000
const COPY_MS_PER_STEP = 2000

export interface Step {
  /** `idle`: it serves, and nothing waited; `busy`: another worker has it; `ended`: it will never serve again. */
  readonly state: 'worked' | 'idle' | 'busy' | 'ended'
  /** How many rows were written to the index. */
  readonly rows: number
}

const BUSY: Step = { state: 'busy', rows: 0 }
const ENDED: Step = { state: 'ended', rows: 0 }

/** Does the next short piece of whatever a mirror needs. It can be killed anywhere, and run by several processes. */
export async function takeStep(context: MirrorContext, id: number): Promise<Step> {
  const mirror = await readMirror(context.database, id)
  if (!mirror) return ENDED
  if (mirror.phase !== 'abandoned' && (!mirror.atHome || (isLive(mirror) && mirror.tableName === null))) {
    await replaceMirror(context, id, 'retired')
    return ENDED
  }
  if (!isLive(mirror)) return remove(context, mirror)
  if (mirror.leasedUntil > mirror.readAt) return BUSY
  return mirror.phase === 'planned' ? create(context, mirror) : feed(context, mirror)
}

/**
 * Whether the index holds just the batches that the catalog says it does. If not, it is replaced: the index is gone or
 * was restored from a snapshot, or else it is ahead, because Postgres was restored or a copy of it writes there too.
 * @param mirror As it was read before this call.
 */
export async function isSound(context: MirrorContext, mirror: Mirror): Promise<boolean> {
  const held = await readMarker(context.client, mirror.name)
  if (held !== undefined && held >= mirror.acknowledged && held <= mirror.issued) return true
  const current = await readMirror(context.database, mirror.id)
  if (!current || !isLive(current)) return false
  if (held === undefined || held < mirror.acknowledged) {
    context.logger.warn({ table: mirror.tableName }, 'A search index is gone or has lost writes, and will be rebuilt.')
    await replaceMirror(context, mirror.id, 'retired')
    return false
  }
  if (held > current.issued) await replaceMirror(context, mirror.id, 'abandoned')
  return held <= current.issued
}

async function create(context: MirrorContext, mirror: Mirror): Promise<Step> {
  const { client, database } = context
  return withLease(context, mirror, async (issued) => {
    await createIndex(client, mirror.name, mirror.layout)
    // From this commit on every write feeds the mirror, and every earlier one has committed, for the copy to find.
    await refeed(context, mirror, (session) => setPhase(session, mirror.id, 'planned', 'building'))
    await releaseMirror(database, mirror.id, issued)
    const current = await readMirror(database, mirror.id)
    if (current && isLive(current)) return { state: 'worked', rows: 0 }
    // It was ended meanwhile, perhaps by someone who found no index to delete yet.
    await deleteIndex(client, mirror.name)
    return ENDED
  })
}

/**
 * The order is what keeps an older state of a row from landing last: entries, then the batch's number, then rows.
 * A row that changes after it is read here leaves a new entry, and whoever reads that takes a higher number.
 */
async function feed(context: MirrorContext, mirror: Mirror): Promise<Step> {
  const { database } = context
  const entries = await readEntries(database, mirror.id, KEYS_PER_STEP)
  if (entries.ids.length === 0 && mirror.phase === 'serving') return { state: 'idle', rows: 0 }
  const [sound, rejections] = await Promise.all([isSound(context, mirror), countRejections(database, mirror.id)])
  if (!sound) return ENDED
  return withLease(context, mirror, async (issued) => {
    const batch = new Batch(context, mirror, issued, rejections > 0)
    const copy = await fill(context, mirror, batch, entries).finally(() => batch.settle())
    if (batch.overtaken && (await readMirror(database, mirror.id))?.issued === issued) {
      // No other worker of this store has taken a number since, so another store wrote that one.
      await replaceMirror(context, mirror.id, 'abandoned')
      return ENDED
    }
    await acknowledge(database, mirror.id, { issued, entryIds: entries.ids, copy })
    if (mirror.phase === 'building' && (mirror.copied || copy?.ended) && entries.all) await promote(context, mirror)
    return { state: 'worked', rows: entries.keys.length + (copy ? copy.rows - mirror.copiedRows : 0) }
  })
}

/** Writes the rows that have changed and, during a build, the next stretch of the table. */
async function fill(context: MirrorContext, mirror: Mirror, batch: Batch, entries: Entries): Promise<Progress['copy']> {
  const reader = new DocumentReader(context, mirror)
  const columns = await withMirroredTable(context, mirror, async ({ table }) => table.key)
  for await (const chunk of reader.byKey(entries.keys.map((texts) => keyFromTexts(columns, texts))))
    await batch.add(chunk)

  const copy = mirror.copied ? undefined : { rows: mirror.copiedRows, through: mirror.copiedThrough, ended: true }
  if (copy) {
    const until = Date.now() + COPY_MS_PER_STEP
    const after = copy.through === null ? undefined : keyFromTexts(columns, JSON.parse(copy.through))
    for await (const chunk of reader.inOrder(after)) {
      await batch.add(chunk)
      copy.rows += chunk.keys.length
      copy.through = keyId(chunk.keys.at(-1) as Key)
      copy.ended = Date.now() < until
      if (!copy.ended) break
    }
  }
  await batch.finish()
  return copy
}

/** Lets a built mirror take over from the one that serves, in one commit. */
async function promote({ client, database }: MirrorContext, { id, name, tableId, indexId }: Mirror): Promise<void> {
  await startRefreshing(client, name)
  await refreshIndex(client, name)
  await database.transaction(async (session) => {
    await lockMirrors(session)
    if (!(await setPhase(session, id, 'building', 'serving'))) return
    for (const other of await readMirrors(session, { tableId })) {
      if (other.indexId === indexId && other.id !== id) await setPhase(session, other.id, 'serving', 'retired')
    }
  })
}

async function remove(context: MirrorContext, mirror: Mirror): Promise<Step> {
  const { client, database } = context
  await stopFeeding(context, mirror)
  // An index that is ahead of this catalog is some other store's to delete.
  if (mirror.phase === 'retired' && ((await readMarker(client, mirror.name).catch(() => 0)) ?? 0) <= mirror.issued)
    await deleteIndex(client, mirror.name)
  await deleteMirror(database, mirror.id)
  return ENDED
}

/** `work` gives the lease back if it succeeds; if it fails, that is done here, so that a retry need not wait. */
async function withLease(
  { database }: MirrorContext,
  { id }: Mirror,
  work: (issued: number) => Promise<Step>,
): Promise<Step> {
  const issued = await claimMirror(database, id, LEASE_MS)
  if (issued === undefined) return BUSY
  try {
    return await work(issued)
  } catch (error) {
    // If Postgres is what failed, the lease runs out by itself.
    await releaseMirror(database, id, issued).catch(() => {})
    throw error
  }
}
