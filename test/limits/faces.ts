import assert from 'node:assert/strict'
import { mkdtemp, readFile, rm } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { serve } from '../../src/endpoint/index.js'
import { col, defineTable, type Store } from '../../src/index.js'
import { exportFile } from '../../src/transfer/index.js'
import { type Case, columns, times } from './case.js'

const TableStore = createRequire(import.meta.url)('tablestore')
const INVALID = 'OTSParameterInvalid'
const condition = new TableStore.Condition(TableStore.RowExistenceExpectation.IGNORE, null)
const keyOf = (id: number): object[] => [{ id: TableStore.Long.fromNumber(id) }]

async function newTable(store: Store, rows: readonly object[] = []): Promise<string> {
  const name = `face${(await store.listTables()).length}`
  await store.createTable(defineTable(name, { key: { id: col.integer() }, columns: {} }))
  await store.table(name).putRows(rows.map((row, id) => ({ id, ...row })))
  return name
}

/** Makes one request with Tablestore's SDK. A refusal has Tablestore's code. */
// biome-ignore lint/suspicious/noExplicitAny: the SDK has no types
async function request(store: Store, operation: string, parameters: object): Promise<any> {
  const endpoint = await serve(store)
  const [{ accessKeyId, accessKeySecret: secretAccessKey }] = endpoint.keys
  const settings = { accessKeyId, secretAccessKey, instancename: 'test', endpoint: endpoint.url, maxRetries: 0 }
  try {
    return await new TableStore.Client(settings)[operation](parameters)
  } catch (error) {
    throw Object.assign(error as Error, { code: /OTS[A-Za-z]+/.exec((error as Error).message)?.[0] })
  } finally {
    await endpoint.close()
  }
}

async function readPage(store: Store, rows: readonly object[]): Promise<void> {
  const page = await request(store, 'getRange', {
    tableName: await newTable(store, rows),
    direction: TableStore.Direction.FORWARD,
    inclusiveStartPrimaryKey: [{ id: TableStore.INF_MIN }],
    exclusiveEndPrimaryKey: [{ id: TableStore.INF_MAX }],
  })
  if (page.rows.length < rows.length && page.nextStartPrimaryKey)
    throw Object.assign(new Error(), { code: 'a next page' })
  assert.equal(page.rows.length, rows.length)
}

/** The limits that the endpoint and files add to the store's. */
export const FACE_CASES: Record<string, Case> = {
  'endpoint.rowsInBatchWrite': {
    limit: 200,
    code: INVALID,
    far: 10_000,
    async use(size, store) {
      const tableName = await newTable(store)
      const rows = times(size, (id) => ({
        type: 'PUT',
        condition,
        primaryKey: keyOf(id),
        attributeColumns: [{ a: 'a' }],
      }))
      await request(store, 'batchWriteRow', { tables: [{ tableName, rows }] })
      assert.equal((await store.describeTable(tableName)).rowCount, size)
    },
  },
  'endpoint.rowsInBatchRead': {
    limit: 100,
    code: INVALID,
    far: 10_000,
    async use(size, store) {
      const tableName = await newTable(
        store,
        times(100, () => ({ a: 'a' })),
      )
      const { tables } = await request(store, 'batchGetRow', {
        tables: [{ tableName, primaryKey: times(size, keyOf) }],
      })
      assert.equal(tables[0].filter((row: { attributes: object[] }) => row.attributes.length === 1).length, size)
    },
  },
  'endpoint.filterNodes': {
    limit: 32,
    code: INVALID,
    far: 10_000,
    async use(size, store) {
      const columnFilter = new TableStore.CompositeCondition(TableStore.LogicalOperator.AND)
      for (let node = 1; node < size; node++)
        columnFilter.addSubCondition(new TableStore.SingleColumnCondition('a', 'a', TableStore.ComparatorType.EQUAL))
      const tableName = await newTable(store, [{ a: 'a' }])
      const { row } = await request(store, 'getRow', { tableName, primaryKey: keyOf(0), columnFilter })
      assert.equal(row.attributes.length, 1)
    },
  },
  'endpoint.rowsInPage': {
    limit: 5000,
    code: 'a next page',
    far: 20_000,
    use: (size, store) =>
      readPage(
        store,
        times(size, () => ({ a: 'a' })),
      ),
  },
  'csv.columns': {
    limit: 16_384,
    far: 40_000,
    async use(size, store) {
      const cells = Object.entries(columns(size - 1, BigInt))
      const rows = times(Math.ceil(size / 1000), () => Object.fromEntries(cells.splice(0, 1000)))
      const folder = await mkdtemp(join(tmpdir(), 'cellstore-limits-'))
      try {
        await exportFile(store, await newTable(store, rows), join(folder, 'wide.csv'))
        assert.equal((await readFile(join(folder, 'wide.csv'), 'utf8')).split('\n')[0]?.split(',').length, size)
      } finally {
        await rm(folder, { recursive: true })
      }
    },
  },
}
