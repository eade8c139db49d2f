import { setTimeout as sleep } from 'node:timers/promises'
import type { CallOptions } from '../../model/call.js'
import { fail, hasCode } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import type { Session } from '../../postgres/database.js'
import { isMissingStorage } from '../../postgres/errors.js'
import { raiseFence } from '../../postgres/rows/layout.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import { outlastSearchLeases } from './search-lease.js'

/** The longest that a change to a table holds writers back at a time, while it waits for a long transaction. */
const FENCE_WAIT_MS = 200

/** Runs `work` in a transaction during which no write to the table is in flight. Keep it short: writers wait. */
export function fenced<T>(
  context: EngineContext,
  name: string,
  options: CallOptions | undefined,
  work: (session: Session, table: Table) => Promise<T>,
): Promise<T> {
  const { catalog } = context
  return transact(context, options, async (session) => {
    const seen = await catalog.load(name, session)
    await raiseFence(session, seen, FENCE_WAIT_MS)
    const table = await catalog.load(name, session)
    return table.id === seen.id
      ? work(session, table)
      : fail('TRANSACTION_CONFLICT', 'The table was replaced meanwhile.')
  })
}

/** As {@link fenced}, for a change that searches must obey too once it returns. */
export async function changeFenced<T>(
  context: EngineContext,
  name: string,
  options: CallOptions | undefined,
  work: (session: Session, table: Table) => Promise<T>,
): Promise<T> {
  let searchable = false
  const result = await fenced(context, name, options, (session, table) => {
    searchable = table.searchIndexes.length > 0
    return work(session, table)
  })
  if (searchable) await outlastSearchLeases()
  return result
}

/** Runs a transaction, again and again while it meets locks, until the call's time is up. */
export function transact<T>(
  context: EngineContext,
  options: CallOptions | undefined,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { database, timeoutMs } = context
  return runCall(options, timeoutMs, async (call) => {
    for (let attempt = 0; ; attempt++) {
      try {
        return await database.transaction(async (session) => {
          const result = await work(session)
          if (call.settled) fail('ABORTED', 'The call has ended.')
          call.beginCommit()
          return result
        })
      } catch (error) {
        const deletedMeanwhile = attempt === 0 && isMissingStorage(error)
        if (call.settled || !(hasCode(error, 'TRANSACTION_CONFLICT') || deletedMeanwhile)) throw error
        call.cancelCommit()
        await sleep(FENCE_WAIT_MS * (1 + Math.random()))
      }
    }
  })
}
