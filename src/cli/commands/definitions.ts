import type { CliCommand } from '../command.js'
import { yesOption } from '../flags.js'

const actions = () => import('../actions/definitions.js')
const FILE = 'a TypeScript or JavaScript module that exports tables from defineTable'

export function definitionCommands(program: CliCommand): void {
  program
    .command('plan')
    .summary('show what apply would change')
    .description('Compares a file of definitions with the store, and changes no table.')
    .argument('<file>', FILE)
    .option('--check', 'exit with 4 if there is anything to apply')
    .examples('plan src/tables.ts', 'plan src/tables.ts --check')
    .load(async () => (await actions()).plan)

  program
    .command('apply')
    .summary('apply a file of definitions')
    .description(
      'Creates and changes tables and indexes. If that would make data unreadable, it shows how much and asks.',
    )
    .argument('<file>', FILE)
    .addOption(yesOption())
    .examples('apply src/tables.ts')
    .load(async () => (await actions()).apply)
}
