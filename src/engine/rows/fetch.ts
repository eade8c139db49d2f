import type { Clock } from '../../model/clock.js'
import { fail } from '../../model/errors.js'
import { compareKeys, describeKey, type Key } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import { positionOf } from '../../model/range.js'
import { expiryCutoff } from '../../model/retention.js'
import { bytesBeside, type Load, loadFor, readRow, type StoredRow } from '../../model/rows.js'
import { findIndex, indexOrder } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import type { Value } from '../../model/values.js'
import type { Session } from '../../postgres/database.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { STALE, type Stale } from '../catalog/catalog.js'
import type { ScannedRow, ScanPage, ScanRequest, TableRef } from './access.js'

/** About the most that one fetch brings from beside the heads. A single row is fetched whatever its size. */
const FETCH_BYTES = 16 * 1024 * 1024

/** Where a table's statements run. */
export interface TableSession {
  readonly session: Session
  readonly storage: RowStorage
  readonly clock: Clock
}

export interface Fetched {
  /** The stored rows of the first keys, expired or not. The rest did not fit in memory, and need another fetch. */
  readonly rows: (StoredRow | undefined)[]
  readonly now: number
  readonly bytes: number
}

/** Reads rows by key. Heads come first; only rows that need more are read again, whole, so that none is torn. */
export async function fetchRows(on: TableSession, keys: readonly Key[], load: Load): Promise<Fetched | Stale> {
  const direct = keys.length === 1 && load.history !== undefined
  const heads = await on.storage.read(on.session, keys, direct ? load : undefined)
  if (heads.revision !== on.storage.table.revision) return STALE
  const now = on.clock.observe(heads)
  return direct ? { rows: heads.rows, now, bytes: 0 } : complete(on, heads.rows, load, now)
}

/** Reads one page of a range. */
export async function fetchPage(on: TableSession, ref: TableRef, request: ScanRequest): Promise<ScanPage | Stale> {
  const { session, storage, clock } = on
  const { table } = storage
  const { range, order, query, limit } = request
  try {
    checkScan(table, ref, request)
  } catch (error) {
    // The refusal stands only if the entry that it rests on is current.
    if ((await storage.read(session, [])).revision !== table.revision) return STALE
    throw error
  }
  // Postgres passes over rows that expired a while ago. If our idea of the time proves wrong, the page is read again.
  const assumedCutoff = expiryCutoff(clock.estimate() - 1000, table.options.timeToLive)
  const heads = await storage.scan(session, order, range, assumedCutoff, limit)
  if (heads.revision !== table.revision) return STALE
  const now = clock.observe(heads)
  const cutoff = expiryCutoff(now, table.options.timeToLive)
  if (cutoff < assumedCutoff) return STALE
  const fetched = await complete(on, heads.rows, loadFor(query, table.options.maxVersions), now)
  if (fetched === STALE) return STALE

  const rows: ScannedRow[] = []
  const placeOf = (stored: StoredRow): readonly Value[] =>
    range.index ? positionOf(stored, table.key, order) : stored.key
  for (const [at, stored] of fetched.rows.entries()) {
    const row = stored && readRow(stored, query, table, now)
    if (!row) continue
    if (!range.index) {
      rows.push(row)
      continue
    }
    // A row leaves an index when an indexed cell expires; one that was read again may have moved.
    const position = placeOf(heads.rows[at] as StoredRow)
    const live = { ...stored, columns: stored.columns.filter(({ version }) => version >= cutoff) }
    const current = placeOf(live)
    if (current.every((value) => value !== undefined) && compareKeys(current, position) === 0)
      rows.push({ ...row, position })
  }
  const scanned = fetched.rows.length
  const ended = heads.ended && scanned === heads.rows.length
  return {
    rows,
    last: ended ? undefined : placeOf(heads.rows[scanned - 1] as StoredRow),
    scanned,
    bytes: fetched.bytes,
  }
}

function checkScan(table: Table, ref: TableRef, { range, order }: ScanRequest): void {
  checkSameKey(table, ref.keyShape)
  if (range.index === undefined) return
  const index = findIndex(table.name, table.secondaryIndexes, range.index)
  const details = { table: table.name, index: index.name }
  if (!index.ready)
    fail('INDEX_NOT_READY', `Index '${index.name}' is still being built. If nobody is building it, run sync.`, details)
  if (describeKey(indexOrder(table, index)) !== describeKey(order)) {
    fail('SYNC_REQUIRED', `Index '${index.name}' has other columns than its definition. Run sync.`, details)
  }
}

async function complete(
  on: TableSession,
  heads: readonly (StoredRow | undefined)[],
  load: Load,
  now: number,
): Promise<Fetched | Stale> {
  const rows: (StoredRow | undefined)[] = []
  const incomplete: number[] = []
  let bytes = 0
  let beside = 0
  for (const head of heads) {
    if (beside > FETCH_BYTES) break
    const more = head ? bytesBeside(head, load) : 0
    if (more > 0) incomplete.push(rows.length)
    rows.push(head)
    beside += more
    bytes += more + (head?.bytes ?? 0)
  }
  if (incomplete.length === 0) return { rows, now, bytes }
  const keys = incomplete.map((at) => (rows[at] as StoredRow).key)
  const whole = await on.storage.read(on.session, keys, load)
  if (whole.revision !== on.storage.table.revision) return STALE
  for (const [place, at] of incomplete.entries()) rows[at] = whole.rows[place]
  // These rows may hold versions that were written since `now`.
  return { rows, now: on.clock.observe(whole), bytes }
}
