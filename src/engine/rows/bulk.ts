import type { CallOptions } from '../../model/call.js'
import { type Change, checkChange, type WriteResult } from '../../model/change.js'
import { CellstoreError, type RowResult } from '../../model/errors.js'
import { after } from '../../model/range.js'
import { observeBulk } from '../telemetry/calls.js'
import type { RowAccess, ScannedRow, ScanPage, ScanRequest, TableRef } from './access.js'

/** How much of a batch is in the queues at once: enough to keep every slot busy. */
const WINDOW_CALLS = 1024
const WINDOW_BYTES = 32 * 1024 * 1024

const FIRST_PAGE_ROWS = 128
const MAX_PAGE_ROWS = 512
const PAGE_BYTES = 2 * 1024 * 1024

export interface TableChange {
  readonly ref: TableRef
  readonly change: Change
}

/** Makes any number of calls, in order and a window at a time, and collects each one's outcome. */
export function runPaced<Item, T>(
  items: readonly Item[],
  start: (item: Item) => Promise<T>,
  sizeOf: (item: Item) => number = () => 0,
): Promise<RowResult<T>[]> {
  const results = new Array<RowResult<T>>(items.length)
  let [next, done, bytes] = [0, 0, 0]
  const run = (resolve: (all: RowResult<T>[]) => void, reject: (error: unknown) => void): void => {
    const fill = (): void => {
      while (next < items.length && next - done < WINDOW_CALLS && bytes < WINDOW_BYTES) {
        const at = next++
        let size = 0
        const record = (result: RowResult<T>): void => {
          results[at] = result
          done++
          bytes -= size
        }
        const recordFailure = (error: unknown): void =>
          error instanceof CellstoreError ? record({ ok: false, error }) : reject(error)
        try {
          size = sizeOf(items[at] as Item)
          bytes += size
          void start(items[at] as Item)
            .then((value) => record({ ok: true, value }), recordFailure)
            .then(fill)
        } catch (error) {
          recordFailure(error)
        }
      }
      if (done === items.length) resolve(results)
    }
    fill()
  }
  return observeBulk(items.length, () => new Promise(run))
}

/** Applies any number of writes, each on its own. Writes to one row keep their order. */
export function writeEach(
  access: RowAccess,
  writes: readonly TableChange[],
  options?: CallOptions,
): Promise<RowResult<WriteResult>[]> {
  return access.accept(async (open) => {
    const run = (some: readonly TableChange[]): Promise<RowResult<WriteResult>[]> =>
      runPaced(
        some,
        ({ ref, change }) => open.write(ref, change, options),
        ({ change }) => checkChange(change),
      )
    const allocating = writes.filter(({ change }) => change.allocatesKey)
    if (allocating.length === 0 || allocating.length === writes.length) return run(writes)
    // Chosen keys go first, or the store could allocate one of them, and one row would replace another.
    const chosen = (await run(writes.filter(({ change }) => !change.allocatesKey))).values()
    const allocated = (await run(allocating)).values()
    return writes.map(({ change }) => (change.allocatesKey ? allocated : chosen).next().value as RowResult<WriteResult>)
  })
}

/** The failure of a row that was not at fault itself. */
export function notWritten(): CellstoreError {
  return new CellstoreError('BATCH_FAILED', 'This row was not written, because another in its atomic batch failed.')
}

/** Applies all of the writes or none. If any is refused, the others fail with `BATCH_FAILED`. */
export async function writeAll(
  access: RowAccess,
  writes: readonly TableChange[],
  options?: CallOptions,
): Promise<RowResult<WriteResult>[]> {
  const undone = notWritten()
  let results: RowResult<WriteResult>[] = []
  try {
    await access.atomically(async (inside) => {
      results = await writeEach(inside, writes, options)
      // A failed statement is the whole transaction's failure, and may be reason to run it again.
      for (const result of results) if (!result.ok && result.error.details.sqlState) throw result.error
      if (results.some(({ ok }) => !ok)) throw undone
    }, options)
    return results
  } catch (error) {
    if (error !== undone) throw error
    return results.map((result) => (result.ok ? { ok: false, error: undone } : result))
  }
}

/**
 * Reads a range page by page, in constant memory, until `limit` rows have passed its filter. Pages grow to a fixed
 * size in bytes, and once a scan proves long, the next page is read while the caller works on this one.
 */
export async function* scanPages(
  access: Pick<RowAccess, 'scan'>,
  ref: TableRef,
  { limit, ...request }: ScanRequest,
  options?: CallOptions,
): AsyncGenerator<ScannedRow[], void, undefined> {
  let { range } = request
  let left = limit
  const read = (rows: number): Promise<ScanPage> => access.scan(ref, { ...request, range, limit: rows }, options)
  let page = await read(Math.min(left, FIRST_PAGE_ROWS))
  for (let first = true; ; first = false) {
    const rows = page.rows.length > left ? page.rows.slice(0, left) : page.rows
    left -= rows.length
    if (!page.last || left === 0) return yield rows
    range = after(range, page.last)
    const fitting = Math.ceil((PAGE_BYTES * page.scanned) / Math.max(page.bytes, 1))
    const size = Math.min(fitting, MAX_PAGE_ROWS, rows.length === page.scanned ? left : page.scanned * 4)
    const ahead = first ? undefined : read(size)
    // If the caller stops here, nobody will ask how it went.
    ahead?.catch(() => {})
    yield rows
    page = await (ahead ?? read(size))
  }
}
