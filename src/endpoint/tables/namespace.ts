import { refuse } from '../errors.js'
import type { OperationContext } from '../operations/operation.js'
import { visibleIndexes } from '../table-finder.js'

/** Tables and secondary indexes share one set of names, and one quota. */
export async function checkNewNames({ engine, maxTables }: OperationContext, names: readonly string[]): Promise<void> {
  const tables = await engine.catalog.list()
  const taken = [...tables, ...tables.flatMap(visibleIndexes)].map(({ name }) => name)
  if (names.some((name, at) => taken.includes(name) || names.indexOf(name) < at)) refuse('OTSObjectAlreadyExist')
  if (taken.length + names.length > maxTables)
    refuse('OTSQuotaExhausted', `Number of tables exceeds the quota:${maxTables}.`)
}
