import { createRequire } from 'node:module'
import { inflateSync } from 'node:zlib'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { type Endpoint, type EndpointOptions, serve } from '../../src/endpoint/index.js'
import { ErrorMessage } from '../../src/endpoint/wire/messages/common.js'
import type { Message } from '../../src/endpoint/wire/protobuf.js'
import type { ConnectOptions, Store } from '../../src/index.js'
import { type Credentials, signRequest } from './signing.js'
import { type Backend, backends, uniqueName, useStore } from './stores.js'

// biome-ignore lint/suspicious/noExplicitAny: the SDK has no types
type Untyped = any

/** The official Node SDK. */
export const TableStore: Untyped = createRequire(import.meta.url)('tablestore')

export const long = (value: number | bigint) => TableStore.Long.fromString(String(value))

export function expecting(existence: 'IGNORE' | 'EXPECT_EXIST' | 'EXPECT_NOT_EXIST', columns: unknown = null) {
  return new TableStore.Condition(TableStore.RowExistenceExpectation[existence], columns)
}

export const IGNORE = expecting('IGNORE')

export function credentialsOf({ keys: [key] }: Endpoint): Credentials {
  return { ...key, instance: 'test' }
}

/** The SDK's client, without retries. Its methods return promises. */
export function sdkFor(endpoint: Endpoint, { accessKeyId, accessKeySecret, instance } = credentialsOf(endpoint)) {
  const config = { accessKeyId, secretAccessKey: accessKeySecret, instancename: instance }
  return new TableStore.Client({ ...config, endpoint: endpoint.url, maxRetries: 0 })
}

export interface PostOptions {
  readonly credentials?: Partial<Credentials>
  /** Headers that are signed. */
  readonly signed?: Record<string, string>
  /** Changes the headers after they are signed. */
  readonly tamper?: (headers: Record<string, string>) => void
}

/** Sends any bytes as a signed request. `outcome` is `'ok'`, or the status, code and message. */
export async function post(endpoint: Endpoint, operation: string, body: Uint8Array, options: PostOptions = {}) {
  const credentials = { ...credentialsOf(endpoint), ...options.credentials }
  const headers = signRequest(credentials, `/${operation}`, body, options.signed)
  options.tamper?.(headers)
  const response = await fetch(`${endpoint.url}/${operation}`, { method: 'POST', headers, body })
  const bytes = Buffer.from(await response.arrayBuffer())
  const deflated = response.headers.has('x-ots-response-compress-type')
  const outcome = response.ok ? 'ok' : describeFailure(response.status, deflated ? inflateSync(bytes) : bytes)
  return { status: response.status, headers: Object.fromEntries(response.headers), bytes, outcome }
}

/** Calls an operation with the endpoint's own messages, for what the Node SDK cannot send or read. */
export async function call<Request, Response>(
  endpoint: Endpoint,
  operation: string,
  [request, response]: readonly [Message<unknown, Request>, Pick<Message<Response, never>, 'decode'>],
  message: NoInfer<Request>,
) {
  const { outcome, bytes } = await post(endpoint, operation, request.encode(message))
  if (outcome !== 'ok') throw Object.assign(new Error(outcome), { outcome })
  return response.decode(bytes)
}

/** `'ok'`, or how an SDK call or a {@link call} failed: `403 OTSConditionCheckFail Condition check failed.` */
export function outcomeOf(request: Promise<unknown>): Promise<string> {
  return request.then(
    () => 'ok',
    (error) => {
      if (error.outcome) return error.outcome
      // The SDK gives the undecoded body as its message, in which a length of 128 or more is garbled.
      const [, code, message] = /^\n.(OTS[A-Za-z]+).(?:\uFFFD.|.)(.*) requestId:/s.exec(error.message) ?? []
      return code ? `${error.code} ${code} ${message}` : Promise.reject(error)
    },
  )
}

export function describeFailure(status: number, body: Uint8Array) {
  const { code, message } = ErrorMessage.decode(body)
  return `${status} ${code} ${message}`
}

/** An SDK row as one object, with `bigint`s for integers; `undefined` for a missing row. */
export function plain(row: Untyped) {
  if (!row?.primaryKey?.length) return undefined
  const cells = [
    ...row.primaryKey.map(({ name, value }: Untyped) => [name, value]),
    ...(row.attributes ?? []).toReversed().map(({ columnName, columnValue }: Untyped) => [columnName, columnValue]),
  ]
  return Object.fromEntries(cells.map(([name, value]) => [name, value.toNumber ? BigInt(value.toString()) : value]))
}

/** An endpoint that is closed after the test. */
export async function openEndpoint(store: Store, options?: EndpointOptions) {
  const endpoint = await serve(store, options)
  onTestFinished(() => endpoint.close())
  return endpoint
}

/** A store, an endpoint on it and an SDK client, for a group of tests. `db` is the `useStore` fixture. */
export function useEndpoint(backend = backends[0] as Backend, options: ConnectOptions = {}) {
  const db = useStore(backend, options)
  const fixture = {
    db,
    endpoint: undefined as unknown as Endpoint,
    sdk: undefined as Untyped,
    /** Creates a table through the SDK, with the key (shop STRING, id INTEGER) unless `tableMeta` has another. */
    async createTable({ tableMeta, tableOptions, ...rest }: Untyped = {}): Promise<string> {
      const primaryKey = [
        { name: 'shop', type: 'STRING' },
        { name: 'id', type: 'INTEGER' },
      ]
      const meta = { tableName: uniqueName(), primaryKey, ...tableMeta }
      await fixture.sdk.createTable({
        tableMeta: meta,
        reservedThroughput: { capacityUnit: { read: 0, write: 0 } },
        tableOptions: { timeToLive: -1, maxVersions: 1, ...tableOptions },
        ...rest,
      })
      return meta.tableName
    },
  }
  beforeAll(async () => {
    fixture.endpoint = await serve(db.store, { maxTables: 1000 })
    fixture.sdk = sdkFor(fixture.endpoint)
  })
  afterAll(() => fixture.endpoint?.close())
  return fixture
}

/** The SDK's form of the default table's key. */
export function sdkKey(shop: unknown, id: unknown) {
  return [{ shop }, { id: typeof id === 'number' ? long(id) : id }]
}
