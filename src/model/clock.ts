import { checkInteger } from './arguments.js'
import { MAX_VERSION } from './retention.js'

/** One reading of Postgres's clock, and the local times between which it was taken. */
export interface ClockSample {
  readonly serverMs: number
  readonly sentAt: number
  readonly receivedAt: number
}

/** The store's time: Postgres's, so that one wrong machine cannot expire live data; or the caller's, in tests. */
export class Clock {
  readonly #override: (() => number) | undefined
  #offsetMs = 0

  constructor(override?: () => number) {
    this.#override = override
  }

  /** Whether `estimate` is a guess that Postgres must confirm. */
  get followsServer(): boolean {
    return !this.#override
  }

  /** The time, without asking Postgres. */
  estimate(): number {
    if (!this.#override) return Date.now() + this.#offsetMs
    return checkInteger(
      Math.floor(this.#override()),
      "The clock's time (milliseconds)",
      0,
      MAX_VERSION,
      'INVALID_CONFIG',
    )
  }

  /** The time at which a statement ran. The estimate moves only as far as the sample proves it wrong. */
  observe({ serverMs, sentAt, receivedAt }: ClockSample): number {
    if (this.#override) return this.estimate()
    this.#offsetMs = Math.min(Math.max(this.#offsetMs, serverMs - receivedAt), serverMs - sentAt)
    return serverMs
  }
}
