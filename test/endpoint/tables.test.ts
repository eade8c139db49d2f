import pg from 'pg'
import { describe, expect, it, onTestFinished } from 'vitest'
import { Empty } from '../../src/endpoint/wire/messages/common.js'
import {
  AddDefinedColumnRequest,
  ComputeSplitPointsBySizeRequest,
  ComputeSplitPointsBySizeResponse,
  CreateIndexRequest,
  CreateTableRequest,
  DeleteDefinedColumnRequest,
  DescribeTableResponse,
  TableNameRequest,
  UpdateTableRequest,
  UpdateTableResponse,
} from '../../src/endpoint/wire/messages/tables.js'
import { INF_MAX, INF_MIN } from '../../src/endpoint/wire/plain-buffer.js'
import { readOneRow } from '../../src/endpoint/wire/plain-buffer-reader.js'
import { writeValue } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { col, days, defineTable } from '../../src/index.js'
import {
  call,
  IGNORE,
  long,
  openEndpoint,
  outcomeOf,
  plain,
  post,
  sdkKey,
  TableStore,
  useEndpoint,
} from '../support/endpoint.js'
import { postgres, T0, uniqueName } from '../support/stores.js'

const definedColumn = [
  { name: 'city', type: 4 },
  { name: 'qty', type: 1 },
  { name: 'note', type: 4 },
]

describe('tables', () => {
  const fx = useEndpoint()
  const create = ({ tableMeta, ...rest }: Record<string, object | boolean> = {}, endpoint = fx.endpoint) =>
    call(endpoint, 'CreateTable', [CreateTableRequest, Empty], {
      tableMeta: { tableName: uniqueName(), primaryKey: [{ name: 'k', type: 2 }], ...(tableMeta as object) },
      reservedThroughput: { capacityUnit: {} },
      ...rest,
    })

  it('creates, describes, changes, lists and deletes a table that the typed API shares', async () => {
    const tableName = await fx.createTable({ reservedThroughput: { capacityUnit: { read: 2, write: 2 } } })
    expect(await outcomeOf(fx.createTable({ tableMeta: { tableName } }))).toBe(
      '409 OTSObjectAlreadyExist Requested table already exists.',
    )
    fx.db.now += 5000
    await fx.sdk.updateTable({
      tableName,
      tableOptions: { timeToLive: days(2) },
      reservedThroughput: { capacityUnit: { read: 1, write: 2 } },
    })
    await fx.db.store.updateTable(tableName, { maxVersions: 4 })
    const { tableMeta, tableOptions, reservedThroughputDetails: throughput } = await fx.sdk.describeTable({ tableName })
    expect(tableMeta.primaryKey.map(({ name }) => name)).toEqual(['shop', 'id'])
    expect(tableOptions).toMatchObject({ timeToLive: days(2), maxVersions: 4, allowUpdate: true })
    expect(Number(tableOptions.deviationCellVersionInSec)).toBe(86_400)
    expect(throughput.capacityUnit).toMatchObject({ read: 1, write: 2 })
    expect([Number(throughput.lastIncreaseTime), Number(throughput.lastDecreaseTime)]).toEqual([
      T0 / 1000,
      T0 / 1000 + 5,
    ])
    expect((await fx.sdk.listTable({})).tableNames).toContain(tableName)
    await fx.sdk.deleteTable({ tableName })
    expect(await outcomeOf(fx.sdk.describeTable({ tableName }))).toContain('404 OTSObjectNotExist')
  })

  it('takes updateFullRow at creation only', async () => {
    const tableName = uniqueName()
    await create({ tableMeta: { tableName }, tableOptions: { updateFullRow: true } })
    const update = (tableOptions: object) =>
      call(fx.endpoint, 'UpdateTable', [UpdateTableRequest, UpdateTableResponse], { tableName, tableOptions })
    expect((await update({})).tableOptions).toMatchObject({ updateFullRow: true, timeToLive: -1, maxVersions: 1 })
    expect(await outcomeOf(update({ updateFullRow: false }))).toContain('contain updateFullRow')
  })

  const key = (...primaryKey: object[]) => ({ tableMeta: { primaryKey } })
  const auto = { name: 'n', type: 1, option: 1 }
  const index = (more: object, tableOptions = {}) => ({
    tableMeta: { definedColumn },
    tableOptions,
    indexMetas: [{ name: uniqueName(), primaryKey: ['city'], indexUpdateMode: 0, indexType: 0, ...more }],
  })
  it.each([
    [{ tableMeta: { tableName: '0a' } }, "Invalid table name: '0a'."],
    [key(), 'The number of primary key columns must be in range: [1, 4].'],
    [key({ name: 'a', type: 1 }, { name: 'a', type: 2 }), "Duplicated primary key name: 'a'."],
    [key(auto), "First primary key can't be auto increment"],
    [key({ name: 'a', type: 1 }, { ...auto, type: 2 }), 'AUTO_INCREMENT primary key must be integer.'],
    [{ tableOptions: { timeToLive: 0 } }, 'TimeToLive cannot be 0 or less than -1.'],
    [{ tableOptions: { timeToLive: 60 } }, 'from 86400'],
    [{ tableOptions: { maxVersions: 0 } }, 'The maximum versions cannot be less than or equal to 0.'],
    [{ sseSpec: { enable: true } }, 'encryption is unsupported'],
    [{ streamSpec: { enableStream: true, expirationTime: 169 } }, '[1, 168] hours'],
    [index({ primaryKey: ['unknown'] }), "Index column 'unknown' must be"],
    [index({ indexType: 1 }), "must be the table's first primary key"],
    [index({}, { timeToLive: days(1) }), "Don't support allow update operation on table with index and ttl"],
  ])('refuses %j', async (request, message) => {
    const outcome = await outcomeOf(create(request))
    expect(outcome).toMatch(/^400 OTSParameterInvalid/)
    expect(outcome).toContain(message)
  })

  it('echoes the points at which a table was split beforehand, and lists no time series tables', async () => {
    const split = async (...points: (string | bigint)[]) => {
      const tableName = uniqueName()
      const ends = [INF_MIN, ...points, INF_MAX].map(writeValue)
      const partitions = ends.slice(1).map((end, at) => ({ begin: ends[at], end }))
      await create({ tableMeta: { tableName }, partitions })
      const described = await call(fx.endpoint, 'DescribeTable', [TableNameRequest, DescribeTableResponse], {
        tableName,
      })
      return described.shardSplits.map((key) => readOneRow(key).key[0]?.value)
    }
    expect(await split('a\0', 'b')).toEqual(['a\0', 'b'])
    expect(await outcomeOf(split(...'0123456789'))).toContain('The count of partitions cannot be greater than 10')
    expect(await outcomeOf(split(1n))).toContain('does not match with primary key')
    expect(await outcomeOf(split(''))).toContain('can not be empty string')
    expect(await outcomeOf(split('b', 'a'))).toContain('ascending')
    expect(await post(fx.endpoint, 'ListTimeseriesTable', Buffer.of())).toMatchObject({
      status: 200,
      bytes: Buffer.of(),
    })
  })

  it('refuses a sixth index, and a malformed one before it looks for the table', async () => {
    const index = (primaryKey: string[]) => ({ name: uniqueName(), primaryKey, indexUpdateMode: 0, indexType: 0 })
    const indexMetas = Array.from({ length: 6 }, () => index(['city']))
    expect(await outcomeOf(create({ tableMeta: { definedColumn }, indexMetas }))).toBe(
      '400 OTSParameterInvalid Number of index per table exceeds the quota:5.',
    )
    const request = { mainTableName: 'absent', indexMeta: index([]) }
    expect(await outcomeOf(call(fx.endpoint, 'CreateIndex', [CreateIndexRequest, Empty], request))).toContain(
      '[1, 4] in index.',
    )
  })

  it('stops at the quota of tables', async () => {
    await create()
    expect(await outcomeOf(create({}, await openEndpoint(fx.db.store, { maxTables: 1 })))).toBe(
      '403 OTSQuotaExhausted Number of tables exceeds the quota:1.',
    )
  })

  /** CreateIndex answers after a second at most, and a build waits for every open transaction in the database. */
  const built = (name: string) =>
    expect
      .poll(async () => (await fx.db.store.engine.catalog.load(name)).secondaryIndexes.every(({ ready }) => ready), {
        timeout: 50_000,
      })
      .toBe(true)

  it('reads a secondary index as a table, with its completed key and only its columns', async () => {
    const tableName = await fx.createTable({ tableMeta: { definedColumn } })
    await fx.db.store.table(tableName).putRows([
      { shop: 'a', id: 1n, city: 'Quito', qty: 1n, note: 'not carried' },
      { shop: 'a', id: 2n, city: 'Osaka' },
      { shop: 'a', id: 3n, qty: 3n },
    ])
    const name = uniqueName()
    const indexMeta = { name, primaryKey: ['city'], definedColumn: ['qty'], includeBaseData: true }
    await fx.sdk.createIndex({ mainTableName: tableName, indexMeta })
    await built(tableName)
    expect((await fx.sdk.describeTable({ tableName })).indexMetas).toMatchObject([
      { name, primaryKey: ['city'], definedColumn: ['qty'] },
    ])
    const bound = (value: unknown) => [{ city: value }, ...sdkKey(value, value)]
    const range = await fx.sdk.getRange({
      tableName: name,
      direction: 'FORWARD',
      inclusiveStartPrimaryKey: bound(TableStore.INF_MIN),
      exclusiveEndPrimaryKey: bound(TableStore.INF_MAX),
      limit: 1,
    })
    expect(range.rows.map(plain)).toEqual([{ city: 'Osaka', shop: 'a', id: 2n }])
    expect(range.nextStartPrimaryKey.map((cell) => cell.name)).toEqual(['city', 'shop', 'id'])
    const row = { tableName: name, primaryKey: [{ city: 'Quito' }, ...sdkKey('a', 1)] }
    expect(plain((await fx.sdk.getRow(row)).row)).toEqual({ city: 'Quito', shop: 'a', id: 1n, qty: 1n })

    expect(await outcomeOf(fx.sdk.putRow({ ...row, condition: IGNORE, attributeColumns: [] }))).toContain(
      "Can't write index table directly.",
    )
    expect(await outcomeOf(create({ tableMeta: { tableName: name } }))).toContain('OTSObjectAlreadyExist')
    const dropColumn = () =>
      outcomeOf(
        call(fx.endpoint, 'DeleteDefinedColumn', [DeleteDefinedColumnRequest, Empty], { tableName, columns: ['qty'] }),
      )
    expect(await dropColumn()).toContain(`is used by index '${name}'`)
    await fx.sdk.dropIndex({ mainTableName: tableName, indexName: name })
    expect(await outcomeOf(fx.sdk.getRow(row))).toContain('404 OTSObjectNotExist')
    expect(await dropColumn()).toBe('ok')
  })

  it.skipIf(!postgres)(
    'answers CreateIndex while a long build goes on, and reads the index once it is whole',
    async () => {
      const mainTableName = await fx.createTable({ tableMeta: { definedColumn } })
      await fx.db.store.table(mainTableName).putRow({ shop: 'a', id: 1n, city: 'Quito' })
      const client = new pg.Client(postgres)
      await client.connect()
      onTestFinished(() => client.end())
      // A build waits for whoever may be writing.
      const { id } = await fx.db.store.engine.catalog.load(mainTableName)
      await client.query(`begin; lock ${fx.db.schema}.t${id}_heads in row exclusive mode`)
      const name = uniqueName()
      await fx.sdk.createIndex({ mainTableName, indexMeta: { name, primaryKey: ['city'], definedColumn: [] } })
      const get = () => fx.sdk.getRow({ tableName: name, primaryKey: [{ city: 'Quito' }, ...sdkKey('a', 1)] })
      expect(await outcomeOf(get())).toContain('Disallow read index table in building base state')
      await client.query('rollback')
      await expect.poll(async () => plain((await get()).row), { timeout: 20_000 }).toMatchObject({ city: 'Quito' })
    },
  )

  it('serves an index that the typed API declared, unless its name is ambiguous', async () => {
    const name = uniqueName()
    const define = () =>
      defineTable(uniqueName(), {
        key: { id: col.integer() },
        columns: { city: col.string(), total: col.double() },
        secondaryIndexes: { [name]: { key: ['city'] } },
      })
    await (await fx.db.create(define())).putRow({ id: 1, city: 'Quito', total: 0.5 })
    const get = () => fx.sdk.getRow({ tableName: name, primaryKey: [{ city: 'Quito' }, { id: long(1) }] })
    expect(plain((await get()).row)).toEqual({ city: 'Quito', id: 1n, total: 0.5 })
    await fx.db.create(define())
    expect(await outcomeOf(get())).toContain('Several tables have an index named')
  })

  it('enforces a defined column from when it is added', async () => {
    const tableName = await fx.createTable()
    const put = () =>
      outcomeOf(
        fx.sdk.putRow({ tableName, primaryKey: sdkKey('a', 1), condition: IGNORE, attributeColumns: [{ qty: 'x' }] }),
      )
    expect(await put()).toBe('ok')
    await call(fx.endpoint, 'AddDefinedColumn', [AddDefinedColumnRequest, Empty], { tableName, columns: definedColumn })
    expect(await put()).toContain('400 OTSParameterInvalid')
  })

  it('gives ascending split points, up to a limit', async () => {
    const tableName = await fx.createTable()
    const rows = Array.from({ length: 3000 }, (_, id) => ({ shop: 'a', id: BigInt(id), pad: 'x'.repeat(1200) }))
    await fx.db.store.table(tableName).putRows(rows)
    const split = async (splitPointLimit?: number) => {
      const messages = [ComputeSplitPointsBySizeRequest, ComputeSplitPointsBySizeResponse] as const
      const request = { tableName, splitSize: 1, splitSizeUnitInByte: 2 ** 20, splitPointLimit }
      const { splitPoints, locations } = await call(fx.endpoint, 'ComputeSplitPointsBySize', messages, request)
      expect(Number(locations[0]?.repeat)).toBe(splitPoints.length + 1)
      return splitPoints.map((point) => Number(readOneRow(point).key[1]?.value))
    }
    const points = await split()
    expect(points.length).toBeGreaterThanOrEqual(3)
    expect(points).toEqual(points.toSorted((a, b) => a - b))
    expect(await split(1)).toEqual([expect.toSatisfy((id) => id >= 1000 && id <= 2000)])
  })
})

describe('a definition that adopts a table of the SDK', () => {
  const fx = useEndpoint()

  it('leaves its defined columns as they are, with their types enforced', async () => {
    const definedColumn = [{ name: 'note', type: TableStore.DefinedColumnType.DCT_STRING }]
    const name = await fx.createTable({ tableMeta: { definedColumn } })
    const { store } = fx.db
    const table = defineTable(name, { key: { shop: col.string(), id: col.integer() }, columns: { note: col.string() } })
    for (let run = 0; run < 2; run++) expect(await store.sync([table])).toMatchObject({ changes: [], drift: [] })
    await expect(store.table(name).putRow({ shop: 's', id: 1, note: 1n })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
    })
  })
})
