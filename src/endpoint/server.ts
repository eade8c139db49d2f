import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { type AddressInfo, isIPv6 } from 'node:net'
import { CellstoreError, fail } from '../model/errors.js'
import type { Store } from '../store/store.js'
import { Authenticator } from './authentication.js'
import { echo, invalid, refuse } from './errors.js'
import { Exchange, type Load } from './exchange.js'
import { OPERATIONS } from './operations/index.js'
import { createContext } from './operations/operation.js'
import { type AccessKey, checkEndpointOptions, type EndpointConfig, type EndpointOptions } from './options.js'
import { ErrorMessage } from './wire/messages/common.js'

/** Longer than load balancers and the SDKs keep an idle connection, so that it is never this side that ends one. */
const KEEP_ALIVE_MS = 125_000

/** A running endpoint. */
export interface Endpoint {
  /** What to give a Tablestore client as its endpoint. */
  readonly url: string
  readonly port: number
  /** The keys that it accepts. Not enumerable, so they stay out of logs. */
  readonly keys: readonly [AccessKey, ...AccessKey[]]
  /** Takes no more connections, and resolves once every request in progress is answered. The store stays open. */
  close(): Promise<void>
}

/**
 * Serves a store to Tablestore's SDKs.
 *
 * @example
 * const endpoint = await serve(store, { port: 8800, keys: [{ accessKeyId, accessKeySecret }] })
 */
export async function serve(store: Store, options: EndpointOptions = {}): Promise<Endpoint> {
  const config = checkEndpointOptions(options)
  const engine = store?.engine ?? fail('INVALID_ARGUMENT', 'serve takes the store that connect resolves to, first.')
  const context = createContext(engine, config)
  const authenticator = new Authenticator(config)
  const load: Load = { requests: 0, bytes: 0, draining: false }

  const answer = async (request: http.IncomingMessage, response: http.ServerResponse): Promise<void> => {
    const exchange = new Exchange(request, response, config, load)
    let status = 200
    let body: Uint8Array
    try {
      if (request.method !== 'POST') refuse('OTSMethodNotAllowed')
      exchange.caller = authenticator.authenticate(exchange.path, request.headers)
      const name = exchange.path.slice(1)
      const operation = OPERATIONS.get(name) ?? invalid(`Unsupported operation: ${echo(name)}.`)
      if (operation.access === 'write' && exchange.caller.key.readOnly)
        refuse('OTSNoPermissionAccess', `This access key is read-only, and cannot call ${name}.`)
      const received = await exchange.receive()
      await endOfTurn()
      body = await engine.activity.run(() => operation.run(received, context))
      if (operation.access === 'read') exchange.checkRoom()
    } catch (error) {
      const { status: failure, code, message } = context.report(error, { requestId: exchange.id, path: exchange.path })
      status = failure
      body = ErrorMessage.encode({ code, message })
    }
    await exchange.send(status, body)
  }

  const server = await listen(config, (request, response) => {
    answer(request, response).catch((error) => {
      context.report(error)
      response.destroy()
    })
  })
  // Such as running out of file descriptors, which passes.
  server.on('error', (error) => context.report(error))

  let closing: Promise<void> | undefined
  const drain = async (): Promise<void> => {
    load.draining = true
    // Node stops timing connections once it closes, and never counts one that has sent nothing as idle.
    const sweep = setInterval(() => load.requests === 0 && server.closeAllConnections(), 100)
    await once(server.close(), 'close')
    clearInterval(sweep)
  }
  const { port } = server.address() as AddressInfo
  const endpoint: Endpoint = {
    url: `${config.tls ? 'https' : 'http'}://${isIPv6(config.host) ? `[${config.host}]` : config.host}:${port}`,
    port,
    keys: config.keys as Endpoint['keys'],
    close: () => (closing ??= drain()),
  }
  return Object.defineProperty(endpoint, 'keys', { enumerable: false })
}

let turn: Promise<void> | undefined

/** Resolves once every socket that is ready has been read, so that their requests share statements. */
function endOfTurn(): Promise<void> {
  turn ??= new Promise((resolve) => {
    setImmediate(() => {
      turn = undefined
      resolve()
    })
  })
  return turn
}

async function listen(config: EndpointConfig, listener: http.RequestListener): Promise<http.Server> {
  const { host, port, tls, transferTimeoutMs } = config
  const timeouts = {
    headersTimeout: transferTimeoutMs,
    // The exchange times the bodies that it keeps. This ends one that was refused and goes on arriving.
    requestTimeout: 3 * transferTimeoutMs,
    connectionsCheckingInterval: Math.min(transferTimeoutMs, 1000),
    keepAliveTimeout: KEEP_ALIVE_MS,
  }
  try {
    const server = tls
      ? https.createServer({ ...tls, ...timeouts, handshakeTimeout: transferTimeoutMs }, listener)
      : http.createServer(timeouts, listener)
    await once(server.listen(port, host), 'listening')
    return server
  } catch (cause) {
    const message = `Cannot serve on ${host}, port ${port}: ${(cause as Error).message}. Check the host, the port and any TLS files.`
    throw new CellstoreError('INVALID_CONFIG', message, { cause })
  }
}
