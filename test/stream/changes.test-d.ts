import { expectTypeOf, test } from 'vitest'
import { col, defineTable, type Store } from '../../src/index.js'

declare const store: Store
const carts = defineTable('carts', { key: { id: col.integer() }, columns: { due: col.timestamp() }, stream: true })

test('a change takes its types from the definition, and narrows by its kind', async () => {
  for await (const change of store.repository(carts).changes()) {
    expectTypeOf(change.key).toEqualTypeOf<{ id: number }>()
    expectTypeOf(change.before).toEqualTypeOf<{ id: number; due?: Date } | undefined>()
    if (change.kind === 'put') expectTypeOf(change.row).toEqualTypeOf<{ id: number; due?: Date }>()
    if (change.kind === 'update') expectTypeOf(change.set).toEqualTypeOf<{ due?: Date }>()
    if (change.kind === 'delete') expectTypeOf(change).not.toHaveProperty('row')
  }
})
