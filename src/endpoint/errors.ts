import { CellstoreError, type ErrorCode, type ErrorDetails } from '../model/errors.js'
import { VALUE_TYPES, type ValueType } from '../model/values.js'

/** Each of Tablestore's error codes: its HTTP status, and its message where that never varies. */
const ERRORS = {
  OTSParameterInvalid: [400],
  OTSInvalidPK: [400],
  OTSOutOfColumnCountLimit: [400, 'The number of columns in one row exceeded the limit.'],
  OTSDataOutOfRange: [400],
  OTSSessionNotExist: [400, 'Session not exist or may be timeout.'],
  OTSSessionBusy: [400, 'Session is busy with another request.'],
  OTSOutOfTransactionDataSizeLimit: [400],
  OTSTrimmedDataAccess: [400, 'Requested stream data is already trimmed or does not exist.'],
  OTSMetaNotMatch: [400],
  OTSSessionExpired: [400, "ScanQuery'session is expired, please retry ComputeSplitsRequest and ScanQuery."],
  OTSAuthFailed: [403],
  OTSNoPermissionAccess: [403],
  OTSConditionCheckFail: [403, 'Condition check failed.'],
  OTSQuotaExhausted: [403],
  OTSObjectNotExist: [404, 'Requested table does not exist.'],
  OTSMethodNotAllowed: [405, 'Only POST method for requests is supported.'],
  OTSRequestTimeout: [408, 'Request timeout.'],
  OTSObjectAlreadyExist: [409, 'Requested table already exists.'],
  OTSRowOperationConflict: [409, 'Data is being modified by the other request.'],
  OTSRequestBodyTooLarge: [413, 'The size of POST data is too large.'],
  OTSInternalServerError: [500, 'Internal server error.'],
  OTSServerBusy: [503, 'Server is busy.'],
  OTSTimeout: [503, 'Operation timeout.'],
  OTSServerUnavailable: [503, 'Server is not available.'],
} as const satisfies Record<string, readonly [number, string?]>

export type TablestoreCode = keyof typeof ERRORS

/** A failure as a client is told of it. Clients repeat any request on `OTSServerBusy` and `OTSRowOperationConflict`. */
export class TablestoreError extends Error {
  readonly code: TablestoreCode
  readonly status: number

  constructor(code: TablestoreCode, message?: string) {
    const [status, usual] = ERRORS[code]
    super(message ?? usual)
    this.code = code
    this.status = status
  }
}

export function refuse(code: TablestoreCode, message?: string): never {
  throw new TablestoreError(code, message)
}

export function invalid(message: string): never {
  return refuse('OTSParameterInvalid', message)
}

/** A client's text, cut to a length that is fit to send back. */
export function echo(text: string): string {
  return text.slice(0, 1024)
}

/** The name that an enum's `values` give to `value`. */
export function nameOf<Name extends string>(values: Record<Name, number>, value: number, what: string): Name {
  for (const name in values) if (values[name] === value) return name
  return invalid(`Invalid ${what}: ${value}.`)
}

export function variantName(type: ValueType): string {
  return type === 'binary' ? 'VT_BLOB' : `VT_${type.toUpperCase()}`
}

type Translation = readonly [TablestoreCode, string?]

const bad = (message: string): Translation => ['OTSParameterInvalid', message]

/** What is not listed, or gives `undefined`, is an invalid parameter with cellstore's own message. */
const TRANSLATIONS: { [Code in ErrorCode]?: (details: ErrorDetails, message: string) => Translation | undefined } = {
  INVALID_NAME: ({ what, name }) => bad(`Invalid ${what} name: '${name}'.`),
  INVALID_ARGUMENT: ({ keyColumn }) =>
    keyColumn ? bad(`Duplicated attribute column name with primary key column: ${keyColumn}.`) : undefined,
  INVALID_VALUE: ({ column, expected, actual }) =>
    isType(expected) && isType(actual)
      ? bad(`Invalid column type for column ${column} expect ${variantName(expected)} actual ${variantName(actual)}`)
      : undefined,
  LIMIT_EXCEEDED: ({ name, limit }, message) => {
    if (name === 'columnsPerFullRow') return ['OTSOutOfColumnCountLimit']
    if (name === 'secondaryIndexes') return bad(`Number of index per table exceeds the quota:${limit}.`)
    return name === 'localTransactionBytes' ? ['OTSOutOfTransactionDataSizeLimit', message] : undefined
  },
  CONDITION_FAILED: () => ['OTSConditionCheckFail'],
  VERSION_OUT_OF_RANGE: ({ column }) => bad(`Invalid timestamp. Cell:${column}.`),
  UPDATE_NOT_ALLOWED: () => bad('Update operation is not allowed in this table'),
  PARTITION_LOCKED: () => ['OTSRowOperationConflict'],
  TABLE_NOT_FOUND: () => ['OTSObjectNotExist'],
  TABLE_EXISTS: () => ['OTSObjectAlreadyExist'],
  TABLE_HAS_INDEXES: ({ table }) => bad(`Table[${table}] who has at least one search index cannot be deleted.`),
  INDEX_NOT_FOUND: ({ index }) => ['OTSObjectNotExist', `index [${index}] does not exist`],
  INDEX_EXISTS: (_, message) => ['OTSObjectAlreadyExist', message],
  INDEX_NOT_READY: () => bad('Disallow read index table in building base state'),
  INDEX_TTL_EXCEEDS_TABLE: ({ tableTimeToLive, index, indexTimeToLive }) =>
    bad(
      `[table ttl] must be bigger than or equal search index ttl, but table ttl is ${tableTimeToLive} and search index ttl is [${index}:${indexTimeToLive}]`,
    ),
  KEY_CHANGED: (_, message) => ['OTSInvalidPK', message],
  STREAM_NOT_ENABLED: () => ['OTSObjectNotExist', 'Requested stream does not exist.'],
  STREAM_TRIMMED: () => ['OTSTrimmedDataAccess'],
  TRANSACTION_CONFLICT: ({ name }) => [name === 'localTransactionCalls' ? 'OTSSessionBusy' : 'OTSRowOperationConflict'],
  TRANSACTION_CLOSED: () => ['OTSSessionNotExist'],
  OVERLOADED: () => ['OTSServerBusy'],
  TIMEOUT: () => ['OTSTimeout'],
}

/** Failures whose messages tell of the servers behind the endpoint. They go to the log, and not to the client. */
const UNAVAILABLE: readonly ErrorCode[] = [
  'ABORTED',
  'STORE_CLOSED',
  'DATABASE_UNAVAILABLE',
  'SEARCH_UNAVAILABLE',
  'SEARCH_INCOMPLETE',
  'INDEX_STALE',
]
const INTERNAL: readonly ErrorCode[] = [
  'OUTCOME_UNKNOWN',
  'DATABASE_ERROR',
  'SEARCH_FAILED',
  'INVALID_CONFIG',
  'MIGRATION_REQUIRED',
  'STORAGE_TOO_NEW',
]

export function toTablestoreError(error: unknown): TablestoreError {
  if (error instanceof TablestoreError) return error
  if (!(error instanceof CellstoreError) || INTERNAL.includes(error.code))
    return new TablestoreError('OTSInternalServerError')
  if (UNAVAILABLE.includes(error.code)) return new TablestoreError('OTSServerUnavailable')
  return new TablestoreError(...(TRANSLATIONS[error.code]?.(error.details, error.message) ?? bad(error.message)))
}

/** A failure as plain fields. A JSON logger would drop an error's message, and a driver's error may quote a row. */
export function logFields(error: unknown): Record<string, unknown> {
  return error instanceof CellstoreError
    ? { code: error.code, cause: error.message }
    : { stack: error instanceof Error ? error.stack : String(error) }
}

/** What a call gives, or the refusal that it throws: for the rows of a batch, which fail one by one. */
export function orRefusal<T>(call: () => T): T | TablestoreError {
  try {
    return call()
  } catch (error) {
    if (error instanceof TablestoreError || error instanceof CellstoreError) return toTablestoreError(error)
    throw error
  }
}

function isType(name: unknown): name is ValueType {
  return VALUE_TYPES.includes(name as ValueType)
}
