import { Activity } from '../engine/activity.js'
import { TableAdmin } from '../engine/catalog/admin.js'
import { Catalog } from '../engine/catalog/catalog.js'
import type { EngineContext } from '../engine/context.js'
import { Rows } from '../engine/rows/rows.js'
import { Clock } from '../model/clock.js'
import { migrate } from '../postgres/catalog/migrate.js'
import type { Database } from '../postgres/database.js'
import { PooledDatabase } from '../postgres/pool.js'
import { type Config, type ConnectOptions, checkConfig } from './config.js'
import { Store } from './store.js'

/** A connection is given up only after the calls on it have had their full time. */
const MIN_PATIENCE_MS = 10_000

/**
 * Opens a store, and creates or upgrades its schema if need be.
 *
 * @example
 * const store = await connect({ postgres: process.env.DATABASE_URL, elasticsearch: process.env.ELASTICSEARCH_URL })
 */
export async function connect(options: ConnectOptions): Promise<Store> {
  const config = checkConfig(options)
  const database = await openDatabase(config)
  try {
    await migrate(database, config.migrate)
    const clock = new Clock(config.clock)
    const context: EngineContext = {
      database,
      clock,
      catalog: new Catalog(database, clock),
      logger: config.logger,
      timeoutMs: config.timeoutMs,
    }
    const activity = new Activity()
    const engine = { ...context, activity, admin: new TableAdmin(context), rows: new Rows(context, activity) }
    return new Store(engine, async () => {
      await activity.close()
      await database.close()
    })
  } catch (error) {
    await database.close()
    throw error
  }
}

async function openDatabase({ postgres, embedded, schema, prepare, poolSize, timeoutMs }: Config): Promise<Database> {
  if (postgres)
    return new PooledDatabase(postgres, { schema, prepare, poolSize, patienceMs: Math.max(timeoutMs, MIN_PATIENCE_MS) })
  const { openEmbedded } = await import('../postgres/embedded.js')
  return openEmbedded(embedded as string, schema)
}
