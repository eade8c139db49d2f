import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { col, days, defineTable, type Repository, type UntypedShape } from '../../../src/index.js'
import { backends, codeOf, collect, DAY, sweep, T0, uniqueName, useStore } from '../../support/stores.js'
import { type Options, Reference, type Write } from './reference.js'

const SEED = Number(process.env.CELLSTORE_TEST_SEED ?? 20_160_721)
const RUNS = Number(process.env.CELLSTORE_TEST_RUNS ?? 30)
const IDS = [1, 2]

const sometimes = <T>(arbitrary: fc.Arbitrary<T>, oneIn: number) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, arbitrary)
const column = fc.constantFrom('a', 'b', 'n')
// The long strings are stored beside the head.
const value = fc.constantFrom<string | bigint>('x', 'y', 'L'.repeat(5000), 'M'.repeat(5000), 1n, 2n ** 60n)
const options = fc.record<Options>({
  timeToLive: fc.constantFrom(-1, days(1), days(2)),
  maxVersions: fc.constantFrom(1, 2, 3, 5),
  maxVersionOffset: fc.constantFrom(days(1), days(3)),
  allowUpdate: fc.constantFrom(true, true, true, true, true, false),
  updateFullRow: fc.constantFrom(false, false, false, true),
})
const write = fc.record({
  kind: fc.constantFrom('put', 'update', 'update', 'update', 'update', 'update', 'update', 'delete'),
  id: fc.constantFrom(...IDS),
  set: fc.dictionary(fc.constantFrom('a', 'b'), value, { maxKeys: 2, noNullPrototype: true }),
  age: sometimes(fc.constantFrom(0, 1, 2, 1000, DAY - 1000, DAY, DAY + 1000, 2 * DAY + 1000, -4 * DAY), 3),
  increment: sometimes(column, 3),
  remove: sometimes(column, 8),
  removeRank: sometimes(fc.tuple(column, fc.nat(3)), 4),
  ifExists: sometimes(fc.boolean(), 8),
  ifEquals: sometimes(fc.tuple(column, value, fc.boolean()), 6),
})
const step = fc.oneof(
  // Writes made together fold into one statement.
  {
    weight: 8,
    arbitrary: fc.record({ writes: fc.array(write, { minLength: 1, maxLength: 4 }), inTransaction: fc.boolean() }),
  },
  { weight: 3, arbitrary: fc.record({ wait: fc.constantFrom(1, 999, 1000, DAY / 2, DAY - 1000, DAY) }) },
  { weight: 1, arbitrary: fc.record({ options }) },
  { weight: 1, arbitrary: fc.constant({ sweep: true }) },
)

/** Turns a generated write into one that is well-formed, and aimed at what the row holds. */
function aim(generated: typeof write extends fc.Arbitrary<infer T> ? T : never, reference: Reference): Write {
  const { kind, id, age, removeRank, ifExists, ifEquals } = generated
  const set = kind === 'delete' ? {} : generated.set
  const version = age === undefined || Object.keys(set).length === 0 ? undefined : reference.now - age
  const aimed: Write = { kind, id, set, version, ifExists, ifEquals }
  if (kind !== 'update') return aimed
  const { increment, remove } = generated
  if (remove && !(remove in set)) aimed.remove = remove
  if (removeRank)
    aimed.removeVersion = [removeRank[0], reference.read(id)?.[removeRank[0]]?.[removeRank[1]]?.version ?? 1]
  const taken = [...Object.keys(set), aimed.remove, aimed.removeVersion?.[0]]
  if (increment && version === undefined && !taken.includes(increment)) aimed.increment = increment
  if (taken.every((name) => !name)) aimed.increment ??= 'n'
  return aimed
}

function perform(table: Pick<Repository<UntypedShape>, 'putRow' | 'updateRow' | 'deleteRow'>, write: Write) {
  const { kind, id, set, version, increment, remove, removeVersion, ifExists, ifEquals } = write
  const guards = {
    ...(ifExists !== undefined && { ifExists }),
    ...(ifEquals && { if: { [ifEquals[0]]: { eq: ifEquals[1], anyVersion: ifEquals[2] } } }),
  }
  if (kind === 'delete') return table.deleteRow({ id }, guards)
  if (kind === 'put') return table.putRow({ id, ...set }, { ...guards, version })
  const update = {
    set,
    increment: increment ? { [increment]: 1n } : undefined,
    remove: remove ? [remove] : undefined,
    removeVersions: removeVersion && { [removeVersion[0]]: [removeVersion[1]] },
  }
  return table.updateRow({ id }, update, { ...guards, version })
}

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)

  test('random writes, waits, option changes and sweeps match the reference', { timeout: RUNS * 10_000 }, async () => {
    const { store } = fixture
    const outcomes = new Set<string>()
    const property = fc.asyncProperty(
      options,
      fc.array(step, { minLength: 25, maxLength: 40 }),
      async (initial, steps) => {
        const name = uniqueName()
        await store.sync([defineTable(name, { key: { id: col.integer() }, ...initial })])
        const table = store.table(name)
        const reference = new Reference(initial, T0)
        fixture.now = T0

        for (const step of steps) {
          if ('writes' in step) {
            const expected: string[] = []
            const writes = step.writes.map((generated) => {
              const aimed = aim(generated, reference)
              expected.push(reference.write(aimed))
              return aimed
            })
            const run = (target: Parameters<typeof perform>[0]) =>
              Promise.all(writes.map((one) => codeOf(perform(target, one))))
            expect(await (step.inTransaction ? store.transaction((tx) => run(tx.table(name))) : run(table))).toEqual(
              expected,
            )
            for (const code of expected) outcomes.add(code)
          } else if ('wait' in step) {
            fixture.now = reference.now += step.wait
          } else {
            // Before a raise, the two may differ in what is invalid but not yet swept. After a sweep they may not.
            await sweep(store, name)
            reference.sweep()
            if ('options' in step) reference.options = (await store.updateTable(name, step.options)).options
          }
          const expected = IDS.map((id) => reference.read(id))
          expect(await Promise.all(IDS.map((id) => table.getVersions({ id })))).toEqual(expected)
          const newest = expected.flatMap((columns, at) =>
            columns
              ? [
                  {
                    id: BigInt(IDS[at]),
                    ...Object.fromEntries(Object.entries(columns).map(([name, [top]]) => [name, top.value])),
                  },
                ]
              : [],
          )
          expect(await collect(table.getRange())).toEqual(newest)
        }
        await store.deleteTable(name)
      },
    )
    await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true })
    expect([...outcomes].sort()).toEqual([
      'CONDITION_FAILED',
      'TYPE_MISMATCH',
      'UPDATE_NOT_ALLOWED',
      'VERSION_NOT_ALLOWED',
      'VERSION_OUT_OF_RANGE',
      'ok',
    ])
  })
})
