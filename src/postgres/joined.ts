import type { EventEmitter } from 'node:events'
import type pg from 'pg'
import { isRecord } from '../model/arguments.js'
import { CellstoreError, fail } from '../model/errors.js'
import { ClientSession } from './client-session.js'
import { type JoinedTransaction, type Session, toStatement } from './database.js'
import { hasSqlState, SQL_STATE } from './errors.js'

/** What a connection has seen so far. A rollback to a savepoint counts as a rollback, and not as an end. */
interface Tally {
  ends: number
  rollbacks: number
}

const tallies = new WeakMap<EventEmitter, Tally>()

/**
 * Joins the caller's transaction. One call takes several statements, and the caller may roll back between them, as
 * when another call in a `Promise.all` fails. The rest would then commit by themselves, so they are never sent.
 */
export function joinClient(transaction: unknown, schema: string, prepare: boolean): JoinedTransaction {
  const client = isRecord(transaction) && isRecord(transaction.session) ? transaction.session.client : transaction
  if (!isRecord(client) || typeof client.query !== 'function' || 'totalCount' in client) return refuse()
  const tally = client.connection ? tallyOf(client.connection as EventEmitter) : { ends: 0, rollbacks: 0 }
  const { ends } = tally
  let current: { rollbacks: number; session: Session } | undefined
  return {
    session() {
      const { rollbacks } = tally
      if (current?.rollbacks === rollbacks) return current.session
      const veto = (): CellstoreError | undefined =>
        tally.ends === ends && tally.rollbacks === rollbacks ? undefined : transactionEnded()
      // The connection is the caller's: we neither time it out nor commit on it.
      const session = new ClientSession(client as unknown as pg.ClientBase, schema, { prepare, patienceMs: 0, veto })
      current = { rollbacks, session: insideTransaction(session) }
      return current.session
    },
  }
}

function insideTransaction(session: Session): Session {
  let checked: Promise<unknown> | undefined
  return {
    schema: session.schema,
    async query(statement, parameters) {
      // Outside a transaction each statement would commit by itself, and only a savepoint says so.
      checked ??= session.query('savepoint cellstore_join; release cellstore_join').catch((error) => {
        throw hasSqlState(error, SQL_STATE.noTransaction) ? refuse() : error
      })
      await checked
      return session.query({ ...toStatement(statement), commits: false, patienceMs: 0 }, parameters)
    },
  }
}

function tallyOf(connection: EventEmitter): Tally {
  const known = tallies.get(connection)
  if (known) return known
  const tally = { ends: 0, rollbacks: 0 }
  tallies.set(connection, tally)
  connection.on('commandComplete', ({ text }: { text: string }) => {
    if (text === 'COMMIT') tally.ends++
    else if (text === 'ROLLBACK') tally.rollbacks++
  })
  // Ahead of the client's own listener, which sends the next statement in its queue.
  connection.prependListener('readyForQuery', ({ status }: { status: string }) => {
    if (status === 'I') tally.ends++
  })
  return tally
}

function transactionEnded(): CellstoreError {
  return new CellstoreError(
    'TRANSACTION_CLOSED',
    'Your transaction ended or rolled back before this call was done. Await every call inside it, and call within() anew for each transaction.',
  )
}

function refuse(): never {
  return fail(
    'INVALID_ARGUMENT',
    "That is not an open transaction. Pass the `pg` client on which you ran BEGIN, or the `tx` of Drizzle's db.transaction().",
  )
}
