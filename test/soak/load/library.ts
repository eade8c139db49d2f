import type { Scope, Store } from '../../../src/index.js'
import type { Call, Result } from '../history.js'
import { seenInRow, toCell, toSeen, valuesOf } from './values.js'

const ACCOUNTS_PER_GROUP = 4
/** A search may have to wait for a build, or for a killed worker's lease. */
const SEARCH_TIMEOUT_MS = 12_000

/** Makes a call on rows, counters or accounts through the library. */
export async function callLibrary(store: Store, call: Call, id: string): Promise<Result | undefined> {
  const table = store.table(call.table)
  const key = { id: call.key }
  const accounts = Array.from({ length: ACCOUNTS_PER_GROUP }, (_, at) => ({ id: call.key * ACCOUNTS_PER_GROUP + at }))
  switch (call.kind) {
    case 'get':
      return { saw: seenInRow(await table.getRow(key)) }
    case 'versions': {
      const row = await table.getVersions(key)
      return { saw: toSeen((column) => row?.[column]?.map(({ value, version }) => toCell(value, version))) }
    }
    case 'search': {
      const { rows } = await table.search(call.table === 'plain' ? 'rebuilt' : 'recent', {
        where: key,
        consistent: true,
        timeoutMs: SEARCH_TIMEOUT_MS,
      })
      if (rows.length > 1) throw new Error('A search found one key twice.')
      return { saw: seenInRow(rows[0]) }
    }
    case 'increment':
      return { n: Number((await table.updateRow(key, { increment: { n: 1n } })).n) }
    case 'count':
      return { n: Number((await table.getRow(key))?.n ?? 0) }
    case 'transfer':
      // The order of the two rows varies, so that transactions must give way to each other.
      return store.transaction(async (tx) => {
        const from = Number(id.split('.').at(-1)) % ACCOUNTS_PER_GROUP
        for (const [at, n] of [[from, -7n] as const, [from ^ 1, 7n] as const])
          await tx.table('accounts').updateRow(accounts[at] as typeof key, { increment: { n } })
        return undefined
      })
    case 'balance': {
      const rows = await store.transaction((tx) => tx.table('accounts').getRows(accounts))
      return { n: rows.reduce((sum, row) => sum + Number(row?.n ?? 0), 0) }
    }
    default:
      if (call.via !== 'transaction') return void (await write(store, call, id))
      return store.transaction(async (tx) => {
        const saw = seenInRow(await tx.table(call.table).getRow(key))
        await write(tx, call, id)
        return { saw }
      })
  }
}

function write(scope: Scope, call: Call, id: string): Promise<unknown> {
  const table = scope.table(call.table)
  const key = { id: call.key }
  const guard = call.ifA ? { if: { a: call.ifA } } : call.ifExists === undefined ? {} : { ifExists: call.ifExists }
  if (call.kind === 'delete') return table.deleteRow(key, guard)
  if (call.kind === 'put') return table.putRow({ ...key, ...valuesOf(call, id) }, guard)
  return table.updateRow(key, { set: valuesOf(call, id), remove: call.b === 'remove' ? ['b'] : [] }, guard)
}
