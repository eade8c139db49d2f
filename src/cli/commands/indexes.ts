import { Option } from 'commander'
import type { CliCommand } from '../command.js'
import { parseInteger, parseList, parseSeconds, tableOption, yesOption } from '../flags.js'

const changes = () => import('../actions/index-changes.js')
const reports = () => import('../actions/index-reports.js')
const upkeep = () => import('../actions/index-upkeep.js')

export function indexCommands(program: CliCommand): void {
  const index = program
    .command('index')
    .summary('create, change, check and rebuild indexes')
    .description("Manages a table's search and secondary indexes.")
  const named = (name: string, summary: string, description: string): CliCommand =>
    index
      .command(name)
      .summary(summary)
      .description(description)
      .addOption(tableOption())
      .requiredOption('-n, --name <index>', 'the index')

  index
    .command('list')
    .summary('list indexes')
    .description('Lists the search and secondary indexes of one table, or of all.')
    .option('-t, --table <name>', 'the table')
    .examples('index list')
    .load(async () => (await reports()).listIndexes)

  withDeclaration(named('create', 'create an index', 'Creates a search index, or with --key a secondary index.'))
    .addOption(
      new Option('--key <columns>', 'the declared columns of a secondary index')
        .argParser(parseList)
        .conflicts(['fields', 'input', 'ttl']),
    )
    .examples(
      `index create -t orders -n recent --fields '{"status":"keyword","note":"text"}' --ttl 7d`,
      'index create -t orders -n byStatus --key status,total',
    )
    .load(async () => (await changes()).createIndex)

  withDeclaration(
    named(
      'alter',
      "change a search index's TTL or fields",
      'Changes a search index. New fields or a raised TTL rebuild it while the old copy serves. A lowered TTL applies at the next run of the index-ttl job.',
    ),
  )
    .examples('index alter -t orders -n recent --ttl 3d')
    .load(async () => (await changes()).alterIndex)

  named('desc', 'describe a search index', "Shows a search index's fields, TTL, phase and backlog.")
    .examples('index desc -t orders -n recent')
    .load(async () => (await reports()).describeIndex)

  named('drop', 'delete an index', "Deletes an index, after asking. The table's rows stay.")
    .option('--secondary', 'the secondary index, where a search index has the same name')
    .addOption(yesOption())
    .examples('index drop -t orders -n recent -y')
    .load(async () => (await changes()).dropIndex)

  named(
    'rejected',
    'list what a search index could not take',
    'Lists the rows that the engine refused, and the values that do not fit their fields.',
  )
    .option('-l, --limit <count>', 'the most rows of each kind, up to 1,000 (default: 100)', parseInteger)
    .examples('index rejected -t orders -n recent')
    .load(async () => (await reports()).listRejected)

  named(
    'verify',
    'compare a search index with its table',
    'Compares a search index with its table while writes go on. It exits with 4 if they differ.',
  )
    .examples('index verify -t orders -n recent')
    .load(async () => (await upkeep()).verifyIndex)

  named(
    'repair',
    'mend the rows that differ',
    'Compares a search index with its table, and writes the rows that differ again.',
  )
    .examples('index repair -t orders -n recent')
    .load(async () => (await upkeep()).repairIndex)

  named('rebuild', 'build a search index anew', 'Builds a search index anew from its table, while the old copy serves.')
    .option('--no-wait', 'leave the work to a worker')
    .examples('index rebuild -t orders -n recent')
    .load(async () => (await upkeep()).rebuildIndex)

  index
    .command('drain')
    .summary('bring every search index up to date')
    .description('Builds every search index and brings it up to date, once. For cron, where no worker runs.')
    .examples('index drain --timeout 50')
    .load(async () => (await upkeep()).drainIndexes)

  index
    .command('detach')
    .summary('give a copied database its own search indexes')
    .description(
      'Lets go of every index in the search engine without touching it, so that this database builds its own. Run it on a copy of a database, before any worker.',
    )
    .addOption(yesOption())
    .examples('index detach -y')
    .load(async () => (await upkeep()).detachIndexes)
}

function withDeclaration(command: CliCommand): CliCommand {
  return command
    .option('--fields <json>', "a search index's fields, as in a definition")
    .addOption(new Option('-i, --input <file>', 'its whole declaration, in JSON').conflicts('fields'))
    .option('--ttl <seconds>', 'how long a row stays searchable, as in 604800 or 7d; -1 for ever', parseSeconds)
    .option('--no-wait', 'leave building it to a worker')
}
