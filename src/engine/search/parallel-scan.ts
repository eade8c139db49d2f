import type { Row } from '../../model/rows.js'
import { SEARCH_LIMITS } from '../../model/search/limits.js'
import type { Selection } from '../../model/search/request.js'
import type { ScanPart } from '../../model/search/scan.js'
import { sizeOf } from '../../model/values.js'
import type { IndexSearch, SearchCallOptions } from './index-search.js'

type FoundRow = Pick<Row, 'key' | 'cells'>

export interface ParallelScanRequest extends Omit<Selection, 'columns'> {
  readonly part: ScanPart
  /** How many pages are fetched at once. */
  readonly parallel: number
  /** Whether to read the index as it was at the start. */
  readonly snapshot: boolean
}

interface Fetched {
  readonly lane: number
  readonly rows: readonly FoundRow[]
  /** Set if the lane may have more. */
  readonly token: string | undefined
}

/** The first page is small, and then the size of the rows sets that of the pages. */
const FIRST_PAGE_ROWS = 50
const PAGE_BYTES = 4 * 1024 * 1024
/** A snapshot outlasts a consumer that takes this long over the pages in hand. */
const ALIVE_SECONDS = 600
const CLOSE_TIMEOUT_MS = 2000

/** Every match once, as whole rows, a page at a time. Each lane keeps one page ahead of the consumer. */
export async function* parallelScan(
  index: IndexSearch,
  { part, parallel, snapshot, ...selection }: ParallelScanRequest,
  options: SearchCallOptions,
): AsyncGenerator<readonly FoundRow[], void, undefined> {
  const request = { ...selection, aliveSeconds: ALIVE_SECONDS }
  const session = snapshot ? (await index.openSession(request, options)).session : undefined
  const lanes = Math.min(parallel, Math.floor(SEARCH_LIMITS.scanParts / part.count))
  const pending = new Map<number, Promise<Fetched>>()
  const fetchPage = (lane: number, limit: number, token?: string): void => {
    const own = { index: part.index * lanes + lane, count: part.count * lanes }
    const consistent = options.consistent && token === undefined && !snapshot
    const page = index
      .scan({ ...request, part: own, limit, session, token }, { ...options, consistent })
      .then(({ rows, token }) => ({ lane, rows, token: rows.length < limit ? undefined : token }))
    // A failure is thrown when the consumer comes to it, and is dropped if the consumer has stopped.
    page.catch(() => {})
    pending.set(lane, page)
  }
  try {
    for (let lane = 0; lane < lanes; lane++) fetchPage(lane, FIRST_PAGE_ROWS)
    // A lane that goes on moves to the end of the map, so the lanes take turns.
    for (const page of pending.values()) {
      const { lane, rows, token } = await page
      pending.delete(lane)
      if (token !== undefined) fetchPage(lane, pageRows(rows), token)
      yield rows
    }
  } finally {
    // The snapshot also ends by itself, so a failure to close it must not hide the scan's own outcome.
    if (session) await index.closeSession(session, { timeoutMs: CLOSE_TIMEOUT_MS }).catch(() => {})
  }
}

function pageRows(sample: readonly FoundRow[]): number {
  let bytes = 1
  for (const { cells } of sample) {
    for (const { value } of cells) bytes += typeof value === 'string' ? value.length : sizeOf(value)
  }
  return Math.min(SEARCH_LIMITS.scanRows, Math.ceil((sample.length * PAGE_BYTES) / bytes))
}
