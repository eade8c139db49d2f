import { createHmac, hash } from 'node:crypto'

export const SIGNATURE_V2 = 'x-ots-signature'
export const SIGNATURE_V4 = 'x-ots-signaturev4'

/** Header names are in lower case, and values are trimmed. */
export type Headers = Readonly<Record<string, string | string[] | number | undefined>>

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
