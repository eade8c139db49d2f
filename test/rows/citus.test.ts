// On a Citus coordinator the whole suite runs on distributed stores. These tests cover what only they have.
import pg from 'pg'
import { describe, expect, onTestFinished, test } from 'vitest'
import { trimStreams } from '../../src/engine/stream/upkeep.js'
import { col, days, defineTable } from '../../src/index.js'
import { elasticsearch, openSearchStore } from '../support/search.js'
import { citus, codeOf, collect, openStore, postgres, sql } from '../support/stores.js'

const messages = defineTable('messages', {
  key: { room: col.string(), id: col.integer().autoIncrement() },
  columns: { text: col.string(), likes: col.integer() },
  maxVersions: 3,
  timeToLive: days(30),
  stream: true,
  secondaryIndexes: { byLikes: { key: ['likes'] } },
})
const counters = defineTable('counters', { key: { id: col.binary() }, columns: { n: col.integer() } })
const rooms = Array.from({ length: 40 }, (_, at) => `room ${at}`)

test.skipIf(citus)('distribute is refused without Citus', async () => {
  const refusal = await openStore({ distribute: true }).catch((error) => error)
  expect(refusal).toMatchObject({ code: 'INVALID_CONFIG', message: expect.stringContaining('needs Citus') })
})

describe.skipIf(!citus)('on Citus', () => {
  test('an existing store is converted whole, under the writes of a process that does not know', async () => {
    const store = await openStore({ distribute: false })
    const { schema } = store
    await store.sync([messages, counters])
    const repo = store.repository(messages)
    const keys = await repo.putRows(rooms.map((room, likes) => ({ room, likes, text: room.repeat(1000) })))
    for (const key of keys) await repo.updateRow(key, { increment: { likes: 100 } })
    await sql(`create view ${schema}_report.mine as select room, likes from ${schema}_report.messages`)
    const contents = async () => ({
      rows: await collect(repo.getRange()),
      byLikes: await collect(repo.getRange({ index: 'byLikes' })),
      versions: await Promise.all(keys.map((key) => repo.getVersions(key))),
      changes: await collect(repo.changes()),
      view: await sql(`select * from ${schema}_report.messages order by room`),
      history: await sql(`select * from ${schema}_report."messages$history" order by room, column_name, version`),
      mine: await sql(`select * from ${schema}_report.mine order by room`),
    })
    const before = await contents()
    expect(before.history).toHaveLength(rooms.length * 3)
    expect(await codeOf(openStore({ schema, distribute: true, migrate: false }))).toBe('MIGRATION_REQUIRED')

    let converting = true
    let increments = 0
    const key = { id: new Uint8Array([1]) }
    const writing = (async () => {
      for (; converting; increments++) await store.repository(counters).updateRow(key, { increment: { n: 1 } })
    })()
    await Promise.all([1, 2].map(() => openStore({ schema, distribute: true }))).finally(() => {
      converting = false
    })
    await writing

    expect(await contents()).toEqual(before)
    expect(await store.repository(counters).getRow(key)).toEqual({ ...key, n: increments })
    expect(await repo.putRow({ room: 'room 7' })).toEqual({ room: 'room 7', id: 2 })
    await store.sync([defineTable('later', { key: { id: col.integer() } })])
    const groups = await sql(`
      select count(*)::int as relations from pg_dist_partition join pg_class c on c.oid = logicalrelid
      where relnamespace = '${schema}'::regnamespace group by colocationid`)
    // Heads and cells of three tables, one table of counters, the outbox and the waiting changes.
    expect(groups).toEqual([{ relations: 9 }])
  })

  test('a call on one key or partition touches one shard, with its history, outbox and stream', async () => {
    const pool = new pg.Pool({ connectionString: postgres, options: '-c citus.log_remote_commands=on' })
    onTestFinished(() => pool.end())
    let commands: string[] = []
    pool.on('connect', (client) => client.on('notice', ({ message }) => commands.push(message as string)))
    const store = await openSearchStore({ postgres: pool })
    await store.sync([messages])
    await store.updateTable('messages', { timeToLive: -1 })
    await store.createSearchIndex('messages', 'all', { fields: { text: 'text' } })
    if (elasticsearch) await store.drainSearchIndexes()
    const repo = store.repository(messages)
    const [key] = await repo.putRows(rooms.map((room) => ({ room, likes: 0 })))
    const shardsOf = async (call) => {
      commands = []
      await call()
      const ids = commands.flatMap((command) => command.match(/(?<=(heads|cells|counters|outbox|changes)_)\d+/g) ?? [])
      return (await sql('select distinct shardminvalue from pg_dist_shard where shardid = any($1)', [ids])).length
    }
    expect(await shardsOf(() => repo.getRow(key))).toBe(1)
    expect(await shardsOf(() => repo.updateRow(key, { increment: { likes: 1 } }))).toBe(1)
    expect(await shardsOf(() => repo.getVersions(key))).toBe(1)
    expect(await shardsOf(() => repo.putRow({ room: key.room, text: 'x'.repeat(9000) }))).toBe(1)
    expect(await shardsOf(() => collect(repo.getRange({ prefix: { room: key.room } })))).toBe(1)
    expect(await shardsOf(() => repo.deleteRow(key))).toBe(1)
    expect(await shardsOf(() => collect(repo.getRange()))).toBeGreaterThan(1)
  })

  test('a view shows a large value from the same write as the rest of its row', async () => {
    const store = await openStore()
    await store.sync([messages])
    const put = (likes: number) =>
      store.repository(messages).putRows(rooms.map((room) => ({ room, id: 1, likes, text: `${likes} `.repeat(4000) })))
    await put(0)
    let writing = true
    const writes = (async () => {
      for (let likes = 1; likes <= 8; likes++) await put(likes)
    })().finally(() => {
      writing = false
    })
    const torn = `select room from ${store.schema}_report.messages where split_part(text, ' ', 1) is distinct from likes::text`
    while (writing) expect(await sql(torn)).toEqual([])
    await writes
  })

  test('changes that nobody has read go with their stream or table', async () => {
    const store = await openStore()
    await store.sync([messages])
    const waiting = async () => Number((await sql(`select sum(count) from ${store.schema}.shard_changes`))[0].sum)
    const write = () => store.repository(messages).putRows(rooms.map((room) => ({ room })))
    await write()
    expect(await waiting()).toBe(rooms.length)
    await store.updateTable('messages', { stream: false })
    expect(await trimStreams(store.engine)).toBe(rooms.length)
    await store.updateTable('messages', { stream: true })
    await write()
    await store.deleteTable('messages')
    expect(await waiting()).toBe(0)
  })
})
