import type { AppliedChange } from '../../model/change.js'
import { encodeChange } from '../../model/change-record.js'
import { encodeValue } from '../../model/codec.js'
import type { RowDraft } from '../../model/draft.js'
import type { Table } from '../../model/table.js'
import type { Parameter } from '../database.js'
import { encodeHead } from './format.js'

/** One row to store. */
export interface RowWrite {
  /** The row's key id. */
  readonly id: string
  /** What the draft started from: a stored row's stamp, no row, or (for a blind write) whatever is there. */
  readonly base: { readonly stamp: string } | 'absent' | 'any'
  readonly draft: RowDraft
  /** For the table's stream, if it has one. */
  readonly changes?: readonly AppliedChange[] | undefined
}

export interface WriteSettings {
  /** The time that the drafts assumed, if Postgres must confirm it. */
  readonly estimatedNow?: number | undefined
  /** How long to wait for locks, where a batch's short wait is not wanted. */
  readonly waitMs?: number | undefined
  /** Lets the write into the partition that this token has locked. */
  readonly lockToken?: string | undefined
  /** The write changes nothing that a reader sees, so revisions stay. */
  readonly sweep?: true | undefined
  /** No head cell changes, so search indexes need not hear of it. */
  readonly historyOnly?: true | undefined
}

/** Sorts rows into the one order in which every process locks them. */
export function byLockOrder(a: { id: string }, b: { id: string }): number {
  return a.id < b.id ? -1 : a.id > b.id ? 1 : 0
}

/** The write function's arguments for `rows`, which are in lock order. */
export function encodeBatch(
  table: Table,
  rows: readonly RowWrite[],
  { estimatedNow, ...settings }: WriteSettings,
): Parameter[] {
  const puts: string[] = []
  const inserts: string[] = []
  const updates: string[] = []
  const deletes: string[] = []
  const more = {
    cellDeletes: [] as string[],
    cellWrites: [] as string[],
    changes: [] as string[],
    lockOrder: [] as string[],
  }
  let at = 0
  for (const { id, base, draft, changes = [] } of rows) {
    const stamp = typeof base === 'object' ? base.stamp : undefined
    const image = draft.image()
    for (const change of changes) {
      more.changes.push(`[${id},${JSON.stringify(encodeChange(change))}]`)
      at = Math.max(at, change.at)
    }
    if (!image) {
      deletes.push(`[${id},${stamp ?? 'null'}]`)
      continue
    }
    const list = base === 'any' ? puts : base === 'absent' ? inserts : updates
    list.push(encodeHead(id, stamp, image, table.options.maxVersions))
    for (const { column, first, last } of draft.deletes) more.cellDeletes.push(`[${id},"${column}",${first},${last}]`)
    for (const { column, version, value } of image.cells)
      more.cellWrites.push(`[${id},"${column}",${version},${encodeValue(value)}]`)
  }
  const heads = [puts, inserts, updates, deletes]
  // Each kind is a statement of its own, so a mixed batch would not lock its rows in order by itself.
  if (!heads.some((list) => list.length === rows.length)) more.lockOrder = rows.map(({ id }) => id)

  const extras: string[] = []
  for (const [name, list] of Object.entries(more)) if (list.length > 0) extras.push(`"${name}":[${list.join(',')}]`)
  for (const [name, value] of Object.entries(settings))
    if (value !== undefined) extras.push(`"${name}":${JSON.stringify(value)}`)
  if (more.changes.length > 0) extras.push(`"streamId":${table.stream?.id},"at":${at}`)
  return [
    table.revision,
    estimatedNow ?? null,
    ...heads.map((list) => (list.length > 0 ? `[${list.join(',')}]` : null)),
    extras.length > 0 ? `{${extras.join(',')}}` : null,
  ]
}
