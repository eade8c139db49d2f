import { setTimeout as sleep } from 'node:timers/promises'
import type { Cli } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'
import { columns, count, showKey, showNumber } from '../format.js'

export interface IndexFlags {
  readonly table: string
  readonly name: string
}

const POLL_MS = 500

export function verifyIndex(cli: Cli, flags: IndexFlags): Promise<ExitCode> {
  return compare(cli, flags, false)
}

export function repairIndex(cli: Cli, flags: IndexFlags): Promise<ExitCode> {
  return compare(cli, flags, true)
}

export async function rebuildIndex(cli: Cli, flags: IndexFlags & { wait: boolean }): Promise<void> {
  const { table, name, wait } = flags
  const store = await cli.store()
  await whileBuilding(cli, flags, () => store.rebuildSearchIndex(table, name, { ...cli.call, wait }))
  await cli.print(
    await store.describeSearchIndex(table, name, cli.call),
    wait ? `Rebuilt search index ${name}.` : `A worker or index drain will rebuild search index ${name}.`,
  )
}

export async function drainIndexes(cli: Cli): Promise<ExitCode> {
  const store = await cli.store()
  const report = await cli.progress('Draining', () => store.drainSearchIndexes(cli.longCall))
  const rest = report.done
    ? 'They are up to date.'
    : `The time ran out with ${count(report.backlog, 'change')} waiting.`
  await cli.print(report, `Wrote ${count(report.rows, 'row')} to the search indexes. ${rest}`)
  return report.done ? EXIT.ok : EXIT.tryAgain
}

export async function detachIndexes(cli: Cli): Promise<void> {
  const store = await cli.store()
  await cli.confirm(
    'This database will let go of its indexes in the search engine and build new ones. Searches on it wait until then.',
  )
  const detached = await store.detachSearchIndexes(cli.call)
  const names = detached.map((name) => `\n  ${name}`).join('')
  await cli.print(
    { detached },
    `Let go of ${count(detached.length, 'index', 'indexes')}, which stay in the engine untouched.${names}\nA worker or index drain will build this database's own.`,
  )
}

/** Runs `work` under a bar that follows the index's build, whichever process does that. */
export async function whileBuilding<T>(cli: Cli, { table, name }: IndexFlags, work: () => Promise<T>): Promise<T> {
  const store = await cli.store()
  return cli.progress(`Building ${name}`, async (report) => {
    const done = new AbortController()
    const follow = async (): Promise<never> => {
      for (;;) {
        await sleep(POLL_MS, undefined, { signal: done.signal })
        const { progress } = await store.describeSearchIndex(table, name, { signal: done.signal })
        if (progress) report(progress.rows, progress.totalRows)
      }
    }
    // Whatever ends the bar, the work reports its own failure.
    follow().catch(() => {})
    return work().finally(() => done.abort())
  })
}

async function compare(cli: Cli, { table, name }: IndexFlags, repair: boolean): Promise<ExitCode> {
  const store = await cli.store()
  const report = await cli.progress(`Comparing ${name}`, () =>
    store.verifySearchIndex(table, name, { ...cli.call, repair }),
  )
  const { rows, missing, extra, different, repaired, examples } = report
  const left = missing + extra + different - repaired
  await cli.print(report, () => {
    if (left + repaired === 0) return `Search index ${name} matches its table: ${count(rows, 'row')}.`
    return [
      `Search index ${name} differs from the ${count(rows, 'row')} of its table: ${showNumber(missing)} missing, ${showNumber(extra)} extra, ${showNumber(different)} different.`,
      columns([['DIFFERENCE', 'KEY'], ...examples.map(({ kind, key }) => [kind, showKey(Object.values(key))])]),
      repair ? `Repaired ${count(repaired, 'row')}.` : `To mend it, run: cellstore index repair -t ${table} -n ${name}`,
    ].join('\n')
  })
  return left > 0 ? EXIT.findings : EXIT.ok
}
