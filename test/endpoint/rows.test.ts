import { describe, expect, it } from 'vitest'
import { FilterMessage, SingleColumnValueFilter } from '../../src/endpoint/wire/messages/filters.js'
import {
  GetRowRequest,
  GetRowResponse,
  WriteRowRequest,
  WriteRowResponse,
} from '../../src/endpoint/wire/messages/rows.js'
import { AUTO_INCREMENT, INF_MIN, type WireCell } from '../../src/endpoint/wire/plain-buffer.js'
import { readRows } from '../../src/endpoint/wire/plain-buffer-reader.js'
import { writeKey, writeRows, writeValue } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { col, days, defineTable } from '../../src/index.js'
import {
  call,
  expecting,
  IGNORE,
  long,
  outcomeOf,
  plain,
  sdkKey,
  TableStore,
  useEndpoint,
} from '../support/endpoint.js'
import { backends, DAY, openStore, postgres, T0, uniqueName } from '../support/stores.js'

const { ComparatorType: is, SingleColumnCondition: Test } = TableStore
const primaryKey = sdkKey('a', 1)
const wireKey = [
  { column: 'shop', value: 'a' },
  { column: 'id', value: 1n },
]

describe.each(backends)('rows on %s', (backend) => {
  const fx = useEndpoint(backend)

  it('reads through the typed API what the SDK wrote, and the reverse, without loss', async () => {
    const table = defineTable(uniqueName(), {
      key: { text: col.string(), number: col.bigint(), bytes: col.binary() },
      columns: { s: col.string(), i: col.bigint(), d: col.double(), b: col.boolean(), raw: col.binary() },
    })
    const repo = await fx.db.create(table)
    const key = { text: '表格\0😀', number: -(2n ** 63n), bytes: Buffer.from([0, 255]) }
    const columns = { s: '', i: 2n ** 63n - 1n, d: 0.1, b: false, raw: Buffer.from([128, 0, 1]) }
    const toSdk = (values: object) =>
      Object.entries(values).map(([name, value]) => ({ [name]: typeof value === 'bigint' ? long(value) : value }))
    const row = { tableName: table.name, primaryKey: toSdk(key) }

    await fx.sdk.putRow({ ...row, condition: IGNORE, attributeColumns: toSdk(columns) })
    expect(await repo.getRow(key)).toEqual({
      ...key,
      ...columns,
      bytes: new Uint8Array([0, 255]),
      raw: new Uint8Array([128, 0, 1]),
    })
    await repo.updateRow(key, { set: { s: 'é\uFFFD', d: -0 }, increment: { i: -1n } })
    const read = await fx.sdk.getRow(row)
    expect(plain(read.row)).toEqual({ ...key, ...columns, s: 'é\uFFFD', d: -0, i: 2n ** 63n - 2n })
    expect(read.row.attributes.map((cell) => cell.columnName)).toEqual(['b', 'd', 'i', 'raw', 's'])
    await fx.sdk.deleteRow({ ...row, condition: IGNORE })
    expect(await repo.getRow(key)).toBeUndefined()
    expect(plain((await fx.sdk.getRow(row)).row)).toBeUndefined()
  })
})

describe('rows', () => {
  const fx = useEndpoint()
  const put = (tableName: string, attributeColumns: object[], more = {}) =>
    fx.sdk.putRow({ tableName, primaryKey, condition: IGNORE, attributeColumns, ...more })
  const update = (tableName: string, updateOfAttributeColumns: object[], more = {}) =>
    fx.sdk.updateRow({ tableName, primaryKey, condition: IGNORE, updateOfAttributeColumns, ...more })
  const get = async (tableName: string, more = {}) =>
    plain((await fx.sdk.getRow({ tableName, primaryKey, ...more })).row)
  const wireGet = async (tableName: string, more: object) => {
    const request = { tableName, primaryKey: writeKey(wireKey), ...more }
    return readRows((await call(fx.endpoint, 'GetRow', [GetRowRequest, GetRowResponse], request)).row)[0]?.cells
  }

  it('selects versions by count, range and exact time, and deletes one or all', async () => {
    const tableName = await fx.createTable({ tableOptions: { maxVersions: 3 } })
    await put(tableName, [...[1, 2, 3, 4].map((n) => ({ c: `v${n}`, timestamp: T0 + n })), { other: true }])
    const values = async (more: object) =>
      (await wireGet(tableName, { columnsToGet: ['c'], ...more }))?.map(({ value }) => value)
    expect(await values({ maxVersions: 10 })).toEqual(['v4', 'v3', 'v2'])
    expect(await values({ timeRange: { startTime: 0, endTime: T0 + 4 } })).toEqual(['v3', 'v2'])
    expect(await values({ timeRange: { startTime: 0, endTime: '9223372036854775807' }, maxVersions: 2 })).toEqual([
      'v4',
      'v3',
    ])
    expect(await values({ timeRange: { specificTime: T0 + 3 } })).toEqual(['v3'])
    expect(await values({ timeRange: { specificTime: T0 + 1 } })).toBeUndefined()
    expect((await get(tableName, { timeRange: { specificTime: T0 + 3 } })).c).toBe('v3')
    expect(await outcomeOf(values({ timeRange: { specificTime: T0 }, maxVersions: 2 }))).toContain('at the same time')
    await update(tableName, [{ DELETE: [{ c: long(T0 + 4) }] }, { DELETE_ALL: ['other'] }])
    expect(await get(tableName)).toEqual({ shop: 'a', id: 1n, c: 'v3' })
  })

  it('counts a row as missing only if attributes alone were asked for and none is there', async () => {
    const tableName = await fx.createTable()
    await put(tableName, [{ a: 'x' }, { b: 'y' }, { c: 'z' }])
    expect(await get(tableName, { columnsToGet: ['nope'] })).toBeUndefined()
    expect(await get(tableName, { columnsToGet: ['nope', 'id'] })).toEqual({ shop: 'a', id: 1n })
    expect(await get(tableName, { startColumn: 'b', endColumn: 'c' })).toEqual({ shop: 'a', id: 1n, b: 'y' })
    const columnFilter = new TableStore.ColumnPaginationFilter(1, 1)
    expect(await get(tableName, { startColumn: 'b', columnFilter })).toEqual({ shop: 'a', id: 1n, c: 'z' })
  })

  it('filters after projection, passes missing columns by default, and never equates types', async () => {
    const tableName = await fx.createTable()
    await put(tableName, [{ n: long(5) }, { s: 'x' }])
    const passes = async (columnFilter: unknown, more = {}) =>
      (await get(tableName, { columnFilter, ...more })) !== undefined
    expect(await passes(new Test('n', long(5), is.EQUAL))).toBe(true)
    expect(await passes(new Test('n', 5, is.EQUAL))).toBe(false)
    expect(await passes(new Test('n', long(6), is.EQUAL), { columnsToGet: ['s'] })).toBe(true)
    expect(await passes(new Test('n', long(5), is.EQUAL, false), { columnsToGet: ['s'] })).toBe(false)
    const anyOf = (count: number) => {
      const filter = new TableStore.CompositeCondition(TableStore.LogicalOperator.OR)
      for (let n = 0; n < count; n++) filter.addSubCondition(new Test('n', long(n), is.EQUAL))
      return filter
    }
    expect(await passes(anyOf(31))).toBe(true)
    expect(await outcomeOf(passes(anyOf(32)))).toBe('400 OTSParameterInvalid The count of filter exceeds the max: 32.')
  })

  it('compares what a regex extracts, and tests whether it finds anything', async () => {
    const tableName = await fx.createTable()
    await put(tableName, [{ s: 'size:12;' }])
    const passes = async (comparator: number, regex: string) => {
      const filter = SingleColumnValueFilter.encode({
        comparator,
        columnName: 's',
        columnValue: writeValue(9n),
        filterIfMissing: true,
        latestVersionOnly: true,
        valueTransRule: { regex, castType: 0 },
      })
      return (
        (await wireGet(tableName, { maxVersions: 1, filter: FilterMessage.encode({ type: 1, filter }) })) !== undefined
      )
    }
    const outcomes = [
      await passes(3, 'size:(\\d+)'),
      await passes(5, 'size:(\\d+)'),
      await passes(7, 'x'),
      await passes(8, 'x'),
    ]
    expect(outcomes).toEqual([true, false, false, true])
  })

  it('checks conditions, returns increments and reports capacity', async () => {
    const tableName = await fx.createTable()
    const failed = '403 OTSConditionCheckFail Condition check failed.'
    expect(await outcomeOf(put(tableName, [], { condition: expecting('EXPECT_EXIST') }))).toBe(failed)
    const written = await put(tableName, [{ big: 'x'.repeat(8192) }], { condition: expecting('EXPECT_NOT_EXIST') })
    expect(written.consumed.capacityUnit).toMatchObject({ read: 1, write: 3 })
    expect((await fx.sdk.getRow({ tableName, primaryKey })).consumed.capacityUnit).toMatchObject({ read: 3, write: 0 })
    const returnContent = { returnType: TableStore.ReturnType.AfterModify, returnColumns: ['n'] }
    const guarded = { returnContent, condition: expecting('IGNORE', new Test('n', long(7), is.LESS_THAN)) }
    const increment = () => update(tableName, [{ INCREMENT: [{ n: long(7) }] }], guarded)
    expect(plain((await increment()).row)).toEqual({ shop: 'a', id: 1n, n: 7n })
    expect(await outcomeOf(increment())).toBe(failed)
  })

  it('allocates rising auto-increment keys', async () => {
    const key = [
      { name: 'shop', type: 'STRING' },
      { name: 'id', type: 'INTEGER', option: 'AUTO_INCREMENT' },
    ]
    const tableName = await fx.createTable({ tableMeta: { primaryKey: key } })
    const next = {
      primaryKey: sdkKey('a', TableStore.PK_AUTO_INCR),
      returnContent: { returnType: TableStore.ReturnType.Primarykey },
    }
    const [first, second] = [
      plain((await put(tableName, [{ n: 1 }], next)).row),
      plain((await put(tableName, [{ n: 2 }], next)).row),
    ]
    expect(second.id).toBeGreaterThan(first.id)
    expect(await fx.db.store.table(tableName).getRow(second)).toEqual({ ...second, n: 2 })
    expect(await outcomeOf(put(tableName, [], { ...next, condition: expecting('EXPECT_NOT_EXIST') }))).toContain(
      'Invalid expect:EXPECT_NOT_EXIST when modify row with pk auto increment.',
    )
  })

  it("obeys the table's options", async () => {
    const tableName = await fx.createTable({ tableOptions: { timeToLive: days(1), allowUpdate: false } })
    await put(tableName, [{ c: 'x' }])
    expect(await outcomeOf(update(tableName, [{ PUT: [{ c: 'y' }] }]))).toBe(
      '400 OTSParameterInvalid Update operation is not allowed in this table',
    )
    expect(await outcomeOf(put(tableName, [{ c: 'x', timestamp: T0 - 2 * DAY }]))).toBe(
      '400 OTSParameterInvalid Invalid timestamp. Cell:c.',
    )
    fx.db.now += DAY + 1000
    expect(await get(tableName)).toBeUndefined()
  })

  it("refuses bad writes in Tablestore's words", async () => {
    const tableName = await fx.createTable({ tableMeta: { definedColumn: [{ name: 'n', type: 1 }] } })
    const send = (cells: WireCell[], key: WireCell[] = wireKey, operation = 'UpdateRow') => {
      const request = { tableName, row: writeRows([{ key, cells }]), condition: { rowExistence: 0 } }
      return outcomeOf(call(fx.endpoint, operation, [WriteRowRequest, WriteRowResponse], request))
    }
    const [shop, id] = wireKey as [WireCell, WireCell]
    const c = { column: 'c', value: 1n }
    const big = (column: string, bytes: number) => ({ column, value: 'x'.repeat(bytes) })
    const cases: [Promise<string>, string][] = [
      [send([c], [shop]), 'OTSInvalidPK Validate PK size fail. Input: 1, Meta: 2.'],
      [send([c], [id, shop]), 'OTSInvalidPK Validate PK name fail. Input: id, Meta: shop.'],
      [send([c], [shop, { ...id, value: new Uint8Array(1) }]), 'Input: VT_BLOB, Meta: VT_INTEGER.'],
      [send([c], [shop, { ...id, value: AUTO_INCREMENT }]), 'OTSInvalidPK Validate PK type fail.'],
      [send([c], [shop, { ...id, value: INF_MIN }]), 'VT_INF_MIN is an invalid type for the primary key.'],
      [send([c], [big('shop', 1025), id]), "column: 'shop' exceeds the MaxLength:1024 with CurrentLength:1025."],
      [send([]), 'Attribute column is missing.'],
      [send([{ ...c, column: '1x' }]), "Invalid column name: '1x'."],
      [send([{ ...c, column: 'id' }]), 'Duplicated attribute column name with primary key column: id.'],
      [send([{ ...c, value: Number.NaN }]), "NaN can't be set to double value."],
      [send([big('n', 1)]), 'Invalid column type for column n expect VT_INTEGER actual VT_STRING'],
      [send([{ ...c, version: -1 }]), 'Timestamp must be in range [0, INT64_MAX/1000).'],
      [send([{ ...c, version: 2 ** 53 }]), 'Timestamp must be at most 9007199254740991'],
      [send([{ column: 'c', operation: 3 }]), 'Timestamp must be given when type is DELETE_ONE_VERSION.'],
      [send([{ column: 'c', operation: 1, version: 1 }]), 'Timestamp cannot be given when type is DELETE_ALL_VERSION.'],
      [send([{ ...c, operation: 4 }], wireKey, 'PutRow'), 'only UpdateRow takes'],
      [send(Array(1025).fill(c)), 'limit count: 1024, column count: 1025.'],
      [send([big('c', 2 ** 21 + 1)]), 'exceeds the MaxLength:2097152 with CurrentLength:2097153.'],
      [
        send([big('c', 2 ** 21), big('d', 2 ** 21)]),
        'UpdateRow request exceeds the limit, limit size: 4194304, data size: 4194321.',
      ],
      [outcomeOf(wireGet(tableName, {})), 'No version condition is specified.'],
    ]
    for (const [outcome, message] of cases)
      expect(await outcome).toSatisfy((text) => text.startsWith('400') && text.includes(message), message)
    expect(await get(tableName)).toBeUndefined()
    expect(await outcomeOf(get('absent'))).toBe('404 OTSObjectNotExist Requested table does not exist.')
  })

  it.skipIf(!postgres)('follows a table that another process has made again with another key', async () => {
    const other = await openStore({ schema: fx.db.schema })
    const tableName = await fx.createTable()
    await put(tableName, [])
    const remake = async (key: object) => {
      await other.deleteTable(tableName)
      await other.createTable(defineTable(tableName, { key, columns: {} }))
    }
    await remake({ name: col.string() })
    expect(await outcomeOf(put(tableName, [], { primaryKey: [{ name: 'n' }] }))).toBe('ok')
    await remake({ title: col.string() })
    expect(await outcomeOf(get(tableName, { primaryKey: [{ name: 'n' }] }))).toContain('Input: name, Meta: title.')
  })
})
