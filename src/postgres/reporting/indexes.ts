import { hash } from 'node:crypto'
import { FOREVER } from '../../model/retention.js'
import type { DeclaredColumn } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import { type Database, type Session, unhurried } from '../database.js'
import { StorageNames } from '../rows/names.js'
import { buildIndex, LIVE_SLOT } from '../rows/secondary-indexes.js'
import { headValue, keyValue } from './queries.js'

/** Serves the views' filters on the key of a table with a TTL. It stays once made, since the views then count on it. */
const KEY_INDEX = 'report_key'

export async function hasKeyIndex(session: Session, names: StorageNames): Promise<boolean> {
  const found = await session.query('select from pg_index where indexrelid = to_regclass($1) and indisvalid', [
    names.qualified(KEY_INDEX),
  ])
  return found.length > 0
}

/** For a table that is still empty. */
export async function createKeyIndex(session: Session, names: StorageNames, table: Table): Promise<void> {
  await session.query(`create index ${names.local(KEY_INDEX)} on ${names.heads} ${keyIndex(table)}`)
}

/**
 * Builds the indexes that only the views need, and drops those that they need no more, while writes go on. A role
 * that does not own the table leaves them as they are. On Citus the views use no index. Returns whether the key's
 * index is new.
 */
export async function buildReportIndexes(database: Database, table: Table): Promise<boolean> {
  if (table.distributed) return false
  const names = new StorageNames(database.schema, table)
  const valid = await ownIndexes(database, names)
  if (valid.size === 0) return false
  const guarded = table.options.timeToLive !== FOREVER || valid.has(KEY_INDEX)
  const wanted = new Map(
    companions(names, table, guarded).map((index) => [`report_${hash('sha1', index).slice(0, 12)}`, index]),
  )
  if (guarded) wanted.set(KEY_INDEX, keyIndex(table))
  for (const [suffix, index] of wanted) if (!valid.get(suffix)) await buildIndex(database, names, suffix, index)
  for (const suffix of valid.keys()) {
    if (suffix.startsWith('report_') && !wanted.has(suffix))
      await database.query(unhurried(`drop index concurrently if exists ${names.qualified(suffix)}`))
  }
  return guarded && !valid.get(KEY_INDEX)
}

export async function dropReportIndexes(session: Session, names: StorageNames): Promise<void> {
  for (const suffix of (await ownIndexes(session, names)).keys())
    if (suffix.startsWith('report_')) await session.query(`drop index ${names.qualified(suffix)}`)
}

/** The suffix of each index on the heads that this role may drop, and whether it is valid. */
async function ownIndexes(session: Session, names: StorageNames): Promise<Map<string, boolean>> {
  const results = await session.query(
    `select substr(c.relname, $2), i.indisvalid from pg_index i join pg_class c on c.oid = i.indexrelid
     where i.indrelid = to_regclass($1) and pg_has_role(c.relowner, 'usage')`,
    [names.heads, names.local('').length + 1],
  )
  return new Map(results.map(([suffix, isValid]) => [suffix as string, isValid === 't']))
}

function keyIndex({ key }: Table): string {
  return `(${key.map((column, at) => keyValue(column, at, true)).join(', ')}, ${LIVE_SLOT})`
}

/**
 * A twin of each secondary index with a column that the views spell another way: a timestamp, a guarded key, or
 * an attribute's text, which the views give the database's collation so that `lower` and `ilike` know every alphabet.
 */
function companions(names: StorageNames, table: Table, guarded: boolean): string[] {
  return table.secondaryIndexes.flatMap(({ key }) => {
    const parts = key.map(({ name }) => {
      const at = table.key.findIndex((column) => column.name === name)
      const column = (table.key[at] ?? table.columns.find((other) => other.name === name)) as DeclaredColumn
      return {
        isKey: at >= 0,
        differs: column.format === 'timestamp' || (at >= 0 ? guarded : column.type === 'string'),
        value:
          at >= 0 ? keyValue(column, at, guarded) : headValue(names.schema, { ...column, format: asIndexed(column) }),
      }
    })
    if (!parts.some(({ differs }) => differs)) return []
    const first = parts.find(({ isKey }) => !isKey)
    const columns = `(${parts.map(({ value }) => value).join(', ')}, ${LIVE_SLOT})`
    return [first ? `${columns} where ${first.value} is not null` : columns]
  })
}

/** JSON is indexed as its text, since no comparison of `jsonb` passes a security barrier. */
function asIndexed({ format }: DeclaredColumn): DeclaredColumn['format'] {
  return format === 'json' ? undefined : format
}
