import { CellstoreError } from '../model/errors.js'
import { type Session, toStatement } from './database.js'

/** Runs `work` between BEGIN and COMMIT, on a connection that nothing else is using. */
export async function runTransaction<T>(connection: Session, work: (session: Session) => Promise<T>): Promise<T> {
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

  await connection.query('begin isolation level read committed')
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

/** Leaves the session's transaction able only to roll back. */
export async function abortTransaction(session: Session): Promise<void> {
  await session.query("do $$ begin raise 'an atomic cellstore batch failed'; end $$").catch(() => {})
}
