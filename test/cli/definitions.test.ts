import { PassThrough, Writable } from 'node:stream'
import { describe, expect, test } from 'vitest'
import { run } from '../../src/cli/program.js'
import { DAY, postgres } from '../support/stores.js'
import { useCli } from './support.js'

const { cellstore, ok, json, file, folder, env } = useCli()

/** A TypeScript file in a folder where cellstore is not installed. */
function definitions(table: string, spec = '') {
  return file(
    `${table}.ts`,
    `import { col, days, defineTable, type RowOf } from 'cellstore'
     export const table = defineTable('${table}', { key: { id: col.integer() }, maxVersionOffset: days(30), ${spec} })
     export type Row = RowOf<typeof table>
     export default [table]`,
  )
}

describe.skipIf(!postgres)('plan and apply', () => {
  test('plan shows the changes and makes none; apply makes them, and leaves drift alone', async () => {
    const path = definitions('notes')
    expect(await ok(`plan ${path}`)).toBe('+ notes  a table with the key (id integer)\n')
    expect((await cellstore(`plan ${path} --check`)).code).toBe(4)
    expect(await json('list')).toEqual([])
    expect(await ok(`apply ${path}`)).toContain('Applied 1 change.')
    await ok(`plan ${path} --check`)

    await ok('alter -t notes --version 4')
    definitions(
      'notes',
      "columns: { n: col.double() }, timeToLive: days(7), stream: true, secondaryIndexes: { byN: { key: ['n'] } }",
    )
    expect((await ok(`apply ${path}`)).split('\n').map((line) => line.replace(/ +/g, ' '))).toEqual([
      '~ notes.timeToLive for ever -> 7 days',
      '+ notes.columns.n double',
      '+ notes.secondaryIndexes.byN (n double)',
      '+ notes.stream 1 day',
      'Changed by other means, and left as it is:',
      ' notes.maxVersions 4, where the definition has 1',
      'Applied 4 changes.',
      '',
    ])
    expect((await json('desc -t notes')).options).toMatchObject({ timeToLive: 604800, maxVersions: 4 })
  })

  test('apply shows what would become unreadable, and needs consent', async () => {
    const path = definitions('aging', 'columns: { a: col.string() }')
    await ok(`apply ${path}`)
    await ok(`put -t aging --pk [1] --attr [{"c":"a","v":"x","ts":${Date.now() - 3 * DAY}}]`)
    definitions('aging', 'columns: { a: col.double() }, timeToLive: days(2)')
    expect((await json(`plan ${path}`)).warnings).toEqual([
      expect.stringContaining('1 of 1 row and 1 of 1 cell version become unreadable'),
      expect.stringContaining('aging.columns.a holds values'),
    ])
    expect((await cellstore(`apply ${path}`)).code).toBe(5)
    expect((await cellstore(`apply ${path}`, 'no\n')).code).toBe(5)
    await ok('get -t aging --pk [1]')
    expect((await json(`apply ${path} --yes`)).changes).toHaveLength(2)
    expect((await cellstore('get -t aging --pk [1]')).code).toBe(3)
  })

  test('apply does its work even if nobody reads what it prints', async () => {
    const stdout = new Writable({
      write: (_chunk, _encoding, done) => done(Object.assign(new Error(), { code: 'EPIPE' })),
    })
    const terminal = { stdin: new PassThrough(), stdout: stdout.on('error', () => {}), stderr: new PassThrough() }
    expect(
      await run(['apply', definitions('unread')], { ...terminal, env, signal: new AbortController().signal }),
    ).toBe(0)
    await ok('desc -t unread')
  })

  test('reads ES modules and CommonJS, and tables in an object', async () => {
    const table = (name: string) => `defineTable('${name}', { key: { id: col.string() } })`
    const files = [
      file('a.mjs', `import { col, defineTable } from 'cellstore'\nexport default { tables: [${table('esm')}] }`),
      file('b.cjs', `const { col, defineTable } = require('cellstore')\nmodule.exports = { one: ${table('cjs')} }`),
    ]
    const planned = []
    for (const path of files) planned.push((await cellstore(`plan ${path}`)).stdout.split(' ')[1])
    expect(planned).toEqual(['esm', 'cjs'])
  })

  test('says what is wrong with a file, without a stack trace', async () => {
    const cases = [
      [`${folder}/none.ts`, 'no such file'],
      [file('empty.ts', 'export const answer = 42'), 'exports no table'],
      [file('broken.ts', 'export const = 1'), 'broken.ts:1'],
      [file('lacking.ts', "import './nowhere.js'"), 'nowhere.js'],
      [definitions('short', 'timeToLive: 60'), 'from 86400'],
    ]
    for (const [path, words] of cases) {
      const { code, stderr } = await cellstore(`plan ${path}`)
      expect([code, stderr]).toEqual([2, expect.stringContaining(words)])
      expect(stderr).not.toMatch(/^\s+at /m)
    }
  })
})
