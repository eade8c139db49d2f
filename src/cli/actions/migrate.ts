import { hasCode } from '../../model/errors.js'
import { prepareJobs } from '../../store/jobs.js'
import type { Cli } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'

export async function migrate(cli: Cli, flags: { check?: boolean; distribute?: boolean }): Promise<ExitCode> {
  const { check = false, distribute } = flags
  try {
    const { engine } = await cli.store({ migrate: !check, distribute })
    const { database } = engine
    // Connecting passes over a job queue that the role may not create. Here that is a failure.
    await prepareJobs(database, !check)
    // Otherwise only sync builds what a first TTL calls for, and a table without a definition never meets it.
    for (const table of check ? [] : await engine.catalog.list())
      await cli.progress(`Indexing ${table.name}`, () => engine.admin.buildIndexes(table, cli.call))
    await cli.print({ upToDate: true }, `Schema ${database.schemaName} is up to date.`)
    return EXIT.ok
  } catch (error) {
    if (!hasCode(error, 'MIGRATION_REQUIRED')) throw error
    await cli.print({ upToDate: false }, 'The schema is missing or out of date. Run cellstore migrate.')
    return EXIT.findings
  }
}
