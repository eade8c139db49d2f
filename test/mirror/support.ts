import { vi } from 'vitest'
import { type ConnectOptions, col, defineTable, type Store } from '../../src/index.js'
import { startRelay } from '../support/relay.js'
import { elasticsearch, openSearchStore } from '../support/search.js'
import { postgres, T0 } from '../support/stores.js'

export const cannotRun = !postgres || !elasticsearch

export function notesTable(spec = {}, index = {}) {
  return defineTable('notes', {
    key: { id: col.integer() },
    columns: { text: col.string(), tag: col.string(), size: col.any() },
    searchIndexes: { main: { fields: { text: 'keyword', size: 'long' }, ...index } },
    ...spec,
  })
}

/** A logger that keeps what it is told. */
export function quietLogger() {
  const warnings: string[] = []
  const keep = (fields: object, message: string) => void warnings.push(`${message} ${JSON.stringify(fields)}`)
  return { warnings, debug() {}, info() {}, warn: keep, error: keep }
}

/** A store whose `notes` table has a built index, and whose clock stands at `clock.now`. */
export async function openNotes(table = notesTable(), options: ConnectOptions = {}) {
  const clock = { now: T0 }
  const logger = quietLogger()
  const shared = { clock: () => clock.now, logger }
  const store = await openSearchStore({ ...shared, ...options })
  await store.sync([table])
  await store.drainSearchIndexes()
  /** Another process on the same store. */
  const join = (more: ConnectOptions = {}) => openSearchStore({ ...shared, schema: store.schema, ...more })
  return {
    store,
    repo: store.repository(table),
    clock,
    logger,
    join,
    /** Another process, whose link to the engine can be broken. */
    async joinThroughRelay(more: ConnectOptions = {}) {
      const relay = await startRelay(elasticsearch as string)
      return { relay, other: await join({ elasticsearch: relay.url, ...more }) }
    },
    /** Runs SQL in which `$` stands for the store's schema. */
    query: (text: string) => store.engine.database.query(text.replaceAll('$.', `${store.schema}.`)),
    status: (index = 'main') => store.describeSearchIndex('notes', index),
  }
}

/** The `text` of each row that a search finds, by its id. */
export async function mirrored(store: Store, options: object = { consistent: true }) {
  const { rows } = await store.table('notes').search('main', { limit: 1000, ...options })
  return Object.fromEntries(rows.map(({ id, text }) => [id, text]))
}

/** How many rows a search counts. */
export async function counted(store: Store, options: object = { consistent: true }) {
  return (await store.table('notes').search('main', { limit: 0, total: true, ...options })).total
}

export function eventually<T>(check: () => Promise<T>, timeout = 30_000) {
  return vi.waitFor(check, { timeout, interval: 100 })
}

export function rowsUpTo(count: number, text = 'a') {
  return Array.from({ length: count }, (_, id) => ({ id, text }))
}
