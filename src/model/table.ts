import { randomInt } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import type { SearchIndexSchema, SecondaryIndexSchema, StreamSchema, TableSchema } from './schema.js'

/** An index's `id` tells it from an earlier index of the same name. It is never reused within a table. */
export interface StoredSearchIndex extends SearchIndexSchema {
  readonly id: number
  readonly createdAt: number
}

export interface StoredSecondaryIndex extends SecondaryIndexSchema {
  readonly id: number
  /** False until it covers the rows that were there before it. */
  readonly ready: boolean
}

export interface StoredStream extends StreamSchema {
  /** Tells this stream from one that the table had before. */
  readonly id: number
  readonly enabledAt: number
}

/** A table as the catalog holds it. */
export interface Table extends TableSchema {
  /** Never reused, so a table made again under the same name has another. */
  readonly id: number
  /** New with every change. Each statement checks it, so a cached `Table` is never obeyed once it is stale. */
  readonly revision: number
  readonly createdAt: number
  readonly secondaryIndexes: readonly StoredSecondaryIndex[]
  readonly searchIndexes: readonly StoredSearchIndex[]
  readonly stream?: StoredStream | undefined
  /** The highest id that any of its indexes or streams has had. */
  readonly lastPartId: number
  /** While set, only the holder of `lease` may write; the text says why. */
  readonly readOnly?: string | undefined
  /** Names the one process that is migrating the table. A new lease shuts out every write made under the last. */
  readonly lease?: string | undefined
  /** Whether its rows are spread over the workers of a Citus cluster. */
  readonly distributed?: boolean | undefined
  /** The definition that `sync` last applied, if any. */
  readonly applied?: TableSchema | undefined
  /** Notes that other faces keep with the table, such as Tablestore's reserved throughput. The rules ignore them. */
  readonly annotations: Readonly<Record<string, unknown>>
}

/** A change to a table: the schema that it should have, and optionally what else its entry holds. */
export type TableTarget = TableSchema & Partial<Pick<Table, 'readOnly' | 'lease' | 'applied' | 'annotations'>>

/** The entry that `table` has once changed to `target`. Parts that stay keep their ids; the rest get new ones. */
export function nextEntry<Entry extends Omit<Table, 'id'>>(table: Entry, target: TableTarget, now: number): Entry {
  let { lastPartId } = table
  const secondaryIndexes = target.secondaryIndexes.map((index): StoredSecondaryIndex => {
    const kept = table.secondaryIndexes.find(
      ({ name, key }) => name === index.name && isDeepStrictEqual(key, index.key),
    )
    return kept ? { ...kept, ...index } : { ...index, id: ++lastPartId, ready: false }
  })
  const searchIndexes = target.searchIndexes.map((wanted): StoredSearchIndex => {
    const { name, timeToLive, layout } = wanted
    // A stored index under another name is a rename, and needs no rebuild.
    const kept = table.searchIndexes.find((index) => ('id' in wanted ? index.id === wanted.id : index.name === name))
    return { name, timeToLive, layout, id: kept?.id ?? ++lastPartId, createdAt: kept?.createdAt ?? now }
  })
  const stream = target.stream && {
    ...target.stream,
    id: table.stream?.id ?? ++lastPartId,
    enabledAt: table.stream?.enabledAt ?? now,
  }
  return { ...table, ...target, secondaryIndexes, searchIndexes, stream, lastPartId, revision: newRevision() }
}

/** The entry of a new table. */
export function firstEntry({ demands: _, ...target }: TableTarget, now: number): Omit<Table, 'id'> {
  const empty = { secondaryIndexes: [], searchIndexes: [], stream: undefined, lastPartId: 0 }
  return nextEntry({ annotations: {}, ...target, ...empty, revision: 0, createdAt: now }, target, now)
}

/** Random, since a count would repeat after Postgres is restored, and make a process's lost entry pass for current. */
export function newRevision(): number {
  return randomInt(1, 2 ** 31)
}
