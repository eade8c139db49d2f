import { checkName, definedProperties, quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import type { Cli } from '../cli.js'
import { count, showNumber, toJson } from '../format.js'
import { parseJson } from '../input.js'
import { parseWhere } from '../row-input.js'
import { type Fields, fieldsToJson, Listing, SHORTENED } from '../row-output.js'

interface SearchFlags {
  readonly table: string
  readonly name?: string
  readonly where?: string
  readonly sort?: string[]
  readonly columns?: string[]
  readonly limit?: number
  readonly offset?: number
  readonly cursor?: string
  readonly aggregations?: string
  readonly consistent?: boolean
}

export async function searchRows(cli: Cli, flags: SearchFlags): Promise<void> {
  const { where, sort, aggregations, columns, limit, offset, consistent } = flags
  const request = definedProperties({
    ...cli.call,
    where: where === undefined ? undefined : parseWhere(where, '--where'),
    sort: sort?.map(toSorter),
    aggregations: aggregations === undefined ? undefined : parseJson(aggregations, '--aggregations'),
    cursor: flags.cursor,
    columns,
    limit,
    offset,
    consistent,
  })
  const store = await cli.store()
  const table = await store.engine.rows.loadTable(checkName(flags.table, 'table'))
  const page = await store
    .table(table.name)
    .search(flags.name ?? onlyIndex(table), { ...(request as object), total: true })
  const { total, cursor } = page
  const rows = page.rows.map((row): Fields => Object.entries(row) as Fields)
  const results = aggregations === undefined ? undefined : page.aggregations
  if (cli.json)
    return cli.write(
      `{"rows":[${rows.map(fieldsToJson).join(',')}],${toJson({ total, cursor, aggregations: results }).slice(1)}`,
    )

  const listing = new Listing(table)
  if (rows.length > 0) await cli.write(listing.rows(rows))
  if (results) await cli.write(toJson(results, 2))
  const notes = [
    `${showNumber(rows.length)} of ${count(total, 'match', 'matches')}.`,
    listing.shortened && SHORTENED,
    cursor && `For the next page, add --cursor ${cursor}`,
  ]
  cli.note(notes.filter(Boolean).join(' '))
}

function toSorter(text: string): Record<string, string> {
  const at = text.indexOf(':')
  return at < 0 ? { [text]: text === '$score' ? 'desc' : 'asc' } : { [text.slice(0, at)]: text.slice(at + 1) }
}

function onlyIndex({ name, searchIndexes }: Table): string {
  const [first, second] = searchIndexes
  if (!first) fail('INDEX_NOT_FOUND', `Table ${quote(name)} has no search index. Make one with index create.`)
  if (second) fail('INVALID_ARGUMENT', `Name an index with -n: ${searchIndexes.map((index) => index.name).join(', ')}.`)
  return first.name
}
