import {
  contentMd5,
  deriveV4Key,
  requestSignature,
  SIGNATURE_V2,
  SIGNATURE_V4,
} from '../../src/endpoint/wire/signing.js'

export interface Credentials {
  readonly accessKeyId: string
  readonly accessKeySecret: string
  readonly instance: string
  /** With a region, requests carry a v4 signature. */
  readonly region?: string | undefined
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
    'x-ots-apiversion': '2015-12-31',
    'x-ots-contentmd5': contentMd5(body),
    'x-ots-date': date,
    'x-ots-instancename': instance,
    ...(region && { 'x-ots-signdate': date.slice(0, 10).replaceAll('-', ''), 'x-ots-signregion': region }),
    ...more,
  }
  const key = region ? deriveV4Key(accessKeySecret, headers['x-ots-signdate'] as string, region) : accessKeySecret
  return { ...headers, [region ? SIGNATURE_V4 : SIGNATURE_V2]: requestSignature(key, !!region, path, headers) }
}
