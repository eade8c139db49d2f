import { eq } from 'drizzle-orm'
import type { NodePgDatabase } from 'drizzle-orm/node-postgres'
import { expectTypeOf, test } from 'vitest'
import { z } from 'zod'
import { col, defineTable, type HistoryView, type TableView, type Value } from '../../src/index.js'

const table = defineTable('t', {
  key: { id: col.integer(), time: col.timestamp() },
  columns: { n: col.bigint(), kind: col.enum(['a', 'b']), j: col.json(z.object({ a: z.number() })), x: col.any() },
})
declare const db: NodePgDatabase
declare const view: TableView<typeof table.$shape>
declare const history: HistoryView<typeof table.$shape>

test("a view's rows have the definition's types", async () => {
  expectTypeOf(await db.select().from(view)).toEqualTypeOf<
    { id: number; time: Date; n: bigint | null; kind: 'a' | 'b' | null; j: { a: number } | null; x: Value | null }[]
  >()
  expectTypeOf(await db.select().from(history)).toEqualTypeOf<
    { id: number; time: Date; column: string; version: number; time$: Date | null; value: Value }[]
  >()
  // @ts-expect-error: not one of the enum's values
  eq(view.kind, 'c')
})

test('an outer join makes a key nullable', async () => {
  const rows = await db.select({ a: view.id, b: history.id }).from(view).leftJoin(history, eq(view.id, history.id))
  expectTypeOf(rows).toEqualTypeOf<{ a: number; b: number | null }[]>()
})
