import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import type PgBoss from 'pg-boss'
import { INDEX_TTL } from './index-ttl.js'
import type { Outcome, Run, Schedule } from './job.js'
import { TABLE_TTL } from './table-ttl.js'

/** A process that only makes a few calls and closes never loads pg-boss. */
const START_DELAY_MS = 1000
const RESTART_DELAY_MS = 5000
/** Far above any run's time, since pg-boss gives up on a job after it. */
const EXPIRE_SECONDS = 900
/** The queue through which pg-boss sends its own cron ticks. */
const CRON_QUEUE = '__pgboss__send-it'
/** The end of the statements with which pg-boss completes or fails a job. */
const SETTLES_JOB = /SELECT COUNT\(\*\) FROM results\s*$/

/** The data of a pg-boss job. */
interface Ticket {
  /** Whether it came from the cron schedule. */
  readonly tick?: boolean
}

export interface ScheduledJob {
  readonly schedule: Schedule
  run(run: Run): Promise<Outcome<unknown>>
}

export interface SchedulerOptions {
  /** pg-boss's own schema. */
  readonly schema: string
  /** Whether pg-boss may upgrade that schema. */
  readonly migrate: boolean
  /** The jobs that this process can run. It claims no others. */
  readonly jobs: readonly ScheduledJob[]
  /** Makes sure that the schema is there. */
  prepare(): Promise<void>
  executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>
  onError(error: unknown): void
}

/**
 * The SQL that fills pg-boss's empty schema, with every queue, for one transaction. Left to pg-boss, queues would be
 * made at each start, which takes DDL rights and deadlocks when several processes start at once.
 */
export async function installScript(schema: string): Promise<string> {
  const { default: Boss } = await import('pg-boss')
  const tables = Boss.getConstructionPlans(schema).replace(
    /^\s*(BEGIN|COMMIT|CREATE SCHEMA IF NOT EXISTS \w+\s*);/gm,
    '',
  )
  // A short queue holds one waiting job for each key, however long nobody works it.
  const queues = [TABLE_TTL, INDEX_TTL].map(
    ({ name }) => `select ${schema}.create_queue('${name}', '{"policy":"short"}')`,
  )
  return `${tables}; ${queues.join('; ')}; select ${schema}.create_queue('${CRON_QUEUE}', '{"policy":"standard"}')`
}

/** Runs jobs from pg-boss's schedule, in the background. Any number of processes may run one. */
export class Scheduler {
  readonly #options: SchedulerOptions
  readonly #stop = new AbortController()
  readonly #runs = new Set<Promise<unknown>>()
  readonly #statements = new Set<Promise<unknown>>()
  #polling = true
  readonly #started: Promise<PgBoss | undefined>

  constructor(options: SchedulerOptions) {
    this.#options = options
    this.#started = this.#keepStarting()
  }

  /** Ends each run after its slice in hand, and leaves no timer behind. */
  async stop(): Promise<void> {
    this.#stop.abort()
    const boss = await this.#started
    await Promise.allSettled(this.#runs)
    // pg-boss leaves a timer running if it is stopped during a statement, so it is first brought to rest.
    this.#polling = false
    for (await nextTurn(); this.#statements.size > 0; await nextTurn()) await Promise.allSettled(this.#statements)
    await boss?.stop({ graceful: false, close: false })
  }

  async #keepStarting(): Promise<PgBoss | undefined> {
    const { signal } = this.#stop
    for (let delayMs = START_DELAY_MS; ; delayMs = RESTART_DELAY_MS) {
      await sleep(delayMs, undefined, { signal }).catch(() => {})
      if (signal.aborted) return undefined
      try {
        return await this.#start()
      } catch (error) {
        this.#report(error)
      }
    }
  }

  async #start(): Promise<PgBoss> {
    const { schema, migrate, jobs, prepare } = this.#options
    await prepare()
    const { default: Boss } = await import('pg-boss')
    const boss = new Boss({
      db: { executeSql: (text, values) => track(this.#statements, this.#executeSql(text, values)) },
      schema,
      migrate,
      cronMonitorIntervalSeconds: 5,
      cronWorkerIntervalSeconds: 2,
      // The store keeps its own record of runs.
      archiveCompletedAfterSeconds: 600,
      deleteAfterHours: 1,
    })
    boss.on('error', (error) => this.#report(error))
    await boss.start()
    try {
      for (const job of jobs) {
        const { name, cron } = job.schedule
        await boss.schedule(name, cron, { tick: true }, sendOptions(job.schedule))
        await boss.work<Ticket>(name, ([sent]) => track(this.#runs, this.#work(boss, job, sent as PgBoss.Job<Ticket>)))
      }
      return boss
    } catch (error) {
      await boss.stop({ graceful: false, close: false })
      throw error
    }
  }

  async #work(boss: PgBoss, job: ScheduledJob, { id, data }: PgBoss.Job<Ticket>): Promise<void> {
    const { signal } = this.#stop
    const { name, againAfterSeconds, runSeconds } = job.schedule
    const options = sendOptions(job.schedule)
    // Failing it makes pg-boss retry it, in a process that stays.
    signal.throwIfAborted()
    // Under a key of its own, or the queue would drop it while that of a late tick is still waiting.
    if (data.tick && againAfterSeconds)
      await boss.send(name, {}, { ...options, singletonKey: `after ${id}`, startAfter: againAfterSeconds })
    const run: Run = { trigger: 'schedule', signal, deadline: Date.now() + runSeconds * 1000 }
    const { done, failures } = await job.run(run).catch((error) => {
      this.#report(error)
      throw error
    })
    if (!done) await boss.send(name, {}, { ...options, singletonKey: 'rest' })
    if (failures.length > 0) throw failures[0]
  }

  async #executeSql(text: string, values: unknown[]): Promise<{ rows: unknown[] }> {
    const settlesJob = SETTLES_JOB.test(text)
    if (!this.#polling && !settlesJob) return { rows: [] }
    try {
      return await this.#options.executeSql(text, values)
    } catch (error) {
      // pg-boss takes a fetch that fails for an empty queue, and would stall without a word.
      this.#report(error)
      // It does not await these, so their failure would end the process. The job expires instead.
      if (settlesJob) return { rows: [{ count: 0 }] }
      throw error
    }
  }

  #report(error: unknown): void {
    if (!this.#stop.signal.aborted) this.#options.onError(error)
  }
}

function track<T>(pending: Set<Promise<unknown>>, work: Promise<T>): Promise<T> {
  pending.add(work)
  return work.finally(() => pending.delete(work))
}

function sendOptions({ retryLimit, retryDelaySeconds }: Schedule): PgBoss.SendOptions {
  return { retryLimit, retryDelay: retryDelaySeconds, expireInSeconds: EXPIRE_SECONDS }
}
