import { html } from 'hono/html'
import { CellstoreError } from '../../model/errors.js'
import type { JobName, JobReport, JobStatus } from '../../store/jobs.js'
import { plural } from '../view/format.js'
import { changeForm } from '../view/forms.js'
import { errorNotice, figures, grid, muted, notice, when } from '../view/parts.js'
import { type Answer, attempt, type Html, type Page, type TableVisit, tableLink } from '../visit.js'
import { ageChart } from './age-chart.js'

const RUN_TIMEOUT_MS = 20_000
const RUNS_SHOWN = 5
/** Both jobs look for work every minute. */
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
  const runs = history
    .slice(0, RUNS_SHOWN)
    .map((run) => [
      html`${when(run.startedAt, now)} ${run.trigger === 'manual' && muted('by hand')}`,
      removedText(run, table.name),
      removedText(run),
    ])
  const next = nextRunAt === undefined ? muted('not planned') : nextRunAt > now ? when(nextRunAt, now) : 'due now'
  const overdue = nextRunAt !== undefined && nextRunAt < now - OVERDUE_MS && job === 'table-ttl'
  return html`<section class="card" aria-label="${title}">
    <div class="line">
      <h2 class="grow">${title}</h2>
      ${changeForm(visit, html`<button name="job" value="${job}">Run now</button>`)}
    </div>
    <p class="hint">${purpose}</p>
    ${figures({ 'Last run': lastRun ? when(lastRun.startedAt, now) : muted('never'), 'Next run': next })}
    ${overdue && notice('warn', 'No process seems to be running the jobs. They need one that is connected with jobs on.')}
    ${lastRun?.errors.slice(0, 1).map(errorNotice)}
    ${runs.length > 0 ? grid(`Runs of the ${title}`, ['Run', 'Removed here', 'In all tables'], runs) : muted('No run has removed anything yet.')}
  </section>`
}

/** What a run removed from `table`, or from all. */
function removedText(run: JobReport, table?: string): Html | string {
  const parts = (run.job === 'table-ttl' ? run.tables : run.indexes).filter(
    (part) => (table ?? part.table) === part.table,
  )
  let [rows, versions] = [0, 0]
  for (const part of parts) {
    rows += part.rows
    if ('expiredVersions' in part) versions += part.expiredVersions + part.surplusVersions
  }
  const texts = [rows > 0 && plural(rows, 'row'), versions > 0 && plural(versions, 'version')]
  return texts.filter(Boolean).join(', ') || muted(run.errors.length > 0 ? 'failed' : 'nothing')
}
