import { describe, expect, test } from 'vitest'
import { days } from '../../../src/index.js'
import { codeOf, DAY, T0 } from '../../support/stores.js'
import { useFiles } from './support.js'

const { fixture, create } = useFiles()
const OLD = T0 - 30 * DAY
const linesOf = ({ rejects }) => rejects.map(({ line }) => line)

describe('the Tablestore CLI', () => {
  const line = (id, cells) => `{"PK":{"Values":["s",${id}]},"Attr":{"Values":[${cells}]}}\n`

  test('types come from markers, then from the table; int64 and versions are exact', async () => {
    const { load, history } = await create()
    const cells = [
      `{"C":"a","V":9223372036854775807,"IsInt":true,"TS":${OLD}}`,
      `{"c":"a","v":2,"t":"integer","ts":${OLD - 1}}`,
      '{"C":"b","V":"AP8=","T":"binary"},{"C":"c","V":2},{"C":"d","V":false},{"C":"e","V":"5"}',
      '{"C":"qty","V":9007199254740993},{"C":"total","V":0.30000000000000004}',
    ]
    const content = `\ufeff${line('9007199254740993', cells)}\r\n{"pk":{"values":["t",1]},"Attr":{"Values":null}}`
    expect(await load(content)).toMatchObject({ ok: true, format: 'jsonl', imported: 2 })
    const now = (value) => [{ version: T0, value }]
    const a = [
      { version: OLD, value: 2n ** 63n - 1n },
      { version: OLD - 1, value: 2n },
    ]
    const others = { b: now(Uint8Array.of(0, 255)), c: now(2), d: now(false), e: now('5'), total: now(0.1 + 0.2) }
    expect(await history()).toEqual([
      { key: { shop: 's', id: 2n ** 53n + 1n }, versions: { a, ...others, qty: now(2n ** 53n + 1n) } },
      { key: { shop: 't', id: 1n }, versions: {} },
    ])
  })

  test('a line that would lose or change a value is rejected, and no message shows one', async () => {
    const { load, rows } = await create()
    const bad = [
      line(1, '{"C":"x","V":9007199254740993}'),
      line(1, '{"C":"qty","V":1.5}'),
      line(1, '{"C":"note","V":5}'),
      line(1, '{"C":"x","V":"secret!","t":"binary"}'),
      line(1, '{"C":"x","V":1,"t":"secret"}'),
      line(1, '{"C":"x","V":{"secret":1}}'),
      line(1, '{"C":"x","V":1e999}'),
      line(1, '{"C":"x","V":"\\ud800"}'),
      line(1, '{"C":"x","V":1,"TS":-1}'),
      line(1, '{"C":"a secret","V":1}'),
      line(1, '{"C":"id","V":1}'),
      line('1,2', ''),
      line(null, ''),
      '{"secret":\n',
      '{"shop":"secret","id":1}\n',
      `${'['.repeat(100_000)}\n`,
      '{"key":{"shop":"s","id":9007199254740993},"cells":[]}\n',
      '{"key":{"shop":"s","id":1},"cells":[["x",1,1.5]]}\n',
      '{"key":{"shop":"s","id":1},"cells":[["x",1,{"b":"secret"}]]}\n',
      '{"key":{"shop":"s","id":1,"more":2},"cells":[]}\n',
      '{"key":{"shop":"s","id":1},"cells":[],"deleted":true}\n',
    ]
    const result = await load(bad.join(''))
    expect(linesOf(result)).toEqual(bad.map((_, at) => at + 1))
    expect(JSON.stringify(result)).not.toContain('secret')
    expect(await rows()).toEqual([])
    await expect(load(`[\n${line(1, '')}]`)).rejects.toThrow(/one JSON array/)
  })

  test('a comment above the rows is one bad line, and versions in seconds are pointed out', async () => {
    const { load } = await create()
    const result = await load(`# orders\n${line(1, '{"C":"x","V":1,"TS":1767225600}')}`)
    expect(result).toMatchObject({ imported: 1, rejects: [{ line: 1 }], notes: [expect.stringContaining('seconds')] })
  })

  test('a table that takes no writes takes no import', async () => {
    const { name, load } = await create()
    await fixture.store.engine.admin.alter(name, (table) => ({ ...table, readOnly: 'it follows another.' }))
    expect(await codeOf(load(line(1, '')))).toBe('TABLE_READ_ONLY')
  })
})

describe('DataX', () => {
  const normal = { format: 'datax', columns: ['shop', 'id', 'qty', 'total', 'note'] } as const

  test('normal mode takes its columns from the job, and says what null may have hidden', async () => {
    const { load, rows } = await create()
    const result = await load('shop,id,qty,total,note\nnull,1,2,10000000000,null\ns,2,null,2.0,\n', normal)
    expect(result.notes).toEqual([expect.stringContaining('first line'), expect.stringContaining('1 string value')])
    expect(await rows()).toEqual([
      { shop: 'null', id: 1n, qty: 2n, total: 1e10 },
      { shop: 's', id: 2n, total: 2, note: '' },
    ])
    await load('s\t2\tnull\t3\ta,b\r\n', normal)
    expect((await rows())[1]).toEqual({ shop: 's', id: 2n, total: 3, note: 'a,b' })
    await expect(load('s,1\n', { format: 'datax' })).rejects.toThrow(/Set columns/)
  })

  test('text that unquoted output has damaged is rejected, and csv output is read', async () => {
    const { load, rows } = await create()
    const result = await load('s,1,1,1,a,b\ns,2,1,1,first\nsecond\ns,3,1,1,"a ""b"""\ns,4,1,1,{"a":1}\n', normal)
    expect(linesOf(result)).toEqual([1, 2, 4])
    await load('s,2,1,1,"first\nsecond"\ns,3,1,1,"a ""b"""\n', { ...normal, fileFormat: 'csv' })
    await load('s,5,1,1,"a\n', { ...normal, fileFormat: 'text' })
    expect((await rows()).map(({ note }) => note)).toEqual(['first\nsecond', 'a "b"', '{"a":1}', '"a'])
  })

  test('binary values need the byte encoding of the job', async () => {
    const { load, rows } = await create()
    const job = { format: 'datax', columns: ['shop', 'id', 'scan'] } as const
    expect((await load('s,1,abcd\n', job)).rejects[0].message).toMatch(/set byteEncoding/)
    await load('s,1,AP8=\n', { ...job, byteEncoding: 'base64' })
    expect(linesOf(await load('s,2,AP8=\ns,3,\ufffd\n', { ...job, byteEncoding: 'utf8' }))).toEqual([2])
    expect((await rows()).map(({ scan }) => [...scan])).toEqual([
      [0, 255],
      [65, 80, 56, 61],
    ])
  })

  test('multiVersion keeps every version, in any order, and counts those that the table hides', async () => {
    const { load, history } = await create({ timeToLive: days(60), maxVersions: 2, allowUpdate: false })
    const lines = [
      `s,1,note,${OLD},null`,
      `s,2,qty,${OLD - 60 * DAY},1`,
      ...[3, 2, 1].map((at) => `s,1,qty,${OLD + at},${at}`),
      `s,1,note,${OLD + 1},a,b`,
      `s,1,unknown,${OLD},1`,
      `s,1,note,${OLD},x,U`,
      `s,1,qty,1.46E+12,1`,
    ]
    const result = await load(lines.join('\n'), { format: 'datax-multi-version' })
    expect(result).toMatchObject({ imported: 6, expiredCells: 1, surplusVersions: 1 })
    expect(linesOf(result)).toEqual([7, 8, 9])
    const note = [
      { version: OLD + 1, value: 'a,b' },
      { version: OLD, value: 'null' },
    ]
    const qty = [3, 2].map((at) => ({ version: OLD + at, value: BigInt(at) }))
    expect(await history()).toEqual([{ key: { shop: 's', id: 1n }, versions: { note, qty } }])
  })

  test('a stream is replayed in order, and a put comes as one change', async () => {
    const { load, history, repo } = await create({ stream: true })
    await repo.putRows([1n, 2n].map((id) => ({ shop: 's', id, gift: true })))
    const sequence = `${'0'.repeat(10)}_${'0'.repeat(20)}_${'0'.repeat(10)}_shard:${'0'.repeat(10)}`
    const lines = [
      's,1,null,null,null,DR',
      `s,1,qty,${OLD},2,U`,
      `s,1,note,${OLD},a,U,U`,
      `s,1,qty,${OLD + 1},3,U,${sequence}`,
      `s,1,total,${OLD},1.5,U`,
      `s,1,qty,${OLD + 1},null,DO`,
      's,1,total,null,null,DA',
      's,2,null,null,null,DR',
      's,2,note,null,null,DA',
      `s,3,qty,${OLD},2,X`,
    ]
    expect(linesOf(await load(lines.join('\n'), { format: 'datax-stream' }))).toEqual([10])
    const versions = { qty: [{ version: OLD, value: 2n }], note: [{ version: OLD, value: 'a,U' }] }
    expect(await history()).toEqual([{ key: { shop: 's', id: 1n }, versions }])
    const kinds = []
    for await (const { key, kind } of repo.changes()) if (key.id === 1n) kinds.push(kind)
    expect(kinds).toEqual(['put', 'put', 'update', 'update'])
  })
})
