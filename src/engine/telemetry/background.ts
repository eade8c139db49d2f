import type { EngineContext } from '../context.js'
import { examineIndexes } from '../health.js'
import { ATTRIBUTE, endSpan, errorType, secondsSince } from './attributes.js'
import { within } from './calls.js'
import { watchedStores } from './index-gauges.js'
import { activeInstruments, activeTracer } from './providers.js'

/** Well within the ten seconds that Prometheus gives a scrape. */
const READING_TIMEOUT_MS = 5000

interface JobOutcome {
  readonly removed: { readonly indexes?: readonly { table: string; index: string; rows: number }[] } | object
  readonly failures: readonly unknown[]
}

/** Reports the store's search indexes in the mirror's gauges, until the function that it returns is called. */
export function watchIndexes(context: EngineContext): () => void {
  const store = {
    schema: context.database.schemaName,
    read: () => examineIndexes(context, { timeoutMs: READING_TIMEOUT_MS }),
  }
  watchedStores.add(store)
  // Makes the gauges now, in a process that may never make a call.
  activeInstruments()
  return () => watchedStores.delete(store)
}

/** Observes one run of a job. A scheduled run is a trace of its own. */
export function observeJob<T extends JobOutcome>(job: string, trigger: string, run: () => Promise<T>): Promise<T> {
  const startedAt = performance.now()
  const attributes = { [ATTRIBUTE.job]: job }
  const span = activeTracer()?.startSpan(`job ${job}`, { root: trigger === 'schedule', attributes })
  return within(span, run, (thrown, outcome) => {
    const failure = thrown ?? (outcome?.failures.length ? errorType(outcome.failures[0]) : undefined)
    const instruments = activeInstruments()
    instruments?.jobDuration.record(secondsSince(startedAt), {
      ...attributes,
      ...(failure && { [ATTRIBUTE.error]: failure }),
    })
    for (const { table, index, rows } of outcome && 'indexes' in outcome.removed ? (outcome.removed.indexes ?? []) : [])
      instruments?.removed.add(rows, {
        [ATTRIBUTE.table]: table,
        [ATTRIBUTE.index]: index,
        [ATTRIBUTE.kind]: 'index_rows',
      })
    endSpan(span, failure)
  })
}

/** Observes one slice of a table's sweep. */
export function observeSweep<T extends Record<'rows' | 'expiredVersions' | 'surplusVersions', number>>(
  table: string,
  sweep: () => Promise<T>,
): Promise<T> {
  const attributes = { [ATTRIBUTE.table]: table }
  const span = activeTracer()?.startSpan(`sweep ${table}`, { attributes })
  return within(span, sweep, (failure, swept) => {
    const amounts = swept && {
      rows: swept.rows,
      expired_versions: swept.expiredVersions,
      surplus_versions: swept.surplusVersions,
    }
    for (const [kind, amount] of Object.entries(amounts ?? {})) {
      activeInstruments()?.removed.add(amount, { ...attributes, [ATTRIBUTE.kind]: kind })
      span?.setAttribute(`cellstore.${kind}`, amount)
    }
    endSpan(span, failure)
  })
}

/** Observes one step of a mirror. Most find nothing to do, so the span is made afterwards, for those that did. */
export function observeMirrorStep<T extends { readonly rows: number }>(
  schema: string,
  step: () => Promise<T>,
): Promise<T> {
  const startTime = performance.now()
  return within(undefined, step, (failure, taken) => {
    const rows = taken?.rows ?? 0
    if (!failure && rows === 0) return
    const attributes = { [ATTRIBUTE.schema]: schema }
    activeInstruments()?.mirrored.add(rows, attributes)
    const options = { root: true, startTime, attributes: { ...attributes, [ATTRIBUTE.rows]: rows } }
    endSpan(activeTracer()?.startSpan('mirror', options), failure)
  })
}
