import { checkBoolean, checkProperties, definedProperties } from '../model/arguments.js'
import { fail } from '../model/errors.js'

type Pem = string | Buffer

/** How to reach Elasticsearch or OpenSearch. */
export interface ElasticsearchOptions {
  /** The URL of a node, or of several. It may hold a user name and a password. */
  readonly url: string | readonly string[]
  readonly username?: string | undefined
  readonly password?: string | undefined
  /** An Elasticsearch API key, in its encoded form. */
  readonly apiKey?: string | undefined
  /** Certificates and keys, in PEM. */
  readonly tls?:
    | {
        /** The authorities to trust, in place of the system's. */
        readonly ca?: Pem | Pem[] | undefined
        readonly cert?: Pem | undefined
        readonly key?: Pem | undefined
        /** `false` accepts any certificate. Default true. */
        readonly rejectUnauthorized?: boolean | undefined
      }
    | undefined
}

/** Checked options. The URLs hold no credentials. */
export interface ClientConfig {
  readonly nodes: string[]
  readonly authorization: string | undefined
  readonly tls: ElasticsearchOptions['tls']
}

const refuse = (message: string): never => fail('INVALID_CONFIG', message)

/** No message here shows a value, since any of them may be a secret. */
export function checkClientConfig(input: string | ElasticsearchOptions): ClientConfig {
  const options = typeof input === 'string' ? { url: input } : input
  checkProperties(options, ['url', 'username', 'password', 'apiKey', 'tls'], "'elasticsearch'", 'INVALID_CONFIG')
  const urls = [options.url].flat().map(parseUrl)
  const first = urls[0] ?? parseUrl('')
  const { username = decode(first.username), password = decode(first.password), apiKey, tls } = options
  if (typeof username !== 'string' || typeof password !== 'string')
    refuse("The 'username' and 'password' of 'elasticsearch' must be strings.")
  if (password && !username) refuse("'elasticsearch' has a password but no username. Is a variable unset?")
  if (apiKey !== undefined && !(typeof apiKey === 'string' && /^[!-~]+$/.test(apiKey)))
    refuse("The 'apiKey' of 'elasticsearch' must be the encoded key, with no spaces or line breaks.")
  if (apiKey && username) refuse("Give 'elasticsearch' either an 'apiKey' or a username, not both.")
  if (tls !== undefined) {
    checkProperties(tls, ['ca', 'cert', 'key', 'rejectUnauthorized'], "'elasticsearch.tls'", 'INVALID_CONFIG')
    checkBoolean(tls.rejectUnauthorized ?? true, 'rejectUnauthorized', 'INVALID_CONFIG')
    if (urls.some(({ protocol }) => protocol !== 'https:')) refuse("'elasticsearch.tls' needs an https:// URL.")
  }
  const basic = username ? `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` : undefined
  return {
    nodes: urls.map(({ origin, pathname }) => origin + pathname),
    authorization: apiKey ? `ApiKey ${apiKey}` : basic,
    tls: tls && definedProperties(tls),
  }
}

function parseUrl(url: unknown): URL {
  if (typeof url !== 'string' || !/^https?:\/\//i.test(url))
    return refuse("'elasticsearch' must be a URL that starts with http:// or https://, or an object with such a 'url'.")
  // One of these in a password would end the host early, and the rest of the password would be taken for a path.
  if (!URL.canParse(url) || /^https?:\/\/.*[/\\?#].*@/is.test(url))
    return refuse("The URL of 'elasticsearch' is malformed. If it holds a password, percent-encode that.")
  return new URL(url)
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text)
  } catch {
    return refuse("The credentials in the URL of 'elasticsearch' are not percent-encoded. Write % as %25.")
  }
}
