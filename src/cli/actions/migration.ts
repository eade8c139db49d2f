import { fail, hasCode } from '../../model/errors.js'
import { fileError } from '../../transfer/files/lines.js'
import { replaceFile } from '../../transfer/files/replace-file.js'
import { copyTables } from '../../transfer/live/copy.js'
import { cutOver } from '../../transfer/live/cutover.js'
import { type FollowProgress, followTables } from '../../transfer/live/follow.js'
import type { MigrationOptions } from '../../transfer/live/options.js'
import { planCopy } from '../../transfer/live/plan.js'
import { verifyTables } from '../../transfer/live/verify.js'
import type { Cli } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'
import { count, showDuration, showKey } from '../format.js'
import { describeCopied, describePlan, describeVerified } from './migration-reports.js'

interface Flags {
  readonly table?: string[]
  readonly concurrency?: number
  readonly rate?: number
  readonly patience?: number
  readonly dryRun?: boolean
  readonly definitions?: string
  readonly once?: boolean
  readonly back?: boolean
  readonly force?: boolean
  readonly quiet?: number
  readonly settle?: number
  readonly limit?: number
}

const VARIABLES = {
  endpoint: 'TABLESTORE_ENDPOINT',
  instance: 'TABLESTORE_INSTANCE_NAME',
  accessKeyId: 'TABLESTORE_ACCESS_KEY_ID',
  accessKeySecret: 'TABLESTORE_ACCESS_KEY_SECRET',
} as const
const STATUS_EVERY_MS = 10_000

export async function copy(cli: Cli, flags: Flags): Promise<ExitCode> {
  const options = { ...optionsOf(cli, flags), once: flags.once }
  const store = await cli.store()
  if (flags.dryRun) {
    const plan = await planCopy(store, options)
    await cli.print(plan, plan.tables.map(describePlan).join('\n\n'))
    await writeDefinitions(cli, flags.definitions, plan.definitions)
    return plan.ok ? EXIT.ok : EXIT.findings
  }
  const result = await cli.progress('Copying', (report) =>
    copyTables(store, {
      ...options,
      onProgress: ({ table, rows, done, total }) => report(done, total, `${table}: ${count(rows, 'row')}`),
    }),
  )
  await cli.print(result, result.tables.map(describeCopied).join('\n'))
  await writeDefinitions(cli, flags.definitions, result.definitions)
  if (!flags.once && !cli.json) cli.note("Next, run 'cellstore follow' while the Stream still holds the changes.")
  return result.ok ? EXIT.ok : EXIT.findings
}

export async function follow(cli: Cli, flags: Flags): Promise<ExitCode> {
  const options = { ...optionsOf(cli, flags), back: flags.back }
  const shown = new Map<string, { at: number; caughtUp: boolean }>()
  let refused = false
  const onProgress = (progress: FollowProgress): void => {
    const { table, changes, lagMs } = progress
    // Under steady writes a stream has no end to reach.
    const caughtUp = progress.caughtUp || lagMs < 1000
    const last = shown.get(table)
    refused ||= progress.refused > 0
    // The first time that a table catches up is shown at once.
    if (last && Date.now() - last.at < STATUS_EVERY_MS && (last.caughtUp || !caughtUp)) return
    shown.set(table, { at: Date.now(), caughtUp: caughtUp || !!last?.caughtUp })
    const lag = `${caughtUp ? 'caught up, ' : ''}${showDuration(lagMs)} behind`
    const lost = progress.refused > 0 ? `, ${progress.refused} refused` : ''
    // Following matters more than a reader that has gone.
    cli.print(progress, `${table}: ${lag}, ${count(changes, 'change')} applied${lost}`).catch(() => {})
  }
  try {
    await followTables(await cli.store(), { ...options, onProgress })
    cli.note('The tables have been cut over.')
  } catch (error) {
    if (!hasCode(error, 'ABORTED')) throw error
  }
  return refused ? EXIT.findings : EXIT.ok
}

export async function verify(cli: Cli, flags: Flags): Promise<ExitCode> {
  const options = { ...optionsOf(cli, flags), settleMs: toMs(flags.settle), limit: flags.limit }
  const store = await cli.store()
  const result = await cli.progress('Verifying', (report) =>
    verifyTables(store, {
      ...options,
      onProgress: ({ table, rows, done, total }) => report(done, total, `${table}: ${count(rows, 'row')}`),
    }),
  )
  await cli.print(result, () => result.tables.map(describeVerified).join('\n'))
  return result.ok ? EXIT.ok : EXIT.findings
}

export async function cutover(cli: Cli, flags: Flags): Promise<void> {
  const { back, force } = flags
  const options = { ...optionsOf(cli, flags), back, force, quietMs: toMs(flags.quiet) }
  const result = await cutOver(await cli.store(), options)
  const outcome = back
    ? 'Handed back to Tablestore: TABLES. Write there from now on.'
    : "Cut over: TABLES. Write here from now on, and run 'cellstore follow --back' to keep the way back open."
  const { tables } = result
  await cli.print(
    result,
    tables.length > 0 ? outcome.replace('TABLES', tables.join(', ')) : 'No table had to change sides.',
  )
}

function optionsOf(cli: Cli, { table, concurrency, rate, patience }: Flags): MigrationOptions {
  const { env } = cli.terminal
  const read = (name: string): string | undefined => env[name]?.trim() || undefined
  const unset = Object.values(VARIABLES).filter((name) => !read(name))
  if (unset.length > 0) fail('INVALID_CONFIG', `To reach Tablestore, set ${unset.join(', ')}.`)
  const settings = Object.entries(VARIABLES).map(([setting, name]) => [setting, read(name)])
  return {
    tablestore: { ...Object.fromEntries(settings), securityToken: read('TABLESTORE_SECURITY_TOKEN') },
    tables: table,
    concurrency,
    rowsPerSecond: rate,
    patienceMs: toMs(patience),
    signal: cli.call.signal,
    onWarning: (message) => cli.note(`warning: ${message}`),
    onRefused: ({ table, key, message }) => cli.note(`refused: ${table} ${showKey(Object.values(key))}: ${message}`),
  }
}

async function writeDefinitions(cli: Cli, path: string | undefined, source: string): Promise<void> {
  if (path === undefined) return
  await replaceFile(path, (file) => file.appendFile(source)).catch((error) => {
    throw fileError(error, 'write', path)
  })
  if (!cli.json) cli.note(`The definitions are in ${path}.`)
}

function toMs(seconds: number | undefined): number | undefined {
  return seconds === undefined ? undefined : seconds * 1000
}
