import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readdir, realpath, writeFile } from 'node:fs/promises'
import { delimiter, dirname, join } from 'node:path'
import pg from 'pg'
import { condaEnvironment, run } from './conda.js'
import { LOOPBACK, type LocalServer, serverAccount, startLocalServer } from './local-server.js'

const OLDEST_MAJOR = 15
const DEFAULT_VERSION = '18'
const DEBIAN_FOLDER = '/usr/lib/postgresql'

export interface PostgresOptions {
  /** A conda-forge version, used even if Postgres is installed. Default: `CELLSTORE_TEST_POSTGRES_VERSION`. */
  version?: string
  /** Server settings, over the defaults. */
  settings?: Record<string, string | number>
}

/** The `postgres` arguments that every test server gets, local or in a container. */
export function postgresArguments(settings?: PostgresOptions['settings']): string[] {
  return Object.entries({ fsync: 'on', max_connections: 300, ...settings }).flatMap(([name, value]) => [
    '-c',
    `${name}=${value}`,
  ])
}

/** Starts the installed Postgres, or else conda-forge's, on an empty UTF8 database. */
export async function startLocalPostgres(options: PostgresOptions = {}): Promise<LocalServer> {
  const version = options.version ?? process.env.CELLSTORE_TEST_POSTGRES_VERSION
  const installed = version ? undefined : await installedPrograms()
  const bin = installed ?? join(await condaEnvironment('postgresql', version || DEFAULT_VERSION), 'bin')
  // A superuser can run programs, so other users of this machine must not be let in on trust.
  const password = randomUUID()
  return startLocalServer({
    name: 'Postgres',
    stopSignal: 'SIGINT',
    // Immediate shutdown: no checkpoint, and WAL recovery at the next start. SIGKILL would orphan the backends.
    crashSignal: 'SIGQUIT',
    writeFiles: (folder) => writeFile(join(folder, 'password'), password),
    initialize: [
      join(bin, 'initdb'),
      ...['--pgdata=data', '--username=postgres', '--pwfile=password', '--auth=scram-sha-256', '--no-sync'],
      // A linguistic collation, as most real databases have, exposes SQL that assumes byte order.
      ...['--encoding=UTF8', '--locale=C', '--locale-provider=icu', '--icu-locale=en-US'],
    ],
    command: (_folder, port) => [
      join(bin, 'postgres'),
      ...['-D', 'data'],
      ...postgresArguments({ listen_addresses: LOOPBACK, port, unix_socket_directories: '', ...options.settings }),
    ],
    url: (port) => `postgres://postgres:${password}@${LOOPBACK}:${port}/postgres`,
    async probe(connectionString) {
      const client = new pg.Client({ connectionString, ssl: false, connectionTimeoutMillis: 5000 })
      await client.connect()
      await client.end()
    },
  })
}

/** The program folder of an installed Postgres that is recent enough, and that the server's account can run. */
async function installedPrograms(): Promise<string | undefined> {
  const debianVersions = existsSync(DEBIAN_FOLDER) ? await readdir(DEBIAN_FOLDER) : []
  const candidates = [
    ...(process.env.PATH ?? '').split(delimiter),
    ...debianVersions.toReversed().map((major) => join(DEBIAN_FOLDER, major, 'bin')),
  ]
  const account = await serverAccount()
  for (const candidate of candidates) {
    try {
      const program = await realpath(join(candidate, 'postgres'))
      const { stdout } = await run(program, ['--version'], { ...account, cwd: '/' })
      if (Number(/\d+/.exec(stdout)) >= OLDEST_MAJOR) return dirname(program)
    } catch {
      // Not there, or out of the account's reach: try the next.
    }
  }
  return undefined
}
