import { hash } from 'node:crypto'
import { stringify } from 'lossless-json'
import { fail } from '../errors.js'
import { parseExactJson } from './exact-json.js'

const CHECKSUM_LENGTH = 8
const MAX_TOKEN_LENGTH = 1 << 20

/** Where a row or a group stands in an order, as the engine gave it. */
export type Position = readonly (string | number | bigint | boolean | null)[]

/** `content` as URL-safe text that needs no state anywhere. `scope` names what it is valid for. */
export function encodeToken(scope: string, content: object): string {
  const json = stringify(content) as string
  return Buffer.from(checksum(scope, json) + json).toString('base64url')
}

/** A token is not signed, so its content must be checked like any other input. */
export function decodeToken(scope: string, token: unknown): Record<string, unknown> {
  try {
    const text =
      typeof token === 'string' && token.length <= MAX_TOKEN_LENGTH ? Buffer.from(token, 'base64url').toString() : ''
    const json = text.slice(CHECKSUM_LENGTH)
    if (text.startsWith(checksum(scope, json))) return { ...(parseExactJson(json) as object) }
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

function checksum(scope: string, json: string): string {
  return hash('sha256', `${scope}\n${json}`, 'base64url').slice(0, CHECKSUM_LENGTH)
}
