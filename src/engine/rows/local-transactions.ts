import { randomUUID } from 'node:crypto'
import { applyChange } from '../../model/apply.js'
import { type Change, checkChange, loadForChanges, type WriteResult } from '../../model/change.js'
import type { RowDraft } from '../../model/draft.js'
import { CellstoreError, fail, type RowResult } from '../../model/errors.js'
import { type Key, type KeyValue, keyId, keyValueFromText, keyValueToText, type SortColumn } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import type { Cell, ReadQuery, Row } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import type { Session } from '../../postgres/database.js'
import { claimLock, findLock, lockPartition, releaseLock } from '../../postgres/local-transactions/locks.js'
import { readStaged, type StagedChange, stageChanges, stagedBytes } from '../../postgres/local-transactions/staging.js'
import { runCall } from '../call.js'
import type { Engine } from '../engine.js'
import { refTo, type ScanPage, type ScanRequest, type TableRef } from './access.js'
import { notWritten, writeEach } from './bulk.js'
import { draftRows, overlayPage, readStagedRows } from './local-transactions-view.js'
import { runOwnTransaction } from './transactions.js'

/** Tablestore's limits on one local transaction. */
const LIFETIME_MS = 60_000
const MAX_BYTES = 4 * 1024 * 1024

/** Locks one partition for a minute, and returns the token that opens the transaction from any process. */
export async function startLocalTransaction(
  { admin, database }: Engine,
  ref: TableRef,
  partition: KeyValue,
): Promise<string> {
  const token = randomUUID()
  const place = { tableName: ref.name, partition: keyValueToText(partition) }
  // Clients keep retrying a held partition, and each try at the fence would hold up the whole table.
  if (await findLock(database, place)) held()
  // The fence waits out the writes in flight, so the transaction's first read sees all that precede it.
  await admin.fenced(ref.name, undefined, async (session, table) => {
    checkSameKey(table, ref.keyShape)
    if (!(await lockPartition(session, { ...place, token, tableId: table.id }, LIFETIME_MS))) held()
  })
  return token
}

/**
 * A transaction on one partition that holds no connection between calls. Its writes are carried out at once on
 * copies of the rows, which fixes their versions, and are staged in the catalog until it commits.
 */
export class LocalTransaction {
  readonly table: Table
  readonly partition: KeyValue
  readonly #engine: Engine
  readonly #token: string

  private constructor(engine: Engine, token: string, table: Table, partition: string) {
    this.#engine = engine
    this.#token = token
    this.table = table
    this.partition = keyValueFromText((table.key[0] as SortColumn).type, partition) as KeyValue
  }

  static async open(engine: Engine, token: string): Promise<LocalTransaction> {
    const lock = (await findLock(engine.database, token)) ?? ended()
    const { table } = await engine.catalog.current(lock.tableName)
    return table.id === lock.tableId ? new LocalTransaction(engine, token, table, lock.partition) : ended()
  }

  async get(ref: TableRef, key: Key, query: ReadQuery): Promise<Row | undefined> {
    const { database, rows } = this.#engine
    const staged = await readStaged(database, this.#token, this.table.key, [key])
    const row = await (staged.length === 0
      ? rows.get(ref, key, query)
      : readStagedRows(this.#engine, ref, staged, query).then(([first]) => first))
    return this.#confirmed(row)
  }

  async scan(ref: TableRef, request: ScanRequest): Promise<ScanPage> {
    const staged = await readStaged(this.#engine.database, this.#token, this.table.key)
    const page = await this.#engine.rows.scan(ref, request)
    return this.#confirmed(await overlayPage(this.#engine, ref, request, page, staged))
  }

  /** Stages changes to rows of the partition, each on its own or, if `atomic`, all or none. */
  write(changes: readonly Change[], atomic = false): Promise<RowResult<WriteResult>[]> {
    return this.#claimed(async (session) => {
      const keys = changes.map(({ key }) => key)
      const earlier = await readStaged(session, this.#token, this.table.key, keys)
      const { table, now, drafts } = await draftRows(this.#engine, session, refTo(this.table), keys, earlier, (of) =>
        loadForChanges([...earlier, ...changes], of),
      )
      const staged: StagedChange[] = []
      let bytesSoFar = await stagedBytes(session, this.#token)
      const results = changes.map((change): RowResult<WriteResult> => {
        try {
          // A key can be empty, and each change must raise the count.
          const bytes = Math.max(1, checkChange(change))
          checkStageable(change, bytesSoFar + bytes)
          const applied = applyChange(drafts.get(keyId(change.key)) as RowDraft, change, table, now)
          const chosen = change.cells.flatMap((cell, at) =>
            cell.kind === 'set' && cell.version !== undefined ? [at] : [],
          )
          bytesSoFar += bytes
          if (applied) staged.push({ applied, chosen, bytesSoFar })
          const incremented = applied?.cells.filter((_, at) => change.cells[at]?.kind === 'increment') ?? []
          return { ok: true, value: { key: change.key, incremented: incremented as Cell[] } }
        } catch (error) {
          if (error instanceof CellstoreError) return { ok: false, error }
          throw error
        }
      })
      if (atomic && results.some(({ ok }) => !ok))
        return results.map((result) => (result.ok ? { ok: false, error: notWritten() } : result))
      await stageChanges(session, this.#token, staged)
      return results
    })
  }

  /** Applies every staged change, or none. */
  commit(): Promise<void> {
    const lockToken = this.#token
    const ref = refTo(this.table)
    return runOwnTransaction(
      this.#engine,
      async (access, session) => {
        await this.#claim(session)
        const staged = await readStaged(session, lockToken, this.table.key)
        const results = await writeEach(
          access,
          staged.map((change) => ({ ref, change })),
        )
        for (const result of results) if (!result.ok) throw result.error
        // Last, because only a lock that is still alive proves that nobody else has written meanwhile.
        if (!(await releaseLock(session, lockToken))) ended()
      },
      { lockToken },
    )
  }

  async abort(): Promise<void> {
    await this.#claimed((session) => releaseLock(session, this.#token))
  }

  #claimed<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const { database, timeoutMs } = this.#engine
    return runCall(undefined, timeoutMs, (call, outcome) =>
      database.transaction(async (session) => {
        await this.#claim(session)
        const result = await work(session)
        if (call.settled) return outcome
        call.beginCommit()
        return result
      }),
    )
  }

  async #claim(session: Session): Promise<void> {
    if (await claimLock(session, this.#token)) return
    if (!(await findLock(session, this.#token))) ended()
    fail('TRANSACTION_CONFLICT', 'The local transaction is serving another call. Make one at a time.', {
      name: 'localTransactionCalls',
    })
  }

  /** A read stands only if the transaction outlived it. */
  async #confirmed<T>(result: T): Promise<T> {
    return (await findLock(this.#engine.database, this.#token)) ? result : ended()
  }
}

function checkStageable({ allocatesKey }: Change, bytes: number): void {
  if (allocatesKey) fail('UNSUPPORTED', 'A local transaction cannot allocate an auto-increment key. Write outside it.')
  if (bytes > MAX_BYTES) {
    fail('LIMIT_EXCEEDED', `A local transaction may write ${MAX_BYTES} bytes. Commit it, and start another.`, {
      name: 'localTransactionBytes',
    })
  }
}

function held(): never {
  return fail('PARTITION_LOCKED', 'Another local transaction holds this partition. Try again when it ends.')
}

function ended(): never {
  return fail('TRANSACTION_CLOSED', 'The local transaction has ended or timed out. Start another.')
}
