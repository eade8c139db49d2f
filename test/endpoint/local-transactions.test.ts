import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import pg from 'pg'
import { describe, expect, it, onTestFinished } from 'vitest'
import { refTo } from '../../src/engine/rows/access.js'
import { LocalTransaction, startLocalTransaction } from '../../src/engine/rows/local-transactions.js'
import type { CellChange, Change } from '../../src/model/change.js'
import { ALL_VERSIONS } from '../../src/model/rows.js'
import {
  expecting,
  IGNORE,
  long,
  openEndpoint,
  outcomeOf,
  plain,
  sdkFor,
  sdkKey,
  TableStore,
  useEndpoint,
} from '../support/endpoint.js'
import { backends, codeOf, openStore, postgres, sql, T0 } from '../support/stores.js'

const CONFLICT = '409 OTSRowOperationConflict Data is being modified by the other request.'
const ENDED = '400 OTSSessionNotExist Session not exist or may be timeout.'

function clientOf(sdk, tableName: string) {
  return {
    start: async (shop = 'a') => (await sdk.startLocalTransaction({ tableName, primaryKey: [{ shop }] })).transactionId,
    commit: (transactionId: string) => sdk.commitTransaction({ transactionId }),
    abort: (transactionId: string) => sdk.abortTransaction({ transactionId }),
    put: (id: number, n: unknown, transactionId?: string, more = {}) =>
      sdk.putRow({
        tableName,
        primaryKey: sdkKey('a', id),
        condition: IGNORE,
        attributeColumns: [{ n }],
        transactionId,
        ...more,
      }),
    get: async (id: number, transactionId?: string) =>
      plain((await sdk.getRow({ tableName, primaryKey: sdkKey('a', id), transactionId })).row)?.n,
  }
}

describe.each(backends)('local transactions on %s', (backend) => {
  const fx = useEndpoint(backend)

  it('shows its writes to itself alone, holds its partition, and commits them with their own versions', async () => {
    const tableName = await fx.createTable()
    const { start, commit, put, get } = clientOf(fx.sdk, tableName)
    const table = fx.db.store.table(tableName)
    await put(1, 'old')
    const id = await start()
    fx.db.now += 5
    await put(1, 'new', id)
    expect([await get(1, id), await get(1)]).toEqual(['new', 'old'])
    expect([await outcomeOf(start()), await outcomeOf(put(2, 'x'))]).toEqual([CONFLICT, CONFLICT])
    expect(await codeOf(table.putRow({ shop: 'a', id: 2n }))).toBe('PARTITION_LOCKED')
    expect(await codeOf(table.putRow({ shop: 'b', id: 2n }))).toBe('ok')
    expect(await outcomeOf(put(1, 'x', id, { condition: expecting('EXPECT_NOT_EXIST') }))).toContain(
      'OTSConditionCheckFail',
    )
    expect(await outcomeOf(put(1, 'x', id, { primaryKey: sdkKey('b', 1) }))).toBe(
      '400 OTSDataOutOfRange Data out of scope of transaction. Transaction PartKey:a. Data PartKey:b',
    )
    fx.db.now += 5
    await commit(id)
    expect(await table.getVersions({ shop: 'a', id: 1n })).toEqual({ n: [{ version: T0 + 5, value: 'new' }] })
    expect([await outcomeOf(commit(id)), await outcomeOf(get(1, id)), await outcomeOf(put(2, 'x'))]).toEqual([
      ENDED,
      ENDED,
      'ok',
    ])
  })
})

describe('local transactions', () => {
  const fx = useEndpoint()

  it('lays batches over ranges in both directions, and leaves nothing when aborted', async () => {
    const tableName = await fx.createTable()
    const { start, abort } = clientOf(fx.sdk, tableName)
    const evens = Array.from({ length: 200 }, (_, at) => at * 2)
    await fx.db.store.table(tableName).putRows(evens.map((id) => ({ shop: 'a', id: BigInt(id) })))
    const transactionId = await start()
    const row = (type: string, id: number) => ({
      type,
      condition: IGNORE,
      primaryKey: sdkKey('a', id),
      attributeColumns: [],
    })
    const rows = [
      row('PUT', -1),
      row('DELETE', 0),
      row('PUT', 255),
      row('DELETE', 254),
      row('PUT', 143),
      row('PUT', 999),
      row('PUT', 1000),
    ]
    await fx.sdk.batchWriteRow({ tables: [{ tableName, rows }], transactionId })
    const ids = async (direction: string, from: unknown, to: unknown, more = {}) => {
      const bounds = { inclusiveStartPrimaryKey: sdkKey('a', from), exclusiveEndPrimaryKey: sdkKey('a', to) }
      return (await fx.sdk.getRange({ tableName, direction, ...bounds, ...more })).rows.map((found) =>
        Number(plain(found).id),
      )
    }
    const seen = [-1, 143, 255, 999, ...evens.filter((id) => id !== 0 && id !== 254)].sort((a, b) => a - b)
    expect(await ids('FORWARD', TableStore.INF_MIN, 1000, { transactionId })).toEqual(seen)
    expect(await ids('BACKWARD', 999, -1, { transactionId })).toEqual(seen.slice(1).reverse())
    await abort(transactionId)
    expect(await ids('FORWARD', TableStore.INF_MIN, TableStore.INF_MAX)).toEqual(evens)
  })

  it('gives the same rows, before and after its commit, as the same writes made outside one', async () => {
    const { engine } = fx.db.store
    const ref = refTo(await engine.catalog.load(await fx.createTable({ tableOptions: { maxVersions: 3 } })))
    const column = fc.constantFrom('x', 'y')
    const version = fc.integer({ min: T0 - 2, max: T0 + 2 })
    const set = fc.record({
      kind: fc.constant('set'),
      column,
      value: fc.oneof(fc.bigInt(0n, 9n), fc.constant('L'.repeat(5000))),
      version: fc.option(version, { nil: undefined }),
    })
    const cell = fc.oneof(
      set,
      fc.record({ kind: fc.constant('increment'), column, by: fc.constant(1n) }),
      fc.record({ kind: fc.constant('removeVersion'), column, version }),
      fc.record({ kind: fc.constant('remove'), column }),
    ) as fc.Arbitrary<CellChange>
    const change = fc.oneof(
      {
        weight: 5,
        arbitrary: fc.record({ kind: fc.constant('update'), cells: fc.array(cell, { minLength: 1, maxLength: 2 }) }),
      },
      fc.record({ kind: fc.constant('put'), cells: fc.array(set, { maxLength: 3 }) }),
      fc.constant({ kind: 'delete', cells: [] }),
    ) as fc.Arbitrary<Omit<Change, 'key'>>
    const changes = fc.array(change, { maxLength: 5 })
    let run = 0n
    const read = async (from: Pick<LocalTransaction, 'get'>, shop: string) => {
      const row = await from.get(ref, [shop, run], { versions: ALL_VERSIONS })
      return row?.cells.map(({ column, version, value }) => `${column} ${version} ${value}`).sort()
    }
    const write = (shop: string, one: Omit<Change, 'key'>) =>
      codeOf((async () => engine.rows.write(ref, { ...one, key: [shop, run] }))())
    const property = fc.asyncProperty(changes, changes, async (before, inside) => {
      run++
      for (const one of before) await Promise.all([write('in', one), write('out', one)])
      const transaction = await LocalTransaction.open(engine, await startLocalTransaction(engine, ref, 'in'))
      try {
        for (const one of inside) {
          const [result] = await transaction.write([{ ...one, key: ['in', run] }])
          expect(result?.ok ? 'ok' : result?.error.code).toBe(await write('out', one))
        }
        expect(await read(transaction, 'in')).toEqual(await read(engine.rows, 'out'))
      } finally {
        await transaction.commit()
      }
      const later = { kind: 'update', cells: [{ kind: 'set', column: 'x', value: 'later' }] } as const
      await Promise.all([write('in', later), write('out', later)])
      expect(await read(engine.rows, 'in')).toEqual(await read(engine.rows, 'out'))
    })
    await fc.assert(property, { seed: 6, numRuns: Number(process.env.RUNS ?? 40) })
  })

  it('refuses a malformed id, and more than 4 MB, and stays usable', async () => {
    const { start, commit, put, get } = clientOf(fx.sdk, await fx.createTable())
    expect(await outcomeOf(commit('nonsense'))).toBe('400 OTSParameterInvalid TransactionID is invalid.')
    const id = await start()
    const big = 'x'.repeat(1_500_000)
    const outcomes = [
      await outcomeOf(put(1, big, id)),
      await outcomeOf(put(2, big, id)),
      await outcomeOf(put(3, big, id)),
    ]
    expect(outcomes).toEqual(['ok', 'ok', expect.stringContaining('OTSOutOfTransactionDataSizeLimit')])
    await commit(id)
    expect([(await get(2)).length, await get(3)]).toEqual([big.length, undefined])
  })

  describe.skipIf(!postgres)('across processes', () => {
    const connection = async () => {
      const client = new pg.Client(postgres)
      await client.connect()
      onTestFinished(() => client.end())
      await client.query('begin')
      return client
    }

    it('loses no update when every request goes to another instance', async () => {
      const tableName = await fx.createTable()
      const other = await openStore({ schema: fx.db.schema, clock: () => fx.db.now })
      const clients = [fx.sdk, sdkFor(await openEndpoint(other))].map((sdk) => clientOf(sdk, tableName))
      const addOne = async (worker: number) => {
        const [here, there] = worker % 2 ? clients : clients.toReversed()
        let id: string | undefined
        while (!id) id = await here.start().catch((error) => (error.code === 409 ? sleep(5) : Promise.reject(error)))
        await here.put(1, long(((await there.get(1, id)) ?? 0n) + 1n), id)
        await there.commit(id)
      }
      await Promise.all(Array.from({ length: 8 }, (_, worker) => addOne(worker)))
      expect(await clients[0].get(1)).toBe(8n)
    })

    it('starts only once the writes in flight have committed', async () => {
      const tableName = await fx.createTable()
      const { start, get } = clientOf(fx.sdk, tableName)
      const client = await connection()
      await fx.db.store.within(client).table(tableName).putRow({ shop: 'a', id: 1n, n: 'in flight' })
      const [{ pid }] = (await client.query('select pg_backend_pid() as pid')).rows
      const firstRead = start().then((id) => get(1, id))
      const waiting =
        "select from pg_locks where locktype = 'advisory' and not granted and $1 = any(pg_blocking_pids(pid))"
      await expect.poll(() => sql(waiting, [pid]), { interval: 10, timeout: 10_000 }).toHaveLength(1)
      await client.query('commit')
      expect(await firstRead).toBe('in flight')
    })

    it("refuses a held partition without waiting for the table's other writers", async () => {
      const tableName = await fx.createTable()
      const { start } = clientOf(fx.sdk, tableName)
      await start()
      const client = await connection()
      await fx.db.store.within(client).table(tableName).putRow({ shop: 'b', id: 1n })
      expect(await outcomeOf(start())).toBe(CONFLICT)
    })

    it('serves one request at a time', async () => {
      const { start, put } = clientOf(fx.sdk, await fx.createTable())
      const id = await start()
      const client = await connection()
      await client.query(`select from ${fx.db.schema}.partition_locks where token = $1 for update`, [id])
      expect(await outcomeOf(put(1, 'x', id))).toContain('OTSSessionBusy')
      await client.query('rollback')
      expect(await outcomeOf(put(1, 'x', id))).toBe('ok')
    })

    it('frees the partition and drops its writes when it times out', async () => {
      const { start, commit, put, get } = clientOf(fx.sdk, await fx.createTable())
      const id = await start()
      await put(1, 'staged', id)
      await sql(`update ${fx.db.schema}.partition_locks set expires_at = expires_at - 60000 where token = $1`, [id])
      expect([await outcomeOf(put(2, 'x')), await outcomeOf(commit(id))]).toEqual(['ok', ENDED])
      expect(await get(1, await start())).toBeUndefined()
      expect(await sql(`select from ${fx.db.schema}.staged_changes where token = $1`, [id])).toEqual([])
    })
  })
})
