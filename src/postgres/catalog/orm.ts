import { DrizzleQueryError } from 'drizzle-orm/errors'
import { PgSchema } from 'drizzle-orm/pg-core'
import { drizzle, type PgRemoteDatabase } from 'drizzle-orm/pg-proxy'
import type { Parameter, Session } from '../database.js'

/**
 * Runs a Drizzle query on a session, with a group of catalog tables placed in the session's schema.
 * Drizzle's own error prints bound values, so the session's is thrown in its place.
 */
export function withCatalog<Tables>(
  define: (schema: PgSchema) => Tables,
): <T>(session: Session, query: (orm: PgRemoteDatabase, tables: Tables) => PromiseLike<T>) => Promise<T> {
  const bySchema = new Map<string, Tables>()
  return async (session, query) => {
    const tables = bySchema.get(session.schema) ?? define(new PgSchema(session.schema.slice(1, -1)))
    bySchema.set(session.schema, tables)
    const orm = drizzle(async (text, parameters) => ({ rows: await session.query(text, parameters as Parameter[]) }))
    try {
      return await query(orm, tables)
    } catch (error) {
      throw error instanceof DrizzleQueryError ? error.cause : error
    }
  }
}
