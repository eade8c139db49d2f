import { readMarker } from '../../elasticsearch/mirror/bulk.js'
import { listIndexes } from '../../elasticsearch/mirror/indexes.js'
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
 * Whether the index holds just the batches that the catalog says it does. If not, it is replaced.
 * @param mirror As it was read before this call.
 */
export async function isSound(context: MirrorContext, mirror: Mirror): Promise<boolean> {
  const state = await examine(context, mirror)
  if (state === 'sound' || !state) return state === 'sound'
  const lost = state === 'gone' || state === 'behind'
  if (lost)
    context.logger.warn({ table: mirror.tableName }, 'A search index is gone or has lost writes, and will be rebuilt.')
  await replaceMirror(context, mirror.id, lost ? 'retired' : 'abandoned')
  return false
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
    const state = await examine(context, mirror)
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

/** `undefined` if the mirror has ended since it was read, which explains any difference. */
async function examine({ client, database }: MirrorContext, mirror: Mirror): Promise<Soundness | undefined> {
  if (!mirror.atHome) return 'copied'
  const held = await readMarker(client, mirror.name)
  if (held !== undefined && held >= mirror.acknowledged && held <= mirror.issued) return 'sound'
  const current = await readMirror(database, mirror.id)
  if (!current || !isLive(current)) return undefined
  if (held === undefined) return 'gone'
  return held < mirror.acknowledged ? 'behind' : held > current.issued ? 'ahead' : 'sound'
}
