import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readTimestamp } from '../../../src/transfer/files/dates.js'
import { plainNumber } from '../../../src/transfer/files/numbers.js'
import { importFile } from '../../../src/transfer/index.js'
import { codeOf } from '../../support/stores.js'
import { useFiles } from './support.js'

const { fixture, create } = useFiles()

const CLEAN = 'shop,id,total,gift,note\ns1,1,1234.5,true,"a, ""é"""\ns1,2000,0.125,false,\n'
const ROWS = [
  { shop: 's1', id: 1n, total: 1234.5, gift: true, note: 'a, "é"' },
  { shop: 's1', id: 2000n, total: 0.125, gift: false },
]

test.each([
  ['clean', CLEAN],
  ['with a byte-order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}\x1a`],
  ['with CR and no last line ending', CLEAN.replaceAll('\n', '\r').trim()],
  ['with a title and empty rows', `Orders, "2026\n,,,,\n${CLEAN.replace('\ns1,2', '\n\n,,,,\n  \ns1,2')}`],
  ['from a German Excel', 'sep=;\nShop;ID;Total;Gift;Note\ns1;1;1.234,50;TRUE;"a, ""é"""\ns1;2.000;0,125;FALSE;\n'],
  ['with tabs, reordered', 'NOTE\tid\tshop\ttotal\tgift\na, "é"\t1\ts1\t1,234.50\tYes\n\t2,000\ts1\t.125\tNo\n'],
  ['typed with spaces', 'shop, id, total, gift, note\ns1, 1, 1234.5, y, "a, ""é""" \ns1, 2000.0, 1.25E-1, n, \n'],
  ['all quoted', '"shop","id","total","gift","note"\n"s1","1","1234.5","1","a, ""é"""\n"s1","2000","0.125","0",""'],
  ['with a delimiter after each line', CLEAN.replaceAll('\n', ',\n')],
  ['with a delimiter after each row', CLEAN.replaceAll('\n', ',\n').replace(',\n', '\n')],
  ['joined from two that spell the header differently', CLEAN.replace('\ns1,2', '\nSHOP,Id,total,gift,Note\ns1,2')],
  ['with a line break in a heading', CLEAN.replace('total', '"to\r\ntal"')],
  ['joined from two', CLEAN.replace('\ns1,2', '\n\ufeffshop,id,total,gift,note\ns1,2')],
])('a file %s gives the same rows', async (_, content) => {
  const { load, rows } = await create()
  expect(await load(content)).toMatchObject({ ok: true, format: 'csv', imported: 2, rejectsFile: undefined })
  expect(await rows()).toEqual(ROWS)
})

test('another encoding is read when named, and never mistaken for UTF-8', async () => {
  const { load, rows } = await create()
  const start = Buffer.from('shop,id,note\ns,1,')
  for (const [encoding, content, note] of [
    ['utf-16le', Buffer.from('\ufeffshop,id,note\ns,1,é', 'utf16le'), 'é'],
    ['windows-1252', Buffer.from([...start, 0x80, 0xe9]), '€é'],
    ['gbk', Buffer.from([...start, 0xb6, 0xa9, 0xb5, 0xa5]), '订单'],
  ] as const) {
    await expect(load(content)).rejects.toThrow(/not utf-8 text.*set encoding/)
    await load(content, { encoding })
    expect(await rows()).toEqual([{ shop: 's', id: 1n, note }])
  }
})

test.each([
  ['csv', 'note,shop,id,qty\nété,s,1,x\n'],
  ['jsonl', '{"PK":{"Values":["s",1]},"Attr":{"Values":[{"C":"note","V":"été"},{"C":"qty","V":"x"}]}}\n'],
])('the rejects of a %s file in another encoding are never read in that encoding', async (_, text) => {
  const { load, rows } = await create()
  const options = { encoding: 'windows-1252' }
  const { rejectsFile } = await load(Buffer.from(text, 'latin1'), options)
  const mended = (await readFile(rejectsFile, 'utf8')).replace('x', '2')
  await expect(load(mended, options)).rejects.toThrow(/marked as UTF-8/)
  await load(mended)
  expect(await rows()).toEqual([{ shop: 's', id: 1n, note: 'été', qty: 2n }])
})

test('a second header with other columns stops the import, and a row that only mentions them does not', async () => {
  const { load, rows } = await create()
  for (const header of ['shop,id,total,qty', 'Shop,ID,Total', 'id,shop,qty,total'])
    await expect(load(`shop,id,qty,total\n${header}\n2,1,2,3\n`)).rejects.toThrow(/Line 2 is a second header/)
  expect(await rows()).toEqual([])
  expect(await load('shop,id,note\nshop,1,id\n')).toMatchObject({ ok: true, imported: 1 })
})

test('any number or date settles the spelling of the others', async () => {
  const { load, rows } = await create()
  const text = 'shop,id,qty,due\ns,1,1.000,01.02.2026\ns,2,1.234.567,01.31.2026\n'
  await load(text, { timeZone: 'UTC' })
  expect(await rows()).toMatchObject([
    { qty: 1000n, due: new Date('2026-01-02') },
    { qty: 1234567n, due: new Date('2026-01-31') },
  ])
  expect(await load('shop;id;qty\ns;1;1.000\ns;2;1.5\n')).toMatchObject({ imported: 0 })
})

test('bad lines are reported by number, kept as they were, and can be mended and imported', async () => {
  const { name, load, rows, folder } = await create()
  const lines = [
    'shop,id,qty,note\r\n',
    's,1,1,"two\r\nlines"\r\n',
    's,2,secret,"bad\r\nqty"\r\n',
    's,3,1,"never closed\r\n',
    's,4,1,"fine"\r\n',
    's,5,1\r\n',
    's,6,1,un,quoted\r\n',
    ',7,1,no shop\r\n',
    's,8,1.23457E+18,rounded\r\n',
    's,9,9223372036854775808,too large\r\n',
    's,10,1,5" pipe\r\n',
    's,11,1,"open to the end\r\n',
    's,12,1,last',
  ]
  const heard: unknown[] = []
  const result = await load(lines.join(''), { onReject: (reject) => heard.push(reject) })
  expect(result).toMatchObject({ ok: false, imported: 4, rejected: 8, rejects: heard })
  expect(result.rejects.map(({ line }) => line)).toEqual([4, 6, 8, 9, 10, 11, 12, 14])
  expect(result.rejects[0].message).toBe("Invalid value for column 'qty': expected a whole number.")
  expect((await rows()).map(({ note }) => note)).toEqual(['two\r\nlines', 'fine', '5" pipe', 'last'])
  expect(result.rejectsFile).toBe(join(folder, 'in.rejects.txt'))
  const kept = await readFile(result.rejectsFile, 'utf8')
  expect(kept).toBe(`\ufeff${[0, 2, 3, 5, 6, 7, 8, 9, 11].map((at) => lines[at]).join('')}`)

  expect(await load(kept.replace('secret', '2'))).toMatchObject({
    imported: 1,
    rejectsFile: join(folder, 'in.rejects-2.txt'),
  })
  expect(await codeOf(importFile(fixture.store, name, join(folder, 'absent.csv')))).toBe('INVALID_FILE')
})

test('what the table refuses is rejected too', async () => {
  const { load } = await create({ secondaryIndexes: { byQty: { key: ['qty'] } } })
  const { imported, rejects } = await load('shop,id,qty\ns,1,x\ns,2,\n', { types: { qty: 'string' } })
  expect([imported, rejects]).toMatchObject([1, [{ line: 2, code: 'INVALID_VALUE' }]])
})

test('no type is guessed, and a header that cannot be trusted stops the import before any write', async () => {
  const { load, rows } = await create()
  await expect(load('shop,id,zip\ns,1,007\n')).rejects.toThrow(/declares no type for column 'zip'/)
  await expect(load('shop,id,qty,QTY\ns,1,1,2\n')).rejects.toThrow(/'qty' stands twice/)
  await expect(load('s,1,2\n')).rejects.toThrow(/no header.*\(shop, id\)/)
  await expect(load(CLEAN, { columns: ['shop'] })).rejects.toThrow(/columns applies to format datax/)
  for (const options of [{ timezone: 'UTC' }, { timeZone: 'Mars' }, { encoding: 'x' }, { types: { a: 'int' } }]) {
    expect(await codeOf(load(CLEAN, options))).toBe('INVALID_ARGUMENT')
  }
  expect(await rows()).toEqual([])
  const types = { zip_code: 'string', 'Row #': 'skip' } as const
  await load('Row #,shop,id,Zip Code,qty\n1,s,1,007,NULL\n', { types, nullText: 'NULL' })
  expect(await rows()).toEqual([{ shop: 's', id: 1n, zip_code: '007' }])
})

test('a number that reads two ways needs the decimal option, unless the file settles it', async () => {
  const { load, rows } = await create()
  const total = async (content: string, options = {}) => {
    const { rejects } = await load(content, options)
    return rejects[0]?.message ?? (await rows())[0].total
  }
  expect(await total('shop;id;total\ns;1;1.234\n')).toMatch(/set decimal/)
  expect(await total('shop,id,total\ns,1,"1,234"\n')).toMatch(/set decimal/)
  expect(await total('shop,id,total\ns,1,1.234\n')).toBe(1.234)
  expect(await total('shop;id;total\ns;1;1.234\n', { decimal: ',' })).toBe(1234)
  expect(await total('shop;id;total\ns;1;1,234\ns;2;0,5\n')).toBe(1.234)
  expect(await total('shop;id;total\ns;1;1.5\n', { decimal: ',' })).toMatch(/decimal mark is ','/)
  const spellings = ['1 234 567,5', "1'234'567.5", '12,34,567.5', '+1.234.567,50']
  expect(spellings.map((text) => Number(plainNumber(text, undefined, 'c')))).toEqual(Array(4).fill(1234567.5))
  expect(['−5', '(5)', '5-', '－５'].map((text) => plainNumber(text, undefined, 'c'))).toEqual(Array(4).fill('-5'))
  expect(await total('shop,id,total\ns,1,N/A\n')).toMatch(/set nullText/)
})

test('one date that reads only one way settles the order for the others', async () => {
  const { load, rows } = await create()
  await load('shop,id,due\ns,1,01/02/2026\ns,2,01/31/2026\n', { timeZone: 'UTC' })
  expect((await rows())[0].due).toEqual(new Date('2026-01-02T00:00:00Z'))
  const mixed = await load('shop,id,due\ns,1,01/02/2026\ns,2,01/31/2026\ns,3,31/01/2026\n', { timeZone: 'UTC' })
  expect(mixed.rejects).toMatchObject([{ line: 2 }])
})

test.each([
  ['2026-01-31T08:00:00.000Z', {}, '2026-01-31T08:00:00.000Z'],
  ['2026-01-31 16:00:00.5+0800', {}, '2026-01-31T08:00:00.500Z'],
  ['Sat, 31 Jan 2026 08:00:00 GMT', {}, '2026-01-31T08:00:00.000Z'],
  ['1769846400000', {}, '2026-01-31T08:00:00.000Z'],
  ['2026/1/31 16:00', { timeZone: 'Asia/Shanghai' }, '2026-01-31T08:00:00.000Z'],
  ['2026年1月31日', { timeZone: 'UTC' }, '2026-01-31T00:00:00.000Z'],
  ['1/31/2026 12:05 AM', { timeZone: 'UTC' }, '2026-01-31T00:05:00.000Z'],
  ['January 2, 2026 1:00 pm', { timeZone: 'UTC' }, '2026-01-02T13:00:00.000Z'],
  ['01.02.2026', { timeZone: 'UTC' }, '2026-02-01T00:00:00.000Z'],
  ['01/02/2026', { timeZone: 'UTC', dateOrder: 'mdy' }, '2026-01-02T00:00:00.000Z'],
  ['01/02/2026', { timeZone: 'UTC' }, /set dateOrder/],
  ['2026-01-02 08:00:00.123000Z', {}, '2026-01-02T08:00:00.123Z'],
  ['2026-01-31', {}, /set timeZone/],
  ['31/01/26', { timeZone: 'UTC' }, /four digits/],
  ['2026-02-30T00:00:00.000Z', {}, /no such date/],
  ['2026-03-29 02:30', { timeZone: 'Europe/Berlin' }, /clocks change/],
  ['2026-10-25 02:30', { timeZone: 'Europe/Berlin' }, /clocks change/],
  ['2026-01-31T08:00:00.0001Z', {}, /finer than a millisecond/],
  ['46053', {}, /day number/],
  ['1769846400', {}, /expected a date/],
  ['20260131080000', {}, /expected a date/],
])('the date %s with %o', (text, options, wanted) => {
  const read = () => new Date(Number(readTimestamp(text, options, 'due'))).toJSON()
  if (wanted instanceof RegExp) expect(read).toThrow(wanted)
  else expect(read()).toBe(wanted)
})

test('a long file keeps its order and its line numbers, reports progress, and stops at its signal', async () => {
  const { load, rows } = await create()
  const lines = Array.from({ length: 9000 }, (_, at) => `s,${at % 7},${at},"é\r\n${'x'.repeat(at % 40)}"\r\n`)
  const content = `shop,id,qty,note\r\n${lines.join('')}s,bad,,`
  const seen = []
  const result = await load(content, { onProgress: (progress) => seen.push(progress) })
  expect(result).toMatchObject({ imported: 9000, rejects: [{ line: 18_002 }] })
  expect((await rows()).map(({ qty }) => qty).sort()).toEqual([8993n, 8994n, 8995n, 8996n, 8997n, 8998n, 8999n])
  const bytes = Buffer.byteLength(content)
  expect(seen.at(-1)).toEqual({ bytes, totalBytes: bytes, imported: 9000, rejected: 1 })

  const stop = new AbortController()
  const error = await load(content, { signal: stop.signal, onProgress: () => stop.abort() }).catch((error) => error)
  expect(error.code).toBe('ABORTED')
  const newest = Math.max(...(await rows()).map(({ qty }) => Number(qty)))
  expect(error.details.line).toBe(2 + newest * 2)
})
