import { fileURLToPath } from 'node:url'
import { readMigrationFiles } from 'drizzle-orm/migrator'
import { fail } from '../../model/errors.js'
import { type Database, quoteLiteral, type Session, unhurried } from '../database.js'

const MIGRATIONS_FOLDER = fileURLToPath(new URL('../../../migrations', import.meta.url))

/**
 * Brings the catalog up to date, or with `apply` false only checks that it is. Any number of processes may call it
 * at once, and an up-to-date catalog needs no DDL rights.
 */
export async function migrate(database: Database, apply: boolean): Promise<void> {
  const migrations = readMigrationFiles({ migrationsFolder: MIGRATIONS_FOLDER })
  const { schema } = database
  if ((await appliedCount(database, migrations.length)) === migrations.length) return
  if (!apply) {
    fail(
      'MIGRATION_REQUIRED',
      `Schema ${schema} is missing or out of date. Run \`cellstore migrate\`, or connect once without migrate: false.`,
    )
  }
  await database.transaction(async (session) => {
    await lockSchema(session)
    // Checked first, because even IF NOT EXISTS needs the right to create schemas.
    const schemas = await session.query('select from pg_namespace where nspname = $1', [database.schemaName])
    if (schemas.length === 0) await session.query(`create schema ${schema}`)
    await session.query(
      `create table if not exists ${schema}.migrations (number integer primary key, hash text not null)`,
    )
    for (let number = await appliedCount(session, migrations.length); number < migrations.length; number++) {
      const { sql, hash } = migrations[number] as (typeof migrations)[number]
      for (const statement of sql) await session.query(unhurried(statement.replaceAll('"cellstore".', `${schema}.`)))
      await session.query(`insert into ${schema}.migrations values ($1, $2)`, [number, hash])
    }
  })
}

/** Lets one transaction at a time create or upgrade things in the store's schema. */
export async function lockSchema(session: Session): Promise<void> {
  await session.query(unhurried(`select pg_advisory_xact_lock(hashtextextended(${quoteLiteral(session.schema)}, 0))`))
}

async function appliedCount(session: Session, known: number): Promise<number> {
  const [[encoding, migrated] = []] = await session.query(
    "select current_setting('server_encoding'), to_regclass($1)",
    [`${session.schema}.migrations`],
  )
  if (encoding !== 'UTF8') fail('INVALID_CONFIG', `The database's encoding is ${encoding}. Use one created with UTF8.`)
  const count = migrated
    ? Number((await session.query(`select count(*) from ${session.schema}.migrations`))[0]?.[0])
    : 0
  if (count > known) {
    fail('STORAGE_TOO_NEW', `Schema ${session.schema} was upgraded by a newer cellstore. Upgrade this one too.`)
  }
  return count
}
