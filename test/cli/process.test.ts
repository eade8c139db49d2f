import { spawn, spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { openStore, postgres } from '../support/stores.js'
import { NODE_ARGS, spawnCli, useCli, watch } from './support.js'

const { ok, cellstore, file, folder, schema, env } = useCli()
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 50_000, interval: 50 })
/** util-linux's `script` gives a command a real terminal. */
const hasScript = spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout?.includes('util-linux')

test('--help loads no database driver or other heavy library', async () => {
  const log = join(folder, 'imports.log')
  const hooks = file(
    'hooks.mjs',
    `import { appendFileSync } from 'node:fs'
     export function resolve(name, context, next) {
       if (context.parentURL?.includes('/src/') && /^[@\\w][^:]*$/.test(name)) appendFileSync(${JSON.stringify(log)}, name + '\\n')
       return next(name, context)
     }`,
  )
  const register = file(
    'register.mjs',
    `import { register } from 'node:module'\nregister(${JSON.stringify(`file://${hooks}`)})`,
  )
  const args = [...NODE_ARGS.slice(0, 2), '--import', register, NODE_ARGS[2], '--help']
  const { code, stdout } = await watch(spawn(process.execPath, args)).done
  expect([code, stdout]).toEqual([0, expect.stringContaining('Usage: cellstore')])
  const imported = readFileSync(log, 'utf8').trim().split('\n')
  expect(
    [...new Set(imported)].filter((name) => !/^(get-east-asian-width|strip-ansi|emoji-regex)$/.test(name)).sort(),
  ).toEqual(['commander', 'string-width'])
})

test('without DATABASE_URL it uses a store in the current folder, and says so', async () => {
  const created = await spawnCli('create -t kept --pk [{"c":"id","t":"integer"}]', {}, folder).done
  expect(created).toMatchObject({ code: 0, stderr: expect.stringMatching(/embedded store in .*\.cellstore\.\n$/) })
  expect(existsSync(join(folder, '.cellstore/postgres'))).toBe(true)
})

describe.skipIf(!postgres)('as a process', () => {
  test('worker ends by itself on SIGTERM, with code 0 and logs in JSON', async () => {
    const { child, output, done } = spawnCli('worker --port 0', env)
    await eventually(() => expect(output.stdout).toMatch(/http:\/\/127\.0\.0\.1:\d+\/healthz/))
    child.kill('SIGTERM')
    const { code, stderr } = await done
    expect(code).toBe(0)
    expect(
      stderr
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([{ level: 'info', signal: 'SIGTERM' }, { msg: 'The worker has stopped.' }])
  })

  test('scan ends quietly when its reader goes, as with | head', async () => {
    const store = await openStore({ schema })
    await store.sync([defineTable('long', { key: { id: col.integer() } })])
    await store.table('long').putRows(Array.from({ length: 2000 }, (_, id) => ({ id, text: 'x'.repeat(500) })))
    const { child, done } = spawnCli('scan -t long --json', env)
    child.stdout?.once('data', () => child.stdout?.destroy())
    expect(await done).toMatchObject({ code: 0, stderr: '' })
  })

  test.skipIf(!hasScript)('on a real terminal, Ctrl-C at the question changes nothing, and y goes ahead', async () => {
    await ok('create -t asked --pk [{"c":"id","t":"integer"}]')
    const answer = async (keys: string) => {
      const line = ['exec', process.execPath, ...NODE_ARGS, 'drop', '-t', 'asked'].map((word) => `'${word}'`).join(' ')
      const { child, output, done } = watch(
        spawn('script', ['-qec', line, '/dev/null'], { env: { PATH: process.env.PATH, ...env } }),
      )
      await eventually(() => expect(output.stdout).toContain('Go ahead? [y/N]'))
      child.stdin?.write(keys)
      return [(await done).code, (await cellstore('desc -t asked')).code]
    }
    expect(await answer('\x03')).toEqual([130, 0])
    expect(await answer('y\r')).toEqual([0, 3])
  })
})
