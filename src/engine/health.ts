import type { CallOptions } from '../model/call.js'
import { hasCode } from '../model/errors.js'
import { readServerFacts, type ServerFacts } from '../postgres/health.js'
import { runCall } from './call.js'
import type { EngineContext } from './context.js'
import { readStatus, type SearchIndexStatus } from './mirror/status.js'

export interface ServerReport extends ServerFacts {
  readonly roundTripMs: number
  /** How far this machine's clock is certainly ahead of Postgres's; negative if it is behind. */
  readonly skewMs: number
}

export interface IndexHealth extends SearchIndexStatus {
  readonly table: string
  readonly index: string
  readonly createdAt: number
}

export function examineServer({ database, timeoutMs }: EngineContext, options?: CallOptions): Promise<ServerReport> {
  return runCall(options, timeoutMs, async () => {
    const sentAt = Date.now()
    const facts = await readServerFacts(database)
    const receivedAt = Date.now()
    const skewMs = Math.min(Math.max(0, sentAt - facts.now), receivedAt - facts.now)
    return { ...facts, roundTripMs: receivedAt - sentAt, skewMs }
  })
}

/** Every search index's status, from the catalog alone: it asks nothing of the engine. */
export function examineIndexes(context: EngineContext, options?: CallOptions): Promise<IndexHealth[]> {
  return runCall(options, context.timeoutMs, async () => {
    const found: IndexHealth[] = []
    for (const table of await context.catalog.list()) {
      for (const { name, createdAt } of table.searchIndexes) {
        try {
          const { status } = await readStatus(context, undefined, table.name, name)
          found.push({ table: table.name, index: name, createdAt, ...status })
        } catch (error) {
          // It was deleted after the listing.
          if (!hasCode(error, 'TABLE_NOT_FOUND', 'INDEX_NOT_FOUND')) throw error
        }
      }
    }
    return found
  })
}
