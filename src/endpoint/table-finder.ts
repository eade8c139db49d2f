import { type Catalog, tableNotFound } from '../engine/catalog/catalog.js'
import { refTo, type TableRef } from '../engine/rows/access.js'
import { checkName } from '../model/arguments.js'
import { hasCode } from '../model/errors.js'
import { KEY_TYPES, type KeyColumn, type KeyType } from '../model/keys.js'
import { indexOrder } from '../model/schema.js'
import type { StoredSecondaryIndex, Table } from '../model/table.js'
import { invalid, TablestoreError } from './errors.js'

/** What a request's table name stands for. Tablestore's clients read a secondary index as if it were a table. */
export interface Target {
  readonly table: Table
  readonly ref: TableRef
  /** The key that the client sees: the table's, or the index's completed one. */
  readonly key: readonly KeyColumn[]
  /** The index, the attribute columns that can be read through it, and whether a client made it. */
  readonly index?: { readonly name: string; readonly columns: readonly string[]; readonly ownsName: boolean }
}

const targets = new WeakMap<Table, Target>()

export function tableTarget(table: Table): Target {
  let target = targets.get(table)
  if (!target) {
    target = { table, ref: refTo(table), key: table.key }
    targets.set(table, target)
  }
  return target
}

/** The indexes that Tablestore's clients can describe and read: those whose columns could all be key columns. */
export function visibleIndexes({ secondaryIndexes }: Table): StoredSecondaryIndex[] {
  return secondaryIndexes.filter(({ key }) => key.every(({ type }) => KEY_TYPES.includes(type as KeyType)))
}

/** The attribute columns of an index. One that the typed API made has every declared column. */
export function carriedColumns(table: Table, index: StoredSecondaryIndex): readonly string[] {
  const others = table.columns.filter(({ name, type }) => type !== 'any' && !index.key.some((key) => key.name === name))
  return index.tablestore?.columns ?? others.map(({ name }) => name)
}

/** Resolves table names, through the catalog's cache where a stale answer would be found out. */
export class TableFinder {
  readonly #catalog: Catalog
  /** The table that each index made by a client was last found in. Such an index has its name to itself. */
  readonly #owners = new Map<string, string>()

  constructor(catalog: Catalog) {
    this.#catalog = catalog
  }

  /** Runs `work` on the table as last seen. If it refuses, which it must do before writing, that is confirmed. */
  async withCached<T>(name: string, work: (target: Target) => Promise<T>): Promise<T> {
    const cached = this.#catalog.cached(name)
    if (!cached) return work(await this.current(name))
    try {
      return await work(tableTarget(cached))
    } catch (error) {
      if (!(error instanceof TablestoreError || hasCode(error, 'KEY_CHANGED', 'TABLE_NOT_FOUND'))) throw error
      const target = await this.current(name)
      if (target.table === cached) throw error
      return work(target)
    }
  }

  /** The table or index as it is now. */
  async current(name: string): Promise<Target> {
    const table = await this.#currentTable(checkName(name, 'table'))
    if (table) return tableTarget(table)
    const owner = this.#owners.get(name)
    const [known] = indexTargets(name, [owner === undefined ? undefined : await this.#currentTable(owner)])
    if (known?.index.ownsName) return known
    this.#owners.delete(name)
    const named = indexTargets(name, await this.#catalog.list())
    const owning = named.filter(({ index }) => index.ownsName)
    const found = owning.length > 0 ? owning : named
    if (found.length > 1) invalid(`Several tables have an index named '${name}'. Give each index its own name.`)
    if (!found[0]) throw tableNotFound(name)
    if (owning[0]) this.#owners.set(name, found[0].table.name)
    return found[0]
  }

  async #currentTable(name: string): Promise<Table | undefined> {
    if (!this.#catalog.cached(name)) return this.#catalog.find(name)
    try {
      return (await this.#catalog.current(name)).table
    } catch (error) {
      if (hasCode(error, 'TABLE_NOT_FOUND')) return undefined
      throw error
    }
  }
}

function indexTargets(name: string, tables: readonly (Table | undefined)[]): Required<Target>[] {
  return tables.flatMap((table) => {
    const index = table && visibleIndexes(table).find((candidate) => candidate.name === name)
    if (!index) return []
    const key = indexOrder(table, index) as KeyColumn[]
    return {
      ...tableTarget(table),
      key,
      index: { name, columns: carriedColumns(table, index), ownsName: !!index.tablestore },
    }
  })
}
