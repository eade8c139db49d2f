import { quote } from '../../model/arguments.js'
import { CellstoreError, fail } from '../../model/errors.js'
import type { Table } from '../../model/table.js'

/** A place between two changes of one stream. */
export interface StreamPosition {
  /** As {@link streamName} gives it. */
  readonly stream: string
  /** How many changes the stream has had before this place. */
  readonly offset: number
}

/** Where to begin: the oldest change kept, after the last one committed, a time in milliseconds, or a position. */
export type StreamStart = 'start' | 'end' | { readonly time: number } | StreamPosition

const POSITION = /^(\d{1,10}_\d{1,10}_\d{1,16})-(\d{1,15})$/

/** Names the table's stream. A stream that is turned off and on again, or that is in another table, has another name. */
export function streamName({ id, name, stream }: Table): string {
  if (stream) return `${id}_${stream.id}_${stream.enabledAt}`
  return fail(
    'STREAM_NOT_ENABLED',
    `Table ${quote(name)} has no change stream. Set stream: true in its definition and call sync, or use updateTable.`,
    { table: name },
  )
}

/** A position as URL-safe text. */
export function encodePosition({ stream, offset }: StreamPosition): string {
  return `${stream}-${offset}`
}

export function decodePosition(text: string): StreamPosition {
  const [, stream, offset] = POSITION.exec(text) ?? []
  if (stream) return { stream, offset: Number(offset) }
  return fail('INVALID_CURSOR', "The text is not a stream position. Pass a change's position as it was given.")
}

/** Refuses a position that is not in the stream that the table has now. */
export function checkSameStream(table: Table, { stream }: StreamPosition): void {
  if (stream === streamName(table)) return
  if (stream.startsWith(`${table.id}_`)) throw missedChanges(table, 'it has been turned off and on again since')
  throw foreignPosition(table)
}

export function missedChanges({ name }: Table, reason: string): CellstoreError {
  return new CellstoreError(
    'STREAM_TRIMMED',
    `The stream of table ${quote(name)} no longer holds every change from that point on: ${reason}. Start again from its end (for a checkpoint, with resetCheckpoint), and read the table to catch up.`,
    { details: { table: name } },
  )
}

export function foreignPosition({ name }: Table): CellstoreError {
  return new CellstoreError(
    'INVALID_CURSOR',
    `The position is not in the stream of table ${quote(name)}. It is from another table, or the table was made again or restored from a backup since.`,
    { details: { table: name } },
  )
}
