import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createServer as createPlainServer, request as plainRequest } from 'node:http'
import { createServer, request as secureRequest } from 'node:https'
import { createRequire } from 'node:module'
import type { AddressInfo } from 'node:net'
import { format, inspect } from 'node:util'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { SearchClient } from '../../src/elasticsearch/client.js'
import { checkClientConfig } from '../../src/elasticsearch/client-config.js'
import { connect, type ElasticsearchOptions } from '../../src/index.js'
import { startRelay } from '../support/relay.js'
import { elasticsearch } from '../support/search.js'
import { cannotRun, eventually, mirrored, openNotes, rowsUpTo } from './support.js'

const PASSWORD = 'hunter2/#%@ü'
const API_KEY = 'aHVudGVyMjprZXk='
const BASIC = Buffer.from(`app:${PASSWORD}`).toString('base64')
const SECRETS = new RegExp(['hunter2', API_KEY, BASIC.slice(0, 12), 'PRIVATE KEY'].join('|'))
const hasOpenssl = spawnSync('openssl', ['version']).status === 0

const shown = (value: unknown) => inspect(value, { depth: null, showHidden: true })

/** A self-signed certificate for loopback, and its key. */
function makeCertificate() {
  const command = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -keyout - -out -'
  const pem = execFileSync('openssl', [...command.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    encoding: 'utf8',
    stdio: 'pipe',
  })
  const [key, cert] = pem.split(/(?=-----BEGIN CERTIFICATE)/)
  return { key, cert }
}

/** The engine as it stands behind a proxy: under a path, over TLS, with credentials and a limit on a request's size. */
async function startGateway({ requestCert = false, maxBytes = Number.POSITIVE_INFINITY } = {}) {
  const { key, cert } = makeCertificate()
  const accepted = new Set([`Basic ${BASIC}`, `ApiKey ${API_KEY}`])
  const load = { busyFor: 0 }
  const engine = new URL(elasticsearch as string)
  const server = createServer({ key, cert, ca: cert, requestCert }, (incoming, outgoing) => {
    const { authorization = '', ...headers } = incoming.headers
    // A careless proxy quotes what it was sent.
    const refuse = (status: number) =>
      incoming.resume().on('end', () => {
        const error = { type: 'security_exception', reason: `refused ${authorization}` }
        outgoing.writeHead(status).end(JSON.stringify({ error }))
      })
    if (!accepted.has(authorization) || !incoming.url?.startsWith('/engine/')) return refuse(401)
    if (Number(headers['content-length']) > maxBytes) return refuse(413)
    if (incoming.url.includes('_bulk') && load.busyFor-- > 0) return refuse(429)
    const send = engine.protocol === 'https:' ? secureRequest : plainRequest
    const options = { method: incoming.method, path: incoming.url.slice('/engine'.length), headers }
    const upstream = send(engine, options, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    )
    incoming.pipe(upstream.on('error', () => outgoing.destroy()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}/engine`, key, cert, accepted, load }
}

describe.skipIf(cannotRun || !hasOpenssl)('an engine that asks for credentials', () => {
  test('takes a password, an API key, an authority and a client certificate', async () => {
    const { repo, join } = await openNotes()
    const { url, key, cert } = await startGateway({ requestCert: true })
    const tls = { ca: cert, cert, key }
    const ways: ElasticsearchOptions[] = [
      { url, username: 'app', password: PASSWORD, tls },
      { url: url.replace('//', `//app:${encodeURIComponent(PASSWORD)}@`), tls },
      { url: `${url}/`, apiKey: API_KEY, tls: { cert, key, rejectUnauthorized: false } },
    ]
    for (const [at, elasticsearch] of ways.entries()) {
      await repo.putRow({ id: 1, text: `way ${at}` })
      expect(await mirrored(await join({ elasticsearch }))).toEqual({ 1: `way ${at}` })
    }
  })

  test('names each cause of a refusal, and no secret shows in an error, a status, a log or the store', async () => {
    const debug = createRequire(createRequire(import.meta.url).resolve('@elastic/transport'))('debug')
    const debugLines: string[] = []
    const spy = vi.spyOn(debug, 'log').mockImplementation((...parts) => void debugLines.push(format(...parts)))
    debug.enable('elasticsearch')
    onTestFinished(() => {
      debug.disable()
      spy.mockRestore()
    })
    const { repo, join, logger, status } = await openNotes()
    const { url, key, cert, accepted } = await startGateway()
    accepted.clear()
    await repo.putRow({ id: 1, text: 'a' })
    const user = { url, username: 'app', password: PASSWORD }
    const refusals: [ElasticsearchOptions, RegExp][] = [
      [user, /self.signed certificate/],
      [{ ...user, tls: { ca: cert, cert, key: key.slice(0, 90) } }, /cannot be reached/],
      [{ ...user, tls: { ca: cert } }, /refused the credentials/],
      [{ url, apiKey: API_KEY, tls: { ca: cert, cert, key } }, /refused the credentials/],
    ]
    for (const [elasticsearch, cause] of refusals) {
      const store = await join({ elasticsearch })
      const error = await store.drainSearchIndexes().catch((error) => error)
      expect(error.message).toMatch(cause)
      expect((await status()).lastError?.message).toMatch(cause)
      expect(shown([error, store, await store.describeSearchIndex('notes', 'main')])).not.toMatch(SECRETS)
    }

    await join({ elasticsearch: { ...user, tls: { ca: cert } }, jobs: true })
    await eventually(async () => expect(logger.warnings.join()).toMatch(/refused the credentials/))
    expect(debugLines.join()).toContain('_mget')
    expect([...logger.warnings, ...debugLines].join()).not.toMatch(SECRETS)
    accepted.add(`Basic ${BASIC}`)
    await eventually(async () => expect(await status()).toMatchObject({ backlog: 0, lastError: undefined }))
  })

  test('a request that is too large is halved, and only a row that is too large alone is set aside', async () => {
    const { repo, join, store } = await openNotes()
    const { url, cert } = await startGateway({ maxBytes: 4000 })
    const other = await join({ elasticsearch: { url, apiKey: API_KEY, tls: { ca: cert } } })
    await repo.putRows([...rowsUpTo(40), { id: 40, tag: 'x'.repeat(4000) }])
    expect(Object.keys(await mirrored(other))).toHaveLength(40)
    expect(await store.listRejectedRows('notes', 'main')).toMatchObject({
      rows: [{ key: { id: 40n }, reason: 'too_large' }],
    })
  })

  test('a busy engine is waited for, and if it stays busy no row is lost or set aside', async () => {
    const { repo, join, status } = await openNotes()
    const { url, cert, load } = await startGateway()
    const other = await join({ elasticsearch: { url, apiKey: API_KEY, tls: { ca: cert } } })
    await repo.putRow({ id: 1, text: 'a' })
    load.busyFor = 6
    await expect(other.drainSearchIndexes()).rejects.toThrow(/busy/)
    expect(await status()).toMatchObject({ backlog: 1, rejectedRows: 0 })
    expect(await mirrored(other)).toEqual({ 1: 'a' })
    expect(load.busyFor).toBe(-1)
  })
})

test.skipIf(cannotRun)('with several nodes, a search outlives the loss of one', async () => {
  const { store, repo, join } = await openNotes()
  const nodes = [await startRelay(elasticsearch as string), await startRelay(elasticsearch as string)]
  const other = await join({ elasticsearch: { url: nodes.map(({ url }) => url) } })
  await repo.putRow({ id: 1, text: 'a' })
  await store.drainSearchIndexes()
  nodes[0].cut()
  for (let search = 0; search < 4; search++) expect(await mirrored(other, {})).toEqual({ 1: 'a' })
})

test.each([
  ['127.0.0.1/hunter2', /starts with http/],
  ['https://app:hunter2/x@127.0.0.1', /percent-encode/],
  ['https://127.0.0.1:1/hunter2@127.0.0.1', /percent-encode/],
  ['https://127.0.0.1:1#hunter2@127.0.0.1', /percent-encode/],
  ['https://app:hunter2%@127.0.0.1', /Write % as %25/],
  [{ url: [] }, /starts with http/],
  [{ url: 'https://127.0.0.1', password: 'hunter2' }, /no username/],
  [{ url: 'https://127.0.0.1', apiKey: 'hunter2\r\nx: y' }, /line breaks/],
  [{ url: 'https://app:hunter2@127.0.0.1', apiKey: API_KEY }, /not both/],
  [{ url: 'https://127.0.0.1', passwort: 'hunter2' }, /passwort/],
  [{ url: 'http://127.0.0.1', tls: { key: 'hunter2' } }, /https/],
])('the setting %j is refused without being shown', async (elasticsearch, cause) => {
  const error = await connect({ embedded: 'memory', elasticsearch }).catch((error) => error)
  expect(error).toMatchObject({ code: 'INVALID_CONFIG', message: expect.stringMatching(cause) })
  expect(shown(error)).not.toMatch(SECRETS)
})

test('an answer that announces more than 256 MB is refused before it is read', async () => {
  const server = createPlainServer((_, response) =>
    response.writeHead(200, { 'content-length': 2 ** 28 + 1 }).write('{'),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const client = new SearchClient(
    checkClientConfig(`http://127.0.0.1:${(server.address() as AddressInfo).port}`),
    30_000,
  )
  onTestFinished(() => client.close().then(() => void server.close()))
  await expect(client.request({ method: 'GET', path: '/' })).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' })
})
