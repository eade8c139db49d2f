import { type Operation, UNKNOWN } from '../history.js'
import type { Settings } from '../tables.js'

/** A table's options, and the longest that they can have been in force. */
interface Period extends Settings {
  readonly start: number
  end: number
  clockEnd: number
}

/** Which options a table may have had when. */
export class SettingsHistory {
  readonly #periods: Period[]

  /** @param changes By their start. Each was asked for after the one before had ended, or its process had. */
  constructor(first: Settings, changes: readonly Operation[]) {
    this.#periods = [{ ...first, start: -Infinity, end: Infinity, clockEnd: Infinity }]
    for (const { settings, outcome, start, end, clockEnd } of changes) {
      if (outcome !== 'ok' && outcome !== UNKNOWN) continue
      if (outcome === 'ok') {
        for (const period of this.#periods) if (period.end === Infinity) Object.assign(period, { end, clockEnd })
      }
      this.#periods.push({ ...(settings as Settings), start, end: Infinity, clockEnd: Infinity })
    }
  }

  /** Whether options that pass `test` may have been in force at some time from `start` to `end`. */
  some(start: number, end: number, test: (period: Readonly<Period>) => boolean): boolean {
    const periods = this.#periods
    let first = 0
    for (let last = periods.length - 1; first < last; ) {
      const middle = (first + last) >> 1
      if ((periods[middle] as Period).end < start) first = middle + 1
      else last = middle
    }
    for (let at = first; at < periods.length && (periods[at] as Period).start <= end; at++)
      if (test(periods[at] as Period)) return true
    return false
  }
}

/** The rules' own words, R4: a version has expired once `sec(v) < sec(now) - timeToLive`. */
export function hasExpired(second: number, nowSecond: number, timeToLive: number): boolean {
  return timeToLive !== -1 && second < nowSecond - timeToLive
}
