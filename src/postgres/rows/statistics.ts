import { type Key, keyFromTexts } from '../../model/keys.js'
import type { Exposure } from '../../model/plan.js'
import type { Table } from '../../model/table.js'
import { quoteLiteral, type Session, unhurried } from '../database.js'
import { headVersion, StorageNames } from './names.js'

/** How much a table holds. */
export interface TableSize {
  /** The rows that can be read now. */
  readonly rowCount: number
  /** Bytes on disk, indexes and free space included. */
  readonly bytes: number
  /** The part of `bytes` that older versions take. */
  readonly historyBytes: number
  /** Whether `rowCount` and `historyBytes` come from a sample. */
  readonly estimated: boolean
}

/** About how much of a table an estimate reads. */
const SAMPLE_BYTES = 8 * 1024 * 1024
/** A stored cell's cost beyond its value: tuple header, key and index entry. */
const CELL_OVERHEAD_BYTES = 100

/** The percentage of a table's pages that a quick estimate should read. */
export async function samplePercent(session: Session, relation: string): Promise<number> {
  const [[bytes] = []] = await session.query('select pg_relation_size($1)', [relation])
  return Math.min(100, (100 * SAMPLE_BYTES) / Number(bytes))
}

export async function measureTable(
  session: Session,
  table: Table,
  cutoff: number,
  estimate: boolean,
): Promise<TableSize> {
  const names = new StorageNames(session.schema, table)
  const { heads, cells } = names
  const [headPercent, cellPercent] = estimate
    ? [await samplePercent(session, heads), await samplePercent(session, cells)]
    : [100, 100]
  const weight = `pg_column_size(c.value) + ${CELL_OVERHEAD_BYTES}`
  const [[rows, headBytes, cellBytes, historyShare] = []] = await session.query(
    unhurried(`
      select
        (select count(*) from ${heads} tablesample system (${headPercent}) where version >= $1),
        pg_total_relation_size($2), pg_total_relation_size($3),
        (select sum(${weight}) filter (where c.version < ${headVersion('h', 'c.name')})::float8 / sum(${weight})
         from ${cells} c tablesample system (${cellPercent}) join ${heads} h using (${names.keyColumns()}))`),
    [cutoff, heads, cells],
  )
  return {
    rowCount: Math.round((Number(rows) * 100) / headPercent),
    bytes: Number(headBytes) + Number(cellBytes),
    historyBytes: Math.round(Number(cellBytes) * Number(historyShare)),
    estimated: headPercent < 100 || cellPercent < 100,
  }
}

/** Whether the table holds any readable data of the kind that a change would hide. */
export async function holdsExposedData(
  session: Session,
  table: Table,
  exposure: Exposure,
  cutoff: number,
): Promise<boolean> {
  const { heads } = new StorageNames(session.schema, table)
  const condition =
    exposure.kind === 'history'
      ? `depth >= ${exposure.maxVersions}`
      : exposure.kind === 'column'
        ? `data ? ${quoteLiteral(exposure.column)}`
        : 'true'
  const found = await session.query(unhurried(`select from ${heads} where version >= $1 and ${condition} limit 1`), [
    cutoff,
  ])
  return found.length > 0
}

/** Keys, from a sample and in order, that cut the table into stretches of about `bytes` each. */
export async function findSplitPoints(session: Session, table: Table, bytes: number): Promise<Key[]> {
  const names = new StorageNames(session.schema, table)
  const key = names.keyColumns('h')
  const results = await session.query(
    `select distinct on (part) ${names.keyIdOf('h')} from (
       select ${key}, ntile((select ceil((pg_table_size($1) + pg_table_size($2)) / $3::float8)::integer)) over (order by ${key}) as part
       from ${names.heads} h tablesample system (${await samplePercent(session, names.heads)})
     ) h where part > 1 order by part, ${key}`,
    [names.heads, names.cells, bytes],
  )
  return results.map(([id]) => keyFromTexts(table.key, JSON.parse(id as string)))
}
