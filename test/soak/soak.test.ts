import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { elasticsearch } from '../support/search.js'
import { postgres } from '../support/stores.js'
import { PLANTS } from './plants.js'

test.skipIf(!postgres || !elasticsearch)('a short soak finds no violation', { timeout: 600_000 }, async () => {
  // A Postgres that was named is the one to test, and is not crashed. Otherwise the soak starts its own if it can.
  const named = process.env.CELLSTORE_TEST_DATABASE_URL ? 'postgres' : 'fallback-postgres'
  const args = ['faults', '--short', `--${named}=${postgres}`, `--elasticsearch=${elasticsearch}`]
  const soak = spawn(process.execPath, ['--import=tsx', 'bench/compiled.ts', 'test/soak/run.ts', ...args])
  onTestFinished(() => void soak.kill())
  let output = ''
  for (const stream of [soak.stdout, soak.stderr]) {
    stream.on('data', (text) => {
      output += text
    })
  }
  const [code] = await once(soak, 'close')
  expect(code, output).toBe(0)
  expect(output).toContain('| Violations | 0 |')
})

test.for(PLANTS)('it can still be planted that: $name', ({ file, find }) => {
  expect(readFileSync(`src/${file}.ts`, 'utf8')).toContain(find)
})
