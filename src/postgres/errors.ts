import { CellstoreError, type ErrorCode } from '../model/errors.js'

/** The SQLSTATEs that callers branch on. */
export const SQL_STATE = {
  lockTimeout: '55P03',
  deadlock: '40P01',
  serializationFailure: '40001',
  uniqueViolation: '23505',
  duplicateTable: '42P07',
  undefinedTable: '42P01',
  undefinedFunction: '42883',
  undefinedSchema: '3F000',
  dependentObjects: '2BP01',
  noTransaction: '25P01',
} as const

const CONFLICT = ['TRANSACTION_CONFLICT', 'Another transaction holds what this call needs. Try again.'] as const
const POOLER = [
  'INVALID_CONFIG',
  'A prepared statement was lost between calls, as behind PgBouncer before 1.21. Connect with prepare: false.',
] as const

const KNOWN_STATES: Record<string, readonly [ErrorCode, string]> = {
  [SQL_STATE.lockTimeout]: CONFLICT,
  [SQL_STATE.deadlock]: CONFLICT,
  [SQL_STATE.serializationFailure]: CONFLICT,
  // A call that waited while its table was being distributed still names the old primary key.
  '42P10': CONFLICT,
  '57014': ['TIMEOUT', "Postgres cancelled the statement, probably for the role's statement_timeout."],
  '54000': [
    'LIMIT_EXCEEDED',
    'The key, or an entry of a secondary index, is too large for a Postgres index: 2,704 bytes after compression. Up to 2,304 bytes always fit.',
  ],
  '26000': POOLER,
  '42P05': POOLER,
}

/** Classes whose messages can quote a row: data exceptions and constraint violations. */
const QUOTES_VALUES = /^2[23]/
/** Classes that end the connection. They can strike after a commit, so they prove no rollback. */
const ENDS_CONNECTION = /^(08|57P|58|XX|25P03|25P04)/
/** Resources that may be back soon: connections, memory, disk. */
const TEMPORARY = /^53/

/**
 * Turns a driver's error into ours. The original is not kept as `cause`, because its fields can hold a row's values.
 * @param mayHaveCommitted Whether the request was sent, and would commit by itself.
 */
export function translateError(error: unknown, mayHaveCommitted: boolean): CellstoreError {
  if (error instanceof CellstoreError) return error
  const { code = '', message, severity } = error as { code?: string; message: string; severity?: string }
  const details: Record<string, string> = severity ? { sqlState: code } : {}
  if (endsConnection(error)) {
    const reason = message || code
    return mayHaveCommitted
      ? new CellstoreError(
          'OUTCOME_UNKNOWN',
          `The connection to Postgres failed (${reason}) while a write was in flight, so it may or may not have been applied. Read before you repeat it.`,
          { details },
        )
      : new CellstoreError('DATABASE_UNAVAILABLE', `Postgres cannot be reached: ${reason}.`, { details })
  }
  const known = KNOWN_STATES[code]
  if (known) return new CellstoreError(known[0], known[1], { details })
  const reason = QUOTES_VALUES.test(code) ? 'it does not take the data' : message
  const ours = TEMPORARY.test(code) ? 'DATABASE_UNAVAILABLE' : 'DATABASE_ERROR'
  return new CellstoreError(ours, `Postgres refused the request (SQLSTATE ${code}): ${reason}.`, { details })
}

/** True unless the error is Postgres refusing one statement, on a connection that goes on. */
export function endsConnection(error: unknown): boolean {
  const { code = '', severity } = error as { code?: string; severity?: string }
  return !severity || ENDS_CONNECTION.test(code)
}

export function hasSqlState(error: unknown, ...states: string[]): error is CellstoreError {
  return error instanceof CellstoreError && states.includes(error.details.sqlState as string)
}

/** True if the statement named a table or function that is not there, as after the table was deleted. */
export function isMissingStorage(error: unknown): boolean {
  return hasSqlState(error, SQL_STATE.undefinedTable, SQL_STATE.undefinedFunction, SQL_STATE.undefinedSchema)
}
