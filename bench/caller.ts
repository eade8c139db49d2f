// One of several processes that call the same table. It says when it is ready, and answers each instruction with its rate.
import pg from 'pg'
import { connect } from '../src/index.js'
import { POOL_SIZE } from './harness.js'
import { keyOf, order, ordersTable } from './orders.js'
import { preparedPg } from './peers.js'

export interface Instruction {
  readonly through: 'cellstore' | 'pg'
  readonly work: 'get' | 'put'
  readonly rows: number
  readonly seconds: number
  readonly callers: number
}

const { postgres, schema, options } = JSON.parse(process.env.SETTING as string)
const repo = (await connect({ postgres, schema, jobs: false, poolSize: POOL_SIZE })).repository(ordersTable())
const plain = preparedPg(new pg.Pool({ connectionString: postgres, max: POOL_SIZE, options }))
const calls = {
  cellstore: { get: (id: number) => repo.getRow(keyOf(id)), put: (id: number) => repo.putRow(order(id)) },
  pg: { get: (id: number) => plain.get(keyOf(id)), put: (id: number) => plain.put(order(id)) },
}

process.on('message', async ({ through, work, rows, seconds, callers }: Instruction) => {
  const start = performance.now()
  let count = 0
  const caller = async (): Promise<void> => {
    for (; performance.now() - start < seconds * 1000; count++)
      await calls[through][work](Math.floor(Math.random() * rows))
  }
  await Promise.all(Array.from({ length: callers }, caller))
  process.send?.((count * 1000) / (performance.now() - start))
})
process.send?.('ready')
