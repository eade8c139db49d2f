import type pg from 'pg'
import { MAX_TIMEOUT_MS } from '../model/call.js'
import { fail } from '../model/errors.js'
import { type Parameter, type Session, type Statement, type TextRow, toStatement } from './database.js'
import { endsConnection, translateError } from './errors.js'

export interface SessionSettings {
  prepare: boolean
  /** How long to wait for a statement's answer; 0 for as long as it takes. */
  readonly patienceMs: number
  /** Asked when a statement's turn on the connection comes. If it gives an error, the statement is not sent. */
  readonly veto?: () => Error | undefined
}

type Connection = pg.Connection & { readonly parsedStatements: Record<string, string> }

/**
 * A `pg` query that leaves its rows as text. Unlike `pg`'s own it asks for no row description, which on a one-row
 * read is a sixth of the cost.
 */
class TextQuery implements pg.Submittable {
  readonly text: string
  readonly name: string | undefined
  callback: (error: Error | undefined, rows: TextRow[]) => void
  readonly #values: readonly Parameter[]
  readonly #rows: TextRow[] = []
  readonly #onRow: Statement['onRow']
  /** What `onRow` threw. The connection is sound, and must be read to the end. */
  failure: unknown
  veto: SessionSettings['veto']

  constructor(
    text: string,
    name: string | undefined,
    values: readonly Parameter[],
    onRow: Statement['onRow'],
    callback: TextQuery['callback'],
  ) {
    this.text = text
    this.name = name
    this.callback = callback
    this.#values = values
    this.#onRow = onRow
  }

  submit(connection: pg.Connection): Error | undefined {
    const refusal = this.veto?.()
    if (!refusal) this.#send(connection)
    return refusal
  }

  #send(connection: pg.Connection): void {
    const { text, name = '' } = this
    if (this.#values.length === 0) {
      connection.query(text)
      return
    }
    connection.stream.cork()
    if (!(connection as Connection).parsedStatements[name]) connection.parse({ text, name, types: [] }, true)
    connection.bind(
      { statement: name, values: this.#values.map((value) => (value === null ? null : `${value}`)) },
      true,
    )
    connection.execute({}, true)
    connection.sync()
    connection.stream.uncork()
  }

  handleDataRow({ fields }: { fields: TextRow }): void {
    try {
      if (this.#onRow) this.#onRow(fields)
      else this.#rows.push(fields)
    } catch (error) {
      this.failure ??= error
    }
  }

  /** `pg` calls nothing more after this. */
  handleError(error: Error): void {
    this.callback(error, [])
  }

  handleReadyForQuery(): void {
    this.callback(undefined, this.#rows.splice(0))
  }

  handleRowDescription(): void {}
  handleCommandComplete(): void {}
  handleEmptyQuery(): void {}
}

function giveUp(query: TextQuery): void {
  query.handleError(new Error('it did not answer in time'))
}

/** `pg-native` and pipeline mode take only `pg`'s own queries. */
function takesTextQueries(client: object): boolean {
  const { pipeline, native } = client as { pipeline?: boolean; native?: object }
  return !pipeline && !native
}

/** One `pg` connection. */
export class ClientSession implements Session {
  readonly schema: string
  /** Set once the connection can no longer be trusted. */
  lost: Error | undefined
  readonly #client: pg.ClientBase
  readonly #settings: SessionSettings

  constructor(client: pg.ClientBase, schema: string, settings: SessionSettings) {
    this.#client = client
    this.schema = schema
    this.#settings = settings
  }

  query(statement: Statement | string, values: readonly Parameter[] = []): Promise<TextRow[]> {
    const { text, name, onRow, commits = false, patienceMs = this.#settings.patienceMs } = toStatement(statement)
    return new Promise((resolve, reject) => {
      if (this.lost) throw translateError(this.lost, false)
      if (!takesTextQueries(this.#client)) {
        fail(
          'INVALID_CONFIG',
          "cellstore cannot use pg-native or pg's pipeline mode. Give it a URL, or a plain pg.Pool.",
        )
      }
      const done = (error: Error | undefined, rows: TextRow[]): void => {
        clearTimeout(timer)
        if (error && endsConnection(error)) this.lost = error
        if (error) reject(translateError(error, commits))
        else if (query.failure) reject(query.failure)
        else resolve(rows)
      }
      const prepared = this.#settings.prepare ? name : undefined
      const query = new TextQuery(text, prepared, values, onRow, done)
      query.veto = this.#settings.veto
      // Not `pg`'s own `query_timeout`: V8 allocates its wrapper as long-lived, and every result would follow it into
      // the old generation, which costs a quarter of a read's time.
      const timer = patienceMs > 0 ? setTimeout(giveUp, Math.min(patienceMs, MAX_TIMEOUT_MS), query) : undefined
      this.#client.query(query)
    })
  }
}
