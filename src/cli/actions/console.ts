import { serveConsole } from '../../console/index.js'
import type { Cli } from '../cli.js'

export async function runConsole(cli: Cli, { port, readOnly }: { port: number; readOnly?: boolean }): Promise<void> {
  // No other process can open an embedded store, so its background work falls to this one. A viewer deletes nothing.
  const jobs = !readOnly && !cli.terminal.env.DATABASE_URL
  const store = await cli.store({ jobs, logger: await cli.serviceLogger() })
  const server = await serveConsole(store, { port, readOnly })
  try {
    const notice = `It is on this machine only, and whoever has the link can ${readOnly ? 'read' : 'read and change'} the store.`
    const work = jobs ? 'It also runs the TTL jobs and the search mirror.' : 'It runs no background work.'
    await cli.print({ url: server.url, port: server.port }, `The console is at ${server.url}\n${notice} ${work}`)
    await cli.stopped()
  } finally {
    await server.close()
  }
}
