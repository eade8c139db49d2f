import { expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { codeOf, openStore, postgres, sql } from '../support/stores.js'

test.skipIf(!postgres)('a process that was idle across a restore does not obey the options that it undid', async () => {
  const store = await openStore()
  const idle = await openStore({ schema: store.schema })
  await store.sync([defineTable('notes', { key: { id: col.integer() }, columns: {} })])
  const [{ revision }] = await sql(`select revision from ${store.schema}.tables`)
  await idle.updateTable('notes', { allowUpdate: false })

  await sql(`update ${store.schema}.tables set revision = $1, allow_update = true`, [revision])
  await store.updateTable('notes', { maxVersions: 2 })
  expect(await codeOf(idle.table('notes').updateRow({ id: 1 }, { set: { a: 'a' } }))).toBe('ok')
})
