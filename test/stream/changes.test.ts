import pg from 'pg'
import { describe, expect, onTestFinished, test } from 'vitest'
import { readStream, seekStream } from '../../src/engine/stream/read.js'
import { trimStreams } from '../../src/engine/stream/upkeep.js'
import { col, defineTable } from '../../src/index.js'
import {
  backends,
  citus,
  codeOf,
  collect,
  DAY,
  openStore,
  postgres,
  sql,
  T0,
  uniqueName,
  useStore,
} from '../support/stores.js'

const columns = { note: col.string(), qty: col.integer(), due: col.timestamp() }
const define = (spec = {}) =>
  defineTable(uniqueName(), { key: { id: col.integer() }, columns, maxVersions: 3, stream: true, ...spec })
const rows = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => ({ id: from + at, qty: 1 }))
const idsOf = async (changes) => (await collect<{ key: { id: number } }>(changes)).map(({ key }) => key.id)

/** For a test that counts on one batch being one entry, in key order. On Citus a batch has an entry in each shard. */
const unsharded = test.skipIf(citus)

describe.each(backends)('on %s', (backend) => {
  const fixture = useStore(backend)
  const create = async (spec = {}) => {
    const table = define(spec)
    return { name: table.schema.name, repo: await fixture.create(table) }
  }
  const trim = () => trimStreams(fixture.store.engine)

  test('each kind of write comes typed, with the row as it was', async () => {
    const { repo } = await create({ stream: { oldValues: true } })
    const key = { id: 1 }
    await repo.putRow({ id: 1, note: 'a\0b', qty: 2, due: new Date(5) })
    fixture.now += 10
    await repo.updateRow(key, { increment: { qty: 3 }, remove: ['note'] })
    await repo.deleteRow(key)
    const position = expect.any(String)
    const first = { id: 1, note: 'a\0b', qty: 2, due: new Date(5) }
    const at = (value) => [{ version: T0, value }]
    expect(await collect(repo.changes())).toEqual([
      {
        kind: 'put',
        key,
        at: T0,
        position,
        row: first,
        versions: { note: at('a\0b'), qty: at(2), due: at(new Date(5)) },
      },
      {
        kind: 'update',
        key,
        at: T0 + 10,
        position,
        before: first,
        set: { qty: 5 },
        versions: { qty: [{ version: T0 + 10, value: 5 }] },
        removed: ['note'],
        removedVersions: [],
      },
      { kind: 'delete', key, at: T0 + 10, position, before: { id: 1, qty: 5, due: new Date(5) } },
    ])
  })

  test('a put of several versions shows the newest as its row', async () => {
    const { repo } = await create()
    const qty = [3, 1, 2].map((value) => ({ version: T0 - 10 + value, value }))
    await repo.putVersions({ id: 1 }, { qty })
    const [change] = await collect(repo.changes())
    expect(change).toMatchObject({ row: { id: 1, qty: 3 }, versions: { qty: [qty[0], qty[2], qty[1]] } })
  })

  test('refused and rolled-back writes leave no change', async () => {
    const { name, repo } = await create()
    expect(await codeOf(repo.putRow({ id: 1 }, { if: { qty: 1 } }))).toBe('CONDITION_FAILED')
    const undone = fixture.store.transaction(async (tx) => {
      await tx.table(name).putRow({ id: 2 })
      throw new Error('undo')
    })
    await expect(undone).rejects.toThrow('undo')
    await repo.putRow({ id: 3 })
    expect(await idsOf(repo.changes())).toEqual([3])
  })

  unsharded('reading starts at the start, the end, any time or any position', async () => {
    const { repo } = await create()
    for (let id = 0; id < 9; id++) {
      fixture.now = T0 + id * 10
      await repo.putRows(rows(id * 2, id * 2 + 2))
    }
    const all = await collect(repo.changes())
    const ids = all.map(({ key }) => key.id)
    expect(ids).toEqual(rows(0, 18).map(({ id }) => id))
    expect(await idsOf(repo.changes({ from: 'end' }))).toEqual([])
    for (const [at, { position }] of all.entries()) {
      expect(await idsOf(repo.changes({ from: position }))).toEqual(ids.slice(at + 1))
    }
    for (let ms = -5; ms <= 85; ms += 5) {
      const wanted = ids.filter((id) => (id >> 1) * 10 >= ms)
      expect(await idsOf(repo.changes({ from: new Date(T0 + ms) }))).toEqual(wanted)
    }
  })

  test('a page is bounded by count and by bytes, and always makes progress', async () => {
    const { name, repo } = await create()
    const { engine } = fixture.store
    await repo.putRows(rows(0, 10).map(({ id }) => ({ id, note: 'x'.repeat(988) })))
    const start = await seekStream(engine, name, 'start')
    const sizes = async (options) => {
      const found: number[] = []
      for (let page = { next: start, more: true }; page.more; found.push(page.changes.length)) {
        page = await readStream(engine, name, page.next, options)
      }
      return found
    }
    expect(await sizes({ limit: 4 })).toEqual([4, 4, 2])
    expect(Math.max(...(await sizes({ bytes: 3000 })))).toBe(3)
    expect(await sizes({ bytes: 1 })).toEqual(Array(10).fill(1))
  })

  unsharded('a reader that fell behind retention is told, even if nobody had read the changes', async () => {
    const { repo } = await create()
    await repo.resetCheckpoint('slow', 'start')
    await repo.putRows(rows(0, 3))
    fixture.now += DAY
    await repo.putRow({ id: 3 })
    await trim()
    expect(await idsOf(repo.changes())).toEqual([0, 1, 2, 3])
    await repo.putRow({ id: 4 })
    fixture.now += 1
    await trim()
    expect(await idsOf(repo.changes())).toEqual([3, 4])
    expect(await codeOf(collect(repo.changes({ checkpoint: 'slow' })))).toBe('STREAM_TRIMMED')
    expect(await codeOf(collect(repo.changes({ from: new Date(T0) })))).toBe('STREAM_TRIMMED')
    expect(await idsOf(repo.changes({ from: new Date(T0 + 1) }))).toEqual([3, 4])
    expect(await repo.listCheckpoints()).toMatchObject([{ name: 'slow', behind: undefined }])
  })

  test('positions go on once every change has been trimmed', async () => {
    const { repo } = await create({ stream: { retention: 1 } })
    await repo.putRows(rows(0, 2))
    const [first, last] = await collect(repo.changes())
    await repo.putRow({ id: 2 })
    await repo.resetCheckpoint('current', 'end')
    fixture.now += 2000
    await trim()
    await repo.putRow({ id: 3 })
    expect(await idsOf(repo.changes({ checkpoint: 'current' }))).toEqual([3])
    for (const { position } of [first, last]) {
      expect(await codeOf(collect(repo.changes({ from: position })))).toBe('STREAM_TRIMMED')
    }
  })

  test('a restored row is recorded at the time of its restore', async () => {
    const { name, repo } = await create()
    const change = { kind: 'put', key: [1n], cells: [], restore: { at: T0 - 9 * DAY } } as const
    await fixture.store.engine.rows.write({ name, keyShape: 'id integer' }, change)
    await trim()
    expect(await collect(repo.changes({ from: new Date(T0) }))).toMatchObject([{ key: { id: 1 }, at: T0 }])
  })

  unsharded('a stream turned off and on again is another one, and the old one is deleted', async () => {
    const { name, repo } = await create()
    await trim()
    await repo.putRows(rows(0, 2))
    await collect(repo.changes({ checkpoint: 'reader' }))
    await fixture.store.updateTable(name, { stream: false })
    expect(await codeOf(collect(repo.changes()))).toBe('STREAM_NOT_ENABLED')
    await repo.putRow({ id: 2 })
    fixture.now += 1
    await fixture.store.updateTable(name, { stream: true })
    await repo.putRows(rows(3, 6))
    expect(await codeOf(collect(repo.changes({ checkpoint: 'reader' })))).toBe('STREAM_TRIMMED')
    expect(await codeOf(collect(repo.changes({ from: new Date(T0) })))).toBe('STREAM_TRIMMED')
    expect(await trim()).toBe(2)
    expect(await idsOf(repo.changes())).toEqual([3, 4, 5])
    await fixture.store.updateTable(name, { stream: false })
    expect(await trim()).toBe(3)
  })

  test('a position from elsewhere, and other bad input, is refused', async () => {
    const [{ repo }, other] = [await create(), await create()]
    await other.repo.putRow({ id: 1 })
    const [{ position }] = await collect(other.repo.changes())
    const code = (options, on = repo) => codeOf(collect(on.changes(options)))
    expect(await code({ from: position })).toBe('INVALID_CURSOR')
    expect(await code({ from: `${position}0` }, other.repo)).toBe('INVALID_CURSOR')
    expect(await code({ from: 'begin' })).toBe('INVALID_CURSOR')
    expect(await code({ from: new Date(Number.NaN) })).toBe('INVALID_ARGUMENT')
    expect(await code({ folow: true })).toBe('INVALID_ARGUMENT')
    expect(await code({ checkpoint: '' })).toBe('INVALID_NAME')
  })

  unsharded('a checkpoint passes only the changes that were handled', async () => {
    const { repo } = await create()
    await repo.putRows(rows(0, 5))
    for await (const { key } of repo.changes({ checkpoint: 'mailer' })) if (key.id === 2) break
    expect(await repo.listCheckpoints()).toMatchObject([{ name: 'mailer', behind: 3, savedAt: T0 }])
    expect(await idsOf(repo.changes({ checkpoint: 'mailer', from: 'end' }))).toEqual([2, 3, 4])
    expect(await idsOf(repo.changes({ checkpoint: 'mailer' }))).toEqual([])
    await repo.resetCheckpoint('mailer', 'start')
    expect(await idsOf(repo.changes({ checkpoint: 'mailer' }))).toEqual([0, 1, 2, 3, 4])
    expect([await repo.deleteCheckpoint('mailer'), await repo.deleteCheckpoint('mailer')]).toEqual([true, false])
  })

  test('a reader does not undo a reset of its checkpoint', async () => {
    const { repo } = await create()
    await repo.putRows(rows(0, 2))
    await collect(repo.changes({ checkpoint: 'c' }))
    await repo.putRow({ id: 2 })
    const reader = repo.changes({ checkpoint: 'c' })
    await reader.next()
    await repo.resetCheckpoint('c', 'start')
    expect(await codeOf(reader.next())).toBe('CONDITION_FAILED')
    expect(await repo.listCheckpoints()).toMatchObject([{ behind: 3 }])
  })

  test('following waits for changes until its signal ends it; without it, the end stays put', async () => {
    const { repo } = await create()
    const stop = new AbortController()
    const reader = repo.changes({ follow: true, checkpoint: 'live', signal: stop.signal })
    const first = reader.next()
    await repo.putRow({ id: 1 })
    expect((await first).value).toMatchObject({ key: { id: 1 } })
    const waiting = codeOf(reader.next())
    stop.abort()
    expect(await waiting).toBe('ABORTED')
    expect(await repo.listCheckpoints()).toMatchObject([{ behind: 0 }])

    let seen = 0
    for await (const _ of repo.changes()) await repo.putRow({ id: ++seen })
    expect(seen).toBe(1)
  })

  test('a change that does not fit the definition stops the reader, unless it is passed over', async () => {
    const { name, repo } = await create()
    await fixture.store.table(name).putRow({ id: 1, qty: 'many' })
    await repo.putRow({ id: 2 })
    expect(await codeOf(collect(repo.changes({ checkpoint: 'c' })))).toBe('TYPE_MISMATCH')
    const passed: unknown[] = []
    expect(await idsOf(repo.changes({ checkpoint: 'c', onInvalidRow: (_, key) => passed.push(key) }))).toEqual([2])
    expect(passed).toEqual([{ id: 1n }])
  })

  test('the writes that mend or delete a row that does not fit are not passed over', async () => {
    const { name, repo } = await create({ stream: { oldValues: true } })
    for (const id of [1, 2]) await fixture.store.table(name).putRow({ id, qty: 'many' })
    await repo.resetCheckpoint('c', 'end')
    await repo.putRow({ id: 1, qty: 5 })
    await repo.deleteRow({ id: 2 })
    const heard: unknown[] = []
    const changes = await collect(repo.changes({ checkpoint: 'c', onInvalidRow: (_, { id }) => heard.push(id) }))
    expect(changes.map(({ kind, before }) => [kind, before])).toEqual([
      ['put', undefined],
      ['delete', undefined],
    ])
    expect(heard).toEqual([1n, 2n])
  })

  test('deleting a table takes its stream and checkpoints along', async () => {
    const table = define()
    const repo = await fixture.create(table)
    await repo.putRow({ id: 1 })
    await collect(repo.changes({ checkpoint: 'c' }))
    await fixture.store.deleteTable(table.schema.name)
    expect(await codeOf(collect(repo.changes()))).toBe('TABLE_NOT_FOUND')
    await fixture.create(table)
    expect([await repo.listCheckpoints(), await idsOf(repo.changes())]).toEqual([[], []])
  })
})

describe.skipIf(!postgres)('with several connections', () => {
  test('a change that commits late comes after those already read', async () => {
    const store = await openStore()
    const table = define()
    await store.sync([table])
    const repo = store.repository(table)
    const client = new pg.Client(postgres)
    await client.connect()
    onTestFinished(() => client.end())
    await client.query('begin')
    await store.within(client).repository(table).putRow({ id: 1 })
    await repo.putRow({ id: 2 })
    expect(await idsOf(repo.changes({ checkpoint: 'c' }))).toEqual([2])
    await client.query('commit')
    expect(await idsOf(repo.changes({ checkpoint: 'c' }))).toEqual([1])
    const [early, late] = await collect(repo.changes())
    expect(late.at).toBeGreaterThanOrEqual(early.at)
  })

  test('racing writers, readers and trimmers leave one stream, with each key in order', async () => {
    const first = await openStore()
    const stores = [first, await openStore({ schema: first.schema })]
    const table = define()
    await first.sync([table])
    const [keys, rounds] = [4, 30]
    const total = stores.length * keys * rounds
    const readers = stores.map(async (store) => {
      const seen = []
      for await (const change of store.repository(table).changes({ follow: true })) {
        if (seen.push(change) === total) return seen
      }
    })
    const writers = stores.flatMap((store) =>
      rows(0, keys).map(async ({ id }) => {
        for (let round = 0; round < rounds; round++) {
          await store.repository(table).updateRow({ id }, { increment: { qty: 1 } })
          if (round % 10 === id) await trimStreams(store.engine)
        }
      }),
    )
    await Promise.all(writers)
    const [one, two] = await Promise.all(readers)
    expect(two).toEqual(one)
    for (let id = 0; id < keys; id++) {
      const sums = one.filter(({ key }) => key.id === id).map(({ set }) => set.qty)
      expect(sums).toEqual(Array.from({ length: stores.length * rounds }, (_, at) => at + 1))
    }
  })

  unsharded('a backlog of several slices is placed, read and trimmed whole', async () => {
    let now = T0
    const store = await openStore({ clock: () => now })
    const table = define()
    await store.sync([table])
    const repo = store.repository(table)
    await repo.putRow({ id: 0 })
    const repeat = (times: number) =>
      sql(`insert into ${store.schema}.changes (table_id, stream_id, written_at, count, records)
      select table_id, stream_id, written_at, count, records from ${store.schema}.changes, generate_series(1, ${times})
      where id = 1`)
    await repeat(4500)
    expect(await collect(repo.changes())).toHaveLength(4501)
    await repeat(2500)
    now += 2 * DAY
    expect(await trimStreams(store.engine)).toBe(7001)
  })

  test('a stream that another process turned on is found', async () => {
    const store = await openStore()
    const other = await openStore({ schema: store.schema })
    const table = define({ stream: false })
    await store.sync([table])
    await other.updateTable(table.schema.name, { stream: true })
    expect(await seekStream(store.engine, table.schema.name, 'end')).toMatchObject({ offset: 0 })
  })
})
