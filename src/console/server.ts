import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { checkBoolean, checkInteger, checkProperties } from '../model/arguments.js'
import { CellstoreError, fail } from '../model/errors.js'
import type { Store } from '../store/store.js'
import { createApp } from './app.js'

/** What `serveConsole` takes. */
export interface ConsoleOptions {
  /** Default 0: any free port. */
  readonly port?: number | undefined
  /** Shows everything, and refuses every change. Default false. */
  readonly readOnly?: boolean | undefined
  /** 16 to 128 letters, digits, hyphens and underscores, for a link that outlasts a restart. Default: a random one. */
  readonly token?: string | undefined
}

/** A running console. */
export interface RunningConsole {
  /** The link to open. It holds the token, so it is not enumerable and stays out of logs. */
  readonly url: string
  readonly port: number
  /** Stops serving. The store stays open. */
  close(): Promise<void>
}

const HOST = '127.0.0.1'
const TOKEN = /^[\w-]{16,128}$/
/** The longest key, percent-encoded, both in the address and in the referrer. */
const MAX_HEADER_BYTES = 64 * 1024

/**
 * Serves the web console on loopback.
 *
 * @example
 * const { url } = await serveConsole(store, { port: 4400 })
 */
export async function serveConsole(store: Store, options: ConsoleOptions = {}): Promise<RunningConsole> {
  checkProperties(options, ['port', 'readOnly', 'token'], "serveConsole's options", 'INVALID_CONFIG')
  const { port = 0, readOnly = false, token = randomBytes(24).toString('base64url') } = options
  checkInteger(port, 'port', 0, 65_535, 'INVALID_CONFIG')
  checkBoolean(readOnly, 'readOnly', 'INVALID_CONFIG')
  if (typeof token !== 'string' || !TOKEN.test(token))
    fail('INVALID_CONFIG', 'token must be 16 to 128 letters, digits, hyphens and underscores.')
  if (!store?.engine) fail('INVALID_ARGUMENT', 'serveConsole takes the store that connect resolves to, first.')

  // The adapter would otherwise replace the whole process's Request and Response.
  const listener = getRequestListener(createApp(store, token, readOnly).fetch, { overrideGlobalObjects: false })
  const server = http.createServer({ maxHeaderSize: MAX_HEADER_BYTES }, listener)
  await once(server.listen(port, HOST), 'listening').catch((cause: Error) => {
    const message = `Cannot serve the console on port ${port}: ${cause.message}. Choose another port.`
    throw new CellstoreError('INVALID_CONFIG', message, { cause })
  })
  server.on('error', (error) => store.engine.logger.warn({}, `The console missed a connection. ${error.message}`))

  let closing: Promise<void> | undefined
  const stop = async (): Promise<void> => {
    server.close()
    server.closeAllConnections()
    await once(server, 'close')
  }
  const bound = (server.address() as AddressInfo).port
  const running = { url: `http://${HOST}:${bound}/${token}/`, port: bound, close: () => (closing ??= stop()) }
  return Object.defineProperty(running, 'url', { enumerable: false })
}
