import { execFileSync } from 'node:child_process'
import { createHash, createHmac } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import net from 'node:net'
import { createInterface } from 'node:readline'
import { buffer } from 'node:stream/consumers'
import { inspect } from 'node:util'
import { deflateSync, inflateSync } from 'node:zlib'
import { describe, expect, it, onTestFinished } from 'vitest'
import { type Endpoint, serve } from '../../src/endpoint/index.js'
import { OPERATIONS } from '../../src/endpoint/operations/index.js'
import { CompositeColumnValueFilter, FilterMessage } from '../../src/endpoint/wire/messages/filters.js'
import { GetRowRequest } from '../../src/endpoint/wire/messages/rows.js'
import { TableNameRequest } from '../../src/endpoint/wire/messages/tables.js'
import { keyCells } from '../../src/endpoint/wire/plain-buffer.js'
import { writeKey } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { credentialsOf, describeFailure, openEndpoint, post, useEndpoint } from '../support/endpoint.js'
import { signRequest } from '../support/signing.js'
import { codeOf, openStore } from '../support/stores.js'

const NOTHING = new Uint8Array()
const BUSY = '503 OTSServerBusy Server is busy.'
const TOO_LARGE = '413 OTSRequestBodyTooLarge The size of POST data is too large.'

/** Sends a request's headers, and resolves once the server has taken them. The body is the caller's to send. */
async function begin(endpoint: Endpoint, body: Uint8Array) {
  const headers = { ...signRequest(credentialsOf(endpoint), '/DescribeTable', body), expect: '100-continue' }
  const request = http.request(`${endpoint.url}/DescribeTable`, { method: 'POST', headers, agent: false })
  onTestFinished(() => void request.on('error', () => {}).destroy())
  const outcome = once(request, 'response').then(
    async ([response]) => describeFailure(response.statusCode, await buffer(response)),
    (error) => error.code,
  )
  await once(request, 'continue')
  return { request, outcome }
}

describe('the server', () => {
  const fx = useEndpoint()
  const list = async (options = {}, endpoint = fx.endpoint) =>
    (await post(endpoint, 'ListTable', NOTHING, options)).outcome
  const absent = TableNameRequest.encode({ tableName: 'absent' })
  const hmac = (algorithm: string, key: string | Buffer, text: string) =>
    createHmac(algorithm, key).update(text).digest()
  const canonical = (headers: Record<string, string>) =>
    Object.keys(headers)
      .filter((name) => name.startsWith('x-ots-'))
      .sort()
      .map((name) => `${name}:${headers[name]}\n`)
      .join('')

  it('authenticates every request', async () => {
    const at = (minutes: number) => ({
      signed: { 'x-ots-date': new Date(Date.now() + minutes * 60_000).toISOString() },
    })
    const failed = (message: string) => expect.stringContaining(`403 OTSAuthFailed ${message}`)
    expect(await list({ credentials: { accessKeyId: 'other' } })).toEqual(failed('The AccessKeyID does not exist.'))
    expect(await list({ credentials: { accessKeySecret: 'wrong' } })).toEqual(failed('Signature mismatch.'))
    expect(await list({ credentials: { accessKeySecret: 'wrong', region: 'r' } })).toEqual(
      failed('Signature mismatch.'),
    )
    expect(await list({ tamper: (headers) => (headers['x-ots-request-tag'] = 'added') })).toEqual(
      failed('Signature mismatch.'),
    )
    expect(await list({ tamper: (headers) => delete headers['x-ots-signature'] })).toContain(
      "Missing header: 'x-ots-signature'.",
    )
    expect(await list({ signed: { 'x-ots-contentmd5': 'AAAA' } })).toEqual(failed('Mismatch between MD5'))
    expect([await list(at(-16)), await list(at(16))]).toEqual(Array(2).fill(failed('Mismatch between system time')))
    expect(await list({ credentials: { region: 'r' }, signed: { 'x-ots-signdate': '20200101' } })).toEqual(
      failed('Mismatch between system time'),
    )
    expect(await list({ signed: { 'x-ots-date': 'today' } })).toContain('Invalid date format: today.')
    expect(await list(at(-14))).toBe('ok')
    expect(await list({ signed: { 'x-ots-date': `${new Date().toISOString().slice(0, 19)}.123123Z` } })).toBe('ok')
  })

  it('signs responses and failures for v2 and v4, but nothing for a stranger', async () => {
    const { accessKeyId, accessKeySecret } = credentialsOf(fx.endpoint)
    const day = new Date().toISOString().slice(0, 10).replaceAll('-', '')
    const v4Key = [day, 'cn-test', 'ots', 'aliyun_v4_request']
      .reduce((key, part) => hmac('sha256', key, part), Buffer.from(`aliyun_v4${accessKeySecret}`))
      .toString('base64')
    const asV4 = (headers: Record<string, string>) => {
      delete headers['x-ots-signature']
      Object.assign(headers, { 'x-ots-signdate': day, 'x-ots-signregion': 'cn-test' })
      headers['x-ots-signaturev4'] = hmac('sha256', v4Key, `/DescribeTable\nPOST\n\n${canonical(headers)}ots`).toString(
        'base64',
      )
    }
    for (const [key, tamper] of [[accessKeySecret], [v4Key, asV4]] as const) {
      const { status, headers, bytes } = await post(fx.endpoint, 'DescribeTable', absent, { tamper })
      expect(status).toBe(404)
      expect(headers['x-ots-contentmd5']).toBe(createHash('md5').update(bytes).digest('base64'))
      expect(headers.authorization).toBe(
        `OTS ${accessKeyId}:${hmac('sha1', key, `${canonical(headers)}/DescribeTable`).toString('base64')}`,
      )
    }
    const { headers } = await post(fx.endpoint, 'ListTable', NOTHING, { credentials: { accessKeySecret: 'wrong' } })
    expect([headers.authorization, headers['x-ots-requestid']]).toEqual([undefined, expect.any(String)])
  })

  it('holds a key to reading, and requests to one instance, if told to', async () => {
    const keys = [{ accessKeyId: 'reader', accessKeySecret: 'secret', readOnly: true }]
    const endpoint = await openEndpoint(fx.db.store, { keys, instance: 'test' })
    expect(await list({ credentials: { instance: 'other' } }, endpoint)).toContain('The instance is not found.')
    expect(await list({ credentials: { instance: 'other' } })).toBe('ok')
    for (const name of OPERATIONS.keys()) {
      const { outcome } = await post(endpoint, name, NOTHING)
      const reads = /^(Get|BatchGet|List|Describe|Compute|BulkExport|Search|ParallelScan)/.test(name)
      expect([name, outcome.startsWith('403 OTSNoPermissionAccess')]).toEqual([name, !reads])
    }
    expect(inspect(endpoint)).not.toContain('secret')
  })

  it('says which operations and methods it does not serve', async () => {
    for (const name of ['SQLQuery', 'tunnel/list', 'constructor'])
      expect((await post(fx.endpoint, name, NOTHING)).outcome).toBe(
        `400 OTSParameterInvalid Unsupported operation: ${name}.`,
      )
    expect((await fetch(`${fx.endpoint.url}/ListTable`)).status).toBe(405)
  })

  it('inflates requests and deflates responses, and refuses what inflates past its word or the limit', async () => {
    const request = TableNameRequest.encode({ tableName: await fx.createTable() })
    const send = (body: Uint8Array, size: number) =>
      post(fx.endpoint, 'DescribeTable', deflateSync(body), {
        signed: {
          'x-ots-request-compress-type': 'deflate',
          'x-ots-request-compress-size': String(size),
          'x-ots-response-compress-type': 'deflate',
        },
      })
    const { headers, bytes } = await send(request, request.length)
    const expected = await post(fx.endpoint, 'DescribeTable', request)
    expect(inflateSync(bytes)).toEqual(expected.bytes)
    expect(headers).toMatchObject({
      'x-ots-contentmd5': expected.headers['x-ots-contentmd5'],
      'x-ots-response-compress-size': String(expected.bytes.length),
    })
    const zeros = new Uint8Array(20_000_000)
    expect((await send(zeros, 100)).outcome).toContain('does not inflate')
    expect((await send(zeros, zeros.length)).outcome).toBe(TOO_LARGE)
  })

  it('refuses a body that is too large, announced or not', async () => {
    const body = new Uint8Array(5 * 2 ** 20 + 1)
    expect((await post(fx.endpoint, 'PutRow', body)).outcome).toBe(TOO_LARGE)
    const { request, outcome } = await begin(fx.endpoint, body)
    request.write(body)
    expect(await outcome).toBe(TOO_LARGE)
  })

  it('refuses deep nesting and floods of fields', async () => {
    let filter = { type: 1, filter: NOTHING }
    for (let depth = 0; depth < 2000; depth++)
      filter = { type: 2, filter: CompositeColumnValueFilter.encode({ combinator: 1, subFilters: [filter] }) }
    const primaryKey = writeKey([{ column: 'k', value: 1n }])
    const nested = GetRowRequest.encode({
      tableName: 't',
      primaryKey,
      maxVersions: 1,
      filter: FilterMessage.encode(filter),
    })
    expect((await post(fx.endpoint, 'GetRow', nested)).outcome).toContain('The count of filter exceeds the max: 32.')
    const groups = Buffer.alloc(1_000_000, 0x7b)
    const tables = Buffer.alloc(4_000_000, Buffer.from('0a020a00', 'hex'))
    for (const body of [groups, tables])
      expect((await post(fx.endpoint, 'BatchGetRow', body)).outcome).toContain('Parse PBMessage from RawString failed.')
  })

  it('gives up on a client that stalls in its headers or its body', async () => {
    const endpoint = await openEndpoint(fx.db.store, { transferTimeoutMs: 300 })
    const socket = net.connect(endpoint.port, '127.0.0.1')
    socket.write('POST /ListTable HTTP/1.1\r\n')
    const answer = buffer(socket)
    expect(await (await begin(endpoint, absent)).outcome).toBe('408 OTSRequestTimeout Request timeout.')
    expect(String(await answer)).toContain('408')
  })

  it('is busy past its limits, and recovers when clients finish or vanish', async () => {
    const endpoint = await openEndpoint(fx.db.store, { maxRequests: 1, maxBufferedBytes: 1000 })
    for (const leave of ['end', 'destroy'] as const) {
      const { request } = await begin(endpoint, absent)
      expect(await list({}, endpoint)).toBe(BUSY)
      request[leave]()
      await expect.poll(() => list({}, endpoint)).toBe('ok')
    }
    expect((await post(endpoint, 'PutRow', new Uint8Array(1001))).outcome).toBe(BUSY)
    await expect.poll(() => list({}, endpoint)).toBe('ok')
  })

  it('keeps no more answers than its limit for a client that does not read them', async () => {
    const tableName = await fx.createTable()
    const [a, b] = ['a'.repeat(2 ** 21), 'b'.repeat(2 ** 20)]
    await fx.db.store.table(tableName).putRow({ shop: 'a', id: 1n, a, b })
    const endpoint = await openEndpoint(fx.db.store, { maxBufferedBytes: 2 ** 20 })
    const primaryKey = writeKey(keyCells([{ name: 'shop' }, { name: 'id' }], ['a', 1n]))
    const body = GetRowRequest.encode({ tableName, primaryKey, maxVersions: 1 })
    const headers = { ...signRequest(credentialsOf(endpoint), '/GetRow', body), 'content-length': body.length }
    const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
    const request = Buffer.concat([Buffer.from(`POST /GetRow HTTP/1.1\r\nhost: test\r\n${head.join('')}\r\n`), body])
    const socket = net.connect(endpoint.port, '127.0.0.1')
    socket.write(Buffer.concat(Array(4).fill(request)))
    const statuses: string[] = []
    for await (const line of createInterface(socket)) {
      if (statuses.push(...(line.match(/(?<=HTTP\/1.1 )\d+/g) ?? [])) === 4) break
    }
    socket.destroy()
    expect(statuses).toEqual(expect.arrayContaining(['200', '503']))
  })

  it('answers the requests in progress before it closes, and waits for no idle client', async () => {
    const endpoint = await serve(fx.db.store)
    const silent = net.connect(endpoint.port, '127.0.0.1').on('error', () => {})
    await once(silent, 'connect')
    const { request, outcome } = await begin(endpoint, absent)
    const closed = endpoint.close()
    await expect(list({}, endpoint)).rejects.toThrow('fetch failed')
    request.end(absent)
    expect(await outcome).toContain('404 OTSObjectNotExist')
    await closed
  })

  it('logs why the store is unavailable, and tells the client only that it is', async () => {
    const logged: unknown[] = []
    const ignore = () => {}
    const store = await openStore({
      logger: { debug: ignore, info: ignore, warn: ignore, error: (fields) => logged.push(fields) },
    })
    const endpoint = await openEndpoint(store)
    await store.close()
    const { outcome, headers } = await post(endpoint, 'ListTable', NOTHING)
    expect(outcome).toBe('503 OTSServerUnavailable Server is not available.')
    expect(JSON.parse(JSON.stringify(logged))).toMatchObject([
      { requestId: headers['x-ots-requestid'], code: 'STORE_CLOSED', cause: expect.stringContaining('closed') },
    ])
  })

  it('serves TLS', async () => {
    const command = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test -keyout -'
    const pem = execFileSync('openssl', [...command.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
      stdio: 'pipe',
    })
    const endpoint = await openEndpoint(fx.db.store, { tls: { cert: pem, key: pem } })
    const headers = signRequest(credentialsOf(endpoint), '/ListTable', NOTHING)
    const [response] = await once(
      https.request(`${endpoint.url}/ListTable`, { method: 'POST', headers, ca: pem }).end(),
      'response',
    )
    expect(response.resume().statusCode).toBe(200)
  })

  it('refuses settings that would leave it open or unreachable', async () => {
    const key = { accessKeyId: 'id', accessKeySecret: 'secret' }
    const bad = [
      { keys: [] },
      { keys: [{ ...key, accessKeySecret: '' }] },
      { keys: [{ ...key, readonly: true }] },
      { keys: [key, key] },
      { host: '' },
      { tls: {} },
      { port: fx.endpoint.port },
    ]
    for (const options of bad) expect(await codeOf(serve(fx.db.store, options))).toBe('INVALID_CONFIG')
  })
})
