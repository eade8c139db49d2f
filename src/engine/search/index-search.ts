import { RowReader } from '../../elasticsearch/search/hits.js'
import { runScan, runSearch } from '../../elasticsearch/search/search.js'
import { closeSnapshot, isLostSnapshot, openSnapshot, type Snapshot } from '../../elasticsearch/search/snapshots.js'
import { checkName } from '../../model/arguments.js'
import type { CallOptions } from '../../model/call.js'
import { checkSameKey } from '../../model/plan.js'
import { expiryCutoff } from '../../model/retention.js'
import type { SearchLayout } from '../../model/search/layout.js'
import { checkSearch, type SearchRequest, type SearchResult, type Selection } from '../../model/search/request.js'
import {
  checkAliveSeconds,
  checkScan,
  decodeSession,
  encodeSession,
  refuseSession,
  type ScanRequest,
  type ScanResult,
} from '../../model/search/scan.js'
import type { Table } from '../../model/table.js'
import type { Engine } from '../engine.js'
import type { SearchTarget } from '../mirror/targets.js'
import { observeCall } from '../telemetry/calls.js'

export interface SearchCallOptions extends CallOptions {
  /** First waits until every change committed before the call can be found. */
  readonly consistent?: boolean | undefined
}

/** What gave an answer. During a rebuild, `layout` may be the index's earlier one. */
export interface Answered {
  readonly table: Table
  readonly layout: SearchLayout
}

/** Searches and scans one search index. It holds no state, and the index is looked up by each call. */
export class IndexSearch {
  readonly #engine: Engine
  readonly #table: string
  readonly #index: string
  readonly #keyShape: string | undefined
  /** What cursors and sessions are valid for. */
  readonly #scope: string

  /** With `keyShape`, as a `TableRef` has it, a call fails with `KEY_CHANGED` if the table's key is another. */
  constructor(engine: Engine, table: string, index: string, keyShape?: string) {
    this.#engine = engine
    this.#table = checkName(table, 'table')
    this.#index = checkName(index, 'index')
    this.#keyShape = keyShape
    this.#scope = `${table} ${index}`
  }

  search(request: SearchRequest, options: SearchCallOptions = {}): Promise<SearchResult & Answered> {
    return this.#run(
      options,
      (layout) => checkSearch(layout, request, this.#scope),
      (target, search) => runSearch(target, search, rowReader(target, request)),
    )
  }

  /** One page of a scan, in no useful order. */
  scan(request: ScanRequest, options: SearchCallOptions = {}): Promise<ScanResult & Answered> {
    return this.#run(
      options,
      (layout) => checkScan(layout, request, this.#scope),
      async (target, scan) => {
        if (scan.session && scan.session.index !== target.name) refuseSession()
        const { rows, last, snapshotId } = await runScan(target, scan, rowReader(target, request)).catch((error) =>
          scan.session && isLostSnapshot(error) ? refuseSession() : Promise.reject(error),
        )
        return { rows, token: last && scan.tokenAfter(last, snapshotId) }
      },
    )
  }

  /** Takes a snapshot for the scan that `request` describes. It ends when it goes unread for `aliveSeconds`, or with a rebuild. */
  async openSession(
    request: Omit<ScanRequest, 'session' | 'token'> = {},
    options: SearchCallOptions = {},
  ): Promise<{ readonly session: string } & Answered> {
    let taken: Snapshot | undefined
    return this.#run(
      options,
      (layout) => checkScan(layout, request, this.#scope),
      async ({ client, name, call }) => {
        // This runs again if the index proves to have changed, and an engine holds only so many snapshots.
        if (taken) await closeSnapshot(client, taken, call)
        taken = await openSnapshot(client, name, checkAliveSeconds(request.aliveSeconds), call)
        return { session: encodeSession(this.#scope, { index: name, ...taken }) }
      },
    )
  }

  /** Frees a session's snapshot before its time. One that has ended already is no error. */
  async closeSession(session: string, options: CallOptions = {}): Promise<void> {
    const snapshot = decodeSession(this.#scope, session)
    await this.#engine.mirror.withTarget(this.#table, this.#index, options, ({ client, call }) =>
      closeSnapshot(client, snapshot, call),
    )
  }

  #run<Checked, T>(
    { signal, timeoutMs, consistent }: SearchCallOptions,
    check: (layout: SearchLayout) => Checked,
    run: (target: SearchTarget, checked: Checked) => Promise<T>,
  ): Promise<T & Answered> {
    const suits = (layout: SearchLayout | undefined): boolean => {
      try {
        return layout !== undefined && check(layout) !== undefined
      } catch {
        return false
      }
    }
    // Only a request that the new layout alone can answer waits for a rebuild. A bad one is refused at once.
    const accepts = (earlier: SearchLayout): boolean => suits(earlier) || !suits(this.#declaredLayout())
    const options = { signal, timeoutMs, consistent, accepts }
    const answer = async (target: SearchTarget): Promise<T & Answered> => {
      const { table, layout } = target
      if (this.#keyShape !== undefined) checkSameKey(table, this.#keyShape)
      return { table, layout, ...(await run(target, check(layout))) }
    }
    return observeCall('search', this.#table, () =>
      this.#engine.mirror.withTarget(this.#table, this.#index, options, answer),
    )
  }

  #declaredLayout(): SearchLayout | undefined {
    return this.#engine.catalog.cached(this.#table)?.searchIndexes.find(({ name }) => name === this.#index)?.layout
  }
}

function rowReader({ table, layout, now }: SearchTarget, { columns }: Selection): RowReader {
  const names =
    columns === 'indexed' ? layout.fields.flatMap(({ name, source }) => (source === undefined ? name : [])) : columns
  return new RowReader(table.key, expiryCutoff(now, table.options.timeToLive), names)
}
