import { setTimeout as sleep } from 'node:timers/promises'
import { checkName } from '../../model/arguments.js'
import { invalid, logFields, refuse } from '../errors.js'
import { checkNewNames } from '../tables/namespace.js'
import { checkIndexedTable, checkIndexMeta, toSecondaryIndex, withDefinedColumns } from '../tables/to-schema.js'
import { Empty } from '../wire/messages/common.js'
import {
  AddDefinedColumnRequest,
  CreateIndexRequest,
  DeleteDefinedColumnRequest,
  DropIndexRequest,
} from '../wire/messages/tables.js'
import { type Operations, operation } from './operation.js'

/** A build that takes longer goes on after the answer, as in Tablestore, so that the client does not time out. */
const BUILD_WAIT_MS = 1000

/** Secondary indexes, and the defined columns that they are built on. */
export const indexOperations: Operations = {
  AddDefinedColumn: operation('write', AddDefinedColumnRequest, Empty, async ({ tableName, columns }, { engine }) => {
    await engine.admin.alter(tableName, (table) => withDefinedColumns(table, columns))
    return {}
  }),

  DeleteDefinedColumn: operation('write', DeleteDefinedColumnRequest, Empty, async (request, { engine }) => {
    const names = new Set(request.columns.map((name) => checkName(name, 'column')))
    await engine.admin.alter(request.tableName, (table) => {
      for (const name of names) {
        if (!table.columns.some((column) => column.name === name)) invalid(`Column '${name}' is not a defined column.`)
        const user = table.secondaryIndexes.find(
          ({ key, tablestore }) => key.some((column) => column.name === name) || tablestore?.columns.includes(name),
        )
        if (user) invalid(`Defined column '${name}' is used by index '${user.name}', and cannot be deleted.`)
      }
      return { ...table, columns: table.columns.filter(({ name }) => !names.has(name)) }
    })
    return {}
  }),

  CreateIndex: operation('write', CreateIndexRequest, Empty, async ({ mainTableName, indexMeta }, context) => {
    const { admin, catalog, activity, logger } = context.engine
    const index = checkIndexMeta(indexMeta)
    await checkNewNames(context, [index])
    const built = activity.run(() =>
      admin.alter(mainTableName, (table) =>
        checkIndexedTable({
          ...table,
          secondaryIndexes: [...table.secondaryIndexes, toSecondaryIndex(table, indexMeta)],
        }),
      ),
    )
    while ((await Promise.race([built, sleep(BUILD_WAIT_MS)])) === undefined) {
      if (!(await catalog.load(mainTableName)).secondaryIndexes.some(({ name }) => name === index)) continue
      built.catch((error) =>
        logger.error({ table: mainTableName, index, ...logFields(error) }, 'A secondary index could not be built'),
      )
      break
    }
    return {}
  }),

  DropIndex: operation('write', DropIndexRequest, Empty, async ({ mainTableName, indexName }, { engine }) => {
    await engine.admin.alter(mainTableName, (table) => {
      const secondaryIndexes = table.secondaryIndexes.filter(({ name }) => name !== indexName)
      if (secondaryIndexes.length === table.secondaryIndexes.length) refuse('OTSObjectNotExist')
      return { ...table, secondaryIndexes }
    })
    return {}
  }),
}
