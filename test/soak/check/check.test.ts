import { expect, test } from 'vitest'
import { type Operation, UNKNOWN } from '../history.js'
import { FIRST_SETTINGS } from '../tables.js'
import { checkHistory } from './history.js'

const DAY = 86_400
type Part = Partial<Operation>

/** Unless a part says otherwise, it follows the one before, on the same row and at the same second. */
function kindsIn(...parts: Part[]) {
  let second = 10 * DAY
  const history = parts.map((part, at) => {
    second = part.clockStart ?? second
    const times = { start: 10 * at, end: 10 * at + 5, clockStart: second, clockEnd: second }
    return { id: `op${at}`, table: 'aging', key: 1, outcome: 'ok', ...times, ...part } as Operation
  })
  return checkHistory(history.sort((x, y) => x.start - y.start)).map(({ kind }) => kind)
}

const put = (id: string, more?: Part): Part => ({ kind: 'put', id, ...more })
const update = (id: string, more?: Part): Part => ({ kind: 'update', id, ...more })
const read = (ids: string[], more?: Part): Part => ({
  kind: 'versions',
  saw: { a: ids.map((id) => [id]), b: [] },
  ...more,
})
const options = (changes: object, more?: Part): Part => ({
  kind: 'options',
  settings: { ...FIRST_SETTINGS.aging, ...changes },
  ...more,
})
const add = (n: number | undefined, more?: Part): Part => ({ kind: 'increment', table: 'counters', n, ...more })
const count = (n: number): Part => ({ kind: 'count', table: 'counters', n })
const unknown = { outcome: UNKNOWN }
const after = (seconds: number): Part => ({ clockStart: 10 * DAY + seconds })

test.for<[string, Part[]]>([
  ['overlapping writes in either order', [put('x', { end: 19 }), put('y'), read(['x'])]],
  ['an unknown write that never lands', [put('x'), put('y', unknown), read(['x'])]],
  ['an unknown write that lands late', [put('x'), put('y', unknown), read(['x']), read(['y'])]],
  ['an unknown delete', [put('x'), { kind: 'delete', ...unknown }, read(['x']), read([])]],
  ['a version in the last second of its TTL', [put('x'), read(['x'], after(2 * DAY)), read([], after(2 * DAY + 1))]],
  ['a version that comes back', [put('x'), read([], after(3 * DAY)), options({ timeToLive: 3 * DAY }), read(['x'])]],
  [
    'a version swept under a lower limit',
    [put('x'), update('y'), options({ maxVersions: 1 }), options({}), read(['y'])],
  ],
  ['a counter with an unknown increment', [add(1), add(undefined, unknown), count(1), add(3), count(3)]],
])('the checker accepts %s', ([, parts]) => {
  expect(kindsIn(...parts)).toEqual([])
})

test.for<[string, string, Part[]]>([
  ['a lost write', 'order', [put('x'), put('y'), read(['x'])]],
  ['a write lost from the history', 'order', [put('x'), update('y'), update('z'), read(['z', 'x'])]],
  ['a write applied twice', 'order', [put('x'), update('y', unknown), read(['y', 'y', 'x'])]],
  ['a read that goes back', 'order', [put('x'), put('y', { end: 99 }), read(['y']), read(['x'])]],
  ['two winners of one condition', 'order', [put('x'), update('y', { ifA: 'x', end: 99 }), update('z', { ifA: 'x' })]],
  ['a condition that failed for nothing', 'order', [put('x'), update('y', { ifA: 'x', outcome: 'CONDITION_FAILED' })]],
  ['one unknown delete used twice', 'order', [{ kind: 'delete', ...unknown }, put('x'), read([]), put('y'), read([])]],
  ['a row swept a second early', 'order', [put('x'), read([], after(2 * DAY))]],
  ['a valid older version that is gone', 'order', [put('x'), update('y'), read(['y'])]],
  ['a refused write that shows', 'refused', [put('x', { outcome: 'TIMEOUT' }), read(['x'])]],
  [
    'an expired version',
    'invalid',
    [put('x'), read([], { ...after(2 * DAY + 1), saw: { a: [['x', 10 * DAY]], b: [] } })],
  ],
  ['a surplus version', 'invalid', [put('x'), update('y'), options({ maxVersions: 1 }), read(['y', 'x'])]],
  ['an update after updates were stopped', 'options', [options({ allowUpdate: false }), update('x')]],
  ['a lost increment', 'counter', [add(1), add(2), count(1)]],
  ['two increments with one result', 'counter', [add(1, { end: 99 }), add(1)]],
  ['an increment counted twice', 'counter', [add(undefined, unknown), count(2)]],
  ['a refused increment that counts', 'counter', [add(undefined, { outcome: 'TIMEOUT' }), add(2)]],
  ['half a transfer', 'atomicity', [{ kind: 'balance', table: 'accounts', n: -7 }]],
  ['an error that no fault explains', 'error', [put('x', { outcome: 'DATABASE_ERROR' })]],
])('the checker finds %s', ([, kind, parts]) => {
  expect(kindsIn(...parts)).toEqual([kind])
})
