import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { CellstoreError, ERROR_CODES } from '../../src/model/errors.js'

test('docs/errors.md lists every code, and marks those that are retryable', () => {
  const rows = readFileSync('docs/errors.md', 'utf8').match(/^\| `[^|]+/gm) ?? []
  const listed = rows.flatMap((row) => [...row.matchAll(/`(\w+)`/g)].map(([, code]) => [code, row.includes('↻')]))
  expect(Object.fromEntries(listed)).toEqual(
    Object.fromEntries(ERROR_CODES.map((code) => [code, new CellstoreError(code, '').retryable])),
  )
})
