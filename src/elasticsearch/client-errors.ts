import { CellstoreError } from '../model/errors.js'

/** A failure as the engine reports it. Its `reason` can quote a row or a query, so only types are passed on. */
export interface EngineFailure {
  readonly type?: string
  readonly caused_by?: EngineFailure
  readonly root_cause?: readonly EngineFailure[]
}

/** The types of a failure and of its causes, outermost first. */
export function failureTypes(failure: EngineFailure | undefined): string[] {
  if (typeof failure?.type !== 'string') return []
  return [...new Set([failure.type, ...failureTypes(failure.caused_by), ...failureTypes(failure.root_cause?.[0])])]
}

/** The error for a request, or one item of a bulk request, that the engine answered with `status`. */
export function refusalError(status: number, failure: EngineFailure | undefined): CellstoreError {
  const types = failureTypes(failure)
  const details = { status, types }
  const what = [`HTTP ${status}`, ...types].join(', ')
  if (types.includes('cluster_block_exception')) {
    const message = `The search engine has blocked the index (${what}). Check its free disk space and its index blocks.`
    return new CellstoreError('SEARCH_UNAVAILABLE', message, { details })
  }
  if (status === 401 || status === 403) {
    const message = `The search engine refused the credentials, or they lack a privilege (${what}). Check connect's 'elasticsearch' option.`
    return new CellstoreError('SEARCH_FAILED', message, { details })
  }
  return status === 408 || status === 429 || status > 501
    ? new CellstoreError('SEARCH_UNAVAILABLE', `The search engine is busy or starting (${what}). Try again.`, {
        details,
      })
    : new CellstoreError('SEARCH_FAILED', `The search engine refused the request (${what}). Its log says why.`, {
        details,
      })
}

/** Whether the engine refused with one of these failure types, at any depth. */
export function hasFailureType(error: unknown, ...types: string[]): error is CellstoreError {
  const found = error instanceof CellstoreError ? error.details.types : undefined
  return Array.isArray(found) && types.some((type) => found.includes(type))
}

/** Whether the index is there but cannot be read: it is closed, or has lost a shard. */
export function isBrokenIndex(error: unknown): boolean {
  return hasFailureType(error, 'index_closed_exception', 'no_shard_available_action_exception')
}

export function isMissingIndex(error: unknown): boolean {
  return hasFailureType(error, 'index_not_found_exception')
}
