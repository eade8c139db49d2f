import type { Table } from '../../model/table.js'
import { gatheredHeads } from '../citus/gather.js'
import { type Session, unhurried } from '../database.js'
import { headVersion, StorageNames } from '../rows/names.js'
import { samplePercent } from '../rows/statistics.js'
import { olderVersions } from './queries.js'

/** A number of rows, and of cell versions. */
export interface Amount {
  readonly rows: number
  readonly versions: number
}

/** What makes a version readable (R4, R5). */
export interface Retention {
  readonly cutoff: number
  readonly maxVersions: number
}

export interface Counts {
  readonly amounts: Amount[]
  readonly estimated: boolean
}

/** A sample takes whole pages of heads, and so says nothing unless it takes many. */
const LEAST_SAMPLE_BYTES = 1024 * 1024

/** Two amounts: what is readable now and stays so under `proposed`, and what does not. */
export function countLoss(
  session: Session,
  table: Table,
  cutoff: number,
  proposed: Retention,
  estimate: boolean,
): Promise<Counts> {
  const group = `(version < ${proposed.cutoff} or rank > ${proposed.maxVersions})::integer`
  return countReadable(session, table, cutoff, estimate, group, 2)
}

/** What is readable, between falling `bounds`: from the first one up, then down to each next, then below the last. */
export function countByVersion(
  session: Session,
  table: Table,
  cutoff: number,
  bounds: readonly number[],
  estimate: boolean,
): Promise<Counts> {
  const group = `${bounds.length} - width_bucket(version, array[${bounds.toReversed().join(', ')}]::bigint[])`
  return countReadable(session, table, cutoff, estimate, group, bounds.length + 1)
}

/**
 * Counts readable rows and versions by `group`, an expression over `version` and `rank` that gives a number below
 * `groups`. A row counts by its newest version. A sample takes whole rows, so that ranks stay true.
 */
async function countReadable(
  session: Session,
  table: Table,
  cutoff: number,
  estimate: boolean,
  group: string,
  groups: number,
): Promise<Counts> {
  const names = new StorageNames(session.schema, table)
  const { maxVersions } = table.options
  const percent = estimate ? await estimatePercent(session, names) : 100
  const older = olderVersions(names, String(cutoff), String(maxVersions), 'c.version')
  const heads = names.distributed
    ? gatheredHeads(names, percent, true)
    : `${names.heads} h tablesample system (${percent})`
  // Most heads hold one version throughout, and are counted without opening them.
  const results = await session.query(
    unhurried(`
      select set_config('jit', 'off', true);
      select ${group}, sum(rows), sum(versions) from (
        select v.* from ${heads}, lateral (
          select h.version, 1 as rank, 1 as rows, case when h.versions is null then h.width else 0 end as versions
          union all
          select ${headVersion('h', 'n.key')}, 1, 0, 1 from jsonb_object_keys(h.data) n(key) where h.versions is not null
          union all
          select o.version, 1 + row_number() over (partition by n.key order by o.version desc), 0, 1
          from jsonb_object_keys(h.notes) n(key), lateral (${older}) o where h.notes is not null
        ) v where h.version >= ${cutoff} and v.version >= ${cutoff}
      ) readable group by 1`),
  )
  const amounts: Amount[] = Array.from({ length: groups }, () => ({ rows: 0, versions: 0 }))
  const scaled = (count: unknown): number => Math.round((Number(count) * 100) / percent)
  for (const [at, rows, versions] of results) amounts[Number(at)] = { rows: scaled(rows), versions: scaled(versions) }
  return { amounts, estimated: percent < 100 }
}

/** Long histories shrink the sample, but a table of few rows is read whole however long they are. */
async function estimatePercent(session: Session, names: StorageNames): Promise<number> {
  const [heads, cells] = [await samplePercent(session, names, 'heads'), await samplePercent(session, names, 'cells')]
  return Math.max(Math.min(heads, cells), await samplePercent(session, names, 'heads', LEAST_SAMPLE_BYTES))
}
