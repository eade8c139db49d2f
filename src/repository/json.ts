import type { StandardSchemaV1 } from '@standard-schema/spec'
import { isRecord, kindOf, quote } from '../model/arguments.js'
import { fail } from '../model/errors.js'
import { type Conversion, Misfit, storedAs } from './conversion.js'

/** Stores what the caller gave, and reads it through the validator, so that its transforms run once per read. */
export function jsonConversion(schema: StandardSchemaV1): Conversion {
  if (typeof schema?.['~standard']?.validate !== 'function') {
    fail('INVALID_SCHEMA', 'col.json takes a Standard Schema validator, such as a Zod, Valibot or ArkType schema.')
  }
  const validate = (value: unknown): unknown => {
    const result = schema['~standard'].validate(value)
    if (result instanceof Promise) {
      result.catch(() => {})
      return new Misfit('its validator is asynchronous, and must not be')
    }
    if (!result.issues) return result.value
    // A validator's own messages may quote the value, so only the place is passed on.
    const path = result.issues[0]?.path?.map((part) => String(typeof part === 'object' ? part.key : part)).join('.')
    return new Misfit(`its validator refuses it${path ? ` at ${quote(path)}` : ''}`)
  }
  const parse = (text: string): unknown => {
    try {
      return validate(JSON.parse(text))
    } catch {
      return new Misfit('it is not JSON that its validator takes')
    }
  }
  return {
    type: 'string',
    format: 'json',
    write(input) {
      const text = stringify(input)
      if (text instanceof Misfit) return text
      // What is checked is what a read will find, which lacks the input's getters and undefined properties.
      const checked = parse(text)
      return checked instanceof Misfit ? checked : text
    },
    read: (stored) => (typeof stored === 'string' ? parse(stored) : storedAs('string', stored)),
  }
}

function stringify(input: unknown): string | Misfit {
  try {
    return JSON.stringify(input, refuseLoss)
  } catch (error) {
    return error instanceof Misfit ? error : new Misfit('it is circular or too deeply nested for JSON')
  }
}

/** `JSON.stringify` would quietly turn these into something else. An `undefined` property is just an absent one. */
function refuseLoss(this: Record<string, unknown>, name: string, converted: unknown): unknown {
  const value = this[name]
  const kept =
    value === null ||
    typeof value === 'string' ||
    typeof value === 'boolean' ||
    Number.isFinite(value) ||
    (value === undefined && !Array.isArray(this)) ||
    ((Array.isArray(value) || isRecord(value)) && value === converted)
  if (!kept)
    throw new Misfit(
      `JSON cannot hold ${typeof value === 'number' ? 'a number that is not finite' : kindOf(value)} as it is`,
    )
  return value
}
