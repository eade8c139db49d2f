import { Command, Option, type ParseOptionsResult } from 'commander'
import { CellstoreError } from '../model/errors.js'
import { Cli, type SharedFlags } from './cli.js'
import { EXIT, type ExitCode, exitCodeOf } from './exit.js'
import { parseTimeout } from './flags.js'
import { toJson } from './format.js'
import type { Terminal } from './terminal.js'

/** What a command does. It fails by throwing a `CellstoreError`; an exit code that it does not return is 0. */
// biome-ignore lint/suspicious/noConfusingVoidType: most actions return nothing
export type Action<Flags> = (cli: Cli, flags: Flags, ...operands: string[]) => Promise<ExitCode | void>

/** One run of the program. */
export interface Invocation {
  readonly terminal: Terminal
  exitCode: number
}

/** A commander command whose action gets a {@link Cli}, and whose failures become messages and exit codes. */
export class CliCommand extends Command {
  readonly #invocation: Invocation

  constructor(invocation: Invocation, name?: string) {
    super(name)
    this.#invocation = invocation
  }

  override createCommand(name?: string): CliCommand {
    return new CliCommand(this.#invocation, name)
  }

  /** Takes a flag with underscores too, as the Tablestore CLI spells them, and its older `-p` for `--pk`. */
  override parseOptions(args: string[]): ParseOptionsResult {
    const declared = new Map(this.options.flatMap(({ long }) => (long ? [[long.replaceAll('_', '-'), long]] : [])))
    const respell = (flag: string): string => declared.get(flag === '-p' ? '--pk' : flag.replaceAll('_', '-')) ?? flag
    return super.parseOptions(args.map((arg) => arg.replace(/^(-p|--[\w-]+)(?==|$)/, respell)))
  }

  /** Adds command lines to the end of `--help`. */
  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  cellstore ${line}`).join('\n')}`)
  }

  withSharedFlags(): this {
    return this.option('--json', 'print JSON, for scripts').addOption(
      new Option('--timeout <seconds>', 'the time limit of each call to the store').argParser(parseTimeout),
    )
  }

  /** As {@link run}, for an action that is imported only when its command is the one that runs. */
  load<Flags>(load: () => Promise<Action<Flags>>): this {
    return this.run<Flags>(async (...args) => (await load())(...args))
  }

  /** Sets the action. Call it last. */
  run<Flags>(action: Action<Flags>): this {
    // The last of two would win, and silently drop a table, a file, a guard, a filter or some cells.
    for (const option of this.options.filter(
      ({ required, variadic, parseArg }) => required && !variadic && !parseArg,
    )) {
      const all = option.flags.endsWith('<json>') ? ', with everything in it' : ''
      let given = 0
      this.on(`option:${option.name()}`, () => {
        if (++given > 1) this.error(`error: give ${option.long} once${all}`)
      })
    }
    return this.withSharedFlags().action(async () => {
      const flags = this.optsWithGlobals()
      const cli = new Cli(this.#invocation.terminal, flags as SharedFlags)
      try {
        this.#invocation.exitCode = (await action(cli, flags as Flags, ...this.processedArgs)) ?? EXIT.ok
      } catch (error) {
        this.#invocation.exitCode = report(cli, error)
      } finally {
        await cli.close()
      }
    })
  }
}

/** For messages whose remedy is spelt in the library's terms. */
function hintFor({ code, details }: CellstoreError): string | undefined {
  if (code === 'TIMEOUT') return 'For this command, --timeout sets the limit.'
  if (code === 'INDEX_TTL_NEEDS_WHOLE_ROWS')
    return 'cellstore alter sets those, with --allow-update false or --update-full-row true.'
  if (code === 'INDEX_TTL_EXCEEDS_TABLE')
    return "cellstore index alter --ttl sets an index's TTL, and alter --ttl a table's."
  if (code === 'TABLE_NOT_FOUND') return 'cellstore list shows the tables. create and apply make them.'
  return code === 'INVALID_CONFIG' && details.sqlState ? 'For this command, set CELLSTORE_PREPARE=false.' : undefined
}

function report(cli: Cli, error: unknown): ExitCode {
  if (error instanceof CellstoreError) {
    const { code, message, details, retryable } = error
    cli.note(cli.json ? toJson({ error: { code, message, details, retryable } }) : `error: ${message} (${code})`)
    const hint = hintFor(error)
    if (hint && !cli.json) cli.note(hint)
  } else {
    cli.note(`cellstore failed unexpectedly. Please report this:\n${(error as Error)?.stack ?? error}`)
  }
  return exitCodeOf(error)
}
