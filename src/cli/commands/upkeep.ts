import { Argument, Option } from 'commander'
import type { CliCommand } from '../command.js'

export function upkeepCommands(program: CliCommand): void {
  program
    .command('status')
    .summary('show the tables, indexes and jobs')
    .description("Shows each table's size, each search index's backlog and each job's last run.")
    .examples('status', 'status --json')
    .load(async () => (await import('../actions/status.js')).showStatus)

  program
    .command('doctor')
    .summary('check the setup, and say what to do')
    .description(
      'Checks connections, clocks, workers, backlog and whether the database was restored. It changes nothing, and exits with 4 if it finds a problem.',
    )
    .examples('doctor')
    .load(async () => (await import('../actions/doctor.js')).doctor)

  program
    .command('run')
    .summary('run a job now')
    .description(
      'Runs a job to its end. With --timeout it stops then, exits with 6, and the next run goes on from there.',
    )
    .addArgument(new Argument('<job>', 'the job').choices(['table-ttl', 'index-ttl']))
    .examples('run table-ttl', 'run index-ttl --timeout 5m')
    .load(async () => (await import('../actions/jobs.js')).runJob)

  program
    .command('migrate')
    .summary("create or upgrade cellstore's own schemas")
    .description(
      "Creates or upgrades cellstore's catalog and job queue, so that other processes need no DDL rights, and builds any index that a table's views lack.",
    )
    .option('--check', 'change nothing, and exit with 4 if they are not up to date')
    .addOption(new Option('--distribute', "on Citus, spread the store's tables over the workers").conflicts('check'))
    .examples('migrate', 'migrate --check')
    .load(async () => (await import('../actions/migrate.js')).migrate)
}
