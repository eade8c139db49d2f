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
  /** Rises with every change. Each statement checks it, so a cached `Table` is never obeyed once it is stale. */
  readonly revision: number
  readonly createdAt: number
  readonly secondaryIndexes: readonly StoredSecondaryIndex[]
  readonly searchIndexes: readonly StoredSearchIndex[]
  readonly stream?: StoredStream | undefined
  /** While set, only restores may write; the text says why. */
  readonly readOnly?: string | undefined
  /** The definition that `sync` last applied, if any. */
  readonly applied?: TableSchema | undefined
  /** Notes that other faces keep with the table, such as Tablestore's reserved throughput. The rules ignore them. */
  readonly annotations: Readonly<Record<string, unknown>>
}
