import { abortedError, type CallOptions, checkCallOptions, timeoutError } from '../model/call.js'
import { CellstoreError } from '../model/errors.js'
import { errorType } from './telemetry/attributes.js'
import { beginCall, type Observation, type Operation } from './telemetry/calls.js'

/** How long past its end a call waits to learn whether its commit went through. */
const COMMIT_GRACE_MS = 2000

/** One listener per signal, however many calls share it. */
const callsBySignal = new WeakMap<AbortSignal, Set<Pick<Call<unknown>, 'giveUp'>>>()

/**
 * A caller's wait for a result, ended early by its timeout or its signal. A call that is given up during its commit
 * waits for the outcome, so that `TIMEOUT` and `ABORTED` always mean that nothing was written.
 */
export class Call<T> {
  /** Once true, nobody is waiting, and no more work may be started for the call. */
  settled = false
  observation: Observation | undefined
  readonly #deadline: number
  readonly #signal: AbortSignal | undefined
  #resolve: (value: T) => void
  #reject: (error: unknown) => void
  #timer: NodeJS.Timeout
  #committing = false
  #overdue: CellstoreError | undefined

  constructor(
    resolve: (value: T) => void,
    reject: (error: unknown) => void,
    options: CallOptions | undefined,
    defaultTimeoutMs: number,
  ) {
    if (options) checkCallOptions(options)
    const timeoutMs = options?.timeoutMs ?? defaultTimeoutMs
    this.#resolve = resolve
    this.#reject = reject
    this.#deadline = Date.now() + timeoutMs
    this.#timer = setTimeout(timeOut, timeoutMs, this, timeoutMs)
    this.#signal = options?.signal
    if (this.#signal) watchers(this.#signal).add(this)
  }

  /** Milliseconds until the timeout; at least 1. */
  get remainingMs(): number {
    return Math.max(1, this.#deadline - Date.now())
  }

  /** Reports the call to OpenTelemetry, if the application has an SDK. */
  observe(operation: Operation, table: string): this {
    this.observation = beginCall(operation, table)
    return this
  }

  resolve(value: T): void {
    if (!this.settled) this.observation?.end()
    this.#resolve(value)
    this.#settle()
  }

  reject(error: unknown): void {
    if (!this.settled) this.observation?.end(errorType(error))
    this.#reject(error)
    this.#settle()
  }

  /** Marks the start of a request that may make the call's write permanent. */
  beginCommit(): void {
    this.#committing = true
  }

  /** Says that the request certainly wrote nothing. */
  cancelCommit(): void {
    this.#committing = false
    if (this.#overdue) this.reject(this.#overdue)
  }

  giveUp(reason: CellstoreError): void {
    if (!this.#committing) {
      this.reject(reason)
    } else if (!this.#overdue) {
      this.#overdue = reason
      clearTimeout(this.#timer)
      const message = `${reason.message} Its write was in flight, so it may or may not be applied. Read before you repeat it.`
      this.#timer = setTimeout(() => this.reject(new CellstoreError('OUTCOME_UNKNOWN', message)), COMMIT_GRACE_MS)
    }
  }

  #settle(): void {
    this.settled = true
    // A call that reached the old generation would otherwise carry its whole result there too.
    this.#resolve = this.#reject = ignore
    clearTimeout(this.#timer)
    if (this.#signal) watchers(this.#signal).delete(this)
  }
}

/** Runs `work` as a call. The work should stop by itself once `call.settled`; `outcome` is what its caller waits for. */
export function runCall<T>(
  options: CallOptions | undefined,
  defaultTimeoutMs: number,
  work: (call: Call<T>, outcome: Promise<T>) => Promise<T>,
): Promise<T> {
  let call: Call<T> | undefined
  const outcome = new Promise<T>((resolve, reject) => {
    call = new Call(resolve, reject, options, defaultTimeoutMs)
  })
  const run = async (started: Call<T>): Promise<void> => {
    try {
      started.resolve(await work(started, outcome))
    } catch (error) {
      started.reject(error)
    }
  }
  if (call) void run(call)
  return outcome
}

function ignore(): void {}

function timeOut(call: Pick<Call<unknown>, 'giveUp'>, timeoutMs: number): void {
  call.giveUp(timeoutError(timeoutMs))
}

function watchers(signal: AbortSignal): Set<Pick<Call<unknown>, 'giveUp'>> {
  const known = callsBySignal.get(signal)
  if (known) return known
  const calls = new Set<Pick<Call<unknown>, 'giveUp'>>()
  callsBySignal.set(signal, calls)
  signal.addEventListener('abort', () => {
    for (const call of calls) call.giveUp(abortedError(signal))
  })
  return calls
}
