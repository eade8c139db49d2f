import { SECONDS_PER_DAY } from './retention.js'

/** The units that a duration is shown and typed in, in seconds, largest first. */
export const TIME_UNITS = { day: SECONDS_PER_DAY, hour: 3600, minute: 60, second: 1 } as const
type TimeUnit = keyof typeof TIME_UNITS

/** What a terminal or a browser would act on, or hide: control characters, and those that break a line or turn its direction. */
export const UNPRINTABLE: RegExp = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu

const UNIT_NAMES = Object.keys(TIME_UNITS) as TimeUnit[]
/** Each is 1,024 of the last, as in the limits and in Postgres's `pg_size_pretty`. */
const BYTE_UNITS = ['kB', 'MB', 'GB', 'TB']

export function showNumber(amount: number): string {
  return amount.toLocaleString('en-US')
}

/** A count with its noun, as in `1,200 rows`. */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${showNumber(amount)} ${amount === 1 ? noun : plural}`
}

export function showBytes(bytes: number): string {
  const unit = BYTE_UNITS.findLastIndex((_, at) => bytes >= 1024 ** (at + 1))
  return unit < 0 ? count(bytes, 'byte') : `${(bytes / 1024 ** (unit + 1)).toFixed(1)} ${BYTE_UNITS[unit]}`
}

/** A whole double keeps its point, since an integer is another type. */
export function showDouble(value: number): string {
  return Object.is(value, -0) ? '-0.0' : String(value).replace(/^-?\d+$/, '$&.0')
}

/** Text with each {@link UNPRINTABLE} character as its JSON escape, but for those in `kept`. */
export function escapeUnprintable(text: string, kept: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    kept.includes(character) ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** Seconds in the largest unit that holds them exactly. */
export function exactly(seconds: number): [amount: number, unit: TimeUnit] {
  const unit = UNIT_NAMES.find((name) => seconds % TIME_UNITS[name] === 0) ?? 'second'
  return [seconds / TIME_UNITS[unit], unit]
}

/** Milliseconds, rounded to the largest unit that they hold twice. */
export function roughly(ms: number): [amount: number, unit: TimeUnit] {
  const unit = UNIT_NAMES.find((name) => Math.abs(ms) >= 2000 * TIME_UNITS[name]) ?? 'second'
  return [Math.round(ms / 1000 / TIME_UNITS[unit]), unit]
}

/** A length of time, roughly. */
export function showDuration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : count(...roughly(ms))
}
