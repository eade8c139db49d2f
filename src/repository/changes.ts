import type { Engine } from '../engine/engine.js'
import { Checkpoints } from '../engine/stream/checkpoints.js'
import { followStream } from '../engine/stream/follow.js'
import { decodePosition, encodePosition, type StreamStart } from '../engine/stream/position.js'
import type { StreamChange } from '../engine/stream/read.js'
import { checkBoolean, checkProperties, kindOf, setOwn } from '../model/arguments.js'
import { CALL_OPTIONS, type CallOptions } from '../model/call.js'
import type { AppliedCell } from '../model/change.js'
import { type CellstoreError, fail, hasCode } from '../model/errors.js'
import { checkSameKey } from '../model/plan.js'
import type { Cell } from '../model/rows.js'
import type { Value } from '../model/values.js'
import type { Fields, RowMapper } from './mapper.js'
import type { MapperSource } from './mapper-source.js'
import type { VersionsOf } from './options.js'
import { RowRepository } from './row-repository.js'
import type { Shape } from './shape.js'

/** Where to begin: the oldest change kept, after the last one committed, a time, or after a change's `position`. */
export type ChangesFrom = 'start' | 'end' | Date | (string & {})

export interface ChangesOptions extends CallOptions {
  /** Default `'start'`. With a checkpoint, it counts only the first time. */
  readonly from?: ChangesFrom | undefined
  /** Waits for further changes. Default false: it ends with those committed before it began. */
  readonly follow?: boolean | undefined
  /** The name under which the store remembers how far this reader has come. */
  readonly checkpoint?: string | undefined
  /**
   * Hears of each change that does not fit the definition, which is then passed over. If only its `before` does not
   * fit, the change comes without that. Default: the read fails.
   */
  readonly onInvalidRow?: ((error: CellstoreError, key: Record<string, Value>) => void) | undefined
}

/** One write to one row. */
export type RowChange<S extends Shape> = {
  readonly key: S['key']
  /** The store's time at the write, in milliseconds. It never falls from one change to the next. */
  readonly at: number
  /** Pass it as `from` to go on after this change. */
  readonly position: string
  /** The row as it was, if the stream keeps `oldValues` and there was one. */
  readonly before?: S['row']
} & (
  | {
      readonly kind: 'put'
      readonly row: S['row']
      /** The versions written, newest first. */
      readonly versions: VersionsOf<S>
    }
  | {
      readonly kind: 'update'
      /** The values written. An increment shows as its sum. */
      readonly set: Partial<S['values']>
      readonly versions: VersionsOf<S>
      /** The columns removed with all their versions. Removals took effect before `set`. */
      readonly removed: string[]
      readonly removedVersions: { readonly column: string; readonly version: number }[]
    }
  | { readonly kind: 'delete' }
)

/** A named reader's place in the stream. */
export interface Checkpoint {
  readonly name: string
  readonly position: string
  /** The store's time when it last moved, in milliseconds. */
  readonly savedAt: number
  /** How many changes follow it; `undefined` if some of them are gone, so that it must be reset. */
  readonly behind: number | undefined
}

const CHANGES_OPTIONS = [...CALL_OPTIONS, 'from', 'follow', 'checkpoint', 'onInvalidRow']

/** One table's rows, and its change stream. */
export class StreamRepository<S extends Shape> extends RowRepository<S> {
  readonly #engine: Engine

  /** @internal */
  constructor(engine: Engine, source: MapperSource) {
    super(engine.rows, source)
    this.#engine = engine
  }

  /**
   * The table's changes, each row's in order. A reader that has missed some fails with `STREAM_TRIMMED`. With a
   * `checkpoint` each change comes at least once: it counts as handled when the loop asks for the next.
   *
   * @example
   * for await (const change of repo.changes({ checkpoint: 'mailer', follow: true, signal })) {
   *   if (change.kind === 'put') await sendReceipt(change.row)
   * }
   */
  async *changes(options: ChangesOptions = {}): AsyncGenerator<RowChange<S>, void, undefined> {
    checkProperties(options, CHANGES_OPTIONS, "the changes' options")
    const { from = 'start', follow = false, onInvalidRow, ...rest } = options
    const settings = { ...rest, from: toStart(from), follow: checkBoolean(follow, 'follow') }
    const mapper = await this.#mapper()
    for await (const [change, next] of followStream(this.#engine, mapper.ref.name, settings)) {
      const { key, before: cells } = change
      const ifFitting = (read: () => Fields): Fields | undefined => {
        try {
          return read()
        } catch (error) {
          if (!onInvalidRow || !hasCode(error, 'TYPE_MISMATCH', 'REQUIRED_COLUMN_MISSING')) throw error
          return void onInvalidRow(error, mapper.rawKey(key))
        }
      }
      const typed = ifFitting(() => fromChange(mapper, change, encodePosition(next)))
      if (!typed) continue
      // The write that mends or deletes a bad row is itself sound, and must not be lost.
      const before = cells && ifFitting(() => mapper.fromRow({ key, cells }))
      if (before) typed.before = before
      yield typed as RowChange<S>
    }
  }

  /** The checkpoints of this table's stream, by name. */
  async listCheckpoints(options?: CallOptions): Promise<Checkpoint[]> {
    const states = await (await this.#checkpoints()).list(options)
    return states.map((state) => ({ ...state, position: encodePosition(state.position) }))
  }

  /** Puts a checkpoint at `to`, making it if need be. A reader that is using it fails with `CONDITION_FAILED`. */
  async resetCheckpoint(name: string, to: ChangesFrom, options?: CallOptions): Promise<void> {
    await (await this.#checkpoints()).reset(name, toStart(to), options)
  }

  /** Forgets a checkpoint, and says whether there was one. */
  async deleteCheckpoint(name: string, options?: CallOptions): Promise<boolean> {
    return (await this.#checkpoints()).delete(name, options)
  }

  async #checkpoints(): Promise<Checkpoints> {
    return new Checkpoints(this.#engine, (await this.#mapper()).ref.name)
  }

  #mapper(): Promise<RowMapper> {
    return this.run(async (mapper, access) => {
      checkSameKey(await access.loadTable(mapper.ref.name), mapper.ref.keyShape)
      return mapper
    })
  }
}

function toStart(from: unknown): StreamStart {
  if (from === 'start' || from === 'end') return from
  if (typeof from === 'string') return decodePosition(from)
  if (from instanceof Date && !Number.isNaN(from.getTime())) return { time: from.getTime() }
  return fail(
    'INVALID_ARGUMENT',
    `A stream is read from 'start', 'end', a valid Date or a change's position, not ${kindOf(from)}.`,
  )
}

function fromChange(mapper: RowMapper, { kind, key, cells, writtenAt }: StreamChange, position: string): Fields {
  const change: Fields = { kind, key: mapper.fromKey(key), at: writtenAt, position }
  if (kind === 'delete') return change
  const written = writtenCells(cells)
  const versions = mapper.fromVersions(written)
  // `fromRow` keeps the last cell of each column.
  if (kind === 'put') return { ...change, row: mapper.fromRow({ key, cells: written.reverse() }), versions }
  const set: Fields = {}
  for (const [column, [newest]] of Object.entries(versions)) setOwn(set, column, newest?.value)
  const removed = cells.flatMap((cell) => (cell.kind === 'remove' ? [cell.column] : []))
  const removedVersions = cells.flatMap((cell) =>
    cell.kind === 'removeVersion' ? [{ column: cell.column, version: cell.version }] : [],
  )
  return { ...change, set, versions, removed, removedVersions }
}

/** The cells that a write set and did not itself replace or remove again, each column's newest first. */
function writtenCells(cells: readonly AppliedCell[]): Cell[] {
  const columns = new Map<string, Map<number, Cell>>()
  for (const cell of cells) {
    const versions = columns.get(cell.column) ?? new Map<number, Cell>()
    columns.set(cell.column, versions)
    if (cell.kind === 'set') versions.set(cell.version, cell)
    else if (cell.kind === 'remove') versions.clear()
    else versions.delete(cell.version)
  }
  return [...columns.values()].flatMap((versions) => [...versions.values()].sort((a, b) => b.version - a.version))
}
