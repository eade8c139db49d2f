import { isDeepStrictEqual } from 'node:util'
import { col, connect, defineTable, type Store } from '../../src/index.js'
import { startLocalPostgres } from '../services/index.js'
import { Backups } from './backups.js'
import { compareIndex } from './check/indexes.js'
import { printTable } from './report.js'
import { isOwn, newSchema, removeStore, type Servers, settle, sql } from './servers.js'
import { INDEXES, TABLES } from './tables.js'

const ROWS = 5000
const silent = { debug() {}, info() {}, warn() {}, error() {} }

/** Takes real backups of a store, and restores them under it and beside it. */
export async function restore(servers: Servers): Promise<boolean> {
  const { postgres, engine } = servers
  if (!isOwn(postgres)) throw new Error("The restore part replaces Postgres's data, so leave --postgres out.")
  const schema = newSchema()
  const stores: Store[] = []
  const open = async (url: string, jobs = true): Promise<Store> => {
    stores.push(await connect({ postgres: url, elasticsearch: engine.url, schema, jobs, logger: silent }))
    return stores.at(-1) as Store
  }
  const rows: (string | number)[][] = []
  const check = async (
    what: string,
    complain: () => Promise<string | undefined>,
    patienceMs?: number,
  ): Promise<void> => {
    const startedAt = Date.now()
    const complaint = await settle(complain, patienceMs)
    rows.push([what, complaint ?? 'ok', (Date.now() - startedAt) / 1000])
  }
  const backups = await Backups.of(postgres)
  const clone = await startLocalPostgres()
  try {
    const [store, idle] = [await open(postgres.url), await open(postgres.url, false)]
    await store.sync(TABLES.slice(0, 1))
    await writeGeneration(store, 1)
    const backedUp = await contents(store)
    await backups.take()
    await writeGeneration(store, 2)
    await idle.updateTable('plain', { allowUpdate: false })
    await idle.createTable(emptyTable('lost'))
    await check('Before the restore, the index equals the table', () => indexDiffers(store))

    await backups.restoreInto(postgres)
    await check('A base backup is restored under running processes', async () =>
      isDeepStrictEqual(await contents(store), backedUp) ? undefined : 'the rows are not those of the backup',
    )
    await check('The index goes back with it', () => indexDiffers(store))
    await writeGeneration(store, 3)
    await check('Later writes reach the index', () => indexDiffers(store))
    await store.updateTable('plain', { maxVersions: 2 })
    await store.createTable(emptyTable('later'))
    await check(
      'A process that was idle forgets the options and tables that the restore undid',
      () => remembers(idle),
      0,
    )

    const dumpUrl = await backups.dumpInto(schema)
    const served = async (): Promise<unknown> => (await store.describeSearchIndex(...INDEXES[0])).engineIndex
    const original = await served()
    const untouched = async (): Promise<string | undefined> =>
      (await served()) === original ? indexDiffers(store) : 'it was rebuilt'
    const staging = await open(dumpUrl)
    await writeGeneration(staging, 4)
    await check('A dump restored beside the original builds its own index', () => indexDiffers(staging))
    await check("The original's index is untouched", untouched, 0)

    // A physical copy cannot tell that it is one, until it is detached or the two have met in one index.
    for (const detached of [true, false]) {
      await backups.take()
      await backups.restoreInto(clone)
      if (detached) await (await open(clone.url, false)).detachSearchIndexes()
      const copy = await open(clone.url)
      await Promise.all([writeGeneration(copy, detached ? 5 : 6), detached || writeGeneration(store, 7)])
      const what = `A physical copy that is ${detached ? '' : 'not '}detached`
      await check(`${what} comes to have its own index`, () => indexDiffers(copy))
      if (detached) await check("The original's index is untouched", untouched, 0)
      else await check("The original's index comes to equal its table", () => indexDiffers(store))
      await copy.close()
    }
  } finally {
    await Promise.all(stores.map((store) => store.close()))
    await clone.destroy()
    await sql(postgres.url, `drop database if exists ${schema} with (force)`)
    await removeStore(servers, schema)
  }
  printTable(['Check', 'Result', 'Seconds'], rows)
  return rows.every(([, result]) => result === 'ok')
}

/** Rewrites most rows and deletes others, in many batches, each generation differently. */
async function writeGeneration(store: Store, generation: number): Promise<void> {
  const table = store.table('plain')
  for (let first = 0; first < ROWS; first += 500) {
    const ids = Array.from({ length: 500 }, (_, at) => first + at).filter((id) => id % 8 !== generation)
    await Promise.all(
      ids.map((id) => (id % 9 === generation ? table.deleteRow({ id }) : table.putRow({ id, a: `${generation}` }))),
    )
  }
}

async function contents(store: Store): Promise<unknown[]> {
  const rows = []
  for await (const row of store.table('plain').getRange({ versions: {} })) rows.push(row)
  return rows
}

function indexDiffers(store: Store): Promise<string | undefined> {
  return compareIndex(store, INDEXES[0], 0)
}

function emptyTable(name: string) {
  return defineTable(name, { key: { id: col.integer() }, columns: {} })
}

/** The restored catalog has by now made as many changes as the lost one had. */
async function remembers(idle: Store): Promise<string | undefined> {
  const codeOf = (call: Promise<unknown>): Promise<string> =>
    call.then(
      () => 'ok',
      (error) => error.code,
    )
  const update = await codeOf(idle.table('plain').updateRow({ id: 1 }, { set: { a: 'idle' } }))
  const put = await codeOf(idle.table('lost').putRow({ id: 1 }))
  return update === 'ok' && put === 'TABLE_NOT_FOUND'
    ? undefined
    : `an update gave ${update}, and a put into a lost table ${put}`
}
