import { describe, expect, it } from 'vitest'
import {
  BatchGetRowRequest,
  BatchResponse,
  BatchWriteRowRequest,
  BulkImportRequest,
  TableInBatchResponse,
} from '../../src/endpoint/wire/messages/rows.js'
import { writeRows } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { call, expecting, IGNORE, long, outcomeOf, plain, sdkKey, useEndpoint } from '../support/endpoint.js'
import { collect, T0 } from '../support/stores.js'

describe('batches', () => {
  const fx = useEndpoint()
  const put = (id: number, condition = IGNORE, primaryKey = sdkKey('a', id)) => ({
    type: 'PUT',
    condition,
    primaryKey,
    attributeColumns: [{ n: long(id) }],
  })
  const idsIn = async (tableName: string) =>
    (await collect(fx.db.store.table(tableName).getRange())).map(({ id }) => id)
  const wirePut = (shop: string, id: bigint, rowExistence = 0) => {
    const key = [
      { column: 'shop', value: shop },
      { column: 'id', value: id },
    ]
    return { type: 1, row: writeRows([{ key, cells: [] }]), condition: { rowExistence } }
  }

  it('bounds the answer to a batch of large rows, and lets the rest be asked for again', async () => {
    const tableName = await fx.createTable()
    await fx.db.store.table(tableName).putRow({ shop: 'a', id: 1, blob: 'x'.repeat(2_000_000) })
    const tables = [{ tableName, primaryKey: Array(20).fill(wirePut('a', 1n).row), maxVersions: 1 }]
    const answer = await call(fx.endpoint, 'BatchGetRow', [BatchGetRowRequest, BatchResponse], { tables })
    const codes = answer.tables[0].rows.map(({ error }) => error?.code ?? 'ok')
    expect(codes.sort()).toEqual([...Array(3).fill('OTSServerBusy'), ...Array(17).fill('ok')])
  })

  it('writes and reads across tables, each row succeeding or failing alone and in order', async () => {
    const [one, two] = [await fx.createTable(), await fx.createTable()]
    const remove = { type: 'DELETE', condition: IGNORE, primaryKey: sdkKey('a', 4) }
    const written = await fx.sdk.batchWriteRow({
      tables: [
        {
          tableName: one,
          rows: [put(1), put(2, expecting('EXPECT_EXIST')), put(3, IGNORE, [{ shop: 'a' }]), put(4), remove],
        },
        { tableName: two, rows: [put(5)] },
      ],
    })
    expect(written.tables.map((row) => row.errorCode || 'ok')).toEqual([
      'ok',
      'OTSConditionCheckFail',
      'OTSInvalidPK',
      'ok',
      'ok',
      'ok',
    ])
    expect([await idsIn(one), await idsIn(two)]).toEqual([[1n], [5n]])

    const read = await fx.sdk.batchGetRow({
      tables: [
        { tableName: one, primaryKey: [sdkKey('a', 2), sdkKey('a', 1), [{ shop: 'a' }], sdkKey('a', 1)] },
        { tableName: two, primaryKey: [sdkKey('a', 5)], columnsToGet: ['id'] },
      ],
    })
    const row = { shop: 'a', id: 1n, n: 1n }
    expect(read.tables.map((rows) => rows.map((found) => found.errorCode || plain(found)))).toEqual([
      [undefined, row, 'OTSInvalidPK', row],
      [{ shop: 'a', id: 5n }],
    ])
  })

  it('applies repeated increments of one row in order', async () => {
    const tableName = await fx.createTable()
    const add = { ...put(1), type: 'UPDATE', attributeColumns: [{ INCREMENT: [{ n: long(2) }] }] }
    await fx.sdk.batchWriteRow({ tables: [{ tableName, rows: [put(1), add, add] }] })
    expect(await fx.db.store.table(tableName).getRow({ shop: 'a', id: 1n })).toMatchObject({ n: 5n })
  })

  it('writes nothing if the request as a whole is at fault', async () => {
    const tableName = await fx.createTable()
    const good = { tableName, rows: [put(1)] }
    const send = (...tables: object[]) => outcomeOf(fx.sdk.batchWriteRow({ tables }))
    expect(await send(good, { ...good, tableName: 'absent' })).toContain('404 OTSObjectNotExist')
    expect(await send(good, good)).toContain(`Duplicated table name: ${tableName}.`)
    expect(await send({ tableName, rows: Array(201).fill(put(1)) })).toContain(
      'Rows count exceeds the upper limit: 200.',
    )
    expect(await send({ tableName, rows: [put(1), put(1, expecting('EXPECT_EXIST'))] })).toContain(
      'Repeated rows do not support row exist expectation check in BatchModify.',
    )
    // Each row is 15 bytes of key, 1 of name, 8 of version, and its value.
    const big = (id: number) => ({
      ...put(id),
      attributeColumns: [{ n: 'x'.repeat(2 ** 21 - 25 + id), timestamp: T0 }],
    })
    expect(await send({ tableName, rows: [big(1), big(2)] })).toContain('limit size: 4194304, data size: 4194305.')
    expect(await idsIn(tableName)).toEqual([])
    const tooLong = [...'abcde'].map((name) => ({ [name]: 'x' }))
    expect(await outcomeOf(fx.sdk.batchGetRow({ tables: [{ tableName, primaryKey: [tooLong] }] }))).toContain('[1, 4]')
    const keys = Array(101).fill(sdkKey('a', 1))
    expect(await outcomeOf(fx.sdk.batchGetRow({ tables: [{ tableName, primaryKey: keys }] }))).toContain(
      'upper limit: 100.',
    )
  })

  it("applies all of a table's atomic rows or none, within one partition", async () => {
    const tableName = await fx.createTable()
    const send = async (...rows: ReturnType<typeof wirePut>[]) => {
      const request = { tables: [{ tableName, rows }], isAtomic: true }
      const { tables } = await call(fx.endpoint, 'BatchWriteRow', [BatchWriteRowRequest, BatchResponse], request)
      return tables[0]?.rows.map(({ error }) => error?.message ?? 'ok')
    }
    expect(await send(wirePut('a', 1n), wirePut('a', 2n, 1))).toEqual(Array(2).fill('Condition check failed.'))
    expect(await send(wirePut('a', 1n), wirePut('b', 2n))).toEqual(
      Array(2).fill('Data out of scope of atomic. Atomic PartKey:a. Data PartKey:b'),
    )
    expect(await idsIn(tableName)).toEqual([])
    expect(await send(wirePut('a', 1n), wirePut('a', 2n))).toEqual(['ok', 'ok'])
    expect(await idsIn(tableName)).toEqual([1n, 2n])
  })

  it('imports in bulk, and reports a missing table row by row', async () => {
    const tableName = await fx.createTable()
    const send = async (name: string) => {
      const request = { tableName: name, rows: [wirePut('a', 1n), wirePut('b', 2n)] }
      const { rows } = await call(fx.endpoint, 'BulkImport', [BulkImportRequest, TableInBatchResponse], request)
      return rows.map(({ error, consumed }) => error?.code ?? Number(consumed?.dataSize?.writeSize))
    }
    expect(await send(tableName)).toEqual([15, 15])
    expect(await idsIn(tableName)).toEqual([1n, 2n])
    expect(await send('absent')).toEqual(Array(2).fill('OTSObjectNotExist'))
  })
})
