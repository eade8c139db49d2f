import type { Cli } from '../cli.js'
import { startMonitor } from '../monitor.js'

/** The port that Prometheus has set aside for OpenTelemetry's exporter. */
const DEFAULT_PORT = 9464

export async function runWorker(cli: Cli, { host, port }: { host: string; port?: number }): Promise<void> {
  const logger = await cli.serviceLogger()
  const store = await cli.store({ jobs: true, logger })
  const monitor = await startMonitor(store, host, port ?? DEFAULT_PORT, true).catch((error) => {
    // A second worker on one machine should not fail over a port that nobody asked for.
    if (port !== undefined || error.cause?.code !== 'EADDRINUSE') throw error
    logger.warn({}, `Port ${DEFAULT_PORT} is taken, so health and metrics are on another. Choose one with --port.`)
    return startMonitor(store, host, 0, true)
  })
  try {
    const { configured } = store.engine.mirror
    if (!configured && (await store.listSearchIndexes()).length > 0)
      logger.warn({}, 'ELASTICSEARCH_URL is not set, so this worker leaves the search indexes alone.')
    const work = configured ? 'the TTL jobs and the search mirror' : 'the table TTL job'
    await cli.print(
      { url: monitor.url },
      `Running ${work}. Health is at ${monitor.url}/healthz, and metrics at /metrics.`,
    )
    await cli.stopped()
    logger.info({ signal: cli.terminal.signal.reason }, 'Finishing the work in hand.')
  } finally {
    await monitor.close()
  }
  await store.close()
  logger.info({}, 'The worker has stopped.')
}
