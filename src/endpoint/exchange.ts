import { randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { promisify } from 'node:util'
import zlib from 'node:zlib'
import type { Caller } from './authentication.js'
import { echo, invalid, refuse, TablestoreError } from './errors.js'
import type { EndpointConfig } from './options.js'
import { contentMd5, responseAuthorization } from './wire/signing.js'

/** Tablestore's limit on a body. It holds both before and after inflation. */
const MAX_BODY_BYTES: number = 5 * 1024 * 1024

const inflate = promisify(zlib.inflate)
const deflate = promisify(zlib.deflate)

/** What all the exchanges of one endpoint hold at the moment. */
export interface Load {
  requests: number
  bytes: number
  /** Set on shutdown: each connection then ends with its response. */
  draining: boolean
}

/** One request and its response, with their share of the endpoint's memory and time. */
export class Exchange {
  readonly id: string = randomUUID()
  readonly path: string
  /** Set once the request is authenticated. Only then is the response signed. */
  caller: Caller | undefined
  readonly #request: IncomingMessage
  readonly #response: ServerResponse
  readonly #config: EndpointConfig
  readonly #load: Load
  #requests = 0
  #bytes = 0
  #stalled = false

  constructor(request: IncomingMessage, response: ServerResponse, config: EndpointConfig, load: Load) {
    this.path = request.url ?? ''
    this.#request = request
    this.#response = response
    this.#config = config
    this.#load = load
  }

  /** The body, checked against its signed hash and inflated. */
  async receive(): Promise<Buffer> {
    const { headers } = this.#request
    if (Number(headers['content-length']) > MAX_BODY_BYTES) refuse('OTSRequestBodyTooLarge')
    if (this.#load.requests >= this.#config.maxRequests) refuse('OTSServerBusy')
    this.#requests = 1
    this.#load.requests++
    const body = await this.#readBody()
    if (contentMd5(body) !== headers['x-ots-contentmd5'])
      refuse('OTSAuthFailed', 'Mismatch between MD5 value of request body and x-ots-contentmd5 in header.')
    const compression = headers['x-ots-request-compress-type'] as string | undefined
    return compression ? this.#inflate(body, compression, Number(headers['x-ots-request-compress-size'])) : body
  }

  /** Gives up an answer that can be asked for again, while those that clients have yet to take fill the memory. */
  checkRoom(): void {
    if (this.#load.bytes > this.#config.maxBufferedBytes) refuse('OTSServerBusy')
  }

  /** Sends the response, and gives back all that the exchange holds once the client has it, or is gone. */
  async send(status: number, body: Uint8Array): Promise<void> {
    const response = this.#response
    const headers: Record<string, string | number> = {
      'x-ots-contentmd5': contentMd5(body),
      'x-ots-contenttype': 'protocol buffer',
      'x-ots-date': new Date().toISOString(),
      'x-ots-requestid': this.id,
    }
    let sent = body
    if (this.caller) {
      if (body.length > 0 && this.#request.headers['x-ots-response-compress-type'] === 'deflate') {
        sent = await deflate(body)
        headers['x-ots-response-compress-type'] = 'deflate'
        headers['x-ots-response-compress-size'] = body.length
      }
      const { key, signingKey } = this.caller
      headers.authorization = responseAuthorization(key.accessKeyId, signingKey, this.path, headers)
    }
    headers['content-length'] = sent.length
    if (this.#load.draining || this.#stalled) headers.connection = 'close'
    response.writeHead(status, headers).end(sent)

    const { socket } = this.#request
    if (!response.writableFinished && !socket.destroyed) {
      this.#hold(sent.length)
      await this.#delivered()
    }
    this.#load.requests -= this.#requests
    this.#load.bytes -= this.#bytes
  }

  #delivered(): Promise<void> {
    const { socket } = this.#request
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer)
        resolve()
      }
      // A response that waits behind another hears nothing of a lost connection, so the timer settles it too.
      const timer = setTimeout(() => {
        socket.destroy()
        resolve()
      }, this.#config.transferTimeoutMs).unref()
      this.#response.on('close', done)
    })
  }

  #readBody(): Promise<Buffer> {
    const request = this.#request
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = []
      const stop = (code: TablestoreError['code']): void => {
        clearTimeout(timer)
        // The rest is read and thrown away, so that a client that is still sending gets to see the answer.
        request.off('data', take).off('end', end)
        chunks.length = 0
        this.#stalled ||= code === 'OTSRequestTimeout'
        reject(new TablestoreError(code))
      }
      const take = (chunk: Buffer): void => {
        chunks.push(chunk)
        if (this.#bytes + chunk.length > MAX_BODY_BYTES) stop('OTSRequestBodyTooLarge')
        else if (!this.#hold(chunk.length)) stop('OTSServerBusy')
      }
      const end = (): void => {
        clearTimeout(timer)
        resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks))
      }
      const timer = setTimeout(stop, this.#config.transferTimeoutMs, 'OTSRequestTimeout')
      request
        .on('data', take)
        .on('end', end)
        .on('error', () => stop('OTSRequestTimeout'))
    })
  }

  async #inflate(body: Buffer, compression: string, size: number): Promise<Buffer> {
    if (compression !== 'deflate') invalid(`Unsupported compress type: ${echo(compression)}.`)
    if (!Number.isInteger(size) || size < 0) invalid('Invalid x-ots-request-compress-size.')
    if (size > MAX_BODY_BYTES) refuse('OTSRequestBodyTooLarge')
    if (!this.#hold(size)) refuse('OTSServerBusy')
    const inflated = await inflate(body, { maxOutputLength: size + 1 }).catch(() => undefined)
    return inflated?.length === size ? inflated : invalid('The body does not inflate to x-ots-request-compress-size.')
  }

  /** Counts bytes as held, and says whether the endpoint is still within its limit. */
  #hold(bytes: number): boolean {
    this.#bytes += bytes
    this.#load.bytes += bytes
    return this.#load.bytes <= this.#config.maxBufferedBytes
  }
}
