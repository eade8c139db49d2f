import {
  ChronoField,
  DateTimeFormatter,
  DateTimeFormatterBuilder,
  Instant,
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
/** 2021-11-23T15:47:58.123456789Z: no two of its parts are equal, and none is at its default. */
const SAMPLE_NANOS = 1_637_682_478_123_456_789n
const MAX_DATE_CHARACTERS = 128
const MAX_FORMATTERS = 1000

const formatters = new Map<string, DateTimeFormatter>()

/** Checks one of a date field's formats: `epoch_second` to `epoch_nanos`, `iso`, or a Java-style pattern. */
export function checkDateFormat(format: string, what: string): string {
  if (EPOCH_UNITS.has(format)) return format
  try {
    // A pattern such as `hh:mm` reads a text and then drops a part of it, which writing the date back shows.
    const write = (nanos: bigint): string => {
      const instant = Instant.ofEpochSecond(Number(nanos / NANOS_PER_SECOND), Number(nanos % NANOS_PER_SECOND))
      return formatterFor(format).format(instant.atZone(ZoneOffset.UTC))
    }
    const read = parseDate(format, write(SAMPLE_NANOS))
    if (read !== undefined && write(read) === write(SAMPLE_NANOS)) return format
  } catch {
    // A pattern that does not compile gets the same advice.
  }
  return fail(
    'INVALID_SCHEMA',
    `${quote(format)} is no date format, in ${what}. Use ${[...EPOCH_UNITS.keys()].join(', ')}, iso, or a numeric pattern with a year, such as yyyy-MM-dd HH:mm:ss. The case of its letters matters.`,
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
    const parsed = formatterFor(format).parse(format === 'iso' ? text.replace(' ', 'T') : text)
    if (parsed.isSupported(ChronoField.DAY_OF_MONTH) && !parsed.isSupported(ChronoField.MONTH_OF_YEAR)) return undefined
    const part = (field: ChronoField): number => (parsed.isSupported(field) ? parsed.getLong(field) : 1)
    const date =
      parsed.query(TemporalQueries.localDate()) ??
      LocalDate.of(parsed.getLong(ChronoField.YEAR), part(ChronoField.MONTH_OF_YEAR), part(ChronoField.DAY_OF_MONTH))
    const time = parsed.query(TemporalQueries.localTime()) ?? LocalTime.MIDNIGHT
    const seconds = date
      .atTime(time)
      .atZone(parsed.query(TemporalQueries.zone()) ?? ZoneOffset.UTC)
      .toEpochSecond()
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
    .appendPattern('[XXX][X]')
}

/** Strict parsing takes `y` for the year of an era, which no pattern gives; `u` is the plain year. */
function patternBuilder(pattern: string): DateTimeFormatterBuilder {
  const builder = new DateTimeFormatterBuilder()
  // A year of open width would take the digits of the fraction in yyyyMMddHHmmssSSS too.
  const joined = pattern.startsWith('yyyyMM')
  if (joined) builder.appendValue(ChronoField.YEAR, 4)
  const rest = joined ? pattern.slice(4) : pattern
  return builder.appendPattern(rest.replace(/'[^']*'|y/g, (part) => (part === 'y' ? 'u' : part)))
}
