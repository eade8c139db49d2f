import { isDeepStrictEqual } from 'node:util'
import type { DocumentSource } from '../../elasticsearch/document.js'
import { readDocuments } from '../../elasticsearch/mirror/bulk.js'
import { refreshIndex } from '../../elasticsearch/mirror/indexes.js'
import { findable, findDocuments } from '../../elasticsearch/mirror/queries.js'
import { type Key, keyFromTexts, keyId } from '../../model/keys.js'
import type { Table } from '../../model/table.js'
import type { Mirror } from '../../postgres/mirror/mirrors.js'
import { enqueue } from '../../postgres/mirror/outbox.js'
import { minVersionOf, type Waiter } from './context.js'
import { type Chunk, DocumentReader } from './documents.js'
import type { Feeder } from './feeder.js'

const DOCUMENTS_PER_PAGE = 1000
const EXAMPLES = 20

/** `missing`: only the table has the row; `extra`: only the index has it; `different`: they disagree about it. */
export type DifferenceKind = 'missing' | 'extra' | 'different'

export interface Verification extends Record<DifferenceKind, number> {
  readonly table: Table
  /** The table's rows that the index should hold. */
  rows: number
  repaired: number
  readonly examples: { readonly key: Key; readonly kind: DifferenceKind }[]
}

interface Difference {
  readonly key: Key
  readonly kind: DifferenceKind
  /** The row's document, or `undefined` if the index should have none to find. */
  readonly wanted: DocumentSource | undefined
}

/** Compares an index with its table, a chunk at a time, while writes go on. */
export class Verifier {
  readonly #feeder: Feeder
  readonly #mirror: Mirror
  readonly #waiter: Waiter
  readonly #repair: boolean
  readonly #report: Verification
  readonly #reader: DocumentReader

  constructor(feeder: Feeder, mirror: Mirror, table: Table, repair: boolean, waiter: Waiter) {
    this.#feeder = feeder
    this.#mirror = mirror
    this.#waiter = waiter
    this.#repair = repair
    this.#report = { table, rows: 0, missing: 0, extra: 0, different: 0, repaired: 0, examples: [] }
    this.#reader = new DocumentReader(feeder.context, mirror)
  }

  async run(): Promise<Verification> {
    const { client } = this.#feeder.context
    const { name } = this.#mirror
    for await (const chunk of this.#reader.inOrder(undefined)) {
      if (this.#waiter.settled) break
      const { differences, rows } = await this.#compare(chunk)
      this.#report.rows += rows
      await this.#confirm(differences.filter(({ kind }) => kind !== 'extra'))
    }
    // Only the index can name the rows that the table lacks.
    for (let after: string | undefined; !this.#waiter.settled; ) {
      const query = findable(this.#minVersion())
      const found = await findDocuments(client, name, { query, after, limit: DOCUMENTS_PER_PAGE })
      if (found.length === 0) break
      after = found.at(-1)?.key
      const differences = await this.#compareKeys(found.map(({ row }) => keyFromTexts(this.#report.table.key, row.key)))
      await this.#confirm(differences.filter(({ kind }) => kind === 'extra'))
    }
    if (this.#repair) await refreshIndex(client, name)
    return this.#report
  }

  /** A difference counts only if it outlasts a catch-up while its row stays the same; any other was a write in flight. */
  async #confirm(suspects: readonly Difference[]): Promise<void> {
    const differences = await this.#lasting(suspects)
    for (const { key, kind } of differences) {
      this.#report[kind]++
      if (this.#report.examples.length < EXAMPLES) this.#report.examples.push({ key, kind })
    }
    if (!this.#repair || differences.length === 0) return
    const keys = differences.map(({ key }) => key)
    await enqueue(this.#feeder.context.database, this.#mirror.id, keys)
    this.#report.repaired += differences.length - (await this.#lasting(differences)).length
  }

  async #lasting(suspects: readonly Difference[]): Promise<Difference[]> {
    if (suspects.length === 0) return []
    await this.#feeder.catchUp(this.#mirror, this.#waiter)
    const before = new Map(suspects.map((suspect) => [keyId(suspect.key), suspect]))
    const again = await this.#compareKeys(suspects.map(({ key }) => key))
    return again.filter((difference) => isDeepStrictEqual(difference, before.get(keyId(difference.key))))
  }

  async #compareKeys(keys: readonly Key[]): Promise<Difference[]> {
    const differences: Difference[] = []
    for await (const chunk of this.#reader.byKey(keys)) differences.push(...(await this.#compare(chunk)).differences)
    return differences
  }

  async #compare({ keys, documents }: Chunk): Promise<{ differences: Difference[]; rows: number }> {
    const ids = documents.map(({ id }) => id)
    const stored = await readDocuments(this.#feeder.context.client, this.#mirror.name, ids)
    const minVersion = this.#minVersion()
    // A sweep changes `hidden` and nothing that a search sees.
    const visible = (source: DocumentSource | undefined): DocumentSource | undefined =>
      source && !source.deleted && source.newest >= minVersion ? { ...source, hidden: undefined } : undefined
    const differences: Difference[] = []
    let rows = 0
    for (const [at, key] of keys.entries()) {
      const wanted = visible(JSON.parse(documents[at]?.source as string))
      const found = visible(stored[at]?._source as DocumentSource | undefined)
      if (wanted) rows++
      if (!isDeepStrictEqual(wanted, found))
        differences.push({ key, wanted, kind: !found ? 'missing' : wanted ? 'different' : 'extra' })
    }
    return { differences, rows }
  }

  #minVersion(): number {
    return minVersionOf(this.#mirror, this.#report.table, this.#feeder.context.clock.estimate())
  }
}
