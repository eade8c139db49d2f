import { INDEX_TTL, type IndexTtlRemoved, runIndexTtl } from '../../jobs/index-ttl.js'
import type { Outcome, Run } from '../../jobs/job.js'
import { installScript, Scheduler } from '../../jobs/scheduler.js'
import { runTableTtl, TABLE_TTL, type TableTtlRemoved } from '../../jobs/table-ttl.js'
import { runCall } from '../engine/call.js'
import type { Engine } from '../engine/engine.js'
import { indexTrims, nextTrimAt } from '../engine/maintenance/index-trim.js'
import { sweepIfDue } from '../engine/maintenance/table-ttl.js'
import { toRecordedError } from '../engine/mirror/context.js'
import { boundOutbox } from '../engine/mirror/reconcile.js'
import type { RecordedError } from '../engine/mirror/status.js'
import { trimStreams } from '../engine/stream/upkeep.js'
import { observeJob } from '../engine/telemetry/background.js'
import { abortedError, type CallOptions, checkCallOptions, MAX_TIMEOUT_MS } from '../model/call.js'
import { fail, hasCode } from '../model/errors.js'
import type { Database } from '../postgres/database.js'
import { translateError } from '../postgres/errors.js'
import { createJobsSchema, hasJobsSchema, jobsSchemaName, readRuns, recordRun } from '../postgres/mirror/jobs.js'

interface RemovedBy {
  'table-ttl': TableTtlRemoved
  'index-ttl': IndexTtlRemoved
}

export type JobName = keyof RemovedBy

/** What one run of a job removed. Times are milliseconds. */
export type JobReport<Name extends JobName = JobName> = {
  [Job in Name]: Readonly<RemovedBy[Job]> & {
    readonly job: Job
    readonly trigger: Run['trigger']
    readonly startedAt: number
    readonly durationMs: number
    /** False if it failed, or stopped with work left for the next run. */
    readonly done: boolean
    readonly errors: readonly RecordedError[]
  }
}[Name]

/** A job's past and next runs, in any process. */
export interface JobStatus<Name extends JobName = JobName> {
  readonly job: Name
  readonly lastRun: JobReport<Name> | undefined
  /** When it is next due; `undefined` before there is anything to go by. A time well past means that no process runs it. */
  readonly nextRunAt: number | undefined
  /** Up to 100 recent runs that removed something or failed, newest first. */
  readonly history: readonly JobReport<Name>[]
}

/** An outage makes pg-boss report every few seconds, and once a minute says as much. */
const WARNING_INTERVAL_MS = 60_000

/** Creates pg-boss's schema if it is missing, or with `apply` false only checks that it is there. */
export async function prepareJobs(database: Database, apply: boolean): Promise<void> {
  if (await hasJobsSchema(database)) return
  const name = jobsSchemaName(database)
  if (apply) return createJobsSchema(database, await installScript(name))
  fail(
    'MIGRATION_REQUIRED',
    `Schema "${name}" is missing. Run \`cellstore migrate\`, or connect once without migrate: false.`,
  )
}

/** Runs the jobs from their schedule until it is stopped. A process without a search engine claims no index work. */
export function startJobs(engine: Engine, migrate: boolean): Scheduler {
  const { database, logger, mirror } = engine
  let warnedAt = 0
  return new Scheduler({
    schema: jobsSchemaName(database),
    migrate,
    jobs: (mirror.configured ? [TABLE_TTL, INDEX_TTL] : [TABLE_TTL]).map((schedule) => ({
      schedule,
      run: (run) => perform(engine, schedule.name, run),
    })),
    prepare: () => prepareJobs(database, migrate),
    executeSql: (text, values) =>
      database.executeSql(text, values).catch((error) => Promise.reject(translateError(error, false))),
    onError(error) {
      if (Date.now() - warnedAt < WARNING_INTERVAL_MS) return
      warnedAt = Date.now()
      const { code, message } = error as { code?: string; message: string }
      logger.warn({ code }, `The job scheduler will keep trying. ${message}`)
    },
  })
}

/** Runs a job to its end, or until its time is up. A failure is recorded, and then thrown. */
export async function runJobNow<Name extends JobName>(
  engine: Engine,
  job: Name,
  options: CallOptions,
): Promise<JobReport<Name>> {
  if (job !== TABLE_TTL.name && job !== INDEX_TTL.name)
    fail('INVALID_ARGUMENT', `The job must be '${TABLE_TTL.name}' or '${INDEX_TTL.name}'.`)
  checkCallOptions(options)
  const { signal = new AbortController().signal, timeoutMs = MAX_TIMEOUT_MS } = options
  const deadline = Date.now() + timeoutMs
  // Rows that are still on their way to an index would be removed uncounted. The run reports a broken engine itself.
  if (job === INDEX_TTL.name) {
    await runCall({ signal }, Math.ceil(timeoutMs / 2), (call) => engine.mirror.drainAll(call)).catch((error) => {
      if (!hasCode(error, 'TIMEOUT', 'SEARCH_UNAVAILABLE', 'SEARCH_FAILED')) throw error
    })
  }
  const { report, failures } = await perform(engine, job, { trigger: 'manual', signal, deadline })
  if (failures.length > 0) throw failures[0]
  if (signal.aborted && !report.done) throw abortedError(signal)
  return report as unknown as JobReport<Name>
}

export async function readJobStatus<Name extends JobName>(engine: Engine, job: Name): Promise<JobStatus<Name>> {
  const runs = await readRuns(engine.database, job)
  const lastRun = runs[0]?.report as JobReport<Name> | undefined
  const nextRunAt =
    job === INDEX_TTL.name
      ? await nextTrimAt(engine)
      : lastRun && lastRun.startedAt + TABLE_TTL.againAfterSeconds * 1000
  return {
    job,
    lastRun,
    nextRunAt,
    history: runs.flatMap(({ idle, report }) => (idle ? [] : [report as JobReport<Name>])),
  }
}

/** Runs a job once, and records what it did. */
async function perform(engine: Engine, job: JobName, run: Run): Promise<Outcome<unknown> & { report: JobReport }> {
  const { catalog, database, logger } = engine
  const [begun, startedAt] = [Date.now(), await catalog.now()]
  const outcome = await observeJob(
    job,
    run.trigger,
    async (): Promise<Outcome<RemovedBy[JobName]>> =>
      job === INDEX_TTL.name
        ? await runIndexTtl({ trims: (all) => indexTrims(engine.mirror.feeder.context, all) }, run)
        : await runTableTtl(
            {
              tableNames: async () => (await catalog.list()).map(({ name }) => name),
              sweep: (table) => sweepIfDue(engine, table),
              trimStreams: (signal) => trimStreams(engine, signal),
              boundOutbox: () => boundOutbox(engine),
            },
            run,
          ),
  )
  const { removed, failures } = outcome
  const errors = failures
    .filter((error) => !hasCode(error, 'STORE_CLOSED'))
    .map((error) => toRecordedError(error, startedAt))
  const done = outcome.done && failures.length === 0
  const report = {
    job,
    trigger: run.trigger,
    startedAt,
    durationMs: Date.now() - begun,
    done,
    ...removed,
    errors,
  } as JobReport
  const removedAny = Object.values(removed).some((count) => typeof count === 'number' && count > 0)
  const wasDue = report.job === TABLE_TTL.name || report.indexes.length > 0 || run.trigger === 'manual'
  if (wasDue) await recordRun(database, job, report, !removedAny && errors.length === 0)
  if (removedAny) logger.info({ ...report }, `Job ${job} removed data.`)
  if (errors[0] && run.trigger === 'schedule')
    logger.warn({ job, code: errors[0].code }, `Job ${job} failed in part, and will run again. ${errors[0].message}`)
  return { ...outcome, report }
}
