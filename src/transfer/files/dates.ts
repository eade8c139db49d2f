import { DateTime, Info } from 'luxon'
import type { ImportOptions } from './options.js'
import { badValue } from './reader.js'
import { toHalfWidth } from './values.js'

export type DateOptions = Pick<ImportOptions, 'dateOrder' | 'timeZone'>

const CANONICAL = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/
/** Fewer digits could as well be seconds, a spreadsheet's day count or a date such as 20260105. */
const EPOCH_MS = /^(?:\d{12,13}|[+-]\d{12,19})$/
const DATE =
  /^(?:[a-z]{3,9},\s)?([a-z]{3,9}|\d{1,4})[-/.年\s]\s?([a-z]{3,9}|\d{1,2})[-/.月,\s]\s?(\d{1,4})日?(?:(?:T|,?\s+)(.+))?$/i
const TIME = /^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?(?:([ap])m)?\s?(z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?$/i
const MONTHS = Info.months('long', { locale: 'en-US' }).map((name) => name.toLowerCase())

/** A timestamp as a CSV export has it: ISO 8601 in UTC, or signed milliseconds outside the years 0 to 9999. */
export function writeTimestamp(ms: bigint): string {
  const text = new Date(Number(ms)).toJSON() ?? ''
  return CANONICAL.test(text) ? text : `${ms < 0n ? '' : '+'}${ms}`
}

/** Reads a date and time as people and spreadsheets write them, into epoch milliseconds. */
export function readTimestamp(text: string, options: DateOptions, column: string): bigint {
  if (CANONICAL.test(text) && new Date(text).toJSON() === text) return BigInt(Date.parse(text))
  if (EPOCH_MS.test(text)) return BigInt(text)
  const refuse = (reason: string): never => badValue(column, reason)
  if (/^\d{5}(?:[.,]\d+)?$/.test(text)) refuse("it looks like a spreadsheet's day number; format the column as dates")
  const [, first = '', second = '', third = '', clock = '0:00'] = DATE.exec(toHalfWidth(text)) ?? []
  const [, hour, minute, seconds = 0, fraction = '', half, utc, offset] = TIME.exec(clock) ?? []
  if (!first || !hour || Number(hour) > (half ? 12 : 23)) {
    refuse('expected a date such as 2026-01-31 or 2026-01-31T08:00:00.000Z, or epoch milliseconds of 12 or 13 digits')
  }
  if (/[1-9]/.test(fraction.slice(3)))
    refuse('it is finer than a millisecond, and would be rounded; cut it to three decimals')
  const fields = {
    ...readDay([first, second, third], text[first.length] === '.' ? 'dmy' : undefined, options, refuse),
    hour: half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour),
    minute: Number(minute),
    second: Number(seconds),
    millisecond: Number(fraction.slice(0, 3).padEnd(3, '0')),
  }
  const zone =
    (offset ? `UTC${offset.replace(/(\d\d)(\d\d)/, '$1:$2')}` : utc ? 'UTC' : options.timeZone) ??
    refuse("it names no time zone; set timeZone, for example to 'UTC'")
  const time = DateTime.fromObject(fields, { zone })
  if (!time.isValid) refuse('there is no such date or time')
  if (time.hour !== fields.hour || time.minute !== fields.minute || time.getPossibleOffsets().length > 1) {
    refuse('that time is skipped or comes twice when the clocks change; add its offset, such as +01:00')
  }
  return BigInt(time.toMillis())
}

/** The order of day and month, if this date can be read in only one. */
export function provenOrder(text: string): DateOptions['dateOrder'] {
  const [, first, second] = /^(\d\d?)[-/.\s]\s?(\d\d?)[-/.,\s]\s?\d{4}/.exec(toHalfWidth(text)) ?? []
  const [dayFirst, monthFirst] = [Number(first) > 12, Number(second) > 12]
  return dayFirst === monthFirst ? undefined : dayFirst ? 'dmy' : 'mdy'
}

/** @param customary The order that the spelling itself implies: dates with dots put the day first. */
function readDay(
  [first, second, third]: [string, string, string],
  customary: 'dmy' | undefined,
  { dateOrder = customary }: DateOptions,
  refuse: (reason: string) => never,
): { year: number; month: number; day: number } {
  const isYear = (text: string): boolean => /^\d{4}$/.test(text)
  const isWord = (text: string): boolean => Number.isNaN(Number(text))
  const toDay = (year: string, month: string, day: string): ReturnType<typeof readDay> => ({
    year: Number(year),
    month: isWord(month) ? MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1 : Number(month),
    day: Number(day) || 0,
  })
  if (isYear(first)) return toDay(first, second, third)
  if (!isYear(third)) refuse('its year must have four digits')
  const [dayFirst, monthFirst] = [toDay(third, second, first), toDay(third, first, second)]
  if (isWord(first) || isWord(second)) return isWord(first) ? monthFirst : dayFirst
  if (dateOrder) return dateOrder === 'dmy' ? dayFirst : monthFirst
  if (dayFirst.day > 12 || dayFirst.day === dayFirst.month) return dayFirst
  return monthFirst.day > 12
    ? monthFirst
    : refuse("its day or its month may come first; set dateOrder to 'dmy' or 'mdy'")
}
