import type { Context, MiddlewareHandler } from 'hono'
import { timingSafeEqual } from 'hono/utils/buffer'

/** Any port, so that a tunnel works. It is the name that a page on another site cannot choose. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i

/** Enough for an index with as many fields as one can have. */
const MAX_FORM_BYTES = 512 * 1024

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
  // With no-referrer, browsers would also blank the Origin of our own forms.
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
}

/**
 * Lets in only the token's holder, from the console's own pages. The token leads every path and is never a cookie,
 * because browsers send a loopback cookie to every other port too.
 */
export function guard(token: string, readOnly: boolean): MiddlewareHandler {
  const refusalOf = async ({ req }: Context): Promise<string | undefined> => {
    const [host = '', origin] = [req.header('host'), req.header('origin')]
    const writes = req.method !== 'GET' && req.method !== 'HEAD'
    if (!LOOPBACK.test(host)) return 'The console answers only at 127.0.0.1 and localhost.'
    if ((writes || origin !== undefined) && origin !== `http://${host}`)
      return 'The console takes requests only from its own pages.'
    if (!(await timingSafeEqual(req.path.split('/')[1] ?? '', token)))
      return 'Open the link that the console printed when it started. It holds the token.'
    if (!writes) return undefined
    if (readOnly) return 'This console is read-only.'
    const fits = Number(req.header('content-length')) <= MAX_FORM_BYTES
    return fits ? undefined : `A form must state its length, and can have up to ${MAX_FORM_BYTES} bytes.`
  }
  return async (context, next) => {
    const refusal = await refusalOf(context)
    if (refusal) context.res = context.text(refusal, 403, { connection: 'close' })
    else await next()
    for (const [name, value] of Object.entries(HEADERS)) if (!context.res.headers.has(name)) context.header(name, value)
  }
}
