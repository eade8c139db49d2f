// The Tablestore endpoint under 64 clients: single rows against a bare HTTP server, and batches against the library.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import autocannon from 'autocannon'
import {
  BatchWriteRowRequest,
  GetRowRequest,
  OPERATION_TYPES,
  WriteRowRequest,
} from '../../src/endpoint/wire/messages/rows.js'
import type { WireCell } from '../../src/endpoint/wire/plain-buffer.js'
import { writeKey, writeRows } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { signRequest } from '../../test/support/signing.js'
import type { Servers } from '../endpoint-server.js'
import { type Bench, describeRates, POOL_SIZE } from '../harness.js'
import { keyOf, load, order, orderColumns, ordersTable, scattered } from '../orders.js'

const CLIENTS = 64
const BATCH_ROWS = 200
const tableName = 'orders'
const condition = { rowExistence: 0 }

const TableStore = createRequire(import.meta.url)('tablestore')
const IGNORE = new TableStore.Condition(TableStore.RowExistenceExpectation.IGNORE, null)
type SdkClient = Record<'putRow' | 'getRow', (parameters: object) => Promise<unknown>>

export default async function endpoint(bench: Bench): Promise<void> {
  const size = bench.rows(100_000)
  const store = await bench.store()
  const orders = ordersTable(tableName)
  await store.sync([orders])
  const repo = store.repository(orders)
  await load(size, (batch) => repo.putRows(batch))
  const servers = await startServers(bench, store.schema)

  /** Requests are made beforehand, so that the clients leave the cores to the servers. Each client has its own. */
  const prepare = (operation: string, each: number, bodyOf: (count: number) => Uint8Array): autocannon.Request[][] =>
    Array.from({ length: CLIENTS }, (_, client) =>
      Array.from({ length: each }, (_, at) => {
        const [path, body] = [`/${operation}`, Buffer.from(bodyOf(client * each + at))]
        return { method: 'POST', path, body, headers: signRequest({ ...servers.key, instance: 'bench' }, path, body) }
      }),
    )
  const some = (count: number): number => scattered(count, size)

  const singles: Record<string, (count: number) => Uint8Array> = {
    PutRow: (count) => WriteRowRequest.encode({ tableName, row: encodeOrder(some(count)), condition }),
    GetRow: (count) =>
      GetRowRequest.encode({ tableName, primaryKey: writeKey(toCells(keyOf(some(count)))), maxVersions: 1 }),
  }
  for (const [operation, bodyOf] of Object.entries(singles)) {
    const name = `${operation}, ${CLIENTS} autocannon clients, against a bare HTTP server`
    if (!bench.wants(name)) continue
    const requests = prepare(operation, 100, bodyOf)
    const urls = { endpoint: servers.endpoint, bare: servers.bare }
    const rates = await bench.compare(urls, (url) => requestRate(bench, url, requests))
    bench.report({ name, detail: describeRates(rates), ratio: rates.endpoint / rates.bare, atLeast: 0.5 })
  }

  const sdkCalls: Record<string, (client: SdkClient, count: number) => Promise<unknown>> = {
    PutRow: (client, count) => {
      const columns = toSdkColumns(order(some(count)))
      return client.putRow({
        tableName,
        condition: IGNORE,
        primaryKey: columns.slice(0, 2),
        attributeColumns: columns.slice(2),
      })
    },
    GetRow: (client, count) => client.getRow({ tableName, primaryKey: toSdkColumns(keyOf(some(count))) }),
  }
  for (const [operation, call] of Object.entries(sdkCalls)) {
    const name = `${operation}, ${CLIENTS} callers of the Node SDK, against a bare HTTP server`
    if (!bench.wants(name)) continue
    const callsTo = (url: string): ((count: number) => Promise<unknown>) => {
      const { accessKeyId, accessKeySecret: secretAccessKey } = servers.key
      const client = new TableStore.Client({ endpoint: url, instancename: 'bench', accessKeyId, secretAccessKey })
      return (count) => call(client, count)
    }
    const rates = await bench.race(CLIENTS, { endpoint: callsTo(servers.endpoint), bare: callsTo(servers.bare) })
    bench.report({ name, detail: describeRates(rates), ratio: rates.endpoint / rates.bare, atLeast: 0.5 })
  }

  const name = `BatchWriteRow of ${BATCH_ROWS} rows, ${CLIENTS} clients, against putRows`
  if (!bench.wants(name)) return
  const each = 4
  const idsOf = (count: number): number[] =>
    Array.from({ length: BATCH_ROWS }, (_, at) => some(count * BATCH_ROWS + at))
  const batches = Array.from({ length: CLIENTS * each }, (_, count) => idsOf(count).map(order))
  const requests = prepare('BatchWriteRow', each, (count) => {
    const rows = idsOf(count).map((id) => ({ type: OPERATION_TYPES.put, row: encodeOrder(id), condition }))
    return BatchWriteRowRequest.encode({ tables: [{ tableName, rows }] })
  })
  const contenders = {
    endpoint: () => requestRate(bench, servers.endpoint, requests, each * CLIENTS),
    library: async () => {
      const start = performance.now()
      const send = async (_: unknown, client: number): Promise<void> => {
        for (const batch of batches.slice(client * each, (client + 1) * each)) await repo.putRows(batch)
      }
      await Promise.all(Array.from({ length: CLIENTS }, send))
      return (batches.length * 1000) / (performance.now() - start)
    },
  }
  const rates = await bench.compare(contenders, async (rate) => (await rate()) * BATCH_ROWS)
  bench.report({ name, detail: describeRates(rates, ' rows/s'), ratio: rates.endpoint / rates.library, atLeast: 0.7 })
}

async function startServers(bench: Bench, schema: string): Promise<Servers> {
  const child = fork(new URL('../endpoint-server.js', import.meta.url))
  const exited = once(child, 'exit')
  bench.defer(() => {
    child.disconnect()
    return exited
  })
  child.send({ postgres: bench.settings.postgres, schema, poolSize: POOL_SIZE, jobs: false })
  return (await once(child, 'message'))[0]
}

/** Requests answered per second, over a round or over `amount` of them. Any failure ends the suite. */
function requestRate(bench: Bench, url: string, requests: autocannon.Request[][], amount?: number): Promise<number> {
  let [clients, answered, end] = [0, 0, 0]
  const options: autocannon.Options = {
    url,
    connections: CLIENTS,
    ...(amount ? { amount } : { duration: bench.settings.seconds }),
    setupClient: (client) => client.setRequests(requests[clients++] as autocannon.Request[]),
    // A batch whose rows fail is still answered with 200.
    verifyBody: (body) => !String(body).includes('OTS'),
  }
  return new Promise((resolve, reject) => {
    const run = autocannon(options, (error, { errors, non2xx, mismatches }) => {
      if (error || errors + non2xx + mismatches > 0) reject(error ?? new Error(`Requests to ${url} failed.`))
      else resolve((answered * 1000) / (end - start))
    })
    const start = performance.now()
    run.on('response', () => {
      answered++
      end = performance.now()
    })
  })
}

function encodeOrder(id: number): Uint8Array {
  const cells = toCells(order(id))
  return writeRows([{ key: cells.slice(0, 2), cells: cells.slice(2) }])
}

function toSdkColumns(row: Record<string, string | number | boolean>): object[] {
  return toCells(row).map(({ column, value }) => ({
    [column]: typeof value === 'bigint' ? TableStore.Long.fromNumber(Number(value)) : value,
  }))
}

function toCells(row: Record<string, string | number | boolean>): WireCell[] {
  return Object.entries(row).map(([column, value]) => {
    const isInteger = column === 'id' || orderColumns[column as keyof typeof orderColumns]?.kind === 'integer'
    return { column, value: isInteger ? BigInt(value) : value }
  })
}
