import { runCall } from '../engine/call.js'
import type { DrainReport, PageOptions } from '../engine/mirror/mirror.js'
import type { SearchIndexCheck } from '../engine/mirror/soundness.js'
import type { Listed, SearchIndexStatus } from '../engine/mirror/status.js'
import type { DifferenceKind } from '../engine/mirror/verify.js'
import {
  checkBoolean,
  checkInteger,
  checkName,
  checkProperties,
  checkRecord,
  definedProperties,
} from '../model/arguments.js'
import { CALL_OPTIONS, type CallOptions } from '../model/call.js'
import { fail } from '../model/errors.js'
import type { Key, KeyValue } from '../model/keys.js'
import { findIndex, type SearchIndexSchema } from '../model/schema.js'
import { checkSearchLayout, type SearchLayout } from '../model/search/layout.js'
import type { StoredSearchIndex, Table } from '../model/table.js'
import type { Value } from '../model/values.js'
import { toSearchIndex } from '../repository/definition.js'
import { RowMapper } from '../repository/mapper.js'
import type { Page } from '../repository/options.js'
import type { SearchIndexSpec } from '../repository/search/definition.js'
import { checkOptions, refuseTaken, TableStore } from './table-store.js'

/** A search index's definition. */
export interface SearchIndexInfo extends SearchLayout {
  readonly table: string
  readonly name: string
  /** Seconds, or -1 for ever. */
  readonly timeToLive: number
  /** Milliseconds. */
  readonly createdAt: number
}

/** A search index's definition, and how it is doing. */
export interface SearchIndexDescription extends SearchIndexInfo, SearchIndexStatus {}

/** What `updateSearchIndex` can change. `fields` declares `virtual` and `presort` anew too; the rest stays unless given. */
export type SearchIndexChanges = SearchIndexSpec | Pick<SearchIndexSpec, 'timeToLive' | 'shards' | 'replicas'>

type KeyFields = Record<string, KeyValue | number>

/** A row that the engine refused, and that searches therefore miss. */
export interface RejectedRow {
  readonly key: KeyFields
  /** The engine's failure types. */
  readonly reason: string
  /** Milliseconds. */
  readonly rejectedAt: number
}

/** A value that does not fit its field. The row is searchable by its other fields. */
export interface Misfit {
  readonly key: KeyFields
  readonly field: string
  /** The cell that the field reads. */
  readonly value: Value
  readonly reason: string
}

/** How a search index differs from its table. */
export interface VerifyReport {
  /** The table's rows that the index should hold. */
  readonly rows: number
  /** Rows that only the table has. */
  readonly missing: number
  /** Rows that only the index has. */
  readonly extra: number
  /** Rows on which they disagree. */
  readonly different: number
  /** How many of all those `repair` mended. */
  readonly repaired: number
  /** The first 20 differences. */
  readonly examples: readonly { readonly key: KeyFields; readonly kind: DifferenceKind }[]
}

export interface ListOptions extends CallOptions {
  /** Rows in a page, up to 1,000. Default 100. */
  readonly limit?: number | undefined
  readonly cursor?: string | undefined
}

/** The part of a store that creates, describes, changes, checks and deletes search indexes. */
export class SearchStore extends TableStore {
  /** Adds a search index. It is built in the background, and searches wait for that. */
  createSearchIndex(
    table: string,
    name: string,
    index: SearchIndexSpec,
    options?: CallOptions,
  ): Promise<SearchIndexInfo> {
    return this.#change(table, name, options, (current) => {
      refuseTaken(current.searchIndexes, table, checkName(name, 'index'))
      return [...current.searchIndexes, toSearchIndex(name, index, current)]
    })
  }

  /**
   * Changes an index's TTL, shards or replicas, or declares its fields anew. A lowered TTL applies at the next run of
   * the `index-ttl` job. Any other change rebuilds the index while the old copy goes on serving.
   */
  updateSearchIndex(
    table: string,
    name: string,
    changes: SearchIndexChanges,
    options?: CallOptions,
  ): Promise<SearchIndexInfo> {
    return this.#change(table, name, options, (current) => {
      const index = findIndex(table, current.searchIndexes, name)
      const given = definedProperties(checkRecord(changes, 'The changes'))
      const kept = { timeToLive: index.timeToLive, shards: index.layout.shards, replicas: index.layout.replicas }
      if (!('fields' in given)) checkProperties(given, [...Object.keys(kept), 'fields'], 'changes that give no fields')
      const spec = { ...kept, ...given }
      const { timeToLive, ...sizing } = spec
      const changed =
        'fields' in spec
          ? toSearchIndex(name, spec as SearchIndexSpec, current)
          : { name, timeToLive, layout: checkSearchLayout({ ...index.layout, ...sizing }, current) }
      return current.searchIndexes.map((other) => (other === index ? changed : other))
    })
  }

  /** Deletes a search index. The table's rows stay. */
  deleteSearchIndex(table: string, name: string, options?: CallOptions): Promise<void> {
    const { activity, admin, mirror } = this.engine
    const without = (current: Table): Table => {
      const index = findIndex(table, current.searchIndexes, name)
      return { ...current, searchIndexes: current.searchIndexes.filter((other) => other !== index) }
    }
    return activity.run(() => admin.alter(table, without, checkOptions(options)).then(() => mirror.tidy()))
  }

  override deleteTable(name: string, options?: CallOptions & { readonly cascade?: boolean }): Promise<void> {
    return this.engine.activity.run(() => super.deleteTable(name, options).then(() => this.engine.mirror.tidy()))
  }

  /** The search indexes of one table, or of all. */
  listSearchIndexes(table?: string, options?: CallOptions): Promise<SearchIndexInfo[]> {
    const { activity, catalog, timeoutMs } = this.engine
    return activity.run(() =>
      runCall(checkOptions(options), timeoutMs, async () => {
        const tables = table === undefined ? await catalog.list() : [await catalog.load(table)]
        return tables.flatMap((table) => table.searchIndexes.map((index) => toIndexInfo(table, index)))
      }),
    )
  }

  /** An index's definition and status. It changes nothing, and works while the engine is down. */
  async describeSearchIndex(table: string, name: string, options?: CallOptions): Promise<SearchIndexDescription> {
    const state = await this.engine.mirror.describe(table, name, checkOptions(options))
    return { ...toIndexInfo(state.table, state.index), ...state.status }
  }

  /** The rows that the engine refused. Each leaves the list once it is written again, or repaired, and taken. */
  async listRejectedRows(table: string, name: string, options: ListOptions = {}): Promise<Page<RejectedRow>> {
    return toPage(await this.engine.mirror.listRejected(table, name, toPageOptions(options)))
  }

  /** The values that did not fit their fields, in key order. */
  async listMisfits(table: string, name: string, options: ListOptions = {}): Promise<Page<Misfit>> {
    return toPage(await this.engine.mirror.listMisfits(table, name, toPageOptions(options)))
  }

  /** Compares an index with its table while writes go on, and with `repair` mends it. No time limit unless you set one. */
  async verifySearchIndex(
    table: string,
    name: string,
    options: CallOptions & { readonly repair?: boolean | undefined } = {},
  ): Promise<VerifyReport> {
    const { repair = false, ...call } = checkProperties(options, ['repair', ...CALL_OPTIONS], "verify's options")
    const found = await this.engine.mirror.verify(table, name, checkBoolean(repair, 'repair'), call)
    const { table: entry, examples, ...counts } = found
    return { ...counts, examples: withKeyFields(entry, examples) }
  }

  /**
   * Builds an index anew while the old copy goes on serving, and returns once the new one has taken over. With
   * `wait: false` it only asks for that. No time limit unless you set one.
   */
  async rebuildSearchIndex(
    table: string,
    name: string,
    options: CallOptions & { readonly wait?: boolean | undefined } = {},
  ): Promise<void> {
    const { wait = true, ...call } = checkProperties(options, ['wait', ...CALL_OPTIONS], "rebuild's options")
    await this.engine.mirror.rebuild(table, name, checkBoolean(wait, 'wait'), call)
  }

  /**
   * Builds every search index and brings it up to date, here and now. It is what a cron job calls where no process
   * runs with jobs on. When `timeoutMs` is up it returns with `done: false`, and the next call goes on from there.
   */
  async drainSearchIndexes(options: CallOptions = {}): Promise<DrainReport> {
    return this.engine.mirror.drain(checkProperties(options, CALL_OPTIONS, "drain's options"))
  }

  /** Finds out whether this database was restored or copied, or the engine has lost data. It changes nothing. */
  async checkSearchIndexes(options?: CallOptions): Promise<SearchIndexCheck> {
    return this.engine.mirror.check(checkOptions(options))
  }

  /**
   * Gives a copy of a database its own identity: it lets go of the original's indexes without touching them, and
   * builds its own. Returns the engine's names of the indexes that it let go of.
   */
  async detachSearchIndexes(options?: CallOptions): Promise<string[]> {
    return this.engine.mirror.detach(checkOptions(options))
  }

  #change(
    table: string,
    name: string,
    options: CallOptions | undefined,
    edit: (table: Table) => readonly SearchIndexSchema[],
  ): Promise<SearchIndexInfo> {
    const { activity, admin } = this.engine
    return activity.run(async () => {
      const changed = await admin.alter(
        table,
        (current) => ({ ...current, searchIndexes: edit(current) }),
        checkOptions(options),
      )
      return toIndexInfo(changed, findIndex(table, changed.searchIndexes, name))
    })
  }
}

function toIndexInfo(table: Table, { name, timeToLive, createdAt, layout }: StoredSearchIndex): SearchIndexInfo {
  return { table: table.name, name, timeToLive, createdAt, ...structuredClone(layout) }
}

function toPageOptions(options: ListOptions): PageOptions {
  const { limit = 100, cursor, ...call } = checkProperties(options, ['limit', 'cursor', ...CALL_OPTIONS], 'the options')
  const bytes = typeof cursor === 'string' ? Buffer.from(cursor, 'base64url') : undefined
  if (cursor !== undefined && bytes?.toString('base64url') !== cursor)
    fail('INVALID_CURSOR', 'The cursor is damaged. Start again without it.')
  return { ...call, limit: checkInteger(limit, 'limit', 1, 1000), after: bytes?.toString() }
}

function toPage<T extends { key: Key }>({ table, items, next }: Listed<T>): Page<Omit<T, 'key'> & { key: KeyFields }> {
  return { rows: withKeyFields(table, items), cursor: next && Buffer.from(next).toString('base64url') }
}

function withKeyFields<T extends { key: Key }>(
  table: Table,
  items: readonly T[],
): (Omit<T, 'key'> & { key: KeyFields })[] {
  const mapper = RowMapper.untyped(table)
  return items.map((item) => ({ ...item, key: mapper.fromKey(item.key) as KeyFields }))
}
