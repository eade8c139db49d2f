import { type Operation, UNKNOWN } from '../history.js'
import { FIRST_SETTINGS, type RowTable } from '../tables.js'
import { checkCounter } from './counters.js'
import { checkRow } from './rows.js'
import { SettingsHistory } from './settings.js'
import { type Violation, violation } from './violation.js'

const EXPECTED_OUTCOMES = new Set([
  ...['ok', 'CONDITION_FAILED', 'UPDATE_NOT_ALLOWED'],
  ...[UNKNOWN, 'TIMEOUT', 'DATABASE_UNAVAILABLE', 'TRANSACTION_CONFLICT'],
  ...['SEARCH_UNAVAILABLE', 'SEARCH_INCOMPLETE', 'INDEX_STALE', 'INDEX_NOT_READY'],
])
const ADMINISTRATION = new Set(['options', 'index-ttl', 'rebuild', 'job'])

/** Everything in a history, given by start, that the rules do not allow. */
export function checkHistory(history: readonly Operation[]): Violation[] {
  const found: Violation[] = []
  const rows = new Map<string, Operation[]>()
  for (const operation of history) {
    const { kind, table, key, outcome, n } = operation
    if (!EXPECTED_OUTCOMES.has(outcome)) found.push(violation('error', operation))
    if (kind === 'balance' && outcome === 'ok' && n !== 0) found.push(violation('atomicity', operation))
    if (table === 'accounts' || ADMINISTRATION.has(kind)) continue
    if (!rows.get(`${table} ${key}`)?.push(operation)) rows.set(`${table} ${key}`, [operation])
  }
  const settings = new Map(
    Object.entries(FIRST_SETTINGS).map(([name, first]) => {
      const changes = history.filter(({ kind, table }) => kind === 'options' && table === name)
      return [name as RowTable, new SettingsHistory(first, changes)]
    }),
  )
  for (const operations of rows.values()) {
    const { table } = operations[0] as Operation
    const own = settings.get(table as RowTable)
    // One fault can spoil every later operation of its row.
    found.push(...(own ? checkRow(operations, own) : checkCounter(operations)).slice(0, 1))
  }
  return found
}
