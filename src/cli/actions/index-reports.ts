import { checkName } from '../../model/arguments.js'
import type { SearchField } from '../../model/search/layout.js'
import { toTableInfo } from '../../store/descriptions.js'
import type { SearchIndexDescription } from '../../store/search-store.js'
import type { Cli } from '../cli.js'
import { columns, count, showDuration, showKey, showNumber, showSeconds, showTime } from '../format.js'
import type { IndexFlags } from './index-upkeep.js'

export async function listIndexes(cli: Cli, { table: name }: { table?: string }): Promise<void> {
  const store = await cli.store()
  const tables =
    name === undefined
      ? await store.listTables(cli.call)
      : [toTableInfo(await store.engine.rows.loadTable(checkName(name, 'table')))]
  const secondary = tables.flatMap((table) => table.secondaryIndexes.map((index) => ({ table: table.name, ...index })))
  const search = await store.listSearchIndexes(name, cli.call)
  const rows = [
    ...secondary.map(({ table, name, key }) => [table, name, 'secondary', '', key.join(', ')]),
    ...search.map(({ table, name, timeToLive, fields }) => [
      table,
      name,
      'search',
      showSeconds(timeToLive),
      fields.map((field) => field.name).join(', '),
    ]),
  ]
  if (rows.length === 0 && !cli.json) return cli.note('There are no indexes.')
  await cli.print(
    { secondaryIndexes: secondary, searchIndexes: search },
    columns([['TABLE', 'INDEX', 'KIND', 'TTL', 'COLUMNS'], ...rows]),
  )
}

export async function describeIndex(cli: Cli, { table, name }: IndexFlags): Promise<void> {
  const index = await (await cli.store()).describeSearchIndex(table, name, cli.call)
  const { rowCount, lastError, engineIndex } = index
  const facts = [
    ['Search index', `${name} on table ${table}`],
    ['Created', showTime(index.createdAt)],
    ['TTL', showSeconds(index.timeToLive)],
    ['Phase', showPhase(index)],
    ['Rows', rowCount === undefined ? 'unknown' : showNumber(rowCount)],
    ['Backlog', showBacklog(index)],
    ['Rejected rows', showNumber(index.rejectedRows)],
    ['Worker', index.attended ? 'running' : 'none'],
    ...(engineIndex ? [['In the engine', engineIndex]] : []),
    ...(lastError ? [['Last error', `${lastError.message} (${lastError.code}, ${showTime(lastError.at)})`]] : []),
  ]
  const rowsOf = (fields: readonly SearchField[], parent: string): string[][] =>
    fields.flatMap((field) => {
      const path = parent + field.name
      const misfits =
        index.misfits && Object.hasOwn(index.misfits, path) ? showNumber(index.misfits[path] as number) : ''
      const type = `${field.type}${field.source ? ` from ${field.source}` : ''}`
      return [[path, type, misfits], ...rowsOf(field.fields ?? [], `${path}.`)]
    })
  await cli.print(index, `${columns(facts)}\n\n${columns([['FIELD', 'TYPE', 'MISFITS'], ...rowsOf(index.fields, '')])}`)
}

export async function listRejected(cli: Cli, { table, name, limit }: IndexFlags & { limit?: number }): Promise<void> {
  const store = await cli.store()
  const rejected = await store.listRejectedRows(table, name, { ...cli.call, limit })
  const misfits = await store.listMisfits(table, name, { ...cli.call, limit })
  const rows = [
    ...rejected.rows.map(({ key, reason }) => [showKey(Object.values(key)), '(the whole row)', reason]),
    ...misfits.rows.map(({ key, field, reason }) => [showKey(Object.values(key)), field, reason]),
  ]
  const more = Boolean(rejected.cursor ?? misfits.cursor)
  await cli.print(
    { rejected: rejected.rows, misfits: misfits.rows, more },
    rows.length > 0 ? columns([['KEY', 'FIELD', 'REASON'], ...rows]) : `Search index ${name} has taken every value.`,
  )
  if (more && !cli.json) cli.note('There may be more. Raise --limit to see them.')
}

export function showPhase({ phase, progress }: SearchIndexDescription): string {
  return progress?.totalRows ? `${phase} (${Math.floor((100 * progress.rows) / progress.totalRows)}%)` : phase
}

export function showBacklog({ backlog, oldestPendingMs }: SearchIndexDescription): string {
  return backlog === 0 ? 'none' : `${count(backlog, 'change')}, for ${showDuration(oldestPendingMs)}`
}
