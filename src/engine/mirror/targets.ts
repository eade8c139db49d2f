import type { SearchClient } from '../../elasticsearch/client.js'
import type { CallOptions } from '../../model/call.js'
import type { SearchLayout } from '../../model/search/layout.js'
import type { StoredSearchIndex, Table } from '../../model/table.js'

/** Where a search goes, and what it must leave out. */
export interface SearchTarget {
  readonly client: SearchClient
  /** The engine's name for the index that serves. It changes with every rebuild. */
  readonly name: string
  /** What that index was built with. During a rebuild it is not `index.layout`. */
  readonly layout: SearchLayout
  readonly table: Table
  readonly index: StoredSearchIndex
  readonly now: number
  /** Rows whose newest version is below this are gone, by the table's TTL or the index's (R11, R12). */
  readonly minVersion: number
  /** The call's signal and the time it has left, for the engine request. */
  readonly call: CallOptions
}

export interface TargetOptions extends CallOptions {
  /** First waits until every change committed before the call can be found. */
  readonly consistent?: boolean | undefined
  /** Whether an index with this older layout can answer. If not, the search waits for the rebuild. */
  readonly accepts?: ((layout: SearchLayout) => boolean) | undefined
}

/** What searches need of the mirror. */
export interface SearchTargets {
  /**
   * Runs `search` on the index as last seen, while one statement confirms that view. If the view proves out of date,
   * or the index is missing, the result or error is dropped and `search` runs again, so it must have no other effect.
   */
  withTarget<T>(
    table: string,
    index: string,
    options: TargetOptions,
    search: (target: SearchTarget) => Promise<T>,
  ): Promise<T>
}
