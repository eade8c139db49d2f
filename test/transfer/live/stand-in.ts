import { once } from 'node:events'
import http from 'node:http'
import { buffer } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { ErrorMessage } from '../../../src/endpoint/wire/messages/common.js'
import { BatchResponse, BatchWriteRowRequest } from '../../../src/endpoint/wire/messages/rows.js'
import * as streams from '../../../src/endpoint/wire/messages/streams.js'
import * as tables from '../../../src/endpoint/wire/messages/tables.js'
import { readOneRow } from '../../../src/endpoint/wire/plain-buffer-reader.js'
import { writeKey } from '../../../src/endpoint/wire/plain-buffer-writer.js'
import { contentMd5 } from '../../../src/endpoint/wire/signing.js'
import { seekStream } from '../../../src/engine/stream/read.js'
import type { Store } from '../../../src/index.js'
import { credentialsOf, openEndpoint, post, sdkFor } from '../../support/endpoint.js'

/** The changes from `from` up to `to` to the rows whose last key column, modulo 4, is one of `owns`. */
interface Shard {
  shardId: string
  parentId?: string
  parentSiblingId?: string
  owns: number[]
  from: number
  to: number
}

const THROTTLES = [
  [503, 'OTSServerBusy'],
  [403, 'OTSNotEnoughCapacityUnit'],
  [403, 'OTSCapacityUnitExhausted'],
  [500, 'OTSInternalServerError'],
] as const

class Refusal {
  constructor(
    readonly status: number,
    readonly body: Uint8Array,
  ) {}
}

export const refusal = (status: number, code: string, message = 'Injected.') =>
  new Refusal(status, ErrorMessage.encode({ code, message }))

/**
 * An endpoint on `store`, behind a front that does what the hosted service does and the endpoint does not: it
 * throttles, drops connections, fails single rows of a batch, and splits and merges a stream's shards.
 */
export async function openStandIn(store: Store) {
  const endpoint = await openEndpoint(store)
  const shardsByTable = new Map<string, Shard[]>()
  const shardsOf = (id: string) => {
    const table = id.split('-')[0]
    if (!shardsByTable.has(table))
      shardsByTable.set(table, [{ shardId: 'root', owns: [0, 1, 2, 3], from: 0, to: Infinity }])
    return shardsByTable.get(table)
  }
  const findShard = (id: string, shardId: string) => shardsOf(id).find((shard) => shard.shardId === shardId)
  const forward = async (operation: string, body: Uint8Array) => {
    const { status, bytes } = await post(endpoint, operation, body)
    if (status !== 200) throw new Refusal(status, bytes)
    return bytes
  }
  const codecs = { ...streams, ...tables, BatchWriteRowRequest, BatchWriteRowResponse: BatchResponse }
  const call = async (operation: string, request: unknown) =>
    codecs[`${operation}Response`].decode(await forward(operation, codecs[`${operation}Request`].encode(request)))

  const own = {
    async DescribeStream({ streamId, inclusiveStartShardId }) {
      const shards = shardsOf(streamId)
      const at = inclusiveStartShardId ? shards.indexOf(findShard(streamId, inclusiveStartShardId)) : 0
      const described = await call('DescribeStream', { streamId })
      return { ...described, shards: shards.slice(at, at + 2), nextShardId: shards[at + 2]?.shardId }
    },
    async GetShardIterator({ streamId, shardId, timestamp, token }) {
      if (!token) return { shardIterator: 'not yet', nextToken: 'go on' }
      const { shardIterator } = await call('GetShardIterator', { streamId, shardId: streamId, timestamp })
      const offset = Math.max(Number(shardIterator.split('-').at(-1)), findShard(streamId, shardId).from)
      return { shardIterator: `${shardId} ${shardIterator.replace(/\d+$/, offset)}` }
    },
    async GetStreamRecord({ shardIterator, limit }) {
      const [shardId, inner] = shardIterator.split(' ')
      const page = await call('GetStreamRecord', { shardIterator: inner, limit: Math.min(limit, standIn.pageChanges) })
      const { owns, to } = findShard(inner, shardId)
      const streamRecords = page.streamRecords.filter(({ record }) => {
        const { key, sequence } = readOneRow(record)
        return sequence.rowIndex < to && owns.includes(Math.abs(Number(key.at(-1).value)) % 4 || 0)
      })
      const ended = Number(page.nextShardIterator.split('-').at(-1)) >= to
      return { ...page, streamRecords, nextShardIterator: ended ? undefined : `${shardId} ${page.nextShardIterator}` }
    },
    async ComputeSplitPointsBySize(request) {
      const answer = await call('ComputeSplitPointsBySize', request)
      const column = answer.schema[0].name
      return { ...answer, splitPoints: standIn.splitPoints.map((value) => writeKey([{ column, value }])) }
    },
    async BatchWriteRow({ tables: [{ tableName, rows }] }) {
      const busy = standIn.faultEvery > 0 && rows.length > 1
      const taken = await call('BatchWriteRow', { tables: [{ tableName, rows: busy ? rows.slice(1) : rows }] })
      const refused = busy ? [{ isOk: false, error: { code: 'OTSServerBusy' } }] : []
      return { tables: [{ tableName, rows: [...refused, ...taken.tables[0].rows] }] }
    },
  }

  let requests = 0
  const server = http.createServer(async (request, response) => {
    const operation = request.url.slice(1)
    const body = await buffer(request).catch(() => undefined)
    if (!body) return
    const fault = standIn.faultEvery > 0 && ++requests % standIn.faultEvery === 0 ? standIn.faults++ % 6 : -1
    let [status, answer] = [200, new Uint8Array()]
    try {
      await standIn.before?.(operation, request.headers)
      if (THROTTLES[fault]) throw refusal(...THROTTLES[fault])
      // Signed as the SDK signed it, so that a wrong key is refused.
      if (operation === 'ListTable') {
        const signed = Object.entries(request.headers).filter(([name]) => name.startsWith('x-ots-'))
        const checked = await fetch(`${endpoint.url}/ListTable`, { method: 'POST', headers: signed, body })
        if (!checked.ok) throw new Refusal(checked.status, await checked.bytes())
      }
      answer = own[operation]
        ? codecs[`${operation}Response`].encode(await own[operation](codecs[`${operation}Request`].decode(body)))
        : await forward(operation, body)
      answer = standIn.edit?.(operation, answer) ?? answer
    } catch (error) {
      if (!(error instanceof Refusal)) return response.destroy()
      ;[status, answer] = [error.status, error.body]
    }
    // The request has been carried out, and its answer is lost or cut short.
    if (fault === 4) return response.destroy()
    const date = new Date(Date.now() + standIn.aheadMs).toJSON()
    response.writeHead(status, {
      'content-length': answer.length,
      'x-ots-contentmd5': contentMd5(answer),
      'x-ots-date': date,
    })
    if (fault === 5) response.write(answer.subarray(0, answer.length >> 1), () => response.destroy())
    else response.end(answer)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })

  const { accessKeyId, accessKeySecret, instance } = credentialsOf(endpoint)
  const tablestore = { endpoint: `http://127.0.0.1:${server.address().port}`, instance, accessKeyId, accessKeySecret }
  const standIn = {
    store,
    tablestore,
    env: {
      TABLESTORE_ENDPOINT: tablestore.endpoint,
      TABLESTORE_INSTANCE_NAME: instance,
      TABLESTORE_ACCESS_KEY_ID: accessKeyId,
      TABLESTORE_ACCESS_KEY_SECRET: accessKeySecret,
    },
    /** The application's client, which meets no faults. */
    sdk: sdkFor(endpoint),
    /** Every so many requests fail, in one of six ways. */
    faultEvery: 0,
    faults: 0,
    pageChanges: 1000,
    /** How far its clock is ahead. */
    aheadMs: 0,
    splitPoints: [] as string[],
    /** Runs before each request. It may throw a `refusal`. */
    before: undefined as ((operation: string, headers: http.IncomingHttpHeaders) => unknown) | undefined,
    /** May give another body for an answer. */
    edit: undefined as ((operation: string, answer: Uint8Array) => Uint8Array | undefined) | undefined,
    shardsOf,
    /** Ends `parents`, and gives their rows to `children`. */
    async reshard(table: string, parents: string[], children: Record<string, number[]>) {
      const { offset: from } = await seekStream(store.engine, table, 'end')
      for (const parent of parents) findShard(table, parent).to = from
      const [parentId, parentSiblingId] = parents
      for (const [shardId, owns] of Object.entries(children))
        shardsOf(table).push({ shardId, parentId, parentSiblingId, owns, from, to: Infinity })
    },
  }
  return standIn
}
