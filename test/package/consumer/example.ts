// Compiled twice outside the checkout, as example.mts and example.cts, against the installed package.
import assert from 'node:assert/strict'
import { col, connect, days, defineTable } from 'cellstore'

const orders = defineTable('orders', {
  key: { shop: col.string(), id: col.integer() },
  columns: { status: col.string(), note: col.string(), total: col.double(), qty: col.integer() },
  timeToLive: days(30),
  maxVersions: 3,
  updateFullRow: true,
  searchIndexes: {
    recent: { timeToLive: days(7), fields: { status: 'keyword', note: 'text', total: 'double', qty: 'long' } },
  },
})

async function main(options: Parameters<typeof connect>[0]): Promise<void> {
  const store = await connect(options)
  await store.sync([orders])
  try {
    const repo = store.repository(orders)
    const key = { shop: 's1', id: 7 }

    await repo.putRow({ ...key, status: 'paid', note: 'gift wrap' })
    await repo.updateRow(
      key,
      { set: { status: 'sent' }, increment: { qty: 1 }, remove: ['total'] },
      { if: { status: 'paid' } },
    )
    const row = await repo.getRow(key)
    // @ts-expect-error A string is no number, unless the published types have decayed to `any`.
    row?.status satisfies number | undefined
    assert.deepEqual({ ...row }, { ...key, status: 'sent', note: 'gift wrap', qty: 1 })
    const versions = await repo.getVersions(key)
    assert.deepEqual(
      versions?.status?.map(({ value }) => value),
      ['sent', 'paid'],
    )

    await repo.putRows([
      { shop: 's1', id: 8, note: 'leave at the door' },
      { shop: 's2', id: 1, note: 'a gift' },
    ])
    const ids: number[] = []
    for await (const { id } of repo.getRange({ prefix: { shop: 's1' } })) ids.push(id)
    assert.deepEqual(ids, [7, 8])

    if (options.elasticsearch) {
      const { rows, total } = await repo.search('recent', {
        where: { note: { match: 'gift' } },
        total: true,
        limit: 20,
        consistent: true,
      })
      assert.equal(total, 2)
      assert.deepEqual(rows.map(({ id }) => id).sort(), [1, 7])
    }

    await repo.deleteRow(key)
    assert.equal(await repo.getRow(key), undefined)

    await store.updateTable('orders', { allowUpdate: false })
    await assert.rejects(repo.updateRow(key, { set: { status: 'lost' } }), { code: 'UPDATE_NOT_ALLOWED' })
    await store.updateSearchIndex('orders', 'recent', { timeToLive: days(3) })
    await store.runJob('table-ttl')
  } finally {
    await store.deleteTable('orders', { cascade: true })
    await store.close()
  }
}

main(JSON.parse(process.env.CONNECT_OPTIONS ?? '')).then(() => console.log('The example finished.'))
