import { CellstoreError } from '../model/errors.js'

/** Counts accepted work, so that closing can refuse new work and wait for the rest. */
export class Activity {
  readonly #refusal: () => CellstoreError
  #open = 0
  #closed = false
  #idle: (() => void)[] = []

  constructor(refusal: () => CellstoreError = storeClosed) {
    this.#refusal = refusal
  }

  /** Throws if closed. */
  check(): void {
    if (this.#closed) throw this.#refusal()
  }

  /** Starts `work` unless closed, and keeps {@link close} waiting until it is done. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    this.check()
    this.begin()
    try {
      return await work()
    } finally {
      this.end(1)
    }
  }

  /** Counts work that has been accepted already. */
  begin(): void {
    this.#open++
  }

  end(count: number): void {
    this.#open -= count
    if (this.#open === 0 && this.#closed) for (const wake of this.#idle.splice(0)) wake()
  }

  async close(): Promise<void> {
    this.#closed = true
    if (this.#open > 0) await new Promise<void>((resolve) => this.#idle.push(resolve))
  }
}

function storeClosed(): CellstoreError {
  return new CellstoreError('STORE_CLOSED', 'The store has been closed. Connect again to go on.')
}
