import { InvalidArgumentError, Option } from 'commander'
import type { CliCommand } from '../command.js'
import { parseBoolean, parseInteger, parseSeconds, tableOption, yesOption } from '../flags.js'

const actions = () => import('../actions/tables.js')

export function tableCommands(program: CliCommand): void {
  const create = program
    .command('create')
    .summary('create a table')
    .description('Creates a table, from flags or from a file that desc wrote. Flags override the file.')
    .option('-t, --table <name>', 'the table')
    .option('-k, --pk <json>', 'one to four key columns: c is the name, t is string, integer or binary, opt is auto')
    .option('-i, --input <file>', 'a description, as desc -o writes it')
    .addOption(new Option('-m, --model <model>', 'the data model').choices(['widecolumn']).hideHelp())
  withSettings(create)
    .examples(
      `create -t orders --pk '[{"c":"shop","t":"string"},{"c":"id","t":"integer"}]' --ttl 30d --version 3`,
      'create -t orders_copy -i orders.json',
    )
    .load(async () => (await actions()).createTable)

  const alter = program
    .command('alter')
    .summary("change a table's options")
    .description(
      "Changes a table's options in one step. If that would make data unreadable, it shows how much and asks.",
    )
    .addOption(tableOption())
  withSettings(alter)
    .addOption(yesOption())
    .examples('alter -t mytable --ttl 86400 --version 1', 'alter -t orders --allow-update false')
    .load(async () => (await actions()).alterTable)

  program
    .command('desc')
    .alias('describe')
    .summary('describe a table')
    .description("Shows a table's key, columns, options, indexes and size.")
    .addOption(tableOption())
    .addOption(
      new Option('-f, --print-format <format>', "json is the Tablestore CLI's shape, which create -i reads").choices([
        'table',
        'json',
      ]),
    )
    .option('-o, --output <file>', "write the Tablestore CLI's shape to a file")
    .option('--exact', 'count every row, where a large table is otherwise sampled')
    .examples('desc -t orders', 'desc -t orders -o orders.json')
    .load(async () => (await actions()).describeTable)

  program
    .command('list')
    .summary('list the tables')
    .description('Lists the tables, with their keys, retention and indexes.')
    .examples('list', 'list --json')
    .load(async () => (await actions()).listTables)

  program
    .command('drop')
    .summary('delete a table')
    .description('Deletes a table and all its rows, after asking.')
    .addOption(tableOption())
    .option('--cascade', 'delete its search indexes too')
    .addOption(yesOption())
    .examples('drop -t orders -y')
    .load(async () => (await actions()).dropTable)
}

function withSettings(command: CliCommand): CliCommand {
  return command
    .option(
      '--ttl <seconds>',
      'how long a cell version lives: a day or more, as in 86400 or 30d; -1 for ever',
      parseSeconds,
    )
    .option('--version <count>', 'how many versions of a cell are kept', parseInteger)
    .option('--version-offset <seconds>', "how far a writer's version may lie from now", parseSeconds)
    .option('--allow-update <boolean>', 'whether update is accepted', parseBoolean)
    .option('--update-full-row <boolean>', 'whether an update renews every column', parseBoolean)
    .option('--columns <json>', 'columns to declare, for indexes, views and CSV: [{"c":"qty","t":"integer"}]')
    .option('--stream <seconds>', 'keep a change stream for this long; off removes it', parseStream)
    .option('--stream-old-values <boolean>', 'whether each change carries the row as it was', parseBoolean)
    .addOption(new Option('--read-cu <units>', 'ignored').argParser(parseInteger).hideHelp())
    .addOption(new Option('--write-cu <units>', 'ignored').argParser(parseInteger).hideHelp())
}

function parseStream(text: string): number | 'off' {
  if (text === 'off') return text
  if (/^\d/.test(text)) return parseSeconds(text)
  throw new InvalidArgumentError('Give a retention such as 1d, or off.')
}
