import { VIOLATIONS, type Violation } from './check/violation.js'
import type { Operation } from './history.js'
import type { SoakResult } from './soak.js'

const SHOWN_VIOLATIONS = 10

export function printTable(heading: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  const line = (cells: readonly (string | number)[]): string =>
    `| ${cells.map((cell) => cell.toLocaleString('en-US')).join(' | ')} |`
  console.log(['', line(heading), line(heading.map(() => '---')), ...rows.map(line)].join('\n'))
}

export function tally(names: readonly string[]): [string, number][] {
  const counts = new Map<string, number>()
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1)
  return [...counts].sort((x, y) => y[1] - x[1])
}

export function printResult({ history, injected, recoveryMs, violations }: SoakResult): void {
  const calls = history.filter(({ id }) => !id.startsWith('audit'))
  const done = calls.filter(({ outcome }) => outcome === 'ok')
  const removed = (table: string): number =>
    done.reduce((sum, job) => sum + (job.kind === 'job' && job.table === table ? (job.n as number) : 0), 0)
  const [first, last] = [calls[0], calls.at(-1)] as [Operation, Operation]
  const recoveries = recoveryMs.map((ms) => Math.round(ms / 100) / 10).sort((x, y) => x - y)

  printTable(['Fault', 'Injected'], [...tally(injected), ['all', injected.length]])
  printTable(['Outcome', 'Calls'], [...tally(calls.map(({ outcome }) => outcome)), ['all', calls.length]])
  printTable(['Succeeded', 'Calls'], tally(done.map(({ kind, via }) => (via ? `${kind} (${via})` : kind))))
  printTable(
    ['Figure', 'Value'],
    [
      ['Seconds', Math.round((last.start - first.start) / 1e6)],
      ['Days on the clock', Math.round((last.clockStart - first.clockStart) / 86_400)],
      ['Rows read at the end', history.length - calls.length],
      ['Versions swept by runJob', removed('aging')],
      ['Rows trimmed from an index by runJob', removed('whole')],
      ['Seconds to recover, median and longest', `${recoveries[recoveries.length >> 1]}, ${recoveries.at(-1)}`],
      ['Violations', violations.length],
    ],
  )
  printViolations(violations)
}

function printViolations(violations: readonly Violation[]): void {
  for (const [kind, count] of tally(violations.map(({ kind }) => kind))) {
    console.log(`\n${count} times, ${VIOLATIONS[kind as Violation['kind']]}:`)
    for (const { detail } of violations.filter((other) => other.kind === kind).slice(0, SHOWN_VIOLATIONS))
      console.log(`  ${detail}`)
  }
}
