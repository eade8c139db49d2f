import { isDeepStrictEqual } from 'node:util'
import type { CallOptions } from '../../model/call.js'
import { describeKey } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import { checkSchema } from '../../model/schema.js'
import { nextEntry, type Table, type TableTarget } from '../../model/table.js'
import { updateTable } from '../../postgres/catalog/entries.js'
import type { Session } from '../../postgres/database.js'
import { ReportViews } from '../../postgres/reporting/views.js'
import { dropSecondaryIndex } from '../../postgres/rows/secondary-indexes.js'
import { requestRescan } from '../../postgres/rows/sweep.js'
import type { EngineContext } from '../context.js'
import { changeFenced } from './fence.js'

/** Changes a table's entry, and what must follow it in the same transaction. It builds no index. */
export function alterEntry(
  context: EngineContext,
  name: string,
  edit: (table: Table, session: Session) => TableTarget | Promise<TableTarget>,
  options?: CallOptions,
): Promise<Table> {
  return changeFenced(context, name, options, async (session, table) => {
    const target = await edit(table, session)
    checkSameKey(table, describeKey(checkSchema(target).key))
    const next = nextEntry(table, target, await context.catalog.now(session))
    if (isDeepStrictEqual(asJson({ ...next, revision: table.revision }), asJson(table))) return table
    await updateTable(session, next)
    await reportViews(context, session).alter(table, next)
    for (const index of table.secondaryIndexes) {
      if (!next.secondaryIndexes.some(({ id }) => id === index.id)) await dropSecondaryIndex(session, table, index)
    }
    if (next.options.maxVersions < table.options.maxVersions) await requestRescan(session, table.id)
    return asJson(next)
  })
}

export function reportViews({ database }: EngineContext, session: Session): ReportViews {
  return new ReportViews(session, database.schemaName)
}

/** As the catalog would give it back: without the properties that are `undefined`. */
function asJson(table: Table): Table {
  return JSON.parse(JSON.stringify(table))
}
