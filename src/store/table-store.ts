import { runCall } from '../engine/call.js'
import { type SyncOptions, type SyncReport, syncTables } from '../engine/catalog/sync.js'
import type { Engine } from '../engine/engine.js'
import { checkArray, checkBoolean, checkInteger, checkProperties, checkRecord, quote } from '../model/arguments.js'
import { CALL_OPTIONS, type CallOptions } from '../model/call.js'
import { fail } from '../model/errors.js'
import type { KeyValue } from '../model/keys.js'
import type { TableOptions } from '../model/retention.js'
import { findIndex, withOptions } from '../model/schema.js'
import type { Table, TableTarget } from '../model/table.js'
import {
  checkDefinition,
  type SecondaryIndexSpec,
  type StreamSpec,
  type TableDefinition,
  toSecondaryIndex,
  toStream,
} from '../repository/definition.js'
import { RowMapper } from '../repository/mapper.js'
import { Scope } from '../repository/scope.js'
import { type TableDescription, type TableInfo, toTableInfo } from './descriptions.js'

/** What `updateTable` can change. */
export interface TableChanges extends Partial<TableOptions> {
  /** Turns the change stream on or off, or changes its settings. */
  readonly stream?: boolean | StreamSpec | undefined
}

/** The part of a store that creates, describes, changes and deletes tables. */
export class TableStore extends Scope {
  /** @internal */
  readonly engine: Engine

  /** @internal */
  constructor(engine: Engine) {
    super(engine.rows)
    // Not enumerable, so that logging a store does not print its connection settings.
    this.engine = engine
    Object.defineProperty(this, 'engine', { enumerable: false })
  }

  /**
   * Creates or changes tables and their indexes. It applies what changed in each definition since it was last
   * applied, and reports other differences without reverting them.
   */
  sync(tables: readonly TableDefinition[], options: SyncOptions = {}): Promise<SyncReport> {
    const { engine } = this
    return engine.activity.run(() => {
      const { mode, allowDataLoss } = checkProperties(
        options,
        ['mode', 'allowDataLoss', ...CALL_OPTIONS],
        "sync's options",
      )
      if (![undefined, 'apply', 'plan', 'check'].includes(mode as string))
        fail('INVALID_ARGUMENT', "mode must be 'apply', 'plan' or 'check'.")
      if (allowDataLoss !== undefined) checkArray(allowDataLoss, 'allowDataLoss')
      const schemas = checkArray(tables, 'The tables').map((table) => checkDefinition(table as TableDefinition).schema)
      return syncTables(engine, engine.admin, schemas, options)
    })
  }

  /** Creates a table and its indexes. Unlike `sync`, it fails if there is one of that name. */
  createTable(table: TableDefinition, options?: CallOptions): Promise<TableInfo> {
    return this.engine.activity.run(async () => {
      const { schema } = checkDefinition(table)
      return toTableInfo(await this.engine.admin.create({ ...schema, applied: schema }, checkOptions(options)))
    })
  }

  /** Every table, by name. */
  listTables(options?: CallOptions): Promise<TableInfo[]> {
    const { activity, catalog, timeoutMs } = this.engine
    return activity.run(() =>
      runCall(checkOptions(options), timeoutMs, async () => (await catalog.list()).map(toTableInfo)),
    )
  }

  /** A table's options, row count and size. Counting reads the whole table; with `estimate`, only a sample. */
  describeTable(name: string, options?: CallOptions & { readonly estimate?: boolean }): Promise<TableDescription> {
    return this.engine.activity.run(async () => {
      const { table, size } = await this.engine.admin.describe(name, checkOptions(options, 'estimate'))
      return { ...toTableInfo(table), ...size }
    })
  }

  /** Changes a table's options. Once it returns, every process obeys them. */
  updateTable(name: string, changes: TableChanges, options?: CallOptions): Promise<TableInfo> {
    return this.alter(name, options, (table) => {
      const { stream, ...rest } = checkRecord(changes, 'The changes') as TableChanges
      const next = stream === undefined ? table.stream : stream === false ? undefined : toStream(stream, table.stream)
      return { ...table, options: withOptions(table.options, rest), stream: next }
    })
  }

  /** Deletes a table and all its rows. Its search indexes must be gone first, unless `cascade` takes them along. */
  deleteTable(name: string, options?: CallOptions & { readonly cascade?: boolean }): Promise<void> {
    return this.engine.activity.run(() => this.engine.admin.delete(name, checkOptions(options, 'cascade')))
  }

  /** Adds a secondary index on declared columns, and returns once it covers every row. Writes go on meanwhile. */
  createSecondaryIndex(
    table: string,
    name: string,
    index: SecondaryIndexSpec,
    options?: CallOptions,
  ): Promise<TableInfo> {
    return this.alter(table, options, (current) => {
      refuseTaken(current.secondaryIndexes, table, name)
      return { ...current, secondaryIndexes: [...current.secondaryIndexes, toSecondaryIndex(name, index, current)] }
    })
  }

  deleteSecondaryIndex(table: string, name: string, options?: CallOptions): Promise<TableInfo> {
    return this.alter(table, options, (current) => {
      const index = findIndex(table, current.secondaryIndexes, name)
      return { ...current, secondaryIndexes: current.secondaryIndexes.filter((other) => other !== index) }
    })
  }

  /** Keys, in order, that cut a table into stretches of about `bytes` each, to scan in parallel with `gte` and `lt`. */
  splitPoints(name: string, bytes: number, options?: CallOptions): Promise<Record<string, KeyValue>[]> {
    const { activity, admin, catalog } = this.engine
    return activity.run(async () => {
      const keys = await admin.splitPoints(name, checkInteger(bytes, 'bytes', 1024), checkOptions(options))
      const mapper = RowMapper.untyped(await catalog.load(name))
      return keys.map((key) => mapper.fromKey(key) as Record<string, KeyValue>)
    })
  }

  /** @internal */
  protected alter(
    name: string,
    options: CallOptions | undefined,
    edit: (table: Table) => TableTarget,
  ): Promise<TableInfo> {
    return this.engine.activity.run(async () =>
      toTableInfo(await this.engine.admin.alter(name, edit, checkOptions(options))),
    )
  }
}

/** Takes only a call's options and the named flags. */
export function checkOptions<Options extends CallOptions>(
  options: Options | undefined,
  ...flags: string[]
): Options | undefined {
  if (options === undefined) return undefined
  const given = checkProperties(options, [...flags, ...CALL_OPTIONS], "the call's options")
  for (const flag of flags) if (given[flag] !== undefined) checkBoolean(given[flag], flag)
  return options
}

export function refuseTaken(indexes: readonly { name: string }[], table: string, name: string): void {
  if (indexes.some((index) => index.name === name)) {
    fail('INDEX_EXISTS', `Table ${quote(table)} already has an index ${quote(name)}.`, { table, index: name })
  }
}
