import { FOREVER, SECONDS_PER_DAY } from '../../model/retention.js'

/** The units that a duration is shown and typed in, in seconds, largest first. */
export const UNITS = { day: SECONDS_PER_DAY, hour: 3600, minute: 60, second: 1 } as const
export type Unit = keyof typeof UNITS

const UNIT_NAMES = Object.keys(UNITS) as Unit[]
const BYTE_UNITS = ['bytes', 'kB', 'MB', 'GB', 'TB']
const WHOLE = new Intl.NumberFormat('en')
const ROUNDED = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })
const RELATIVE = new Intl.RelativeTimeFormat('en')

/** A count; one from a sample is rounded, and marked. */
export function countText(count: number, estimated = false): string {
  return estimated ? `≈ ${ROUNDED.format(count)}` : WHOLE.format(count)
}

export function plural(count: number, noun: string, estimated = false): string {
  return `${countText(count, estimated)} ${noun}${count === 1 ? '' : 's'}`
}

export function bytesText(bytes: number): string {
  const step = BYTE_UNITS.findLastIndex((_, power) => power === 0 || bytes >= 1000 ** power)
  return `${ROUNDED.format(bytes / 1000 ** step)} ${BYTE_UNITS[step]}`
}

/** A duration in the largest unit that holds it exactly. */
export function inUnits(seconds: number): { amount: number; unit: Unit } {
  const unit = UNIT_NAMES.find((name) => seconds % UNITS[name] === 0) ?? 'second'
  return { amount: seconds / UNITS[unit], unit }
}

export function durationText(seconds: number): string {
  const { amount, unit } = inUnits(seconds)
  return plural(amount, unit)
}

export function ttlText(timeToLive: number): string {
  return timeToLive === FOREVER ? 'never expires' : durationText(timeToLive)
}

/** A span of time, rounded to a unit that suits it. */
export function spanText(ms: number): string {
  return plural(...roughly(ms))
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

function roughly(ms: number): [number, Unit] {
  const unit = UNIT_NAMES.find((name) => Math.abs(ms) >= 2000 * UNITS[name]) ?? 'second'
  return [Math.round(ms / 1000 / UNITS[unit]), unit]
}
