import { checkName, definedProperties, quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { describeKey } from '../../model/keys.js'
import { checkSchema, DEFAULT_OPTIONS, type TableSchema, withOptions } from '../../model/schema.js'
import { toStream } from '../../repository/definition.js'
import { type TableDescription, type TableInfo, toTableInfo } from '../../store/descriptions.js'
import type { Cli } from '../cli.js'
import { columns, count, showBytes, showNumber, showSeconds, showTime, toJson } from '../format.js'
import { parseJson, readJsonFile, writeFile } from '../input.js'
import { describeLoss, describeStreamLoss } from '../loss.js'
import { fromTableFile, toColumns, toKeyColumns, toTableFile, typeName } from '../table-file.js'

interface SettingFlags {
  readonly ttl?: number
  readonly version?: number
  readonly versionOffset?: number
  readonly allowUpdate?: boolean
  readonly updateFullRow?: boolean
  readonly columns?: string
  readonly stream?: number | 'off'
  readonly streamOldValues?: boolean
  readonly readCu?: number
  readonly writeCu?: number
}

export async function createTable(
  cli: Cli,
  flags: SettingFlags & { table?: string; pk?: string; input?: string },
): Promise<void> {
  const file = flags.input === undefined ? undefined : fromTableFile(await readJsonFile(flags.input))
  const name = flags.table ?? file?.name
  const key = flags.pk === undefined ? file?.key : toKeyColumns(parseJson(flags.pk, '--pk'), '--pk')
  if (name === undefined || !key)
    fail('INVALID_ARGUMENT', 'Give the table with -t and its key with --pk, or both in -i FILE.')
  const bare = { columns: [], options: DEFAULT_OPTIONS, secondaryIndexes: [], searchIndexes: [] }
  const schema = checkSchema(withSettings({ ...bare, ...file, name, key }, flags))
  noteCapacity(cli, flags)
  // Not createTable, which would record a definition: a later apply then adopts this table, and removes nothing.
  const table = toTableInfo(await (await cli.store()).engine.admin.create(schema, cli.call))
  await cli.print(table, `Created table ${name}: ${showRetention(table)}.`)
}

export async function alterTable(cli: Cli, flags: SettingFlags & { table: string }): Promise<void> {
  const { table: name, json, timeout, yes, ...settings } = flags as typeof flags & Record<string, unknown>
  if (Object.keys(settings).length === 0)
    fail('INVALID_ARGUMENT', 'Give something to change, such as --ttl or --version.')
  const { engine } = await cli.store()
  const before = await engine.rows.loadTable(checkName(name, 'table'))
  // A change that the rules refuse is not worth a question.
  const after = checkSchema(withSettings(before, flags))
  noteCapacity(cli, flags)
  const losses = [await describeLoss(cli, before, after.options), describeStreamLoss(before, after.stream)].filter(
    Boolean,
  )
  if (losses.length > 0) await cli.confirm(losses.join('\n'))
  const table = toTableInfo(await engine.admin.alter(name, (current) => withSettings(current, flags), cli.call))
  await cli.print(table, `Changed table ${name}.\n${columns(optionRows(table))}`)
}

export async function describeTable(
  cli: Cli,
  flags: { table: string; printFormat?: 'table' | 'json'; output?: string; exact?: boolean },
): Promise<void> {
  const { table: name, printFormat, output, exact } = flags
  const store = await cli.store()
  if (output !== undefined || printFormat === 'json') {
    if (printFormat === 'table') fail('INVALID_ARGUMENT', '-o writes JSON. To keep the table, redirect the output.')
    const text = toJson(toTableFile(await store.engine.rows.loadTable(name)))
    return output === undefined ? cli.write(text) : writeFile(output, [`${text}\n`])
  }
  const table = await cli.progress('Counting rows', () =>
    store.describeTable(name, { ...cli.longCall, estimate: !exact }),
  )
  await cli.print(table, () => showTable(table))
}

export async function listTables(cli: Cli): Promise<void> {
  const tables = await (await cli.store()).listTables(cli.call)
  if (tables.length === 0 && !cli.json) return cli.note('There are no tables yet. Make one with create or apply.')
  const rows = tables.map(({ name, key, options, secondaryIndexes, searchIndexes }) => [
    name,
    describeKey(key),
    showSeconds(options.timeToLive),
    showNumber(options.maxVersions),
    [...secondaryIndexes, ...searchIndexes].map((index) => index.name).join(', '),
  ])
  await cli.print(tables, columns([['TABLE', 'KEY', 'TTL', 'VERSIONS', 'INDEXES'], ...rows]))
}

export async function dropTable(
  cli: Cli,
  { table: name, cascade }: { table: string; cascade?: boolean },
): Promise<void> {
  const store = await cli.store()
  const table = await store.describeTable(name, { ...cli.call, estimate: true })
  const indexes = table.searchIndexes.map((index) => index.name)
  if (indexes.length > 0 && !cascade) {
    const message = `Table ${quote(name)} has search indexes (${indexes.join(', ')}). Drop them first, or add --cascade.`
    fail('TABLE_HAS_INDEXES', message, { table: name, indexes })
  }
  const along = indexes.length > 0 ? `, and ${count(indexes.length, 'search index', 'search indexes')}` : ''
  await cli.confirm(`This deletes table ${name} for good, with ${showRows(table)}${along}.`)
  await store.deleteTable(name, { ...cli.call, cascade })
  await cli.print({ table: name, deleted: true }, `Deleted table ${name}.`)
}

function withSettings<T extends TableSchema>(table: T, flags: SettingFlags): T {
  const { ttl, version, versionOffset, allowUpdate, updateFullRow } = flags
  const options = { timeToLive: ttl, maxVersions: version, maxVersionOffset: versionOffset, allowUpdate, updateFullRow }
  const added = flags.columns === undefined ? [] : toColumns(parseJson(flags.columns, '--columns'), '--columns')
  // Declaring a column again is harmless. With another type it is a second column of that name, and is refused.
  const fresh = added.filter(
    (column) => !table.columns.some((known) => known.name === column.name && typeName(known) === typeName(column)),
  )
  return {
    ...table,
    options: withOptions(table.options, options),
    columns: [...table.columns, ...fresh],
    stream: streamOf(table.stream, flags),
  }
}

function streamOf(current: TableSchema['stream'], { stream, streamOldValues }: SettingFlags): TableSchema['stream'] {
  if (stream !== 'off' && (stream !== undefined || current))
    return toStream(definedProperties({ retention: stream, oldValues: streamOldValues }), current)
  if (streamOldValues) fail('INVALID_ARGUMENT', '--stream-old-values needs a stream. Add --stream 1d.')
  return undefined
}

function noteCapacity(cli: Cli, { readCu, writeCu }: SettingFlags): void {
  if (readCu || writeCu) cli.note('--read_cu and --write_cu are ignored: cellstore reserves no capacity.')
}

function showRetention({ options }: TableInfo): string {
  return `${count(options.maxVersions, 'version')} of each cell, kept ${options.timeToLive < 0 ? '' : 'for '}${showSeconds(options.timeToLive)}`
}

function showRows({ rowCount, estimated }: TableDescription): string {
  return `${estimated ? 'about ' : ''}${count(rowCount, 'row')}`
}

function optionRows({ options, stream }: TableInfo): string[][] {
  return [
    ['TTL', showSeconds(options.timeToLive)],
    ['Max versions', showNumber(options.maxVersions)],
    ['Version offset', showSeconds(options.maxVersionOffset)],
    ['Allow update', String(options.allowUpdate)],
    ['Update full row', String(options.updateFullRow)],
    ['Stream', stream ? `${showSeconds(stream.retention)}${stream.oldValues ? ', with old values' : ''}` : 'off'],
  ]
}

function showTable(table: TableDescription): string {
  const facts = [
    ['Table', table.name],
    ['Created', showTime(table.createdAt)],
    ['Size', `${showRows(table)}, ${showBytes(table.bytes)} (older versions: ${showBytes(table.historyBytes)})`],
    ...optionRows(table),
    ...table.secondaryIndexes.map(({ name, key, ready }) => [
      'Secondary index',
      `${name} on ${key.join(', ')}${ready ? '' : ' (not built yet)'}`,
    ]),
    ...table.searchIndexes.map(({ name, timeToLive }) => ['Search index', `${name}, TTL ${showSeconds(timeToLive)}`]),
  ]
  const declared = [
    ...table.key.map((column, at) => [
      column.name,
      typeName(column),
      at === 0 ? 'partition key' : column.autoIncrement ? 'key, auto-increment' : 'key',
    ]),
    ...table.columns.map((column) => [column.name, typeName(column), '']),
  ]
  return `${columns(facts)}\n\n${columns([['COLUMN', 'TYPE', ''], ...declared])}`
}
