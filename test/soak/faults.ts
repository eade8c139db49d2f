import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { LocalServer } from '../services/index.js'
import type { Hold, Relay } from '../support/open-relay.js'
import type { Cluster, Member } from './cluster.js'
import type { Random } from './random.js'
import { deleteIndexes, isOwn, type Server, type Servers } from './servers.js'

/** What one injection works with. It is all chosen beforehand, so that a seed gives the same faults. */
export interface Scene {
  readonly cluster: Cluster
  readonly worker: Member
  readonly endpoint: Member
  /** A worker or an endpoint. */
  readonly anyone: Member
  readonly durationMs: number
}

export interface Fault {
  readonly name: string
  /** How many of a full run's faults are of this kind. */
  readonly weight: number
  /** The server that it needs to own. */
  readonly harms?: keyof Servers
  /** Faults with the same target take turns. Others overlap. */
  target(scene: Scene): object
  /** Resolves once the fault is over; to `false` if the traffic that it lay in wait for did not come. */
  inject(scene: Scene): Promise<unknown>
}

/** The start of a batch of rows, as the store sends it to Postgres. */
const WRITE = /\[\[\["/
const COMMIT = /commit\0/
const FENCE = /select pg_advisory_xact_lock\(\d/
const BULK = /_bulk/
const AMBUSH_MS = 4000

function on<Target extends object>(
  name: string,
  weight: number,
  target: (scene: Scene) => Target,
  inject: (target: Target, scene: Scene) => Promise<unknown>,
): Fault {
  return { name, weight, target, inject: (scene) => inject(target(scene), scene) }
}

function outage(
  name: string,
  weight: number,
  harms: keyof Servers,
  end: (server: LocalServer) => Promise<unknown>,
): Fault {
  const target = ({ cluster }: Scene): LocalServer => cluster[harms] as LocalServer
  const inject = async (server: LocalServer, { durationMs }: Scene): Promise<void> => {
    await end(server)
    await sleep(durationMs / 4)
    await server.restart()
  }
  return { ...on(name, weight, target, inject), harms }
}

async function kill(child: Member['child']): Promise<void> {
  await child.kill()
  child.start()
}

async function pause(child: Member['child'], { durationMs }: Scene): Promise<void> {
  child.signal('SIGSTOP')
  await sleep(durationMs)
  child.signal('SIGCONT')
}

function sever(how: 'cut' | 'halfOpen'): (relay: Relay, scene: Scene) => Promise<void> {
  return async (relay, { durationMs }) => {
    relay[how]()
    await sleep(durationMs)
    relay.restore()
  }
}

/** Acts when some traffic is caught. If none comes in time, it is let through whenever it does. */
async function ambush(hold: Hold, act: (hold: Hold) => unknown): Promise<boolean> {
  const caught = await Promise.race([hold.reached.then(() => true), sleep(AMBUSH_MS, false)])
  if (caught) await act(hold)
  else void hold.reached.then(hold.release)
  return caught
}

const workerProcess = ({ worker }: Scene): Member['child'] => worker.child
const endpointProcess = ({ endpoint }: Scene): Member['child'] => endpoint.child
const postgresLink = ({ anyone }: Scene): Relay => anyone.postgres
const workersPostgresLink = ({ worker }: Scene): Relay => worker.postgres
const engineLink = ({ worker }: Scene): Relay => worker.engine

export const FAULTS: readonly Fault[] = [
  on('kill -9 a worker', 30, workerProcess, kill),
  on('kill -9 an endpoint', 20, endpointProcess, kill),
  on('pause a worker', 16, workerProcess, pause),
  on('pause an endpoint', 6, endpointProcess, pause),
  on("hold a drainer's bulk request", 16, engineLink, (relay, { durationMs }) =>
    ambush(relay.hold(BULK), (hold) => sleep(durationMs).then(hold.release)),
  ),
  outage('crash Postgres', 16, 'postgres', (server) => server.crash()),
  outage('restart Postgres', 4, 'postgres', (server) => server.stop()),
  outage('stop the engine', 2, 'engine', (server) => server.stop()),
  outage('kill -9 the engine', 2, 'engine', (server) => server.crash()),
  outage("wipe the engine's disk", 2, 'engine', async (server) => {
    await server.crash()
    await rm(join(server.folder, 'data'), { recursive: true })
  }),
  on(
    'delete the indexes',
    4,
    ({ cluster }): Server => cluster.engine,
    ({ url }, { cluster }) => deleteIndexes(url, cluster.schema),
  ),
  on('cut a link to Postgres', 20, postgresLink, sever('cut')),
  on('silence a link to Postgres', 14, postgresLink, sever('halfOpen')),
  on('half-open connections to Postgres', 10, postgresLink, async (relay) => relay.strand()),
  on('half-open inside a transaction', 8, workersPostgresLink, (relay) => ambush(relay.hold(COMMIT), relay.strand)),
  on('half-open inside a change of options', 4, workersPostgresLink, (relay) =>
    ambush(relay.holdAnswer(FENCE), relay.strand),
  ),
  on("lose a write's answer", 20, postgresLink, (relay) => ambush(relay.holdAnswer(WRITE), (hold) => hold.cut())),
  on("lose a commit's answer", 10, workersPostgresLink, (relay) =>
    ambush(relay.holdAnswer(COMMIT), (hold) => hold.cut()),
  ),
  on('deliver a write late', 8, postgresLink, (relay, { durationMs }) =>
    ambush(relay.hold(WRITE), (hold) => sleep(durationMs).then(hold.release)),
  ),
  on('cut a link to the engine', 12, engineLink, sever('cut')),
  on('silence a link to the engine', 6, engineLink, sever('halfOpen')),
  on('half-open connections to the engine', 4, engineLink, async (relay) => relay.strand()),
  on('lose a bulk request', 4, engineLink, (relay) => ambush(relay.hold(BULK), (hold) => hold.cut())),
  on("lose a bulk request's answer", 6, engineLink, (relay) => ambush(relay.holdAnswer(BULK), (hold) => hold.cut())),
]

/** `count` faults in a seeded order: one of each kind that these servers allow, and the rest by weight. */
export function dealFaults(count: number, servers: Servers, only: RegExp, random: Random): Fault[] {
  const kinds = FAULTS.filter(({ name, harms }) => only.test(name) && (!harms || isOwn(servers[harms])))
  if (kinds.length === 0) throw new Error(`No fault that these servers allow matches ${only}.`)
  const deck = random.shuffle(kinds)
  while (deck.length < count)
    deck.push(...random.shuffle(kinds.flatMap((fault) => Array(fault.weight - 1).fill(fault))))
  return random.shuffle(deck.slice(0, count))
}
