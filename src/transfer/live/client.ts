import http from 'node:http'
import https from 'node:https'
import { createRequire } from 'node:module'
import { ErrorMessage } from '../../endpoint/wire/messages/common.js'
import { contentMd5 } from '../../endpoint/wire/signing.js'
import { abortedError } from '../../model/call.js'
import { CellstoreError, hasCode } from '../../model/errors.js'
import type { TablestoreConfig } from './options.js'

/** The parts of the official SDK that are used. It ships no types. */
interface SdkClient {
  buildContent(request: SdkRequest): void
  extractData(): void
  makeRequest(operation: string, body: Uint8Array, done: (this: SdkResponse, error?: Error) => void): SdkRequest
}

interface SdkRequest {
  readonly params: Uint8Array
  readonly httpRequest: { body: Uint8Array }
  readonly response: SdkResponse
  on(event: string, listener: () => void): void
}

interface SdkResponse {
  readonly error: { retryable: boolean } | null
  readonly httpResponse: Answer & { readonly stream: http.IncomingMessage }
}

interface Answer {
  /** `undefined` if none came. */
  readonly statusCode: number | undefined
  readonly headers: http.IncomingHttpHeaders
  readonly body: Buffer
}

const SILENCE_MS = 60_000
const FIRST_ATTEMPTS = 5
const NO_ANSWER = 'NoAnswer'
/** Every request of a migration can be repeated safely, so these are all the codes that may pass. */
const PASSING_CODES = [
  'OTSCapacityUnitExhausted',
  'OTSInternalServerError',
  'OTSNotEnoughCapacityUnit',
  'OTSOperationThrottled',
  'OTSPartitionUnavailable',
  'OTSQuotaExhausted',
  'OTSRequestTimeout',
  'OTSRowOperationConflict',
  'OTSServerBusy',
  'OTSServerUnavailable',
  'OTSStorageServerBusy',
  'OTSTableNotReady',
  'OTSTimeout',
]

/**
 * Sends requests through the official SDK, which signs and carries them. Their bodies are written and read by the
 * endpoint's codecs: the SDK decodes no error, drops the kind of a stream record's cells, and lacks split points.
 */
export class TablestoreClient {
  readonly instance: string
  readonly #config: TablestoreConfig
  readonly #agent: http.Agent
  readonly #sdk: SdkClient
  #answered = false
  #attempts = 0
  #clockOffsetMs = 0

  constructor(config: TablestoreConfig) {
    const { instance, endpoint, ...key } = config
    const { origin, protocol } = new URL(endpoint)
    this.instance = instance
    this.#config = config
    this.#agent = new (protocol === 'https:' ? https : http).Agent({ keepAlive: true })
    // Loaded here, because it is large and files do not need it.
    const { Client } = createRequire(import.meta.url)('tablestore')
    const httpOptions = { agent: this.#agent, timeout: SILENCE_MS }
    this.#sdk = new Client({ ...key, endpoint: origin, instancename: instance, httpOptions })
    this.#sdk.buildContent = (request) => {
      request.httpRequest.body = request.params
    }
    this.#sdk.extractData = () => {}
  }

  /** The instance's time. */
  now(): number {
    return Date.now() + this.#clockOffsetMs
  }

  /** Makes one attempt, and gives the body of the answer. */
  async send(operation: string, request: Uint8Array, signal: AbortSignal): Promise<Uint8Array> {
    this.#attempts++
    const { statusCode: status = 0, headers, body } = await this.#exchange(operation, request, signal)
    const date = Date.parse(headers['x-ots-date'] as string)
    if (date) this.#clockOffsetMs = date - Date.now()
    this.#answered ||= !!date
    const digest = headers['x-ots-contentmd5']
    if (status === 200 && digest === contentMd5(body)) return body
    if (status === 200) throw this.failure(operation, { code: NO_ANSWER, message: 'Its checksum is wrong or missing.' })
    throw this.failure(operation, readFailure(status, body), status)
  }

  failure(operation: string, { code, message = '' }: { code: string; message?: string }, status = 0): CellstoreError {
    const { accessKeySecret, securityToken = accessKeySecret } = this.#config
    // A refusal may quote the request's headers.
    const told = `${code}: ${message}`.replaceAll(accessKeySecret, '***').replaceAll(securityToken, '***').slice(0, 500)
    const text =
      code === NO_ANSWER
        ? `Tablestore gave no usable answer to ${operation}. ${told.slice(code.length + 2)} Check the endpoint and the network.`
        : `Tablestore refused ${operation} with ${told}`
    return new CellstoreError('REMOTE_FAILED', text, { details: { operation, remoteCode: code, status } })
  }

  /** An endpoint that has never answered is more likely wrong than away, so that gets only a few attempts. */
  mayPass(error: unknown): boolean {
    if (!hasCode(error, 'REMOTE_FAILED')) return false
    const { remoteCode, status } = error.details
    if (remoteCode === NO_ANSWER) return this.#answered || this.#attempts < FIRST_ATTEMPTS
    return PASSING_CODES.includes(remoteCode as string) || status === 429 || Number(status) >= 500
  }

  close(): void {
    this.#agent.destroy()
  }

  async #exchange(operation: string, body: Uint8Array, signal: AbortSignal): Promise<Answer> {
    let abort = (): void => {}
    try {
      return await new Promise<Answer>((resolve, reject) => {
        const broken = ({ message }: Error): void =>
          reject(this.failure(operation, { code: NO_ANSWER, message: `${message}.` }))
        const request = this.#sdk.makeRequest(operation, body, function (error) {
          if (error && (error as { code?: unknown }).code === 'NetworkingError') broken(error)
          else resolve(this.httpResponse)
        })
        const { response } = request
        // The SDK would wait for ever for the rest of an answer that was cut off.
        request.on('httpHeaders', () => response.httpResponse.stream.on('error', broken))
        // Its limit on retries is shared by every client in the process, so they are turned off request by request.
        request.on('retry', () => Object.assign(response.error ?? {}, { retryable: false }))
        abort = () => reject(abortedError(signal))
        signal.addEventListener('abort', abort)
      })
    } finally {
      signal.removeEventListener('abort', abort)
    }
  }
}

function readFailure(status: number, body: Uint8Array): { code: string; message?: string } {
  try {
    return ErrorMessage.decode(body)
  } catch {
    return {
      code: status >= 500 || status === 429 ? NO_ANSWER : `HTTP ${status}`,
      message: `The status was ${status}.`,
    }
  }
}
