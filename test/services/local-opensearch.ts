import { randomUUID } from 'node:crypto'
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { condaEnvironment } from './conda.js'
import { LOOPBACK, type LocalServer, startLocalServer } from './local-server.js'

const DEFAULT_VERSION = '3.5'
const HOME = 'libexec/opensearch'

/** The settings that every test search engine gets, local or in a container. */
export const SEARCH_SETTINGS: Readonly<Record<string, string>> = {
  'discovery.type': 'single-node',
  // On a nearly full disk, the watermarks would turn every index read-only.
  'cluster.routing.allocation.disk.threshold_enabled': 'false',
}

export interface OpenSearchOptions {
  /** A conda-forge version. Default: `CELLSTORE_TEST_OPENSEARCH_VERSION`, or else 3.5. */
  version?: string
  /** Default: 1024. */
  heapMegabytes?: number
  /** Entries of `opensearch.yml`, over the defaults. */
  settings?: Record<string, string | number | boolean>
}

/** Starts conda-forge's OpenSearch as an empty single node. */
export async function startLocalOpenSearch(options: OpenSearchOptions = {}): Promise<LocalServer> {
  const { heapMegabytes = 1024 } = options
  const version = options.version || process.env.CELLSTORE_TEST_OPENSEARCH_VERSION || DEFAULT_VERSION
  const prefix = await condaEnvironment('opensearch', version, {
    // OpenSearch 2 needs the Security Manager, which the newest Java has dropped.
    companions: Number.parseInt(version, 10) < 3 ? ['openjdk=21'] : [],
    // The package leaves out the empty plugins folder, without which the server will not start.
    finish: (installed) => mkdir(join(installed, HOME, 'plugins'), { recursive: true }),
  })
  const clusterName = `cellstore-${randomUUID()}`
  return startLocalServer({
    name: 'OpenSearch',
    stopSignal: 'SIGTERM',
    crashSignal: 'SIGKILL',
    async writeFiles(folder) {
      const config = join(folder, 'config')
      await cp(join(prefix, HOME, 'config'), config, { recursive: true })
      await mkdir(join(folder, 'tmp'))
      // Logs and heap dumps default to paths inside the installation, which is shared and read-only.
      const jvmOptions = await readFile(join(config, 'jvm.options'), 'utf8')
      await writeFile(join(config, 'jvm.options'), jvmOptions.replace(/^.*(logs\/|HeapDump).*$/gm, ''))
      const settings = {
        ...SEARCH_SETTINGS,
        'cluster.name': clusterName,
        'network.host': LOOPBACK,
        'transport.port': 0,
        'path.data': join(folder, 'data'),
        'path.logs': join(folder, 'logs'),
        ...options.settings,
      }
      await writeFile(join(config, 'opensearch.yml'), JSON.stringify(settings, null, 2))
    },
    command: (_folder, port) => [join(prefix, HOME, 'bin/opensearch'), `-Ehttp.port=${port}`],
    environment: (folder) => ({
      OPENSEARCH_JAVA_HOME: join(prefix, 'lib/jvm'),
      OPENSEARCH_JAVA_OPTS: `-Xms${heapMegabytes}m -Xmx${heapMegabytes}m`,
      OPENSEARCH_PATH_CONF: join(folder, 'config'),
      OPENSEARCH_TMPDIR: join(folder, 'tmp'),
    }),
    url: (port) => `http://${LOOPBACK}:${port}`,
    async probe(url) {
      const response = await fetch(`${url}/_cluster/health?wait_for_status=yellow&timeout=1s`, {
        signal: AbortSignal.timeout(5000),
      })
      const health = await response.text()
      if (!response.ok || !health.includes(clusterName)) throw new Error(`Not ready: ${health}`)
    },
  })
}
