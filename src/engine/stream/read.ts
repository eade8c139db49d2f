import type { CallOptions } from '../../model/call.js'
import type { AppliedChange } from '../../model/change.js'
import { decodeChange } from '../../model/change-record.js'
import type { Table } from '../../model/table.js'
import { sizeOf } from '../../model/values.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { type Entry, type Extent, findTime, readEntries, readExtent } from '../../postgres/stream/log.js'
import { runCall } from '../call.js'
import { STALE, type Stale } from '../catalog/catalog.js'
import type { Engine } from '../engine.js'
import {
  checkSameStream,
  foreignPosition,
  missedChanges,
  type StreamPosition,
  type StreamStart,
  streamName,
} from './position.js'
import { sequenceSlice } from './upkeep.js'

/** A change, and where it stands in its stream. */
export interface StreamChange extends AppliedChange {
  /** How many changes the stream has had before this one. */
  readonly offset: number
  /** The store's time at the write, raised where need be so that it never falls along the stream. */
  readonly writtenAt: number
}

export interface StreamPage {
  /** The table at the time of the read. */
  readonly table: Table
  readonly changes: readonly StreamChange[]
  /** Where to go on. */
  readonly next: StreamPosition
  /** False if the stream had nothing further. */
  readonly more: boolean
}

export interface StreamReadOptions extends CallOptions {
  /** The most changes in the page. Default 1000. */
  readonly limit?: number | undefined
  /** The most bytes of keys, names and values in the page, unless its first change alone has more. Default 4 MB. */
  readonly bytes?: number | undefined
}

const PAGE_CHANGES = 1000
const PAGE_BYTES = 4 * 1024 * 1024

/**
 * Finds the position that `from` stands for. Reading from a time gives every change written then or later, and may
 * give earlier ones that committed after those. Fails with `STREAM_TRIMMED` if some of them are gone.
 */
export function seekStream(
  engine: Engine,
  name: string,
  from: StreamStart,
  options?: CallOptions,
): Promise<StreamPosition> {
  return withStream(engine, name, options, async (storage, ended) => {
    const { table } = storage
    const stream = streamName(table)
    const exact = typeof from === 'object' && 'offset' in from
    for (let waiting = from !== 'start' && !exact; waiting && !ended(); ) {
      const more = await sequenceSlice(engine, storage)
      if (more === STALE) return STALE
      waiting = more
    }
    if (typeof from === 'object' && !exact) {
      const found = await findTime(engine.database, table, from.time)
      if (found.revision !== table.revision) return STALE
      checkTime(table, found, from.time)
      return { stream, offset: found.position }
    }
    const extent = await readExtent(engine.database, table)
    if (extent.revision !== table.revision) return STALE
    if (exact) checkHeld(table, extent, from)
    return { stream, offset: exact ? from.offset : from === 'start' ? extent.trimmed : extent.head }
  })
}

/**
 * Reads the changes that follow a position. None that was committed is ever passed over, and each key's come in
 * order. A page is empty only if nothing had been committed past the position when the call was made.
 */
export function readStream(
  engine: Engine,
  name: string,
  from: StreamPosition,
  { limit = PAGE_CHANGES, bytes = PAGE_BYTES, ...options }: StreamReadOptions = {},
): Promise<StreamPage> {
  return withStream(engine, name, options, async (storage) => {
    const { table } = storage
    const read = (): ReturnType<typeof readEntries> => readEntries(engine.database, table, from.offset, limit, bytes)
    let found = await read()
    if (found.pending && found.head === from.offset) {
      if ((await sequenceSlice(engine, storage)) === STALE) return STALE
      found = await read()
    }
    if (found.revision !== table.revision) return STALE
    checkHeld(table, found, from)
    const changes = toChanges(table, found.entries, from.offset, limit, bytes)
    const offset = from.offset + changes.length
    return { table, changes, next: { stream: from.stream, offset }, more: offset < found.head || found.pending }
  })
}

/** Runs `work` as a call, on a table that has a stream. */
function withStream<T>(
  { activity, catalog, database, timeoutMs }: Engine,
  name: string,
  options: CallOptions | undefined,
  work: (storage: RowStorage, ended: () => boolean) => Promise<T | Stale>,
): Promise<T> {
  return activity.run(() =>
    runCall(options, timeoutMs, (call) =>
      catalog.withTable(name, database, async (storage) => {
        if (storage.table.stream) return work(storage, () => call.settled)
        // Another process may have turned it on.
        streamName(await catalog.load(name))
        return STALE
      }),
    ),
  )
}

function checkHeld(table: Table, { head, trimmed }: Extent, position: StreamPosition): void {
  checkSameStream(table, position)
  if (position.offset > head) throw foreignPosition(table)
  if (position.offset < trimmed) {
    throw missedChanges(table, `the reader fell behind its retention, by ${trimmed - position.offset} change(s)`)
  }
}

function checkTime(table: Table, { trimmedAt }: Extent, time: number): void {
  const enabledAt = table.stream?.enabledAt ?? 0
  if (time < enabledAt && table.createdAt < enabledAt) throw missedChanges(table, 'it was turned on after that time')
  if (trimmedAt !== undefined && time <= trimmedAt) throw missedChanges(table, 'that time lies beyond its retention')
}

function toChanges(
  table: Table,
  entries: readonly Entry[],
  from: number,
  limit: number,
  bytes: number,
): StreamChange[] {
  const changes: StreamChange[] = []
  let room = bytes
  for (const { position, writtenAt, records } of entries) {
    for (const record of records.slice(Math.max(0, from - position), from + limit - position)) {
      const change = decodeChange(table.key, record)
      room -= sizeOfChange(change)
      if (room < 0 && changes.length > 0) return changes
      changes.push({ ...change, offset: from + changes.length, writtenAt })
    }
  }
  return changes
}

function sizeOfChange({ key, cells, before = [] }: AppliedChange): number {
  let bytes = 0
  for (const value of key) bytes += sizeOf(value)
  for (const cell of [...cells, ...before]) bytes += cell.column.length + ('value' in cell ? sizeOf(cell.value) : 0)
  return bytes
}
