import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { metrics } from '@opentelemetry/api'
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus'
import { AggregationTemporality, InstrumentType, MeterProvider } from '@opentelemetry/sdk-metrics'
import { runCall } from '../engine/call.js'
import { examineIndexes } from '../engine/health.js'
import { toRecordedError } from '../engine/mirror/context.js'
import { activeInstruments } from '../engine/telemetry/providers.js'
import { checkInteger } from '../model/arguments.js'
import { CellstoreError, fail } from '../model/errors.js'
import type { Store } from '../store/store.js'
import { checkIndex, checkJob, type Finding } from './checks.js'

const HEALTH_TIMEOUT_MS = 5000
/** How long a new process, or a new index, has for its first heartbeat. */
const SETTLING_MS = 20_000

/** By default a gauge keeps its last value for ever, and the alert on a deleted index would never clear. */
class Exporter extends PrometheusExporter {
  override selectAggregationTemporality(type: InstrumentType): AggregationTemporality {
    return type === InstrumentType.OBSERVABLE_GAUGE ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE
  }
}

export interface Monitor {
  readonly url: string
  close(): Promise<void>
}

/** Serves `/livez`, `/healthz` and `/metrics`. With `working`, health includes the jobs and the mirror. */
export async function startMonitor(store: Store, host: string, port: number, working: boolean): Promise<Monitor> {
  checkInteger(port, 'The port', 0, 65_535, 'INVALID_CONFIG')
  // Node takes an empty host to mean every interface.
  if (host === '') fail('INVALID_CONFIG', 'The host must be a name or an address.')
  const startedAt = await store.engine.catalog.now()
  const exporter = new Exporter({ preventServerStart: true, withoutScopeInfo: true, withoutTargetInfo: true })
  let checking: Promise<Finding[]> | undefined

  const server = createServer(async (request, response) => {
    const [path] = (request.url as string).split('?')
    if (path === '/metrics') return exporter.getMetricsRequestHandler(request, response)
    if (path === '/livez') return send(response, 200, { ok: true })
    if (path !== '/healthz') return send(response, 404, { paths: ['/livez', '/healthz', '/metrics'] })
    // Probes that come together share one look at the store.
    checking ??= checkHealth(store, startedAt, working).finally(() => {
      checking = undefined
    })
    const findings = await checking
    const ok = findings.every(({ status }) => status !== 'problem')
    send(response, ok ? 200 : 503, { ok, findings })
  })
  await once(server.listen(port, host), 'listening').catch((cause) => {
    throw new CellstoreError(
      'INVALID_CONFIG',
      `Cannot serve health and metrics on ${host}, port ${port}: ${cause.message}.`,
      { cause },
    )
  })

  const provider = new MeterProvider({ readers: [exporter] })
  const registered = metrics.setGlobalMeterProvider(provider)
  if (!registered) store.engine.logger.warn({}, 'Another OpenTelemetry SDK takes the metrics, so /metrics stays empty.')
  activeInstruments()
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close')
      server.closeAllConnections()
      if (registered) metrics.disable()
      await Promise.all([closed, provider.shutdown()])
    },
  }
}

async function checkHealth(store: Store, startedAt: number, working: boolean): Promise<Finding[]> {
  const { engine } = store
  const call = { timeoutMs: HEALTH_TIMEOUT_MS }
  const answers: Finding = { check: 'postgres', status: 'ok', message: 'Postgres answers.' }
  try {
    const [tableJob, indexJob] = await store.describeJobs(call)
    if (!working) return [answers]
    const now = await runCall(call, HEALTH_TIMEOUT_MS, () => engine.catalog.now())
    const indexes = engine.mirror.configured ? await examineIndexes(engine, call) : []
    const settling = (since: number): boolean => now - Math.max(startedAt, since) < SETTLING_MS
    return [
      answers,
      checkJob(tableJob, startedAt, now),
      ...(indexes.length > 0 ? [checkJob(indexJob, startedAt, now)] : []),
      ...indexes.flatMap((index) => checkIndex({ ...index, attended: index.attended || settling(index.createdAt) })),
    ]
  } catch (error) {
    return [{ check: 'postgres', status: 'problem', message: toRecordedError(error, Date.now()).message }]
  }
}

function send(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json', 'x-content-type-options': 'nosniff' })
  response.end(`${JSON.stringify(body)}\n`)
}
