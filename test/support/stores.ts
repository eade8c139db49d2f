import { randomBytes } from 'node:crypto'
import pg from 'pg'
import { afterAll, beforeAll, beforeEach, inject, onTestFinished } from 'vitest'
import { sweepSlice } from '../../src/engine/maintenance/table-sweep.js'
import { type ConnectOptions, connect, type Store, type TableDefinition } from '../../src/index.js'

export const postgres = inject('postgres')

/** The instant of the worked example in R3. */
export const T0 = 1_469_030_400_000
export const DAY = 86_400_000

export type Backend = 'postgres' | 'embedded'
/** Every kind of store that can run here. */
export const backends: Backend[] = postgres ? ['postgres', 'embedded'] : ['embedded']

export function uniqueName(prefix = 't') {
  return `${prefix}_${randomBytes(6).toString('hex')}`
}

/** Runs SQL on a connection of its own. */
export async function sql(text: string, values?: unknown[]) {
  const client = new pg.Client(postgres)
  await client.connect()
  try {
    return (await client.query(text, values)).rows
  } finally {
    await client.end()
  }
}

/** Whether the server is a Citus coordinator. Every store on it is then distributed. */
export const citus = !!postgres && (await sql("select from pg_extension where extname = 'citus'")).length > 0

/** What `connect` needs to reach the server. */
export const server = { postgres, distribute: citus }

export function dropSchemas(schema: string) {
  return sql(`drop schema if exists ${schema}_report, ${schema}_jobs, ${schema} cascade`)
}

/** A store on Postgres (or embedded, without one), closed and removed after the test. Pass `schema` to share one. */
export async function openStore(options: ConnectOptions = {}) {
  const schema = options.schema ?? uniqueName('test')
  const own = !options.schema && postgres && !options.embedded
  if (own) onTestFinished(async () => void (await dropSchemas(schema)))
  const target = options.embedded ? {} : postgres ? server : { embedded: 'memory' }
  const store = await connect({ ...target, jobs: false, ...options, schema })
  onTestFinished(() => store.close())
  return Object.assign(store, { schema })
}

/** One store for a group of tests, whose clock each test finds at {@link T0} and can move by setting `now`. */
export function useStore(backend: Backend, options: ConnectOptions = {}) {
  const fixture = {
    schema: uniqueName('test'),
    now: T0,
    store: undefined as unknown as Store,
    /** Creates the table, and gives its repository. */
    async create<S extends TableDefinition['$shape']>(table: TableDefinition<S>) {
      await fixture.store.sync([table])
      return fixture.store.repository(table)
    },
  }
  beforeAll(async () => {
    const target = backend === 'postgres' ? server : { embedded: 'memory' }
    fixture.store = await connect({
      ...target,
      schema: fixture.schema,
      jobs: false,
      clock: () => fixture.now,
      ...options,
    })
  })
  beforeEach(() => {
    fixture.now = T0
  })
  afterAll(async () => {
    await fixture.store?.close()
    if (backend === 'postgres') await dropSchemas(fixture.schema)
  })
  return fixture
}

export async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = []
  for await (const item of items) all.push(item)
  return all
}

/** The code that a call fails with, or `'ok'`. */
export function codeOf(call: Promise<unknown>) {
  return call.then(
    () => 'ok',
    (error) => error.code ?? error,
  )
}

/** Sweeps one table to the end, and adds up what went. */
export async function sweep(store: Store, table: string) {
  const total = { expiredVersions: 0, surplusVersions: 0, rows: 0 }
  for (;;) {
    const slice = await sweepSlice(store.engine, table)
    for (const name of ['expiredVersions', 'surplusVersions', 'rows'] as const) total[name] += slice[name]
    if (slice.state !== 'more') return total
  }
}
