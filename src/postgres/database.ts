import { hash } from 'node:crypto'

/** A result row as Postgres sent it. Nothing is parsed by the driver, so nothing is rounded or depends on its settings. */
export type TextRow = readonly (string | null)[]
export type Parameter = string | number | null

export interface Statement {
  readonly text: string
  /** Set on hot statements, to prepare them once per connection. */
  readonly name?: string
  /** Outside a transaction, losing the connection leaves this statement's outcome unknown. */
  readonly commits?: boolean
  /** How long the connection may stay silent before it is given up; `Infinity` for work as long as the table. */
  readonly patienceMs?: number
  /** Takes each row in place of the result, as it arrives: while Postgres is still producing the next ones. */
  readonly onRow?: (row: TextRow) => void
}

/** Somewhere to run SQL. Every failure is a `CellstoreError`, and none holds a bound value. */
export interface Session {
  /** The store's Postgres schema, quoted for SQL. */
  readonly schema: string
  query(statement: Statement | string, parameters?: readonly Parameter[]): Promise<TextRow[]>
}

export interface JoinedTransaction {
  /** The session for a call made now. It sends nothing more once the caller commits or rolls back, even to a savepoint. */
  session(): Session
}

/** A pool of connections, or the embedded store's single one. No state outlives a transaction. */
export interface Database extends Session {
  /** The store's Postgres schema, as it was given. */
  readonly schemaName: string
  /**
   * Runs `work` on one connection at READ COMMITTED, and commits if it resolves. `work` must use only that session.
   * Fewer transactions than connections run at once, so they can never starve the pool.
   * @param idleMs The longest that `work` may pause between two statements, if that can be more than a few seconds.
   * Such transactions leave a connection to the others, on which they may be waiting.
   */
  transaction<T>(work: (session: Session) => Promise<T>, idleMs?: number): Promise<T>
  /** Joins a transaction that the caller began, with `pg` or with Drizzle's `pg` driver. */
  join(transaction: unknown): JoinedTransaction
  /** What pg-boss needs: rows as parsed objects, and scripts of several statements. */
  executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>
  close(): Promise<void>
}

export function toStatement(statement: Statement | string): Statement {
  return typeof statement === 'string' ? { text: statement } : statement
}

/** A statement that takes as long as its table is large. */
export function unhurried(text: string): Statement {
  return { text, patienceMs: Number.POSITIVE_INFINITY }
}

/** A name that only this text has, so that stores sharing a pool or a pooler never run one another's statement. */
export function statementName(text: string): string {
  return `cellstore_${hash('sha1', text)}`
}

export function quoteIdentifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`
}

export function quoteLiteral(text: string): string {
  return `E'${text.replaceAll('\\', '\\\\').replaceAll("'", "''")}'`
}

/** Postgres's clock, in milliseconds. */
export const NOW_MS = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint"
