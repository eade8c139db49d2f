import { createHmac, hash } from 'node:crypto'

export const API_VERSION = '2015-12-31'
export const SIGNATURE_V2 = 'x-ots-signature'
export const SIGNATURE_V4 = 'x-ots-signaturev4'

/** Header names are in lower case, and values are trimmed. */
export type Headers = Readonly<Record<string, string | string[] | number | undefined>>

export interface Credentials {
  readonly accessKeyId: string
  readonly accessKeySecret: string
  readonly instance: string
  /** With a region, requests carry a v4 signature. */
  readonly region?: string | undefined
}

export function contentMd5(body: Uint8Array): string {
  return hash('md5', body, 'base64')
}

/** The key that signs a v4 request and its response, in place of the secret. `date` is `yyyyMMdd`. */
export function deriveV4Key(secret: string, date: string, region: string): string {
  let key = Buffer.from(`aliyun_v4${secret}`)
  for (const part of [date, region, 'ots', 'aliyun_v4_request']) key = createHmac('sha256', key).update(part).digest()
  return key.toString('base64')
}

export function requestSignature(key: string, v4: boolean, path: string, headers: Headers): string {
  const text = `${path}\nPOST\n\n${canonicalHeaders(headers)}`
  return v4 ? sign('sha256', key, `${text}ots`) : sign('sha1', key, text)
}

/** A response's `Authorization` header. */
export function responseAuthorization(accessKeyId: string, key: string, path: string, headers: Headers): string {
  return `OTS ${accessKeyId}:${sign('sha1', key, canonicalHeaders(headers) + path)}`
}

/** The headers that a client sends with `body` to `path`, such as `/PutRow`. `more` adds to them or overrides them. */
export function signRequest(
  { accessKeyId, accessKeySecret, instance, region }: Credentials,
  path: string,
  body: Uint8Array,
  more: Readonly<Record<string, string>> = {},
): Record<string, string> {
  const date = new Date().toISOString()
  const headers: Record<string, string> = {
    'x-ots-accesskeyid': accessKeyId,
    'x-ots-apiversion': API_VERSION,
    'x-ots-contentmd5': contentMd5(body),
    'x-ots-date': date,
    'x-ots-instancename': instance,
    ...(region && { 'x-ots-signdate': date.slice(0, 10).replaceAll('-', ''), 'x-ots-signregion': region }),
    ...more,
  }
  const key = region ? deriveV4Key(accessKeySecret, headers['x-ots-signdate'] as string, region) : accessKeySecret
  return { ...headers, [region ? SIGNATURE_V4 : SIGNATURE_V2]: requestSignature(key, !!region, path, headers) }
}

function sign(algorithm: string, key: string, text: string): string {
  return createHmac(algorithm, key).update(text).digest('base64')
}

function canonicalHeaders(headers: Headers): string {
  let text = ''
  for (const name of Object.keys(headers).sort()) {
    if (name.startsWith('x-ots-') && name !== SIGNATURE_V2 && name !== SIGNATURE_V4)
      text += `${name}:${headers[name]}\n`
  }
  return text
}
