import { randomBytes } from 'node:crypto'
import { isBrokenIndex } from '../../elasticsearch/client-errors.js'
import { createIndex, deleteIndex, refreshIndex, startRefreshing } from '../../elasticsearch/mirror/indexes.js'
import { readMarker, replaceMarker } from '../../elasticsearch/mirror/marker.js'
import { type Key, keyFromTexts, keyId } from '../../model/keys.js'
import {
  type ClaimTerms,
  claimMirror,
  deleteMirror,
  isLive,
  liveClaims,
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
import { isForeign, soundMarker } from './soundness.js'

/** How long others leave a mirror to a worker that has gone quiet. A step is meant to take a fraction of it. */
const LEASE_MS = 10_000
const KEYS_PER_STEP = 20_000
/** A step spends about this long on changes, and as long on a build's copy, so that large rows cannot outlast its lease. */
const WORK_MS = 2000
/** How many of the latest batches may yet replace the index's marker, and be known as this store's. */
const TOKENS_KEPT = 16

export interface Step {
  /** `idle`: it serves, and nothing waited; `busy`: another worker has it; `ended`: it will never serve again. */
  readonly state: 'worked' | 'idle' | 'busy' | 'ended'
  /** How many rows were written to the index. */
  readonly rows: number
}

const IDLE: Step = { state: 'idle', rows: 0 }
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
  try {
    return await (mirror.phase === 'planned' ? create(context, mirror) : feed(context, mirror))
  } catch (error) {
    // An index that is deleted under a request can fail it in any way.
    const current = await readMirror(context.database, id).catch(() => mirror)
    if (current && isLive(current)) throw error
    return ENDED
  }
}

async function create(context: MirrorContext, mirror: Mirror): Promise<Step> {
  const { client, database } = context
  return withLease(context, mirror, {}, async (issued) => {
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
  const { client, database } = context
  const claims = liveClaims(mirror)
  const entries = await readEntries(database, mirror.id, KEYS_PER_STEP, claims)
  const [first, last] = [entries.list[0]?.id, entries.list.at(-1)?.id]
  const serving = mirror.phase === 'serving'
  if (!first && serving) return claims.length > 0 ? BUSY : IDLE
  const [marker, rejections] = await Promise.all([soundMarker(context, mirror), countRejections(database, mirror.id)])
  if (!marker) return ENDED
  // While more is waiting, other workers may take that.
  const stretch = serving && !entries.all && first && last ? { first, last } : undefined
  const token = randomBytes(9).toString('base64url')
  const tokens = [
    ...mirror.tokens.filter((known, at) => known === marker.token || mirror.tokens.length - at < TOKENS_KEPT),
    token,
  ]
  return withLease(context, mirror, { stretch, tokens }, async (issued) => {
    // Before any row. Of a database and its copy, only one can replace the marker, and the other then finds it foreign.
    if (!(await replaceMarker(client, mirror.name, marker, { batch: issued, token }))) {
      await releaseMirror(database, mirror.id, issued)
      return BUSY
    }
    const batch = new Batch(context, mirror, issued, rejections > 0)
    const { changed, copy } = await fill(context, mirror, batch, entries).finally(() => batch.settle())
    const entryIds = entries.list.filter(({ keysThrough }) => keysThrough <= changed).map(({ id }) => id)
    await acknowledge(database, mirror.id, { issued, entryIds, copy })
    const caughtUp = entries.all && changed === entries.keys.length
    if (!serving && (mirror.copied || copy?.ended) && caughtUp) await promote(context, mirror)
    return { state: 'worked', rows: changed + (copy ? copy.rows - mirror.copiedRows : 0) }
  })
}

/** Writes the first `changed` of the entries' keys and, during a build, the next stretch of the table. */
async function fill(
  context: MirrorContext,
  mirror: Mirror,
  batch: Batch,
  entries: Entries,
): Promise<{ changed: number; copy: Progress['copy'] }> {
  const reader = new DocumentReader(context, mirror)
  const columns = await withMirroredTable(context, mirror, async ({ table }) => table.key)
  let changed = 0
  let until = Date.now() + WORK_MS
  for await (const chunk of reader.byKey(entries.keys.map((texts) => keyFromTexts(columns, texts)))) {
    await batch.add(chunk)
    changed += chunk.keys.length
    if (Date.now() > until && entries.list.some(({ keysThrough }) => keysThrough <= changed)) break
  }

  const copy = mirror.copied ? undefined : { rows: mirror.copiedRows, through: mirror.copiedThrough, ended: true }
  if (copy) {
    until = Date.now() + WORK_MS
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
  return { changed, copy }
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
  if (mirror.phase === 'retired') {
    const marker = await readMarker(client, mirror.name).catch((error) =>
      isBrokenIndex(error) ? undefined : Promise.reject(error),
    )
    // An index that another store has written to is that one's to delete.
    if (!marker || !isForeign(marker, mirror)) await deleteIndex(client, mirror.name)
  }
  await deleteMirror(database, mirror.id)
  return ENDED
}

/** `work` gives the lease back if it succeeds; if it fails, that is done here, so that a retry need not wait. */
async function withLease(
  { database }: MirrorContext,
  mirror: Mirror,
  terms: ClaimTerms,
  work: (issued: number) => Promise<Step>,
): Promise<Step> {
  const issued = await claimMirror(database, mirror, LEASE_MS, terms)
  if (issued === undefined) return BUSY
  try {
    return await work(issued)
  } catch (error) {
    // If Postgres is what failed, the lease runs out by itself.
    await releaseMirror(database, mirror.id, issued).catch(() => {})
    throw error
  }
}
