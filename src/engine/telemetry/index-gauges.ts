import type { Meter, ObservableGauge } from '@opentelemetry/api'
import { ATTRIBUTE } from './attributes.js'

/** How far one search index is behind its table. */
export interface IndexReading {
  readonly table: string
  readonly index: string
  readonly backlog: number
  readonly oldestPendingMs: number
  readonly rejectedRows: number
  readonly attended: boolean
}

/** The open stores that do background work, and how to read their indexes. */
export const watchedStores: Set<{ readonly schema: string; read(): Promise<readonly IndexReading[]> }> = new Set()

/** The gauges are read from the catalog when metrics are collected, so they rise while the mirror is stalled. */
export function observeIndexes(meter: Meter): void {
  const gauge = (name: string, unit: string, description: string): ObservableGauge =>
    meter.createObservableGauge(`cellstore.mirror.${name}`, { unit, description })
  const lag = gauge('lag', 's', 'How long the oldest change has waited for the index.')
  const backlog = gauge('backlog', '{change}', 'Row changes that have not reached the index.')
  const rejected = gauge('rejected', '{row}', 'Rows that the search engine refused.')
  const attended = gauge('attended', '', '1 if a worker has lately made progress on the index, or found it up to date.')
  meter.addBatchObservableCallback(
    async (result) => {
      for (const { schema, read } of [...watchedStores]) {
        // A store that cannot be read has no figures, and takes none from the others.
        for (const { table, index, ...reading } of await read().catch(() => [])) {
          const attributes = { [ATTRIBUTE.schema]: schema, [ATTRIBUTE.table]: table, [ATTRIBUTE.index]: index }
          result.observe(lag, reading.oldestPendingMs / 1000, attributes)
          result.observe(backlog, reading.backlog, attributes)
          result.observe(rejected, reading.rejectedRows, attributes)
          result.observe(attended, Number(reading.attended), attributes)
        }
      }
    },
    [lag, backlog, rejected, attended],
  )
}
