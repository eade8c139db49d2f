import { checkInteger, kindOf } from './arguments.js'
import { CellstoreError, fail } from './errors.js'

/** What every call accepts. */
export interface CallOptions {
  /** Gives the call up, with code `ABORTED`. A write that fails this way was not applied. */
  readonly signal?: AbortSignal | undefined
  /** Milliseconds before the call fails with code `TIMEOUT`. Default: the store's `timeoutMs`. */
  readonly timeoutMs?: number | undefined
}

export const CALL_OPTIONS = ['signal', 'timeoutMs'] as const
/** Node's timers overflow past this. */
export const MAX_TIMEOUT_MS: number = 2 ** 31 - 1

export function checkCallOptions({ signal, timeoutMs }: CallOptions): void {
  if (timeoutMs !== undefined) checkInteger(timeoutMs, 'timeoutMs', 1, MAX_TIMEOUT_MS)
  if (signal === undefined) return
  if (!(signal instanceof AbortSignal))
    fail('INVALID_ARGUMENT', `signal must be an AbortSignal, not ${kindOf(signal)}.`)
  if (signal.aborted) throw abortedError(signal)
}

export function abortedError(signal: AbortSignal): CellstoreError {
  return new CellstoreError('ABORTED', 'The call was aborted by its signal.', { cause: signal.reason })
}

export function timeoutError(timeoutMs: number): CellstoreError {
  return new CellstoreError(
    'TIMEOUT',
    `The call did not finish within ${timeoutMs} ms. Look for a long transaction or an overloaded server, or raise timeoutMs.`,
    { details: { timeoutMs } },
  )
}
