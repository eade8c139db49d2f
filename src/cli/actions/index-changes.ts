import { checkName, checkRecord, definedProperties } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { findIndex } from '../../model/schema.js'
import type { SearchIndexSpec } from '../../repository/search/definition.js'
import type { Cli } from '../cli.js'
import { showSeconds } from '../format.js'
import { parseJson, readJsonFile } from '../input.js'
import { type IndexFlags, whileBuilding } from './index-upkeep.js'

interface DeclarationFlags extends IndexFlags {
  readonly fields?: string
  readonly input?: string
  readonly ttl?: number
  readonly wait: boolean
}

export async function createIndex(cli: Cli, flags: DeclarationFlags & { key?: [string, ...string[]] }): Promise<void> {
  const { table, name, key } = flags
  if (key) {
    const store = await cli.store()
    await cli.progress(`Building ${name}`, () => store.createSecondaryIndex(table, name, { key }, cli.call))
    return cli.print({ table, name, key }, `Created secondary index ${name} on table ${table}.`)
  }
  const declaration = await readDeclaration(flags)
  if (!declaration.fields)
    fail('INVALID_ARGUMENT', 'Give --fields or -i FILE for a search index, or --key for a secondary one.')
  await (await cli.store()).createSearchIndex(table, name, declaration, cli.call)
  await finish(cli, flags, 'Created')
}

export async function alterIndex(cli: Cli, flags: DeclarationFlags): Promise<void> {
  const changes = await readDeclaration(flags)
  if (Object.keys(changes).length === 0)
    fail('INVALID_ARGUMENT', 'Give something to change: --ttl, --fields or -i FILE.')
  await (await cli.store()).updateSearchIndex(flags.table, flags.name, changes, cli.call)
  await finish(cli, flags, 'Changed')
}

export async function dropIndex(
  cli: Cli,
  { table, name, secondary }: IndexFlags & { secondary?: boolean },
): Promise<void> {
  const store = await cli.store()
  const { searchIndexes, secondaryIndexes } = await store.engine.rows.loadTable(checkName(table, 'table'))
  const index = findIndex<{ name: string }>(
    table,
    secondary ? secondaryIndexes : [...searchIndexes, ...secondaryIndexes],
    name,
  )
  const kind = searchIndexes.some((other) => other === index) ? 'search' : 'secondary'
  await cli.confirm(`This deletes ${kind} index ${name} of table ${table}. Reads through it will fail; the rows stay.`)
  await (kind === 'search'
    ? store.deleteSearchIndex(table, name, cli.call)
    : store.deleteSecondaryIndex(table, name, cli.call))
  await cli.print({ table, name, deleted: true }, `Deleted ${kind} index ${name}.`)
}

/** The store checks it. */
async function readDeclaration({ fields, input, ttl }: DeclarationFlags): Promise<SearchIndexSpec> {
  const file = input === undefined ? {} : checkRecord(await readJsonFile(input), 'The declaration', 'INVALID_FILE')
  const given = { timeToLive: ttl, fields: fields === undefined ? undefined : parseJson(fields, '--fields') }
  return { ...file, ...definedProperties(given) } as SearchIndexSpec
}

/** Builds the index here, if it needs that and this process can. */
async function finish(cli: Cli, flags: DeclarationFlags, done: string): Promise<void> {
  const { table, name } = flags
  const store = await cli.store()
  let index = await store.describeSearchIndex(table, name, cli.call)
  const said = `${done} search index ${name} on table ${table}, with TTL ${showSeconds(index.timeToLive)}.`
  if (index.phase !== 'ready' && flags.wait && store.engine.mirror.configured) {
    await whileBuilding(cli, flags, () => store.drainSearchIndexes(cli.longCall)).catch((error) => {
      cli.note(`${said} Building it did not finish; a worker or index drain goes on with that.`)
      throw error
    })
    index = await store.describeSearchIndex(table, name, cli.call)
  }
  await cli.print(index, index.phase === 'ready' ? said : `${said} A worker or index drain will build it.`)
}
