import { fstatSync, openSync, writeSync } from 'node:fs'
import { join } from 'node:path'

const FIRST_SECOND = Date.UTC(2030, 0, 1) / 1000
/** It divides a day, so that calls land exactly on the last second of a TTL. */
export const SECONDS_PER_TICK = 1200

/** A clock that all processes read alike: a file that grows by one byte a tick. */
export class SharedClock {
  readonly #file: number

  constructor(folder: string) {
    this.#file = openSync(join(folder, 'clock'), 'a')
  }

  get ticks(): number {
    return fstatSync(this.#file).size
  }

  get seconds(): number {
    return FIRST_SECOND + this.ticks * SECONDS_PER_TICK
  }

  /** For `connect`. */
  readonly now = (): number => this.seconds * 1000

  tick(): void {
    writeSync(this.#file, '.')
  }
}
