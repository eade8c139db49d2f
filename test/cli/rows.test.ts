import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { col, defineTable } from '../../src/index.js'
import { importFile } from '../../src/transfer/index.js'
import { collect, DAY, openStore, postgres } from '../support/stores.js'
import { useCli } from './support.js'

const { cellstore, ok, json, file, folder, schema } = useCli()
const key = { shop: col.string(), id: col.bigint() }
const MAX = 2n ** 63n - 1n

async function table(name: string, spec = {}) {
  const store = await openStore({ schema })
  await store.sync([defineTable(name, { key, ...spec })])
  return Object.assign(store.table(name), { store })
}

describe.skipIf(!postgres)('rows', () => {
  test('every type goes in and comes out exactly', async () => {
    const rows = await table('exact', { columns: { declared: col.integer() } })
    const cells = `[{"c":"big","v":${-MAX - 1n},"t":"integer"},{"C":"marked","V":2,"IsInt":true},{"c":"declared","v":3},{"c":"whole","v":2},{"c":"zero","v":-0.0},{"c":"bytes","v":"AP8=","t":"binary"},{"c":"flag","v":false},{"c":"__proto__","v":"\\u0000é"}]`
    expect(await ok(`put -t exact --pk ["s",${MAX}] --attr ${cells}`)).toBe(`Wrote row ["s",${MAX}].\n`)
    const values = {
      big: -MAX - 1n,
      marked: 2n,
      declared: 3n,
      whole: 2,
      zero: -0,
      bytes: Uint8Array.of(0, 255),
      flag: false,
    }
    expect(await rows.getRow({ shop: 's', id: MAX })).toEqual({ shop: 's', id: MAX, ...values, ['__proto__']: '\0é' })

    const line = await ok(`get -t exact --pk ["s",${MAX}] --json`)
    for (const part of [
      `"id":{"i":"${MAX}"}`,
      '"marked":2',
      '"whole":2.0',
      '"zero":-0.0',
      '"bytes":{"b":"AP8="}',
      '"__proto__":"\\u0000é"',
    ])
      expect(line).toContain(part)
    const shown = await ok(`get -t exact --pk ["s",${MAX}]`)
    expect(shown).toMatch(/^big +integer +\d{13} +\S+Z +-9223372036854775808$/m)
    expect(shown).toMatch(/^bytes +binary .* base64:AP8=$/m)
    for (const [where, found] of [
      [`{"id":${MAX},"bytes":{"b":"AP8="}}`, 1],
      [`{"or":[{"id":{"in":[{"i":"${MAX}"}]}}]}`, 1],
      [`{"id":${MAX - 1n}}`, 0],
      ['{"__proto__":"other"}', 0],
    ] as const)
      expect((await cellstore(`scan -t exact --where ${where} --json`)).lines(), where).toHaveLength(found)
  })

  test('what -o writes, put -i and import read back with every version', async () => {
    const [from, to] = [await table('source', { maxVersions: 3 }), await table('target', { maxVersions: 3 })]
    const at = { shop: 'a"\n', id: -MAX }
    const now = Date.now()
    const versions = [MAX, 2, Uint8Array.of(1)].map((value, age) => ({ version: now - age, value }))
    await from.putVersions(at, { a: versions, b: [{ version: now, value: 1e21 }] })
    await from.putRow({ shop: 'bare', id: 1n })
    const everything = (rows) => collect(rows.getRange({ versions: {} }))

    await ok(['get', '-t', 'source', '-k', `["a\\"\\n",${-MAX}]`, '--max_version', '3', '-o', `${folder}/row.json`])
    await ok(`put -t target -i ${folder}/row.json`)
    expect(await to.getVersions(at)).toEqual(await from.getVersions(at))

    await to.deleteRow(at)
    expect(await json(`scan -t source --max_version 3 -o ${folder}/rows.json`)).toEqual({ rows: 2 })
    expect(readFileSync(`${folder}/rows.json`, 'utf8')).toContain('{"PK":{"Values":["bare",1]},"Attr":{"Values":[]}}\n')
    await importFile(to.store, 'target', `${folder}/rows.json`)
    expect(await everything(to)).toEqual(await everything(from))
    expect((await json('scan -t source --max-version 2 -c a --limit 1')).versions).toEqual({
      a: [
        { version: now, value: { i: String(MAX) } },
        { version: now - 1, value: 2 },
      ],
    })
  })

  test('stored text cannot act on the terminal', async () => {
    const rows = await table('hostile')
    const text = '\x1b]0;title\x07\x1b[2J\x9b31m\x7f\r\nforged\u202e\u2028'
    await rows.putRow({ shop: text, id: 1n, note: text })
    const pk = JSON.stringify([text, 1])
    for (const args of [
      ['scan'],
      ['scan', '--max-version', '2'],
      ['get', '--pk', pk],
      ['update', '--pk', pk, '--increment', '{"n":1}'],
    ]) {
      for (const flags of [[], ['--json']]) {
        const output = await ok([...args, '-t', 'hostile', ...flags])
        expect(output, args[0]).toMatch(/^[ -~…\n]+$/)
        expect(output).not.toMatch(/^forged/m)
      }
    }
    expect((await json('scan -t hostile')).note).toBe(text)
    expect((await cellstore([text])).stderr).toMatch(/^[ -~\n]+$/)
  })

  test('writes obey their guards and the rules, unlike an import', async () => {
    const rows = await table('guarded')
    const row = '-t guarded --pk ["s",1]'
    const outcome = async (line: string) => {
      const { code, stderr } = await cellstore(line)
      return code === 0 ? 'ok' : `${code} ${/\((\w+)\)\n$/.exec(stderr)?.[1]}`
    }
    const steps = [
      [`update ${row} --attr [{"c":"a","v":"x"}] --condition exist`, '1 CONDITION_FAILED'],
      [`put ${row} --attr [{"c":"a","v":"x"},{"c":"gone","v":true}] --condition not_exist`, 'ok'],
      [`put ${row} --condition not_exist`, '1 CONDITION_FAILED'],
      [`put ${row} --attr [{"c":"a","v":"x","ts":${Date.now() - 2 * DAY}}]`, '1 VERSION_OUT_OF_RANGE'],
      [`put ${row} --attr [{"c":"a","v":1,"type":"integer"}]`, '2 INVALID_ARGUMENT'],
      [`put ${row} --attr [{"c":"a","v":${MAX}}]`, '2 INVALID_VALUE'],
      [`put ${row} --attr [{"c":"a","v":${MAX + 1n},"t":"integer"}]`, '2 INVALID_VALUE'],
      [
        `put -t guarded -i ${file('two.json', '{"PK":{"Values":["s",1]}}\n{"PK":{"Values":["s",2]}}\n')}`,
        '2 INVALID_FILE',
      ],
      ['put -t guarded --pk ["s",null]', '2 INVALID_KEY'],
      ['del -t guarded --pk ["s"]', '2 INVALID_KEY'],
      ['del -t guarded --pk ["s",1.5]', '2 INVALID_VALUE'],
      [`del ${row} --if {"a":"other"}`, '1 CONDITION_FAILED'],
      [`del ${row} --if {"a":"other"} --if {"a":"x"}`, '2 undefined'],
      [`update ${row}`, '2 INVALID_ARGUMENT'],
      [`update ${row} --attr [{"c":"a","v":"y"}] --remove a`, '2 INVALID_ARGUMENT'],
      [`update ${row} --attr [{"c":"b","v":"y"}] --increment {"n":${MAX}} --remove gone --if {"a":"x"}`, 'ok'],
      ['alter -t guarded --allow-update false', 'ok'],
      [`update ${row} --attr [{"c":"a","v":"z"}]`, '1 UPDATE_NOT_ALLOWED'],
    ]
    for (const [line, expected] of steps) expect(await outcome(line), line).toBe(expected)
    expect(await collect(rows.getRange())).toEqual([{ shop: 's', id: 1n, a: 'x', b: 'y', n: MAX }])

    await ok(`del ${row}`)
    expect(await cellstore(`get ${row} --json`)).toMatchObject({ code: 3, stdout: 'null\n' })
  })

  test('null asks for an auto-increment value, which is printed', async () => {
    const rows = await table('numbered', { key: { room: col.binary(), id: col.integer().autoIncrement() } })
    const { id } = await json('put -t numbered --pk ["AQ==",null]')
    expect(await rows.getRow({ room: Uint8Array.of(1), id })).toBeDefined()
    for (const verb of ['get', 'del', 'update --remove a'])
      expect((await cellstore(`${verb} -t numbered --pk ["AQ==",null]`)).code, verb).toBe(2)
  })

  test('scan takes the bounds of the Tablestore CLI', async () => {
    const rows = await table('ranged', { columns: { n: col.double() }, secondaryIndexes: { byN: { key: ['n'] } } })
    await rows.putRows(['a1', 'a2', 'b1', 'b2', 'c1'].map(([shop, id], at) => ({ shop, id: BigInt(id), n: 5 - at })))
    const cases = {
      '--begin [null,null] --end [null,null]': 'a1 a2 b1 b2 c1',
      '--begin ["a",2] --end ["b",2]': 'a2 b1',
      '--begin ["b",null] --end ["b",null]': 'b1 b2',
      '--end ["b"]': 'a1 a2',
      '--backward --begin ["b",2] --end ["a",1]': 'b2 b1 a2',
      '--backward --begin ["b",null] --end ["b",null]': 'b2 b1',
      '--prefix ["a"] --backward --limit 1': 'a2',
      '--index byN --begin [2] --end [4.5]': 'b2 b1 a2',
      '--where {"n":{"lt":3}}': 'b2 c1',
    }
    for (const [flags, expected] of Object.entries(cases)) {
      const found = (await cellstore(`scan -t ranged ${flags} --json`)).lines()
      expect(found.map(({ shop, id }) => shop + id).join(' '), flags).toBe(expected)
    }
    for (const flags of ['--begin [null,1]', '--end ["a",1,null]', '--prefix ["a"] --end ["b"]', '--limit 0'])
      expect((await cellstore(`scan -t ranged ${flags}`)).code, flags).toBe(2)
  })

  test('a listing lines up wide characters, shortens long values and repeats its heading for new columns', async () => {
    const rows = await table('listed')
    await rows.putRows([
      { shop: '商店', id: 1n, note: 'x'.repeat(100_000) },
      { shop: 'ab', id: 2n, note: '' },
    ])
    const { stdout, stderr } = await cellstore('scan -t listed')
    expect(stdout).toBe(`shop  id  note\nab    2   ""\n商店  1   ${'x'.repeat(59)}…\n`)
    expect(stderr).toMatch(/^2 rows\. Long values end in …/)

    await rows.putRows(Array.from({ length: 700 }, (_, id) => ({ shop: 'm', id, ...(id === 699 && { late: true }) })))
    const lines = (await ok('scan -t listed --prefix ["m"]')).split('\n')
    expect(lines.filter((line) => line.startsWith('shop'))).toEqual(['shop  id', 'shop  id   late'])
    expect(lines.filter((line) => line.startsWith('m '))).toHaveLength(700)
  })
})
