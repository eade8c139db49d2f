import { NotInstalledError } from './conda.js'
import type { Server } from './containers.js'
import { startLocalOpenSearch } from './local-opensearch.js'
import { startLocalPostgres } from './local-postgres.js'

export { type OpenSearchOptions, startLocalOpenSearch } from './local-opensearch.js'
export { type PostgresOptions, startLocalPostgres } from './local-postgres.js'
export type { LocalServer } from './local-server.js'

export type ServiceName = 'postgres' | 'elasticsearch'

export interface MissingService {
  service: ServiceName
  /** What cannot run without it. */
  skipped: string
  /** What would provide it. */
  needs: string
}

export interface Services {
  /** Absent if there is no server: use the embedded store. */
  postgres?: string
  /** Elasticsearch or OpenSearch. Absent if there is neither: leave search out. */
  elasticsearch?: string
  missing: MissingService[]
  /** A banner that says what did not run and what it needs, to be printed last. Absent if nothing is missing. */
  notice?: string
  /** Removes the servers that were started. They also go when this process ends, however it ends. */
  stop(): Promise<void>
}

const SOURCES = {
  postgres: {
    urlVariable: 'CELLSTORE_TEST_DATABASE_URL',
    versionVariable: 'CELLSTORE_TEST_POSTGRES_VERSION',
    container: 'startPostgresContainer',
    local: startLocalPostgres,
    skipped: 'everything that needs a Postgres server (the embedded store stood in where it could)',
    programs: 'Docker, Postgres 15 or later, or micromamba',
  },
  elasticsearch: {
    urlVariable: 'CELLSTORE_TEST_ELASTICSEARCH_URL',
    versionVariable: 'CELLSTORE_TEST_OPENSEARCH_VERSION',
    container: 'startElasticsearchContainer',
    local: startLocalOpenSearch,
    skipped: 'search, the mirror and the index TTL',
    programs: 'Docker or micromamba',
  },
} as const

/**
 * Provides each service from the first source that has it: its `CELLSTORE_TEST_` URL, a container, a local program.
 * One that has no source is listed in `missing`; under `CI=true` that is an error.
 */
export async function startServices(wanted: readonly ServiceName[] = ['postgres', 'elasticsearch']): Promise<Services> {
  const started = new Map<ServiceName, Server | undefined>()
  const outcomes = await Promise.allSettled(wanted.map(async (name) => started.set(name, await provide(name))))
  const stop = async (): Promise<void> => {
    const servers = [...started.values()]
    started.clear()
    await Promise.all(servers.map((server) => server?.destroy()))
  }

  const missing = wanted.filter((name) => !started.get(name)).map(describeMissing)
  const notice = missing.length > 0 ? banner(missing) : undefined
  const failure = outcomes.find((outcome) => outcome.status === 'rejected')
  if (failure || (notice && process.env.CI === 'true')) {
    await stop()
    throw failure?.reason ?? new Error(`Under CI=true every service must run.\n${notice}`)
  }
  return {
    postgres: started.get('postgres')?.url,
    elasticsearch: started.get('elasticsearch')?.url,
    missing,
    notice,
    stop,
  }
}

async function provide(name: ServiceName): Promise<Server | undefined> {
  const source = SOURCES[name]
  const url = process.env[source.urlVariable]
  if (url) return { url, destroy: async () => {} }
  if (!process.env[source.versionVariable]) {
    // testcontainers is slow to load, so runs that name their servers go without it.
    const containers = await import('./containers.js')
    if (await containers.dockerAnswers()) return containers[source.container]()
  }
  try {
    return await source.local()
  } catch (error) {
    if (error instanceof NotInstalledError) return undefined
    throw error
  }
}

function describeMissing(service: ServiceName): MissingService {
  const { skipped, programs, urlVariable, versionVariable } = SOURCES[service]
  const needed = process.env[versionVariable] ? `micromamba (for ${versionVariable})` : programs
  return { service, skipped, needs: `${needed} on this machine, or a server's URL in ${urlVariable}` }
}

function banner(missing: readonly MissingService[]): string {
  const rule = '!'.repeat(100)
  const entries = missing.map(({ skipped, needs }) => `  DID NOT RUN: ${skipped}\n  IT NEEDS:    ${needs}`)
  return `\n${rule}\n${entries.join('\n\n')}\n${rule}\n`
}
