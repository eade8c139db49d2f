import { type ErrorCode, fail } from './errors.js'

const NAME = /^[A-Za-z_][A-Za-z0-9_]{0,254}$/

/** Quotes a caller's name for a message: short, and with control characters escaped. */
export function quote(name: string): string {
  return `'${JSON.stringify(name.length > 80 ? `${name.slice(0, 77)}...` : name).slice(1, -1)}'`
}

/** Says what kind of thing a value is, without showing it. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value)
  if (Array.isArray(value)) return 'an array'
  if (typeof value !== 'object') return `a ${typeof value}`
  const kind = Object.prototype.toString.call(value).slice('[object '.length, -1)
  return kind === 'Object' ? 'an object' : `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`
}

/** Checks the name of a table, index or column. */
export function checkName(name: unknown, what: string): string {
  if (typeof name === 'string' && NAME.test(name)) return name
  return fail(
    'INVALID_NAME',
    `Invalid ${what} name: ${typeof name === 'string' ? quote(name) : kindOf(name)}. Use 1 to 255 letters, digits and underscores, not starting with a digit.`,
    { what, name: typeof name === 'string' ? name.slice(0, 1024) : '' },
  )
}

/** True for object literals and class instances; false for arrays, dates, maps, promises and bytes. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && Object.prototype.toString.call(value) === '[object Object]'
}

export function checkRecord(
  value: unknown,
  what: string,
  code: ErrorCode = 'INVALID_ARGUMENT',
): Record<string, unknown> {
  return isRecord(value) ? value : fail(code, `${what} must be an object, not ${kindOf(value)}.`)
}

export function checkArray(value: unknown, what: string, code: ErrorCode = 'INVALID_ARGUMENT'): readonly unknown[] {
  return Array.isArray(value) ? value : fail(code, `${what} must be an array, not ${kindOf(value)}.`)
}

/** Refuses unknown properties, so that a misspelt guard or limit is never silently ignored. */
export function checkProperties(
  value: unknown,
  known: readonly string[],
  what: string,
  code: ErrorCode = 'INVALID_ARGUMENT',
): Record<string, unknown> {
  const record = checkRecord(value, what, code)
  for (const name in record) {
    if (!known.includes(name))
      fail(code, `Unknown property ${quote(name)} in ${what}. Use one of: ${known.join(', ')}.`)
  }
  return record
}

export function checkInteger(
  value: unknown,
  what: string,
  min: number,
  max: number = Number.MAX_SAFE_INTEGER,
  code: ErrorCode = 'INVALID_ARGUMENT',
): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max) return (value as number) + 0
  const found = typeof value === 'number' ? value : kindOf(value)
  return fail(code, `${what} must be a whole number from ${min} to ${max}, not ${found}.`, { what })
}

export function checkBoolean(value: unknown, what: string, code: ErrorCode = 'INVALID_ARGUMENT'): boolean {
  return typeof value === 'boolean' ? value : fail(code, `${what} must be true or false, not ${kindOf(value)}.`)
}

export function checkFunction(value: unknown, what: string): void {
  if (typeof value !== 'function') fail('INVALID_ARGUMENT', `${what} must be a function, not ${kindOf(value)}.`)
}

/** `Object.keys`, and also the getters of a class instance that `wanted` takes: its type shows them as properties. */
export function propertyNames(record: object, wanted?: (getter: string) => boolean): string[] {
  const names = Object.keys(record)
  // The last prototype of a chain is Object's.
  for (let up = Object.getPrototypeOf(record); up && Object.getPrototypeOf(up); up = Object.getPrototypeOf(up)) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(up))) {
      if (get && (wanted?.(name) ?? true) && !names.includes(name)) names.push(name)
    }
  }
  return names
}

/** `Object.entries`, over {@link propertyNames}. */
export function propertyEntries(record: Record<string, unknown>): [string, unknown][] {
  return propertyNames(record).map((name) => [name, record[name]])
}

/** Reads a property that may be named like one of `Object.prototype`'s. */
export function getOwn<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined
}

/** Sets a property that may be named `__proto__`. */
export function setOwn<T>(record: Record<string, T>, name: string, value: T): void {
  if (name !== '__proto__') record[name] = value
  else Object.defineProperty(record, name, { value, enumerable: true, writable: true, configurable: true })
}

/** The properties that are not `undefined`, for spreading over defaults. */
export function definedProperties<T extends object>(record: T): Partial<T> {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as Partial<T>
}
