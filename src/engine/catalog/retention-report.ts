import { checkArray, checkInteger } from '../../model/arguments.js'
import type { CallOptions } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import { days, expiryCutoff, type TableOptions } from '../../model/retention.js'
import { checkSchema, withOptions } from '../../model/schema.js'
import { type Amount, countByVersion, countLoss } from '../../postgres/reporting/retention-statistics.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'

export type { Amount }

export interface ReportOptions extends CallOptions {
  /** Reads a sample of a large table, and not all of it. Default false. */
  readonly estimate?: boolean | undefined
}

export interface RetentionLoss {
  /** What can be read now. */
  readonly readable: Amount
  /** The part of that which the proposed options would hide at once. */
  readonly lost: Amount
  /** Whether the figures come from a sample, in which case a zero proves nothing. */
  readonly estimated: boolean
}

/** What is older than `fromAge` seconds, up to and including `toAge`: what a TTL of `toAge` keeps and one of `fromAge` does not. */
export interface AgeBucket extends Amount {
  /** 0 in the first bucket, which also holds versions from the future. */
  readonly fromAge: number
  /** `undefined` in the last bucket. */
  readonly toAge: number | undefined
}

export interface AgeHistogram {
  /** Youngest first. A row counts by its newest version. */
  readonly buckets: readonly AgeBucket[]
  readonly estimated: boolean
}

const DEFAULT_AGES = [3600, ...[1, 7, 30, 90, 365].map(days)]
const MAX_AGES = 1000

/** How many of the rows and cell versions that are readable now would not be under other options (R4, R5). */
export function retentionLoss(
  { catalog, database, timeoutMs }: EngineContext,
  name: string,
  proposed: Partial<TableOptions>,
  { estimate = false, ...options }: ReportOptions = {},
): Promise<RetentionLoss> {
  return runCall(options, timeoutMs, async () => {
    const { table, now } = await catalog.current(name)
    // Search indexes are left out, since a caller may be about to lower their TTLs too.
    const next = checkSchema({ ...table, options: withOptions(table.options, proposed), searchIndexes: [] }).options
    const retention = { cutoff: expiryCutoff(now, next.timeToLive), maxVersions: next.maxVersions }
    const cutoff = expiryCutoff(now, table.options.timeToLive)
    const { amounts, estimated } = await countLoss(database, table, cutoff, retention, estimate)
    const [kept, lost] = amounts as [Amount, Amount]
    return { readable: { rows: kept.rows + lost.rows, versions: kept.versions + lost.versions }, lost, estimated }
  })
}

/** The readable rows and cell versions by age. `ages` are the rising bounds between the buckets, in seconds. */
export function ageHistogram(
  { catalog, database, timeoutMs }: EngineContext,
  name: string,
  { estimate = false, ages = DEFAULT_AGES, ...options }: ReportOptions & { readonly ages?: readonly number[] } = {},
): Promise<AgeHistogram> {
  return runCall(options, timeoutMs, async () => {
    checkInteger(checkArray(ages, 'ages').length, 'The number of ages', 1, MAX_AGES)
    for (const [at, age] of ages.entries()) {
      if (checkInteger(age, 'An age (seconds)', 1) <= (ages[at - 1] ?? 0)) fail('INVALID_ARGUMENT', 'ages must rise.')
    }
    const { table, now } = await catalog.current(name)
    const bounds = ages.map((age) => expiryCutoff(now, age))
    const cutoff = expiryCutoff(now, table.options.timeToLive)
    const { amounts, estimated } = await countByVersion(database, table, cutoff, bounds, estimate)
    const buckets = amounts.map((amount, at) => ({ fromAge: ages[at - 1] ?? 0, toAge: ages[at], ...amount }))
    return { buckets, estimated }
  })
}
