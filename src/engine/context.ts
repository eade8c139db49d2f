import type { Clock } from '../model/clock.js'
import type { Logger } from '../model/logger.js'
import type { Database } from '../postgres/database.js'
import type { Catalog } from './catalog/catalog.js'

/** What every part of the engine works with. */
export interface EngineContext {
  readonly database: Database
  readonly catalog: Catalog
  readonly clock: Clock
  readonly logger: Logger
  /** The time limit of a call that sets none. */
  readonly timeoutMs: number
}
