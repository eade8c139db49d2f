import { refTo, type TableRef } from '../../engine/rows/access.js'
import { runPaced, scanPages } from '../../engine/rows/bulk.js'
import { decodePosition, encodePosition, streamName } from '../../engine/stream/position.js'
import { readStream, seekStream } from '../../engine/stream/read.js'
import { checkName } from '../../model/arguments.js'
import { type Change, checkVersion } from '../../model/change.js'
import { hasCode } from '../../model/errors.js'
import { checkKey, type Key, type KeyColumn } from '../../model/keys.js'
import { ALL_VERSIONS } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import { checkValue } from '../../model/values.js'
import type { Run } from './run.js'
import {
  type Refusal,
  type Replay,
  removesVersion,
  type ShardPage,
  type Side,
  type SideStream,
  type Stretch,
  type WholeRow,
} from './side.js'

const WHOLE = { versions: ALL_VERSIONS }
const PAGE_CHANGES = 1000
const ROW_FAULTS = ['INVALID_ARGUMENT', 'INVALID_KEY', 'INVALID_NAME', 'INVALID_VALUE', 'LIMIT_EXCEEDED'] as const

/** A table of this store. It is written under the lease that `table` has. */
export class LocalTable implements Side {
  readonly picksVersions = false
  readonly stream: SideStream
  readonly #run: Run
  readonly #table: Table
  readonly #ref: TableRef

  constructor(run: Run, table: Table) {
    this.#run = run
    this.#table = table
    this.#ref = refTo(table)
    this.stream = localStream(run, table.name)
  }

  now(): number {
    return this.#run.engine.clock.estimate()
  }

  async *scan({ from, to }: Stretch): AsyncGenerator<WholeRow[], void, undefined> {
    const run = this.#run
    const range = { lower: from && { values: from, inclusive: true }, upper: to && { values: to, inclusive: false } }
    const request = { range, order: this.#table.key, query: WHOLE, limit: Number.POSITIVE_INFINITY }
    yield* scanPages({ scan: (...page) => run.patiently(() => run.engine.rows.scan(...page)) }, this.#ref, request)
  }

  get(keys: readonly Key[]): Promise<(WholeRow | undefined)[]> {
    const { rows } = this.#run.engine
    return this.#run.patiently(async () => {
      const results = await runPaced(keys, (key) => rows.get(this.#ref, key, WHOLE))
      return results.map((result) => {
        if (result.ok) return result.value
        throw result.error
      })
    })
  }

  write(changes: readonly Replay[]): Promise<Refusal[]> {
    const { rows } = this.#run.engine
    return this.#run.patiently(async () => {
      const results = await runPaced(changes, (change) => rows.write(this.#ref, this.#restoring(change)))
      return results.flatMap((result, at) => {
        if (result.ok) return []
        if (!hasCode(result.error, ...ROW_FAULTS)) throw result.error
        return { key: (changes[at] as Replay).key, message: result.error.message }
      })
    })
  }

  #restoring(change: Replay): Change {
    const { kind, cells, at } = change
    return { kind, key: checkReplay(this.#table.key, change), cells, restore: { at, lease: this.#table.lease } }
  }
}

/** Refuses what Tablestore can hold and this store cannot, and gives the key. */
export function checkReplay(columns: readonly KeyColumn[], { key, cells }: Replay): Key {
  for (const cell of cells) {
    checkName(cell.column, 'column')
    if (cell.kind !== 'remove') checkVersion(cell.version)
    if (cell.kind === 'set') checkValue(cell.value, cell.column)
  }
  return checkKey(columns, key)
}

/** It has one shard, which never ends. */
function localStream(run: Run, name: string): SideStream {
  const { engine } = run
  return {
    async describe() {
      const table = await run.patiently(() => engine.rows.loadTable(name))
      const id = streamName(table)
      return { id, retentionMs: (table.stream?.retention ?? 0) * 1000, shards: [{ id, parents: [] }] }
    },
    seek: async (_stream, _shard, to) =>
      encodePosition(await run.patiently(() => seekStream(engine, name, to === 'now' ? 'end' : 'start'))),
    async read(position) {
      const from = decodePosition(position)
      const limit = run.pageRows(PAGE_CHANGES)
      const { changes, more } = await run.patiently(() => readStream(engine, name, from, { limit }))
      // Replayed together with the writes around it, a version's removal can lose or uncover an older version.
      const alone = changes.map(removesVersion)
      const pages: ShardPage[] = []
      for (let start = 0, end = 1; end <= changes.length; end++) {
        if (end < changes.length && !alone[end - 1] && !alone[end]) continue
        const next = encodePosition({ ...from, offset: from.offset + end })
        pages.push({ changes: changes.slice(start, end), next, more: more || end < changes.length })
        start = end
      }
      return pages.length > 0 ? pages : [{ changes, next: position, more }]
    },
  }
}
