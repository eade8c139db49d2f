import { hash } from 'node:crypto'

const CHECKSUM_LENGTH = 8

/** `content` as URL-safe text. `scope` names what it is valid for. */
export function wrapCursor(scope: string, content: string): string {
  return Buffer.from(checksum(scope, content) + content).toString('base64url')
}

/** A cursor's content; `undefined` if it is damaged or has another scope. */
export function unwrapCursor(scope: string, cursor: string): string | undefined {
  const text = Buffer.from(cursor, 'base64url').toString()
  const content = text.slice(CHECKSUM_LENGTH)
  return text.startsWith(checksum(scope, content)) ? content : undefined
}

/** Catches mix-ups and truncation. It is no signature, so the content must be checked like any other input. */
function checksum(scope: string, content: string): string {
  return hash('sha256', `${scope}\n${content}`, 'base64url').slice(0, CHECKSUM_LENGTH)
}
