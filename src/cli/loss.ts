import { retentionLoss } from '../engine/catalog/retention-report.js'
import { keepsLess, type TableOptions } from '../model/retention.js'
import type { StreamSchema, TableSchema } from '../model/schema.js'
import type { Cli } from './cli.js'
import { count, showNumber, showSeconds } from './format.js'

/** How much of a table other options would make unreadable at once; `undefined` if it is certainly nothing. */
export async function describeLoss(cli: Cli, table: TableSchema, next: TableOptions): Promise<string | undefined> {
  const { name, options } = table
  if (!keepsLess(next, options)) return undefined
  const { engine } = await cli.store()
  const measure = (estimate: boolean) => retentionLoss(engine, name, next, { ...cli.longCall, estimate })
  const { lost, readable, estimated } = await cli.progress('Counting what this would hide', async () => {
    const sampled = await measure(true)
    // A sample that finds nothing proves nothing.
    return sampled.estimated && sampled.lost.rows + sampled.lost.versions === 0 ? measure(false) : sampled
  })
  if (lost.rows + lost.versions === 0) return undefined
  const share = (kind: 'rows' | 'versions', noun: string): string =>
    `${estimated ? 'about ' : ''}${showNumber(lost[kind])} of ${count(readable[kind], noun)}`
  return `In table ${name}, ${share('rows', 'row')} and ${share('versions', 'cell version')} become unreadable at once, and the next sweep deletes them.`
}

export function describeStreamLoss({ name, stream }: TableSchema, next: StreamSchema | undefined): string | undefined {
  if (!stream || (next && next.retention >= stream.retention)) return undefined
  const which = next ? `changes older than ${showSeconds(next.retention)}` : 'changes'
  return `The stream of table ${name} loses its ${which}, even those that a reader has yet to take.`
}
