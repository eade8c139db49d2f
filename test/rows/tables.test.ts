import { describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { backends, codeOf, DAY, uniqueName, useStore } from '../support/stores.js'

const base = { key: { id: col.integer() }, columns: { note: col.string() } }
const indexed = (timeToLive?: number) =>
  ({ searchIndexes: { recent: { timeToLive, fields: { note: 'text' } } } }) as const

describe('a definition', () => {
  test.each([
    [{ key: {} }, 'number of key columns'],
    [{ key: Object.fromEntries([...'abcde'].map((name) => [name, col.string()])) }, 'number of key columns'],
    [{ key: { id: col.double() } }, 'must be a string, an integer or binary'],
    [{ key: { id: 'string' } }, 'must come from col'],
    [{ key: { note: col.string() } }, 'used twice'],
    [{ columns: { 'a-b': col.string() } }, 'Invalid column name'],
    [
      { secondaryIndexes: Object.fromEntries([...'abcdef'].map((name) => [name, { key: ['note'] }])) },
      'over the limit of 5',
    ],
  ])('is refused at once: %#', (spec, message) => {
    expect(() => defineTable('t', { ...base, ...spec })).toThrow(message)
  })
})

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)
  const sync = (name: string, spec, options?) => fixture.store.sync([defineTable(name, { ...base, ...spec })], options)
  const paths = (differences) => differences.map(({ path }) => path.split('.').slice(1).join('.'))

  test('a table is created, listed, described and deleted', async () => {
    const { store } = fixture
    const table = defineTable(uniqueName(), { ...base, maxVersions: 50, timeToLive: days(1) })
    const repo = store.repository(table)
    expect(await codeOf(repo.getRow({ id: 1 }))).toBe('TABLE_NOT_FOUND')
    await store.createTable(table)
    expect(await codeOf(store.createTable(table))).toBe('TABLE_EXISTS')
    await repo.putRows([{ id: 1, note: 'x'.repeat(5000) }, { id: 2 }])
    await repo.putRow({ id: 3, note: 'about to expire' }, { version: fixture.now - DAY })
    fixture.now += 1000
    expect(await store.describeTable(table.name)).toMatchObject({
      rowCount: 2,
      historyBytes: 0,
      options: { maxVersions: 50 },
    })
    for (let at = 0; at < 40; at++) await repo.updateRow({ id: 2 }, { set: { note: `${at}`.repeat(500) } })
    const { bytes, historyBytes } = await store.describeTable(table.name)
    expect(historyBytes).toBeGreaterThan(20_000)
    expect(historyBytes).toBeLessThan(bytes)
    expect((await store.listTables()).map(({ name }) => name)).toContain(table.name)
    await store.deleteTable(table.name)
    expect([await codeOf(repo.putRow({ id: 1 })), await codeOf(store.deleteTable(table.name))]).toEqual([
      'TABLE_NOT_FOUND',
      'TABLE_NOT_FOUND',
    ])
    await store.createTable(table)
    expect(await repo.getRow({ id: 1 })).toBeUndefined()
  })

  test('sync applies what changed in the definition, and reports other drift', async () => {
    const name = uniqueName()
    await sync(name, { maxVersions: 2 })
    await fixture.store.updateTable(name, { maxVersions: 7, allowUpdate: false })
    const report = await sync(name, {
      maxVersions: 2,
      maxVersionOffset: 5,
      columns: { ...base.columns, n: col.integer() },
    })
    expect([paths(report.changes), paths(report.drift)]).toEqual([
      ['maxVersionOffset', 'columns.n'],
      ['maxVersions', 'allowUpdate'],
    ])
    await sync(name, { maxVersions: 9, maxVersionOffset: 5 })
    expect(await fixture.store.describeTable(name)).toMatchObject({
      options: { maxVersions: 9, maxVersionOffset: 5, allowUpdate: false },
      columns: [{ name: 'note' }],
    })
  })

  test('a misspelt or mistyped option is refused, not ignored', async () => {
    const table = defineTable(uniqueName(), { ...base, ...indexed() })
    const { store } = fixture
    await store.sync([table])
    const calls = [
      store.deleteTable(table.name, { cascade: 'false' }),
      store.deleteTable(table.name, { dryRun: true }),
      store.describeTable(table.name, { estimated: true }),
      store.updateTable(table.name, {}, { maxVersions: 2 }),
      store.createTable(table, { ifExists: false }),
      store.listTables({ prefix: 'a' }),
      store.createSearchIndex(table.name, 'i', { fields: { note: 'text' } }, { wait: true }),
      store.splitPoints(table.name, 1024, null),
      store.transaction(undefined),
      store.repository(table).getPage({ onInvalidRow: 'skip' }),
    ]
    expect(await Promise.all(calls.map(codeOf))).toEqual(calls.map(() => 'INVALID_ARGUMENT'))
    await expect(store.repository(table).putRows(Promise.resolve([]))).rejects.toThrow('not a Promise')
  })

  test.each([
    ['required', col.string(), col.string().required(), { n: 'a' }, {}],
    ['required, and new', undefined, col.string().required(), { n: 'a' }, {}],
    ['required, and retyped', col.double(), col.string().required(), undefined, {}],
    ['integer', col.bigint(), col.integer(), { n: 5n }, { n: 2n ** 60n }],
    ['fewer values', col.enum(['a', 'b']), col.enum(['a', 'c']), { n: 'a' }, { n: 'b' }],
    ['enum', col.string(), col.enum(["a'\0"]), { n: "a'\0" }, { n: 'i' }],
  ])(
    'sync needs consent to narrow a column to %s, only if a row would not fit',
    async (_, wide, narrow, fits, misfit) => {
      for (const [row, code] of [
        [fits, 'ok'],
        [misfit, 'CONSENT_REQUIRED'],
      ]) {
        const name = uniqueName()
        await sync(name, { columns: wide && { n: wide } })
        if (row) await fixture.store.table(name).putRow({ id: 1, ...row })
        expect(await codeOf(sync(name, { columns: { n: narrow } }))).toBe(code)
        await sync(name, { columns: { n: narrow } }, { allowDataLoss: [`${name}.columns.n`] })
        expect((await sync(name, { columns: { n: narrow } }, { mode: 'plan' })).changes).toEqual([])
      }
    },
  )

  test('sync can only plan, or only check', async () => {
    const name = uniqueName()
    expect((await sync(name, {}, { mode: 'plan' })).changes).toMatchObject([{ path: name }])
    expect(await codeOf(sync(name, {}, { mode: 'check' }))).toBe('SYNC_REQUIRED')
    expect(await codeOf(fixture.store.describeTable(name))).toBe('TABLE_NOT_FOUND')
    await sync(name, {})
    expect(await sync(name, {}, { mode: 'check' })).toEqual({ changes: [], drift: [] })
  })

  test.each([
    ['timeToLive', { maxVersions: 3, timeToLive: days(9) }],
    ['maxVersions', { maxVersions: 1 }],
    ['columns.note', { maxVersions: 3, columns: { note: col.integer() } }],
  ])('sync needs consent that names %s, if there is data to lose', async (path, spec) => {
    const [full, empty] = [uniqueName(), uniqueName()]
    for (const name of [full, empty]) await sync(name, { maxVersions: 3 })
    for (const note of ['a', 'b']) await fixture.store.table(full).updateRow({ id: 1 }, { set: { note } })
    const both = (options) =>
      fixture.store.sync(
        [empty, full].map((name) => defineTable(name, { ...base, ...spec })),
        options,
      )
    await expect(both({ allowDataLoss: [`${empty}.${path}`] })).rejects.toMatchObject({
      code: 'CONSENT_REQUIRED',
      details: { paths: [`${full}.${path}`] },
    })
    expect((await both({ allowDataLoss: [`${full}.${path}`] })).changes.map(({ hidesData }) => hidesData)).toEqual([
      false,
      true,
    ])
  })

  test('a changed key or key order is refused, by sync and by a repository', async () => {
    const name = uniqueName()
    const [a, b] = [col.string(), col.string()]
    await sync(name, { key: { a, b } })
    for (const key of [{ b, a }, { a }, { a, b: col.binary() }])
      expect(await codeOf(sync(name, { key }))).toBe('KEY_CHANGED')
    const swapped = fixture.store.repository(defineTable(name, { key: { b, a } }))
    const calls = [
      swapped.putRow({ a: '1', b: '2' }),
      swapped.getRow({ a: '1', b: '2' }),
      swapped.getPage(),
      fixture.store.table(name).putRow({ a: '2', b: '1' }),
    ]
    expect(await Promise.all(calls.map(codeOf))).toEqual(['KEY_CHANGED', 'KEY_CHANGED', 'KEY_CHANGED', 'ok'])
  })

  test('R9: an index’s TTL defaults to the table’s and never exceeds it', async () => {
    const name = uniqueName()
    const whole = { allowUpdate: false, timeToLive: days(7) }
    for (const bad of [-1, days(7) + 1])
      expect(() => defineTable(name, { ...base, ...whole, ...indexed(bad) })).toThrow('[table ttl]')
    for (const bad of [0, -2])
      expect(() => defineTable(name, { ...base, ...whole, ...indexed(bad) })).toThrow('from 1 to')
    await sync(name, { ...whole, ...indexed() })
    await expect(fixture.store.updateTable(name, { timeToLive: days(7) - 1 })).rejects.toThrow(
      '[table ttl] must be bigger than or equal search index ttl',
    )
    for (const [table, index] of [
      [days(2), 1],
      [days(30), days(30)],
      [days(3), days(3)],
    ]) {
      await sync(name, { ...whole, timeToLive: table, ...indexed(index) })
      expect(await fixture.store.describeTable(name)).toMatchObject({
        options: { timeToLive: table },
        searchIndexes: [{ timeToLive: index }],
      })
    }
    expect(await codeOf(fixture.store.deleteTable(name))).toBe('TABLE_HAS_INDEXES')
    await fixture.store.deleteTable(name, { cascade: true })
  })

  test('R10: an index’s TTL needs whole rows for as long as it is set', async () => {
    const name = uniqueName()
    expect(() => defineTable(name, { ...base, timeToLive: days(1), ...indexed() })).toThrow(
      /allowUpdate to false, or updateFullRow to true/,
    )
    await sync(name, { allowUpdate: false, ...indexed(days(1)) })
    const alter = (changes) => codeOf(fixture.store.updateTable(name, changes))
    expect(await alter({ allowUpdate: true })).toBe('INDEX_TTL_NEEDS_WHOLE_ROWS')
    expect(await alter({ allowUpdate: true, updateFullRow: true })).toBe('ok')
    expect(await alter({ updateFullRow: false })).toBe('INDEX_TTL_NEEDS_WHOLE_ROWS')
    await sync(name, { allowUpdate: false, ...indexed(-1) })
    expect(await alter({ updateFullRow: false })).toBe('ok')
  })
})
