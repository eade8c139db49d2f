import type { Engine } from '../../engine/engine.js'
import { refTo, type TableRef } from '../../engine/rows/access.js'
import type { CellChange, Change } from '../../model/change.js'
import { CellstoreError, hasCode } from '../../model/errors.js'
import { compareKeys } from '../../model/keys.js'
import { expiryCutoff } from '../../model/retention.js'
import type { Reject } from './options.js'
import type { Entry, Target } from './reader.js'
import type { RejectsFile } from './rejects.js'

/** What an import has done so far. */
export interface Tally {
  imported: number
  rejected: number
  expiredCells: number
  surplusVersions: number
  rejects: Reject[]
}

/** Lines that make one write, or one line that cannot. */
interface Write {
  readonly entries: Entry[]
  outcome: Change | CellstoreError
  characters: number
}

interface Batch {
  readonly writes: readonly Write[]
  readonly characters: number
  /** Each write's failure, if it had one. */
  readonly failures: Promise<unknown[]>
}

/** How much is on its way to Postgres while more of the file is read: enough to keep every connection busy. */
const WINDOW_WRITES = 4096
const WINDOW_CHARACTERS = 16 * 1024 * 1024
const BATCH_WRITES = 512
const JOINED_LINES = 1024
const JOINED_CHARACTERS = 1024 * 1024
const REJECTS_IN_RESULT = 100
/** As milliseconds, these lie in the early 1970s; as seconds, in this century. */
const LIKE_SECONDS = { from: 1e9, to: 4e9 }

/** Writes a file's entries in order, a window at a time, and accounts for every one. */
export class Loader {
  readonly tally: Tally = { imported: 0, rejected: 0, expiredCells: 0, surplusVersions: 0, rejects: [] }
  /** Every record that begins at or before this line is imported or rejected. */
  settledLine = 0
  readonly #engine: Engine
  readonly #target: Target
  readonly #ref: TableRef
  readonly #rejects: RejectsFile
  readonly #batches: Batch[] = []
  /** The last write, which the next lines may still join. */
  #open: Write | undefined
  #allocates: boolean | undefined
  #failed = false
  #tinyVersions = 0

  constructor(engine: Engine, target: Target, rejects: RejectsFile) {
    this.#engine = engine
    this.#target = target
    this.#ref = refTo(target.table)
    this.#rejects = rejects
  }

  async add(entries: readonly Entry[]): Promise<void> {
    let writes: Write[] = []
    for (const entry of entries) {
      const outcome = this.#checkAllocation(entry.outcome)
      if (this.#open && join(this.#open, entry, outcome)) continue
      if (this.#open) writes.push(this.#open)
      this.#open = { entries: [entry], outcome, characters: entry.text.length }
      if (writes.length === BATCH_WRITES) {
        await this.#send(writes)
        writes = []
      }
    }
    await this.#send(writes)
  }

  /** Writes what was held back, and waits for every write. */
  async finish(): Promise<void> {
    await this.#send(this.#open ? [this.#open] : [])
    await this.drain()
  }

  /** Waits for every write that was sent, even if one of them fails. */
  async drain(): Promise<void> {
    await Promise.all(this.#batches.map(({ failures }) => failures))
    while (this.#batches.length > 0 && !this.#failed) await this.#settleOldest()
  }

  /** What the caller should know of what was written. */
  notes(): string[] {
    if (this.tally.imported + this.tally.rejected === 0) return ['The file holds no rows.']
    if (this.#tinyVersions === 0) return []
    return [`${this.#tinyVersions} version(s) look like seconds. Versions are milliseconds, so these lie in 1970.`]
  }

  async #send(writes: readonly Write[]): Promise<void> {
    if (writes.length === 0) return
    const options = { timeoutMs: this.#target.options.timeoutMs }
    const failures = writes.map(({ outcome }) =>
      outcome instanceof CellstoreError
        ? outcome
        : this.#engine.rows.write(this.#ref, outcome, options).then(none, same),
    )
    const batches = this.#batches
    batches.push({ writes, characters: sum(writes, (write) => write.characters), failures: Promise.all(failures) })
    while (
      sum(batches, (batch) => batch.writes.length) > WINDOW_WRITES ||
      sum(batches, (batch) => batch.characters) > WINDOW_CHARACTERS
    ) {
      await this.#settleOldest()
    }
  }

  async #settleOldest(): Promise<void> {
    const { writes, failures } = this.#batches.shift() as Batch
    const results = await failures
    // Until this batch is accounted for, no later line may count as settled.
    this.#failed = true
    const rejected: [Entry, CellstoreError][] = []
    for (const [at, { entries, outcome }] of writes.entries()) {
      const failure = results[at]
      if (failure === undefined) {
        this.tally.imported += entries.length
        this.#countUnreadable(outcome as Change)
      } else if (failure === outcome || hasCode(failure, 'INVALID_ARGUMENT', 'INVALID_VALUE', 'LIMIT_EXCEEDED')) {
        for (const entry of entries) rejected.push([entry, failure as CellstoreError])
      } else throw failure
    }
    await this.#rejects.add(rejected.map(([entry]) => entry))
    for (const [{ number: line }, { code, message }] of rejected) {
      if (this.tally.rejected++ < REJECTS_IN_RESULT) this.tally.rejects.push({ line, code, message })
      this.#target.options.onReject?.({ line, code, message })
    }
    this.settledLine = writes.at(-1)?.entries.at(-1)?.number ?? this.settledLine
    this.#failed = false
  }

  /** Counts the cells that the table's options hide at once. Every format lists a column's versions together. */
  #countUnreadable({ cells }: Change): void {
    const { timeToLive, maxVersions } = this.#target.table.options
    const cutoff = expiryCutoff(this.#engine.clock.estimate(), timeToLive)
    let [column, live] = ['', 0]
    for (const cell of cells) {
      if (cell.kind !== 'set' || cell.version === undefined) continue
      if (cell.column !== column) [column, live] = [cell.column, 0]
      if (cell.version >= LIKE_SECONDS.from && cell.version < LIKE_SECONDS.to) this.#tinyVersions++
      if (cell.version < cutoff) this.tally.expiredCells++
      else if (++live > maxVersions) this.tally.surplusVersions++
    }
  }

  /** A key that the store picks now could be one that a later line names, and that line would replace the row. */
  #checkAllocation(outcome: Change | CellstoreError): Change | CellstoreError {
    if (outcome instanceof CellstoreError) return outcome
    this.#allocates ??= outcome.allocatesKey
    if (this.#allocates === outcome.allocatesKey) return outcome
    return new CellstoreError(
      'INVALID_KEY',
      'Some rows of the file give their auto-increment value and some do not, so they could collide. Import those that give it first, and the others as a file of their own.',
    )
  }
}

/** Lets a line that adds cells to the row before it share that write, so that the row appears at once. */
function join(write: Write, entry: Entry, next: Change | CellstoreError): boolean {
  const { outcome: last, entries } = write
  if (next instanceof CellstoreError || last instanceof CellstoreError || next.kind !== 'update') return false
  if (entries.length === JOINED_LINES || write.characters > JOINED_CHARACTERS) return false
  if (next.cells.length === 0 || !next.cells.every(isSet) || compareKeys(last.key, next.key) !== 0) return false
  const cells = (entries.length === 1 ? [...last.cells] : last.cells) as CellChange[]
  for (const cell of next.cells) cells.push(cell)
  // A stream shows a put as a delete and then its cells.
  write.outcome = { ...last, kind: last.kind === 'delete' ? 'put' : last.kind, cells }
  write.characters += entry.text.length
  entries.push(entry)
  return true
}

function sum<T>(items: readonly T[], sizeOf: (item: T) => number): number {
  return items.reduce((total, item) => total + sizeOf(item), 0)
}

const isSet = ({ kind }: CellChange): boolean => kind === 'set'
const none = (): undefined => undefined
const same = (error: unknown): unknown => error
