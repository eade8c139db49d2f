/** A TTL that never ends. */
export const FOREVER = -1
export const SECONDS_PER_DAY = 86_400
export const MAX_VERSION: number = Number.MAX_SAFE_INTEGER

/** How long a table keeps cells, and which writes it takes (R1). */
export interface TableOptions {
  /** Seconds that a cell version lives, from 86400 to 2^31-1; or -1, the default, for ever. */
  readonly timeToLive: number
  /** How many versions of each cell can be read. Default 1. */
  readonly maxVersions: number
  /** Seconds that a caller's version may lie from the current time. Default 86400. */
  readonly maxVersionOffset: number
  /** Whether `updateRow` is accepted. Default true. */
  readonly allowUpdate: boolean
  /** Whether `updateRow` gives every column the new version, so that the row expires as one. Default false. */
  readonly updateFullRow: boolean
}

/** Versions from `from` up to, but not including, `to`. */
export interface VersionRange {
  readonly from: number
  readonly to: number
}

/** `count` days in seconds, the unit of TTLs and of the version offset. */
export function days(count: number): number {
  return count * SECONDS_PER_DAY
}

/** The oldest version that has not expired at `now` (R4). */
export function expiryCutoff(now: number, timeToLive: number): number {
  return timeToLive === FOREVER ? 0 : Math.max(0, (Math.floor(now / 1000) - timeToLive) * 1000)
}

/** The first millisecond at which `version` is expired, or `undefined` if it never is (R4). */
export function expiresAt(version: number, timeToLive: number): number | undefined {
  return timeToLive === FOREVER ? undefined : (Math.floor(version / 1000) + timeToLive + 1) * 1000
}

export function startOfUtcDay(now: number): number {
  return now - (now % (SECONDS_PER_DAY * 1000))
}

/** The daily index job removes rows whose newest version is below this (R11). */
export function indexCutoff(now: number, timeToLive: number): number {
  return expiryCutoff(startOfUtcDay(now), timeToLive)
}

/** The versions that a write may carry at `now` (R3). */
export function writeWindow(now: number, { maxVersionOffset, timeToLive }: TableOptions): VersionRange {
  return {
    from: Math.max(expiryCutoff(now, maxVersionOffset), expiryCutoff(now, timeToLive)),
    to: (Math.floor(now / 1000) + maxVersionOffset) * 1000,
  }
}

/** True if a TTL of `a` keeps data longer than one of `b`. */
export function outlives(a: number, b: number): boolean {
  return b !== FOREVER && (a === FOREVER || a > b)
}

/** True if going from `current` to `next` can make stored versions unreadable (R5). */
export function keepsLess(next: TableOptions, current: TableOptions): boolean {
  return outlives(current.timeToLive, next.timeToLive) || next.maxVersions < current.maxVersions
}

/** True if no update can leave a row's cells with different ages (R10). */
export function writesWholeRows({ allowUpdate, updateFullRow }: TableOptions): boolean {
  return !allowUpdate || updateFullRow
}
