// What a developer or an operator waits for: loading, connecting, type-checking, a command, a page of the console.
import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import pg from 'pg'
import { serveConsole } from '../../src/console/index.js'
import { connect } from '../../src/index.js'
import { type Bench, describeRates, timed } from '../harness.js'
import { load, ordersTable } from '../orders.js'

const run = promisify(execFile)
const compiled = (path: string): string => fileURLToPath(new URL(`../../src/${path}`, import.meta.url))
const DEFINITIONS = 100

export default async function startup(bench: Bench): Promise<void> {
  const { postgres } = bench.settings
  const report = async (name: string, works: Record<string, () => PromiseLike<unknown>>): Promise<void> => {
    if (!bench.wants(name)) return
    const times = await bench.compare(works, (work) => timed(work))
    const [ours, theirs] = Object.values(times) as [number, number]
    bench.report({ name, detail: describeRates(times, ' ms'), ratio: ours / theirs })
  }
  const node = (code: string) => () => run(process.execPath, ['--input-type=module', '-e', code])
  const drizzle = node("import 'drizzle-orm/node-postgres'; import 'drizzle-orm/pg-core'")
  await report('Starting Node and importing, time against Drizzle', {
    cellstore: node(`import ${JSON.stringify(compiled('index.js'))}`),
    Drizzle: drizzle,
  })

  const store = await bench.store()
  const { schema } = store
  const tables = Array.from({ length: DEFINITIONS }, (_, at) => ordersTable(`orders${at}`))
  await store.sync(tables)
  async function bare(): Promise<void> {
    const client = new pg.Client(postgres)
    await client.connect()
    await client.query('select').finally(() => client.end())
  }
  const open = (sync: boolean) => async () => {
    const opened = await connect({ postgres, schema, jobs: false })
    if (sync) await opened.sync(tables)
    await opened.close()
  }
  await report('connect, time against a bare connection', { cellstore: open(false), pg: bare })
  await report(`connect and sync of ${DEFINITIONS} unchanged tables, time against connect`, {
    'with sync': open(true),
    without: open(false),
  })

  const env = { DATABASE_URL: postgres, CELLSTORE_SCHEMA: schema }
  await store.table('orders0').putRow({ shop: 'a', id: 1 })
  await report('cellstore get, time against importing Drizzle', {
    command: () =>
      run(process.execPath, [compiled('cli/main.js'), 'get', '-t', 'orders0', '--pk', '["a", 1]'], { env }),
    Drizzle: drizzle,
  })

  if (bench.wants('Type-checking')) {
    const folder = mkdtempSync(resolve('node_modules/.cache/types-'))
    bench.defer(() => rmSync(folder, { recursive: true }))
    await run('npx', ['tsc', '-p', 'tsconfig.build.json', '--emitDeclarationOnly', '--outDir', folder])
    const check = (name: keyof typeof PROGRAMS): (() => Promise<unknown>) => {
      const { head, table } = PROGRAMS[name]
      const file = join(folder, `${name}.mts`)
      writeFileSync(file, head + Array.from({ length: DEFINITIONS }, (_, at) => table(at)).join(''))
      const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ')
      return () => run(resolve('node_modules/.bin/tsc'), [...flags, file])
    }
    writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
    await report(`Type-checking ${DEFINITIONS} tables, each written and read, time against Drizzle`, {
      cellstore: check('cellstore'),
      Drizzle: check('Drizzle'),
    })
  }

  if (bench.wants('Console')) {
    await load(bench.rows(1_000_000), (batch) => store.repository(tables[1] as (typeof tables)[1]).putRows(batch))
    const server = await serveConsole(store)
    bench.defer(() => server.close())
    const page = (path: string) => async () => {
      const response = await fetch(new URL(path, server.url))
      if (!response.ok) throw new Error(`The console answered ${response.status} for ${path}.`)
      await response.text()
    }
    for (const tab of ['rows', 'retention']) {
      await report(`Console's ${tab} page, time with 1,000,000 rows against one`, {
        many: page(`tables/orders1/${tab}`),
        one: page(`tables/orders0/${tab}`),
      })
    }
  }
}

const columns = (at: number, declare: (name: string) => string): string =>
  Array.from({ length: 10 }, (_, column) => declare(`c${at}_${column}`)).join(', ')

const PROGRAMS = {
  cellstore: {
    head: "import { col, defineTable, type Store } from './src/index.js'\ndeclare const store: Store\n",
    table: (at: number) => `
      const r${at} = store.repository(defineTable('t${at}', { key: { id: col.integer() }, columns: { ${columns(at, (name) => `${name}: col.string()`)} } }))
      await r${at}.putRow({ id: 1, c${at}_0: 'a' })
      await r${at}.updateRow({ id: 1 }, { set: { c${at}_1: 'b' } }, { if: { c${at}_0: 'a' } })
      export const v${at}: string | undefined = (await r${at}.getRow({ id: 1 }))?.c${at}_1`,
  },
  Drizzle: {
    head: `import { eq } from 'drizzle-orm'
      import type { NodePgDatabase } from 'drizzle-orm/node-postgres'
      import { integer, pgTable, text } from 'drizzle-orm/pg-core'
      declare const db: NodePgDatabase\n`,
    table: (at: number) => `
      const t${at} = pgTable('t${at}', { id: integer().primaryKey(), ${columns(at, (name) => `${name}: text()`)} })
      await db.insert(t${at}).values({ id: 1, c${at}_0: 'a' })
      await db.update(t${at}).set({ c${at}_1: 'b' }).where(eq(t${at}.c${at}_0, 'a'))
      export const v${at}: string | null | undefined = (await db.select().from(t${at}).where(eq(t${at}.id, 1)))[0]?.c${at}_1`,
  },
}
