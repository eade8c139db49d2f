import { describe, expect, test } from 'vitest'
import { col, days, defineTable, type TableOptions } from '../../src/index.js'
import { backends, codeOf, collect, DAY, sweep, T0, uniqueName, useStore } from '../support/stores.js'

const key = { id: 1 }

function table(options: Partial<TableOptions> = {}) {
  const columns = { a: col.string(), b: col.string(), n: col.integer() }
  return defineTable(uniqueName(), { key: { id: col.integer() }, columns, ...options })
}

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)
  const create = async (options?: Partial<TableOptions>) => {
    const definition = table(options)
    const repo = await fixture.create(definition)
    const alter = (changes: Partial<TableOptions>) => fixture.store.updateTable(definition.name, changes)
    const versions = async (column: 'a' | 'b' | 'n' = 'a') =>
      (await repo.getVersions(key))?.[column]?.map(({ version, value }) => [version - T0, value])
    return { repo, alter, versions, name: definition.name, sweep: () => sweep(fixture.store, definition.name) }
  }

  describe('R1: options', () => {
    test('have their defaults', async () => {
      const { name } = await create()
      expect((await fixture.store.describeTable(name)).options).toEqual({
        timeToLive: -1,
        maxVersions: 1,
        maxVersionOffset: 86400,
        allowUpdate: true,
        updateFullRow: false,
      })
    })

    test('are checked on both sides of each bound, when defined and when changed', async () => {
      const { alter } = await create()
      const bounds = {
        timeToLive: { good: [86400, 2 ** 31 - 1, -1], bad: [86399, 0, -2, 2 ** 31, 86400.5, '86400', null] },
        maxVersions: { good: [2 ** 31 - 1, 1], bad: [0, -1, 2 ** 31, 1.5] },
        maxVersionOffset: { good: [1, 9_223_372_036_854], bad: [0, -1, 9_223_372_036_855, Number.NaN] },
        allowUpdate: { good: [false], bad: [0, 'false'] },
        ttl: { good: [], bad: [86400] },
      }
      for (const [option, { good, bad }] of Object.entries(bounds)) {
        for (const value of good) expect((await alter({ [option]: value })).options[option]).toBe(value)
        for (const value of bad) {
          expect(await codeOf(alter({ [option]: value }))).toBe('INVALID_SCHEMA')
          expect(() => table({ [option]: value })).toThrow(option)
        }
      }
    })
  })

  describe('R2: versions', () => {
    test('are the current time, or the caller’s per row or per cell', async () => {
      const { repo } = await create()
      await repo.putRow({ ...key, a: 'x', b: 'y' }, { version: T0 - 5, versions: { b: T0 - 9 } })
      await repo.updateRow(key, { set: { n: 1 } })
      expect(await repo.getVersions(key)).toEqual({
        a: [{ version: T0 - 5, value: 'x' }],
        b: [{ version: T0 - 9, value: 'y' }],
        n: [{ version: T0, value: 1 }],
      })
    })

    test('run from 0 to 2^53-1', async () => {
      const { repo, versions } = await create({ maxVersions: 2, maxVersionOffset: 9_223_372_036_854 })
      for (const version of [0, 2 ** 53 - 1]) await repo.updateRow(key, { set: { a: 'x' } }, { version })
      expect((await versions())?.map(([version]) => version + T0)).toEqual([2 ** 53 - 1, 0])
      for (const version of [-1, 2 ** 53, 1.5]) {
        expect(await codeOf(repo.putRow({ ...key, a: 'x' }, { version }))).toBe('INVALID_ARGUMENT')
      }
    })

    test('the same version replaces, and the highest is the newest whatever the order', async () => {
      const { repo, versions } = await create({ maxVersions: 5 })
      for (const [at, a] of [
        [2, 'two'],
        [1, 'one'],
        [3, 'three'],
        [1, 'ONE'],
        [3, 'THREE'],
      ] as const) {
        await repo.updateRow(key, { set: { a } }, { version: T0 - 10 + at })
      }
      expect(await versions()).toEqual([
        [-7, 'THREE'],
        [-8, 'two'],
        [-9, 'ONE'],
      ])
    })

    test.each([1, 3])('an automatic one wins after the clock steps back (maxVersions %i)', async (maxVersions) => {
      const { repo } = await create({ maxVersions })
      await repo.putRow({ ...key, a: 'first' })
      fixture.now -= 3_600_000
      await repo.updateRow(key, { set: { a: 'second' } })
      expect((await repo.getRow(key))?.a).toBe('second')
    })

    test.each([1, 3])(
      'a caller’s future version hides a set but not an increment (maxVersions %i)',
      async (maxVersions) => {
        const { repo } = await create({ maxVersions })
        await repo.putRow({ ...key, a: 'future', n: 10 }, { version: T0 + 60_000 })
        expect(await repo.updateRow(key, { set: { a: 'now' }, increment: { n: 1 } })).toEqual({ n: 11 })
        expect(await repo.getRow(key)).toEqual({ ...key, a: 'future', n: 11 })
        await repo.updateRow(key, { set: { n: 0 } })
        expect((await repo.getRow(key))?.n).toBe(0)
      },
    )

    test('a burst gets a version each until it would be a second ahead', async () => {
      const { repo, versions } = await create({ maxVersions: 5000 })
      await Promise.all(Array.from({ length: 1200 }, (_, n) => repo.updateRow(key, { set: { n } })))
      const burst = await versions('n')
      expect(burst).toHaveLength(1000)
      expect([burst?.[0], burst?.[1], burst?.at(-1)]).toEqual([
        [999, 1199],
        [998, 998],
        [0, 0],
      ])
    })
  })

  describe('R3: the write window', () => {
    test.each([
      [1468944000000, 'ok'],
      [1469116799999, 'ok'],
      [1468943999999, 'VERSION_OUT_OF_RANGE'],
      [1468943999000, 'VERSION_OUT_OF_RANGE'],
      [1469116800000, 'VERSION_OUT_OF_RANGE'],
    ])('at 1469030400000, version %i gives %s', async (version, outcome) => {
      const { repo } = await create()
      expect(await codeOf(repo.putRow({ ...key, a: 'x' }, { version }))).toBe(outcome)
      fixture.now += 999
      expect(await codeOf(repo.updateRow(key, { set: { a: 'x' } }, { version }))).toBe(outcome)
    })

    test('the TTL narrows it, and one bad cell fails the row', async () => {
      const { repo } = await create({ timeToLive: days(1), maxVersionOffset: days(9) })
      const put = (b: number) => codeOf(repo.putRow({ ...key, a: 'x', b: 'y' }, { versions: { b } }))
      expect(await put(T0 - DAY - 1)).toBe('VERSION_OUT_OF_RANGE')
      expect(await repo.getRow(key)).toBeUndefined()
      expect(await put(T0 - DAY)).toBe('ok')
    })
  })

  describe('R4: table TTL', () => {
    test('expires each cell once its age in whole seconds exceeds it, and the row with the last', async () => {
      const { repo } = await create({ timeToLive: days(1) })
      await repo.putRow({ ...key, a: 'old', b: 'new' }, { versions: { a: T0 - 1, b: T0 + 999 } })
      const at = (now: number) => {
        fixture.now = now
        return repo.getRow(key)
      }
      expect(await at(T0 + DAY - 1)).toEqual({ ...key, a: 'old', b: 'new' })
      expect(await at(T0 + DAY)).toEqual({ ...key, b: 'new' })
      expect(await at(T0 + DAY + 999)).toEqual({ ...key, b: 'new' })
      expect(await at(T0 + DAY + 1000)).toBeUndefined()
      expect(await collect(repo.getRange())).toEqual([])
    })

    test('a row left with only its key lives one TTL from that write', async () => {
      const { repo, sweep } = await create({ timeToLive: days(1) })
      await repo.putRows([{ id: 1 }, { id: 2, a: 'x' }])
      fixture.now += 5000
      await repo.updateRow({ id: 2 }, { remove: ['a'] })
      await repo.updateRow({ id: 3 }, { remove: ['a'] })
      for (const [after, ids] of [
        [999, [1, 2]],
        [1000, [2]],
        [5999, [2]],
        [6000, []],
      ] as const) {
        fixture.now = T0 + DAY + after
        await sweep()
        expect(await collect(repo.getRange())).toEqual(ids.map((id) => ({ id })))
      }
    })

    test('sweeping a row’s last cell does not leave a key-only row', async () => {
      const { repo, alter, sweep } = await create({ timeToLive: days(1), maxVersions: 2 })
      await repo.putVersions(key, {
        a: [
          { version: T0, value: 'x' },
          { version: T0 - 1, value: 'y' },
        ],
      })
      fixture.now += 2 * DAY
      expect(await sweep()).toEqual({ expiredVersions: 2, surplusVersions: 0, rows: 1 })
      await alter({ timeToLive: -1 })
      expect(await repo.getVersions(key)).toBeUndefined()
    })
  })

  describe('R5: invalid versions', () => {
    test('are invisible to filters, conditions and increments', async () => {
      const { repo, alter } = await create({ timeToLive: days(1), maxVersions: 3 })
      await repo.putRow({ ...key, n: 5, b: 'expired' }, { version: T0 - DAY })
      for (const a of ['1', '2', '3']) await repo.updateRow(key, { set: { a } })
      fixture.now += 1000
      await alter({ maxVersions: 2 })
      const finds = async (where) => [
        (await repo.getRow(key, { where })) !== undefined,
        (await codeOf(repo.updateRow(key, { set: {} }, { if: where }))) === 'ok',
      ]
      expect(await finds({ a: { eq: '2', anyVersion: true } })).toEqual([true, true])
      expect(await finds({ a: { eq: '1', anyVersion: true } })).toEqual([false, false])
      expect(await finds({ b: 'expired' })).toEqual([false, false])
      expect(await repo.updateRow(key, { increment: { n: 1 } })).toEqual({ n: 1 })
    })

    test('come back if an option is raised before the sweep, and not after', async () => {
      const { repo, alter, versions, sweep } = await create({
        timeToLive: days(3),
        maxVersions: 3,
        maxVersionOffset: days(3),
      })
      for (const age of [2 * DAY, 2, 1]) await repo.updateRow(key, { set: { a: 'x' } }, { version: T0 - age })
      const count = async (changes: Partial<TableOptions>) => {
        await alter(changes)
        return (await versions())?.length
      }
      expect([await count({ timeToLive: days(1) }), await count({ maxVersions: 1 })]).toEqual([2, 1])
      expect([await count({ maxVersions: 3 }), await count({ timeToLive: -1 })]).toEqual([2, 3])
      await alter({ timeToLive: days(1), maxVersions: 1 })
      expect(await sweep()).toEqual({ expiredVersions: 1, surplusVersions: 1, rows: 0 })
      expect(await count({ timeToLive: -1, maxVersions: 3 })).toBe(1)
    })

    test('are not uncovered by deleting a version', async () => {
      const { repo, alter, versions } = await create({ maxVersions: 2 })
      for (const a of ['0', '1', '2', '3']) await repo.updateRow(key, { set: { a } })
      await repo.updateRow(key, { removeVersions: { a: [T0 + 3, T0 + 77] } })
      await alter({ maxVersions: 9 })
      expect(await versions()).toEqual([[2, '2']])
    })

    test('stay gone after a delete, when the TTL is raised', async () => {
      const { repo, alter } = await create({ timeToLive: days(1), maxVersions: 3 })
      await repo.putRows([
        { id: 1, a: 'x' },
        { id: 2, a: 'x' },
        { id: 3, a: 'x' },
      ])
      await repo.updateRow({ id: 3 }, { set: { b: 'lives' } }, { version: T0 + DAY - 1 })
      fixture.now += DAY + 1000
      await repo.deleteRow({ id: 1 })
      for (const id of [2, 3]) await repo.updateRow({ id }, { remove: ['a'] })
      await alter({ timeToLive: -1 })
      expect(await collect(repo.getRange())).toEqual([{ id: 3, b: 'lives' }])
    })

    test('a sweep leaves the revision as it was', async () => {
      const { repo, sweep } = await create({ maxVersions: 3 })
      for (const a of ['0', '1', '2', '3']) await repo.updateRow(key, { set: { a } })
      const before = await repo.getRevision(key)
      expect((await sweep()).surplusVersions).toBe(1)
      expect(await codeOf(repo.deleteRow(key, { ifRevision: before?.revision }))).toBe('ok')
    })
  })

  describe('R6: puts, updates and reads by version', () => {
    test('a put replaces all history; an update touches only what it names', async () => {
      const { repo, versions } = await create({ maxVersions: 5 })
      await repo.putRow({ ...key, a: '0', b: 'kept' })
      await repo.updateRow(key, { set: { a: '1', b: undefined } })
      expect([await versions('a'), await versions('b')]).toEqual([
        [
          [1, '1'],
          [0, '0'],
        ],
        [[0, 'kept']],
      ])
      await repo.putRow({ ...key, n: 1 })
      await repo.updateRow(key, { set: { a: 'again' } }, { version: T0 + 9 })
      expect([await versions('a'), await versions('b')]).toEqual([[[9, 'again']], undefined])
    })

    test('a read takes the newest N, a range or one version, of those retained', async () => {
      const { repo } = await create({ maxVersions: 4 })
      for (let n = 0; n < 6; n++) await repo.updateRow(key, { set: { n } })
      const read = async (options) => (await repo.getVersions(key, options))?.n?.map(({ value }) => value)
      expect(await read({ maxVersions: 2 })).toEqual([5, 4])
      expect(await read({ from: T0 + 3, to: T0 + 5 })).toEqual([4, 3])
      expect(await read({ to: T0 + 5, maxVersions: 1 })).toEqual([4])
      expect(await read({ to: T0 + 3 })).toEqual([2])
      expect(await read({ version: T0 + 2 })).toEqual([2])
      expect(await repo.getVersions(key, { version: T0 + 1 })).toEqual({})
    })
  })

  test('R7: without allowUpdate, every kind of update is refused and other writes work', async () => {
    const { repo, alter, name } = await create()
    const { store } = fixture
    await alter({ allowUpdate: false })
    const update = { set: { a: 'x' } }
    const batch = (atomic: boolean) =>
      store
        .batchWrite([repo.batch.updateRow(key, update)], { settle: true, atomic })
        .then(([result]) => Promise.reject(result.error))
    const paths = [
      () => repo.updateRow(key, update),
      () => store.table(name).updateRow(key, update),
      () => batch(false),
      () => batch(true),
      () => store.transaction((tx) => tx.table(name).updateRow(key, update)),
    ]
    for (const path of paths) expect(await codeOf(path())).toBe('UPDATE_NOT_ALLOWED')
    await repo.putRow({ ...key, a: 'put' })
    expect(await repo.getRow(key)).toEqual({ ...key, a: 'put' })
    await repo.deleteRow(key)
    expect(await repo.getRow(key)).toBeUndefined()
  })

  describe('R8: updateFullRow', () => {
    test('carries the other columns to the new version, so the row expires as one', async () => {
      const { repo, versions } = await create({ updateFullRow: true, timeToLive: days(1), maxVersions: 2 })
      const large = 'x'.repeat(10_000)
      await repo.putRow({ ...key, a: large, b: 'dropped' })
      fixture.now += 5000
      await repo.updateRow(key, { increment: { n: 1 }, remove: ['b'] })
      expect([await versions('a'), await versions('n')]).toEqual([
        [
          [5000, large],
          [0, large],
        ],
        [[5000, 1]],
      ])
      fixture.now += DAY
      expect(await repo.getRow(key)).toEqual({ ...key, a: large, n: 1 })
      fixture.now += 1000
      await repo.updateRow(key, { set: { b: 'new' } })
      expect(await repo.getRow(key)).toEqual({ ...key, b: 'new' })
    })

    test('refuses chosen versions, and more than 256 columns', async () => {
      const { repo, name } = await create({ updateFullRow: true })
      expect(await codeOf(repo.putRow({ ...key, a: 'x' }, { version: T0 }))).toBe('VERSION_NOT_ALLOWED')
      expect(await codeOf(repo.updateRow(key, { set: { a: 'x' } }, { versions: { a: T0 } }))).toBe(
        'VERSION_NOT_ALLOWED',
      )
      const wide = Object.fromEntries(Array.from({ length: 256 }, (_, at) => [`c${at}`, true]))
      await fixture.store.table(name).putRow({ ...key, ...wide })
      expect(await codeOf(repo.updateRow(key, { set: { a: 'x' } }))).toBe('LIMIT_EXCEEDED')
    })
  })
})
