import type { DeclaredColumn } from '../../model/schema.js'
import { SQL_TYPES } from '../rows/names.js'

const DAY_MS = 86_400_000
/** The instants that both `timestamptz` and `Date` hold. */
const EARLIEST_MS = -210_866_803_200_000
const LATEST_MS = 8_640_000_000_000_000

/** A column's type in the views, as `format_type` spells it. */
export function reportType({ type, format }: DeclaredColumn): string {
  if (format === 'timestamp') return 'timestamp with time zone'
  return type === 'any' || format === 'json' ? 'jsonb' : SQL_TYPES[type]
}

/** Epoch milliseconds as a `timestamptz`, or null out of range. Days go apart, as one product would be rounded. */
export function toTimestamp(ms: string): string {
  return `(case when ${ms} between ${EARLIEST_MS} and ${LATEST_MS} then
    (timestamp 'epoch' + ${ms} / ${DAY_MS} * interval '1 day' + ${ms} % ${DAY_MS} * interval '1 millisecond')
      at time zone interval '0' end)`
}

/** An encoded value of any type as plain JSON. A double always has a decimal point, which tells it from an integer. */
export function plainJson(encoded: string): string {
  return `(case
    when jsonb_typeof(${encoded}) <> 'object' then ${encoded}
    when ${encoded} ? 'd' then to_jsonb((${encoded}->>'d')::numeric + 0.0)
    when ${encoded} ? 'i' then to_jsonb((${encoded}->>'i')::bigint)
    when ${encoded} ? 'b' then jsonb_build_object('base64', ${encoded}->'b') end)`
}

/** A native value as its column's {@link reportType}, or null if it does not fit. It never raises an error. */
export function formatted(schema: string, { format }: DeclaredColumn, value: string): string {
  if (format === 'json') return `${schema}.report_json(${value})`
  return format === 'timestamp' ? toTimestamp(value) : value
}
