import { scanPages } from '../../engine/rows/bulk.js'
import { checkName } from '../../model/arguments.js'
import type { Range } from '../../model/range.js'
import { invalid, nameOf } from '../errors.js'
import { consumed, consumedInBulk } from '../rows/capacity.js'
import { matchKey, readKey, toRange } from '../rows/keys.js'
import { RowReader, type RowSource, toSelection } from '../rows/reads.js'
import { checkPartition, openTransaction, targetIn } from '../rows/transaction-scope.js'
import type { Target } from '../table-finder.js'
import {
  BulkExportRequest,
  BulkExportResponse,
  DATA_BLOCK_TYPES,
  DIRECTIONS,
  GetRangeRequest,
  GetRangeResponse,
} from '../wire/messages/rows.js'
import { keyCells, type WireRow } from '../wire/plain-buffer.js'
import { writeKey, writeRows } from '../wire/plain-buffer-writer.js'
import type { Decoded, Encodable } from '../wire/protobuf.js'
import { writeRowMatrix } from '../wire/row-matrix.js'
import { type OperationContext, type Operations, operation } from './operation.js'

/** The most that one page reads, whether or not the rows pass its filter. */
const PAGE_ROWS = 5000
const PAGE_BYTES = 4 * 1024 * 1024

interface Page {
  readonly target: Target
  readonly rows: readonly WireRow[]
  /** The size of all that was read for it. */
  readonly bytes: number
  readonly nextStartPrimaryKey?: Uint8Array
}

export const rangeOperations: Operations = {
  GetRange: operation('read', GetRangeRequest, GetRangeResponse, async (request, context) => {
    const { columnsToGet, maxVersions, dataBlockTypeHint } = request
    // It is only a hint, and a matrix has fixed columns with one value each.
    const asMatrix = dataBlockTypeHint === DATA_BLOCK_TYPES.rowMatrix && columnsToGet.length > 0 && maxVersions === 1
    return encodePage(await getRange(request, context), request, asMatrix)
  }),

  BulkExport: operation('read', BulkExportRequest, BulkExportResponse, async (request, context) => {
    const { columnsToGet, dataBlockTypeHint: dataBlockType = DATA_BLOCK_TYPES.rowMatrix } = request
    const asMatrix = nameOf(DATA_BLOCK_TYPES, dataBlockType, 'data block type') === 'rowMatrix'
    if (asMatrix && columnsToGet.length === 0) invalid('DBT_SIMPLE_ROW_MATRIX need at least one column to get.')
    const page = await getRange({ ...request, direction: DIRECTIONS.FORWARD, maxVersions: 1 }, context)
    const layout = { columnsToGet, returnEntirePrimaryKeys: !asMatrix }
    return { ...encodePage(page, layout, asMatrix), consumed: consumedInBulk(page.bytes, 0) }
  }),
}

function encodePage(
  { target, rows, bytes, nextStartPrimaryKey }: Page,
  request: Pick<Decoded<typeof GetRangeRequest>, 'columnsToGet' | 'returnEntirePrimaryKeys'>,
  asMatrix: boolean,
): Encodable<typeof GetRangeResponse> {
  const named = new Set(request.columnsToGet)
  const wholeKeys = request.returnEntirePrimaryKeys !== false || named.size === 0
  const allKeyNames = target.key.map(({ name }) => name)
  const keyNames = allKeyNames.filter((name) => wholeKeys || named.has(name))
  const shown = wholeKeys
    ? rows
    : rows.map((row) => ({ ...row, key: row.key.filter(({ column }) => named.has(column)) }))
  // Clients read a matrix by position, and expect the attributes in the order of their names.
  const columns = [...named].filter((name) => !allKeyNames.includes(name)).sort()
  return {
    consumed: consumed(bytes),
    nextStartPrimaryKey,
    dataBlockType: DATA_BLOCK_TYPES[asMatrix ? 'rowMatrix' : 'plainBuffer'],
    rows: asMatrix && rows.length > 0 ? writeRowMatrix(keyNames, columns, shown, wholeKeys) : writeRows(shown),
  }
}

async function getRange(
  request: Decoded<typeof GetRangeRequest>,
  { engine, tables, largeRead }: OperationContext,
): Promise<Page> {
  const { tableName, transactionId, limit = PAGE_ROWS } = request
  checkName(tableName, 'table')
  if (limit <= 0) invalid('The limit must be greater than 0.')
  const reverse = nameOf(DIRECTIONS, request.direction, 'direction') === 'BACKWARD'
  const start = readKey(request.inclusiveStartPrimaryKey, 'bound')
  const end = readKey(request.exclusiveEndPrimaryKey, 'bound')
  const selection = toSelection(request)
  const transaction = transactionId === undefined ? undefined : await openTransaction(engine, transactionId)

  const read = (target: Target): Promise<Page> => {
    for (const bound of [start, end]) {
      matchKey(target.key, bound)
      if (transaction) checkPartition('Transaction', transaction.partition, bound)
    }
    const range = { ...toRange(start, end, reverse), index: target.index?.name }
    return largeRead(() => readPage(transaction ?? engine.rows, new RowReader(selection, target), range, limit))
  }
  return transaction ? read(targetIn(transaction, tableName)) : tables.withCached(tableName, read)
}

/** Reads one row past the page: the continuation must be a real key, and absent if there is none. */
async function readPage(source: RowSource, reader: RowReader, range: Range, limit: number): Promise<Page> {
  const { target, query } = reader
  const most = reader.selective ? PAGE_ROWS : Math.min(limit, PAGE_ROWS)
  const rows: WireRow[] = []
  let [scanned, total] = [0, 0]
  for await (const batch of scanPages(source, target.ref, { range, order: target.key, query, limit: most + 1 })) {
    for (const found of batch) {
      const { row, bytes } = reader.present(found)
      if (rows.length === limit || scanned === most || (scanned > 0 && total + bytes > PAGE_BYTES)) {
        const nextStartPrimaryKey = writeKey(keyCells(target.key, found.position ?? found.key))
        return { target, rows, bytes: total, nextStartPrimaryKey }
      }
      scanned++
      total += bytes
      if (row) rows.push(row)
    }
  }
  return { target, rows, bytes: total }
}
