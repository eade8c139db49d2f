import { describe, expect, test, vi } from 'vitest'
import { sdkFor } from '../support/endpoint.js'
import { startRelay } from '../support/relay.js'
import { elasticsearch } from '../support/search.js'
import { postgres } from '../support/stores.js'
import { start, useCli } from './support.js'

const { ok, cellstore, file, env } = useCli({ ELASTICSEARCH_URL: elasticsearch })
const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 50 })

/** Starts a service, and gives what it says once it is up. */
async function service(line: string, extra = {}) {
  const running = start(`${line} --json`, { ...env, ...extra })
  await eventually(() => expect(running.output.stdout, running.output.stderr).not.toBe(''))
  return { ...running, ...running.output.lines()[0] }
}

const client = (url: string, accessKeyId: string, accessKeySecret: string) =>
  sdkFor({ url } as never, { accessKeyId, accessKeySecret, instance: 'any' })
const textOf = async (url: string) => (await fetch(url)).text()

describe.skipIf(!postgres)('services', () => {
  test('serve makes a key and prints it, and the SDK connects with it', async () => {
    const running = start('serve --port 0 --no-jobs', env)
    await eventually(() => expect(running.output.stdout).toContain('new TableStore.Client'))
    const [url, , id, secret] = [...running.output.stdout.matchAll(/: '(.*)',/g)].map((match) => match[1])
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/)
    expect((await client(url, id, secret).listTable({})).tableNames).toEqual([])
    expect((await running.stop()).code).toBe(0)
    await expect(fetch(url)).rejects.toThrow()
  })

  test('serve takes keys from the environment and a file, and prints none of them', async () => {
    const keys = file(
      'keys.json',
      JSON.stringify([{ accessKeyId: 'reader', accessKeySecret: 'secret-r', readOnly: true }]),
    )
    const own = { CELLSTORE_ACCESS_KEY_ID: 'writer', CELLSTORE_ACCESS_KEY_SECRET: 'secret-w' }
    const { url, stop, output } = await service(`serve --port 0 --no-jobs --keys ${keys} --metrics-port 0`, own)
    await ok('create -t doomed --pk [{"c":"id","t":"string"}]')
    await expect(client(url, 'reader', 'secret-r').deleteTable({ tableName: 'doomed' })).rejects.toThrow(/read-only/)
    await expect(client(url, 'writer', 'guess').listTable({})).rejects.toThrow(/OTSAuthFailed/)
    await client(url, 'writer', 'secret-w').deleteTable({ tableName: 'doomed' })
    expect((await fetch(`${JSON.parse(output.stderr.split('\n')[0]).url}/healthz`)).status).toBe(200)
    expect(JSON.stringify(await stop())).not.toContain('secret-')
  })

  test('serve refuses half a key, a broken file and half of TLS, without showing a secret', async () => {
    const cases = [
      ['', { CELLSTORE_ACCESS_KEY_SECRET: 'hunter2' }, 'Set both'],
      [`--keys ${file('bad.json', '[{"accessKeyId":"a",\n"accessKeySecret":hunter2}]')}`, {}, 'line 2'],
      [`--keys ${file('none.json', '[]')}`, {}, 'empty'],
      [`--tls-key ${file('key.pem', 'hunter2')}`, {}, '--tls-cert'],
    ] as const
    for (const [flags, extra, words] of cases) {
      const { code, stderr } = await start(`serve --port 0 ${flags}`, { ...env, ...extra }).done
      expect([code, stderr]).toEqual([2, expect.stringContaining(words)])
      expect(stderr).not.toContain('hunter2')
    }
  })

  test('console prints a link that opens it, on loopback', async () => {
    const { url, port, stop } = await service('console --port 0 --read-only')
    expect(url).toContain(`127.0.0.1:${port}/`)
    expect((await fetch(url, { redirect: 'manual' })).status).toBeLessThan(400)
    expect((await fetch(`http://127.0.0.1:${port}/`)).ok).toBe(false)
    expect((await stop()).code).toBe(0)
  })

  test('worker is unhealthy while Postgres is away, stays alive, and recovers', async () => {
    const relay = await startRelay(postgres as string)
    const { url, stop } = await service('worker --port 0', { DATABASE_URL: relay.url })
    const statusOf = async (path: string) => (await fetch(url + path)).status
    expect([await statusOf('/healthz'), await statusOf('/other')]).toEqual([200, 404])
    expect(await cellstore(`worker --port ${new URL(url).port}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('EADDRINUSE'),
    })

    relay.cut()
    expect([await statusOf('/healthz'), await statusOf('/livez'), await statusOf('/metrics')]).toEqual([503, 200, 200])
    relay.restore()
    await eventually(async () => expect(await statusOf('/healthz')).toBe(200))
    expect((await stop()).code).toBe(0)
  })

  test.skipIf(!elasticsearch)("worker feeds the mirror, and its metrics show the mirror's lag", async () => {
    await ok('create -t notes --pk [{"c":"id","t":"integer"}]')
    await ok('put -t notes --pk [1]')
    await ok('index create -t notes -n main --fields {"text":"text"} --no-wait')
    const relay = await startRelay(elasticsearch as string)
    const { url, stop } = await service('worker --port 0', { ELASTICSEARCH_URL: relay.url })
    const metric = async (name: string) =>
      Number(new RegExp(`^cellstore_mirror_${name}{.*} (.*)$`, 'm').exec(await textOf(`${url}/metrics`))?.[1])
    await eventually(async () => expect(await metric('rows_total')).toBe(1))
    expect([await metric('backlog'), await metric('lag'), await metric('rejected')]).toEqual([0, 0, 0])

    relay.cut()
    await ok('put -t notes --pk [2]')
    await eventually(async () =>
      expect(await textOf(`${url}/healthz`)).toMatch(/"ok":false.*notes\.main cannot be fed/),
    )
    expect(await metric('backlog')).toBe(1)
    expect(await metric('lag')).toBeGreaterThan(0)
    relay.restore()
    await eventually(async () => expect(await metric('backlog')).toBe(0))

    await ok('drop -t notes --cascade -y')
    expect(await metric('backlog')).toBeNaN()
    await stop()
  })
})
