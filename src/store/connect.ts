import { SearchClient } from '../elasticsearch/client.js'
import { checkClientConfig } from '../elasticsearch/client-config.js'
import { Activity } from '../engine/activity.js'
import { TableAdmin } from '../engine/catalog/admin.js'
import { Catalog } from '../engine/catalog/catalog.js'
import { distributeStore } from '../engine/catalog/distribute.js'
import type { EngineContext } from '../engine/context.js'
import { SearchMirror } from '../engine/mirror/mirror.js'
import { Rows } from '../engine/rows/rows.js'
import { Clock } from '../model/clock.js'
import { migrate } from '../postgres/catalog/migrate.js'
import type { Database } from '../postgres/database.js'
import { hasSqlState } from '../postgres/errors.js'
import { PooledDatabase } from '../postgres/pool.js'
import { type Config, type ConnectOptions, checkConfig } from './config.js'
import { prepareJobs, startJobs } from './jobs.js'
import { Store } from './store.js'

/** A connection is given up only after the calls on it have had their full time. */
const MIN_PATIENCE_MS = 10_000
const INSUFFICIENT_PRIVILEGE = '42501'

/**
 * Opens a store, and creates or upgrades its schema if need be.
 *
 * @example
 * const store = await connect({ postgres: process.env.DATABASE_URL, elasticsearch: process.env.ELASTICSEARCH_URL })
 */
export async function connect(options: ConnectOptions): Promise<Store> {
  const config = checkConfig(options)
  const search = config.elasticsearch === undefined ? undefined : checkClientConfig(config.elasticsearch)
  const database = await openDatabase(config)
  try {
    await migrate(database, config.migrate)
    if (config.postgres) await migrateJobs(database, config)
    const clock = new Clock(config.clock)
    const context: EngineContext = {
      database,
      clock,
      catalog: new Catalog(database, clock),
      logger: config.logger,
      timeoutMs: config.timeoutMs,
    }
    const activity = new Activity()
    const admin = new TableAdmin(context)
    if (config.distribute) await distributeStore(context, admin, config.migrate)
    const client = search && new SearchClient(search, patienceOf(config))
    const mirror = new SearchMirror({ ...context, admin }, activity, client)
    const engine = { ...context, activity, admin, mirror, rows: new Rows(context, activity) }
    // The embedded store has one role, so its jobs' schema can wait until a scheduler needs it.
    const scheduler = config.jobs ? startJobs(engine, config.migrate || !config.postgres) : undefined
    if (config.jobs) mirror.start()
    return new Store(engine, async () => {
      await activity.close()
      await Promise.all([scheduler?.stop(), mirror.close()])
      await database.close()
    })
  } catch (error) {
    await database.close()
    throw error
  }
}

/** A process that runs no jobs sets their schema up if it may, for those that connect with `migrate: false`. */
async function migrateJobs(database: Database, { jobs, migrate }: Config): Promise<void> {
  try {
    if (jobs || migrate) await prepareJobs(database, migrate)
  } catch (error) {
    if (jobs || !hasSqlState(error, INSUFFICIENT_PRIVILEGE)) throw error
  }
}

function patienceOf({ timeoutMs }: Config): number {
  return Math.max(timeoutMs, MIN_PATIENCE_MS)
}

async function openDatabase(config: Config): Promise<Database> {
  const { postgres, embedded, schema, prepare, poolSize } = config
  if (postgres) return new PooledDatabase(postgres, { schema, prepare, poolSize, patienceMs: patienceOf(config) })
  const { openEmbedded } = await import('../postgres/embedded.js')
  return openEmbedded(embedded as string, schema)
}
