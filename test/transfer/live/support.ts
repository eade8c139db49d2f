import { col, defineTable, type Store } from '../../../src/index.js'
import { followTables } from '../../../src/transfer/index.js'
import { backends, collect, uniqueName, useStore } from '../../support/stores.js'
import { openStandIn } from './stand-in.js'

export const SPEC = {
  key: { shop: col.string(), id: col.bigint() },
  extraColumns: true,
  maxVersions: 3,
  stream: true,
}

/** Every version of every cell, read without the code that is being tested. */
export async function contentOf(store: Store, table: string) {
  const rows = await collect(store.table(table).getRange({ versions: {} }))
  return rows.map(({ revision: _revision, ...row }) => row)
}

/** Two stores on the real clock. Each test gets a stand-in for Tablestore on the one, and a table in it. */
export function useMigration() {
  const clock = { hereAheadMs: 0 }
  const there = useStore(backends[0], { clock: undefined })
  const here = useStore(backends[0], { clock: () => Date.now() + clock.hereAheadMs })
  return async (spec: object | null = {}) => {
    const name = uniqueName()
    clock.hereAheadMs = 0
    const standIn = await openStandIn(there.store)
    if (spec) await there.store.sync([defineTable(name, { ...SPEC, ...spec })])
    const warnings: string[] = []
    const options = { tablestore: standIn.tablestore, tables: [name], onWarning: (text) => warnings.push(text) }
    return {
      name,
      clock,
      standIn,
      options,
      warnings,
      store: here.store,
      source: there.store.table(name),
      target: here.store.table(name),
      both: () => Promise.all([contentOf(there.store, name), contentOf(here.store, name)]),
      /** Makes the stream begin now, so that what was written before can only arrive by the copy. */
      async restartStream() {
        await there.store.updateTable(name, { stream: false })
        await there.store.updateTable(name, { stream: true })
      },
      /** Follows until it has caught up, and gives the last progress. */
      async catchUp(more = {}) {
        const stop = new AbortController()
        const onProgress = (progress) => progress.caughtUp && stop.abort(progress)
        await followTables(here.store, { ...options, ...more, signal: stop.signal, onProgress }).catch((error) => {
          if (error.code !== 'ABORTED') throw error
        })
        return stop.signal.reason
      },
    }
  }
}
