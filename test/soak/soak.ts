import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import type { Store } from '../../src/index.js'
import { checkHistory } from './check/history.js'
import { compareIndex } from './check/indexes.js'
import type { Violation } from './check/violation.js'
import { SharedClock } from './clock.js'
import { type Cluster, type ClusterSettings, startCluster } from './cluster.js'
import { dealFaults, type Fault, type Scene } from './faults.js'
import { type Call, type Operation, Recorder, readHistory } from './history.js'
import { callLibrary } from './load/library.js'
import { Random } from './random.js'
import { isCitus, newSchema, removeStore, settle } from './servers.js'
import { INDEXES } from './tables.js'

export interface SoakSettings extends Omit<ClusterSettings, 'schema'> {
  readonly faults: number
  /** Which kinds of fault, by name. */
  readonly only: RegExp
  /** The least number of calls for the store to answer. */
  readonly operations: number
  /** After each, the faults stop and the indexes are compared. */
  readonly rounds: number
  readonly longestFaultMs: number
  /** How long recovery may take. */
  readonly patienceMs: number
  progress(text: string): void
}

export interface SoakResult {
  readonly history: readonly Operation[]
  /** The name of each fault that took effect. */
  readonly injected: readonly string[]
  /** For each round, from the end of its faults until every process worked and every index was equal. */
  readonly recoveryMs: readonly number[]
  readonly violations: readonly Violation[]
}

/** The clock keeps pace with the calls, so that a slow machine does as much in a day. It goes on through an outage. */
const TICK_MS = { least: 25, most: 500 }

/** Runs load and faults in rounds, and then checks all that was recorded. */
export async function soak(settings: SoakSettings): Promise<SoakResult> {
  const { folder, postgres, engine } = settings
  const schema = newSchema()
  const clock = new SharedClock(folder)
  // A table's SQL functions come from the code that creates it, which must be the code under test.
  const load = (file: string) => import(pathToFileURL(join(settings.tree, file)).href)
  const { connect }: typeof import('../../src/index.js') = await load('src/index.js')
  const { TABLES }: typeof import('./tables.js') = await load('test/soak/tables.js')
  // This store only watches: no fault is aimed at it, and it does no background work.
  const store = await connect({
    postgres: postgres.url,
    distribute: await isCitus(postgres.url),
    elasticsearch: engine.url,
    schema,
    clock: clock.now,
    jobs: false,
  })
  let cluster: Cluster | undefined
  try {
    await store.sync(TABLES)
    cluster = await startCluster({ ...settings, schema })
    const run = new Run(settings, cluster, store, clock)
    await run.rounds()
    await cluster.stop()
    const history = await audit(store, folder, clock)
    const { injected, recoveryMs, violations } = run
    return { history, injected, recoveryMs, violations: [...checkHistory(history), ...violations] }
  } finally {
    await cluster?.stop()
    await store.close()
    await removeStore(settings, schema)
  }
}

/** Reads every row that was ever written once more, so that no last write goes unchecked. Gives the whole history. */
async function audit(store: Store, folder: string, clock: SharedClock): Promise<Operation[]> {
  const history = await readHistory(folder)
  const reads = new Map<string, Call>()
  for (const { table, key } of history) {
    const kind = table === 'counters' ? 'count' : table === 'accounts' ? 'balance' : 'versions'
    reads.set(`${table} ${key}`, { kind, table, key })
  }
  const recorder = new Recorder(folder, 'audit', clock)
  const read = async (call: Call): Promise<void> => {
    const complaint = await settle(async () => {
      const operation = await recorder.record(call, (id) => callLibrary(store, call, id))
      history.push(operation)
      return operation.outcome === 'ok' ? undefined : operation.outcome
    })
    if (complaint) throw new Error(`The last read of ${call.table} ${call.key} failed with ${complaint}.`)
  }
  await Promise.all([...reads.values()].map(read))
  return history.sort((x, y) => x.start - y.start)
}

class Run {
  readonly injected: string[] = []
  readonly recoveryMs: number[] = []
  readonly violations: Violation[] = []
  readonly #random: Random
  /** The fault that each target is under. */
  readonly #busy = new Map<object, Promise<unknown>>()

  constructor(
    readonly settings: SoakSettings,
    readonly cluster: Cluster,
    readonly store: Store,
    readonly clock: SharedClock,
  ) {
    this.#random = new Random(settings.seed)
  }

  async rounds(): Promise<void> {
    const { faults, rounds, operations, only, progress } = this.settings
    const { workers, endpoints } = this.cluster.members
    const deck = dealFaults(faults, this.settings, only, this.#random)
    // A half-open connection stalls its process for ten seconds, so a run of one round has those last, and together.
    const goesLast = ({ name }: Fault): boolean => rounds === 1 && name.startsWith('half-open')
    deck.sort((x, y) => Number(goesLast(x)) - Number(goesLast(y)))
    await this.#expect('process', () => workers.find(({ child }) => child.state !== 'ready')?.child.name)
    for (let round = 1, dealt = 0; round <= rounds && this.violations.length === 0; round++) {
      const ticking = this.#startClock()
      try {
        for (const { child } of workers) child.command('run')
        for (; dealt < (faults * round) / rounds; dealt++) {
          // Some faults do not wait for their share of the calls, and so strike while the one before lasts.
          const fault = deck[dealt] as Fault
          if (this.#random.percent(70) && !goesLast(fault)) await this.#reach((operations * (dealt + 0.5)) / faults)
          await this.#begin(fault)
        }
        await Promise.all(this.#busy.values())
        await this.#reach((operations * round) / rounds)
      } finally {
        clearInterval(ticking)
      }
      await this.#recover()
      progress(`round ${round} of ${rounds}: ${this.injected.length} faults, ${this.#answered} calls answered`)
    }
    for (const { child } of [...workers, ...endpoints])
      for (const detail of child.crashes) this.violations.push({ kind: 'process', detail })
  }

  #startClock(): NodeJS.Timeout {
    let last = { at: Date.now(), answered: this.#answered }
    return setInterval(() => {
      if (this.#answered - last.answered < this.settings.callers / 2 && Date.now() - last.at < TICK_MS.most) return
      last = { at: Date.now(), answered: this.#answered }
      this.clock.tick()
    }, TICK_MS.least)
  }

  get #answered(): number {
    return this.cluster.members.workers.reduce((sum, { child }) => sum + child.answered, 0)
  }

  /** Waits for that many answered calls, for as long as the store answers any. */
  async #reach(calls: number): Promise<void> {
    for (
      let [last, movedAt] = [0, Date.now()];
      this.#answered < calls && this.violations.length === 0;
      await sleep(20)
    ) {
      if (this.#answered > last) [last, movedAt] = [this.#answered, Date.now()]
      if (Date.now() - movedAt > this.settings.patienceMs)
        this.violations.push({ kind: 'process', detail: 'The store answers no calls.' })
    }
  }

  async #begin(fault: Fault): Promise<void> {
    const random = this.#random
    const { workers, endpoints } = this.cluster.members
    const [worker, endpoint] = [random.pick(workers), random.pick(endpoints)]
    const { longestFaultMs, folder } = this.settings
    const scene: Scene = {
      ...{ cluster: this.cluster, worker, endpoint, anyone: random.percent(80) ? worker : endpoint },
      durationMs: random.percent(15) ? longestFaultMs : 100 + random.below(longestFaultMs / 4),
    }
    const target = fault.target(scene)
    await this.#busy.get(target)
    const note = (what: string): void =>
      appendFileSync(
        join(folder, 'faults.log'),
        `${new Date().toISOString()} ${process.hrtime.bigint() / 1000n} ${what}: ${fault.name} (${worker.child.name}, ${endpoint.child.name})\n`,
      )
    note('begin')
    const injection = fault.inject(scene).then((struck) => {
      note(struck === false ? 'missed' : 'end')
      if (struck !== false) this.injected.push(fault.name)
    })
    this.#busy.set(target, injection)
  }

  /** With no more faults, every process must work again and every index must come to equal its table. */
  async #recover(): Promise<void> {
    const { store, clock } = this
    const { workers } = this.cluster.members
    const startedAt = Date.now()
    for (const { child } of workers) child.command('rest')
    await this.#expect('process', () => workers.find(({ child }) => child.state !== 'rested')?.child.name)
    for (const index of INDEXES) await this.#expect('index', () => compareIndex(store, index, clock.seconds))
    this.recoveryMs.push(Date.now() - startedAt)
    await this.#expect('index', async () => {
      await store.runJob('index-ttl')
      return compareIndex(store, INDEXES[2], clock.seconds, true)
    })
  }

  async #expect(kind: Violation['kind'], complain: Parameters<typeof settle>[0]): Promise<void> {
    const detail = this.violations.length > 0 ? undefined : await settle(complain, this.settings.patienceMs)
    if (detail) this.violations.push({ kind, detail })
  }
}
