import { readFile, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { run } from '../services/conda.js'
import { type LocalServer, serverAccount } from '../services/local-server.js'
import { sql } from './servers.js'

/** Backs a Postgres server up and restores it, with the programs that came with it. */
export class Backups {
  private constructor(
    readonly source: LocalServer,
    readonly programs: string,
  ) {}

  static async of(source: LocalServer): Promise<Backups> {
    const [program = ''] = (await readFile(join(source.folder, 'data/postmaster.opts'), 'utf8')).split(' "')
    return new Backups(source, dirname(program))
  }

  /** Takes a physical backup while the server runs, in place of the last. */
  async take(): Promise<void> {
    const { source } = this
    await rm(join(source.folder, 'backup'), { recursive: true, force: true })
    await this.#run(source, 'pg_basebackup', ['--checkpoint=fast', '--no-sync', '-D', 'backup', '-d', source.url])
  }

  /** Crashes a server, and starts it again on that backup. */
  async restoreInto(server: LocalServer): Promise<void> {
    const data = join(server.folder, 'data')
    await server.crash()
    await rm(data, { recursive: true })
    await run('cp', ['-Rp', join(this.source.folder, 'backup'), data])
    // The backup brings its source's password along.
    const password = `alter role postgres password '${new URL(server.url).password}'\n`
    if (server !== this.source) await this.#run(server, 'postgres', ['--single', '-D', 'data', 'postgres'], password)
    await server.restart()
  }

  /** Dumps the database, restores that as a new one on the same server, and gives its URL. */
  async dumpInto(database: string): Promise<string> {
    const { source } = this
    const url = source.url.replace(/postgres$/, database)
    await this.#run(source, 'pg_dump', ['-Fc', '-f', 'dump', '-d', source.url])
    await sql(source.url, `create database ${database}`)
    await this.#run(source, 'pg_restore', ['-d', url, 'dump'])
    return url
  }

  async #run({ folder }: LocalServer, name: string, args: string[], input = ''): Promise<void> {
    const running = run(join(this.programs, name), args, { ...(await serverAccount()), cwd: folder, env: {} })
    running.child.stdin?.on('error', () => {}).end(input)
    await running
  }
}
