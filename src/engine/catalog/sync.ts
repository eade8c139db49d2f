import { isDeepStrictEqual } from 'node:util'
import { quote } from '../../model/arguments.js'
import { type CallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { fail, hasCode } from '../../model/errors.js'
import { planTable, type SchemaDifference } from '../../model/plan.js'
import { expiryCutoff } from '../../model/retention.js'
import type { TableSchema } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import { holdsExposedData } from '../../postgres/rows/statistics.js'
import { runCall } from '../call.js'
import type { EngineContext } from '../context.js'
import type { TableAdmin } from './admin.js'

export interface SyncOptions extends CallOptions {
  /** `apply` (the default) makes the changes; `plan` only reports them; `check` fails if there are any. */
  readonly mode?: 'apply' | 'plan' | 'check' | undefined
  /** The paths of the changes that may make stored data unreadable, such as `orders.timeToLive`. */
  readonly allowDataLoss?: readonly string[] | undefined
}

export interface SchemaChange extends SchemaDifference {
  /** Whether it would make stored data unreadable, now or sooner than before, and so needs consent. */
  readonly hidesData: boolean
}

export interface SyncReport {
  /** What changed in the definitions since they were last applied. */
  readonly changes: readonly SchemaChange[]
  /** Where a table was changed by other means. It is left as it is. */
  readonly drift: readonly SchemaDifference[]
}

/** Plans every table before it changes any, so that a refusal leaves them all untouched. */
export async function syncTables(
  context: EngineContext,
  admin: TableAdmin,
  definitions: readonly TableSchema[],
  { mode = 'apply', allowDataLoss = [], ...options }: SyncOptions,
): Promise<SyncReport> {
  // Planning may read a whole table, so it has no time limit unless the caller sets one.
  const { changes, drift, tables } = await runCall(options, MAX_TIMEOUT_MS, () => planAll(context, admin, definitions))
  if (mode === 'check' && changes.length > 0) {
    const paths = changes.map(({ path }) => path)
    fail('SYNC_REQUIRED', `The tables are behind their definitions: ${paths.join(', ')}. Run sync to apply them.`, {
      paths,
    })
  }
  if (mode !== 'apply') return { changes, drift }
  const paths = changes
    .filter(({ path, hidesData }) => hidesData && !allowDataLoss.includes(path))
    .map(({ path }) => path)
  if (paths.length > 0) {
    const consent = `allowDataLoss: [${paths.map((path) => `'${path}'`).join(', ')}]`
    fail(
      'CONSENT_REQUIRED',
      `Nothing was changed: this would make stored data unreadable. To go ahead, pass ${consent}.`,
      { paths },
    )
  }
  for (const defined of definitions) await applyDefinition(admin, defined, tables.get(defined.name), options)
  return { changes, drift }
}

async function planAll(
  { catalog, database }: EngineContext,
  admin: TableAdmin,
  definitions: readonly TableSchema[],
): Promise<SyncReport & { tables: Map<string, Table | undefined> }> {
  const now = await catalog.now()
  const changes: SchemaChange[] = []
  const drift: SchemaDifference[] = []
  const tables = new Map<string, Table | undefined>()
  for (const defined of definitions) {
    if (tables.has(defined.name))
      fail('INVALID_SCHEMA', `Table ${quote(defined.name)} is defined twice.`, { table: defined.name })
    const table = await catalog.find(defined.name)
    tables.set(defined.name, table)
    const plan = planTable(defined, table)
    drift.push(...plan.drift)
    if (table && plan.changes.length > 0) await admin.checkViews(table, plan.target)
    for (const { exposure, ...change } of plan.changes) {
      const hidesData =
        !!table &&
        !!exposure &&
        (await holdsExposedData(database, table, exposure, expiryCutoff(now, table.options.timeToLive)))
      changes.push({ ...change, hidesData })
    }
  }
  return { changes, drift, tables }
}

async function applyDefinition(
  admin: TableAdmin,
  defined: TableSchema,
  table: Table | undefined,
  options: CallOptions,
): Promise<Table> {
  if (table && isDeepStrictEqual(table.applied, defined)) return admin.buildIndexes(table, options)
  try {
    if (!table) return await admin.create({ ...defined, applied: defined }, options)
  } catch (error) {
    // Another process created it first, which leaves only the differences to apply.
    if (!hasCode(error, 'TABLE_EXISTS')) throw error
  }
  return admin.alter(defined.name, (current) => ({ ...planTable(defined, current).target, applied: defined }), options)
}
