import { days } from '../../../src/index.js'
import { SECONDS_PER_TICK, type SharedClock } from '../clock.js'
import type { Call, Operation } from '../history.js'
import type { Random } from '../random.js'
import { MOST_VERSIONS, type RowTable, type Settings } from '../tables.js'

/** Callers fight over a window of keys that moves on by its width each day, and go back to those of earlier days. */
const COLD_DAYS = 5
/** Seldom written twice, so that a change which the mirror missed stays missed. */
const SCATTERED_KEYS = 10_000
const COUNTERS = 24
/** Of a thousand writes, those that go to any worker's rows. With more, nearly every batch waits for another. */
const CONTESTED = 60

/** Which of the workers this is. */
export interface Share {
  readonly index: number
  readonly count: number
}

/** Chooses a worker's calls. */
export class Choices {
  readonly #random: Random
  readonly #clock: SharedClock
  readonly #width: number
  readonly #share: Share
  /** The last value of `a` that this process saw in each row, for conditions. */
  readonly #lastSeen = new Map<string, string>()

  constructor(random: Random, clock: SharedClock, width: number, share: Share) {
    this.#share = share
    this.#width = width
    this.#random = random
    this.#clock = clock
  }

  learn({ table, key, kind, outcome, saw, id }: Operation): void {
    const value = kind === 'put' || kind === 'update' ? id : saw?.a[0]?.[0]
    if (outcome === 'ok' && value && key >= 0) this.#lastSeen.set(`${table} ${key}`, value)
  }

  call(): Call {
    const random = this.#random
    const share = random.below(1000)
    if (share < 2) return { kind: share < 1 ? 'transfer' : 'balance', table: 'accounts', key: random.below(3) }
    if (share < 150) {
      const [key, via] = [random.below(COUNTERS), random.percent(4) ? ('endpoint' as const) : undefined]
      if (random.percent(25)) return { kind: 'count', table: 'counters', key, via }
      return { kind: 'increment', table: 'counters', key: this.#usuallyOwn(key), via }
    }
    if (share < 190) return this.#write('plain', -1 - random.below(SCATTERED_KEYS))
    const table = random.pick(['plain', 'aging', 'whole'] as const)
    const cold = random.percent(25)
    const key = cold ? this.#coldKey() : this.#hotKey()
    if (random.percent(cold ? 1 : 55)) return this.#write(table, this.#usuallyOwn(key))
    return { kind: random.percent(60) ? 'versions' : 'get', table, key, via: this.#via(table) }
  }

  search(): Call {
    const key = this.#random.percent(50) ? this.#coldKey() : this.#hotKey()
    return { kind: 'search', table: this.#random.pick(['plain', 'whole'] as const), key }
  }

  settings(table: RowTable): Settings {
    const random = this.#random
    const maxVersions = 1 + random.below(MOST_VERSIONS)
    if (table === 'plain') return { timeToLive: -1, maxVersions, allowUpdate: random.percent(85) }
    if (table === 'aging') return { timeToLive: days(1 + random.below(3)), maxVersions, allowUpdate: true }
    // With one version, two full-row updates in one tick share it, and a reader cannot tell how many there were.
    return { timeToLive: days(2 + random.below(2)), maxVersions: Math.max(2, maxVersions), allowUpdate: true }
  }

  #write(table: RowTable, key: number): Call {
    const random = this.#random
    const kind = random.percent(70) ? 'update' : random.percent(65) ? 'put' : 'delete'
    const b = random.percent(55) ? undefined : random.percent(8) ? 'large' : random.percent(85) ? 'small' : 'remove'
    const call: Call = { kind, table, key, b: kind === 'delete' ? undefined : b }
    if (random.below(1000) < 3) return { ...call, via: 'transaction' }
    const via = this.#via(table)
    if (random.percent(30)) return { ...call, via, ifA: this.#lastSeen.get(`${table} ${key}`) }
    return { ...call, via, ifExists: random.percent(10) ? kind !== 'put' : undefined }
  }

  /** The endpoints run on Postgres's clock, so they are asked only about tables with no TTL. */
  #via(table: RowTable): Call['via'] {
    return table === 'plain' && this.#random.percent(6) ? 'endpoint' : undefined
  }

  #usuallyOwn(key: number): number {
    const { index, count } = this.#share
    return this.#random.below(1000) < CONTESTED ? key : key - (key % count) + index
  }

  #firstHotKey(): number {
    return Math.floor(this.#width * (COLD_DAYS + (this.#clock.ticks * SECONDS_PER_TICK) / days(1)))
  }

  #hotKey(): number {
    return this.#firstHotKey() + this.#random.below(this.#width)
  }

  #coldKey(): number {
    return this.#firstHotKey() - 1 - this.#random.below(COLD_DAYS * this.#width)
  }
}
