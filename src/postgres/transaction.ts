import { MAX_TIMEOUT_MS } from '../model/call.js'
import { CellstoreError } from '../model/errors.js'
import { type Session, toStatement } from './database.js'

const BEGIN = 'begin isolation level read committed'
const IDLE_TIMEOUT = "'idle_in_transaction_session_timeout'"

/**
 * Runs `work` between BEGIN and COMMIT, on a connection that nothing else is using.
 * @param idleMs After this long with no statement, Postgres ends the transaction. Nothing else would free the locks
 * of a process that is frozen, or whose connection is half-open.
 */
export async function runTransaction<T>(
  connection: Session,
  work: (session: Session) => Promise<T>,
  idleMs?: number,
): Promise<T> {
  let refusal: unknown
  const session: Session = {
    schema: connection.schema,
    async query(statement, parameters) {
      if (refusal) throw refusal
      try {
        return await connection.query({ ...toStatement(statement), commits: false }, parameters)
      } catch (error) {
        // Postgres has aborted the transaction, and would answer COMMIT with a silent rollback.
        refusal ??= error
        throw error
      }
    },
  }
  const end = (): unknown => {
    const failure = refusal
    refusal = new CellstoreError('TRANSACTION_CLOSED', 'The transaction has ended. Await every call inside it.')
    return failure
  }

  await connection.query(idleMs ? `${BEGIN}; ${limitIdleTime(idleMs)}` : BEGIN)
  let result: T
  try {
    result = await work(session)
    const failure = end()
    if (failure) throw failure
  } catch (error) {
    end()
    // If this fails too, the connection is dropped, which rolls back just the same.
    await connection.query('rollback').catch(() => {})
    throw error
  }
  await connection.query({ text: 'commit', commits: true })
  return result
}

/** A shorter limit that is set on the server stays in force. */
function limitIdleTime(idleMs: number): string {
  const set = `nullif(date_part('epoch', current_setting(${IDLE_TIMEOUT})::interval) * 1000, 0)::integer`
  return `select set_config(${IDLE_TIMEOUT}, least(${set}, ${Math.min(idleMs, MAX_TIMEOUT_MS)})::text, true)`
}

/** Leaves the session's transaction able only to roll back. */
export async function abortTransaction(session: Session): Promise<void> {
  await session.query("do $$ begin raise 'an atomic cellstore batch failed'; end $$").catch(() => {})
}
