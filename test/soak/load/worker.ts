// A process that makes calls and records them, and runs the mirror and both jobs, until it is killed.
import { setTimeout as sleep } from 'node:timers/promises'
import { days } from '../../../src/index.js'
import { SharedClock } from '../clock.js'
import { type Call, type Operation, Recorder } from '../history.js'
import { Random } from '../random.js'
import { Choices } from './choices.js'
import { callLibrary } from './library.js'
import { type Command, connectWhenUp, readSettings, report, TIMEOUT_MS } from './process.js'
import { SdkCaller } from './sdk.js'

const { name, seed, folder, elasticsearch, key, endpointPort, callers, administers, share, ...database } =
  readSettings()
const clock = new SharedClock(folder)
const recorder = new Recorder(folder, name, clock)
const random = new Random(`${seed} ${name}`)
const choices = new Choices(random, clock, Math.ceil(callers / 2), share)
const sdk = new SdkCaller(`http://127.0.0.1:${endpointPort}`, key, 2 * TIMEOUT_MS)
// Tables with no TTL are written on Postgres's own clock, as in production.
const store = await connectWhenUp({ ...database, elasticsearch, clock: clock.now })
const unhurried = await connectWhenUp({ ...database, jobs: false })

let running = false
let answered = 0
let loops: Promise<unknown> = Promise.resolve()

async function make(call: Call): Promise<Operation> {
  const ages = call.table === 'aging' || call.table === 'whole' || call.kind === 'search'
  const operation = await recorder.record(call, (id) =>
    call.via === 'endpoint' ? sdk.call(call, id) : callLibrary(ages ? store : unhurried, call, id),
  )
  choices.learn(operation)
  if (operation.outcome === 'ok' || operation.outcome === 'CONDITION_FAILED') answered++
  else await sleep(20 + random.below(100))
  return operation
}

async function administer(): Promise<void> {
  const table = random.pick(administers)
  const task = (kind: Call['kind'], work: () => Promise<unknown>, more?: Partial<Call>): Promise<unknown> =>
    recorder.record({ kind, table, key: 0, ...more }, () => work().then(() => undefined))
  if (random.percent(70) || table === 'aging') {
    const settings = choices.settings(table)
    await task('options', () => store.updateTable(table, settings), { settings })
  } else if (table === 'whole' && random.percent(40)) {
    await task('index-ttl', () => store.updateSearchIndex(table, 'recent', { timeToLive: days(1 + random.below(2)) }))
  } else if (random.percent(40)) {
    const options = { wait: random.percent(50), timeoutMs: TIMEOUT_MS }
    await task('rebuild', () => store.rebuildSearchIndex(table, table === 'plain' ? 'rebuilt' : 'recent', options))
  }
}

/** The schedule goes by real time, in which a run of the soak lasts only a few of its ticks. */
function runJob(): Promise<unknown> {
  const job = random.percent(70) ? 'table-ttl' : 'index-ttl'
  return recorder.record({ kind: 'job', table: job === 'table-ttl' ? 'aging' : 'whole', key: 0 }, async () => {
    const removed = await store.runJob(job, { timeoutMs: TIMEOUT_MS })
    return { n: removed.job === 'table-ttl' ? removed.expiredVersions + removed.surplusVersions : removed.rows }
  })
}

async function repeat(work: () => Promise<unknown>, pauseMs: number): Promise<void> {
  while (running) {
    if (pauseMs > 0) await sleep(random.below(2 * pauseMs))
    await work()
  }
}

async function rest(): Promise<void> {
  await loops
  const probes: Call[] = [
    { kind: 'put', table: 'aging', key: 0 },
    { kind: 'increment', table: 'counters', key: 0 },
    { kind: 'increment', table: 'counters', key: 0, via: 'endpoint' },
  ]
  for (const probe of probes) while ((await make(probe)).outcome !== 'ok');
  report('rested')
}

process.on('message', (command: Command) => {
  running = command === 'run'
  if (!running) return void rest()
  loops = Promise.all([
    ...Array.from({ length: callers }, () => repeat(() => make(choices.call()), 0)),
    repeat(() => make(choices.search()), 500),
    repeat(administer, 1000 / administers.length),
    repeat(runJob, 1000),
  ])
})
setInterval(() => {
  report({ answered })
  answered = 0
}, 100)
report('ready')
