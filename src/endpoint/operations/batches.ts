import { writeAll, writeEach } from '../../engine/rows/bulk.js'
import type { LocalTransaction } from '../../engine/rows/local-transactions.js'
import { checkName } from '../../model/arguments.js'
import type { Change, WriteResult } from '../../model/change.js'
import { hasCode, type RowResult } from '../../model/errors.js'
import { keyId } from '../../model/keys.js'
import { invalid, nameOf, orRefusal, refuse, TablestoreError } from '../errors.js'
import { consumed, consumedInBulk } from '../rows/capacity.js'
import { checkKeyCount, type KeyCell, readKey, toKey } from '../rows/keys.js'
import { RowReader, toSelection } from '../rows/reads.js'
import { checkPartition, openTransaction, targetIn } from '../rows/transaction-scope.js'
import {
  answerWrite,
  checkDataSize,
  checkWritable,
  type RowWrite,
  toChange,
  toRowWrite,
  type WireWrite,
} from '../rows/writes.js'
import type { Target } from '../table-finder.js'
import {
  BatchGetRowRequest,
  BatchResponse,
  BatchWriteRowRequest,
  BulkImportRequest,
  OPERATION_TYPES,
  type RowInBatchResponse,
  TableInBatchResponse,
} from '../wire/messages/rows.js'
import type { Encodable } from '../wire/protobuf.js'
import { type OperationContext, type Operations, operation } from './operation.js'

const MAX_ROWS_READ = 100
const MAX_ROWS_WRITTEN = 200
/** A row has no limit of size, so a count alone would let a small request fill the memory. */
const MAX_BYTES_READ = 32 * 1024 * 1024

type RowAnswer = Encodable<typeof RowInBatchResponse>

interface TableWrites {
  readonly tableName: string
  readonly rows: readonly (WireWrite & { readonly type: number })[]
}

/** How the rows of a batch hang together. */
interface Scope {
  readonly atomic?: boolean | undefined
  readonly transaction?: LocalTransaction | undefined
}

/** One table's part of a batch, ready to be written. */
interface Plan {
  readonly target: Target
  readonly writes: readonly RowWrite[]
  readonly changes: readonly (Change | TablestoreError)[]
}

export const batchOperations: Operations = {
  BatchGetRow: operation('read', BatchGetRowRequest, BatchResponse, async ({ tables }, context) => {
    if (tables.length === 0) invalid('No row specified in the request of BatchGetRow.')
    checkBatch(tables, ({ primaryKey }) => primaryKey.length, MAX_ROWS_READ)
    const reads = tables.map((table) => ({
      tableName: table.tableName,
      keys: table.primaryKey.map((bytes) => readKey(bytes, 'read')),
      selection:
        table.primaryKey.length > 0
          ? toSelection(table, 'No version condition is specified while querying row.')
          : undefined,
    }))
    let bytes = 0
    const readTable = async ({ tableName, keys, selection }: (typeof reads)[number]): Promise<RowAnswer[]> => {
      if (!selection) return []
      const reader = new RowReader(selection, await context.tables.current(tableName))
      for (const cells of keys) checkKeyCount(reader.target.key, cells)
      const readRow = async (cells: readonly KeyCell[]): Promise<RowAnswer> => {
        const found = await reader.get(context.engine.rows, toKey(reader.target.key, cells))
        if (bytes > MAX_BYTES_READ) refuse('OTSServerBusy', 'The answer is full. Ask for this row again.')
        bytes += found.row.length
        return { isOk: true, ...found }
      }
      return Promise.all(keys.map((cells) => readRow(cells).catch((error) => failedRow(context.report(error)))))
    }
    return context.largeRead(async () => ({
      tables: await Promise.all(
        reads.map(async (read) => ({ tableName: read.tableName, rows: await readTable(read) })),
      ),
    }))
  }),

  BatchWriteRow: operation('write', BatchWriteRowRequest, BatchResponse, async (request, context) => {
    const { tables, transactionId, isAtomic: atomic } = request
    const writes = toBatchWrites('BatchWriteRow', tables)
    const transaction = transactionId === undefined ? undefined : await openTransaction(context.engine, transactionId)
    const scope = { atomic, transaction }
    // Whatever fails the whole request is found before anything is written.
    const plans = await Promise.all(
      tables.map(async ({ tableName }, at) => {
        const target = transaction ? targetIn(transaction, tableName) : await context.tables.current(tableName)
        return toPlan(target, writes[at] as RowWrite[], scope)
      }),
    )
    const answers = plans.map(async (plan) => ({
      tableName: plan.target.table.name,
      rows: await carryOut(plan, scope, context),
    }))
    return { tables: await Promise.all(answers) }
  }),

  BulkImport: operation('write', BulkImportRequest, TableInBatchResponse, async (request, context) => {
    const { tableName } = request
    const [writes] = toBatchWrites('BulkImport', [request]) as [RowWrite[]]
    let target: Target
    try {
      target = await context.tables.current(tableName)
    } catch (error) {
      // Unlike BatchWriteRow, it reports a missing table row by row.
      return { tableName, rows: Array(writes.length).fill(failedRow(context.report(error))) }
    }
    const answers = await carryOut(toPlan(target, writes, {}), {}, context)
    const rows = answers.map((row, at) =>
      row.isOk ? { ...row, consumed: consumedInBulk(0, (writes[at] as RowWrite).bytes) } : row,
    )
    return { tableName, rows }
  }),
}

function checkBatch<T extends { tableName: string }>(
  tables: readonly T[],
  rowsOf: (table: T) => number,
  most: number,
): void {
  const names = new Set<string>()
  let rows = 0
  for (const table of tables) {
    if (names.has(checkName(table.tableName, 'table'))) invalid(`Duplicated table name: ${table.tableName}.`)
    names.add(table.tableName)
    rows += rowsOf(table)
  }
  if (rows > most) invalid(`Rows count exceeds the upper limit: ${most}.`)
}

function toBatchWrites(name: string, tables: readonly TableWrites[]): RowWrite[][] {
  if (tables.length === 0) invalid(`No row is specified in ${name}.`)
  checkBatch(tables, ({ rows }) => rows.length, MAX_ROWS_WRITTEN)
  const writes = tables.map(({ tableName, rows }) => {
    if (rows.length === 0) invalid(`No operation is specified for table: '${tableName}'.`)
    return rows.map((row) => toRowWrite(nameOf(OPERATION_TYPES, row.type, 'operation type'), row))
  })
  checkDataSize(name, writes.flat())
  return writes
}

function toPlan(target: Target, writes: readonly RowWrite[], { atomic, transaction }: Scope): Plan {
  checkWritable(target)
  const changes = writes.map((write) =>
    orRefusal(() => {
      const change = toChange(write, target)
      if (transaction) checkPartition('Transaction', transaction.partition, write.key)
      else if (atomic) checkPartition('Atomic', ((writes[0] as RowWrite).key[0] as KeyCell).value, write.key)
      return change
    }),
  )
  checkRepeats(changes.filter(isChange))
  return { target, writes, changes }
}

/** A row may be written twice in one batch, but not by a write with a condition. */
function checkRepeats(changes: readonly Change[]): void {
  const checkOf = ({ condition }: Change): string | undefined =>
    condition && (condition.filter ? 'row condition check' : 'row exist expectation check')
  if (!changes.some(checkOf)) return
  const firsts = new Map<string, Change>()
  for (const change of changes.filter(({ allocatesKey }) => !allocatesKey)) {
    const first = firsts.get(keyId(change.key))
    const check = first && (checkOf(first) ?? checkOf(change))
    if (check) invalid(`Repeated rows do not support ${check} in BatchModify.`)
    if (!first) firsts.set(keyId(change.key), change)
  }
}

async function carryOut(
  { target, writes, changes }: Plan,
  scope: Scope,
  context: OperationContext,
): Promise<RowAnswer[]> {
  const failAll = (error: unknown): RowAnswer[] => Array(writes.length).fill(failedRow(context.report(error)))
  const valid = changes.filter(isChange)
  if (scope.atomic && valid.length < changes.length) return failAll(changes.find((change) => !isChange(change)))

  let results: RowResult<WriteResult>[]
  try {
    results = await (scope.transaction?.write(valid, scope.atomic) ??
      (scope.atomic ? writeAll : writeEach)(
        context.engine.rows,
        valid.map((change) => ({ ref: target.ref, change })),
      ))
  } catch (error) {
    // Another table's rows may have been written, so the client must not repeat the whole request.
    if (scope.transaction) throw error
    return failAll(error)
  }
  // Clients resend the failed rows whose errors allow it. With one error for all, an atomic batch stays whole.
  const cause = scope.atomic && results.find((result) => !result.ok && !hasCode(result.error, 'BATCH_FAILED'))
  if (cause && !cause.ok) return failAll(cause.error)
  let next = 0
  return changes.map((change, at) => {
    if (!isChange(change)) return failedRow(change)
    const result = results[next++] as RowResult<WriteResult>
    if (!result.ok) return failedRow(context.report(result.error))
    const { consumed: capacity, row } = answerWrite(writes[at] as RowWrite, target, result.value)
    return { isOk: true, consumed: capacity, row }
  })
}

function isChange(change: Change | TablestoreError): change is Change {
  return !(change instanceof TablestoreError)
}

function failedRow({ code, message }: TablestoreError): RowAnswer {
  const capacity = code === 'OTSConditionCheckFail' ? consumed(0, 0) : undefined
  return { isOk: false, error: { code, message }, consumed: capacity }
}
