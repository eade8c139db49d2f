import { describe, expect, onTestFinished, test } from 'vitest'
import { documentId } from '../../src/elasticsearch/document.js'
import { engineIndexes, engineRequest } from '../support/search.js'
import { citus, codeOf, postgres, sql, uniqueName } from '../support/stores.js'
import { cannotRun, mirrored, notesTable, openNotes } from './support.js'

/** A store with one mirrored row, and the URLs of its database and of a copy of that. */
async function openWithCopy() {
  const names = [uniqueName('original'), uniqueName('copy')]
  const [original, copy] = names.map((pathname) => Object.assign(new URL(postgres as string), { pathname }).href)
  onTestFinished(async () => {
    for (const name of names) await sql(`drop database if exists ${name} with (force)`)
  })
  await sql(`create database ${names[0]}`)
  const { store, repo, ...notes } = await openNotes(notesTable(), { postgres: original })
  await repo.putRow({ id: 1, text: 'shared' })
  await store.drainSearchIndexes()
  await store.close()
  // A pooler keeps its connections to the original, and a template must have none.
  await sql('select pg_terminate_backend(pid) from pg_stat_activity where datname = $1', [names[0]])
  await sql(`create database ${names[1]} template ${names[0]}`)
  return { ...notes, original, copy }
}

describe.skipIf(cannotRun)('a database that is restored or copied', () => {
  test('after Postgres is restored, the index that is ahead is left alone and another is built', async () => {
    const { store, repo, join, query, status, logger } = await openNotes()
    await repo.putRow({ id: 1, text: 'backed up' })
    await store.drainSearchIndexes()
    const { engineIndex } = await status()
    await query('create table $.old_mirrors as table $.mirrors; create table $.old_heads as table $.t1_heads')
    await repo.putRows([1, 2].map((id) => ({ id, text: 'lost' })))
    await store.drainSearchIndexes()
    await query(`delete from $.mirrors; insert into $.mirrors overriding system value table $.old_mirrors;
      delete from $.t1_heads; insert into $.t1_heads table $.old_heads`)

    const restarted = await join()
    expect(await restarted.checkSearchIndexes()).toEqual({
      restored: true,
      indexes: [{ table: 'notes', index: 'main', engineIndex, state: 'ahead' }],
      strays: [],
    })
    expect(await mirrored(restarted, {})).toEqual({ 1: 'backed up' })
    await repo.putRow({ id: 1, text: 'written since' })
    expect(await mirrored(store)).toEqual({ 1: 'written since' })
    const healed = { restored: false, indexes: [{ state: 'sound' }], strays: [engineIndex] }
    expect(await store.checkSearchIndexes()).toMatchObject(healed)
    expect(logger.warnings).toEqual([expect.stringContaining(engineIndex)])
  })

  test("a copy that is detached, with no engine at hand, leaves the original's index alone", async () => {
    const { store, repo, join, status } = await openNotes()
    await repo.putRow({ id: 1, text: 'original' })
    await store.drainSearchIndexes()
    const { engineIndex } = await status()
    expect(await (await join({ elasticsearch: undefined })).detachSearchIndexes()).toEqual([engineIndex])
    await repo.putRow({ id: 1, text: 'copy' })
    expect(await mirrored(store)).toEqual({ 1: 'copy' })
    await store.deleteSearchIndex('notes', 'main')
    expect(await engineIndexes(store.schema)).toEqual([engineIndex])
    expect((await engineRequest('GET', `/${engineIndex}/_doc/${documentId([1n])}`))._source.f_text).toBe('original')
  })

  test.skipIf(citus)(
    "a copy with other object ids notices by itself, and leaves the original's index alone",
    async () => {
      const { join, original, copy } = await openWithCopy()
      const staging = await join({ postgres: copy })
      expect(await staging.checkSearchIndexes()).toMatchObject({ restored: true, indexes: [{ state: 'copied' }] })
      await staging.table('notes').putRow({ id: 1, text: 'copy' })
      expect(await mirrored(staging)).toEqual({ 1: 'copy' })
      await staging.deleteTable('notes', { cascade: true })
      const production = await join({ postgres: original })
      expect(await production.checkSearchIndexes()).toMatchObject({ indexes: [{ state: 'sound' }], strays: [] })
      expect(await mirrored(production)).toEqual({ 1: 'shared' })
    },
  )

  test.skipIf(citus).each(['release', 'cut'])(
    'when a physical copy and its original race to write (%s), neither ever finds a row of the other',
    async (end) => {
      const { join, joinThroughRelay, original, copy } = await openWithCopy()
      const production = await join({ postgres: original })
      const { relay, other: staging } = await joinThroughRelay({ postgres: copy })
      // A physical copy has the original's object ids, so it too is at home.
      await staging.engine.database.query(`update ${staging.schema}.mirrors set home =
        (select oid from pg_database where datname = current_database()) || ':' || tableoid::oid`)
      await staging.table('notes').putRow({ id: 2, text: 'copy' })
      const write = relay.hold(/_doc\/marker|_bulk/)
      const draining = codeOf(staging.drainSearchIndexes())
      await write.reached
      await production.table('notes').putRow({ id: 3, text: 'original' })
      await production.drainSearchIndexes()
      // If it is cut, the copy has used up the number that the index now shows.
      write[end]()
      await draining

      expect(await mirrored(staging)).toEqual({ 1: 'shared', 2: 'copy' })
      expect(await production.checkSearchIndexes()).toMatchObject({ indexes: [{ state: 'sound' }] })
      expect(await mirrored(production)).toEqual({ 1: 'shared', 3: 'original' })
    },
  )
})
