import type { JobName, JobReport } from '../../store/jobs.js'
import type { Cli } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'
import { columns, count, showDuration, showNumber } from '../format.js'

export async function runJob(cli: Cli, _flags: unknown, job: string): Promise<ExitCode> {
  const store = await cli.store()
  const report = await cli.progress(`Running ${job}`, () => store.runJob(job as JobName, cli.call))
  await cli.print(report, () => {
    const rest = report.done ? '' : ' The time ran out with work left.'
    const summary = `Job ${job} removed ${showRemoved(report)} in ${showDuration(report.durationMs)}.${rest}`
    const [heading, rows] =
      report.job === 'table-ttl'
        ? [
            ['TABLE', 'ROWS', 'EXPIRED VERSIONS', 'SURPLUS VERSIONS'],
            report.tables.map((swept) => [
              swept.table,
              ...[swept.rows, swept.expiredVersions, swept.surplusVersions].map(showNumber),
            ]),
          ]
        : [['TABLE', 'INDEX', 'ROWS'], report.indexes.map(({ table, index, rows }) => [table, index, showNumber(rows)])]
    return rows.length > 0 ? `${columns([heading, ...rows])}\n${summary}` : summary
  })
  return report.done ? EXIT.ok : EXIT.tryAgain
}

export function showRemoved(report: JobReport): string {
  const amounts: Record<string, number> =
    report.job === 'table-ttl'
      ? {
          row: report.rows,
          'cell version': report.expiredVersions + report.surplusVersions,
          'stream change': report.streamChanges,
        }
      : { row: report.rows }
  const parts = Object.entries(amounts).flatMap(([noun, amount]) => (amount > 0 ? count(amount, noun) : []))
  return parts.join(', ') || 'nothing'
}
