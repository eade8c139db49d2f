import { checkName, definedProperties, quote } from '../../model/arguments.js'
import type { Change } from '../../model/change.js'
import { fail } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import { RowMapper } from '../../repository/mapper.js'
import { toUpdate } from '../../repository/to-change.js'
import { toFilter } from '../../repository/where.js'
import type { Cli } from '../cli.js'
import { showKey, showValue } from '../format.js'
import { parseJson } from '../input.js'
import { parseValues, parseWhere, type RowFlags, readRow, toKey } from '../row-input.js'
import { fieldsOf, fieldsToJson } from '../row-output.js'

interface WriteFlags extends RowFlags {
  readonly table: string
  readonly condition?: 'ignore' | 'exist' | 'not_exist'
  readonly if?: string
}

export function putRow(cli: Cli, flags: WriteFlags): Promise<void> {
  return write(cli, flags, 'Wrote', async (table) => ({ kind: 'put', ...(await readRow(table, flags)) }))
}

export function updateRow(cli: Cli, flags: WriteFlags & { increment?: string; remove?: string[] }): Promise<void> {
  return write(cli, flags, 'Updated', async (table) => {
    const { key, cells: sets, allocatesKey } = await readRow(table, flags)
    if (allocatesKey) fail('INVALID_KEY', 'Only put takes null for an auto-increment value. Give the whole key.')
    const { remove } = flags
    const increment = flags.increment === undefined ? undefined : parseJson(flags.increment, '--increment')
    const mapper = RowMapper.untyped(table)
    const { cells: others } = toUpdate(mapper, mapper.rawKey(key), { set: {}, increment, remove }, undefined)
    const twice = sets.find(({ column }) => remove?.includes(column))
    if (twice) fail('INVALID_ARGUMENT', `Column ${quote(twice.column)} is both set and removed.`)
    if (sets.length + others.length === 0)
      fail('INVALID_ARGUMENT', 'The update is empty. Give --attr, --increment or --remove.')
    return { kind: 'update', key, cells: [...sets, ...others] }
  })
}

export function deleteRow(cli: Cli, flags: WriteFlags & { pk: string }): Promise<void> {
  return write(cli, flags, 'Deleted', async (table) => ({
    kind: 'delete',
    key: toKey(table, table.key, parseValues(flags.pk, '--pk')),
    cells: [],
  }))
}

/** Prints the key, which may have been allocated, and the sums of any increments. */
async function write(
  cli: Cli,
  flags: WriteFlags,
  done: string,
  toChange: (table: Table) => Promise<Change>,
): Promise<void> {
  const { rows } = (await cli.store()).engine
  const table = await rows.loadTable(checkName(flags.table, 'table'))
  const mapper = RowMapper.untyped(table)
  const guards = definedProperties({
    exists: { ignore: undefined, exist: true, not_exist: false }[flags.condition ?? 'ignore'],
    filter: flags.if === undefined ? undefined : toFilter(mapper, parseWhere(flags.if, '--if'), '--if'),
  })
  const condition = Object.keys(guards).length > 0 ? guards : undefined
  const { key, incremented } = await rows.write(mapper.ref, { ...(await toChange(table)), condition }, cli.call)
  const sums = incremented.map(({ column, value }) => ` ${column} is now ${showValue(value)}.`)
  await cli.write(
    cli.json
      ? fieldsToJson(fieldsOf(table, { key, cells: incremented }))
      : `${done} row ${showKey(key)}.${sums.join('')}`,
  )
}
