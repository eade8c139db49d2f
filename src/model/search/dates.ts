import {
  ChronoField,
  DateTimeFormatter,
  DateTimeFormatterBuilder,
  LocalDate,
  LocalTime,
  ResolverStyle,
  TemporalQueries,
  ZoneOffset,
} from '@js-joda/core'
import { quote } from '../arguments.js'
import { fail } from '../errors.js'

export const NANOS_PER_MILLI = 1_000_000n
const NANOS_PER_SECOND = 1_000_000_000n
const EPOCH_UNITS = new Map([
  ['epoch_second', NANOS_PER_SECOND],
  ['epoch_millis', NANOS_PER_MILLI],
  ['epoch_micros', 1000n],
  ['epoch_nanos', 1n],
])
const FINER_THAN_MILLIS = /^(iso|epoch_micros|epoch_nanos)$|SSSS|^(?!epoch_).*[nN]/
const QUOTED = /'[^']*'/g
const MAX_DATE_CHARACTERS = 128
const MAX_FORMATTERS = 1000

const formatters = new Map<string, DateTimeFormatter>()

/** Checks one of a date field's formats: `epoch_second` to `epoch_nanos`, `iso`, or a Java-style pattern. */
export function checkDateFormat(format: string, what: string): string {
  if (EPOCH_UNITS.has(format)) return format
  try {
    const sample = LocalDate.of(2020, 1, 1).atStartOfDay(ZoneOffset.UTC)
    if (parseDate(format, formatterFor(format).format(sample)) !== undefined) return format
  } catch {
    // A pattern that does not compile and one that names no year get the same advice.
  }
  return fail(
    'INVALID_SCHEMA',
    `${quote(format)} is no date format, in ${what}. Use ${[...EPOCH_UNITS.keys()].join(', ')}, iso, or a numeric pattern with a year, such as yyyy-MM-dd HH:mm:ss.`,
  )
}

/** The nanoseconds in one step of a date field: a millisecond, which reaches further, unless a format is finer. */
export function dateStep(formats: readonly string[]): bigint {
  return formats.some((format) => FINER_THAN_MILLIS.test(format.replace(QUOTED, ''))) ? 1n : NANOS_PER_MILLI
}

/** Epoch nanoseconds by the first format that fits: an epoch format for an integer, any other for a string. */
export function toEpochNanos(formats: readonly string[], value: bigint | string): bigint | undefined {
  for (const format of formats) {
    const unit = EPOCH_UNITS.get(format)
    const nanos = typeof value === 'bigint' ? unit && value * unit : unit ? undefined : parseDate(format, value)
    if (nanos !== undefined) return nanos
  }
  return undefined
}

/** Division that rounds down, also before 1970. */
export function floorDivide(value: bigint, step: bigint): bigint {
  return value / step - (value % step < 0n ? 1n : 0n)
}

export function toEpochMillis(nanos: bigint): number {
  return Number(floorDivide(nanos, NANOS_PER_MILLI))
}

function parseDate(format: string, text: string): bigint | undefined {
  if (text.length > MAX_DATE_CHARACTERS) return undefined
  try {
    const parsed = formatterFor(format).parse(text)
    const part = (field: ChronoField): number => (parsed.isSupported(field) ? parsed.getLong(field) : 1)
    const date =
      parsed.query(TemporalQueries.localDate()) ??
      LocalDate.of(parsed.getLong(ChronoField.YEAR), part(ChronoField.MONTH_OF_YEAR), part(ChronoField.DAY_OF_MONTH))
    const time = parsed.query(TemporalQueries.localTime()) ?? LocalTime.MIDNIGHT
    const seconds = date.atTime(time).toEpochSecond(parsed.query(TemporalQueries.offset()) ?? ZoneOffset.UTC)
    return BigInt(seconds) * NANOS_PER_SECOND + BigInt(time.nano())
  } catch {
    return undefined
  }
}

function formatterFor(format: string): DateTimeFormatter {
  let formatter = formatters.get(format)
  if (!formatter) {
    formatter = (format === 'iso' ? isoBuilder() : patternBuilder(format)).toFormatter(ResolverStyle.STRICT)
    if (formatters.size >= MAX_FORMATTERS) formatters.clear()
    formatters.set(format, formatter)
  }
  return formatter
}

/** A date, then optionally a time, then optionally an offset. */
function isoBuilder(): DateTimeFormatterBuilder {
  return new DateTimeFormatterBuilder()
    .append(DateTimeFormatter.ISO_LOCAL_DATE)
    .optionalStart()
    .appendLiteral('T')
    .append(DateTimeFormatter.ISO_LOCAL_TIME)
    .appendPattern('[XXX]')
}

/** Strict parsing takes `y` for the year of an era, which no pattern gives; `u` is the plain year. */
function patternBuilder(pattern: string): DateTimeFormatterBuilder {
  return new DateTimeFormatterBuilder().appendPattern(
    pattern.replace(/'[^']*'|y/g, (part) => (part === 'y' ? 'u' : part)),
  )
}
