import { TablestoreError } from '../../endpoint/errors.js'
import { withDescribedIndex } from '../../endpoint/search/definitions.js'
import { toSecondaryIndex, withDefinedColumns, withStream } from '../../endpoint/tables/to-schema.js'
import { Empty } from '../../endpoint/wire/messages/common.js'
import {
  DescribeSearchIndexResponse,
  ListSearchIndexRequest,
  ListSearchIndexResponse,
  SearchIndexName,
} from '../../endpoint/wire/messages/search-indexes.js'
import { ListTableResponse } from '../../endpoint/wire/messages/tables.js'
import { quote } from '../../model/arguments.js'
import { CellstoreError, fail } from '../../model/errors.js'
import { checkSchema } from '../../model/schema.js'
import type { TableTarget } from '../../model/table.js'
import { RemoteTable } from './remote-table.js'
import type { Run } from './run.js'

export interface CarriedSchema {
  readonly schema: TableTarget
  /** What Tablestore's table has and `schema` has not, each with the reason. */
  readonly leftBehind: string[]
}

/** The tables to copy. */
export async function openRemoteTables(run: Run): Promise<RemoteTable[]> {
  const { tables } = run.options
  const names = tables ?? (await run.call('ListTable', [Empty, ListTableResponse], {})).tableNames.toSorted()
  if (names.length === 0) fail('TABLE_NOT_FOUND', `Instance ${quote(run.client.instance)} has no tables.`)
  const opened = await run.each([...new Set(names)], (name) => RemoteTable.open(run, name))
  const indexes = opened.flatMap((table) => table.indexes.map(({ name }) => name))
  return opened.filter(({ name }) => !indexes.includes(name))
}

/** As much of a table's schema as can be held here. It fails if the key or the options cannot. */
export async function carrySchema(run: Run, remote: RemoteTable): Promise<CarriedSchema> {
  const { name: tableName, key, options, description } = remote
  const leftBehind: string[] = []
  const bare = { name: tableName, key, options, columns: [], secondaryIndexes: [], searchIndexes: [] }
  let schema: TableTarget = checkSchema(bare)
  const add = async (what: string, make: () => TableTarget | Promise<TableTarget>): Promise<void> => {
    try {
      schema = checkSchema(await make())
    } catch (error) {
      const settled = error instanceof CellstoreError && error.code !== 'ABORTED' && !run.client.mayPass(error)
      if (!settled && !(error instanceof TablestoreError)) throw error
      leftBehind.push(`${what}: ${error.message}`)
    }
  }

  for (const column of description.tableMeta.definedColumn)
    await add(`Defined column ${quote(column.name)}`, () => withDefinedColumns(schema, [column]))
  await add('The Stream', () => withStream(schema, description.streamDetails))
  for (const meta of remote.indexes) {
    await add(`Secondary index ${quote(meta.name)}`, () => ({
      ...schema,
      secondaryIndexes: [...schema.secondaryIndexes, toSecondaryIndex(schema, meta)],
    }))
  }
  await add('The search indexes', async () => {
    const { indices } = await run.call('ListSearchIndex', [ListSearchIndexRequest, ListSearchIndexResponse], {
      tableName,
    })
    for (const { indexName = '' } of indices) {
      await add(`Search index ${quote(indexName)}`, async () => {
        const codec = [SearchIndexName, DescribeSearchIndexResponse] as const
        const described = await run.call('DescribeSearchIndex', codec, { tableName, indexName })
        const { table, vectorFields } = withDescribedIndex(schema, indexName, described)
        for (const path of vectorFields)
          leftBehind.push(
            `Vector field ${quote(path)} of search index ${quote(indexName)}: its column is copied, but cannot be searched.`,
          )
        return table
      })
    }
    return schema
  })
  const { read, write } = description.reservedThroughputDetails.capacityUnit
  if (read || write) leftBehind.push('Reserved throughput: nothing is metered here.')
  if (description.sseDetails?.enable) leftBehind.push("Server-side encryption: encrypt Postgres's storage instead.")
  return { schema, leftBehind }
}
