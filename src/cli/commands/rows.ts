import { Option } from 'commander'
import type { CliCommand } from '../command.js'
import { parseInteger, parseList, tableOption } from '../flags.js'

const reads = () => import('../actions/reads.js')
const writes = () => import('../actions/writes.js')

const KEY = 'the key, as a JSON array; bytes are base64'
const CELLS = 'cells: c is the column, v the value, t its type and ts its version'

export function rowCommands(program: CliCommand): void {
  const get = program
    .command('get')
    .summary('read a row')
    .description('Shows the cells of one row. It exits with 3 if there is no such row.')
    .addOption(tableOption())
    .requiredOption('-k, --pk <json>', KEY)
  withReadFlags(get)
    .examples(`get -t orders --pk '["s1",7]'`, `get -t orders --pk '["s1",7]' -c status --max-version 3`)
    .load(async () => (await reads()).getRow)

  const put = program
    .command('put')
    .summary('write a row')
    .description('Replaces a row, with all its history. In the key, null asks for an auto-increment value.')
  withRowFlags(put)
    .examples(
      `put -t orders --pk '["s1",7]' --attr '[{"c":"status","v":"paid"},{"c":"qty","v":2,"t":"integer"}]'`,
      'put -t orders -i row.json --condition not_exist',
    )
    .load(async () => (await writes()).putRow)

  const update = program
    .command('update')
    .summary('change some columns of a row')
    .description('Changes the columns that it names, and creates the row if need be.')
  withRowFlags(update)
    .option('--increment <json>', 'amounts to add to integer columns: {"qty":1}')
    .option('--remove <columns>', 'columns to delete, with all their versions', parseList)
    .examples(
      `update -t orders --pk '["s1",7]' --attr '[{"c":"status","v":"sent"}]' --if '{"status":"paid"}'`,
      `update -t orders --pk '["s1",7]' --increment '{"qty":-1}' --remove note`,
    )
    .load(async () => (await writes()).updateRow)

  const del = program
    .command('del')
    .alias('delete')
    .summary('delete a row')
    .description('Deletes a row, with all its history. A missing row is no error.')
    .addOption(tableOption())
    .requiredOption('-k, --pk <json>', KEY)
  withGuards(del)
    .examples(`del -t orders --pk '["s1",7]'`)
    .load(async () => (await writes()).deleteRow)

  const scan = program
    .command('scan')
    .summary('read a range of rows')
    .description(
      'Lists rows in key order. A bound may give only leading columns, and null in it means no bound from there on.',
    )
    .addOption(tableOption())
    .option('--begin <json>', 'the first key')
    .option('--end <json>', 'the key to stop before')
    .addOption(new Option('--prefix <json>', 'values of the leading key columns').conflicts(['begin', 'end']))
    .option('--backward', 'from the upper end down; --begin is then the higher key')
    .option('--index <name>', 'read in the order of a secondary index, with bounds in its columns')
    .option('--where <json>', 'only the rows that pass this filter')
    .option('-l, --limit <count>', 'the most rows to show', parseInteger)
  withReadFlags(scan)
    .examples(
      'scan -t orders --limit 20',
      `scan -t orders --begin '["s1",100]' --end '["s1",null]' --where '{"qty":{"gt":1}}' --json`,
    )
    .load(async () => (await reads()).scanRows)

  program
    .command('search')
    .summary('search an index')
    .description('Shows one page of the rows that match, and how many there are.')
    .addOption(tableOption())
    .option('-n, --name <index>', "the search index (default: the table's only one)")
    .option('--where <json>', 'what to match (default: every row)')
    .option('--sort <fields>', 'fields to sort by, as in total:desc,$score:desc', parseList)
    .option('-c, --columns <names>', 'the columns to show', parseList)
    .option('-l, --limit <count>', 'the most rows to show, up to 1,000 (default: 10)', parseInteger)
    .option('--offset <count>', 'rows to pass over', parseInteger)
    .option('--cursor <text>', 'go on where a page ended')
    .option('--aggregations <json>', 'what to count or sum over the matches')
    .option('--consistent', 'first wait until the index holds every write made so far')
    .examples(
      `search -t orders -n recent --where '{"note":{"match":"gift"}}' --sort total:desc`,
      `search -t orders --limit 0 --aggregations '{"byStatus":{"groupBy":"status"}}'`,
    )
    .load(async () => (await import('../actions/search.js')).searchRows)
}

function withReadFlags(command: CliCommand): CliCommand {
  return command
    .option('-c, --columns <names>', 'the columns to read', parseList)
    .option('--max-version <count>', 'show up to this many versions of each cell', parseInteger)
    .option('-o, --output <file>', "write to a file, as the Tablestore CLI's JSON lines")
}

function withRowFlags(command: CliCommand): CliCommand {
  return withGuards(
    command
      .addOption(tableOption())
      .option('-k, --pk <json>', KEY)
      .option('-a, --attr <json>', CELLS)
      .addOption(new Option('-i, --input <file>', "one row, in the Tablestore CLI's JSON").conflicts(['pk', 'attr'])),
  )
}

function withGuards(command: CliCommand): CliCommand {
  return command
    .addOption(new Option('--condition <row>', 'whether the row must exist').choices(['ignore', 'exist', 'not_exist']))
    .option('--if <json>', 'only if the row passes this filter')
}
