import { kindOf, quote } from '../../model/arguments.js'
import type { CallOptions } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import {
  type CheckpointEntry,
  moveCheckpoint,
  readCheckpoint,
  readCheckpoints,
  removeCheckpoint,
  writeCheckpoint,
} from '../../postgres/stream/checkpoints.js'
import { readExtent } from '../../postgres/stream/log.js'
import { type Call, runCall } from '../call.js'
import type { Engine } from '../engine.js'
import { type StreamPosition, type StreamStart, streamName } from './position.js'
import { seekStream } from './read.js'

export interface CheckpointState {
  readonly name: string
  readonly position: StreamPosition
  /** The store's time when it last moved. */
  readonly savedAt: number
  /** How many changes follow it; `undefined` if some of them are gone, so that reading from it fails. */
  readonly behind: number | undefined
}

const CHECKPOINT_NAME = /^[\w.:/-]{1,255}$/

/** A table's named positions in its stream, kept in the catalog. */
export class Checkpoints {
  readonly #engine: Engine
  readonly #table: string

  constructor(engine: Engine, table: string) {
    this.#engine = engine
    this.#table = table
  }

  /** Where the checkpoint stands. If there is none of that name, it is made at `from`. */
  open(name: string, from: StreamStart, options?: CallOptions): Promise<StreamPosition> {
    return this.#run(options, async (table, call) => {
      const entry = await readCheckpoint(this.#engine.database, { tableId: table.id, name: checkCheckpointName(name) })
      return toPosition(entry ?? (await this.#place(table, name, from, false, call)))
    })
  }

  /** Puts the checkpoint at `to`, wherever it stood. */
  reset(name: string, to: StreamStart, options?: CallOptions): Promise<StreamPosition> {
    return this.#run(options, async (table, call) =>
      toPosition(await this.#place(table, checkCheckpointName(name), to, true, call)),
    )
  }

  /** Moves the checkpoint on. It fails if someone else has moved it, so that a reader never undoes a reset. */
  advance(name: string, from: StreamPosition, to: StreamPosition, options?: CallOptions): Promise<void> {
    return this.#run(options, async (table) => {
      if (await moveCheckpoint(this.#engine.database, this.#toEntry(table, name, to), from.offset)) return
      fail(
        'CONDITION_FAILED',
        `Checkpoint ${quote(name)} of table ${quote(table.name)} was reset, deleted or moved by another reader. Run one reader per checkpoint, and start it again.`,
        { table: table.name, checkpoint: name },
      )
    })
  }

  list(options?: CallOptions): Promise<CheckpointState[]> {
    const { database } = this.#engine
    return this.#run(options, async (table) => {
      const entries = await readCheckpoints(database, table.id)
      if (table.stream) await seekStream(this.#engine, table.name, 'end', options)
      const { head, trimmed } = await readExtent(database, table)
      return entries.map((entry) => {
        const held = table.stream && entry.stream === streamName(table) && entry.position >= trimmed
        const behind = held ? head - entry.position : undefined
        return { name: entry.name, position: toPosition(entry), savedAt: entry.savedAt, behind }
      })
    })
  }

  /** Says whether there was such a checkpoint. */
  delete(name: string, options?: CallOptions): Promise<boolean> {
    return this.#run(options, (table, call) => {
      call.beginCommit()
      return removeCheckpoint(this.#engine.database, { tableId: table.id, name: checkCheckpointName(name) })
    })
  }

  async #place(
    table: Table,
    name: string,
    start: StreamStart,
    replace: boolean,
    call: Call<StreamPosition>,
  ): Promise<CheckpointEntry> {
    const position = await seekStream(this.#engine, table.name, start, { timeoutMs: call.remainingMs })
    if (call.settled) fail('ABORTED', 'The call has ended.')
    call.beginCommit()
    return writeCheckpoint(this.#engine.database, this.#toEntry(table, name, position), replace)
  }

  #toEntry({ id }: Table, name: string, { stream, offset }: StreamPosition): CheckpointEntry {
    return { tableId: id, name, stream, position: offset, savedAt: this.#engine.clock.estimate() }
  }

  #run<T>(options: CallOptions | undefined, work: (table: Table, call: Call<T>) => Promise<T>): Promise<T> {
    const { activity, catalog, timeoutMs } = this.#engine
    return activity.run(() =>
      runCall<T>(options, timeoutMs, async (call) => {
        const { table } = await catalog.current(this.#table)
        return call.settled ? fail('ABORTED', 'The call has ended.') : work(table, call)
      }),
    )
  }
}

function toPosition({ stream, position }: CheckpointEntry): StreamPosition {
  return { stream, offset: position }
}

function checkCheckpointName(name: unknown): string {
  if (typeof name === 'string' && CHECKPOINT_NAME.test(name)) return name
  return fail(
    'INVALID_NAME',
    `Invalid checkpoint name: ${typeof name === 'string' ? quote(name) : kindOf(name)}. Use 1 to 255 letters, digits and any of _ . : / -`,
  )
}
