import pLimit, { type LimitFunction } from 'p-limit'
import pg from 'pg'
import { ClientSession, type SessionSettings } from './client-session.js'
import {
  type Database,
  type JoinedTransaction,
  type Parameter,
  quoteIdentifier,
  type Session,
  type Statement,
  type TextRow,
} from './database.js'
import { translateError } from './errors.js'
import { joinClient } from './joined.js'
import { runTransaction } from './transaction.js'

export interface PoolSettings {
  readonly schema: string
  /** `undefined` to decide by the first connection. */
  readonly prepare: boolean | undefined
  /** How long to wait for a connection, or for a statement's answer. */
  readonly patienceMs: number
  readonly poolSize: number
}

/** Far longer than the store's own transactions pause between two statements. */
const IDLE_TRANSACTION_MS = 10_000

const ignore = (): void => {}

/** Postgres through a `pg` pool: the caller's, or one made from a URL and closed with the store. */
export class PooledDatabase implements Database {
  readonly schema: string
  readonly schemaName: string
  readonly #pool: pg.Pool
  readonly #ownsPool: boolean
  readonly #settings: SessionSettings
  #decided: boolean
  readonly #transactions: LimitFunction
  readonly #longTransactions: LimitFunction

  constructor(target: string | pg.Pool, settings: PoolSettings) {
    this.schemaName = settings.schema
    this.schema = quoteIdentifier(settings.schema)
    this.#settings = { prepare: settings.prepare ?? false, patienceMs: settings.patienceMs }
    this.#decided = settings.prepare !== undefined
    this.#ownsPool = typeof target === 'string'
    this.#pool =
      typeof target === 'string'
        ? new pg.Pool({
            connectionString: target,
            max: settings.poolSize,
            connectionTimeoutMillis: settings.patienceMs,
            keepAlive: true,
            // A connection compiles each table's functions when it first uses them, so it is worth keeping over a lull.
            idleTimeoutMillis: 60_000,
            // Closing a half-open connection waits for an answer that never comes.
            allowExitOnIdle: true,
            fallback_application_name: 'cellstore',
          })
        : target
    // The pool replaces a connection that fails while idle, but an unheard error event would end the process.
    this.#pool.on('error', ignore)
    const connections = this.#pool.options.max ?? settings.poolSize
    this.#transactions = pLimit(Math.max(1, connections - 1))
    this.#longTransactions = pLimit(Math.max(1, connections - 2))
  }

  query(statement: Statement | string, parameters?: readonly Parameter[]): Promise<TextRow[]> {
    return this.#withConnection((session) => session.query(statement, parameters))
  }

  transaction<T>(work: (session: Session) => Promise<T>, idleMs?: number): Promise<T> {
    const run = (): Promise<T> =>
      this.#transactions(() =>
        this.#withConnection((session) => runTransaction(session, work, idleMs ?? IDLE_TRANSACTION_MS)),
      )
    return idleMs === undefined ? run() : this.#longTransactions(run)
  }

  async executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> {
    return this.#pool.query({ text, values, query_timeout: this.#settings.patienceMs } as pg.QueryConfig)
  }

  join(transaction: unknown): JoinedTransaction {
    return joinClient(transaction, this.schema, this.#settings.prepare)
  }

  async close(): Promise<void> {
    if (this.#ownsPool) await this.#pool.end()
    else this.#pool.removeListener('error', ignore)
  }

  async #withConnection<T>(work: (session: Session) => Promise<T>): Promise<T> {
    let session!: ClientSession
    const onError = (error: Error): void => {
      session.lost = error
    }
    const client = await new Promise<pg.PoolClient>((resolve, reject) => {
      // The packet that completes a connection may also end it, so the listener cannot wait for a promise.
      this.#pool.connect((error, client) => {
        if (!client) return reject(translateError(error, false))
        session = new ClientSession(client, this.schema, this.#settings)
        resolve(client.on('error', onError))
      })
    })
    try {
      if (!this.#decided) {
        this.#settings.prepare = await reachesPostgresItself(client, session)
        this.#decided = true
      }
      return await work(session)
    } finally {
      client.removeListener('error', onError)
      client.release(session.lost)
    }
  }
}

/** A pooler may lose prepared statements between calls. It gives itself away by greeting with a process id of its own. */
async function reachesPostgresItself(client: pg.PoolClient, session: Session): Promise<boolean> {
  const [[pid] = []] = await session.query('select pg_backend_pid()')
  return Number(pid) === (client as { processID?: number }).processID
}
