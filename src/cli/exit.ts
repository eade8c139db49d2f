import { CellstoreError, type ErrorCode } from '../model/errors.js'

/** What the process's exit code says. `docs/cli.md` lists them. */
export const EXIT = {
  ok: 0,
  /** The store refused, or the work failed. */
  failed: 1,
  /** The command line, a file or a setting is wrong. */
  usage: 2,
  /** There is no such table, index or row. */
  notFound: 3,
  /** The command ran, and found differences, problems or bad lines. */
  findings: 4,
  /** The change needs consent that was not given. Nothing was changed. */
  notConfirmed: 5,
  /** The same command may succeed later. */
  tryAgain: 6,
  /** A write may or may not have been applied. */
  outcomeUnknown: 7,
  /** A fault in cellstore itself. */
  unexpected: 70,
  interrupted: 130,
} as const

export type ExitCode = (typeof EXIT)[keyof typeof EXIT]

const BY_CODE: Partial<Record<ErrorCode, ExitCode>> = {
  TABLE_NOT_FOUND: EXIT.notFound,
  INDEX_NOT_FOUND: EXIT.notFound,
  SEARCH_NOT_CONFIGURED: EXIT.usage,
  STORE_LOCKED: EXIT.tryAgain,
  SYNC_REQUIRED: EXIT.findings,
  CONSENT_REQUIRED: EXIT.notConfirmed,
  OUTCOME_UNKNOWN: EXIT.outcomeUnknown,
  ABORTED: EXIT.interrupted,
}

export function exitCodeOf(error: unknown): ExitCode {
  if (!(error instanceof CellstoreError)) return EXIT.unexpected
  if (error.code.startsWith('INVALID_')) return EXIT.usage
  return BY_CODE[error.code] ?? (error.retryable ? EXIT.tryAgain : EXIT.failed)
}
