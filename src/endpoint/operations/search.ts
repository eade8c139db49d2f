import { IndexSearch } from '../../engine/search/index-search.js'
import type { CallOptions } from '../../model/call.js'
import { hasCode } from '../../model/errors.js'
import { findIndex } from '../../model/schema.js'
import { refuseVectors } from '../../model/search/checks.js'
import type { SearchRequest } from '../../model/search/request.js'
import type { StoredSearchIndex, Table } from '../../model/table.js'
import { invalid } from '../errors.js'
import { consumed } from '../rows/capacity.js'
import { schemaOf } from '../search/definitions.js'
import { inSearchTerms, type SearchNames } from '../search/errors.js'
import { fromAggregations } from '../search/from-aggregations.js'
import { answeringIndex } from '../search/reindexing.js'
import { fromMatch, RowWriter, toColumns } from '../search/rows.js'
import { countSplits, fromSessionId, toPart, toSessionId } from '../search/sessions.js'
import { vectorPaths } from '../search/to-layout.js'
import { QueryReader } from '../search/to-query.js'
import { checkPageSize, isUnordered, MAX_TABLE_ROWS, toSearchRequest } from '../search/to-request.js'
import { NO_BYTES, needed, toText } from '../search/values.js'
import {
  ComputeSplitsRequest,
  ComputeSplitsResponse,
  ParallelScanRequest,
  ParallelScanResponse,
  SearchRequestMessage,
  SearchResponse,
} from '../wire/messages/search.js'
import type { Encodable } from '../wire/protobuf.js'
import { type OperationContext, type Operations, operation } from './operation.js'

const DEFAULT_TIMEOUT_MS = 10_000

export const searchOperations: Operations = {
  Search: operation('read', SearchRequestMessage, SearchResponse, async (given, context) => {
    const search = needed(given.searchQuery, 'search_query')
    const request = toSearchRequest(search, given.columnsToGet)
    const run = (): Promise<Encodable<typeof SearchResponse>> =>
      withIndex(context, given, (table, named) => {
        const index = answeringIndex(table, named, search.query?.query ?? NO_BYTES)
        return answer(context, table, index, request, callOptions(given))
      })
    return (request.limit ?? 0) > MAX_TABLE_ROWS ? context.largeRead(run) : run()
  }),

  ComputeSplits: operation('read', ComputeSplitsRequest, ComputeSplitsResponse, ({ tableName, options }, context) => {
    const indexName = needed(options?.indexName, 'search index splits options')
    return withIndex(context, { tableName, indexName }, async (table) => {
      const index = new IndexSearch(context.engine, table.name, indexName)
      const { total = 0 } = await index.search({ limit: 0, total: true }, callOptions({}))
      const { session, layout } = await index.openSession({}, callOptions({}))
      const splits = countSplits(layout, total)
      return { sessionId: toSessionId({ splits, session }), splitsSize: splits }
    })
  }),

  ParallelScan: operation('read', ParallelScanRequest, ParallelScanResponse, (given, context) => {
    const scan = needed(given.scanQuery, 'scan_query')
    const { splits, session } = fromSessionId(given.sessionId) ?? {}
    const request = {
      lenient: true,
      query: scan.query && new QueryReader().query(scan.query),
      columns:
        toColumns(given.columnsToGet) ?? invalid('[parallel_scan] cannot take RETURN_ALL: use RETURN_ALL_FROM_INDEX'),
      part: toPart(scan.currentParallelId, scan.maxParallel, splits),
      limit: scan.limit,
      aliveSeconds: scan.aliveTime,
      session,
      token: toText(scan.token),
    }
    return context.largeRead(() =>
      withIndex(context, given, async ({ name }, index) => {
        const page = await new IndexSearch(context.engine, name, index.name).scan(request, callOptions(given))
        return { rows: page.rows.map(new RowWriter(page.table.key).write), nextToken: toBytes(page.token) }
      }),
    )
  }),
}

async function answer(
  { engine }: OperationContext,
  table: Table,
  index: StoredSearchIndex,
  request: SearchRequest,
  options: CallOptions,
): Promise<Encodable<typeof SearchResponse>> {
  checkPageSize(request, index.layout, table.key)
  const unordered = isUnordered(request, index.layout)
  const sorted: SearchRequest = unordered ? { ...request, sort: [{ by: 'score' }] } : request
  const result = await new IndexSearch(engine, table.name, index.name).search(sorted, options)
  const writer = new RowWriter(result.table.key)
  return {
    totalHits: result.total ?? -1,
    isAllSucceeded: true,
    rows: result.hits.map(({ row }) => writer.write(row)),
    searchHits: result.hits.map(fromMatch),
    nextToken: unordered ? undefined : toBytes(result.token),
    ...fromAggregations(request.aggregations ?? [], result.aggregations, writer),
    consumed: consumed(writer.bytes),
    reservedConsumed: consumed(undefined),
  }
}

/** Runs `work` on the index as last seen, and once more if its table proves to have changed. */
async function withIndex<T>(
  { engine: { catalog } }: OperationContext,
  names: SearchNames,
  work: (table: Table, index: StoredSearchIndex) => Promise<T>,
): Promise<T> {
  const { tableName = '', indexName = '' } = names
  const attempt = async (table: Table): Promise<T> => {
    const index = findIndex(tableName, table.searchIndexes, indexName)
    return work(table, index).catch((error) => {
      const unknown = hasCode(error, 'INVALID_QUERY') && error.details.reason === 'unknown' && error.details.field
      if (unknown && vectorPaths(schemaOf(table, index).fieldSchemas).includes(String(unknown))) refuseVectors()
      throw error
    })
  }
  try {
    const seen = catalog.cached(tableName) ?? (await catalog.load(tableName))
    const [outcome] = await Promise.allSettled([attempt(seen)])
    // An answer from the engine has brought the cache up to date. A refusal may have come before it was asked.
    const table =
      (outcome.status === 'fulfilled' && catalog.cached(tableName)) || (await catalog.current(tableName)).table
    if (table.id !== seen.id || table.revision !== seen.revision) return await attempt(table)
    if (outcome.status === 'rejected') throw outcome.reason
    return outcome.value
  } catch (error) {
    throw inSearchTerms(error, names)
  }
}

function callOptions({ timeoutMs = 0 }: { readonly timeoutMs?: number }): CallOptions {
  return { timeoutMs: timeoutMs > 0 ? timeoutMs : DEFAULT_TIMEOUT_MS }
}

function toBytes(token: string | undefined): Uint8Array | undefined {
  return token === undefined ? undefined : Buffer.from(token)
}
