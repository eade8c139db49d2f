import { listIndexes } from '../../elasticsearch/mirror/indexes.js'
import { type Marker, readMarker } from '../../elasticsearch/mirror/marker.js'
import { isLive, type Mirror, readMirror, readMirrors } from '../../postgres/mirror/mirrors.js'
import type { MirrorContext } from './context.js'
import { replaceMirror } from './reconcile.js'

/**
 * How an index in the engine stands to the catalog. `copied`: the catalog came from a dump or a template, so the index
 * is the original's. `ahead`: Postgres was restored to an earlier time, or a copy of it writes there too. `behind`: the
 * engine has lost writes. `gone`: it has lost the index.
 */
export type Soundness = 'sound' | 'copied' | 'ahead' | 'behind' | 'gone'

/** Whether the engine's indexes are the ones that the catalog describes. */
export interface SearchIndexCheck {
  /** Whether any index shows this database to be restored, or a copy of another. */
  readonly restored: boolean
  /** One entry for each index in the engine, so two for a search index that is being rebuilt. */
  readonly indexes: readonly {
    readonly table: string
    readonly index: string
    readonly engineIndex: string
    readonly state: Soundness
  }[]
  /** Indexes named after this schema that the catalog does not know: another database's, or left by a restore. */
  readonly strays: readonly string[]
}

/**
 * The index's marker, if it holds just the batches that the catalog says it does. If not, it is replaced.
 * @param mirror As it was read before this call.
 */
export async function soundMarker(context: MirrorContext, mirror: Mirror): Promise<Marker | undefined> {
  const { state, marker } = await examine(context, mirror)
  if (state === 'sound') return marker
  if (!state) return undefined
  const lost = state === 'gone' || state === 'behind'
  if (lost)
    context.logger.warn({ table: mirror.tableName }, 'A search index is gone or has lost writes, and will be rebuilt.')
  await replaceMirror(context, mirror.id, lost ? 'retired' : 'abandoned')
  return undefined
}

/** Whether the last batch to write to an index is one that this catalog never began. */
export function isForeign({ batch, token }: Marker, { acknowledged, tokens }: Mirror): boolean {
  return batch > acknowledged && !tokens.includes(token as string)
}

/** Compares every index with the catalog, and changes nothing. */
export async function checkIndexes(context: MirrorContext): Promise<SearchIndexCheck> {
  const { catalog, client, database } = context
  const mirrors = await readMirrors(database)
  const tables = await catalog.list()
  const indexes: SearchIndexCheck['indexes'][number][] = []
  for (const mirror of mirrors.filter(({ phase }) => phase === 'building' || phase === 'serving')) {
    const table = tables.find(({ id }) => id === mirror.tableId)
    const index = table?.searchIndexes.find(({ id }) => id === mirror.indexId)
    const { state } = await examine(context, mirror)
    if (table && index && state) indexes.push({ table: table.name, index: index.name, engineIndex: mirror.name, state })
  }
  const names = await listIndexes(client, database.schemaName)
  // Read on both sides of the listing, so that an index made or deleted meanwhile is no stray.
  const known = new Set([...mirrors, ...(await readMirrors(database))].map(({ name }) => name))
  return {
    restored: indexes.some(({ state }) => state === 'copied' || state === 'ahead'),
    indexes,
    strays: names.filter((name) => !known.has(name)),
  }
}

/** There is no `state` if the mirror has ended since it was read, which explains any difference. */
async function examine(
  { client, database }: MirrorContext,
  mirror: Mirror,
): Promise<{ state?: Soundness; marker?: Marker }> {
  if (!mirror.atHome) return { state: 'copied' }
  const marker = await readMarker(client, mirror.name)
  if (marker && marker.batch >= mirror.acknowledged && !isForeign(marker, mirror)) return { state: 'sound', marker }
  const current = await readMirror(database, mirror.id)
  if (!current || !isLive(current)) return {}
  if (!marker) return { state: 'gone' }
  if (marker.batch < mirror.acknowledged) return { state: 'behind' }
  return { state: isForeign(marker, current) ? 'ahead' : 'sound', marker }
}
