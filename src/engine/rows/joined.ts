import type { JoinedTransaction, Session } from '../../postgres/database.js'
import { abortTransaction } from '../../postgres/transaction.js'
import type { EngineContext } from '../context.js'
import type { RowAccess } from './access.js'
import { type Locking, TransactionAccess } from './transaction.js'

/** The caller's transaction cannot be started again, so locks are simply waited for. */
const WAITING: Locking = {
  lock: (session, storage, ids, waitMs) => storage.lock(session, [...new Set(ids)].sort(), waitMs),
}

/** Row operations inside the caller's transaction. Each stays on the session that was current when it was made. */
export function joinTransaction(context: EngineContext, transaction: JoinedTransaction): RowAccess {
  let latest: { session: Session; access: RowAccess } | undefined
  const current = (): RowAccess => {
    const session = transaction.session()
    if (latest?.session !== session) {
      const doom = (): Promise<void> => abortTransaction(session)
      latest = { session, access: new TransactionAccess(context, session, { locking: WAITING, doom }) }
    }
    return latest.access
  }
  return {
    joined: true,
    cachedTable: (name) => current().cachedTable(name),
    loadTable: (name) => current().loadTable(name),
    get: (...args) => current().get(...args),
    write: (...args) => current().write(...args),
    scan: (...args) => current().scan(...args),
    atomically: (work, options) => current().atomically(work, options),
    accept: (work) => current().accept(work),
  }
}
