import { existsSync, fsyncSync } from 'node:fs'
import { mkdir, open, rename, rm } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { PGlite, protocol } from '@electric-sql/pglite'
import pLimit from 'p-limit'
import { CellstoreError, fail } from '../model/errors.js'
import {
  type Database,
  type Parameter,
  quoteIdentifier,
  type Session,
  type Statement,
  type TextRow,
  toStatement,
} from './database.js'
import { translateError } from './errors.js'
import { runTransaction } from './transaction.js'

/** Where PGlite mounts the folder. */
const PGDATA = '/pglite/data'
/** PGlite has no autovacuum, so it is vacuumed after this many commits. */
const COMMITS_PER_VACUUM = 2000

/** Postgres compiled to WebAssembly, in this process: one connection, so one statement or transaction at a time. */
class EmbeddedDatabase implements Database {
  readonly schema: string
  readonly schemaName: string
  readonly #postgres: PGlite
  readonly #unlock: () => Promise<void>
  readonly #turn = pLimit(1)
  readonly #connection: Session
  readonly #prepared = new Set<string>()
  #commits = 0

  constructor(postgres: PGlite, schema: string, unlock: () => Promise<void>) {
    this.schemaName = schema
    this.schema = quoteIdentifier(schema)
    this.#postgres = postgres
    this.#unlock = unlock
    this.#connection = { schema: this.schema, query: (statement, parameters) => this.#run(statement, parameters) }
  }

  query(statement: Statement | string, parameters?: readonly Parameter[]): Promise<TextRow[]> {
    return this.#turn(() => this.#run(statement, parameters))
  }

  transaction<T>(work: (session: Session) => Promise<T>): Promise<T> {
    return this.#turn(() => runTransaction(this.#connection, work))
  }

  join(): never {
    return fail('UNSUPPORTED', 'The embedded store has no connections of yours to join. Use store.transaction.')
  }

  executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> {
    return this.#turn(async () => {
      if (values?.length) return this.#postgres.query(text, values)
      try {
        return (await this.#postgres.exec(text)).at(-1) ?? { rows: [] }
      } catch (error) {
        // A script that fails after its BEGIN would leave the only connection unusable.
        await this.#postgres.exec('rollback')
        throw error
      }
    })
  }

  async close(): Promise<void> {
    await this.#turn(() => this.#postgres.close())
    await this.#unlock()
  }

  /** Speaks the wire protocol, since `query` has no prepared statements and takes four trips into WebAssembly. */
  async #run(statement: Statement | string, parameters: readonly Parameter[] = []): Promise<TextRow[]> {
    const { text, name, commits, onRow } = toStatement(statement)
    const { serialize } = protocol
    // PGlite runs synchronously; without this, a loop of calls would keep timers and sockets waiting.
    await setImmediate()
    const request =
      parameters.length === 0
        ? [serialize.query(text)]
        : [
            ...(name && this.#prepared.has(name)
              ? []
              : [serialize.close({ type: 'S', name }), serialize.parse({ text, name })]),
            serialize.bind({ statement: name, values: parameters.map((value) => value?.toString() ?? null) }),
            serialize.execute(),
            serialize.sync(),
          ]
    const { messages } = await this.#postgres
      .execProtocol(Buffer.concat(request))
      .catch((error) => Promise.reject(translateError(error, commits === true)))
    if (name) this.#prepared.add(name)
    if (commits && ++this.#commits % COMMITS_PER_VACUUM === 0) this.query('vacuum (analyze)').catch(() => {})
    const rows: TextRow[] = []
    const take = onRow ?? ((row: TextRow) => rows.push(row))
    for (const message of messages)
      if (message.name === 'dataRow') take((message as unknown as { fields: TextRow }).fields)
    return rows
  }
}

/** Opens the store in `location`: a folder, made if need be and locked against other processes, or `'memory'`. */
export async function openEmbedded(location: string, schema: string): Promise<Database> {
  if (location === 'memory') return new EmbeddedDatabase(await PGlite.create(), schema, async () => {})
  const folder = resolve(location)
  let unlock: (() => Promise<void>) | undefined
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 })
    unlock = await lockFolder(folder)
    return new EmbeddedDatabase(await openDurably(join(folder, 'postgres')), schema, unlock)
  } catch (error) {
    await unlock?.()
    if (error instanceof CellstoreError) throw error
    const reason = (error as Error).message
    throw new CellstoreError('INVALID_CONFIG', `The embedded store in ${folder} cannot be opened: ${reason}.`, {
      cause: error,
    })
  }
}

async function openDurably(dataDir: string): Promise<PGlite> {
  if (!existsSync(dataDir)) {
    // Made aside and moved in whole, so that a kill during the first start leaves no half-made database.
    const draft = `${dataDir}.new`
    await rm(draft, { recursive: true, force: true })
    await (await PGlite.create(draft)).close()
    await rename(draft, dataDir)
  }
  // PGlite starts with fsync off (-F), and its file layer ignores fsync calls. Both are undone here.
  const startParams = [...PGlite.defaultStartParams.filter((flag) => flag !== '-F'), '-c', 'wal_sync_method=fsync']
  const postgres = await PGlite.create(dataDir, { startParams })
  const { node } = postgres.Module.FS.lookupPath(PGDATA, {})
  const fileOperations = (node as unknown as { stream_ops: Record<string, unknown> }).stream_ops
  fileOperations.fsync = ({ nfd }: { nfd?: number }): number => {
    if (nfd !== undefined) fsyncSync(nfd)
    return 0
  }
  return postgres
}

/** An operating-system lock, so it is gone the moment its process is, however that ends. */
async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const { tryLock } = await import('fs-native-extensions')
  const file = await open(join(folder, 'lock'), 'a')
  if (tryLock(file.fd)) return () => file.close()
  await file.close()
  return fail(
    'STORE_LOCKED',
    `The embedded store in ${folder} is open elsewhere. Close it there, or share a Postgres server.`,
  )
}
