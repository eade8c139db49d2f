import type { ClockSample } from '../../model/clock.js'
import { fail } from '../../model/errors.js'
import {
  describeKey,
  type Key,
  type KeyValue,
  keyFromTexts,
  keyId,
  keyValueToText,
  type SortColumn,
} from '../../model/keys.js'
import type { Range } from '../../model/range.js'
import type { Load, StoredRow } from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import { compareValues } from '../../model/values.js'
import { type Parameter, type Session, type Statement, statementName, type TextRow } from '../database.js'
import { decodeRow, rowText } from './format.js'
import { fromText, StorageNames } from './names.js'
import { rangeQuery } from './range-query.js'
import { headerText } from './read-function.js'
import { encodeBatch, type RowWrite, type WriteSettings } from './write-batch.js'

/** What a statement saw. The rows mean something only if `revision` is still the table's. */
export interface Snapshot<Rows> extends ClockSample {
  readonly revision: number
  readonly rows: Rows
}

export interface WriteOutcome extends ClockSample {
  /** Unless `written`, nothing was: the table's entry has changed, the time was off, or partitions are locked. */
  readonly status: 'written' | 'stale' | 'clock' | 'locked'
  /** The ids of the rows that were not as expected, or that lie in a locked partition. */
  readonly lost: ReadonlySet<string>
}

const NONE_LOST: ReadonlySet<string> = new Set()
/** Past a lock wait, how long Postgres may take to say that the wait timed out. */
const ANSWER_MS = 5000

/** A scan keeps no more heads than this. Its callers size the next page by what they got. */
const SCAN_BYTES = 16 * 1024 * 1024

/** The statements that read and write one table's rows, compiled once. */
export class RowStorage {
  readonly table: Table
  readonly names: StorageNames
  /** The table's key, as `describeKey` spells it. */
  readonly keyShape: string
  readonly #readOne: Statement
  readonly #read: Statement
  readonly #write: Statement

  constructor(schema: string, table: Table) {
    const names = new StorageNames(schema, table)
    const prepared = (text: string): Statement => ({ text, name: statementName(text) })
    const key = table.key.map(({ type }, at) => fromText(type, `$${at + 1}::text`)).join(', ')
    this.table = table
    this.names = names
    this.keyShape = describeKey(table.key)
    this.#readOne = prepared(`
      ${headerText(names)} union all
      select ${rowText()} from ${names.heads} h where (${names.keyColumns('h')}) = (${key}) ${names.andInPartition('h', '$1')}`)
    this.#read = prepared(`select * from ${names.qualified('read')}($1, $2)`)
    this.#write = { ...prepared(`select ${names.qualified('write')}($1, $2, $3, $4, $5, $6, $7)`), commits: true }
  }

  /** Reads rows by key, in the order given: their heads, and with `load` what is beside them. */
  read(session: Session, keys: readonly Key[], load?: Load): Promise<Snapshot<(StoredRow | undefined)[]>> {
    const rows = new Array<StoredRow | undefined>(keys.length).fill(undefined)
    const take = (text: string, fields: TextRow): void => {
      const at = Number(fields[1] ?? 1) - 1
      rows[at] = decodeRow(keys[at] as Key, text)
    }
    return keys.length === 1 && !load
      ? snapshot(session, this.#readOne, (keys[0] as Key).map(keyValueToText), rows, take)
      : snapshot(
          session,
          this.#read,
          [`[${keys.map(keyId).join(',')}]`, load ? JSON.stringify(load) : null],
          rows,
          take,
        )
  }

  /** Reads the heads of the first `limit` rows of a range, passing over those older than `cutoff`; fewer if they are huge. */
  async scan(
    session: Session,
    order: readonly SortColumn[],
    range: Range,
    cutoff: number,
    limit: number,
  ): Promise<Snapshot<StoredRow[]> & { readonly ended: boolean }> {
    const { names, table } = this
    const { text, parameters } = rangeQuery(names, order, range, cutoff, limit)
    const header = `select (${headerText(names)})${', null'.repeat(table.key.length)}`
    const rows: StoredRow[] = []
    let [found, bytes] = [0, 0]
    const heads = await snapshot(
      session,
      { text: `${header} union all (${text})` },
      parameters,
      rows,
      (row, fields) => {
        found++
        if (bytes > SCAN_BYTES) return
        bytes += row.length
        rows.push(decodeRow(keyFromTexts(table.key, fields.slice(1) as string[]), row))
      },
    )
    return { ...heads, ended: found === rows.length && found < limit }
  }

  /** Stores rows that are sorted by `byLockOrder`. */
  async write(session: Session, rows: readonly RowWrite[], settings: WriteSettings): Promise<WriteOutcome> {
    const parameters = encodeBatch(this.table, rows, settings)
    const statement = settings.waitMs ? { ...this.#write, patienceMs: settings.waitMs + ANSWER_MS } : this.#write
    const sentAt = Date.now()
    const [[answer] = []] = await session.query(statement, parameters)
    const [status, serverMs, lost] = JSON.parse(answer as string) as [WriteOutcome['status'], number, string[][]]
    const ids = lost.length > 0 ? new Set(lost.map((texts) => JSON.stringify(texts))) : NONE_LOST
    return { status, serverMs, sentAt, receivedAt: Date.now(), lost: ids }
  }

  /** Locks the rows with these key ids, present or not, in the order given, until the transaction ends. */
  async lock(session: Session, ids: readonly string[], waitMs: number): Promise<void> {
    await this.#lockWith('lock', session, `[${ids.join(',')}]`, waitMs)
  }

  /**
   * Reserves `count` auto-increment values in each partition, and returns the first of each. The counters stay
   * locked until the transaction ends, so that a partition's rows become visible in the order of their values.
   */
  async allocate(
    session: Session,
    wanted: readonly { partition: KeyValue; count: number }[],
    waitMs: number,
  ): Promise<bigint[]> {
    const pairs = wanted.map(({ partition, count }) => [keyValueToText(partition), count] as const)
    // The order of the write function, which raises counters too.
    const sorted = pairs.toSorted(([a], [b]) => compareValues(a, b))
    const results = await this.#lockWith('allocate', session, JSON.stringify(sorted), waitMs)
    const lasts = new Map(results as [partition: string, last: string][])
    return pairs.map(([partition, count]) => {
      const last =
        lasts.get(partition) ??
        fail('LIMIT_EXCEEDED', "The partition's auto-increment values have reached the end of int64.")
      return BigInt(last) - BigInt(count - 1)
    })
  }

  #lockWith(suffix: 'lock' | 'allocate', session: Session, list: string, waitMs: number): Promise<TextRow[]> {
    const text = `select * from ${this.names.qualified(suffix)}($1, $2)`
    return session.query({ text, name: statementName(text), patienceMs: waitMs + ANSWER_MS }, [list, waitMs])
  }
}

/** Hands each row to `take`, which fills `rows`. A deleted table has no header, and so a revision that none has. */
async function snapshot<Rows>(
  session: Session,
  { text, name }: Statement,
  parameters: readonly Parameter[],
  rows: Rows,
  take: (text: string, fields: TextRow) => void,
): Promise<Snapshot<Rows>> {
  const sentAt = Date.now()
  let header = { revision: -1, serverMs: 0 }
  const onRow = (fields: TextRow): void => {
    const [result] = fields
    if (result?.[0] === '[') take(result, fields)
    else if (result) header = JSON.parse(result)
  }
  await session.query({ text, name, onRow }, parameters)
  return { revision: header.revision, serverMs: header.serverMs, sentAt, receivedAt: Date.now(), rows }
}
