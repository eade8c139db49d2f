import { expect, test } from 'vitest'
import { copyTables, verifyTables } from '../../../src/transfer/index.js'
import { useMigration } from './support.js'

const open = useMigration()

test('each kind of difference is found, down to key, column and version', async () => {
  const { store, options, source, target, standIn, name: table } = await open()
  const version = Date.now()
  const row = { n: 1n, zero: 0, scan: new Uint8Array([1]) }
  await source.putRows(
    ['a', 'b', 'c', 'd'].flatMap((shop) => [1, 2, 3].map((id) => ({ shop, id, ...row }))),
    { version },
  )
  standIn.splitPoints = ['b', 'bb', 'd']
  await copyTables(store, { ...options, once: true })
  const verify = async (more = {}) => (await verifyTables(store, { ...options, settleMs: 0, ...more })).tables[0]
  expect(await verify()).toMatchObject({ rows: 12, differentRows: 0, complete: true })

  await target.deleteRow({ shop: 'a', id: 1 })
  await target.updateRow({ shop: 'b', id: 1 }, { set: { n: 1, zero: -0, scan: new Uint8Array([2]) } }, { version })
  await source.updateRow({ shop: 'c', id: 3 }, { set: { n: 1n } }, { version: version - 1 })
  await target.putRow({ shop: 'e', id: 0 })
  const at = (shop: string, id: bigint) => ({ table, key: { shop, id } })
  expect((await verify({ rowsPerSecond: 500, concurrency: 250 })).differences).toEqual([
    { ...at('a', 1n), kind: 'missing' },
    ...['n', 'scan', 'zero'].map((column) => ({ ...at('b', 1n), kind: 'value', column, version })),
    { ...at('c', 3n), kind: 'missing', column: 'n', version: version - 1 },
    { ...at('e', 0n), kind: 'extra' },
  ])
  expect(await verify({ limit: 2 })).toMatchObject({ differentRows: 2, complete: false })
})

test('a row that catches up while it is read again is no difference', async () => {
  const { store, options, source, standIn, catchUp } = await open()
  await copyTables(store, options)
  await source.putRow({ shop: 'a', id: 1 })
  let reads = 0
  standIn.before = (operation) => operation === 'BatchGetRow' && ++reads === 3 && catchUp()
  expect((await verifyTables(store, { ...options, settleMs: 0 })).ok).toBe(true)
  expect(reads).toBe(3)
})
