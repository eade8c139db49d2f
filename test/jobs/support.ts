import { col, days, defineTable, type Store } from '../../src/index.js'
import { DAY, T0 } from '../support/stores.js'

export { eventually, quietLogger } from '../mirror/support.js'

/** The statement with which every slice of a sweep begins. */
export const SLICE = /hashtextextended\('sweep/
/** When the older versions that {@link withExpiringVersions} writes have expired, and the newer have not. */
export const LATER = T0 + 2.5 * DAY

export function eventsTable(name = 'events', spec = {}) {
  return defineTable(name, {
    key: { id: col.integer() },
    columns: { text: col.string() },
    timeToLive: days(2),
    maxVersions: 2,
    maxVersionOffset: days(9),
    ...spec,
  })
}

/** Makes a table whose rows each have a version from {@link T0} and one from a day later. A slice takes 500 of them. */
export async function withExpiringVersions(store: Store, rows: number, name = 'events') {
  await store.sync([eventsTable(name)])
  const table = store.table(name)
  const keys = Array.from({ length: rows }, (_, id) => ({ id }))
  await table.putRows(keys.map((key) => ({ ...key, text: 'older' })))
  await Promise.all(keys.map((key) => table.updateRow(key, { set: { text: 'newer' } }, { version: T0 + DAY })))
}

/** Runs SQL in which `boss.` stands for pg-boss's schema and `$.` for the store's. */
export async function query(store: Store, text: string) {
  const { database } = store.engine
  const named = text.replaceAll('boss.', `${database.schemaName}_jobs.`).replaceAll('$.', `${database.schemaName}.`)
  return (await database.executeSql(named)).rows as Record<string, unknown>[]
}

/** How many of the first table's older versions are still stored. */
export async function storedVersions(store: Store) {
  return (await query(store, 'select count(*)::int from $.t1_cells'))[0].count
}

/** Lets the time pass for which pg-boss is keeping jobs back. */
export function skipWait(store: Store) {
  return query(store, "update boss.job set start_after = now() where state = 'created'")
}
