import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import {
  BulkExportRequest,
  BulkExportResponse,
  GetRangeRequest,
  GetRangeResponse,
} from '../../src/endpoint/wire/messages/rows.js'
import { crcOfBytes, INF_MAX, INF_MIN, keyCells } from '../../src/endpoint/wire/plain-buffer.js'
import { readRows } from '../../src/endpoint/wire/plain-buffer-reader.js'
import { writeKey } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { call, outcomeOf, plain, sdkKey, TableStore, useEndpoint } from '../support/endpoint.js'

const { INF_MIN: MIN, INF_MAX: MAX } = TableStore

describe('ranges', () => {
  const fx = useEndpoint()
  const tableOf = async (rows: object[]) => {
    const tableName = await fx.createTable()
    await fx.db.store.table(tableName).putRows(rows)
    return tableName
  }
  const numbered = (count: number, columns: (id: number) => object = () => ({})) =>
    Array.from({ length: count }, (_, id) => ({ shop: 'a', id: BigInt(id), ...columns(id) }))
  const page = async (tableName: string, more = {}) => {
    const whole = { inclusiveStartPrimaryKey: sdkKey(MIN, MIN), exclusiveEndPrimaryKey: sdkKey(MAX, MAX) }
    const { rows, nextStartPrimaryKey } = await fx.sdk.getRange({ tableName, direction: 'FORWARD', ...whole, ...more })
    return { rows: rows.map(plain), next: plain({ primaryKey: nextStartPrimaryKey }) }
  }

  it('returns exactly the rows between any two bounds, either way, page by page', async () => {
    const shops = ['a', 'b', 'c']
    const all = shops.flatMap((shop) => [0, 1, 2].map((id) => ({ shop, id: BigInt(id) })))
    const tableName = await tableOf(all)
    // A bound is two ranks, of which -1 and 3 are the infinities.
    const bound = fc.tuple(fc.integer({ min: -1, max: 3 }), fc.integer({ min: -1, max: 3 }))
    const toKey = ([shop, id]: number[]) => sdkKey([MIN, ...shops, MAX][shop + 1], [MIN, 0, 1, 2, MAX][id + 1])
    const place = ([shop, id]: number[]) => shop * 10 + id
    const property = fc.asyncProperty(bound, bound, fc.integer({ min: 1, max: 9 }), async (start, end, limit) => {
      const sign = place(start) < place(end) ? 1 : -1
      const range = { direction: sign > 0 ? 'FORWARD' : 'BACKWARD', exclusiveEndPrimaryKey: toKey(end), limit }
      const first = page(tableName, { ...range, inclusiveStartPrimaryKey: toKey(start) })
      if (place(start) === place(end)) {
        expect(await outcomeOf(first)).toContain('must more than end key in BACKWARD')
        return
      }
      let { rows, next } = await first
      while (next) {
        const more = await page(tableName, { ...range, inclusiveStartPrimaryKey: sdkKey(next.shop, Number(next.id)) })
        expect(more.rows[0]).toEqual(next)
        rows = [...rows, ...more.rows]
        next = more.next
      }
      const inside = all.filter(({ shop, id }) => {
        const at = sign * place([shops.indexOf(shop), Number(id)])
        return at >= sign * place(start) && at < sign * place(end)
      })
      expect(rows).toEqual(sign > 0 ? inside : inside.reverse())
    })
    await fc.assert(property, { seed: 6, numRuns: 100 })
  })

  it('ends a page after 5000 rows read, whether or not they pass the filter', async () => {
    const tableName = await tableOf(numbered(5001, (id) => ({ last: id === 5000 })))
    const columnFilter = new TableStore.SingleColumnCondition('last', true, TableStore.ComparatorType.EQUAL)
    expect(await page(tableName, { columnFilter, limit: 1 })).toEqual({ rows: [], next: { shop: 'a', id: 5000n } })
    const rest = await page(tableName, { inclusiveStartPrimaryKey: sdkKey('a', 1) })
    expect([rest.rows.length, rest.next]).toEqual([5000, undefined])
  })

  it('ends a page before it passes 4 MB', async () => {
    const tableName = await tableOf(numbered(3, () => ({ big: 'x'.repeat(1_500_000) })))
    const { rows, next } = await page(tableName)
    expect([rows.length, next?.id]).toEqual([2, 2n])
  })

  it('answers as PlainBuffer or as a row matrix, in bulk exports and in ranges', async () => {
    const tableName = await tableOf(numbered(2, (id) => (id ? { b: true } : {})))
    const bound = (value) => writeKey(keyCells([{ name: 'shop' }, { name: 'id' }], [value, value]))
    const whole = { tableName, inclusiveStartPrimaryKey: bound(INF_MIN), exclusiveEndPrimaryKey: bound(INF_MAX) }
    const send = (more: object) =>
      call(fx.endpoint, 'BulkExport', [BulkExportRequest, BulkExportResponse], { ...whole, ...more })
    expect(readRows((await send({ dataBlockTypeHint: 0 })).rows).map(({ cells }) => cells.length)).toEqual([0, 1])
    const { rows, consumed } = await send({ columnsToGet: ['id', 'b'] })
    expect([consumed.capacityUnit.read, Number(consumed.dataSize?.readSize)]).toEqual([0, 32])
    const expected = [
      '53524d30 22000000 1b000000 01000000 01000000', // magic, offsets of the rows and options, column counts
      '02006964 010062', // id, b
      '0a00 0302000000', // not the whole keys, two rows
      '02 000000000000000000 06',
      '02 000100000000000000 0201',
      '01',
    ]
    expect(Buffer.from(rows.subarray(0, -1)).toString('hex')).toBe(expected.join('').replaceAll(' ', ''))
    expect(rows.at(-1)).toBe(crcOfBytes(0, rows, 0, rows.length - 1))

    const read = { ...whole, direction: 0, maxVersions: 1, columnsToGet: ['id', 'b'], dataBlockTypeHint: 1 }
    const range = (more: object) =>
      call(fx.endpoint, 'GetRange', [GetRangeRequest, GetRangeResponse], { ...read, ...more })
    expect(await range({ returnEntirePrimaryKeys: false })).toMatchObject({ dataBlockType: 1, rows })
    expect((await range({})).rows.toString()).toContain('shop')
    expect((await range({ columnsToGet: ['zz', 'yy', 'id'] })).rows.toString()).toMatch(/id.+yy.+zz/s)
    const versioned = await range({ maxVersions: 2, returnEntirePrimaryKeys: false })
    expect(readRows(versioned.rows).map(({ key }) => key)).toMatchObject([[{ value: 0n }], [{ value: 1n }]])
  })
})
