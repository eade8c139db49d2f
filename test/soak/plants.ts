import { cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Violation } from './check/violation.js'

/** A mistake to make in a copy of the compiled product, which the checker must then find. */
export interface Plant {
  readonly name: string
  /** In `src`, without its extension. */
  readonly file: string
  /** Text that is the same in the source and in its output. */
  readonly find: string
  readonly replace: string
  /** The faults that bring it out. */
  readonly faults: RegExp
  readonly expected: Violation['kind']
}

const HARMLESS = /cut a link to the engine/

export const PLANTS: readonly Plant[] = [
  {
    name: 'An update overwrites a row that has changed since its read',
    file: 'postgres/rows/write-function',
    find: ' and h.stamp = (e->1)::bigint',
    replace: '',
    faults: HARMLESS,
    expected: 'order',
  },
  {
    name: 'A commit is acknowledged before it is on disk',
    file: 'postgres/pool',
    find: 'keepAlive: true',
    replace: "options: '-c synchronous_commit=off'",
    faults: /crash Postgres/,
    expected: 'order',
  },
  {
    name: 'A lost connection is reported as a refusal',
    file: 'postgres/errors',
    find: 'return mayHaveCommitted',
    replace: 'return false',
    faults: /lose a write/,
    expected: 'refused',
  },
  {
    name: 'A write is repeated after a lost connection',
    file: 'engine/rows/writer',
    find: "'LIMIT_EXCEEDED', 'DATABASE_ERROR'",
    replace: "'OUTCOME_UNKNOWN'",
    faults: /lose a write/,
    expected: 'counter',
  },
  {
    name: 'A version is read for twenty minutes too long',
    file: 'model/retention',
    find: 'Math.floor(now / 1000) - timeToLive',
    replace: 'Math.floor(now / 1000) - timeToLive - 1200',
    faults: HARMLESS,
    expected: 'invalid',
  },
  {
    name: 'A version expires one second early',
    file: 'model/retention',
    find: 'Math.floor(now / 1000) - timeToLive',
    replace: 'Math.floor(now / 1000) - timeToLive + 1',
    faults: HARMLESS,
    expected: 'order',
  },
  {
    name: 'The sweep takes versions six hours early',
    file: 'engine/maintenance/table-sweep',
    find: 'sweepRow(draft, storage.table, now)',
    replace: 'sweepRow(draft, storage.table, now + 6 * 3600_000)',
    faults: HARMLESS,
    expected: 'order',
  },
  {
    name: 'An update ignores allowUpdate',
    file: 'model/admission',
    find: '!options.allowUpdate',
    replace: 'false',
    faults: HARMLESS,
    expected: 'options',
  },
  {
    name: 'A transaction commits statement by statement',
    file: 'postgres/transaction',
    find: 'begin isolation level read committed',
    replace: 'select',
    faults: /cut a link to Postgres/,
    expected: 'atomicity',
  },
  {
    name: 'An abandoned transaction keeps its locks',
    file: 'postgres/pool',
    find: 'IDLE_TRANSACTION_MS = 10_000',
    replace: 'IDLE_TRANSACTION_MS = 0',
    faults: /inside a change of options/,
    expected: 'process',
  },
  {
    name: 'The mirror forgets a bulk request that failed',
    file: 'engine/mirror/batch',
    find: 'this.#failure ??= { error }',
    replace: '',
    faults: /lose a bulk request$/,
    expected: 'index',
  },
]

/** Copies the compiled tree to a folder inside itself, makes the mistake there, and gives that folder. */
export function plantIn(tree: string, { name, file, find, replace }: Plant): string {
  const copy = mkdtempSync(join(tree, 'planted-'))
  for (const part of ['src', 'jobs', 'test', 'migrations'])
    cpSync(join(tree, part), join(copy, part), { recursive: true })
  const path = join(copy, 'src', `${file}.js`)
  const code = readFileSync(path, 'utf8')
  if (!code.includes(find)) throw new Error(`"${name}" cannot be planted: src/${file}.ts no longer has ${find}`)
  writeFileSync(path, code.replace(find, replace))
  return copy
}
