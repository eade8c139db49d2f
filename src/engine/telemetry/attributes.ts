import { type Span, SpanStatusCode } from '@opentelemetry/api'
import { CellstoreError } from '../../model/errors.js'

/** Attribute names: OpenTelemetry's own, where it has one. Their values are names, codes and counts, never data. */
export const ATTRIBUTE = {
  schema: 'db.namespace',
  table: 'db.collection.name',
  operation: 'db.operation.name',
  batchSize: 'db.operation.batch.size',
  error: 'error.type',
  index: 'cellstore.index',
  job: 'cellstore.job',
  kind: 'cellstore.kind',
  rows: 'cellstore.rows',
} as const

/** A failure's code. Its message is left out, since one that the caller's own code threw may hold anything. */
export function errorType(error: unknown): string {
  return error instanceof CellstoreError ? error.code : '_OTHER'
}

export function endSpan(span: Span | undefined, failure: string | undefined): void {
  if (failure) span?.setAttribute(ATTRIBUTE.error, failure).setStatus({ code: SpanStatusCode.ERROR })
  span?.end()
}

export function secondsSince(startedAt: number): number {
  return (performance.now() - startedAt) / 1000
}
