import type { DeclaredColumn } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import { GATHERED_CELLS, gatheredHeads } from '../citus/gather.js'
import { quoteLiteral } from '../database.js'
import { headVersion, nativeValue, type StorageNames } from '../rows/names.js'
import { LIVE_SLOT } from '../rows/secondary-indexes.js'
import { NO_SLOT } from './functions.js'
import { addedName, historyViewName, reportName } from './names.js'
import { formatted, plainJson, reportType, toTimestamp } from './values.js'

export interface ViewColumn {
  readonly name: string
  readonly type: string
  /** Its value, over the view's `source`. */
  readonly value: string
}

export interface ViewQuery {
  readonly name: string
  readonly columns: readonly ViewColumn[]
  /** Everything after FROM. */
  readonly source: string
}

/** A view holds up to 1,600 columns. Declared columns past this many show among the undeclared ones. */
const MAX_COLUMNS = 1000

/**
 * How one branch of a view reaches its heads.
 * - `open`: the table has no TTL, so any index will do.
 * - `live`: heads with nothing expired. Keys are spelt so that only indexes that end in {@link LIVE_SLOT} match: on
 *   any other, the row counts in EXPLAIN ANALYZE would tell a reader which expired values match a guess.
 * - `due`: the few heads that wait for a sweep, found by its index. Each cell is checked, and no index matches.
 *   On Citus, every head is read this way.
 */
type Branch = 'open' | 'live' | 'due'

/** A key column's value in the views. A `guarded` one is the same value, in a form that the primary key does not serve. */
export function keyValue(column: DeclaredColumn, at: number, guarded: boolean): string {
  if (column.format === 'timestamp') return toTimestamp(`k${at}`)
  if (!guarded) return `k${at}`
  return column.type === 'integer' ? `(k${at} + 0)` : `(k${at} || '')`
}

/** A column's value as its head holds it: what an index on it must spell alike. One that does not fit is null. */
export function headValue(schema: string, column: DeclaredColumn): string {
  const encoded = `data->${quoteLiteral(column.name)}`
  return column.type === 'any' ? plainJson(encoded) : formatted(schema, column, nativeValue(column.type, encoded))
}

/** The newest readable version of every cell (R4). With `keyIndexed`, the table has its index for guarded keys. */
export function rowsQuery(names: StorageNames, table: Table, keyIndexed: boolean): ViewQuery {
  const declared = table.columns.slice(0, MAX_COLUMNS)
  const indexed = new Set(
    table.secondaryIndexes.flatMap(({ key, ready }) => (ready ? key.map(({ name }) => name) : [])),
  )
  const cell = (column: DeclaredColumn, branch: Branch): string => {
    const name = quoteLiteral(column.name)
    // An indexed column holds no large value.
    const value = indexed.has(column.name) ? headValue(names.schema, column) : anySizeValue(names, column)
    return branch === 'due' ? `case when ${headVersion('h', name)} >= r.cutoff then ${value} end` : value
  }
  const columns = [
    ...keyColumns(table),
    ...declared.map((column, at) => ({ name: reportName(column.name), type: reportType(column), value: `h.c${at}` })),
  ]
  const hasOthers = !table.applied || declared.length === 0 || declared.length < table.columns.length
  const others = `(
    select jsonb_object_agg(n.key, ${newestValue(names)})
    from jsonb_each(data - array[${declared.map(({ name }) => quoteLiteral(name)).join(', ')}]::text[]) n
    where ${headVersion('h', 'n.key')} >= r.cutoff) as others`
  if (hasOthers) {
    columns.push({ name: addedName('attributes', [...table.key, ...declared]), type: 'jsonb', value: 'h.others' })
  }
  const source = readableHeads(names, table, { keyIndexed, history: false }, (branch) => [
    ...declared.map((column, at) => `${cell(column, branch)} as c${at}`),
    ...(hasOthers ? [others] : []),
  ])
  return { name: reportName(table.name), columns, source }
}

/** Every readable version of every cell (R4, R5). */
export function historyQuery(names: StorageNames, table: Table, keyIndexed: boolean): ViewQuery {
  const added = (name: string, type: string, value: string): ViewColumn => ({
    name: addedName(name, table.key),
    type,
    value,
  })
  const columns = [
    ...keyColumns(table),
    added('column_name', 'text', 'n.key collate "C"'),
    added('version', 'bigint', 'v.version'),
    added('time', 'timestamp with time zone', toTimestamp('v.version')),
    added('value', 'jsonb', 'v.value'),
  ]
  const fields = [names.keyColumns(), 'version, data, versions, notes', ...(names.distributed ? ['large, cells'] : [])]
  const source = `${readableHeads(names, table, { keyIndexed, history: true }, () => fields)},
    jsonb_each(h.data) n,
    lateral (
      select ${headVersion('h', 'n.key')} as version, ${newestValue(names)} as value
      union all (${olderVersions(names, 'r.cutoff', 'r.max_versions', `c.version, ${plainJson('c.value')}`)})
    ) v
    where ${headVersion('h', 'n.key')} >= r.cutoff`
  return { name: historyViewName(table.name), columns, source }
}

/** The readable versions below the newest, of column `n.key` of head `h` (R4, R5). */
export function olderVersions(names: StorageNames, cutoff: string, maxVersions: string, fields: string): string {
  const cells = names.distributed
    ? `${GATHERED_CELLS} where`
    : `${names.cells} c where (${names.keyColumns('c')}) = (${names.keyColumns('h')}) and`
  return `
    select ${fields} from ${cells} c.name = n.key and h.notes->n.key ? 'older'
      and c.version < ${headVersion('h', 'n.key')} and c.version >= ${cutoff}
    order by c.version desc limit ${maxVersions} - 1`
}

function keyColumns({ key }: Table): ViewColumn[] {
  return key.map((column, at) => ({ name: reportName(column.name), type: reportType(column), value: `h.key${at}` }))
}

function largeValue(names: StorageNames, column: string): string {
  if (names.distributed) return plainJson(`(h.large->${column})`)
  return `${names.qualified('large')}(${names.keyColumns('h')}, ${column})`
}

/** A column's value, whether its head holds it or only the null that stands for a large one. */
function anySizeValue(names: StorageNames, column: DeclaredColumn): string {
  const name = quoteLiteral(column.name)
  const large = largeValue(names, name)
  const stored = `jsonb_typeof(data->${name})`
  if (column.type === 'string') {
    // `->>0` gives a string's text, and null for a binary.
    const text = `(case ${stored} when 'string' then data->>${name} when 'null' then ${large}->>0 end)`
    return formatted(names.schema, column, text)
  }
  const small = headValue(names.schema, column)
  if (column.type !== 'binary' && column.type !== 'any') return small
  const value = column.type === 'any' ? large : `decode(${large}->>'base64', 'base64')`
  return `case ${stored} when 'null' then ${value} else ${small} end`
}

/** The value behind entry `n` of a head's data, as plain JSON. */
function newestValue(names: StorageNames): string {
  return `case when n.value = 'null' then ${largeValue(names, 'n.key')} else ${plainJson('n.value')} end`
}

/**
 * The living heads as `h`, and the table's retention as `r`. It is read once for all branches: a cursor's fetches
 * each have their own time, and would otherwise see a row twice.
 */
function readableHeads(
  names: StorageNames,
  table: Table,
  { keyIndexed, history }: { keyIndexed: boolean; history: boolean },
  fields: (branch: Branch) => string[],
): string {
  const dueSlot = `${names.schema}.report_due_slot(${table.id})`
  const lastSlot = `case ${dueSlot} when ${NO_SLOT} then ${NO_SLOT} else ${2 ** 31 - 1} end`
  // The calls in these conditions exclude nothing. The planner can evaluate them, and so learns which branches are empty.
  const conditions: Record<Branch, string> = {
    open: 'r.cutoff = 0',
    live: `${LIVE_SLOT} > r.due_slot ${keyIndexed ? '' : `and r.cutoff > 0 and sweep_slot <= ${lastSlot}`}`,
    due: names.distributed ? 'true' : `sweep_slot <= r.due_slot and sweep_slot <= ${dueSlot}`,
  }
  const heads = names.distributed ? gatheredHeads(names, 100, history) : `${names.heads} h`
  const select = (branch: Branch): string => {
    const key = table.key.map((column, at) => {
      const value = keyValue(column, at, branch === 'live')
      return `${branch === 'due' ? `case when version >= r.cutoff then ${value} end` : value} as key${at}`
    })
    return `
      select ${[...key, ...fields(branch)].join(', ')} from ${heads}
      where ${conditions[branch]} and version >= ${branch === 'due' ? 'r.cutoff' : 0}`
  }
  const branches: Branch[] = names.distributed ? ['due'] : keyIndexed ? ['live', 'due'] : ['open', 'live', 'due']
  return `${names.schema}.report_retention(${table.id}) r, lateral (${branches.map(select).join(' union all ')}) h`
}
