import {
  type Attributes,
  context,
  createContextKey,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  type Tracer,
  trace,
} from '@opentelemetry/api'
import { ATTRIBUTE, endSpan, errorType, secondsSince } from './attributes.js'
import { activeInstruments, activeTracer, type Instruments } from './providers.js'

export type Operation = 'get' | 'put' | 'update' | 'delete' | 'scan' | 'search' | 'transaction'

/** The span of the many-row call in progress. It stands for all its rows, of which there may be millions. */
const BULK_SPAN = createContextKey('cellstore bulk span')
/** As many as an SDK keeps by default. */
const MAX_LINKS = 128

/** One call's span and timing. */
export class Observation {
  /** The span that stands for the call: its own, or that of the many-row call that made it. */
  readonly span: Span | undefined
  readonly #own: Span | undefined
  readonly #instruments: Instruments | undefined
  readonly #attributes: Attributes
  readonly #startedAt = performance.now()

  constructor(operation: Operation, table: string | undefined, tracer?: Tracer, instruments?: Instruments) {
    this.#instruments = instruments
    this.#attributes = attributesOf(operation, table)
    const bulk = tracer && (context.active().getValue(BULK_SPAN) as Span | undefined)
    this.#own = bulk
      ? undefined
      : tracer && startSpan(tracer, table ? `${operation} ${table}` : operation, this.#attributes)
    this.span = bulk ?? this.#own
  }

  end(failure?: string): void {
    const attributes = failure ? { ...this.#attributes, [ATTRIBUTE.error]: failure } : this.#attributes
    this.#instruments?.callDuration.record(secondsSince(this.#startedAt), attributes)
    endSpan(this.#own, failure)
  }
}

/** Starts to observe a call; `undefined`, at the cost of two look-ups, if no SDK is registered. */
export function beginCall(operation: Operation, table?: string): Observation | undefined {
  const tracer = activeTracer()
  const instruments = activeInstruments()
  return (tracer ?? instruments) && new Observation(operation, table, tracer, instruments)
}

/** Observes `work` as one call. The spans that it starts are that call's children. */
export function observeCall<T>(operation: Operation, table: string | undefined, work: () => Promise<T>): Promise<T> {
  const observation = beginCall(operation, table)
  return observation ? within(observation.span, work, (failure) => observation.end(failure)) : work()
}

/** Gives the calls that `work` makes for `size` rows one span. Each is still timed. */
export function observeBulk<T>(size: number, work: () => Promise<T>): Promise<T> {
  const tracer = activeTracer()
  if (!tracer) return work()
  const span = startSpan(tracer, 'bulk', { ...attributesOf('bulk'), [ATTRIBUTE.batchSize]: size })
  return context.with(context.active().setValue(BULK_SPAN, span), () =>
    within(span, work, (failure) => endSpan(span, failure)),
  )
}

/**
 * Observes calls that travel together. If any of them is being traced, the batch gets a span under the first such
 * and linked to the rest.
 */
export function observeBatch<T>(
  operation: 'read' | 'write',
  table: string,
  listCalls: () => readonly { readonly call: { readonly observation: Observation | undefined } }[],
  work: () => Promise<T>,
): Promise<T> {
  const tracer = activeTracer()
  const instruments = activeInstruments()
  if (!tracer && !instruments) return work()
  const calls = listCalls()
  const attributes = attributesOf(operation, table)
  instruments?.batchCalls.record(calls.length, attributes)
  if (!tracer) return work()

  const spans = [...new Set(calls.flatMap(({ call }) => call.observation?.span ?? []))]
  const [parent = spans[0], ...others] = spans.filter((span) => span.isRecording())
  // The active context is that of whichever caller last woke the queue, who may not even be in this batch.
  const span = tracer.startSpan(
    `batch ${operation} ${table}`,
    {
      attributes: { ...attributes, [ATTRIBUTE.batchSize]: calls.length },
      links: others.slice(0, MAX_LINKS).map((other) => ({ context: other.spanContext() })),
    },
    parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT,
  )
  return within(span, work, (failure) => endSpan(span, failure))
}

/** Runs `work` with `span` active, and tells `end` how it went. */
export async function within<T>(
  span: Span | undefined,
  work: () => Promise<T>,
  end: (failure: string | undefined, result?: T) => void,
): Promise<T> {
  let result: T
  try {
    result = await (span ? context.with(trace.setSpan(context.active(), span), work) : work())
  } catch (error) {
    end(errorType(error))
    throw error
  }
  end(undefined, result)
  return result
}

function attributesOf(operation: string, table?: string): Attributes {
  return table ? { [ATTRIBUTE.operation]: operation, [ATTRIBUTE.table]: table } : { [ATTRIBUTE.operation]: operation }
}

function startSpan(tracer: Tracer, name: string, attributes: Attributes): Span {
  return tracer.startSpan(name, { kind: SpanKind.CLIENT, attributes: { 'db.system.name': 'cellstore', ...attributes } })
}
