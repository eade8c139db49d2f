import { html } from 'hono/html'
import { CellstoreError } from '../../model/errors.js'
import type { JobName, JobReport, JobStatus } from '../../store/jobs.js'
import { countText } from '../view/format.js'
import { changeForm } from '../view/forms.js'
import { badge, errorNotice, figures, grid, muted, notice, when } from '../view/parts.js'
import { type Answer, attempt, type Html, type Page, type TableVisit, tableLink } from '../visit.js'
import { ageChart } from './age-chart.js'

const RUN_TIMEOUT_MS = 20_000
const RUNS_SHOWN = 5
/** The table TTL job runs every minute, if any process runs jobs. */
const OVERDUE_MS = 5 * 60_000
const JOBS: Record<JobName, { readonly title: string; readonly purpose: string }> = {
  'table-ttl': {
    title: 'Table TTL job',
    purpose: 'Deletes expired and surplus versions, which nobody can read, from every table.',
  },
  'index-ttl': {
    title: 'Index TTL job',
    purpose: 'Once a day, takes old rows out of every search index. They stay in their tables.',
  },
}

export async function showRetention(visit: TableVisit): Promise<Page> {
  const [chart, jobs] = await Promise.all([
    attempt(() => ageChart(visit)),
    visit.store.describeJobs({ signal: visit.signal }),
  ])
  const body = html`${chart instanceof CellstoreError ? errorNotice(chart) : chart}
    <div class="pair">${jobs.map((job) => jobCard(visit, job))}</div>`
  return { title: 'Retention', body }
}

export async function runJob({ store, table, params, signal }: TableVisit): Promise<Answer> {
  const { done } = await store.runJob(params.get('job') as JobName, { timeoutMs: RUN_TIMEOUT_MS, signal })
  return { redirect: tableLink(table, 'retention', { done: done ? 'ran' : 'unfinished' }) }
}

function jobCard(visit: TableVisit, { job, lastRun, nextRunAt, history }: JobStatus): Html {
  const { now, table } = visit
  const { title, purpose } = JOBS[job]
  const runs = history.slice(0, RUNS_SHOWN).map((run) => {
    const how = run.errors.length > 0 ? badge('failed', 'bad') : run.trigger === 'manual' && muted('by hand')
    return [html`${when(run.startedAt, now)} ${how}`, ...removedCells(run, table.name)]
  })
  const headings = [
    'Removed from this table',
    { numeric: 'Rows' },
    ...(job === 'table-ttl' ? [{ numeric: 'Cell versions' }] : []),
  ]
  const list = grid(`Runs of the ${title}`, headings, runs)
  const next = nextRunAt === undefined ? muted('not planned') : nextRunAt > now ? when(nextRunAt, now) : 'due now'
  const overdue = job === 'table-ttl' && (nextRunAt ?? table.createdAt) < now - OVERDUE_MS
  return html`<section class="card" aria-label="${title}">
    <div class="line">
      <h2 class="grow">${title}</h2>
      ${changeForm(visit, html`<button name="job" value="${job}">Run now</button>`)}
    </div>
    <p class="hint">${purpose}</p>
    ${figures({ 'Last run': lastRun ? when(lastRun.startedAt, now) : muted('never'), 'Next run': next })}
    ${overdue && notice('warn', 'No process seems to be running the jobs. They need one that is connected with jobs on.')}
    ${lastRun?.errors.slice(0, 1).map(errorNotice)}
    ${runs.length > 0 ? list : muted('No run has removed anything yet.')}
  </section>`
}

function removedCells(run: JobReport, table: string): Html[] {
  const share = <Part extends { table: string }>(parts: readonly Part[], count: (part: Part) => number): Html => {
    const sum = (some: readonly Part[]): string => countText(some.reduce((total, part) => total + count(part), 0))
    const [here, everywhere] = [sum(parts.filter((part) => part.table === table)), sum(parts)]
    return html`${here} ${here !== everywhere && muted(`of ${everywhere} in all`)}`
  }
  if (run.job === 'index-ttl') return [share(run.indexes, ({ rows }) => rows)]
  return [
    share(run.tables, ({ rows }) => rows),
    share(run.tables, (part) => part.expiredVersions + part.surplusVersions),
  ]
}
