import { hash } from 'node:crypto'
import type { TableSchema } from '../../model/schema.js'

/** Postgres silently cuts a longer identifier. Names are ASCII, so characters are bytes. */
const IDENTIFIER_BYTES = 63
const HASH_LENGTH = 12
/** No table or column name holds a `$`, so nothing spelt with one can collide with them. */
const HISTORY_SUFFIX = '$history'

export function reportSchema(storeSchema: string): string {
  return `${storeSchema}_report`
}

/** A name as it is if it fits; otherwise its start, a `$` and the start of its SHA-256. */
export function reportName(name: string, bytes: number = IDENTIFIER_BYTES): string {
  if (name.length <= bytes) return name
  return `${name.slice(0, bytes - HASH_LENGTH - 1)}$${hash('sha256', name).slice(0, HASH_LENGTH)}`
}

export function historyViewName(table: string): string {
  return reportName(table, IDENTIFIER_BYTES - HISTORY_SUFFIX.length) + HISTORY_SUFFIX
}

/** The name of a column that a view adds to the table's own: with a `$` after it if one of those has the name. */
export function addedName(name: string, taken: TableSchema['columns']): string {
  return taken.some((column) => column.name === name) ? `${name}$` : name
}
