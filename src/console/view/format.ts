import { FOREVER } from '../../model/retention.js'
import { toEpochMillis, toEpochNanos } from '../../model/search/dates.js'
import { count, exactly, roughly, showNumber } from '../../model/wording.js'

const RELATIVE = new Intl.RelativeTimeFormat('en')

/** A count; one from a sample is rounded, and marked. */
export function countText(amount: number, estimated = false): string {
  return estimated ? `≈ ${showNumber(rounded(amount))}` : showNumber(amount)
}

export function plural(amount: number, noun: string, estimated = false): string {
  return estimated ? `≈ ${count(rounded(amount), noun)}` : count(amount, noun)
}

export function durationText(seconds: number): string {
  return count(...exactly(seconds))
}

export function ttlText(timeToLive: number): string {
  return timeToLive === FOREVER ? 'never expires' : durationText(timeToLive)
}

export function relativeText(time: number, now: number): string {
  return Math.abs(time - now) < 1000 ? 'just now' : RELATIVE.format(...roughly(time - now))
}

/** A time in UTC. A version may lie past the last date that JavaScript has, and then stays a number. */
export function timeText(time: number): string {
  const date = new Date(time)
  return Number.isNaN(date.getTime())
    ? `${time} ms`
    : date
        .toISOString()
        .replace('T', ' ')
        .replace(/(\.000)?Z/, ' UTC')
}

/** The inverse of {@link timeText}. It takes any time in ISO 8601 too. */
export function readTime(text: string): number | undefined {
  const nanos = toEpochNanos(['iso'], text.trim().replace(/ UTC$/, '').replace(' ', 'T'))
  return nanos === undefined ? undefined : toEpochMillis(nanos)
}

function rounded(amount: number): number {
  return Number(amount.toPrecision(3))
}
