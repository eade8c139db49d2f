import type { CliCommand } from '../command.js'
import { parseList, tableOption } from '../flags.js'

export function fileCommands(program: CliCommand): void {
  program
    .command('import')
    .summary('read rows from a file')
    .description(
      "Reads rows into a table from cellstore's or the Tablestore CLI's JSON lines, CSV with a header, or DataX output. Lines that cannot be read are kept in a rejects file, and the exit code is then 4.",
    )
    .addOption(tableOption())
    .requiredOption('-i, --input <file>', 'the file')
    .option('--format <name>', 'jsonl, csv, datax, datax-multi-version or datax-stream (default: jsonl or csv)')
    .option('--types <list>', 'column:type, of string, integer, double, boolean, binary, timestamp or skip', parseList)
    .option('--ignore_version', "give every cell the current time, in place of the file's version")
    .option('--ignore_ts', 'the same')
    .option('--encoding <label>', 'such as gbk, windows-1252 or utf-16le (default: UTF-8)')
    .option('--delimiter <character>', 'between fields (default: whichever of , ; tab and | fits)')
    .option('--null-text <text>', 'the text of a missing value')
    .option('--decimal <mark>', 'CSV: . or ,')
    .option('--date-order <order>', 'CSV: dmy or mdy')
    .option('--time-zone <zone>', 'CSV: for times that name none, such as UTC or Asia/Shanghai')
    .option('--columns <list>', "datax: the job's column list, in order", parseList)
    .option('--file-format <name>', "DataX: the writer's setting, text or csv")
    .option('--byte-encoding <name>', "DataX: the writer's setting, base64 or utf8")
    .option('--rejects-file <file>', 'where to keep rejected lines (default: beside the file)')
    .examples(
      'import -t orders -i orders.jsonl',
      'import -t orders -i orders.csv --types zip:string,remarks:skip --time-zone Asia/Shanghai',
    )
    .load(async () => (await import('../actions/files.js')).importRows)

  program
    .command('export')
    .summary('write a table to a file')
    .description(
      'Writes a table as JSON lines that import restores exactly, or its newest values as CSV that is safe to open in a spreadsheet.',
    )
    .addOption(tableOption())
    .requiredOption('-o, --output <file>', 'the file; one of that name is replaced')
    .option('--format <name>', 'jsonl or csv (default: csv if the name ends in .csv)')
    .option('-c, --columns <list>', 'only these columns, beside the key', parseList)
    .examples('export -t orders -o orders.jsonl', 'export -t orders -o orders.csv -c status,total')
    .load(async () => (await import('../actions/files.js')).exportRows)
}
