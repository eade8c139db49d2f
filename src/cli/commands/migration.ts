import type { CliCommand } from '../command.js'
import { parseInteger, parseList, parseSeconds } from '../flags.js'

const ENVIRONMENT = `
Environment:
  TABLESTORE_ENDPOINT           such as https://shop.cn-hangzhou.ots.aliyuncs.com
  TABLESTORE_INSTANCE_NAME      the instance's name
  TABLESTORE_ACCESS_KEY_ID      a key that can read; for --back, also write rows
  TABLESTORE_ACCESS_KEY_SECRET
  TABLESTORE_SECURITY_TOKEN     for a temporary key`

export function migrationCommands(program: CliCommand): void {
  const step = (name: string, summary: string, description: string): CliCommand =>
    program
      .command(name)
      .summary(summary)
      .description(description)
      .option('-t, --table <list>', 'the tables (default: all)', parseList)
      .option('--concurrency <number>', 'the most requests to Tablestore at once (default: 4)', parseInteger)
      .option('--rate <rows>', 'the most rows to read in a second (default: no limit)', parseInteger)
      .option('--patience <seconds>', 'how long to repeat a throttled request (default: 10m)', parseSeconds)
      .addHelpText('after', ENVIRONMENT)
  const actions = (): Promise<typeof import('../actions/migration.js')> => import('../actions/migration.js')

  step(
    'copy',
    'copy tables from a live Tablestore instance',
    'Copies tables with their options, indexes and every version. Run again, it goes on where it stopped. The tables refuse other writes until the cutover.',
  )
    .option('--dry-run', 'only report what will and will not carry over')
    .option('--definitions <file>', 'write defineTable source for the tables to this file')
    .option('--once', 'for tables that nobody writes: no Stream is needed, and no cutover')
    .examples('copy --dry-run', 'copy -t orders,carts --rate 5000 --definitions tables.ts')
    .load(async () => (await actions()).copy)

  step(
    'follow',
    "apply Tablestore's changes to the copied tables",
    "Applies Tablestore's changes from before the copy began, until the cutover or until it is stopped. Run again, it goes on where it stopped.",
  )
    .option('--back', "after the cutover: apply this store's changes to Tablestore")
    .examples('follow', 'follow --back')
    .load(async () => (await actions()).follow)

  step(
    'verify',
    "compare tables with Tablestore's",
    "Compares tables with Tablestore's, down to key, column and version. The exit code is 4 if anything differs.",
  )
    .option('--settle <seconds>', 'how long a row that differs may take to catch up (default: 5)', parseSeconds)
    .option('--limit <rows>', 'stop once this many rows of a table differ (default: 1000)', parseInteger)
    .examples('verify', 'verify -t orders --json')
    .load(async () => (await actions()).verify)

  step(
    'cutover',
    'let the copied tables take writes',
    'Applies the last changes and lets the tables take writes. Stop all writes to Tablestore first: if any table still gets one, none is cut over.',
  )
    .option('--back', 'refuse writes here, and hand the tables back to Tablestore')
    .option('--quiet <seconds>', "how long Tablestore's streams must stay empty (default: 5)", parseSeconds)
    .option('--force', 'go ahead even where changes may be left behind')
    .examples('cutover', 'cutover --back')
    .load(async () => (await actions()).cutover)
}
