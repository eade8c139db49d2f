import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { defineTable } from '../../../src/index.js'
import { useCli } from '../../cli/support.js'
import { collect, openStore, postgres } from '../../support/stores.js'
import { ORDERS } from './support.js'

const { cellstore, ok, file, folder, schema } = useCli()

test.skipIf(!postgres)('import and export, as commands', async () => {
  const store = await openStore({ schema })
  await store.sync([defineTable('orders', ORDERS), defineTable('again', ORDERS)])
  const csv = file('in.csv', 'shop;id;zip;due\na;1;01234;2026-01-31 08:00\na;two;;\n')
  const untyped = await cellstore(`import -t orders -i ${csv}`)
  expect(untyped).toMatchObject({ code: 2, stderr: expect.stringContaining('--types') })
  expect((await cellstore(`import -t orders -i ${csv} --types zip:string`)).stderr).toMatch(/line 2: .*set --time-zone/)
  const partly = await cellstore(`import -t orders -i ${csv} --types zip:string --time-zone UTC`)
  expect(partly).toMatchObject({ code: 4, stderr: expect.stringMatching(/^line 3: /) })
  expect(partly.stdout).toMatch(/Imported 1 line .*\nRejected 1 line: .*in\.rejects/)

  await ok(`export -t orders -o ${join(folder, 'out.csv')} -c zip`)
  expect(readFileSync(join(folder, 'out.csv'), 'utf8')).toBe('\ufeffshop,id,zip:string\r\na,1,01234\r\n')
  await ok(`export -t orders -o ${join(folder, 'out.jsonl')}`)
  await ok(`import -t again -i ${join(folder, 'out.jsonl')}`)
  const [rows, again] = await Promise.all(
    ['orders', 'again'].map((name) => collect(store.table(name).getRange({ versions: {} }))),
  )
  expect(again.map(({ versions }) => versions)).toEqual(rows.map(({ versions }) => versions))

  const start = '{"key":{"shop":"b","id":1}'
  const history = `${start},"cells":[["qty",2,20],["qty",3,30]]}\n${start},"continued":true,"cells":[["qty",1,10]]}\n`
  await ok(`import -t orders -i ${file('old.jsonl', history)} --ignore_version`)
  const { qty } = await store.table('orders').getVersions({ shop: 'b', id: 1 })
  expect(qty).toMatchObject([{ value: 30n }])
  expect(qty[0].version).toBeGreaterThan(1e12)
})
