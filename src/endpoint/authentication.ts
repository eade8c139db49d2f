import { randomUUID, timingSafeEqual } from 'node:crypto'
import { echo, invalid, refuse } from './errors.js'
import type { AccessKey, EndpointConfig } from './options.js'
import { deriveV4Key, type Headers, requestSignature, SIGNATURE_V2, SIGNATURE_V4 } from './wire/signing.js'

const MAX_SKEW_MS = 15 * 60_000
/** How far a v4 key's date may lie from today. Clients derive one, and may keep it for days. */
const MAX_KEY_AGE_MS = 7 * 86_400_000
/** Clients differ in how many digits of a second they send, and some of those digits mean nothing. */
const DATE = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d{1,9})?Z$/

/** A sender that has proved to hold a key. */
export interface Caller {
  readonly key: AccessKey
  /** What signs the response: the secret, or the key derived from it for v4. */
  readonly signingKey: string
}

/** Checks requests by their headers alone, which hold the body's hash, so that no stranger's body is ever kept. */
export class Authenticator {
  readonly #keys: ReadonlyMap<string, AccessKey>
  readonly #instance: string | undefined
  /** An unknown key costs the same work as a known one. */
  readonly #decoySecret = randomUUID()
  /** The key last derived from each secret. Deriving one costs three times as much as the rest of the check. */
  readonly #derived = new Map<string, { date: string; region: string; key: string }>()

  constructor({ keys, instance }: EndpointConfig) {
    this.#keys = new Map(keys.map((key) => [key.accessKeyId, key]))
    this.#instance = instance?.toLowerCase()
  }

  authenticate(path: string, headers: Headers): Caller {
    const header = (name: string): string => (headers[name] as string) ?? invalid(`Missing header: '${name}'.`)
    const key = this.#keys.get(header('x-ots-accesskeyid'))
    const date = header('x-ots-date')
    const instance = header('x-ots-instancename')
    header('x-ots-apiversion')
    header('x-ots-contentmd5')
    const sentAt = Date.parse(`${DATE.exec(date)?.[1]}Z`)
    if (Number.isNaN(sentAt)) invalid(`Invalid date format: ${echo(date)}.`)

    const signDate = SIGNATURE_V4 in headers ? header('x-ots-signdate') : undefined
    const v4 = signDate !== undefined
    const secret = key?.accessKeySecret ?? this.#decoySecret
    const signingKey = v4 ? this.#v4Key(secret, signDate, header('x-ots-signregion')) : secret
    const given = Buffer.from(header(v4 ? SIGNATURE_V4 : SIGNATURE_V2))
    const expected = Buffer.from(requestSignature(signingKey, v4, path, headers))
    const signed = given.length === expected.length && timingSafeEqual(given, expected)
    if (!key) refuse('OTSAuthFailed', 'The AccessKeyID does not exist.')
    if (!signed) refuse('OTSAuthFailed', 'Signature mismatch.')

    if (!isNear(sentAt, MAX_SKEW_MS)) refuse('OTSAuthFailed', `Mismatch between system time and x-ots-date: ${date}.`)
    if (v4 && !isNear(Date.parse(signDate.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3')), MAX_KEY_AGE_MS))
      refuse('OTSAuthFailed', `Mismatch between system time and x-ots-signdate: ${echo(signDate)}.`)
    if (this.#instance !== undefined && instance.toLowerCase() !== this.#instance)
      refuse('OTSAuthFailed', 'The instance is not found.')
    return { key, signingKey }
  }

  #v4Key(secret: string, date: string, region: string): string {
    const last = this.#derived.get(secret)
    if (last?.date === date && last.region === region) return last.key
    const key = deriveV4Key(secret, date, region)
    this.#derived.set(secret, { date, region, key })
    return key
  }
}

function isNear(time: number, withinMs: number): boolean {
  return Math.abs(Date.now() - time) <= withinMs
}
