import {
  type Counter,
  createNoopMeter,
  type Histogram,
  type Meter,
  type MeterProvider,
  metrics,
  ProxyTracerProvider,
  type Tracer,
  type TracerProvider,
  trace,
} from '@opentelemetry/api'
import { observeIndexes } from './index-gauges.js'

const SCOPE = 'cellstore'
const SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]
const CALLS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 1024]

export interface Instruments {
  readonly callDuration: Histogram
  readonly batchCalls: Histogram
  readonly jobDuration: Histogram
  readonly removed: Counter
  readonly mirrored: Counter
}

/** What the API gives while the application has registered nothing. */
const NO_TRACING = new ProxyTracerProvider().getDelegate()

let tracing: { provider: TracerProvider; tracer: Tracer | undefined } = { provider: NO_TRACING, tracer: undefined }
let metering: { provider: MeterProvider; instruments: Instruments | undefined } | undefined

/** The tracer, if an SDK is registered. It is looked up at each use, so the SDK may start after `connect`. */
export function activeTracer(): Tracer | undefined {
  const provider = (trace.getTracerProvider() as ProxyTracerProvider).getDelegate()
  if (provider !== tracing.provider)
    tracing = { provider, tracer: provider === NO_TRACING ? undefined : provider.getTracer(SCOPE) }
  return tracing.tracer
}

/** The instruments, if an SDK is registered. */
export function activeInstruments(): Instruments | undefined {
  const provider = metrics.getMeterProvider()
  if (provider !== metering?.provider) {
    const meter = provider.getMeter(SCOPE)
    metering = { provider, instruments: meter === createNoopMeter() ? undefined : createInstruments(meter) }
  }
  return metering.instruments
}

function createInstruments(meter: Meter): Instruments {
  const histogram = (name: string, unit: string, explicitBucketBoundaries: number[], description: string): Histogram =>
    meter.createHistogram(name, { unit, description, advice: { explicitBucketBoundaries } })
  observeIndexes(meter)
  return {
    callDuration: histogram('cellstore.call.duration', 's', SECONDS, 'From a call to its result, queueing included.'),
    batchCalls: histogram('cellstore.batch.calls', '{call}', CALLS, 'How many calls travelled together.'),
    jobDuration: histogram('cellstore.job.duration', 's', SECONDS, 'How long a run of a job took.'),
    removed: meter.createCounter('cellstore.job.removed', { unit: '{item}', description: 'What the jobs removed.' }),
    mirrored: meter.createCounter('cellstore.mirror.rows', { unit: '{row}', description: 'Rows written to indexes.' }),
  }
}
