import type { SearchLayout } from '../../model/search/layout.js'
import { SEARCH_LIMITS } from '../../model/search/limits.js'
import type { ScanPart } from '../../model/search/scan.js'
import { invalid, refuse } from '../errors.js'
import { toText } from './values.js'

/** What a session id holds, so that any instance of the endpoint can go on with a scan. */
export interface ScanSession {
  readonly splits: number
  /** The engine's. */
  readonly session: string
}

const ROWS_PER_SPLIT = 100_000
const MAX_SPLITS = 32

export function countSplits({ shards }: SearchLayout, rows: number): number {
  return Math.max(shards, Math.min(Math.ceil(rows / ROWS_PER_SPLIT), MAX_SPLITS))
}

export function toSessionId({ splits, session }: ScanSession): Uint8Array {
  return Buffer.from(`${splits}.${session}`)
}

export function fromSessionId(id: Uint8Array | undefined): ScanSession | undefined {
  const text = toText(id)
  if (text === undefined) return undefined
  const [, splits, session] = /^(\d{1,4})\.(.+)$/.exec(text) ?? []
  return session === undefined ? refuse('OTSSessionExpired') : { splits: Number(splits), session }
}

export function toPart(index = 0, count = 1, splits: number = SEARCH_LIMITS.scanParts): ScanPart {
  if (count < 1 || count > splits)
    invalid(`[parallel_scan.max_parallel_id] must in (0 ,${splits}], current max_parallel_id is ${count}`)
  if (index < 0 || index >= count) {
    invalid(
      `[parallel_scan.current_parallel_id] must in [0, max_parallel), current max_parallel is ${count}, current_parallel_id is ${index}`,
    )
  }
  return { index, count }
}
