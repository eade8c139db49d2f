import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { toTablestoreError } from '../../src/endpoint/errors.js'
import { OPERATIONS } from '../../src/endpoint/operations/index.js'
import { createContext } from '../../src/endpoint/operations/operation.js'
import { checkEndpointOptions } from '../../src/endpoint/options.js'
import * as filters from '../../src/endpoint/wire/messages/filters.js'
import * as rows from '../../src/endpoint/wire/messages/rows.js'
import * as streams from '../../src/endpoint/wire/messages/streams.js'
import * as tables from '../../src/endpoint/wire/messages/tables.js'
import { AUTO_INCREMENT, INF_MAX, INF_MIN, keyCells } from '../../src/endpoint/wire/plain-buffer.js'
import { readRows } from '../../src/endpoint/wire/plain-buffer-reader.js'
import { writeKey, writeRows, writeValue } from '../../src/endpoint/wire/plain-buffer-writer.js'
import { hasCode } from '../../src/model/errors.js'
import { useEndpoint } from '../support/endpoint.js'
import { T0 } from '../support/stores.js'

const seed = 6
const maybe = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 2 })
const text = fc.string({ unit: 'binary', maxLength: 8 })
const value = fc.oneof(
  text,
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  fc.double(),
  fc.boolean(),
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  fc.constantFrom(INF_MIN, INF_MAX, AUTO_INCREMENT),
)
const cellOf = (column: fc.Arbitrary<string>) =>
  fc.record({
    column,
    value: maybe(value),
    operation: maybe(fc.nat(5)),
    version: maybe(fc.oneof(fc.maxSafeInteger(), fc.constant(T0))),
  })
const row = fc.record({
  key: fc.array(cellOf(text), { maxLength: 4 }),
  cells: fc.array(cellOf(text), { maxLength: 4 }),
  deleted: fc.boolean(),
  sequence: maybe(fc.record({ epoch: fc.nat(), timestamp: fc.maxSafeNat(), rowIndex: fc.nat() })),
})

/** Overwrites, inserts or deletes a few bytes. */
const damage = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.array(fc.nat(255), { maxLength: 1 })), {
  minLength: 1,
  maxLength: 3,
})
function damaged(bytes: Uint8Array, edits: [number, number, number[]][]) {
  const result = [...bytes]
  for (const [at, count, inserted] of edits) result.splice(at % (result.length + 1), count, ...inserted)
  return Buffer.from(result)
}

describe('PlainBuffer', () => {
  it('reads back whatever it writes', () => {
    const property = fc.property(fc.array(row, { maxLength: 3 }), (written) => {
      expect(readRows(writeRows(written))).toEqual(written)
    })
    fc.assert(property, { seed, numRuns: 500 })
  })

  it('refuses damaged bytes with its own error, and notices nearly all damage', () => {
    let [refused, misread] = [0, 0]
    const property = fc.property(row, damage, (written, edits) => {
      const bytes = Buffer.from(writeRows([{ ...written, sequence: undefined }]))
      try {
        if (!bytes.equals(writeRows(readRows(damaged(bytes, edits))))) misread++
      } catch (error) {
        expect(hasCode(error, 'INVALID_ARGUMENT')).toBe(true)
        refused++
      }
    })
    fc.assert(property, { seed, numRuns: 4000 })
    // An 8-bit checksum lets one in 256 through.
    expect(misread).toBeLessThan(refused / 100)
  })
})

describe('requests', () => {
  const fx = useEndpoint()
  const tableName = 'fuzzed'
  const columns = [{ name: 'shop' }, { name: 'id' }]
  const key = keyCells(columns, ['a', 1n])
  const columnValue = writeValue('x')
  const test = { comparator: 1, columnName: 'c', columnValue, filterIfMissing: false, latestVersionOnly: false }
  const leaf = {
    type: 1,
    filter: filters.SingleColumnValueFilter.encode({ ...test, valueTransRule: { regex: '(x+)', castType: 3 } }),
  }
  const filter = filters.FilterMessage.encode({
    type: 2,
    filter: filters.CompositeColumnValueFilter.encode({ combinator: 3, subFilters: [leaf, leaf] }),
  })
  const read = {
    tableName,
    columnsToGet: ['c'],
    maxVersions: 2,
    timeRange: { startTime: 1, endTime: 2 * T0 },
    filter,
    startColumn: 'a',
  }
  const condition = { rowExistence: 0, columnCondition: filter }
  const write = {
    row: writeRows([{ key, cells: [{ column: 'c', value: 'x' }] }]),
    condition,
    returnContent: { returnType: 2, returnColumnNames: ['c'] },
  }
  const bounds = {
    inclusiveStartPrimaryKey: writeKey(key),
    exclusiveEndPrimaryKey: writeKey(keyCells(columns, [INF_MAX, INF_MIN])),
  }
  const streamSpec = { enableStream: true, expirationTime: 1, oldColumnsToGet: { type: 1, columnName: ['c'] } }
  const valid: Record<string, Uint8Array> = {
    UpdateRow: rows.WriteRowRequest.encode({ tableName, ...write }),
    GetRow: rows.GetRowRequest.encode({ ...read, primaryKey: writeKey(key) }),
    GetRange: rows.GetRangeRequest.encode({ ...read, ...bounds, direction: 0, limit: 5 }),
    BatchGetRow: rows.BatchGetRowRequest.encode({ tables: [{ ...read, primaryKey: [writeKey(key)] }] }),
    BatchWriteRow: rows.BatchWriteRowRequest.encode({
      tables: [{ tableName, rows: [{ type: 1, ...write }] }],
      isAtomic: true,
    }),
    BulkExport: rows.BulkExportRequest.encode({ ...read, ...bounds }),
    UpdateTable: tables.UpdateTableRequest.encode({
      tableName,
      streamSpec,
      tableOptions: { maxVersions: 2, deviationCellVersionInSec: 999 },
    }),
    ComputeSplitPointsBySize: tables.ComputeSplitPointsBySizeRequest.encode({
      tableName,
      splitSize: 2 ** 40,
      splitPointLimit: 1,
    }),
    ListStream: streams.ListStreamRequest.encode({ tableName }),
  }

  it('answers any bytes with a result or a refusal, never with an internal error', async () => {
    await fx.createTable({ tableMeta: { tableName } })
    const context = createContext(fx.db.store.engine, checkEndpointOptions({}))
    const run = (name: string, body: Uint8Array) => OPERATIONS.get(name)?.run(body, context)
    for (const [name, body] of Object.entries(valid)) await run(name, body)

    const mutated = fc
      .tuple(fc.constantFrom(...Object.keys(valid)), damage)
      .map(([name, edits]) => [name, damaged(valid[name], edits)])
    const random = fc.tuple(fc.constantFrom(...OPERATIONS.keys()), fc.uint8Array({ maxLength: 30 }))
    // Damage rarely gets past the checksums, so these rows are well formed and only their contents are wild.
    const wild = fc
      .tuple(
        fc.constantFrom('PutRow', 'UpdateRow', 'DeleteRow'),
        fc.oneof(fc.constant(key), fc.tuple(cellOf(fc.constant('shop')), cellOf(fc.constant('id')))),
        fc.array(cellOf(fc.constantFrom('c', 'id', '__proto__', '')), { maxLength: 2 }),
      )
      .map(([name, wildKey, cells]) => [
        name,
        rows.WriteRowRequest.encode({ tableName, condition, row: writeRows([{ key: wildKey, cells }]) }),
      ])
    const property = fc.asyncProperty(fc.oneof(mutated, mutated, random, wild), async ([name, body]) => {
      await run(name, body)?.catch((error) => {
        if (toTablestoreError(error).status >= 500) throw error
      })
    })
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 4000) })
  })
})
