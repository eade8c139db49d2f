// Runs inventory.cjs, unchanged, against an endpoint, and then reads what it wrote through the typed API.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { col, connect, defineTable } from 'cellstore'
import { serve } from 'cellstore/endpoint'

const inventory = defineTable('inventory', {
  key: { warehouse: col.string(), sku: col.string() },
  columns: { stock: col.integer() },
  maxVersions: 3,
})

const { DATABASE_URL, EXAMPLE_SCHEMA = 'cellstore_examples' } = process.env
const database = DATABASE_URL ? { postgres: DATABASE_URL } : { embedded: 'memory' }
const store = await connect({ ...database, schema: EXAMPLE_SCHEMA })
const endpoint = await serve(store)

try {
  const [{ accessKeyId, accessKeySecret }] = endpoint.keys
  const env = {
    OTS_ENDPOINT: endpoint.url,
    OTS_INSTANCE: 'local',
    OTS_ACCESS_KEY_ID: accessKeyId,
    OTS_ACCESS_KEY_SECRET: accessKeySecret,
  }
  const [status] = await once(fork(new URL('inventory.cjs', import.meta.url), { env, execArgv: [] }), 'exit')
  if (status !== 0) throw new Error(`inventory.cjs exited with ${status}.`)

  const versions = await store.repository(inventory).getVersions({ warehouse: 'north', sku: 'cup' })
  console.log('Cups, newest first, through the typed API:', versions?.stock?.map(({ value }) => value).join(', '))
  await store.deleteTable('inventory')
} finally {
  await endpoint.close()
  await store.close()
}
