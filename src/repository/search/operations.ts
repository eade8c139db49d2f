import type { Engine } from '../../engine/engine.js'
import { IndexSearch, type SearchCallOptions } from '../../engine/search/index-search.js'
import { parallelScan } from '../../engine/search/parallel-scan.js'
import { checkBoolean, checkInteger, checkProperties, kindOf } from '../../model/arguments.js'
import { abortedError, CALL_OPTIONS } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import { optional } from '../../model/search/checks.js'
import type { SearchRequest } from '../../model/search/request.js'
import { checkScanPart } from '../../model/search/scan.js'
import type { Fields, RowMapper } from '../mapper.js'
import { toColumnNames } from '../reads.js'
import type { UntypedShape } from '../shape.js'
import { checkDefined } from '../where.js'
import type { ParallelScanOptions, SearchOptions } from './options.js'
import { fromMatch, ResultReader } from './results.js'
import { type Asked, toAggregations } from './to-aggregations.js'
import { QueryTranslator, toHighlight } from './to-query.js'

export type AnySearchOptions = SearchOptions<UntypedShape, string>
export type AnyScanOptions = ParallelScanOptions<UntypedShape, string>

const WHAT = "the search's options"
const COMMON_OPTIONS = ['where', 'columns', 'consistent', 'onInvalidRow', ...CALL_OPTIONS]
const PAGE_OPTIONS = ['sort', 'limit', 'offset', 'cursor', 'total', 'collapse']
const SEARCH_OPTIONS = [...COMMON_OPTIONS, ...PAGE_OPTIONS, 'scores', 'scoring', 'highlight', 'aggregations']
const SCAN_OPTIONS = [...COMMON_OPTIONS, 'parallel', 'part', 'snapshot']
const DEFAULT_PARALLEL = 2
const MAX_PARALLEL = 64

/** What a search and a scan both start from. */
interface Plan {
  readonly index: IndexSearch
  readonly call: SearchCallOptions
  readonly reader: ResultReader
}

export async function search(
  engine: Engine,
  mapper: RowMapper,
  name: string,
  options: AnySearchOptions = {},
): Promise<Fields> {
  const { index, call, reader } = plan(engine, mapper, name, options, SEARCH_OPTIONS)
  const request = toSearchRequest(options)
  const result = await index.search(request, call)
  const [rows, hits]: [Fields[], Fields[]] = [[], []]
  for (const hit of result.hits) {
    const row = reader.row(hit.row)
    if (!row) continue
    rows.push(row)
    hits.push({ row, ...fromMatch(hit) })
  }
  return {
    rows,
    hits,
    total: result.total,
    cursor: result.token,
    aggregations: reader.aggregations(request.aggregations, result.aggregations),
  }
}

export function toSearchRequest(
  options: AnySearchOptions,
): SearchRequest & { readonly aggregations: readonly Asked[] } {
  const { sort = [], limit, offset, cursor, total, scores, scoring, collapse, highlight, aggregations } = options
  const translator = new QueryTranslator()
  const query = translator.whereIn(options, WHAT) ?? { type: 'all' }
  return {
    query: scoring === undefined ? query : translator.scoring(query, scoring),
    sort: translator.sort(sort),
    limit,
    offset,
    token: cursor,
    total,
    scores,
    collapse,
    highlight: optional(highlight, toHighlight),
    aggregations: aggregations === undefined ? [] : toAggregations(translator, aggregations),
  }
}

/** Checks the options at once, and reads nothing until the rows are iterated. */
export function scan(
  engine: Engine,
  mapper: RowMapper,
  name: string,
  options: AnyScanOptions = {},
): AsyncGenerator<Fields, void, undefined> {
  const { index, call, reader } = plan(engine, mapper, name, options, SCAN_OPTIONS)
  checkDefined(options, ['part'], WHAT)
  const { part = { index: 0, count: 1 }, parallel = DEFAULT_PARALLEL, snapshot = false } = options
  const request = {
    query: new QueryTranslator().whereIn(options, WHAT),
    part: checkScanPart(checkProperties(part, ['index', 'count'], "'part'")),
    parallel: checkInteger(parallel, 'parallel', 1, MAX_PARALLEL),
    snapshot: checkBoolean(snapshot, 'snapshot'),
  }
  return (async function* () {
    for await (const page of parallelScan(index, request, call)) {
      for (const found of page) {
        if (call.signal?.aborted) throw abortedError(call.signal)
        const row = reader.row(found)
        if (row) yield row
      }
    }
  })()
}

function plan(
  engine: Engine,
  mapper: RowMapper,
  name: string,
  options: AnySearchOptions | AnyScanOptions,
  known: readonly string[],
): Plan {
  checkProperties(options, known, WHAT)
  const { columns, consistent = false, onInvalidRow, signal, timeoutMs } = options
  if (onInvalidRow !== undefined && typeof onInvalidRow !== 'function')
    fail('INVALID_ARGUMENT', `onInvalidRow must be a function, not ${kindOf(onInvalidRow)}.`)
  const names = optional(columns, (input) => toColumnNames(mapper, input))
  return {
    index: new IndexSearch(engine, mapper.ref.name, name, mapper.ref.keyShape),
    call: { signal, timeoutMs, consistent: checkBoolean(consistent, 'consistent') },
    reader: new ResultReader(mapper, names, onInvalidRow),
  }
}
