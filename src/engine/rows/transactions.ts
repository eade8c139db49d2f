import type { CallOptions } from '../../model/call.js'
import { hasCode } from '../../model/errors.js'
import type { Session } from '../../postgres/database.js'
import { hasSqlState, SQL_STATE } from '../../postgres/errors.js'
import type { RowStorage } from '../../postgres/rows/storage.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import type { RowAccess } from './access.js'
import { type Locking, TransactionAccess } from './transaction.js'

/** How long to wait for a row out of order. Past that it may be a deadlock, which Postgres takes a second to find. */
const OUT_OF_ORDER_WAIT_MS = 10

/** Postgres ends a transaction that was abandoned only after its caller has been told of the timeout. */
const IDLE_MARGIN_MS = 1000

export interface TransactionOptions extends CallOptions {
  /** Lets the transaction write to the partition that this token has locked. */
  readonly lockToken?: string | undefined
}

/**
 * Locks rows so that transactions cannot deadlock: one waits long only for a row that sorts after all that it holds.
 * If it cannot soon have any other, it starts again, and first takes every row that it has met, in order.
 */
class OrderedLocking implements Locking {
  /** Whether a lock out of order was given up. */
  yielded = false
  readonly #met = new Map<string, Set<string>>()
  readonly #held = new Set<string>()
  #highest = ''

  async lock(session: Session, storage: RowStorage, ids: readonly string[], waitMs: number): Promise<void> {
    const { name } = storage.table
    const wanted = [...new Set(ids)].filter((id) => !this.#held.has(`${name} ${id}`)).sort()
    if (wanted.length === 0) return
    const met = this.#met.get(name) ?? new Set()
    this.#met.set(name, met)
    for (const id of wanted) met.add(id)
    const inOrder = `${name} ${wanted[0]}` > this.#highest
    try {
      await storage.lock(session, wanted, inOrder ? waitMs : OUT_OF_ORDER_WAIT_MS)
    } catch (error) {
      // Calls that were queued behind fail with this same error, and must not take it back.
      this.yielded ||= !inOrder && hasCode(error, 'TRANSACTION_CONFLICT')
      throw error
    }
    for (const id of wanted) this.#held.add(`${name} ${id}`)
    const last = `${name} ${wanted.at(-1)}`
    if (last > this.#highest) this.#highest = last
  }

  /** Starts an attempt, by locking the rows that earlier ones met. */
  async restart({ catalog }: EngineContext, session: Session, waitMs: number): Promise<void> {
    this.yielded = false
    this.#held.clear()
    this.#highest = ''
    for (const name of [...this.#met.keys()].sort()) {
      await catalog.withTable(name, session, (storage) =>
        this.lock(session, storage, [...(this.#met.get(name) ?? [])], waitMs),
      )
    }
  }
}

/** Runs `work` in a transaction of the store's own, and again from the start if it had to give way to another. */
export function runOwnTransaction<T>(
  context: EngineContext,
  work: (access: RowAccess, session: Session) => Promise<T>,
  options?: TransactionOptions,
): Promise<T> {
  const locking = new OrderedLocking()
  return runCall(options, context.timeoutMs, async (call, outcome) => {
    for (;;) {
      try {
        return await context.database.transaction(async (session) => {
          if (call.settled) return outcome
          await locking.restart(context, session, call.remainingMs)
          let doomed: { error: unknown } | undefined
          const doom = (error: unknown): void => {
            doomed ??= { error }
          }
          const access = new TransactionAccess(context, session, { locking, lockToken: options?.lockToken, doom })
          const finished = async (): Promise<T> => {
            const result = await work(access, session)
            await access.end(false)
            return result
          }
          // The race ends the transaction when its time is up, even if `work` never returns.
          const result = await Promise.race([finished(), outcome]).finally(() => access.end(true))
          if (doomed) throw doomed.error
          if (call.settled) return outcome
          call.beginCommit()
          return result
        }, call.remainingMs + IDLE_MARGIN_MS)
      } catch (error) {
        if (hasCode(error, 'OUTCOME_UNKNOWN')) throw error
        call.cancelCommit()
        if (call.settled || !(locking.yielded || hasSqlState(error, SQL_STATE.deadlock))) throw error
      }
    }
  })
}
