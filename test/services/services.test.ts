import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import pg from 'pg'
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { NotInstalledError } from './conda.js'
import { startLocalPostgres, startServices } from './index.js'

async function query(connectionString: string, sql: string) {
  const client = new pg.Client({ connectionString })
  await client.connect()
  return (await client.query(sql).finally(() => client.end())).rows
}

describe('choosing services', () => {
  afterEach(() => vi.unstubAllEnvs())

  // A chosen version rules out Docker and installed programs, and an empty PATH rules out micromamba.
  function leaveNoSource(ci: string) {
    vi.stubEnv('CI', ci)
    vi.stubEnv('PATH', '')
    vi.stubEnv('CELLSTORE_TEST_DATABASE_URL', undefined)
    vi.stubEnv('CELLSTORE_TEST_ELASTICSEARCH_URL', undefined)
    vi.stubEnv('CELLSTORE_TEST_POSTGRES_VERSION', '0')
    vi.stubEnv('CELLSTORE_TEST_OPENSEARCH_VERSION', '0')
  }

  test('takes a test URL, and names what it cannot provide', async () => {
    leaveNoSource('')
    vi.stubEnv('CELLSTORE_TEST_DATABASE_URL', 'postgres://given')
    const services = await startServices()
    expect(services).toMatchObject({ postgres: 'postgres://given', missing: [{ service: 'elasticsearch' }] })
    expect(services.notice).toMatch(/DID NOT RUN: search.*\n.*micromamba.*CELLSTORE_TEST_ELASTICSEARCH_URL/)
  })

  test("never takes an application's own URLs", async () => {
    leaveNoSource('')
    vi.stubEnv('DATABASE_URL', 'postgres://production')
    vi.stubEnv('ELASTICSEARCH_URL', 'http://production')
    expect(await startServices()).toMatchObject({ postgres: undefined, elasticsearch: undefined })
  })

  test('fails under CI=true if a service is missing', async () => {
    leaveNoSource('true')
    await expect(startServices()).rejects.toThrow(/CI=true[\s\S]*DID NOT RUN/)
  })
})

const server = await startLocalPostgres().catch((error) => {
  if (!(error instanceof NotInstalledError)) throw error
})

describe.runIf(server)('a local Postgres', () => {
  const url = server?.url ?? ''
  afterAll(() => server?.destroy())

  test('is durable, UTF8 and on loopback only', async () => {
    const names = ['fsync', 'listen_addresses', 'max_connections', 'server_encoding']
    const [settings] = await query(url, `SELECT ${names.map((name) => `current_setting('${name}') AS ${name}`)}`)
    expect(Object.values(settings)).toEqual(['on', '127.0.0.1', '300', 'UTF8'])
  })

  test('keeps its address and data through a crash', async () => {
    await query(url, 'CREATE TABLE kept AS SELECT 7 AS n')
    await server?.crash()
    await expect(query(url, 'TABLE kept')).rejects.toThrow('ECONNREFUSED')
    await server?.restart()
    expect(await query(url, 'TABLE kept')).toEqual([{ n: 7 }])
  })

  test('goes, with its data, when the process that started it is killed', async () => {
    const script = `
      const { startLocalPostgres } = await import(${JSON.stringify(new URL('index.ts', import.meta.url))})
      const { url, folder } = await startLocalPostgres()
      process.send({ url, folder })
      process.on('message', () => {})`
    const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    })
    onTestFinished(() => void owner.kill())
    const [started] = await once(owner, 'message')
    expect(existsSync(started.folder)).toBe(true)
    owner.kill('SIGKILL')
    await expect.poll(() => existsSync(started.folder), { timeout: 30_000 }).toBe(false)
    await expect(query(started.url, 'SELECT 1')).rejects.toThrow('ECONNREFUSED')
  })
})
