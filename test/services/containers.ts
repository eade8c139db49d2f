import { randomUUID } from 'node:crypto'
import { PostgreSqlContainer } from '@testcontainers/postgresql'
import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers'
import { SEARCH_SETTINGS } from './local-opensearch.js'
import { postgresArguments } from './local-postgres.js'
import { LOOPBACK, STARTUP_TIMEOUT_MS } from './local-server.js'

// The same images as in docker-compose.yml.
const POSTGRES_IMAGE = 'postgres:18'
const ELASTICSEARCH_IMAGE = 'docker.elastic.co/elasticsearch/elasticsearch:9.4.3'

/** A server that can be reached and, if this process started it, removed. */
export interface Server {
  readonly url: string
  destroy(): Promise<unknown>
}

/** Whether a Docker engine answers on this machine. A remote one is no use: its loopback is out of reach. */
export async function dockerAnswers(): Promise<boolean> {
  return getContainerRuntimeClient().then(
    ({ info }) => ['localhost', LOOPBACK].includes(info.containerRuntime.host),
    () => false,
  )
}

// testcontainers publishes ports on every interface and has no option to narrow that, hence the two subclasses.
function publishOnLoopback(hostConfig: { PortBindings?: unknown }, port: number): void {
  hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: LOOPBACK, HostPort: '0' }] }
}

class PostgresContainer extends PostgreSqlContainer {
  constructor() {
    super(POSTGRES_IMAGE)
    publishOnLoopback(this.hostConfig, 5432)
  }
}

class ElasticsearchContainer extends GenericContainer {
  constructor() {
    super(ELASTICSEARCH_IMAGE)
    this.withExposedPorts(9200)
    publishOnLoopback(this.hostConfig, 9200)
  }
}

export async function startPostgresContainer(): Promise<Server> {
  const container = await new PostgresContainer()
    .withPassword(randomUUID())
    .withCommand(['postgres', ...postgresArguments()])
    .withStartupTimeout(STARTUP_TIMEOUT_MS)
    .start()
  const url = new URL(container.getConnectionUri())
  url.hostname = LOOPBACK
  return { url: url.href, destroy: () => container.stop() }
}

export async function startElasticsearchContainer(): Promise<Server> {
  const container = await new ElasticsearchContainer()
    .withEnvironment({ ...SEARCH_SETTINGS, 'xpack.security.enabled': 'false', ES_JAVA_OPTS: '-Xms1g -Xmx1g' })
    .withWaitStrategy(Wait.forHttp('/_cluster/health?wait_for_status=yellow&timeout=500ms', 9200).forStatusCode(200))
    .withStartupTimeout(STARTUP_TIMEOUT_MS)
    .start()
  return { url: `http://${LOOPBACK}:${container.getMappedPort(9200)}`, destroy: () => container.stop() }
}
