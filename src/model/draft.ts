import type { Key } from './keys.js'
import { MAX_VERSION } from './retention.js'
import type { Cell, ColumnNotes, StoredColumn, StoredRow } from './rows.js'
import { sizeOf, type Value } from './values.js'

/** A larger value is stored beside the head row, so that updating its neighbours does not rewrite it. */
const INLINE_BYTES = 4096

interface DraftVersion {
  readonly version: number
  /** `undefined` if it is stored beside the head and was not fetched. */
  readonly value: Value | undefined
  /** Its size if it is large, otherwise 0. */
  readonly largeBytes: number
  /** Whether it is already stored beside the head, exactly as it is here. */
  readonly beside: boolean
}

/** Stored versions of a column, both ends included. */
export interface CellRange {
  readonly column: string
  readonly first: number
  readonly last: number
}

/** A draft, worked out into what Postgres must store. */
export interface RowImage {
  readonly version: number
  /** At most the oldest version stored anywhere in the row. */
  readonly oldest: number
  /** At least the number of older versions in the column that has the most. */
  readonly depth: number
  /** The newest version of each column. A large one has no `value` here. */
  readonly columns: readonly Omit<StoredColumn, 'history'>[]
  /** What must be written beside the head. */
  readonly cells: readonly Cell[]
}

/** The versions of one column that a draft knows of, newest first. Never empty. */
export class ColumnDraft {
  readonly versions: DraftVersion[]
  /** At least the number of older versions that are stored but not in `versions`. */
  unseen = 0
  /** At most the oldest of those. */
  oldestUnseen = 0
  /** See {@link ColumnNotes.lastAutomatic}. */
  lastAutomatic: number | undefined

  constructor(newest: DraftVersion) {
    this.versions = [newest]
  }

  get newest(): DraftVersion {
    return this.versions[0] as DraftVersion
  }
}

/**
 * One row on its way from a read to a write. It keeps track of what must change in storage, and holds no rule
 * about which changes are allowed.
 */
export class RowDraft {
  readonly key: Key
  readonly columns: Map<string, ColumnDraft> = new Map()
  /** The stored row's revision, until a change makes it void. */
  revision: string | undefined
  /** When a write left the row with only its key (R4). Sweeps never set this. */
  keyOnlyAt: number | undefined
  /** What must be deleted from beside the head, before the image's cells are written there. */
  readonly deletes: CellRange[] = []
  /** The same ranges, by column. */
  #deletesOf: Map<string, CellRange[]> | undefined

  /** @param historyLimit The most older versions that the read fetched, for the columns whose history it fetched. */
  constructor(key: Key, stored?: StoredRow, historyLimit = 0) {
    this.key = key
    if (!stored) return
    this.revision = stored.revision
    if (stored.columns.length === 0) this.keyOnlyAt = stored.version
    for (const column of stored.columns) this.columns.set(column.column, draftColumn(column, historyLimit))
  }

  /** Whether a reader would find the row (R4). */
  isAlive(cutoff: number): boolean {
    for (const { newest } of this.columns.values()) if (newest.version >= cutoff) return true
    return this.keyOnlyAt !== undefined && this.keyOnlyAt >= cutoff
  }

  /** The column, unless its newest version has expired. */
  live(name: string, cutoff: number): ColumnDraft | undefined {
    const column = this.columns.get(name)
    return column && column.newest.version >= cutoff ? column : undefined
  }

  clear(): void {
    for (const name of this.columns.keys()) this.remove(name)
    this.keyOnlyAt = undefined
  }

  /** Adds a version, or replaces the one with the same number (R2). */
  set(name: string, version: number, value: Value): ColumnDraft {
    this.keyOnlyAt = undefined
    const added: DraftVersion = { version, value, largeBytes: largeSize(value), beside: false }
    let column = this.columns.get(name)
    if (!column) {
      column = new ColumnDraft(added)
      this.columns.set(name, column)
      return column
    }
    const { versions } = column
    let at = 0
    while (at < versions.length && (versions[at] as DraftVersion).version > version) at++
    if (versions[at]?.version === version) {
      if (versions[at]?.beside) this.#delete(name, version, version)
      versions[at] = added
    } else versions.splice(at, 0, added)
    return column
  }

  /** Removes every version, readable or not. Returns how many were known. */
  remove(name: string): number {
    return this.dropBelow(name, MAX_VERSION + 1)
  }

  /** Removes one version. The column's history must have been fetched and trimmed to what is readable. */
  removeVersion(name: string, version: number): void {
    const versions = this.columns.get(name)?.versions ?? []
    const at = versions.findIndex((known) => known.version === version)
    if (at < 0) return
    if (versions.splice(at, 1)[0]?.beside) this.#delete(name, version, version)
    if (versions.length === 0) this.columns.delete(name)
  }

  /** Drops what lies beyond the newest `count` versions, as far as the draft can tell. Returns how many were known. */
  keepNewest(name: string, count: number): number {
    const column = this.columns.get(name)
    const last = column?.versions[count - 1]
    return column && last && (column.versions.length > count || column.unseen > 0)
      ? this.dropBelow(name, last.version)
      : 0
  }

  /** Drops the versions below `floor`. Returns how many were known. */
  dropBelow(name: string, floor: number): number {
    const column = this.columns.get(name)
    if (!column) return 0
    const { versions } = column
    const kept = versions.findIndex(({ version }) => version < floor)
    const dropped = kept < 0 ? [] : versions.splice(kept)
    const dropsUnseen = column.unseen > 0 && column.oldestUnseen < floor
    if (dropsUnseen || dropped.some(({ beside }) => beside)) this.#delete(name, 0, floor - 1)
    if (dropsUnseen) column.oldestUnseen = floor
    // Every unseen version is older than the newest, so none is left if the floor reaches it.
    if (versions.length === 0) this.columns.delete(name)
    else if (floor >= column.newest.version) column.unseen = 0
    return dropped.length
  }

  /** What to store, or `undefined` if nothing is left of the row. */
  image(): RowImage | undefined {
    if (this.columns.size === 0 && this.keyOnlyAt === undefined) return undefined
    const columns: Omit<StoredColumn, 'history'>[] = []
    const cells: Cell[] = []
    let version = this.keyOnlyAt ?? 0
    let oldest = this.keyOnlyAt ?? MAX_VERSION
    let depth = 0
    for (const [name, column] of this.columns) {
      const { newest, versions } = column
      const large = newest.largeBytes > 0
      const notes = notesOf(column, large)
      columns.push({ column: name, version: newest.version, value: large ? undefined : newest.value, notes })
      // A small version that rose to the top moves into the head.
      if (newest.beside && !large) this.#delete(name, newest.version, newest.version)
      for (let at = large ? 0 : 1; at < versions.length; at++) {
        const known = versions[at] as DraftVersion
        if (!known.beside) cells.push({ column: name, version: known.version, value: known.value as Value })
      }
      version = Math.max(version, newest.version)
      oldest = Math.min(oldest, notes?.oldest ?? newest.version)
      depth = Math.max(depth, notes?.older ?? 0)
    }
    return { version, oldest, depth, columns, cells }
  }

  #delete(column: string, first: number, last: number): void {
    this.#deletesOf ??= new Map()
    const ranges = this.#deletesOf.get(column) ?? []
    if (ranges.some((range) => range.first <= first && range.last >= last)) return
    const range = { column, first, last }
    ranges.push(range)
    this.#deletesOf.set(column, ranges)
    this.deletes.push(range)
  }
}

function largeSize(value: Value): number {
  // A UTF-16 unit takes at most three bytes, so most strings need no counting.
  const bytes = typeof value === 'string' && value.length * 3 <= INLINE_BYTES ? 0 : sizeOf(value)
  return bytes > INLINE_BYTES ? bytes : 0
}

function draftColumn({ version, value, notes, history }: StoredColumn, historyLimit: number): ColumnDraft {
  const largeBytes = notes?.largeBytes ?? 0
  const column = new ColumnDraft({ version, value, largeBytes, beside: largeBytes > 0 })
  if (!notes) return column
  column.lastAutomatic = notes.lastAutomatic
  column.oldestUnseen = notes.oldest ?? 0
  column.unseen = notes.older ?? 0
  if (!history) return column
  for (const older of history) {
    column.versions.push({ ...older, largeBytes: older.value === undefined ? 0 : largeSize(older.value), beside: true })
  }
  column.unseen = history.length < historyLimit ? 0 : column.unseen - history.length
  return column
}

function notesOf(column: ColumnDraft, large: boolean): ColumnNotes | undefined {
  const { versions, unseen, lastAutomatic } = column
  const older = versions.length - 1 + unseen
  if (older === 0 && !large && lastAutomatic === undefined) return undefined
  const notes: ColumnNotes = {}
  if (older > 0) {
    notes.older = older
    notes.oldest = Math.min((versions.at(-1) as DraftVersion).version, unseen > 0 ? column.oldestUnseen : MAX_VERSION)
  }
  if (large) notes.largeBytes = column.newest.largeBytes
  if (lastAutomatic !== undefined) notes.lastAutomatic = lastAutomatic
  return notes
}
