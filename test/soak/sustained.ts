import { col, connect, days, defineTable } from '../../src/index.js'
import { printTable } from './report.js'
import { askEngine, newSchema, removeStore, type Servers, sql } from './servers.js'

const DAYS = 36
const STEPS_PER_DAY = 24
const ROWS_PER_STEP = 400
/** How much higher a figure's peak in the last third of the run may be than in the middle third. */
const TOLERANCE = 1.2
/** The outbox holds whatever the mirror has not reached at that moment. Up to two days' changes are no growth. */
const NOISE: Record<string, number> = {
  'Changes in the outbox': 4 * STEPS_PER_DAY * ROWS_PER_STEP,
  'Outbox on disk, KB': 1024,
}

const events = defineTable('events', {
  key: { id: col.integer() },
  columns: { status: col.string(), note: col.string() },
  timeToLive: days(2),
  maxVersions: 2,
  updateFullRow: true,
  searchIndexes: { recent: { timeToLive: days(1), fields: { status: 'keyword', note: 'text' } } },
})

/** Writes new rows and updates recent ones at a steady rate by the clock, and sees whether anything keeps growing. */
export async function sustained(servers: Servers): Promise<boolean> {
  const { postgres, engine } = servers
  const schema = newSchema()
  let now = Date.UTC(2030, 0, 1)
  const store = await connect({ postgres: postgres.url, elasticsearch: engine.url, schema, clock: () => now })
  const samples: Record<string, number>[] = []
  try {
    await store.sync([events])
    const repo = store.repository(events)
    for (let step = 0; step < DAYS * STEPS_PER_DAY; step++) {
      now += 86_400_000 / STEPS_PER_DAY
      const ids = Array.from({ length: ROWS_PER_STEP }, (_, at) => step * ROWS_PER_STEP + at)
      await Promise.all([
        ...ids.map((id) => repo.putRow({ id, status: 'new', note: `event ${id} ${'text '.repeat(20)}` })),
        ...ids.map((id) => repo.updateRow({ id: Math.max(0, id - ROWS_PER_STEP) }, { set: { status: 'seen' } })),
        ...ids.map((id) => repo.getRow({ id: Math.max(0, id - 2 * ROWS_PER_STEP) })),
      ])
      // Schedules and autovacuum go by real time, which here would give them a turn only every few weeks.
      if (step % 6 < 5) continue
      await store.runJob('table-ttl')
      if (step % STEPS_PER_DAY < STEPS_PER_DAY - 1) continue
      const { backlog, engineIndex } = await store.describeSearchIndex('events', 'recent')
      await store.runJob('index-ttl')
      await sql(postgres.url, `vacuum ${schema}.t1_heads, ${schema}.t1_cells, ${schema}.outbox`)
      const [sizes] = await sql(
        postgres.url,
        `select (select count(*) from ${schema}.t1_heads) as rows, (select count(*) from ${schema}.t1_cells) as versions,
           pg_total_relation_size('${schema}.t1_heads') + pg_total_relation_size('${schema}.t1_cells') as table,
           pg_total_relation_size('${schema}.outbox') as outbox`,
      )
      const documents = await askEngine<{ count: number }>(engine.url, 'GET', `/${engineIndex}/_count`)
      globalThis.gc?.()
      const { heapUsed, rss } = process.memoryUsage()
      samples.push({
        'Rows stored': Number(sizes?.rows),
        'Older versions stored': Number(sizes?.versions),
        'Table on disk, KB': Number(sizes?.table) >> 10,
        'Outbox on disk, KB': Number(sizes?.outbox) >> 10,
        'Changes in the outbox': backlog,
        'Documents in the index': documents.count,
        'Heap, KB': heapUsed >> 10,
        'Resident memory, KB': Math.round(rss / 1024),
      })
    }
  } finally {
    await store.close()
    await removeStore(servers, schema)
  }

  const rows = Object.keys(samples[0] as object).map((name) => {
    const [first, middle, last] = [0, 1, 2].map((third) =>
      Math.max(...samples.slice((third * DAYS) / 3, ((third + 1) * DAYS) / 3).map((sample) => sample[name] as number)),
    ) as [number, number, number]
    return [name, first, middle, last, last <= Math.max(TOLERANCE * middle, NOISE[name] ?? 0) ? 'level' : 'GROWING']
  })
  console.log(
    `${(3 * DAYS * STEPS_PER_DAY * ROWS_PER_STEP).toLocaleString('en-US')} calls in ${DAYS} days by the clock`,
  )
  printTable(['Peak of', 'First third', 'Middle third', 'Last third', 'Result'], rows)
  return rows.every((row) => row.at(-1) === 'level')
}
