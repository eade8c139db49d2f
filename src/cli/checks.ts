import type { IndexHealth, ServerReport } from '../engine/health.js'
import type { SearchIndexCheck } from '../engine/mirror/soundness.js'
import type { JobStatus } from '../store/jobs.js'
import { count, showDuration } from './format.js'

/** What one check found. A `problem` loses data or serves it wrongly, or will; a `warning` is worth a look. */
export interface Finding {
  readonly check: 'postgres' | 'schema' | 'clock' | 'engine' | 'restore' | 'jobs' | 'index'
  readonly status: 'ok' | 'warning' | 'problem'
  readonly message: string
  /** What to do about it. */
  readonly advice?: string | undefined
}

/** Past this, a put is redone with Postgres's time. */
const SKEW_LIMIT_MS = 1000
const LONG_TRANSACTION_MS = 10 * 60_000
/** Several ticks of a job. */
const JOB_GRACE_MS = 3 * 60_000
const CRON_GRACE_MS = 25 * 3_600_000
const LAG_LIMIT_MS = 60_000
export const START_WORKER = 'Run cellstore worker, or connect one process of your application without jobs: false.'

export function checkServer(server: ServerReport, embedded: boolean): Finding[] {
  const { version, roundTripMs, isReplica, settingsOff, oldestTransactionMs, skewMs } = server
  if (embedded) return [{ check: 'postgres', status: 'ok', message: `The embedded store (Postgres ${version}) opens.` }]
  const found: Finding[] = [
    { check: 'postgres', status: 'ok', message: `Postgres ${version} answers in ${showDuration(roundTripMs)}.` },
  ]
  const add = (status: Finding['status'], message: string, advice: string): unknown =>
    found.push({ check: 'postgres', status, message, advice })
  if (isReplica) add('problem', 'This is a read replica, which takes no writes.', 'Point DATABASE_URL at the primary.')
  for (const name of settingsOff) {
    const effect = name === 'autovacuum' ? 'the space of old rows is never reused' : 'a crash can lose committed writes'
    add('warning', `${name} is off, so ${effect}.`, `Set ${name} = on.`)
  }
  if (oldestTransactionMs > LONG_TRANSACTION_MS) {
    const message = `A transaction has been open for ${showDuration(oldestTransactionMs)}. Until it ends, vacuum frees nothing newer.`
    add('warning', message, 'Find it in pg_stat_activity, and end it.')
  }
  if (Math.abs(skewMs) <= SKEW_LIMIT_MS)
    return [...found, { check: 'clock', status: 'ok', message: "This machine's clock agrees with Postgres's." }]
  return [
    ...found,
    {
      check: 'clock',
      status: 'warning',
      message: `This machine's clock is ${showDuration(Math.abs(skewMs))} ${skewMs > 0 ? 'ahead of' : 'behind'} Postgres's.`,
      advice: "Run NTP on both. Postgres's clock decides what expires, so if it is the wrong one, mend it first.",
    },
  ]
}

/** `since` is when the job first had something to do, or someone to run it. */
export function checkJob({ job, lastRun, nextRunAt }: JobStatus, since: number, now: number): Finding {
  const failure = lastRun?.errors[0]
  const last = lastRun ? `last ran ${showDuration(now - lastRun.startedAt)} ago` : 'has not run yet'
  const late = now - Math.max(nextRunAt ?? 0, since)
  if (late > JOB_GRACE_MS) {
    const advice = `${START_WORKER} Or run cellstore run ${job} from cron.`
    // Where cron runs it, the schedule is the operator's own.
    const byCron = lastRun?.trigger === 'manual' && !failure && late < CRON_GRACE_MS
    return {
      check: 'jobs',
      status: byCron ? 'warning' : 'problem',
      message: `Job ${job} is overdue: it ${last}.`,
      advice,
    }
  }
  if (!failure) return { check: 'jobs', status: 'ok', message: `Job ${job} ${last}.` }
  const advice = `Mend the cause, then try cellstore run ${job}.`
  return { check: 'jobs', status: 'problem', message: `Job ${job} failed: ${failure.message}`, advice }
}

export function checkIndex(health: IndexHealth): Finding[] {
  const { table, index, phase, backlog, oldestPendingMs, attended, lastError, rejectedRows } = health
  const name = `Search index ${table}.${index}`
  const waiting = `${count(backlog, 'change')} waiting, the oldest for ${showDuration(oldestPendingMs)}`
  const lagging = oldestPendingMs > LAG_LIMIT_MS
  const found: Finding[] = []
  const add = (status: Finding['status'], message: string, advice?: string): unknown =>
    found.push({ check: 'index', status, message: `${name} ${message}`, advice })
  if (lastError) {
    add(
      'problem',
      `cannot be fed: ${lastError.message}`,
      'Mend the cause. Changes wait in Postgres, and follow by themselves.',
    )
  } else if (!attended) {
    const state = phase !== 'ready' ? `is ${phase}` : backlog > 0 ? `has ${waiting}` : 'is up to date'
    const advice = `${START_WORKER} It needs ELASTICSEARCH_URL. Or run cellstore index drain from cron.`
    add(lagging || phase !== 'ready' ? 'problem' : 'warning', `${state}, and has no worker.`, advice)
  } else if (lagging) {
    add(
      'warning',
      `has ${waiting}.`,
      'Writes outrun the search engine. See whether this falls; if not, give the engine more room.',
    )
  } else {
    add('ok', phase === 'ready' ? 'is keeping up.' : `is ${phase}.`)
  }
  if (rejectedRows > 0)
    add(
      'warning',
      `misses ${count(rejectedRows, 'row')} that the engine refused.`,
      `See cellstore index rejected -t ${table} -n ${index}.`,
    )
  return found
}

const UNSOUND = {
  copied: [
    'belongs to another database: this one was restored from a dump, or made from a template.',
    "Start a worker or run cellstore index drain. It builds this database's own index, and leaves the other alone.",
  ],
  ahead: [
    'holds writes that this database does not: Postgres was restored to an earlier time, or this is a copy.',
    'Run cellstore index detach here, then cellstore index drain.',
  ],
  behind: ['has lost writes in the engine.', 'Start a worker or run cellstore index drain. It rebuilds the index.'],
  gone: ['is gone from the engine.', 'Start a worker or run cellstore index drain. It rebuilds the index.'],
} as const

export function checkRestore({ indexes, strays }: SearchIndexCheck): Finding[] {
  const found = indexes.flatMap(({ table, index, state }): Finding[] => {
    if (state === 'sound') return []
    const [what, advice] = UNSOUND[state]
    return [{ check: 'restore', status: 'problem', message: `Search index ${table}.${index} ${what}`, advice }]
  })
  if (found.length === 0 && indexes.length > 0)
    found.push({ check: 'restore', status: 'ok', message: "The engine's indexes match this database." })
  if (strays.length > 0) {
    const message = `The engine has indexes of this schema's name that this database does not know: ${strays.join(', ')}.`
    found.push({
      check: 'restore',
      status: 'warning',
      message,
      advice: 'Delete them in the engine, unless another database uses them.',
    })
  }
  return found
}
