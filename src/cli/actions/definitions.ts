import { type SyncReport, syncTables } from '../../engine/catalog/sync.js'
import { isRecord } from '../../model/arguments.js'
import { describeKey } from '../../model/keys.js'
import { planTable, type SchemaDifference } from '../../model/plan.js'
import type { DeclaredColumn, StreamSchema, TableSchema } from '../../model/schema.js'
import type { Cli } from '../cli.js'
import { loadDefinitions } from '../definition-file.js'
import { EXIT, type ExitCode } from '../exit.js'
import { columns, count, showSeconds } from '../format.js'
import { describeLoss, describeStreamLoss } from '../loss.js'
import { typeName } from '../table-file.js'

interface Plan extends SyncReport {
  /** What the changes would make unreadable, in words. */
  readonly warnings: readonly string[]
}

export async function plan(cli: Cli, { check }: { check?: boolean }, path: string): Promise<ExitCode> {
  const planned = await makePlan(cli, await loadDefinitions(path))
  const { changes, warnings } = planned
  await cli.print(planned, [showPlan(planned), ...warnings].join('\n'))
  return check && changes.length > 0 ? EXIT.findings : EXIT.ok
}

export async function apply(cli: Cli, _flags: unknown, path: string): Promise<void> {
  const definitions = await loadDefinitions(path)
  const planned = await makePlan(cli, definitions)
  if (!cli.json) await cli.write(showPlan(planned))
  if (planned.warnings.length > 0) await cli.confirm(planned.warnings.join('\n'))
  const { engine } = await cli.store()
  // Consent covers what was shown. Anything that has come to need it since is refused.
  const allowDataLoss = planned.changes.filter(({ hidesData }) => hidesData).map((change) => change.path)
  const applied = await cli.progress('Applying', () =>
    syncTables(engine, engine.admin, definitions, { ...cli.call, allowDataLoss }),
  )
  if (cli.json || applied.changes.length > 0)
    await cli.print(applied, `Applied ${count(applied.changes.length, 'change')}.`)
  const searched = ({ path, defined }: SchemaDifference): boolean =>
    path.includes('.searchIndexes.') || (!path.includes('.') && (defined as TableSchema).searchIndexes.length > 0)
  if (!cli.json && applied.changes.some(searched))
    cli.note('Search indexes are built in the background: by the application, a worker or index drain.')
}

async function makePlan(cli: Cli, definitions: readonly TableSchema[]): Promise<Plan> {
  const { engine } = await cli.store()
  const report = await cli.progress('Planning', () =>
    syncTables(engine, engine.admin, definitions, { ...cli.call, mode: 'plan' }),
  )
  const warnings: (string | undefined)[] = []
  for (const defined of definitions) {
    const table = await engine.catalog.find(defined.name)
    if (!table) continue
    const { target } = planTable(defined, table)
    const hiding = report.changes.filter(({ path, hidesData }) => hidesData && path.startsWith(`${table.name}.`))
    const retyped = hiding.filter(({ path }) => path.startsWith(`${table.name}.columns.`))
    if (hiding.length > retyped.length) {
      const sooner = `Table ${table.name} loses nothing at once, but will keep its data for less long.`
      warnings.push((await describeLoss(cli, table, target.options)) ?? sooner)
    }
    for (const { path } of retyped) warnings.push(`${path} holds values. Typed reads fail on those of the old type.`)
    warnings.push(describeStreamLoss(table, target.stream))
  }
  return { ...report, warnings: warnings.filter((warning) => warning !== undefined) }
}

function showPlan({ changes, drift }: Plan): string {
  const toRow = ({ path, current, defined }: SchemaDifference): string[] => {
    if (current === undefined) return [`+ ${path}`, showSetting(path, defined)]
    if (defined === undefined) return [`- ${path}`, showSetting(path, current)]
    return [`~ ${path}`, `${showSetting(path, current)} -> ${showSetting(path, defined)}`]
  }
  const planned = changes.length > 0 ? columns(changes.map(toRow)) : 'There is nothing to apply.'
  if (drift.length === 0) return planned
  const rows = drift.map(({ path, current, defined }) => [
    `  ${path}`,
    `${showSetting(path, current)}, where the definition has ${showSetting(path, defined)}`,
  ])
  return `${planned}\nChanged by other means, and left as it is:\n${columns(rows)}`
}

function showSetting(path: string, setting: unknown): string {
  const [, part] = path.split('.')
  if (setting === undefined) return 'none'
  if (part === undefined) return `a table with the key (${describeKey((setting as TableSchema).key)})`
  if (typeof setting === 'number' && part !== 'maxVersions') return showSeconds(setting)
  if (part === 'columns') return typeName(setting as DeclaredColumn)
  if (part === 'stream') {
    const { retention, oldValues } = setting as StreamSchema
    return `${showSeconds(retention)}${oldValues ? ', with old values' : ''}`
  }
  // A key, a secondary index's columns, or a search index's fields.
  const list = isRecord(setting) ? setting.fields : setting
  return Array.isArray(list)
    ? `(${list.map((column) => `${column.name} ${typeName(column)}`).join(', ')})`
    : String(setting)
}
