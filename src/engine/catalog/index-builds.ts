import { type CallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { hasCode } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import { buildReportIndexes } from '../../postgres/reporting/indexes.js'
import { buildSecondaryIndex } from '../../postgres/rows/secondary-indexes.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import { alterEntry, reportViews } from './alter.js'

import { fenced } from './fence.js'

/**
 * Builds the secondary indexes that are not ready, also those that a killed process left, and drops any that the
 * rows do not fit. A build takes as long as the table is large, so it has no time limit unless the caller sets one.
 */
export async function buildIndexes(context: EngineContext, table: Table, options?: CallOptions): Promise<Table> {
  const built = await buildSecondaryIndexes(context, table, options)
  if (await runCall(options, MAX_TIMEOUT_MS, () => buildReportIndexes(context.database, built)))
    await fenced(context, built.name, options, (session, current) => reportViews(context, session).refresh(current))
  return built
}

export async function buildSecondaryIndexes(
  context: EngineContext,
  table: Table,
  options?: CallOptions,
): Promise<Table> {
  const { catalog, database } = context
  const index = table.secondaryIndexes.find(({ ready }) => !ready)
  if (!index) return catalog.remember(table).table
  const settle = (built: boolean): Promise<Table> =>
    alterEntry(context, table.name, (current) => {
      const kept = current.secondaryIndexes.filter(({ id }) => built || id !== index.id)
      const secondaryIndexes = kept.map((other) => (other.id === index.id ? { ...other, ready: true } : other))
      // Forgetting that it was applied makes the next sync try again, and not report it as drift.
      const wasApplied = current.applied?.secondaryIndexes.filter(({ name }) => built || name !== index.name) ?? []
      return {
        ...current,
        secondaryIndexes,
        applied: current.applied && { ...current.applied, secondaryIndexes: wasApplied },
      }
    })
  try {
    await runCall(options, MAX_TIMEOUT_MS, () => buildSecondaryIndex(database, table, index))
  } catch (error) {
    if (hasCode(error, 'LIMIT_EXCEEDED')) await settle(false)
    throw error
  }
  return buildSecondaryIndexes(context, await settle(true), options)
}
