import { stringify } from 'lossless-json'
import { unwrapCursor, wrapCursor } from '../cursor.js'
import { fail } from '../errors.js'
import { parseExactJson } from './exact-json.js'

const MAX_TOKEN_LENGTH = 1 << 20

/** Where a row or a group stands in an order, as the engine gave it. */
export type Position = readonly (string | number | bigint | boolean | null)[]

/** `content` as URL-safe text that needs no state anywhere. `scope` names what it is valid for. */
export function encodeToken(scope: string, content: object): string {
  return wrapCursor(scope, stringify(content) as string)
}

/** A token is not signed, so its content must be checked like any other input. */
export function decodeToken(scope: string, token: unknown): Record<string, unknown> {
  try {
    const json = typeof token === 'string' && token.length <= MAX_TOKEN_LENGTH ? unwrapCursor(scope, token) : undefined
    if (json !== undefined) return { ...(parseExactJson(json) as object) }
  } catch {
    // Whatever is wrong with it, the caller gets the one message.
  }
  return refuseToken()
}

export function checkPosition(position: unknown, length?: number): Position {
  const plain = Array.isArray(position) && position.every((value) => value === null || typeof value !== 'object')
  return plain && position.length === (length ?? position.length) ? position : refuseToken()
}

export function refuseToken(): never {
  return fail('INVALID_CURSOR', 'The cursor is damaged, or is from another index or sort. Start again without it.')
}
