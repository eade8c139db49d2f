import { CommanderError } from 'commander'
import { CliCommand, type Invocation } from './command.js'
import { definitionCommands } from './commands/definitions.js'
import { fileCommands } from './commands/files.js'
import { indexCommands } from './commands/indexes.js'
import { migrationCommands } from './commands/migration.js'
import { rowCommands } from './commands/rows.js'
import { serviceCommands } from './commands/services.js'
import { tableCommands } from './commands/tables.js'
import { upkeepCommands } from './commands/upkeep.js'
import { EXIT } from './exit.js'
import { printable } from './format.js'
import type { Terminal } from './terminal.js'
import { packageVersion } from './version.js'

/** In the order of `--help`. A group's file loads for every command, so it imports what is heavy only in its actions. */
const GROUPS: Readonly<Record<string, (program: CliCommand) => void>> = {
  'Tables:': tableCommands,
  'Rows:': rowCommands,
  'Indexes:': indexCommands,
  'Definitions:': definitionCommands,
  'Upkeep:': upkeepCommands,
  'Files:': fileCommands,
  'Leaving Tablestore:': migrationCommands,
  'Services:': serviceCommands,
}

const ENVIRONMENT = `
Environment:
  DATABASE_URL        Postgres. Without it, an embedded store in ./.cellstore
  ELASTICSEARCH_URL   Elasticsearch or OpenSearch, for search indexes
  CELLSTORE_SCHEMA    the store's Postgres schema (default: cellstore)

Run cellstore COMMAND --help for a command's flags and examples.`

export function createProgram(invocation: Invocation): CliCommand {
  const { stdout, stderr } = invocation.terminal
  const program = new CliCommand(invocation, 'cellstore')
    .description("Tablestore's data model on Postgres: versioned cells, TTL and a search mirror.")
    // After a command, --version is the table's number of versions.
    .enablePositionalOptions()
    .version(packageVersion(), '-V, --version', "print cellstore's version")
    .withSharedFlags()
    .exitOverride()
    .configureOutput({ writeOut: (text) => stdout.write(text), writeErr: (text) => stderr.write(printable(text)) })
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .showHelpAfterError('Add --help to see the flags and examples.')
    .addHelpText('after', ENVIRONMENT)
  for (const [heading, addCommands] of Object.entries(GROUPS)) addCommands(program.commandsGroup(heading))
  return program
}

/** Runs one command line, and gives its exit code. */
export async function run(args: readonly string[], terminal: Terminal): Promise<number> {
  const invocation: Invocation = { terminal, exitCode: EXIT.ok }
  try {
    await createProgram(invocation).parseAsync(args, { from: 'user' })
    return invocation.exitCode
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage
    throw error
  }
}
