import { randomBytes } from 'node:crypto'
import type { SecureContextOptions } from 'node:tls'
import {
  checkArray,
  checkBoolean,
  checkInteger,
  checkProperties,
  checkRecord,
  definedProperties,
} from '../model/arguments.js'
import { MAX_TIMEOUT_MS } from '../model/call.js'
import { fail } from '../model/errors.js'

/** A key that clients sign their requests with. */
export interface AccessKey {
  readonly accessKeyId: string
  readonly accessKeySecret: string
  /** Lets the key read rows and describe tables, and change nothing. */
  readonly readOnly?: boolean | undefined
}

/** What `serve` takes. */
export interface EndpointOptions {
  /** Default: one generated key, which the endpoint's `keys` gives. */
  readonly keys?: readonly AccessKey[] | undefined
  /** Default `127.0.0.1`. */
  readonly host?: string | undefined
  /** Default 0: any free port. */
  readonly port?: number | undefined
  /** The one instance name that requests may carry. Default: any. */
  readonly instance?: string | undefined
  /** Serves HTTPS, with Node's TLS options such as `cert` and `key`. */
  readonly tls?: SecureContextOptions | undefined
  /** The tables and secondary indexes past which clients can create no more. Default 64, as in Tablestore. */
  readonly maxTables?: number | undefined
  /** The requests in progress past which the answer is `OTSServerBusy`. Default 2048. */
  readonly maxRequests?: number | undefined
  /** The bytes of requests and responses in progress past which the answer is `OTSServerBusy`. Default 128 MB. */
  readonly maxBufferedBytes?: number | undefined
  /** How long a client may take to send its headers, to send its body, or to read a response. Default 30,000. */
  readonly transferTimeoutMs?: number | undefined
}

const LIMIT_DEFAULTS = { maxTables: 64, maxRequests: 2048, maxBufferedBytes: 128 * 2 ** 20, transferTimeoutMs: 30_000 }
const DEFAULTS = { host: '127.0.0.1', port: 0, ...LIMIT_DEFAULTS }

export type EndpointConfig = Pick<EndpointOptions, 'instance' | 'tls'> &
  typeof DEFAULTS & { readonly keys: readonly AccessKey[] }

/** What can stand in a header, and be told apart from the signature that follows it there. */
const HEADER_WORD = /^[\w.-]{1,128}$/

export function checkEndpointOptions(options: EndpointOptions): EndpointConfig {
  const known = ['keys', 'instance', 'tls', ...Object.keys(DEFAULTS)]
  const given = definedProperties(checkProperties(options, known, "serve's options", 'INVALID_CONFIG'))
  const config: EndpointConfig = { ...DEFAULTS, keys: [generateKey()], ...given }
  checkInteger(config.port, 'port', 0, 65_535, 'INVALID_CONFIG')
  for (const name of Object.keys(LIMIT_DEFAULTS) as (keyof typeof LIMIT_DEFAULTS)[])
    checkInteger(config[name], name, 1, MAX_TIMEOUT_MS, 'INVALID_CONFIG')
  // Node takes an empty host to mean every interface.
  if (typeof config.host !== 'string' || config.host === '')
    fail('INVALID_CONFIG', 'host must be a name or an address.')
  if (config.instance !== undefined) checkWord(config.instance, 'instance')
  if (config.tls !== undefined) {
    const { cert, key, pfx } = checkRecord(config.tls, 'tls', 'INVALID_CONFIG')
    if (!pfx && !(cert && key)) fail('INVALID_CONFIG', 'tls needs cert and key, or pfx.')
  }
  const keys = checkArray(config.keys, 'keys', 'INVALID_CONFIG').map(checkKey)
  if (keys.length === 0) fail('INVALID_CONFIG', 'keys is empty. Give at least one, or leave it out to have one made.')
  if (new Set(keys.map(({ accessKeyId }) => accessKeyId)).size < keys.length)
    fail('INVALID_CONFIG', 'Two keys have the same accessKeyId. Give each its own.')
  return { ...config, keys }
}

function checkKey(key: unknown): AccessKey {
  const known = ['accessKeyId', 'accessKeySecret', 'readOnly']
  const { accessKeyId, accessKeySecret, readOnly = false } = checkProperties(key, known, 'a key', 'INVALID_CONFIG')
  if (typeof accessKeySecret !== 'string' || accessKeySecret === '')
    fail('INVALID_CONFIG', 'accessKeySecret must be a string that is not empty. Is a variable unset?')
  return {
    accessKeyId: checkWord(accessKeyId, 'accessKeyId'),
    accessKeySecret,
    readOnly: checkBoolean(readOnly, 'readOnly', 'INVALID_CONFIG'),
  }
}

function checkWord(word: unknown, what: string): string {
  if (typeof word === 'string' && HEADER_WORD.test(word)) return word
  return fail('INVALID_CONFIG', `${what} must be 1 to 128 letters, digits, dots, hyphens and underscores.`)
}

function generateKey(): AccessKey {
  return { accessKeyId: randomBytes(12).toString('hex'), accessKeySecret: randomBytes(24).toString('hex') }
}
