import { fail, hasCode } from '../../model/errors.js'
import { distributeCatalog, isDistributed } from '../../postgres/citus/distribute.js'
import type { EngineContext } from '../context.js'
import type { TableAdmin } from './admin.js'

/**
 * Converts a store to Citus, or with `apply` false only checks that it has been. Each table is one transaction, so a
 * conversion that is cut short leaves a working store, and goes on from there the next time.
 */
export async function distributeStore(context: EngineContext, admin: TableAdmin, apply: boolean): Promise<void> {
  const { database, catalog, logger } = context
  const refuse = (): never =>
    fail(
      'MIGRATION_REQUIRED',
      `Schema ${database.schema} is not distributed yet. Run \`cellstore migrate --distribute\`.`,
    )
  if (!(await isDistributed(database))) await (apply ? database.transaction(distributeCatalog) : refuse())
  for (const { name, distributed } of await catalog.list()) {
    if (distributed) continue
    if (!apply) refuse()
    logger.info({ table: name }, 'distributing a table')
    await admin.distribute(name).catch((error) => {
      if (!hasCode(error, 'TABLE_NOT_FOUND')) throw error
    })
  }
}
