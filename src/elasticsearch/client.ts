import type { Client } from '@elastic/elasticsearch'
import { stringify } from 'lossless-json'
import { abortedError, type CallOptions } from '../model/call.js'
import { CellstoreError } from '../model/errors.js'
import { parseExactJson } from '../model/search/exact-json.js'
import type { ClientConfig } from './client-config.js'
import { type EngineFailure, refusalError } from './client-errors.js'

export interface EngineRequest extends CallOptions {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  readonly path: string
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>> | undefined
  /** JSON text, or a value to write as JSON. A `bigint` is written as its digits. */
  readonly body?: string | object | undefined
  /** Lines of JSON, each ending in a line break, in place of `body`. */
  readonly lines?: string | undefined
  /** Gives whole numbers beyond 2^53 as `bigint`. */
  readonly lossless?: boolean | undefined
}

/** An answer takes several times its size in memory while it is parsed. */
const MAX_ANSWER_BYTES = 256 * 1024 * 1024

/** Elasticsearch 8 or 9, or OpenSearch, through the official client, which is loaded by the first request. */
export class SearchClient {
  readonly #config: ClientConfig
  readonly #timeoutMs: number
  readonly #inFlight = new Set<AbortController>()
  #client: Promise<Client> | undefined
  #closed = false

  constructor(config: ClientConfig, timeoutMs: number) {
    this.#config = config
    this.#timeoutMs = timeoutMs
  }

  /**
   * Sends one request, to another node too if one is down. Every failure is a `CellstoreError` that holds no credential and none of the engine's
   * prose; a refusal has `details.status` and `details.types`.
   */
  async request<T>(request: EngineRequest): Promise<T> {
    const { method, path, query, body, lines, lossless, signal, timeoutMs = this.#timeoutMs } = request
    if (signal?.aborted) throw abortedError(signal)
    if (this.#closed) throw closedError()
    this.#client ??= createClient(this.#config)
    // The client's own timeout ends with the headers, and fires an abort event on the caller's signal.
    const controller = new AbortController()
    const timer = setTimeout(() => controller.abort(silenceError(timeoutMs)), timeoutMs)
    const onAbort = (): void => controller.abort(abortedError(signal as AbortSignal))
    signal?.addEventListener('abort', onAbort)
    this.#inFlight.add(controller)
    try {
      const text = await (await this.#client).transport.request<string>(
        { method, path, querystring: { ...query }, body: lines ?? (typeof body === 'object' ? stringify(body) : body) },
        {
          signal: controller.signal,
          headers: { accept: 'application/json', 'content-type': lines ? 'application/x-ndjson' : 'application/json' },
        },
      )
      return (lossless ? parseExactJson(text) : JSON.parse(text)) as T
    } catch (error) {
      throw controller.signal.aborted ? controller.signal.reason : translateError(error as Error)
    } finally {
      clearTimeout(timer)
      signal?.removeEventListener('abort', onAbort)
      this.#inFlight.delete(controller)
    }
  }

  /** Ends the requests in flight, and closes the connections. */
  async close(): Promise<void> {
    this.#closed = true
    for (const controller of this.#inFlight) controller.abort(closedError())
    await (await this.#client)?.close()
  }
}

async function createClient({ nodes, authorization, tls }: ClientConfig): Promise<Client> {
  const { Client, Serializer, Transport } = await import('@elastic/elasticsearch')
  return new Client({
    // On the connections, since the client's debug log prints every request with the headers given anywhere else.
    nodes: nodes.map((url) => ({ url: new URL(url), headers: authorization ? { authorization } : {} })),
    tls,
    maxRetries: nodes.length - 1,
    maxResponseSize: MAX_ANSWER_BYTES,
    // OpenSearch does not send Elasticsearch's product header.
    Transport: class extends Transport {
      constructor(options: ConstructorParameters<typeof Transport>[0]) {
        super({ ...options, productCheck: undefined })
      }
    },
    Serializer: class extends Serializer {
      override deserialize<T>(text: string): T {
        return text as T
      }
    },
  })
}

/** The client's error is not kept as `cause`: it holds the request, with its headers and its rows. */
function translateError(error: Error & { statusCode?: number; body?: string }): CellstoreError {
  if (error.name === 'ResponseError') return refusalError(error.statusCode as number, failureIn(error.body))
  // Our own aborts never come here, so this is the client giving up on an answer's size.
  if (error.name === 'RequestAbortedError') {
    const message = `The search engine's answer is over ${MAX_ANSWER_BYTES / 2 ** 20} MB. Ask for fewer rows at a time.`
    return new CellstoreError('LIMIT_EXCEEDED', message)
  }
  if (error instanceof SyntaxError)
    return new CellstoreError('SEARCH_FAILED', "The answer is not JSON. Does 'elasticsearch' point at a search engine?")
  return new CellstoreError('SEARCH_UNAVAILABLE', `The search engine cannot be reached: ${error.message}.`)
}

function failureIn(body: string | undefined): EngineFailure | undefined {
  try {
    return JSON.parse(body as string).error
  } catch {
    // A proxy answered, and the status is all there is to tell.
    return undefined
  }
}

function silenceError(timeoutMs: number): CellstoreError {
  return new CellstoreError('TIMEOUT', `The search engine did not answer within ${timeoutMs} ms.`, {
    details: { timeoutMs },
  })
}

function closedError(): CellstoreError {
  return new CellstoreError('STORE_CLOSED', 'The store was closed before the search engine answered.')
}
