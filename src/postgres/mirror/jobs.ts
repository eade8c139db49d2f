import { and, desc, eq, lt, notInArray, or } from 'drizzle-orm'
import { lockSchema } from '../catalog/migrate.js'
import { withCatalog } from '../catalog/orm.js'
import { type Database, quoteIdentifier, type Session } from '../database.js'
import { mirrorCatalog } from './tables.js'

const query = withCatalog(mirrorCatalog)

const RUNS_KEPT = 100

/** The name of the schema that pg-boss keeps its tables in. */
export function jobsSchemaName({ schemaName }: Database): string {
  return `${schemaName}_jobs`
}

export async function hasJobsSchema(database: Database, session: Session = database): Promise<boolean> {
  // The catalogs are asked, since to_regclass would need the right to use that schema.
  const text = "select from pg_tables where schemaname = $1 and tablename = 'version'"
  return (await session.query(text, [jobsSchemaName(database)])).length > 0
}

/** Runs the script that sets pg-boss up, unless another process has. It is all there or not at all. */
export function createJobsSchema(database: Database, script: string): Promise<void> {
  const name = jobsSchemaName(database)
  return database.transaction(async (session) => {
    await lockSchema(session)
    if (await hasJobsSchema(database, session)) return
    // Checked first, because even IF NOT EXISTS needs the right to create schemas.
    const schemas = await session.query('select from pg_namespace where nspname = $1', [name])
    if (schemas.length === 0) await session.query(`create schema ${quoteIdentifier(name)}`)
    await session.query(script)
  })
}

/** Keeps a run's report, and drops the job's earlier idle runs and its oldest others. */
export async function recordRun(session: Session, job: string, report: object, idle: boolean): Promise<void> {
  await query(session, async (orm, { jobRuns: runs }) => {
    const [run] = await orm.insert(runs).values({ job, report, idle }).returning({ id: runs.id })
    const recent = orm.select({ id: runs.id }).from(runs).where(eq(runs.job, job)).orderBy(desc(runs.id))
    const unwanted = or(eq(runs.idle, true), notInArray(runs.id, recent.limit(RUNS_KEPT)))
    await orm.delete(runs).where(and(eq(runs.job, job), lt(runs.id, run?.id as number), unwanted))
  })
}

/** A job's kept runs, newest first. */
export function readRuns(session: Session, job: string): Promise<{ report: unknown; idle: boolean }[]> {
  return query(session, (orm, { jobRuns: runs }) =>
    orm.select({ report: runs.report, idle: runs.idle }).from(runs).where(eq(runs.job, job)).orderBy(desc(runs.id)),
  )
}
