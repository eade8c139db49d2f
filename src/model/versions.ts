import type { ColumnDraft } from './draft.js'
import { type TableOptions, writeWindow } from './retention.js'

/** How far a burst of updates may push a column's automatic versions ahead of the clock (R2). */
const MAX_LEAD_MS = 1000

/** The version for a value that the caller gave none: it never loses to an earlier automatic one (R2). */
export function automaticVersion(column: ColumnDraft | undefined, now: number, options: TableOptions): number {
  if (!column) return now
  const floor = isAheadByChoice(column, now) ? (column.lastAutomatic as number) : column.newest.version
  return versionAfter(floor, now, now + MAX_LEAD_MS, options)
}

/** A version that no stored one outranks, even a caller's from the future: for increments and full-row updates. */
export function topVersion(columns: Iterable<ColumnDraft>, now: number, options: TableOptions): number {
  let top: ColumnDraft | undefined
  for (const column of columns) if (!top || column.newest.version > top.newest.version) top = column
  if (!top) return now
  const end = isAheadByChoice(top, now) ? writeWindow(now, options).to : now + MAX_LEAD_MS
  return versionAfter(top.newest.version, now, end, options)
}

/** Keeps {@link ColumnDraft.lastAutomatic} true after `version` was written over a column whose newest was `previous`. */
export function noteVersion(
  column: ColumnDraft,
  previous: number,
  version: number,
  chosen: boolean,
  now: number,
): void {
  if (!chosen) column.lastAutomatic = version < column.newest.version ? version : undefined
  else if (version > now && version > previous) column.lastAutomatic ??= previous
}

function isAheadByChoice(column: ColumnDraft, now: number): boolean {
  return column.lastAutomatic !== undefined && column.newest.version > Math.max(now, column.lastAutomatic)
}

function versionAfter(floor: number, now: number, end: number, { maxVersions }: TableOptions): number {
  if (floor < now) return now
  return maxVersions > 1 && floor + 1 < Math.min(end, Number.MAX_SAFE_INTEGER) ? floor + 1 : floor
}
