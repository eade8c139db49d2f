import { holdsRows } from '../../engine/stream/transfers.js'
import { quote } from '../../model/arguments.js'
import { CellstoreError, type ErrorCode, fail } from '../../model/errors.js'
import { describeKey } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import { FOREVER, keepsLess } from '../../model/retention.js'
import type { TableSchema } from '../../model/schema.js'
import type { Store } from '../../store/store.js'
import { definitionSource, type Survey, surveyRows } from './definition-source.js'
import { checkReplay } from './local-table.js'
import { findMigration, stateOf } from './migration.js'
import type { MigrationOptions } from './options.js'
import { type CarriedSchema, carrySchema, openRemoteTables } from './remote-schema.js'
import type { RemoteTable } from './remote-table.js'
import { type Run, withRun } from './run.js'
import { replacing } from './side.js'

export interface PlanOptions extends MigrationOptions {
  /** For tables that nobody writes: they need no Stream, are not followed, and take writes once they are copied. */
  readonly once?: boolean | undefined
}

export interface TablePlan {
  readonly table: string
  /** Why the table cannot be copied, if it cannot. */
  readonly blocker: { readonly code: ErrorCode; readonly message: string } | undefined
  readonly carried: readonly string[]
  readonly leftBehind: readonly string[]
  /** What will be different afterwards. */
  readonly notes: readonly string[]
}

export interface CopyPlan {
  /** False if any table has a blocker. */
  readonly ok: boolean
  readonly tables: readonly TablePlan[]
  /** TypeScript source that defines the tables, with the columns of their first rows. */
  readonly definitions: string
}

const SAMPLE_ROWS = 1000

/**
 * Reports what a copy would and would not carry over. It changes nothing on either side.
 *
 * @example
 * const { ok, tables, definitions } = await planCopy(store, { tablestore })
 */
export function planCopy(store: Store, options: PlanOptions): Promise<CopyPlan> {
  return withRun(store, options, ['once'], async (run) => {
    const sampled: { schema: TableSchema; survey: Survey }[] = []
    const tables: TablePlan[] = []
    for (const remote of await openRemoteTables(run)) {
      const plan = { table: remote.name, carried: [] as string[], leftBehind: [] as string[], notes: [] as string[] }
      try {
        const { schema, leftBehind } = await carrySchema(run, remote)
        const survey = await sample(remote, leftBehind)
        sampled.push({ schema, survey })
        Object.assign(plan, { carried: describe(schema), leftBehind, notes: notesOn(remote, options) })
        plan.leftBehind.push(...(await checkCopy(run, remote, schema, options)))
        tables.push({ ...plan, blocker: undefined })
      } catch (error) {
        if (!(error instanceof CellstoreError) || ['ABORTED', 'REMOTE_FAILED'].includes(error.code)) throw error
        tables.push({ ...plan, blocker: { code: error.code, message: error.message } })
      }
    }
    const about = `The columns are those of each table's first ${SAMPLE_ROWS} rows. A copy writes this from all of them.`
    return { ok: tables.every(({ blocker }) => !blocker), tables, definitions: definitionSource(sampled, about) }
  })
}

/** Fails if the table cannot be copied. Otherwise it gives what a table that is already here lacks. */
export async function checkCopy(
  run: Run,
  remote: RemoteTable,
  schema: CarriedSchema['schema'],
  { once = false }: PlanOptions,
): Promise<string[]> {
  const { name } = remote
  const table = await run.engine.catalog.find(name)
  const found = table && (await findMigration(run, table))
  if (found) {
    const { copy, stream } = stateOf(run, name, found)
    if (copy && once !== !stream)
      fail(
        'INVALID_ARGUMENT',
        `The copy of table ${quote(name)} began ${once ? 'without' : 'with'} the once option. Go on the same way.`,
      )
  } else if (!once && !remote.description.streamDetails?.enableStream) {
    fail(
      'STREAM_NOT_ENABLED',
      `Table ${quote(name)} has no Stream in Tablestore, so writes made during the copy would be lost. Turn it on there or, if nobody writes to the table, use the once option (--once).`,
      { table: name },
    )
  }
  if (!table) return []
  checkSameKey(table, describeKey(remote.key))
  if (!found && (await holdsRows(run.engine, table))) refuseOccupied(name)
  const theirs = remote.options
  if (keepsLess(table.options, theirs)) {
    fail(
      'INVALID_SCHEMA',
      `Table ${quote(name)} here would hide some of the data: Tablestore's has timeToLive ${theirs.timeToLive} and maxVersions ${theirs.maxVersions}. Raise its options, or delete it.`,
      { table: name },
    )
  }
  const present = [...table.secondaryIndexes, ...table.searchIndexes].map((index) => index.name)
  return [...schema.secondaryIndexes, ...schema.searchIndexes]
    .filter((index) => !present.includes(index.name))
    .map((index) => `Index ${quote(index.name)}: the table here was made without it.`)
}

export function refuseOccupied(table: string): never {
  return fail('TABLE_EXISTS', `Table ${quote(table)} already has rows here. Delete it, or copy into another store.`, {
    table,
  })
}

/** Surveys the first rows, and adds to `leftBehind` why any of them would be refused. */
async function sample(remote: RemoteTable, leftBehind: string[]): Promise<Survey> {
  const survey = { kinds: {}, count: 0 }
  const reasons = new Set<string>()
  const { rows } = await remote.readRange({ from: undefined, to: undefined }, undefined, SAMPLE_ROWS)
  for (const row of rows) {
    try {
      checkReplay(remote.key, replacing(row.key, row))
      surveyRows(survey, remote.key, [row])
    } catch (error) {
      if (!(error instanceof CellstoreError)) throw error
      reasons.add(`Some rows: ${error.message}`)
    }
  }
  leftBehind.push(...[...reasons].slice(0, 10))
  return survey
}

function describe({ key, options, columns, secondaryIndexes, searchIndexes, stream }: TableSchema): string[] {
  const named = (what: string, items: readonly { name: string }[]): string[] =>
    items.length > 0 ? [`${what}: ${items.map(({ name }) => name).join(', ')}`] : []
  return [
    `Key: ${describeKey(key)}`,
    `Options: ${Object.entries(options)
      .map(([name, value]) => `${name} ${value}`)
      .join(', ')}`,
    ...named('Defined columns', columns),
    ...named('Secondary indexes', secondaryIndexes),
    ...named('Search indexes', searchIndexes),
    ...(stream ? [`Stream: ${stream.retention / 3600} hours, from the cutover on`] : []),
  ]
}

function notesOn({ key, options, picksVersions }: RemoteTable, { once }: PlanOptions): string[] {
  const notes = [
    options.timeToLive !== FOREVER && 'A row that has only a key has no version, so its TTL starts again.',
    !once && picksVersions && 'On the way back, Tablestore gives cells new versions, and so restarts their TTL.',
    !once &&
      key.some(({ autoIncrement }) => autoIncrement) &&
      'On the way back, Tablestore may refuse rows whose auto-increment value was picked here.',
  ]
  return notes.filter((note) => note !== false)
}
