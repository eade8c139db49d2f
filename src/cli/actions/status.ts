import pLimit from 'p-limit'
import type { Cli } from '../cli.js'
import { columns, showBytes, showDuration, showNumber, showSeconds } from '../format.js'
import { showBacklog, showPhase } from './index-reports.js'
import { showRemoved } from './jobs.js'

export async function showStatus(cli: Cli): Promise<void> {
  const store = await cli.store()
  const { call } = cli
  const listed = await store.listTables(call)
  const [tables, searchIndexes, jobs, now] = await cli.progress('Measuring', () =>
    Promise.all([
      inTurn(listed, ({ name }) => store.describeTable(name, { ...call, estimate: true })),
      inTurn(
        listed.flatMap((table) => table.searchIndexes.map(({ name }) => [table.name, name] as const)),
        ([table, name]) => store.describeSearchIndex(table, name, call),
      ),
      store.describeJobs(call),
      store.engine.catalog.now(),
    ]),
  )
  const relative = (at: number): string => (at > now ? `in ${showDuration(at - now)}` : `${showDuration(now - at)} ago`)
  const sections = [
    [
      ['TABLE', 'ROWS', 'SIZE', 'OLDER VERSIONS', 'TTL', 'VERSIONS'],
      ...tables.map(({ name, rowCount, estimated, bytes, historyBytes, options }) => [
        name,
        `${estimated ? '~' : ''}${showNumber(rowCount)}`,
        showBytes(bytes),
        showBytes(historyBytes),
        showSeconds(options.timeToLive),
        showNumber(options.maxVersions),
      ]),
    ],
    [
      ['SEARCH INDEX', 'PHASE', 'BACKLOG', 'REJECTED', 'WORKER', 'LAST ERROR'],
      ...searchIndexes.map((index) => [
        `${index.table}.${index.name}`,
        showPhase(index),
        showBacklog(index),
        showNumber(index.rejectedRows),
        index.attended ? 'running' : 'none',
        index.lastError?.code ?? '',
      ]),
    ],
    [
      ['JOB', 'LAST RUN', 'DUE', 'REMOVED', 'ERROR'],
      ...jobs.map(({ job, lastRun, nextRunAt }) => [
        job,
        lastRun ? relative(lastRun.startedAt) : 'never',
        nextRunAt === undefined ? '' : relative(nextRunAt),
        lastRun ? showRemoved(lastRun) : '',
        lastRun?.errors[0]?.code ?? '',
      ]),
    ],
  ]
  await cli.print(
    { schema: store.engine.database.schemaName, tables, searchIndexes, jobs: jobs.map(({ history, ...job }) => job) },
    sections.flatMap((rows) => (rows.length > 1 ? columns(rows) : [])).join('\n\n'),
  )
}

/** A few at a time, so that each call has its full time however many there are. */
function inTurn<Item, T>(items: readonly Item[], describe: (item: Item) => Promise<T>): Promise<T[]> {
  return pLimit(4).map(items, describe)
}
