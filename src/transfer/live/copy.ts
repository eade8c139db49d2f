import { hasCode } from '../../model/errors.js'
import { keyFromTexts, keyId } from '../../model/keys.js'
import { expiryCutoff } from '../../model/retention.js'
import type { TableTarget } from '../../model/table.js'
import type { Store } from '../../store/store.js'
import { definitionSource, surveyRows } from './definition-source.js'
import { warnOfLag } from './follower.js'
import { LocalTable } from './local-table.js'
import { findMigration, followingText, Migration, type MigrationState, stateOf } from './migration.js'
import { checkCopy, type PlanOptions, refuseOccupied } from './plan.js'
import { carrySchema, openRemoteTables } from './remote-schema.js'
import { type RemoteTable, toStretches } from './remote-table.js'
import { type Run, withRun } from './run.js'
import { markStream } from './shards.js'
import { replacing, type WholeRow } from './side.js'

/** What has been copied of a table, in this run and those before it. */
export interface CopyCounts {
  readonly table: string
  readonly rows: number
  /** Each version counts. */
  readonly cells: number
  /** Cells that had outlived the table's TTL when they arrived, so that no reader sees them. */
  readonly expiredCells: number
  /** Rows that cannot be held here. `onRefused` hears of each. */
  readonly refused: number
}

export interface CopyProgress extends CopyCounts {
  /** How many of the table's stretches are done, and how many it has. */
  readonly done: number
  readonly total: number
}

export interface CopyOptions extends PlanOptions {
  readonly onProgress?: ((progress: CopyProgress) => void) | undefined
}

export interface CopyResult {
  /** False if any row was refused. */
  readonly ok: boolean
  readonly tables: readonly (CopyCounts & { readonly leftBehind: readonly string[] })[]
  /** TypeScript source that defines the tables, with every column that was seen. */
  readonly definitions: string
}

/**
 * Copies tables from a live Tablestore instance, with their options, indexes and every version. Run again, it goes on
 * where it stopped. The tables refuse other writes until `cutOver`.
 *
 * @example
 * const { ok, definitions } = await copyTables(store, { tablestore, rowsPerSecond: 5000 })
 */
export function copyTables(store: Store, options: CopyOptions): Promise<CopyResult> {
  return withRun(store, options, ['once', 'onProgress'], async (run) => {
    // Every table is checked before any is touched.
    const plans = await run.each(await openRemoteTables(run), async (remote) => {
      const { schema, leftBehind } = await carrySchema(run, remote)
      return { remote, schema, leftBehind: [...leftBehind, ...(await checkCopy(run, remote, schema, options))] }
    })
    const copied = []
    for (const plan of plans) copied.push({ ...plan, ...(await copyTable(run, plan.remote, plan.schema, options)) })
    const tables = copied.map(({ schema, counts, leftBehind }) => ({ ...countsOf(schema.name, counts), leftBehind }))
    const definitions = definitionSource(copied, 'The columns are those that the rows had when they were copied.')
    return { ok: tables.every(({ refused }) => refused === 0), tables, definitions }
  })
}

async function copyTable(
  run: Run,
  remote: RemoteTable,
  schema: TableTarget,
  options: CopyOptions,
): Promise<MigrationState> {
  const { admin, catalog } = run.engine
  const { name } = remote
  // The stream would hold a second copy of every row, so it waits for the cutover.
  await admin.create({ ...schema, stream: undefined }).catch((error) => {
    if (!hasCode(error, 'TABLE_EXISTS')) throw error
  })
  const earlier = await findMigration(run, await admin.buildIndexes(await catalog.load(name)))
  if (earlier && !earlier.state.copy) return earlier.state
  const first = earlier?.state ?? (await begin(run, remote, schema, options))
  const readOnly = first.stream ? followingText(first.instance) : 'it is being copied from Tablestore.'
  return Migration.hold(
    run,
    name,
    async (found, isEmpty) => {
      if (found) return { state: stateOf(run, name, found) }
      return (await isEmpty()) ? { state: first, changes: { readOnly } } : refuseOccupied(name)
    },
    async (migration) => {
      const { state, table } = migration
      if (!state.copy) return state
      await copyRows(migration, remote, state.copy, options)
      const done = { ...state, copy: undefined }
      if (state.stream) await migration.alter({}, done)
      else
        await migration.alter(
          { readOnly: undefined, stream: table.stream ?? schema.stream },
          { ...done, leader: 'cellstore' },
        )
      return migration.state
    },
  )
}

/** The stream is marked before the first row is read, so no write can fall between the copy and the follower. */
async function begin(
  run: Run,
  remote: RemoteTable,
  schema: TableTarget,
  { once }: CopyOptions,
): Promise<MigrationState> {
  const stream = once ? undefined : await markStream(remote)
  const points = (await remote.splitPoints()).map(keyId)
  return {
    instance: run.client.instance,
    leader: 'tablestore',
    copy: { points, cursors: [null, ...points.map(() => null)] },
    stream,
    streamSettings: schema.stream,
    counts: { rows: 0, cells: 0, expiredCells: 0, changes: 0, refused: 0 },
    survey: { kinds: {}, count: 0 },
  }
}

async function copyRows(
  migration: Migration,
  leader: RemoteTable,
  { points, cursors }: NonNullable<MigrationState['copy']>,
  { onProgress }: CopyOptions,
): Promise<void> {
  const { run, table, state } = migration
  const [local, remote] = [new LocalTable(run, table), leader.in(run)]
  const keys = points
    .map((id) => JSON.parse(id) as string[])
    .map((texts) => keyFromTexts(table.key.slice(0, texts.length), texts))
  await run.together([...toStretches(keys).entries()], async ([at, stretch]) => {
    const saved = cursors[at]
    let reading = saved === true ? undefined : remote.readRange(stretch, saved ?? undefined)
    while (reading) {
      const { rows, cursor } = await reading
      // The next page is read while this one is written. If the write fails, nobody will ask how that went.
      reading = cursor === undefined ? undefined : remote.readRange(stretch, cursor)
      reading?.catch(() => {})
      const refusals = await local.write(rows.map((row) => replacing(row.key, row)))
      const refused = new Set(refusals.map(({ key }) => key))
      migration.refuse(refusals)
      count(
        migration,
        rows.filter(({ key }) => !refused.has(key)),
        local.now(),
      )
      cursors[at] = cursor ?? true
      await migration.checkpoint()
      warnOfLag(migration, remote)
      const done = cursors.filter((one) => one === true).length
      onProgress?.({ ...countsOf(table.name, state.counts), done, total: cursors.length })
    }
  })
}

function count({ table, state: { counts, survey } }: Migration, rows: readonly WholeRow[], now: number): void {
  const cutoff = expiryCutoff(now, table.options.timeToLive)
  surveyRows(survey, table.key, rows)
  counts.rows += rows.length
  for (const { cells } of rows) {
    counts.cells += cells.length
    for (const { version } of cells) if (version < cutoff) counts.expiredCells++
  }
}

function countsOf(table: string, { rows, cells, expiredCells, refused }: MigrationState['counts']): CopyCounts {
  return { table, rows, cells, expiredCells, refused }
}
