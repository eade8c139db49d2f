// One of several processes that contend for the same few rows. It prints the claims that it won.
import { col, connect, defineTable } from '../../src/index.js'

const [postgres, schema, seed] = process.argv.slice(2)
const store = await connect({ postgres, schema, jobs: false })
const table = defineTable('contended', {
  key: { kind: col.string(), id: col.integer() },
  columns: { n: col.integer() },
  maxVersions: 3,
})
await store.sync([table])
const repo = store.repository(table)
process.send?.('ready')
await new Promise((resolve) => process.once('message', resolve))

let state = Number(seed)
const pick = (count: number): number => {
  state = (state * 48_271) % 2_147_483_647
  return state % count
}
const won: number[] = []
const caller = async (): Promise<void> => {
  for (let round = 0; round < 40; round++) {
    const churn = { kind: 'churn', id: pick(6) }
    await Promise.all([
      repo.updateRow({ kind: 'counter', id: pick(4) }, { increment: { n: 1 } }),
      pick(2) ? repo.putRow(churn) : repo.deleteRow(churn),
      repo.putRow({ kind: 'claim', id: round }, { ifExists: false }).then(
        () => won.push(round),
        (error) => error.code === 'CONDITION_FAILED' || Promise.reject(error),
      ),
    ])
    if (round % 8 > 0) continue
    await store.transaction(async (tx) => {
      for (const change of [-5, 5]) {
        const account = { kind: 'account', id: pick(3) }
        await tx
          .repository(table)
          .putRow({ ...account, n: ((await tx.repository(table).getRow(account))?.n ?? 0) + change })
      }
    })
  }
}
await Promise.all(Array.from({ length: 8 }, caller))
await store.close()
process.send?.(won)
process.disconnect()
