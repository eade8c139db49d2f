import { type Document, toTombstone } from '../../elasticsearch/document.js'
import { MAX_REQUEST_BYTES, writeDocuments } from '../../elasticsearch/mirror/bulk.js'
import { fail } from '../../model/errors.js'
import { type Key, keyId } from '../../model/keys.js'
import type { Mirror } from '../../postgres/mirror/mirrors.js'
import { clearRejections, recordRejections } from '../../postgres/mirror/rejected.js'
import type { MirrorContext } from './context.js'
import type { Chunk } from './documents.js'

/** Enough to keep the engine busy while the next chunk is read. */
const REQUESTS_IN_FLIGHT = 3

/** Writes chunks to one index, several at a time, all as the batch with one number. */
export class Batch {
  readonly #context: MirrorContext
  readonly #mirror: Mirror
  readonly #issued: number
  readonly #hasRejections: boolean
  readonly #inFlight = new Set<Promise<void>>()
  #failure: { error: unknown } | undefined

  constructor(context: MirrorContext, mirror: Mirror, issued: number, hasRejections: boolean) {
    this.#context = context
    this.#mirror = mirror
    this.#issued = issued
    this.#hasRejections = hasRejections
  }

  /** Starts to write a chunk, and returns once there is room for another. */
  async add(chunk: Chunk): Promise<void> {
    // Together, very large rows would be more than a small engine takes at once.
    const alone = chunk.bytes > MAX_REQUEST_BYTES / REQUESTS_IN_FLIGHT
    if (alone) await this.settle()
    const request: Promise<void> = this.#write(chunk)
      .catch((error) => {
        this.#failure ??= { error }
      })
      .finally(() => this.#inFlight.delete(request))
    this.#inFlight.add(request)
    if (alone || this.#inFlight.size >= REQUESTS_IN_FLIGHT) await Promise.race(this.#inFlight)
    if (this.#failure) throw this.#failure.error
  }

  /** Returns once the engine holds every chunk. */
  async finish(): Promise<void> {
    await this.settle()
    if (this.#failure) throw this.#failure.error
  }

  /** Returns once no request is in flight, however they ended. */
  async settle(): Promise<void> {
    await Promise.all(this.#inFlight)
  }

  async #write({ keys, documents }: Chunk): Promise<void> {
    const { client, database } = this.#context
    const { id, name } = this.#mirror
    const rejected = await writeDocuments(client, name, this.#issued, documents)
    if (this.#hasRejections) {
      const ids = documents.map((document) => document.id)
      await clearRejections(database, id, this.#issued, ids)
    }
    if (rejected.length === 0) return
    const keysById = new Map(documents.map((document, at) => [document.id, keys[at] as Key]))
    await this.#setAside(rejected.map(({ id, reason }) => ({ id, reason, key: keysById.get(id) as Key })))
  }

  /** The index may hold an earlier state of a rejected row, and a search must not return that. */
  async #setAside(rejected: readonly { id: string; reason: string; key: Key }[]): Promise<void> {
    const { client, clock, database, logger } = this.#context
    const { id: mirrorId, name, tableName } = this.#mirror
    const [issued, now] = [this.#issued, clock.estimate()]
    const tombstones: Document[] = rejected.map(({ key }) => toTombstone(key, now))
    const [refused] = await writeDocuments(client, name, issued, tombstones)
    if (refused) fail('SEARCH_FAILED', `The index takes no documents (${refused.reason}). Rebuild it.`)
    await recordRejections(
      database,
      rejected.map(({ id, reason, key }) => ({
        mirrorId,
        documentId: id,
        key: keyId(key),
        reason,
        issued,
        rejectedAt: now,
      })),
    )
    logger.warn(
      { table: tableName, rows: rejected.length },
      'The search engine rejected rows, so searches miss them. See listRejectedRows.',
    )
  }
}
