import { type Document, toDocument, toTombstone } from '../../elasticsearch/document.js'
import type { Key } from '../../model/keys.js'
import { expiryCutoff } from '../../model/retention.js'
import { bytesBeside, LOAD_NEWEST, readRow, type StoredRow } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import type { Mirror } from '../../postgres/mirror/mirrors.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { STALE, type Stale } from '../catalog/catalog.js'
import type { EngineContext } from '../context.js'
import { fetchRows } from '../rows/fetch.js'
import { withMirroredTable } from './context.js'

/** A chunk is one read and one bulk request. Its first is small, and then its size follows that of the rows. */
const FIRST_CHUNK_ROWS = 100
const MAX_CHUNK_ROWS = 2000
const CHUNK_BYTES = 4 * 1024 * 1024

/** Some keys, each with the document that the index should hold for it. */
export interface Chunk {
  readonly keys: readonly Key[]
  readonly documents: readonly Document[]
  readonly bytes: number
}

/** Reads a table's rows as one mirror's documents, a bounded chunk at a time. */
export class DocumentReader {
  readonly #context: EngineContext
  readonly #mirror: Mirror
  #chunkRows = FIRST_CHUNK_ROWS

  constructor(context: EngineContext, mirror: Mirror) {
    this.#context = context
    this.#mirror = mirror
  }

  /** The documents for these keys, in their order. A key with no row gets a tombstone. */
  async *byKey(keys: readonly Key[]): AsyncGenerator<Chunk> {
    for (let at = 0; at < keys.length; ) {
      const wanted = keys.slice(at, at + this.#chunkRows)
      const chunk = await withMirroredTable(this.#context, this.#mirror, (storage) => this.#fetch(storage, wanted))
      at += chunk.keys.length
      yield chunk
    }
  }

  /** The documents of the rows after a key, in the table's order, less those that the index's TTL has removed. */
  async *inOrder(after: Key | undefined): AsyncGenerator<Chunk> {
    for (let last = after; ; ) {
      const chunk = await withMirroredTable(this.#context, this.#mirror, (storage) => this.#scan(storage, last))
      if (chunk.keys.length === 0) return
      last = chunk.keys.at(-1)
      yield chunk
    }
  }

  async #fetch(storage: RowStorage, keys: readonly Key[]): Promise<Chunk | Stale> {
    const { database, clock } = this.#context
    const fetched = await fetchRows({ session: database, storage, clock }, keys, LOAD_NEWEST)
    return fetched === STALE ? STALE : this.#toChunk(storage.table, keys, fetched.rows, fetched.now)
  }

  async #scan(storage: RowStorage, after: Key | undefined): Promise<Chunk | Stale> {
    const { database, clock } = this.#context
    const range = { lower: after && { values: after, inclusive: false } }
    const heads = await storage.scan(database, storage.table.key, range, this.#mirror.cutoff, this.#chunkRows)
    if (heads.revision !== storage.table.revision) return STALE
    const keys = heads.rows.map(({ key }) => key)
    return heads.rows.some((head) => bytesBeside(head, LOAD_NEWEST) > 0)
      ? this.#fetch(storage, keys)
      : this.#toChunk(storage.table, keys, heads.rows, clock.observe(heads))
  }

  /** Takes as many of the rows as fit one request, and always the first. */
  #toChunk(table: Table, keys: readonly Key[], rows: readonly (StoredRow | undefined)[], now: number): Chunk {
    const documents: Document[] = []
    let bytes = 0
    for (let at = 0; at < rows.length && bytes < 2 * CHUNK_BYTES; at++) {
      const document = this.#toDocument(table, keys[at] as Key, rows[at], now)
      // Measuring also joins the text's many pieces, which the garbage collector would otherwise keep copying.
      bytes += Buffer.byteLength(document.source)
      documents.push(document)
    }
    if (bytes > 0) this.#chunkRows = Math.min(MAX_CHUNK_ROWS, Math.ceil((documents.length * CHUNK_BYTES) / bytes))
    return { keys: keys.slice(0, documents.length), documents, bytes }
  }

  /** What has expired is left out, but its version is noted: raising the table's TTL makes it readable again (R5). */
  #toDocument(table: Table, key: Key, stored: StoredRow | undefined, now: number): Document {
    if (!stored || stored.version < this.#mirror.cutoff) return toTombstone(key, now)
    const row = readRow(stored, {}, table, now)
    if (!row) return toTombstone(key, now, stored.version)
    if (row.cells.length === stored.columns.length) return toDocument(this.#mirror.layout, table.key, row)
    const cutoff = expiryCutoff(now, table.options.timeToLive)
    const hidden = stored.columns.reduce(
      (newest, { version }) => (version < cutoff ? Math.max(newest, version) : newest),
      0,
    )
    return toDocument(this.#mirror.layout, table.key, row, hidden)
  }
}
