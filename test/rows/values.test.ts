import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { CellstoreError, col, days, defineTable } from '../../src/index.js'
import { compareKeys } from '../../src/model/keys.js'
import { backends, codeOf, collect, uniqueName, useStore } from '../support/stores.js'

const MB = 1024 * 1024
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom('\0', '\x01', '\x02', '"', '\\', '\uffff', '😀', 'a') }),
)
const int64 = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)
  const untyped = async (key = { id: col.integer() }, options = {}) => {
    const name = uniqueName()
    await fixture.store.sync([defineTable(name, { key, ...options })])
    return fixture.store.table(name)
  }

  test('every value comes back exactly, from the head and from history', async () => {
    const table = await untyped(undefined, { maxVersions: 2 })
    const double = fc.double({ noNaN: true, noDefaultInfinity: true })
    const edges = [
      -0,
      0,
      1,
      1n,
      1e21,
      5e-324,
      2n ** 53n,
      -(2n ** 63n),
      '',
      '10.5',
      'null',
      '{"d":"1"}',
      false,
      new Uint8Array(),
      '\0'.repeat(5000),
    ]
    const values = [
      ...edges,
      ...fc.sample(fc.oneof(text, int64, double, fc.boolean(), fc.uint8Array()), { seed: 1, numRuns: 300 }),
    ]
    await table.putRows(values.map((value, id) => ({ id, value })))
    expect((await collect(table.getRange())).map((row) => row.value)).toStrictEqual(values)
    await Promise.all(values.map((_, id) => table.updateRow({ id }, { set: { value: 'next' } })))
    const histories = await Promise.all(values.map((_, id) => table.getVersions({ id })))
    expect(histories.map((versions) => versions?.value?.[1]?.value)).toStrictEqual(values)
  })

  test('keys order by signed number and by bytes, and none merge', async () => {
    const table = await untyped({ s: col.string(), b: col.binary(), i: col.bigint() })
    const sample = fc.sample(fc.tuple(text, fc.uint8Array({ maxLength: 2 }), int64), { seed: 2, numRuns: 400 })
    await table.putRows(sample.map(([s, b, i]) => ({ s, b, i })))
    const byBytes = (x, y) =>
      Buffer.compare(Buffer.from(x[0]), Buffer.from(y[0])) || Buffer.compare(x[1], y[1]) || Number(x[2] - y[2])
    const expected = sample.toSorted(byBytes)
    expect((await collect(table.getRange())).map(({ s, b, i }) => [s, b, i])).toStrictEqual(expected)
    expect(sample.toSorted(compareKeys)).toStrictEqual(expected)
  })

  test('typed columns convert, and never round or coerce', async () => {
    const columns = {
      i: col.integer(),
      big: col.bigint(),
      d: col.double(),
      at: col.timestamp(),
      state: col.enum(['on', 'off']),
      doc: col.json(z.object({ tags: z.array(z.string()), any: z.unknown().optional() })),
      bytes: col.binary(),
    }
    const repo = await fixture.create(defineTable(uniqueName(), { key: { id: col.timestamp() }, columns }))
    const key = { id: new Date(5) }
    const row = {
      ...key,
      i: 2 ** 53 - 1,
      big: 2n ** 63n - 1n,
      d: 2,
      at: new Date(-1),
      state: 'on',
      doc: { tags: ['\0'] },
      bytes: Uint8Array.of(1),
    } as const
    await repo.putRow(row)
    const bad = {
      i: [1.5, 2 ** 53, 1n, '1', null],
      big: [1, 2n ** 63n],
      d: [Number.NaN, Number.POSITIVE_INFINITY, 1n],
      at: [5, new Date(Number.NaN)],
      state: ['dim', '\ud800'],
      doc: [
        { tags: [1] },
        { tags: [], any: new Date() },
        { tags: [], any: [undefined] },
        { tags: [], any: Number.NaN },
        { tags: [], any: 1n },
      ],
      bytes: ['AQ==', [1]],
    }
    for (const [column, values] of Object.entries(bad)) {
      for (const value of values) {
        await expect(repo.putRow({ ...key, [column]: value })).rejects.toMatchObject({
          code: 'INVALID_VALUE',
          details: { column },
        })
      }
    }
    expect(await codeOf(repo.putRow({ ...key, typo: 1 }))).toBe('INVALID_ARGUMENT')
    expect(await repo.getRow(key)).toStrictEqual(row)
  })

  test('JSON that its validator would refuse on reading is refused on writing', async () => {
    class Price {
      get cents() {
        return 5
      }
    }
    const columns = {
      price: col.json(z.object({ cents: z.number() })),
      named: col.json(z.custom((value) => Object.hasOwn(value as object, 'a'))),
      link: col.json(z.string().transform((text) => new URL(text))),
    }
    const repo = await fixture.create(defineTable(uniqueName(), { key: { id: col.integer() }, columns }))
    const rows = [{ price: new Price() }, { named: { a: undefined } }, { link: 'no URL' }]
    const codes = await Promise.all(rows.map((row) => codeOf(repo.putRow({ id: 1, ...row }))))
    expect([codes, await repo.getRow({ id: 1 })]).toEqual([rows.map(() => 'INVALID_VALUE'), undefined])
  })

  test('the getters of a class count as its columns, in a row, an update, a prefix and a filter', async () => {
    class Note {
      get text() {
        return 'kept'
      }
      get undeclared() {
        return 1
      }
    }
    class Id {
      get id() {
        return 1
      }
    }
    const table = defineTable(uniqueName(), { key: { id: col.integer() }, columns: { text: col.string() } })
    const repo = await fixture.create(table)
    await repo.putRows([Object.assign(new Note(), { id: 1 }), { id: 3 }])
    await repo.updateRow({ id: 2 }, { set: new Note() })
    expect(await collect(repo.getRange())).toEqual([{ id: 1, text: 'kept' }, { id: 2, text: 'kept' }, { id: 3 }])
    for (const options of [{ prefix: new Id() }, { where: new Id() }])
      expect(await collect(repo.getRange(options))).toEqual([{ id: 1, text: 'kept' }])
    fixture.store.engine.catalog.forget(table.name)
    await fixture.store.table(table.name).updateRow(new Id(), { set: Object.assign(new Note(), { more: true }) })
    expect(await fixture.store.table(table.name).getRow({ id: 1 })).toEqual({ id: 1n, text: 'kept', more: true })
  })

  test('limits hold on both sides', async () => {
    const table = await untyped({ a: col.string(), b: col.string(), c: col.binary() })
    const key = { a: '', b: '', c: new Uint8Array() }
    const columns = (count: number, value: unknown) =>
      Object.fromEntries(Array.from({ length: count }, (_, at) => [`c${at}`, value]))
    const random = (bytes: number) =>
      Buffer.from(crypto.getRandomValues(new Uint8Array(bytes)))
        .toString('base64')
        .slice(0, bytes)
    const longest = { a: random(1024), b: random(1024), ['n'.repeat(255)]: 'x'.repeat(5000) }
    const cases = [
      [{ a: 'é'.repeat(512) }, { a: `${'é'.repeat(512)}x` }, 'LIMIT_EXCEEDED'],
      [{ ...longest, c: Buffer.from(random(256)) }, { ...longest, c: Buffer.from(random(1024)) }, 'LIMIT_EXCEEDED'],
      [
        { a: 'x'.repeat(1024), b: 'x'.repeat(1024), c: new Uint8Array(1024) },
        { c: new Uint8Array(1025) },
        'LIMIT_EXCEEDED',
      ],
      [{ v: 'é'.repeat(MB) }, { v: `${'é'.repeat(MB)}x` }, 'LIMIT_EXCEEDED'],
      [{ v: new Uint8Array(2 * MB) }, { v: new Uint8Array(2 * MB + 1) }, 'LIMIT_EXCEEDED'],
      [columns(2, 'x'.repeat(2 * MB - 2)), columns(2, 'x'.repeat(2 * MB - 1)), 'LIMIT_EXCEEDED'],
      [columns(1024, true), columns(1025, true), 'LIMIT_EXCEEDED'],
      [{ ['n'.repeat(255)]: 1 }, { ['n'.repeat(256)]: 1 }, 'INVALID_NAME'],
      [{ _9: 1 }, { '9_': 1 }, 'INVALID_NAME'],
      [{ a: '😀' }, { a: '\ud83d' }, 'INVALID_KEY'],
    ]
    for (const [good, bad, code] of cases) {
      expect([await codeOf(table.putRow({ ...key, ...good })), await codeOf(table.putRow({ ...key, ...bad }))]).toEqual(
        ['ok', code],
      )
    }
  })

  test('a bad call fails alone, and its error holds no value', async () => {
    const repo = await fixture.create(
      defineTable(uniqueName(), { key: { id: col.integer() }, columns: { v: col.string() } }),
    )
    const rows = [{ id: 1, v: 'a' }, { id: 2, v: 'secret\ud800' }, { id: 'secret' }, { v: 'secret' }, { id: 3, v: 'c' }]
    const results = await Promise.allSettled(rows.map((row) => repo.putRow(row)))
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []))
    expect(errors.map((error) => error instanceof CellstoreError && error.code)).toEqual([
      'INVALID_VALUE',
      'INVALID_KEY',
      'INVALID_KEY',
    ])
    expect(JSON.stringify(errors.map((error) => [error.message, error.details]))).not.toContain('secret')
    expect(await collect(repo.getRange())).toEqual([rows[0], rows[4]])
  })

  test('input is copied at the call, even while the table is still being looked up', async () => {
    const name = uniqueName()
    await fixture.store.sync([defineTable(name, { key: { id: col.integer() } })])
    fixture.store.engine.catalog.forget(name)
    const row = { id: 0, bytes: new Uint8Array(1) }
    const calls = [0, 1, 1].map((id, at) => {
      row.id = id
      row.bytes[0] = at
      return fixture.store.table(name).putRow(row)
    })
    row.bytes[0] = 9
    await Promise.all(calls)
    expect(await collect(fixture.store.table(name).getRange())).toEqual([
      { id: 0n, bytes: Uint8Array.of(0) },
      { id: 1n, bytes: Uint8Array.of(2) },
    ])
  })

  test('a row that refers to itself is refused, also while the table is still being looked up', async () => {
    const table = defineTable(uniqueName(), { key: { id: col.integer() } })
    await fixture.create(table)
    fixture.store.engine.catalog.forget(table.name)
    const row = { id: 1 }
    Object.assign(row, { parent: row, children: [row] })
    expect(await codeOf(fixture.store.table(table.name).putRow(row))).toBe('INVALID_VALUE')
  })

  test('names that mean something to JavaScript or SQL are just names', async () => {
    const columns = {
      ['__proto__']: col.string(),
      constructor: col.string(),
      toString: col.string(),
      select: col.string(),
      or: col.integer(),
    }
    const [upper, lower] = ['T'.repeat(255), 't'.repeat(255)].map((name) =>
      defineTable(name, { key: { k0: col.integer() }, columns, maxVersions: 2 }),
    )
    const [repo, other] = [await fixture.create(upper), await fixture.create(lower)]
    await repo.putRow({ k0: 1, ['__proto__']: 'p', or: 5 })
    await repo.updateRow({ k0: 1 }, { set: { constructor: 'c'.repeat(5000), ['__proto__']: 'q' } })
    const row = await repo.getRow({ k0: 1 }, { where: { $or: 5, ['__proto__']: 'q' } })
    expect(Object.entries(row ?? {})).toEqual([
      ['k0', 1],
      ['__proto__', 'q'],
      ['constructor', 'c'.repeat(5000)],
      ['or', 5],
    ])
    expect(row?.toString).toBeUndefined()
    expect(Object.keys((await fixture.store.table(upper.name).getVersions({ k0: 1 })) ?? {}).sort()).toEqual([
      '__proto__',
      'constructor',
      'or',
    ])
    expect(await other.getRow({ k0: 1 })).toBeUndefined()
  })

  test('storage is schemaless: undeclared columns are kept, and shown on request', async () => {
    const name = uniqueName()
    const spec = { key: { id: col.integer() }, columns: { qty: col.integer() }, updateFullRow: true }
    const repo = await fixture.create(defineTable(name, spec))
    await fixture.store.table(name).putRow({ id: 1, qty: 2, other: 2 })
    await repo.updateRow({ id: 1 }, { increment: { qty: 1 } })
    expect(await repo.getRow({ id: 1 })).toStrictEqual({ id: 1, qty: 3 })
    const open = fixture.store.repository(defineTable(name, { ...spec, extraColumns: true }))
    await open.updateRow({ id: 1 }, { set: { more: true } })
    expect(await open.getRow({ id: 1 })).toStrictEqual({ id: 1, qty: 3, other: 2, more: true })
    expect(await fixture.store.table(name).getRow({ id: 1 })).toStrictEqual({ id: 1n, qty: 3n, other: 2, more: true })
  })

  test('a stored value of another type names its column, and a scan can go past it', async () => {
    const table = defineTable(uniqueName(), { key: { id: col.integer() }, columns: { qty: col.integer() } })
    const repo = await fixture.create(table)
    await fixture.store.table(table.name).putRows([1n, 'two', 2n ** 53n, 4n, 5n].map((qty, id) => ({ id, qty })))
    await expect(repo.getRow({ id: 1 })).rejects.toMatchObject({ code: 'TYPE_MISMATCH', details: { column: 'qty' } })
    expect(await codeOf(collect(repo.getRange()))).toBe('TYPE_MISMATCH')
    const skipped: unknown[] = []
    const options = { limit: 2, onInvalidRow: (_, key) => void skipped.push(key.id) }
    expect(await collect(repo.getRange(options))).toEqual([
      { id: 0, qty: 1 },
      { id: 3, qty: 4 },
    ])
    expect(skipped).toEqual([1n, 2n])
    expect((await repo.getPage({ ...options, cursor: (await repo.getPage(options)).cursor })).rows).toEqual([
      { id: 4, qty: 5 },
    ])
  })

  test('a required column cannot be dated to expire before its row', async () => {
    const columns = { must: col.string().required(), may: col.string() }
    const repo = await fixture.create(
      defineTable(uniqueName(), { key: { id: col.integer() }, columns, timeToLive: days(1), allowUpdate: false }),
    )
    const put = (versions) => codeOf(repo.putRow({ id: 1, must: 'a', may: 'b' }, { versions }))
    const { now } = fixture
    expect([await put({ must: now - 1 }), await put({ may: now + 999 }), await put({ may: now - 5000 })]).toEqual([
      'REQUIRED_COLUMN_MISSING',
      'ok',
      'ok',
    ])
  })

  test('required columns cannot be left out, removed or missing', async () => {
    const spec = { key: { id: col.integer() }, columns: { name: col.string().required(), n: col.integer() } }
    expect(() => defineTable('t', { ...spec, timeToLive: days(1) })).toThrow('could expire')
    const table = defineTable(uniqueName(), spec)
    const repo = await fixture.create(table)
    await repo.putRow({ id: 1, name: 'a' })
    await fixture.store.table(table.name).putRow({ id: 3 })
    const calls = [
      repo.putRow({ id: 2 }),
      repo.updateRow({ id: 2 }, { set: { n: 1 } }),
      repo.updateRow({ id: 1 }, { remove: ['name'] }),
      repo.getRow({ id: 3 }),
    ]
    expect(await Promise.all(calls.map(codeOf))).toEqual(Array(4).fill('REQUIRED_COLUMN_MISSING'))
    expect(await repo.updateRow({ id: 1 }, { increment: { n: 1 } })).toEqual({ n: 1 })
    expect(await repo.getRow({ id: 3 }, { columns: ['n'] })).toEqual({ id: 3 })
  })
})
