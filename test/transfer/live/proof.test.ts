import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { spawnCli, start, useCli } from '../../cli/support.js'
import { IGNORE, long, sdkKey } from '../../support/endpoint.js'
import { codeOf, openStore, postgres } from '../../support/stores.js'
import { openStandIn } from './stand-in.js'
import { contentOf } from './support.js'

const SHOPS = ['a', 'b', 'c', 'd']
const ROWS = 1200
const HOT_ROWS = 60
const cli = useCli()
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 20 })

/** Puts, updates, increments, removals of columns and versions, and deletes, through the SDK until it is stopped. */
function keepWriting(sdk, seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed, numRuns: 5000 })
  const base = Date.now()
  const writer = { writes: 0, running: true, stop: () => Promise.resolve() }
  const write = (draw: number) => {
    const id = ((draw >> 3) % HOT_ROWS) * 21
    const row = { tableName: 'orders', condition: IGNORE, primaryKey: sdkKey(SHOPS[id % 4], id) }
    const version = long(base + ((draw >> 12) % 5))
    const update = (...changes) => sdk.updateRow({ ...row, updateOfAttributeColumns: changes })
    return [
      () => sdk.putRow({ ...row, attributeColumns: [{ total: draw }, { scan: Buffer.from([0, draw % 256]) }] }),
      () => sdk.deleteRow(row),
      () => update({ INCREMENT: [{ qty: long(2n ** 53n + 1n) }] }).catch(() => update({ DELETE_ALL: ['qty'] })),
      () => update({ DELETE_ALL: ['total'] }),
      () => update({ DELETE: [{ note: version }] }),
      () => update({ PUT: [{ note: `n${draw}`, timestamp: version }] }),
      () => update({ PUT: [{ note: `m${draw}`, timestamp: version }] }),
      () => update({ PUT: [{ status: `s${draw}` }] }),
    ][draw % 8]()
  }
  const loops = [0, 1].map(async () => {
    while (writer.running) await Promise.all([write(draws[writer.writes++ % draws.length]), sleep(10)])
  })
  writer.stop = async () => {
    writer.running = false
    await Promise.all(loops)
  }
  onTestFinished(writer.stop)
  return writer
}

test.skipIf(!postgres)('a live table moves through a kill, shard splits and throttling, and moves back', async () => {
  const standIn = await openStandIn(await openStore())
  const [there, here] = [standIn.store, await openStore({ schema: cli.schema })]
  const env = { ...cli.env, ...standIn.env }
  const printed: string[] = []
  const cellstore = async (args: string) => {
    const result = await start(args, env).done
    printed.push(result.stdout, result.stderr)
    return result
  }
  const expectSame = async () => expect(await contentOf(here, 'orders')).toEqual(await contentOf(there, 'orders'))
  const moreWrites = (count: number) => {
    const goal = writer.writes + count
    return eventually(() => expect(writer.writes).toBeGreaterThan(goal))
  }
  await standIn.sdk.createTable({
    tableMeta: {
      tableName: 'orders',
      primaryKey: [
        { name: 'shop', type: 'STRING' },
        { name: 'id', type: 'INTEGER' },
      ],
    },
    reservedThroughput: { capacityUnit: { read: 0, write: 0 } },
    tableOptions: { timeToLive: 30 * 86_400, maxVersions: 2 },
    streamSpecification: { enableStream: true, expirationTime: 24 },
  })
  const rows = Array.from({ length: ROWS }, (_, id) => ({ shop: SHOPS[id % 4], id, total: id, note: `row ${id}` }))
  await there.table('orders').putRows(rows, { version: Date.now() - 3_600_000 })
  // A new stream, so that these rows can only arrive by the copy.
  await there.updateTable('orders', { stream: false })
  await there.updateTable('orders', { stream: true })
  Object.assign(standIn, { faultEvery: 7, splitPoints: SHOPS.slice(1), pageChanges: 100 })
  expect(await cellstore('copy --dry-run')).toMatchObject({ code: 0, stdout: expect.stringContaining('maxVersions 2') })
  expect(await here.listTables()).toEqual([])

  // Copy, and kill.
  let pages = 0
  const killed = spawnCli('copy --rate 400', env)
  const partway = new Promise<void>((resolve) => {
    standIn.before = (operation) => operation === 'GetRange' && ++pages > 10 && new Promise(() => resolve())
  })
  await eventually(() => expect(pages).toBeGreaterThan(0))
  const writer = keepWriting(standIn.sdk, 7)
  await partway
  killed.child.kill('SIGKILL')
  await killed.done
  standIn.before = undefined
  const { length: copied } = await contentOf(here, 'orders')
  expect(copied).toBeGreaterThan(0)
  expect(copied).toBeLessThan(ROWS - HOT_ROWS)
  expect(await codeOf(here.table('orders').putRow({ shop: 'a', id: 1 }))).toBe('TABLE_READ_ONLY')
  expect(await cellstore('cutover')).toMatchObject({ code: 2, stderr: expect.stringContaining('not complete') })

  // Resume, and follow across a split and a merge.
  await standIn.reshard('orders', ['root'], { even: [0, 2], odd: [1, 3] })
  const definitions = join(cli.folder, 'tables.ts')
  expect(await cellstore(`copy --definitions ${definitions}`)).toMatchObject({ code: 0 })
  expect(readFileSync(definitions, 'utf8')).toContain('timeToLive: days(30)')
  await moreWrites(100)
  await standIn.reshard('orders', ['odd'], { one: [1], three: [3] })
  const follower = start('follow', env)
  await eventually(() => expect(follower.output.stdout).toContain('caught up'))
  await standIn.reshard('orders', ['even', 'one'], { merged: [0, 1, 2] })
  await moreWrites(100)

  // Cut over.
  expect(await cellstore('cutover')).toMatchObject({ code: 5, stderr: expect.stringContaining('still being written') })
  await writer.stop()
  expect(await cellstore('cutover --quiet 0')).toMatchObject({ code: 0 })
  expect(await follower.done).toMatchObject({ code: 0 })
  expect(await cellstore('verify')).toMatchObject({ code: 0, stdout: expect.stringContaining('no difference') })
  await expectSame()

  // Plant a difference.
  const [key, version] = [{ shop: 'b', id: 1 }, Date.now() - 7_200_000]
  await here.table('orders').updateRow(key, { set: { note: 'planted' } }, { version })
  const found = await cellstore('verify --settle 0 --json')
  expect(found.code).toBe(4)
  expect(found.lines()[0].tables[0].differences).toEqual([
    { table: 'orders', key, column: 'note', version, kind: 'extra' },
  ])

  // Write here, and go back.
  const newWriter = keepWriting((await openStandIn(here)).sdk, 8)
  const backFollower = start('follow --back', env)
  await eventually(() => expect(newWriter.writes).toBeGreaterThan(200))
  await eventually(() => expect(backFollower.output.stdout).toContain('behind'))
  await newWriter.stop()
  expect(await cellstore('cutover --back')).toMatchObject({ code: 0 })
  expect(await backFollower.done).toMatchObject({ code: 0 })
  expect(await codeOf(here.table('orders').putRow(key))).toBe('TABLE_READ_ONLY')
  expect(await cellstore('verify --settle 0')).toMatchObject({ code: 0 })
  await expectSame()

  expect(standIn.faults).toBeGreaterThan(12)
  expect(printed.join() + JSON.stringify([killed.output, follower.output])).not.toContain(
    env.TABLESTORE_ACCESS_KEY_SECRET,
  )
})
