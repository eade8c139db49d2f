import { checkInteger } from '../arguments.js'
import { fail } from '../errors.js'
import type { Row } from '../rows.js'
import { QueryChecker } from './check-query.js'
import { optional } from './checks.js'
import type { SearchLayout } from './layout.js'
import { SEARCH_LIMITS } from './limits.js'
import type { Checked, Query } from './query.js'
import type { Selection } from './request.js'
import { checkPosition, decodeToken, encodeToken, type Position, refuseToken } from './tokens.js'

/** One of several parts that together hold every match once. */
export interface ScanPart {
  /** From 0 up to but not including `count`. */
  readonly index: number
  readonly count: number
}

export interface ScanRequest extends Selection {
  readonly part?: ScanPart | undefined
  /** The most rows in a page. Default, and at most, 2,000. */
  readonly limit?: number | undefined
  /** Reads the snapshot that `openSession` took. Without it, a scan sees the index as it is at each page. */
  readonly session?: string | undefined
  /** Goes on where a page of the same part ended. It carries the session. */
  readonly token?: string | undefined
  /** How long the session stays valid after this page. Default 60. */
  readonly aliveSeconds?: number | undefined
}

export interface ScanResult {
  readonly rows: readonly Pick<Row, 'key' | 'cells'>[]
  /** Set unless the page is empty. A page with fewer rows than the limit is the last that has any. */
  readonly token: string | undefined
}

/** A snapshot in the engine, and the engine's name for the index that it was taken of. */
export interface Session {
  readonly index: string
  readonly id: string
  readonly openSearch: boolean
}

export interface CheckedScan {
  readonly query: Query<Checked>
  readonly part: ScanPart
  readonly limit: number
  readonly aliveSeconds: number
  readonly session: Session | undefined
  readonly after: Position | undefined
  /** `snapshotId` is the newest id that the engine gave for the session's snapshot. */
  tokenAfter(position: Position, snapshotId: string | undefined): string
}

const DEFAULT_ALIVE_SECONDS = 60
const MAX_ALIVE_SECONDS = 86_400

/** `scope` names the table and the index. */
export function checkScan(layout: SearchLayout, request: ScanRequest, scope: string): CheckedScan {
  const part = checkScanPart(request.part ?? { index: 0, count: 1 })
  const partScope = `${scope} ${part.index} of ${part.count}`
  const token = optional(request.token, (text) => decodeToken(partScope, text))
  const session = token
    ? optional(token.session, checkSession)
    : optional(request.session, (text) => decodeSession(scope, text))
  const { scanRows } = SEARCH_LIMITS
  return {
    query: new QueryChecker(layout, request.lenient ?? false).query(request.query ?? { type: 'all' }),
    part,
    limit: checkInteger(request.limit ?? scanRows, "The number of rows in a scan's page", 1, scanRows),
    aliveSeconds: checkAliveSeconds(request.aliveSeconds),
    session,
    after: token && checkPosition(token.after),
    tokenAfter: (after, id) => encodeToken(partScope, { after, session: session && { ...session, id } }),
  }
}

export function checkScanPart(part: Partial<Record<keyof ScanPart, unknown>>): ScanPart {
  const count = checkInteger(part.count, "The scan's number of parts", 1, SEARCH_LIMITS.scanParts)
  return { index: checkInteger(part.index, "The index of the scan's part", 0, count - 1), count }
}

export function checkAliveSeconds(seconds: number = DEFAULT_ALIVE_SECONDS): number {
  return checkInteger(seconds, 'aliveSeconds', 1, MAX_ALIVE_SECONDS)
}

export function encodeSession(scope: string, session: Session): string {
  return encodeToken(`${scope} session`, session)
}

export function decodeSession(scope: string, text: unknown): Session {
  return checkSession(decodeToken(`${scope} session`, text))
}

export function refuseSession(): never {
  return fail(
    'SCAN_EXPIRED',
    "The scan's snapshot has ended: it went unread for too long, or the index was rebuilt. Start the scan again.",
  )
}

function checkSession(content: unknown): Session {
  const { index, id, openSearch } = Object(content) as Partial<Session>
  const whole = typeof index === 'string' && typeof id === 'string' && typeof openSearch === 'boolean'
  return whole ? { index, id, openSearch } : refuseToken()
}
