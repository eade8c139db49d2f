import { encodeValue } from '../../model/codec.js'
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
  /** Whether `rowCount` comes from a sample. In an estimate, `historyBytes` may do so even where it does not. */
  readonly estimated: boolean
}

/** About how much of a table an estimate reads. */
const SAMPLE_BYTES = 8 * 1024 * 1024
/** Each sampled cell is looked up in the heads, so far fewer are read; more would be joined by scanning every head. */
const CELL_SAMPLE_BYTES = 256 * 1024
/** A stored cell's cost beyond its value: tuple header, key and index entry. */
const CELL_OVERHEAD_BYTES = 100

/** The percentage of a table's pages that a quick estimate should read. */
export async function samplePercent(
  session: Session,
  names: StorageNames,
  part: 'heads' | 'cells',
  sampleBytes: number = SAMPLE_BYTES,
): Promise<number> {
  const [[bytes] = []] = await session.query(`select ${names.sizeFunction('relation')}($1)`, [names[part]])
  return Math.min(100, (100 * sampleBytes) / Number(bytes))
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
    ? [await samplePercent(session, names, 'heads'), await samplePercent(session, names, 'cells', CELL_SAMPLE_BYTES)]
    : [100, 100]
  const weight = `pg_column_size(c.value) + ${CELL_OVERHEAD_BYTES}`
  const size = names.sizeFunction('total_relation')
  const [[headBytes, cellBytes] = []] = await session.query(`select ${size}($1), ${size}($2)`, [heads, cells])
  const [[rows, historyShare] = []] = await session.query(
    unhurried(`
      select
        (select count(*) from ${heads} tablesample system (${headPercent}) where version >= $1),
        (select sum(${weight}) filter (where c.version < ${headVersion('h', 'c.name')})::float8 / sum(${weight})
         from ${cells} c tablesample system (${cellPercent}) join ${heads} h using (${names.storedKey()}))`),
    [cutoff],
  )
  return {
    rowCount: Math.round((Number(rows) * 100) / headPercent),
    bytes: Number(headBytes) + Number(cellBytes),
    historyBytes: Math.round(Number(cellBytes) * Number(historyShare)),
    estimated: headPercent < 100,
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
  const text = `select from ${heads} where version >= $1 and (${exposedBy(exposure)}) limit 1`
  return (await session.query(unhurried(text), [cutoff])).length > 0
}

function exposedBy(exposure: Exposure): string {
  switch (exposure.kind) {
    case 'rows':
      return 'true'
    case 'history':
      return `depth >= ${exposure.maxVersions}`
    case 'column':
      return `data ? ${quoteLiteral(exposure.column)}`
    case 'demands': {
      const { name, required, safe, oneOf } = exposure.added
      const value = `data->${quoteLiteral(name)}`
      const listed = oneOf && quoteLiteral(`[${oneOf.map(encodeValue).join(',')}]`)
      const misfits = [
        required && `${value} is null`,
        safe && `${value}->'i' is not null`,
        listed && `not ${value} <@ ${listed}`,
      ]
      return misfits.filter(Boolean).join(' or ')
    }
  }
}

/** Keys, from a sample and in order, that cut the table into stretches of about `bytes` each. */
export async function findSplitPoints(session: Session, table: Table, bytes: number): Promise<Key[]> {
  const names = new StorageNames(session.schema, table)
  const key = names.keyColumns('h')
  const size = names.sizeFunction('table')
  const [[total] = []] = await session.query(`select ${size}($1) + ${size}($2)`, [names.heads, names.cells])
  const results = await session.query(
    `select distinct on (part) ${names.keyIdOf('h')} from (
       select ${key}, ntile($1) over (order by ${key}) as part
       from ${names.heads} h tablesample system (${await samplePercent(session, names, 'heads')})
     ) h where part > 1 order by part, ${key}`,
    [Math.max(1, Math.ceil(Number(total) / bytes))],
  )
  return results.map(([id]) => keyFromTexts(table.key, JSON.parse(id as string)))
}
