import { once } from 'node:events'
import http from 'node:http'
import { text } from 'node:stream/consumers'
import { inspect } from 'node:util'
import { describe, expect, onTestFinished, test } from 'vitest'
import { type ConsoleOptions, serveConsole } from '../../src/console/index.js'
import { col, defineTable } from '../../src/index.js'
import { backends, codeOf, DAY, openStore, T0, uniqueName, useStore } from '../support/stores.js'

const fixture = useStore(backends[0])
const { Request, Response } = globalThis
const FORM =
  'seen=-1,1,86400,true,false&timeToLive=&maxVersions=5&maxVersionOffset=1&maxVersionOffsetUnit=days&allowUpdate=on'

async function start(options?: ConsoleOptions, store = fixture.store) {
  const running = await serveConsole(store, options)
  onTestFinished(running.close)
  const { origin } = new URL(running.url)
  /** A GET, or with a body a POST. Unlike `fetch`, it can send any Host. */
  const send = async (path: string, headers = {}, body?: string) => {
    const request = http.request(new URL(path, running.url), { method: body ? 'POST' : 'GET', headers })
    const [response] = await once(request.end(body), 'response')
    return { status: response.statusCode, headers: response.headers, body: await text(response) }
  }
  return { running, origin, send }
}

async function newTable(options = {}) {
  const name = uniqueName()
  await fixture.create(defineTable(name, { key: { id: col.string() }, columns: {}, ...options }))
  const maxVersions = async () => (await fixture.store.describeTable(name)).options.maxVersions
  return { name, path: `tables/${name}`, table: fixture.store.table(name), maxVersions }
}

describe('who gets in', () => {
  test('only the token opens a page, and it is in no cookie, refusal or log', async () => {
    const { running, origin, send } = await start()
    const { name, path } = await newTable()
    const token = new URL(running.url).pathname.split('/')[1]
    expect(origin).toBe(`http://127.0.0.1:${running.port}`)
    for (const wrong of ['/', `/${path}/rows`, `/${token.slice(1)}/`, `/${token}x/`, `/x/${token}/`, '/console.css']) {
      const { status, body } = await send(wrong)
      expect([status, body.includes(name), body.includes(token)]).toEqual([403, false, false])
    }
    const { status, body, headers } = await send('')
    expect([status, body.includes(name), headers['set-cookie']]).toEqual([200, true, undefined])
    expect(headers).toMatchObject({
      'cache-control': 'no-store',
      'referrer-policy': 'same-origin',
      'content-security-policy': expect.stringMatching(/default-src 'none'.*frame-ancestors 'none'/),
    })
    expect((await send(`/${token}`)).headers.location).toBe(`/${token}/`)
    expect(inspect(running) + JSON.stringify(running)).not.toContain(token)
    expect((await start()).running.url).not.toContain(token)
  })

  test('a Host that is not loopback is refused, and a tunnel’s port is not', async () => {
    const { send } = await start()
    for (const host of ['rebound.test', 'localhost.rebound.test', '127.0.0.1.rebound.test:80'])
      expect((await send('', { host })).status).toBe(403)
    expect((await send('', { host: 'localhost:9000' })).status).toBe(200)
  })

  test('a change needs the console’s own Origin', async () => {
    const { origin, send } = await start()
    const { path, maxVersions } = await newTable()
    for (const headers of [{}, { origin: 'null' }, { origin: 'http://other.test' }, { origin: 'http://127.0.0.1:1' }])
      expect((await send(`${path}/options`, headers, FORM)).status).toBe(403)
    expect((await send('', { origin: 'http://other.test' })).status).toBe(403)
    await send(`${path}/options?${FORM}`)
    expect(await maxVersions()).toBe(1)
    expect((await send(`${path}/options`, { origin }, FORM)).status).toBe(303)
    expect(await maxVersions()).toBe(5)
  })

  test('a read-only console refuses every form', async () => {
    const { origin, send } = await start({ readOnly: true })
    const { path, maxVersions } = await newTable()
    for (const page of ['options', 'retention', 'new-index', 'indexes/main'])
      expect(await send(`${path}/${page}`, { origin }, FORM)).toMatchObject({
        status: 403,
        body: 'This console is read-only.',
      })
    expect(await maxVersions()).toBe(1)
  })

  test('a form must state a length within the limit', async () => {
    const { origin, send } = await start()
    const { path, maxVersions } = await newTable()
    for (const headers of [{ 'content-length': 512 * 1024 + 1 }, { 'transfer-encoding': 'chunked' }])
      expect((await send(`${path}/options`, { origin, ...headers }, FORM)).body).toContain('up to 524288 bytes')
    expect(await maxVersions()).toBe(1)
  })
})

describe('starting and stopping', () => {
  test('bad options and a taken port are refused by name', async () => {
    const { running } = await start({ token: 'a-token-of-my-own' })
    expect(running.url).toMatch(/\/a-token-of-my-own\/$/)
    for (const options of [{ token: 'short' }, { port: -1 }, { readOnly: 'no' }, { host: '' }, { port: running.port }])
      expect(await codeOf(serveConsole(fixture.store, options))).toBe('INVALID_CONFIG')
    expect(await codeOf(serveConsole(undefined))).toBe('INVALID_ARGUMENT')
  })

  test('it leaves the process’s globals alone, and the store open', async () => {
    const { running, send } = await start()
    await send('')
    await Promise.all([running.close(), running.close()])
    expect(globalThis.Request === Request && globalThis.Response === Response).toBe(true)
    expect(await codeOf(fixture.store.listTables())).toBe('ok')
  })

  test('an empty store says how to begin, and a closed one says so', async () => {
    const store = await openStore()
    const { send } = await start({}, store)
    expect((await send('')).body).toContain('no tables yet')
    await store.close()
    expect(await send('')).toMatchObject({ status: 503, body: expect.stringContaining('STORE_CLOSED') })
  })
})

describe('pages', () => {
  test('a damaged link gets a coded answer', async () => {
    const { origin, send } = await start()
    const { path, table } = await newTable()
    await table.putRow({ id: 'a', n: 1n })
    const answers = {
      nowhere: [404, 'no such page'],
      'tables/absent/rows': [404, 'TABLE_NOT_FOUND'],
      'tables/%E0%A4%A/rows': [400, 'INVALID_NAME'],
      [`${path}/indexes/absent`]: [404, 'INDEX_NOT_FOUND'],
      [`${path}/rows?cursor=x`]: [422, 'INVALID_CURSOR'],
      [`${path}/row`]: [400, 'INVALID_KEY'],
      [`${path}/row?k0=a&before=x`]: [400, 'INVALID_ARGUMENT'],
      [`${path}/row?k0=a&column=`]: [400, 'INVALID_NAME'],
      [`${path}/row?k0=a&from=9`]: [200, 'no such versions'],
      [`${path}/row?k0=b&done=constructor`]: [200, 'no such row'],
      [`${path}/value?k0=a&column=n&version=1`]: [400, 'no such version'],
    }
    for (const [link, [status, said]] of Object.entries(answers))
      expect(await send(link), link).toMatchObject({ status, body: expect.stringContaining(said) })
    const { body } = await send(`${path}/retention`, { origin }, 'job=index-ttl')
    expect(body).toContain('SEARCH_NOT_CONFIGURED')
  })

  test('a large table’s loss is estimated, marked so, and counted exactly on request', async () => {
    const { origin, send } = await start()
    const { path, table } = await newTable()
    await table.putRows(Array.from({ length: 7000 }, (_, id) => ({ id: `${id}`, text: 'x'.repeat(1500) })))
    fixture.now = T0 + 2 * DAY
    const form = FORM.replace('timeToLive=', 'timeToLive=1&timeToLiveUnit=days')
    expect((await send(`${path}/options`, { origin }, form)).body).toMatch(/<dd>≈ [67],\d{3} .*Count exactly/s)
    const { body } = await send(`${path}/options`, { origin }, `${form}&action=count`)
    expect(body).toMatch(/<dd>7,000 .*of 7,000 \(100%\)/)
    expect(body).not.toContain('≈')
    expect(await table.getRow({ id: '1' })).toBeDefined()
  })

  test('they stay small beside 10,000 versions, a 1 MB cell and 1,000 columns', async () => {
    const { send } = await start()
    const { path, table } = await newTable({ maxVersions: 10_000 })
    const large = '<'.repeat(1_000_000)
    await table.putRow({ id: 'a', large, bytes: new Uint8Array(1_000_000) })
    for (let from = 0; from < 10_000; from += 1000) {
      const versions = Array.from({ length: 1000 }, (_, at) => T0 - from - at)
      await Promise.all(versions.map((version) => table.updateRow({ id: 'a' }, { set: { deep: 1n } }, { version })))
    }
    await table.putRow({ id: 'b', ...Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`c${at}`, 'x'])) })
    for (const page of ['rows', 'row?k0=a', 'row?k0=a&column=deep', 'row?k0=b', 'retention']) {
      const { status, body } = await send(`${path}/${page}`)
      expect(status).toBe(200)
      expect(body.length, page).toBeLessThan(40_000)
    }
    const file = await send(`${path}/value?k0=a&column=large&version=${T0}`)
    expect(file.body === large).toBe(true)
    expect(file.headers).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename="large-${T0}.txt"`,
      'x-content-type-options': 'nosniff',
    })
  })
})
