// Checks the package as its users get it: from `npm pack` of the work tree, and from a git URL of the last commit.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import pg from 'pg'
import { type Services, startServices } from '../services/index.js'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const EXAMPLE_TIMEOUT_MS = 120_000

function run(cwd: string, program: string, ...args: string[]): void {
  console.log(`\n$ ${program} ${args.join(' ')}`)
  execFileSync(program, args, { cwd, stdio: 'inherit' })
}

function tool(name: string): string {
  return join(ROOT, 'node_modules/.bin', name)
}

/** Makes a project that depends on `source`, and compiles the example in it as ESM and as CommonJS. */
function buildConsumer(folder: string, source: string): void {
  mkdirSync(folder)
  const compilerOptions = { module: 'nodenext', target: 'es2022', strict: true, skipLibCheck: true, types: ['node'] }
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name: 'consumer', private: true }))
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
  for (const file of ['example.mts', 'example.cts']) {
    copyFileSync(join(ROOT, 'test/package/consumer/example.ts'), join(folder, file))
  }
  run(folder, 'npm', 'install', '--engine-strict', '--no-audit', '--no-fund', source, '@types/node@20')
  run(folder, tool('tsc'))
}

async function runExample(file: string, { postgres, elasticsearch }: Partial<Services>): Promise<void> {
  console.log(`\n$ node ${file} (${postgres ? 'Postgres' : 'embedded'}, ${elasticsearch ? 'with' : 'without'} search)`)
  const schema = `package_${randomBytes(6).toString('hex')}`
  const options = { ...(postgres ? { postgres } : { embedded: 'memory' }), elasticsearch, schema }
  try {
    // The timeout catches a `close()` that leaves the process running; the last line, a promise that never settles.
    const output = execFileSync(process.execPath, [file], {
      env: { ...process.env, CONNECT_OPTIONS: JSON.stringify(options) },
      encoding: 'utf8',
      timeout: EXAMPLE_TIMEOUT_MS,
    })
    assert.match(output, /The example finished\.\n$/)
  } finally {
    if (postgres) await dropSchemas(postgres, schema)
  }
}

/** Runs the installed command on a file of definitions, which imports the same installed package. */
async function runCommand(folder: string, { postgres }: Partial<Services>): Promise<void> {
  const schema = `package_${randomBytes(6).toString('hex')}`
  const env = { PATH: process.env.PATH, DATABASE_URL: postgres, CELLSTORE_SCHEMA: schema }
  const cellstore = (line: string): string => {
    console.log(`\n$ cellstore ${line}`)
    const options = { cwd: folder, env, encoding: 'utf8', timeout: EXAMPLE_TIMEOUT_MS } as const
    return execFileSync(join(folder, 'node_modules/.bin/cellstore'), line.split(' '), options)
  }
  writeFileSync(
    join(folder, 'tables.ts'),
    `import { col, defineTable, type TableDefinition } from 'cellstore'
     export const mytable: TableDefinition = defineTable('mytable', { key: { id: col.integer() }, maxVersions: 3 })`,
  )
  try {
    assert.match(cellstore('--version'), /^\d+\.\d+\.\d+/)
    assert.match(cellstore('apply tables.ts'), /Applied 1 change/)
    assert.match(cellstore('alter -t mytable --ttl 86400 --version 1'), /^TTL +1 day$/m)
  } finally {
    if (postgres) await dropSchemas(postgres, schema)
  }
  // Commands import their actions late, so a library that only the checkout has would otherwise go unnoticed.
  const actions = join(folder, 'node_modules/cellstore/dist/src/cli/actions')
  for (const file of readdirSync(actions).filter((name) => name.endsWith('.js')))
    await import(pathToFileURL(join(actions, file)).href)
}

/** Drops a store's schema, and any that it made beside it. */
async function dropSchemas(connectionString: string, prefix: string): Promise<void> {
  const client = new pg.Client({ connectionString })
  await client.connect()
  const { rows } = await client.query('SELECT nspname FROM pg_namespace WHERE starts_with(nspname, $1)', [prefix])
  for (const { nspname } of rows) await client.query(`DROP SCHEMA ${pg.escapeIdentifier(nspname)} CASCADE`)
  await client.end()
}

const services = await startServices()
const work = mkdtempSync(join(tmpdir(), 'cellstore-package-'))
try {
  run(ROOT, 'npm', 'pack', '--loglevel=warn', '--pack-destination', work)
  const tarball = join(work, ...readdirSync(work))
  run(ROOT, tool('publint'), 'run', tarball, '--strict')
  // `require` is covered below: it loads the ES module itself, which attw does not model.
  run(ROOT, tool('attw'), tarball, '--profile', 'esm-only')

  for (const [name, source] of Object.entries({ tarball, git: `git+${pathToFileURL(ROOT)}` })) {
    const folder = join(work, name)
    buildConsumer(folder, source)
    await runExample(join(folder, 'example.mjs'), services)
    await runExample(join(folder, 'example.cjs'), services)
    await runCommand(folder, services)
  }
  await runExample(join(work, 'tarball/example.cjs'), {})
  console.log('\nThe package installs, type-checks and runs.')
} finally {
  rmSync(work, { recursive: true, force: true })
  await services.stop()
}
if (services.notice) console.error(services.notice)
