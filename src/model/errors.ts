/** Every error code, and whether the same call may succeed if it is simply made again. */
const RETRYABLE = {
  // The call's input.
  INVALID_ARGUMENT: false,
  INVALID_NAME: false,
  INVALID_KEY: false,
  INVALID_VALUE: false,
  INVALID_QUERY: false,
  INVALID_CURSOR: false,
  INVALID_SCHEMA: false,
  INVALID_FILE: false,
  LIMIT_EXCEEDED: false,
  UNSUPPORTED: false,
  // The row, or the table's rules.
  CONDITION_FAILED: false,
  VERSION_OUT_OF_RANGE: false,
  VERSION_NOT_ALLOWED: false,
  UPDATE_NOT_ALLOWED: false,
  INCREMENT_OVERFLOW: false,
  TYPE_MISMATCH: false,
  REQUIRED_COLUMN_MISSING: false,
  BATCH_FAILED: false,
  TABLE_READ_ONLY: false,
  PARTITION_LOCKED: true,
  // Tables and indexes.
  TABLE_NOT_FOUND: false,
  TABLE_EXISTS: false,
  TABLE_HAS_INDEXES: false,
  INDEX_NOT_FOUND: false,
  INDEX_EXISTS: false,
  INDEX_NOT_READY: true,
  INDEX_TTL_EXCEEDS_TABLE: false,
  INDEX_TTL_NEEDS_WHOLE_ROWS: false,
  KEY_CHANGED: false,
  CONSENT_REQUIRED: false,
  SYNC_REQUIRED: false,
  VIEW_IN_USE: false,
  STREAM_NOT_ENABLED: false,
  STREAM_TRIMMED: false,
  // The store and its connections.
  INVALID_CONFIG: false,
  MIGRATION_REQUIRED: false,
  STORAGE_TOO_NEW: false,
  STORE_LOCKED: false,
  STORE_CLOSED: false,
  ABORTED: false,
  TIMEOUT: true,
  OVERLOADED: true,
  TRANSACTION_CONFLICT: true,
  TRANSACTION_CLOSED: false,
  OUTCOME_UNKNOWN: false,
  DATABASE_UNAVAILABLE: true,
  DATABASE_ERROR: false,
  // The search engine, and a remote Tablestore.
  SEARCH_NOT_CONFIGURED: false,
  SEARCH_UNAVAILABLE: true,
  SEARCH_INCOMPLETE: true,
  SEARCH_FAILED: false,
  SCAN_EXPIRED: false,
  INDEX_STALE: true,
  REMOTE_FAILED: false,
} as const

/** A stable name for what went wrong. `docs/errors.md` explains each. */
export type ErrorCode = keyof typeof RETRYABLE

export const ERROR_CODES: readonly ErrorCode[] = Object.keys(RETRYABLE) as ErrorCode[]

/** Names and figures behind an error's message, such as `column` or `limit`. Never a row's values. */
export type ErrorDetails = Readonly<Record<string, string | number | readonly string[]>>

/** The outcome of one row of a batch. */
export type RowResult<T> =
  { readonly ok: true; readonly value: T } | { readonly ok: false; readonly error: CellstoreError }

interface ErrorExtras {
  readonly details?: ErrorDetails
  readonly results?: readonly RowResult<unknown>[]
  readonly cause?: unknown
}

/** The one error class. Its message names the cause and the fix, and never holds a row's values. */
export class CellstoreError extends Error {
  override readonly name = 'CellstoreError'
  readonly code: ErrorCode
  /** True when nothing was written and the same call may succeed later. */
  readonly retryable: boolean
  readonly details: ErrorDetails
  /** For `BATCH_FAILED`: each row's outcome, in the order of the batch. Not enumerable, so it stays out of logs. */
  declare readonly results?: readonly RowResult<unknown>[]

  constructor(code: ErrorCode, message: string, { details = {}, results, cause }: ErrorExtras = {}) {
    super(message, cause === undefined ? undefined : { cause })
    this.code = code
    this.retryable = RETRYABLE[code]
    this.details = details
    if (results) Object.defineProperty(this, 'results', { value: results })
  }
}

/** Throws a {@link CellstoreError}; usable inside an expression. */
export function fail(code: ErrorCode, message: string, details?: ErrorDetails): never {
  throw new CellstoreError(code, message, { details })
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is CellstoreError {
  return error instanceof CellstoreError && codes.includes(error.code)
}
