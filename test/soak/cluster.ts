import { randomInt, randomUUID } from 'node:crypto'
import { join } from 'node:path'
import getPort from 'get-port'
import { openRelay, type Relay } from '../support/open-relay.js'
import { Child } from './child.js'
import type { Servers } from './servers.js'
import type { RowTable } from './tables.js'

export interface ClusterSettings extends Servers {
  /** The compiled tree whose code the processes run. */
  readonly tree: string
  readonly folder: string
  readonly schema: string
  readonly seed: string
  readonly workers: number
  readonly endpoints: number
  /** Concurrent callers in each worker. */
  readonly callers: number
}

/** A process, and the relays through which it reaches the servers. */
export interface Member {
  readonly child: Child
  readonly postgres: Relay
  readonly engine: Relay
}

export interface Cluster extends ClusterSettings {
  readonly members: { readonly workers: readonly Member[]; readonly endpoints: readonly Member[] }
  stop(): Promise<void>
}

const ROW_TABLES: readonly RowTable[] = ['plain', 'aging', 'whole']

export async function startCluster(settings: ClusterSettings): Promise<Cluster> {
  const { tree, folder, schema, seed, callers } = settings
  const key = { accessKeyId: 'soak', accessKeySecret: randomUUID() }
  const ports: number[] = []
  // Below the range of outgoing connections, one of which could otherwise take the port of a killed endpoint.
  const candidates = Array.from({ length: 50 }, () => randomInt(12_000, 32_000))
  while (ports.length < settings.endpoints) ports.push(await getPort({ host: '127.0.0.1', port: candidates }))

  const start = async (role: 'worker' | 'endpoint', at: number): Promise<Member> => {
    const [postgres, engine] = [await openRelay(settings.postgres.url), await openRelay(settings.engine.url)]
    const child = new Child(join(tree, `test/soak/load/${role}.js`), {
      ...{ name: `${role[0]}${at}`, seed, folder, schema, key, callers },
      postgres: postgres.url,
      elasticsearch: engine.url,
      endpointPort: ports[at % ports.length] as number,
      share: { index: at, count: settings.workers },
      administers: ROW_TABLES.filter((_, place) => place % settings.workers === at),
    })
    return { child, postgres, engine }
  }
  const workers = await Promise.all(Array.from({ length: settings.workers }, (_, at) => start('worker', at)))
  const endpoints = await Promise.all(ports.map((_, at) => start('endpoint', at)))
  return {
    ...settings,
    members: { workers, endpoints },
    async stop() {
      for (const { child, postgres, engine } of [...workers, ...endpoints]) {
        await child.kill()
        postgres.close()
        engine.close()
      }
    },
  }
}
