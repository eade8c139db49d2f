// npm run demo: starts the services, takes the tour, and leaves nothing behind.
import { connect } from 'cellstore'
import pg from 'pg'
import { startServices } from '../../test/services/index.js'
import { clock, tour } from './tour.js'

const interrupted = new Promise<'interrupted'>((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve('interrupted'))
})

console.log('Starting Postgres and a search engine. The first run may have to download them.')
const services = await Promise.race([startServices(), interrupted])
// Servers that are still starting are removed when this process ends.
if (services === 'interrupted') process.exit(130)

const { postgres, elasticsearch } = services
const schema = `cellstore_demo_${process.pid}`
try {
  const database = postgres ? { postgres } : { embedded: 'memory' }
  const store = await connect({ ...database, elasticsearch, schema, clock: () => clock.now, jobs: false })
  try {
    const touring = tour(store, elasticsearch !== undefined)
    if ((await Promise.race([touring, interrupted])) === 'interrupted') process.exitCode = 130
  } finally {
    console.log('\nCleaning up.')
    // Deleting the tables also deletes their indexes from the search engine.
    for (const { name } of await store.listTables()) await store.deleteTable(name, { cascade: true })
    await store.close()
  }
} finally {
  if (postgres) {
    const pool = new pg.Pool({ connectionString: postgres })
    await pool
      .query(`drop schema if exists ${schema}_report, ${schema}_jobs, ${schema} cascade`)
      .finally(() => pool.end())
  }
  await services.stop()
}
if (services.notice) console.log(services.notice)
