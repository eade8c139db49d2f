import { kindOf } from '../arguments.js'
import { type ErrorCode, fail } from '../errors.js'

export function checkChoice<const Choice extends string>(
  value: unknown,
  choices: readonly Choice[],
  what: string,
  code: ErrorCode = 'INVALID_QUERY',
): Choice {
  return choices.includes(value as Choice)
    ? (value as Choice)
    : fail(code, `${what} must be one of: ${choices.join(', ')}.`)
}

export function checkNumber(value: unknown, what: string, min: number = Number.NEGATIVE_INFINITY): number {
  if (Number.isFinite(value) && (value as number) >= min) return value as number
  return fail('INVALID_QUERY', `${what} must be a finite number${Number.isFinite(min) ? ` of at least ${min}` : ''}.`)
}

export function checkText(value: unknown, what: string, code: ErrorCode = 'INVALID_QUERY'): string {
  if (typeof value !== 'string') return fail(code, `${what} must be a string, not ${kindOf(value)}.`)
  return value.isWellFormed() ? value : fail(code, `${what} has a lone surrogate. Call toWellFormed() on it.`)
}

/** Checks a value that may be left out. */
export function optional<Input, T>(value: Input | undefined, check: (value: Input) => T): T | undefined {
  return value === undefined ? undefined : check(value)
}

export function refuseVectors(): never {
  return fail(
    'UNSUPPORTED',
    'Vector search is not supported: cellstore does not index vector fields, and has no kNN queries.',
  )
}
