import { isMissingIndex } from '../../elasticsearch/client-errors.js'
import { refreshIndex } from '../../elasticsearch/mirror/indexes.js'
import { deleteDocuments, outlived, spentTombstones } from '../../elasticsearch/mirror/queries.js'
import { indexCutoff, SECONDS_PER_DAY, startOfUtcDay } from '../../model/retention.js'
import { isLive, type Mirror, raiseCutoff, readMirrors, recordTrim } from '../../postgres/mirror/mirrors.js'
import { outlastSearchLeases } from '../catalog/search-lease.js'
import type { EngineContext } from '../context.js'
import type { MirrorContext } from '../mirror/context.js'
import { mirrorsOf, reconcile } from '../mirror/reconcile.js'

const DAY_MS = SECONDS_PER_DAY * 1000
const DOCUMENTS_PER_SLICE = 10_000

/** Applies one search index's TTL (R11), to the mirror that serves and to one that is being built. */
export class IndexTrim {
  readonly table: string
  readonly index: string
  readonly cutoff: number
  readonly #context: MirrorContext
  readonly #now: number
  readonly #left: Mirror[]
  #begun = false

  constructor(
    context: MirrorContext,
    names: { table: string; index: string },
    mirrors: Mirror[],
    now: number,
    cutoff: number,
  ) {
    this.table = names.table
    this.index = names.index
    this.cutoff = cutoff
    this.#context = context
    this.#now = now
    this.#left = mirrors
  }

  async slice(): Promise<{ rows: number; tombstones: number; more: boolean }> {
    const { database } = this.#context
    // Searches and drainers obey the cutoff from here on, so the deletes below only free space.
    if (!this.#begun) {
      for (const { id } of this.#left) await raiseCutoff(database, id, this.cutoff)
      await outlastSearchLeases()
    }
    this.#begun = true
    const mirror = this.#left[0] as Mirror
    const { rows, tombstones, more } = await this.#delete(mirror)
    if (!more) await recordTrim(database, (this.#left.shift() as Mirror).id, startOfUtcDay(this.#now))
    const counted = mirror.phase === 'serving'
    return { rows: counted ? rows : 0, tombstones: counted ? tombstones : 0, more: this.#left.length > 0 }
  }

  async #delete({ name, phase }: Mirror): Promise<{ rows: number; tombstones: number; more: boolean }> {
    const { client } = this.#context
    const nothing = { rows: 0, tombstones: 0, more: false }
    if (phase === 'planned') return nothing
    try {
      await refreshIndex(client, name)
      const rows = await deleteDocuments(client, name, outlived(this.cutoff), DOCUMENTS_PER_SLICE)
      if (rows.more) return { ...nothing, rows: rows.deleted, more: true }
      const spent = spentTombstones(this.#now - DAY_MS, this.cutoff)
      const tombstones = await deleteDocuments(client, name, spent, DOCUMENTS_PER_SLICE)
      return { rows: rows.deleted, tombstones: tombstones.deleted, more: tombstones.more }
    } catch (error) {
      // Its successor takes the cutoff over, and never copies those rows.
      if (isMissingIndex(error)) return nothing
      throw error
    }
  }
}

/** The work for each index whose TTL has not been applied on this UTC day, or with `all` for every index. */
export async function indexTrims(context: MirrorContext, all: boolean): Promise<IndexTrim[]> {
  const { catalog } = context
  const mirrors = await reconcile(context)
  const now = await catalog.now()
  return (await catalog.list()).flatMap((table) =>
    table.searchIndexes.flatMap((index) => {
      const own = Object.values(mirrorsOf(mirrors, table, index)).filter((mirror) => mirror !== undefined)
      if (!own.some(({ trimmedOn }) => all || trimmedOn < startOfUtcDay(now))) return []
      const names = { table: table.name, index: index.name }
      return new IndexTrim(context, names, own, now, indexCutoff(now, index.timeToLive))
    }),
  )
}

/** When the first index is next due; `undefined` if there is none. */
export async function nextTrimAt({ database }: EngineContext): Promise<number | undefined> {
  const days = (await readMirrors(database)).filter(isLive).map(({ trimmedOn }) => trimmedOn)
  return days.length > 0 ? Math.min(...days) + DAY_MS : undefined
}
