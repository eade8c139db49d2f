import { checkName } from '../../model/arguments.js'
import { checkSchema, DEFAULT_OPTIONS } from '../../model/schema.js'
import type { TableTarget } from '../../model/table.js'
import { invalid } from '../errors.js'
import { consumed } from '../rows/capacity.js'
import { describeKey, describeTable } from '../tables/describe.js'
import { checkNewNames } from '../tables/namespace.js'
import { withNotes } from '../tables/notes.js'
import { withPartitions } from '../tables/partitions.js'
import {
  checkIndexedTable,
  toKeyColumns,
  toOptions,
  toSecondaryIndex,
  withDefinedColumns,
  withStream,
  withThroughput,
} from '../tables/to-schema.js'
import { Empty } from '../wire/messages/common.js'
import {
  ComputeSplitPointsBySizeRequest,
  ComputeSplitPointsBySizeResponse,
  CreateTableRequest,
  DescribeTableResponse,
  ListTableResponse,
  TableNameRequest,
  UpdateTableRequest,
  UpdateTableResponse,
} from '../wire/messages/tables.js'
import { keyCells } from '../wire/plain-buffer.js'
import { writeKey } from '../wire/plain-buffer-writer.js'
import { type Operations, operation } from './operation.js'

const MEGABYTE = 1024 * 1024
/** Tablestore names the machine of each split with 32 characters. Here all are in one place. */
const LOCATION = '0'.repeat(32)

export const tableOperations: Operations = {
  CreateTable: operation('write', CreateTableRequest, Empty, async (request, context) => {
    const { admin, clock } = context.engine
    const { tableMeta } = request
    if (request.sseSpec?.enable) invalid("Server-side encryption is unsupported. Encrypt Postgres's storage instead.")
    let table: TableTarget = {
      name: checkName(tableMeta.tableName, 'table'),
      key: toKeyColumns(tableMeta),
      options: toOptions(DEFAULT_OPTIONS, request.tableOptions),
      columns: [],
      secondaryIndexes: [],
      searchIndexes: [],
    }
    table = withPartitions(withDefinedColumns(table, tableMeta.definedColumn), request.partitions)
    table = withThroughput(table, request.reservedThroughput, clock.estimate())
    table = withNotes(withStream(table, request.streamSpec), { localTransactions: request.enableLocalTxn })
    const indexes = [...tableMeta.indexMeta, ...request.indexMetas].map((meta) => toSecondaryIndex(table, meta))
    table = checkIndexedTable({ ...table, secondaryIndexes: indexes })
    await checkNewNames(
      context,
      [checkSchema(table), ...indexes].map(({ name }) => name),
    )
    await admin.create(table)
    return {}
  }),

  UpdateTable: operation('write', UpdateTableRequest, UpdateTableResponse, async (request, { engine }) => {
    const { tableName, tableOptions, reservedThroughput, streamSpec } = request
    if (tableOptions?.updateFullRow !== undefined) invalid("UpdateTable can't contain updateFullRow.")
    const updated = await engine.admin.alter(tableName, (current) => {
      const table = withStream({ ...current, options: toOptions(current.options, tableOptions) }, streamSpec)
      if (tableOptions) checkIndexedTable(table)
      return reservedThroughput ? withThroughput(table, reservedThroughput, engine.clock.estimate()) : table
    })
    return describeTable(updated)
  }),

  DescribeTable: operation('read', TableNameRequest, DescribeTableResponse, async ({ tableName }, { tables }) => {
    const { table, key, index } = await tables.current(tableName)
    if (!index) return describeTable(table)
    const columns = table.columns.filter(({ name }) => index.columns.includes(name))
    const own = { name: index.name, key, columns, secondaryIndexes: [], stream: undefined, annotations: {} }
    return describeTable({ ...table, ...own })
  }),

  ListTable: operation('read', Empty, ListTableResponse, async (_, { engine }) => ({
    tableNames: (await engine.catalog.list()).map(({ name }) => name),
  })),

  // Code that walks a whole instance asks for these too. There can be none.
  ListTimeseriesTable: operation('read', Empty, Empty, async () => ({})),

  DeleteTable: operation('write', TableNameRequest, Empty, async ({ tableName }, { engine }) => {
    await engine.admin.delete(tableName)
    return {}
  }),

  ComputeSplitPointsBySize: operation(
    'read',
    ComputeSplitPointsBySizeRequest,
    ComputeSplitPointsBySizeResponse,
    async ({ tableName, splitSize, splitSizeUnitInByte = 100 * MEGABYTE, splitPointLimit }, { engine, tables }) => {
      if (Number(splitSize) <= 0) invalid('The split_size should be greater than 0.')
      if (Number(splitSizeUnitInByte) < MEGABYTE)
        invalid(`The split_size_unit_in_byte should be greater equal than: ${MEGABYTE}`)
      if (splitPointLimit !== undefined && splitPointLimit <= 0)
        invalid('The value of SplitPointLimit must be greater than 0.')
      const { key, index } = await tables.current(tableName)
      // An index is answered as one stretch.
      const all = index
        ? []
        : await engine.admin.splitPoints(tableName, Number(splitSize) * Number(splitSizeUnitInByte))
      const count = Math.min(all.length, splitPointLimit ?? all.length)
      const points = Array.from(
        { length: count },
        (_, at) => all[Math.floor(((at + 1) * (all.length + 1)) / (count + 1)) - 1] ?? [],
      )
      return {
        consumed: consumed(0),
        schema: describeKey(key),
        splitPoints: points.map((point) => writeKey(keyCells(key, point))),
        locations: [{ location: LOCATION, repeat: count + 1 }],
      }
    },
  ),
}
