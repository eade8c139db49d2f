import { examineIndexes, examineServer } from '../../engine/health.js'
import { CellstoreError, type ErrorCode } from '../../model/errors.js'
import type { Store } from '../../store/store.js'
import { checkIndex, checkJob, checkRestore, checkServer, type Finding, START_WORKER } from '../checks.js'
import type { Cli } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'
import { columns, count } from '../format.js'

const ADVICE: Partial<Record<ErrorCode, string>> = {
  DATABASE_UNAVAILABLE: 'Check the host and port in DATABASE_URL, and that Postgres is running.',
  DATABASE_ERROR: "Check the role, password and database in DATABASE_URL, and the role's rights.",
  MIGRATION_REQUIRED: 'If CELLSTORE_SCHEMA is right, run cellstore migrate.',
  SEARCH_UNAVAILABLE: 'Check ELASTICSEARCH_URL, and that the engine is running. Writes go on meanwhile.',
  SEARCH_FAILED: "Check the address and credentials in ELASTICSEARCH_URL, and the user's rights.",
  TIMEOUT: 'Look for a firewall that drops the connection, or an overloaded server.',
}

export async function doctor(cli: Cli): Promise<ExitCode> {
  const findings = await cli.progress('Checking', () => attempt('postgres', () => examine(cli)))
  const [problems, warnings] = ['problem', 'warning'].map(
    (status) => findings.filter((one) => one.status === status).length,
  ) as [number, number]
  const rows = findings.flatMap(({ status, check, message, advice }) => [
    [status === 'ok' ? status : status.toUpperCase(), check, message],
    ...(advice ? [['', '', `-> ${advice}`]] : []),
  ])
  const summary =
    problems + warnings === 0 ? 'All is well.' : `${count(problems, 'problem')}, ${count(warnings, 'warning')}.`
  await cli.print({ ok: problems === 0, findings }, `${columns(rows)}\n\n${summary}`)
  return problems > 0 ? EXIT.findings : EXIT.ok
}

async function examine(cli: Cli): Promise<Finding[]> {
  const embedded = !cli.terminal.env.DATABASE_URL
  // It must not create or upgrade the schema that it is asked about.
  const store = await cli.store({ migrate: embedded })
  const { engine } = store
  const tables = await store.listTables(cli.call)
  const server = await examineServer(engine, cli.call)
  const indexes = await examineIndexes(engine, cli.call)
  const [tableJob, indexJob] = await store.describeJobs(cli.call)
  const oldest = (items: readonly { createdAt: number }[]): number =>
    items.reduce((time, { createdAt }) => Math.min(time, createdAt), server.now)
  // Only a table with a TTL, older versions or a stream has anything for the job to delete.
  const swept = tables.filter(({ options, stream }) => options.timeToLive > 0 || options.maxVersions > 1 || stream)
  const sweeping = checkJob(tableJob, oldest(swept), server.now)
  const unstarted = sweeping.status === 'ok' && swept.length > 0 && !tableJob.lastRun
  const unbuilt = tables.flatMap((table) =>
    table.secondaryIndexes
      .filter(({ ready }) => !ready)
      .map(
        ({ name }): Finding => ({
          check: 'index',
          status: 'warning',
          message: `Secondary index ${table.name}.${name} is not built yet.`,
          advice: 'If nothing is building it, run cellstore apply again, or drop it and create it anew.',
        }),
      ),
  )
  return [
    ...checkServer(server, embedded),
    {
      check: 'schema',
      status: 'ok',
      message: `Schema ${engine.database.schemaName} is up to date, with ${count(tables.length, 'table')}.`,
    },
    unstarted ? { ...sweeping, status: 'warning', advice: START_WORKER } : sweeping,
    ...(indexes.length > 0 ? [checkJob(indexJob, oldest(indexes), server.now)] : []),
    ...(await attempt('engine', () => examineEngine(cli, store, indexes.length))),
    ...indexes.flatMap(checkIndex),
    ...unbuilt,
  ]
}

async function examineEngine(cli: Cli, store: Store, indexes: number): Promise<Finding[]> {
  if (store.engine.mirror.configured) {
    const found = checkRestore(await store.checkSearchIndexes(cli.call))
    return [{ check: 'engine', status: 'ok', message: 'The search engine answers.' }, ...found]
  }
  if (indexes === 0) return []
  const message = 'ELASTICSEARCH_URL is not set, so neither the engine nor a restored database was checked for.'
  return [{ check: 'engine', status: 'warning', message, advice: 'Set it, and run doctor again.' }]
}

/** A check that cannot be made is a finding too. */
async function attempt(check: Finding['check'], work: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof CellstoreError) || error.code === 'ABORTED') throw error
    const ofSchema = error.code === 'MIGRATION_REQUIRED' || error.code === 'STORAGE_TOO_NEW'
    return [
      { check: ofSchema ? 'schema' : check, status: 'problem', message: error.message, advice: ADVICE[error.code] },
    ]
  }
}
