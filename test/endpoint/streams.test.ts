import { describe, expect, it } from 'vitest'
import { GetStreamRecordRequest, GetStreamRecordResponse } from '../../src/endpoint/wire/messages/streams.js'
import { readOneRow } from '../../src/endpoint/wire/plain-buffer-reader.js'
import { call, IGNORE, long, outcomeOf, sdkKey, TableStore, useEndpoint } from '../support/endpoint.js'
import { T0 } from '../support/stores.js'

describe('streams', () => {
  const fx = useEndpoint()
  const key = { shop: 'a', id: 1n }
  const stream = { enableStream: true, expirationTime: 24 }
  const iteratorOf = async (tableName: string, more = {}) => {
    const [{ streamId }] = (await fx.sdk.listStream({ tableName })).streams
    const [{ shardId }] = (await fx.sdk.describeStream({ streamId })).shards
    return (await fx.sdk.getShardIterator({ streamId, shardId, ...more })).shardIterator
  }
  const read = (shardIterator: string, limit?: number) =>
    call(fx.endpoint, 'GetStreamRecord', [GetStreamRecordRequest, GetStreamRecordResponse], { shardIterator, limit })

  it('pages through every kind of change in order, each with its sequence', async () => {
    const tableName = await fx.createTable({ streamSpecification: stream })
    const table = fx.db.store.table(tableName)
    await table.putRow({ ...key, a: 'x', b: 'y' })
    fx.db.now += 10
    const updateOfAttributeColumns = [
      { INCREMENT: [{ n: long(2) }] },
      { DELETE: [{ a: long(T0) }] },
      { DELETE_ALL: ['b'] },
    ]
    await fx.sdk.updateRow({ tableName, primaryKey: sdkKey('a', 1), condition: IGNORE, updateOfAttributeColumns })
    await table.deleteRow(key)

    const first = await read(await iteratorOf(tableName), 2)
    const second = await read(first.nextShardIterator, 2)
    expect([first.mayMoreRecord, second.mayMoreRecord]).toEqual([true, false])
    const records = [...first.streamRecords, ...second.streamRecords]
    const sequence = (ms: number, rowIndex: number) => ({ epoch: 0, timestamp: ms * 1000, rowIndex })
    expect(records.map(({ actionType, record }) => ({ actionType, ...readOneRow(record) }))).toMatchObject([
      { actionType: 1, cells: [{ column: 'a', value: 'x', version: T0 }, { column: 'b' }], sequence: sequence(T0, 0) },
      {
        actionType: 2,
        cells: [
          { column: 'n', value: 2n, operation: undefined },
          { column: 'a', operation: 3, version: T0 },
          { column: 'b', operation: 1, version: undefined },
        ],
        sequence: sequence(T0 + 10, 1),
      },
      { actionType: 3, cells: [], deleted: true, sequence: sequence(T0 + 10, 2) },
    ])
    // Readers take an iterator that stands still to mean that they have caught up.
    const { nextShardIterator } = second
    expect(await read(nextShardIterator)).toMatchObject({ streamRecords: [], nextShardIterator })
    expect((await read(await iteratorOf(tableName, { timestamp: (T0 + 5) * 1000 }))).streamRecords).toHaveLength(2)
  })

  it('gives the SDK the columns before and after a change', async () => {
    const { ALL_COLUMNS, INPUT_COLUMNS } = TableStore.StreamColumnType
    const selectors = { oldColumnsToGet: { type: INPUT_COLUMNS }, newColumnsToGet: { type: ALL_COLUMNS } }
    const tableName = await fx.createTable({ streamSpecification: { ...stream, ...selectors } })
    await fx.db.store.table(tableName).putRow({ ...key, a: 'old', b: 'kept' })
    await fx.db.store.table(tableName).updateRow(key, { set: { a: 'new' } })
    const { streamRecords } = await fx.sdk.getStreamRecord({ shardIterator: await iteratorOf(tableName) })
    const values = (columns) => columns.map((cell) => cell.columnValue)
    const { columns, originColumns, latestColumns } = streamRecords[1]
    expect([columns, originColumns, latestColumns].map(values)).toEqual([['new'], ['old'], ['new', 'kept']])
  })

  it('never lets a reader miss changes unawares when the stream was off', async () => {
    const tableName = await fx.createTable()
    const turn = (streamSpecification: object) =>
      fx.sdk.updateTable({ tableName, tableOptions: {}, streamSpecification })
    expect((await fx.sdk.listStream({ tableName })).streams).toEqual([])
    expect((await turn(stream)).streamDetails).toMatchObject(stream)
    const iterator = await iteratorOf(tableName)
    await turn({ enableStream: false })
    expect(await outcomeOf(read(iterator))).toContain('404 OTSObjectNotExist')
    await turn(stream)
    expect(await outcomeOf(read(iterator))).toContain('OTSTrimmedDataAccess')
    expect(await outcomeOf(read(`${tableName}-nonsense`))).toContain('Invalid shard iterator')
  })
})
