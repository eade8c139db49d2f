import type { AppliedChange } from '../../model/change.js'
import { encodeChange } from '../../model/change-record.js'
import { encodeValue } from '../../model/codec.js'
import type { RowDraft } from '../../model/draft.js'
import type { Table } from '../../model/table.js'
import type { Parameter } from '../database.js'
import { encodeHead } from './format.js'

/** What a draft started from: a stored row, no row, or (for a blind write) whatever is there. */
export type Base = { readonly stamp: number } | 'absent' | 'any'

const KINDS = ['put', 'insert', 'update', 'delete'] as const
export const SIDE_LISTS = ['cellDeletes', 'cellWrites', 'changes'] as const

/** One row to store, already as JSON text, so that its draft need not be kept while the statement is in flight. */
export class RowWrite {
  constructor(
    /** The row's key id. */
    readonly id: string,
    readonly kind: (typeof KINDS)[number],
    readonly head: string,
    readonly side: Record<(typeof SIDE_LISTS)[number], string[]> | undefined,
  ) {}
}

export interface WriteSettings {
  /** The time that the drafts assumed, if Postgres must confirm it. */
  readonly estimatedNow?: number | undefined
  /** The time of the changes, for the table's stream. */
  readonly at?: number | undefined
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

/** @param changes What the table's stream must record, if it has one. */
export function encodeRow(
  table: Table,
  id: string,
  base: Base,
  draft: RowDraft,
  changes?: readonly AppliedChange[],
): RowWrite {
  const stamp = typeof base === 'object' ? base.stamp : undefined
  const image = draft.image()
  // Deleting a head deletes everything beside it.
  const deletes = image ? draft.deletes : []
  const side =
    changes || deletes.length > 0 || image?.cells.length
      ? {
          cellDeletes: deletes.map(({ column, first, last }) => `[${id},"${column}",${first},${last}]`),
          cellWrites:
            image?.cells.map(({ column, version, value }) => `[${id},"${column}",${version},${encodeValue(value)}]`) ??
            [],
          changes: changes?.map((change) => `[${id},${JSON.stringify(encodeChange(change))}]`) ?? [],
        }
      : undefined
  if (!image) return new RowWrite(id, 'delete', `[${id},${stamp ?? 'null'}]`, side)
  const kind = base === 'any' ? 'put' : base === 'absent' ? 'insert' : 'update'
  return new RowWrite(id, kind, encodeHead(id, stamp, image, table.options.maxVersions), side)
}

/** The write function's arguments for `rows`, which are in lock order. */
export function encodeBatch(
  table: Table,
  rows: readonly RowWrite[],
  { estimatedNow, ...settings }: WriteSettings,
): Parameter[] {
  const toArray = (items: readonly string[]): string | null => (items.length > 0 ? `[${items.join(',')}]` : null)
  const heads = KINDS.map((kind) => toArray(rows.filter((row) => row.kind === kind).map(({ head }) => head)))
  const more: string[] = []
  // Each kind is a statement of its own, so a mixed batch would not lock its rows in order by itself.
  if (heads.filter(Boolean).length > 1) more.push(`"lockOrder":${toArray(rows.map(({ id }) => id))}`)
  for (const name of rows.some(({ side }) => side) ? SIDE_LISTS : []) {
    const list = toArray(rows.flatMap(({ side }) => side?.[name] ?? []))
    if (list) more.push(`"${name}":${list}`)
  }
  for (const [name, value] of Object.entries(settings))
    if (value !== undefined) more.push(`"${name}":${JSON.stringify(value)}`)
  if (table.stream) more.push(`"streamId":${table.stream.id}`)
  return [table.revision, estimatedNow ?? null, ...heads, more.length > 0 ? `{${more.join(',')}}` : null]
}
