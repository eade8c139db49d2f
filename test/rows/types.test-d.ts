import { expectTypeOf, test } from 'vitest'
import { z } from 'zod'
import {
  col,
  defineTable,
  type KeyOf,
  type NewRowOf,
  type RowOf,
  type RowResult,
  type Store,
  type Value,
  type Versioned,
} from '../../src/index.js'

declare const store: Store

const orders = defineTable('orders', {
  key: { shop: col.string(), id: col.integer().autoIncrement() },
  columns: {
    status: col.enum(['paid', 'sent']).required(),
    qty: col.integer(),
    views: col.bigint(),
    total: col.double(),
    at: col.timestamp(),
    tags: col.json(z.array(z.string())),
  },
  secondaryIndexes: { byStatus: { key: ['status', 'at'] } },
})
const repo = store.repository(orders)
const key = { shop: 's1', id: 7 }
type Attributes = { qty?: number; views?: bigint; total?: number; at?: Date; tags?: string[] }

test('rows and keys come from the definition', async () => {
  expectTypeOf<KeyOf<typeof orders>>().toEqualTypeOf<{ shop: string; id: number }>()
  expectTypeOf<RowOf<typeof orders>>().branded.toEqualTypeOf<
    { shop: string; id: number; status: 'paid' | 'sent' } & Attributes
  >()
  expectTypeOf<NewRowOf<typeof orders>['id']>().toEqualTypeOf<number | undefined>()
  expectTypeOf(await repo.getRow(key)).toEqualTypeOf<RowOf<typeof orders> | undefined>()
  expectTypeOf(await repo.putRow({ shop: 's1', status: 'paid' })).toEqualTypeOf<KeyOf<typeof orders>>()
  expectTypeOf(await repo.getRow(key, { columns: ['qty'] })).toEqualTypeOf<
    { shop: string; id: number; qty?: number } | undefined
  >()
  expectTypeOf(await repo.getVersions(key, { columns: ['at'] })).toEqualTypeOf<{ at?: Versioned<Date>[] } | undefined>()
  // @ts-expect-error status is required
  await repo.putRow(key)
  // @ts-expect-error no such column
  await repo.putRow({ ...key, status: 'paid', typo: 1 })
  // @ts-expect-error part of the key is missing
  await repo.getRow({ shop: 's1' })
  // @ts-expect-error a double cannot be a key
  defineTable('t', { key: { id: col.double() } })
  // @ts-expect-error no such column
  defineTable('t', { key: { id: col.string() }, secondaryIndexes: { by: { key: ['typo'] } } })
})

test('updates', async () => {
  expectTypeOf(await repo.updateRow(key, { increment: { qty: 1, views: 1n } })).toEqualTypeOf<{
    qty: number
    views: bigint
  }>()
  // @ts-expect-error a double cannot be incremented
  await repo.updateRow(key, { increment: { total: 1 } })
  // @ts-expect-error a required column cannot be removed
  await repo.updateRow(key, { remove: ['status'] })
  // @ts-expect-error the key cannot be set
  await repo.updateRow(key, { set: { shop: 's2' } })
  const log = store.repository(
    defineTable('log', { key: { id: col.integer() }, columns: { n: col.integer() }, allowUpdate: false }),
  )
  // @ts-expect-error allowUpdate is false
  await log.updateRow({ id: 1 }, { set: { n: 1 } })
  // @ts-expect-error in a batch too
  log.batch.updateRow({ id: 1 }, { set: { n: 1 } })
})

test('filters and ranges', async () => {
  await repo.getRow(key, {
    where: {
      or: [{ status: { in: ['paid'] } }, { not: { at: { lt: new Date(), orMissing: true } } }],
      tags: { exists: true },
    },
  })
  // @ts-expect-error not one of the enum's values
  await repo.getRow(key, { where: { status: 'lost' } })
  // @ts-expect-error no such column
  await repo.getRow(key, { where: { and: [{ typo: 1 }] } })
  // @ts-expect-error a number has no prefix
  await repo.deleteRow(key, { if: { qty: { prefix: '1' } } })
  const page = await repo.getPage({ index: 'byStatus', prefix: { status: 'paid' }, gte: { at: new Date() } })
  expectTypeOf(page.rows).toEqualTypeOf<RowOf<typeof orders>[]>()
  // @ts-expect-error status orders only the index
  repo.getRange({ prefix: { status: 'paid' } })
  // @ts-expect-error no such index
  repo.getRange({ index: 'typo' })
  for await (const { versions } of repo.getRange({ versions: { maxVersions: 2 } })) {
    expectTypeOf(versions.qty).toEqualTypeOf<Versioned<number>[] | undefined>()
  }
})

test('batches keep each row’s type', async () => {
  const writes = [repo.batch.updateRow(key, { increment: { qty: 1 } }), repo.batch.deleteRow(key)] as const
  expectTypeOf(await store.batchWrite(writes)).toEqualTypeOf<[{ qty: number }, undefined]>()
  expectTypeOf(await store.batchWrite(writes, { settle: true })).toEqualTypeOf<
    [RowResult<{ qty: number }>, RowResult<undefined>]
  >()
  expectTypeOf(await store.batchGet([repo.batch.getRow(key)])).toEqualTypeOf<[RowOf<typeof orders> | undefined]>()
})

test('extra columns and the untyped face take any name', async () => {
  const open = store.repository(
    defineTable('open', { key: { id: col.integer() }, columns: { at: col.timestamp() }, extraColumns: true }),
  )
  await open.putRow({ id: 1, at: new Date(), other: 1n })
  await open.updateRow({ id: 1 }, { set: { other: 'x' }, increment: { count: 1n } }, { if: { other: { gt: 0 } } })
  expectTypeOf((await open.getRow({ id: 1 }))?.at).toEqualTypeOf<Date | undefined>()
  expectTypeOf(await store.table('any').getRow({ id: 1 }, { where: { or: [{ a: 1n }] } })).toEqualTypeOf<
    Record<string, Value> | undefined
  >()
  expectTypeOf(await store.table('any').updateRow({ id: 1 }, { increment: { n: 1 } })).toEqualTypeOf<{ n: bigint }>()
})
