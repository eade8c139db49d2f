import type { ScannedRow } from '../../engine/rows/access.js'
import { checkName, definedProperties, quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import type { SortColumn } from '../../model/keys.js'
import { findIndex, indexOrder } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import { RowMapper } from '../../repository/mapper.js'
import { type AnyRangeOptions, planRange } from '../../repository/ranges.js'
import { READ_OPTIONS, toQuery, toVersionSelection } from '../../repository/reads.js'
import type { Cli } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'
import { count } from '../format.js'
import { writeFile } from '../input.js'
import { parseValues, parseWhere, toKey } from '../row-input.js'
import { fieldsOf, fieldsToJson, Listing, SHORTENED, showRow, toCliRow, versionsToJson } from '../row-output.js'

interface ReadFlags {
  readonly table: string
  readonly columns?: string[]
  readonly maxVersion?: number
  readonly output?: string
}

interface ScanFlags extends ReadFlags {
  readonly begin?: string
  readonly end?: string
  readonly prefix?: string
  readonly backward?: boolean
  readonly index?: string
  readonly where?: string
  readonly limit?: number
}

export async function getRow(cli: Cli, flags: ReadFlags & { pk: string }): Promise<ExitCode> {
  const { columns, maxVersion: maxVersions, output } = flags
  const values = parseValues(flags.pk, '--pk')
  const { rows } = (await cli.store()).engine
  const table = await rows.loadTable(checkName(flags.table, 'table'))
  const mapper = RowMapper.untyped(table)
  const query = {
    ...toQuery(mapper, { columns } as AnyRangeOptions, READ_OPTIONS),
    versions: maxVersions === undefined ? undefined : toVersionSelection({ maxVersions }),
  }
  const row = await rows.get(mapper.ref, toKey(table, table.key, values), query, cli.call)
  if (!row) {
    if (cli.json) await cli.write('null')
    else cli.note(`Table ${quote(table.name)} has no row with this key.`)
    return EXIT.notFound
  }
  if (output !== undefined) await writeFile(output, [toCliRow(row)])
  else await cli.write(cli.json ? rowToJson(table, row, flags) : showRow(table, row))
  return EXIT.ok
}

export async function scanRows(cli: Cli, flags: ScanFlags): Promise<void> {
  const { columns, maxVersion: maxVersions, output, index, limit, where } = flags
  const { rows: access } = (await cli.store()).engine
  const table = await access.loadTable(checkName(flags.table, 'table'))
  const order =
    index === undefined ? table.key : indexOrder(table, findIndex(table.name, table.secondaryIndexes, index))
  const options = definedProperties({
    ...cli.call,
    ...toBounds(table, order, flags),
    columns,
    index,
    limit,
    reverse: flags.backward,
    where: where === undefined ? undefined : parseWhere(where, '--where'),
    versions: maxVersions === undefined ? undefined : { maxVersions },
  })
  const read = await planRange(RowMapper.untyped(table), access, options as AnyRangeOptions)
  let total = 0
  async function* texts(toText: (rows: readonly ScannedRow[]) => string): AsyncGenerator<string> {
    for await (const rows of read.pages(access, limit ?? Number.POSITIVE_INFINITY)) {
      total += rows.length
      if (rows.length > 0) yield toText(rows)
    }
  }

  if (output !== undefined) {
    await cli.progress('Writing rows', (report) =>
      writeFile(
        output,
        texts((rows) => {
          report(total, limit)
          return rows.map(toCliRow).join('')
        }),
      ),
    )
    return cli.print({ rows: total }, `Wrote ${count(total, 'row')} to ${output}.`)
  }
  const listing = new Listing(table)
  const show = (rows: readonly ScannedRow[]): string => {
    if (cli.json) return rows.map((row) => rowToJson(table, row, flags)).join('\n')
    return (maxVersions ?? 1) > 1 ? listing.versions(rows) : listing.rows(rows.map((row) => fieldsOf(table, row)))
  }
  for await (const text of texts(show)) {
    await cli.write(text)
    if (cli.outputClosed) return
  }
  if (!cli.json) cli.note(`${count(total, 'row')}.${listing.shortened ? ` ${SHORTENED}` : ''}`)
}

function rowToJson(table: Table, row: ScannedRow, { maxVersion }: ReadFlags): string {
  return maxVersion === undefined ? fieldsToJson(fieldsOf(table, row)) : versionsToJson(table, row)
}

/** As in the Tablestore CLI: `--begin` is inclusive and `--end` is not, and `null` stands beyond every value. */
function toBounds(table: Table, order: readonly SortColumn[], flags: ScanFlags): Record<string, unknown> {
  const bound = (flag: 'prefix' | 'begin' | 'end', closed: string, open: string): Record<string, unknown> => {
    const given = flags[flag] === undefined ? [] : parseValues(flags[flag], `--${flag}`)
    const values = given.slice(0, given.findLastIndex((value) => value !== null) + 1)
    if (given.length > order.length || values.includes(null)) {
      const names = order.map(({ name }) => name).join(', ')
      fail('INVALID_KEY', `--${flag} takes values for ${names}, in that order, and only null may follow a null.`)
    }
    if (values.length === 0) return {}
    const key = toKey(table, order.slice(0, values.length), values)
    return {
      [values.length < given.length ? open : closed]: Object.fromEntries(
        key.map((value, at) => [order[at]?.name, value]),
      ),
    }
  }
  return {
    ...bound('prefix', 'prefix', 'prefix'),
    ...(flags.backward
      ? { ...bound('begin', 'lte', 'lte'), ...bound('end', 'gt', 'gte') }
      : { ...bound('begin', 'gte', 'gte'), ...bound('end', 'lt', 'lte') }),
  }
}
