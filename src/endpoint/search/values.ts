import { type DateInterval, intervalMillis } from '../../model/search/aggregations.js'
import type { SortOrder } from '../../model/search/layout.js'
import type { Value } from '../../model/values.js'
import { invalid, nameOf } from '../errors.js'
import { DATE_UNITS, type DateTimeValue, SORT_ORDERS } from '../wire/messages/search-queries.js'
import { readValue } from '../wire/plain-buffer-reader.js'
import { asBuffer, type Decoded } from '../wire/protobuf.js'

/** What an encoded message with no fields is, and what some clients leave out for one. */
export const NO_BYTES: Uint8Array = new Uint8Array()

/** The definitions make every field of a search optional, so presence is checked here. */
export function needed<T>(value: T | undefined, what: string): T {
  return value ?? invalid(`[${what}] must not be null`)
}

export function fieldOf({ fieldName }: { readonly fieldName?: string }): string {
  return needed(fieldName, 'field_name')
}

/** The name of an enum's value, if one was sent. */
export function choiceOf<Name extends string>(
  values: Record<Name, number>,
  value: number | undefined,
  what: string,
): Name | undefined {
  return value === undefined ? undefined : nameOf(values, value, what)
}

export function orderOf({ order }: { readonly order?: number }): SortOrder | undefined {
  return choiceOf(SORT_ORDERS, order, 'sort order')
}

/** A value as queries carry it. Empty bytes stand for none. */
export function toOperand(bytes: Uint8Array | undefined): Value | undefined {
  if (!bytes?.length) return undefined
  const value = readValue(bytes)
  return typeof value === 'symbol' ? invalid(`${value.description} is an invalid value in a search.`) : value
}

export function toInterval({ value, unit }: Decoded<typeof DateTimeValue>): DateInterval {
  return {
    count: needed(value, 'date_time_value.value'),
    unit: nameOf(DATE_UNITS, needed(unit, 'date_time_value.unit'), 'date unit'),
  }
}

export function toMillis(span: Decoded<typeof DateTimeValue> | undefined): number | undefined {
  return span && intervalMillis(toInterval(span))
}

/** A token or a session id, which the engine has as text. Empty bytes stand for none. */
export function toText(bytes: Uint8Array | undefined): string | undefined {
  return bytes?.length ? asBuffer(bytes).toString() : undefined
}

/** For the limits that Tablestore sets lower than the engine does. */
export function checkAtMost(actual: number, limit: number, what: string): void {
  if (actual > limit) invalid(`[${what}] must be less than or equal to ${limit}, current is ${actual}`)
}
