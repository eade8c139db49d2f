// Tablestore changes a schema by building `<name>_reindex` beside an index, sending it a share of the searches, and
// then swapping the two names.
import { crc32 } from 'node:zlib'
import { findIndex } from '../../model/schema.js'
import type { StoredSearchIndex, Table, TableTarget } from '../../model/table.js'
import { invalid } from '../errors.js'
import type { QueryFlowWeight } from '../wire/messages/search-indexes.js'
import type { Decoded } from '../wire/protobuf.js'
import { indexNotesOf, withIndexNotes } from './notes.js'

type Weight = Decoded<typeof QueryFlowWeight>

/** An index, and the one that is built beside it. */
export interface Pair {
  readonly source: StoredSearchIndex
  readonly reindex: StoredSearchIndex
}

const SUFFIX = '_reindex'

/** The index that a new one called `name` is built beside. */
export function findSource(table: Table, name: string, sourceName: string): StoredSearchIndex {
  const source = findIndex(table.name, table.searchIndexes, sourceName)
  if (name === sourceName + SUFFIX) return source
  return invalid(`[index_name] must be ${sourceName}${SUFFIX} when source_index_name is ${sourceName}`)
}

/** The pair that an index is one of. */
export function pairOf({ searchIndexes }: Table, name: string): Pair | undefined {
  const sourceName = name.endsWith(SUFFIX) ? name.slice(0, -SUFFIX.length) : name
  const source = searchIndexes.find((index) => index.name === sourceName)
  const reindex = searchIndexes.find((index) => index.name === sourceName + SUFFIX)
  return source && reindex && { source, reindex }
}

export function partnerOf({ source, reindex }: Pair, name: string): string {
  return name === source.name ? reindex.name : source.name
}

export function needPair(table: Table, name: string): Pair {
  return pairOf(table, name) ?? invalid(`search index [${name}] has no index [${name}${SUFFIX}] beside it`)
}

export function weightsOf(table: TableTarget, pair: Pair): Weight[] {
  const percent = divertedPercent(table, pair)
  return [
    { indexName: pair.source.name, weight: 100 - percent },
    { indexName: pair.reindex.name, weight: percent },
  ]
}

export function withWeights(table: TableTarget, { source, reindex }: Pair, weights: readonly Weight[]): TableTarget {
  const [kept = -1, percent = -1] = [source, reindex].map(
    ({ name }) => weights.find(({ indexName }) => indexName === name)?.weight,
  )
  if (weights.length !== 2 || kept < 0 || percent < 0 || kept + percent !== 100)
    invalid(`[query_flow_weight] must give ${source.name} and ${reindex.name} weights in [0, 100] that add up to 100`)
  return withIndexNotes(table, { ...indexNotesOf(table, source.name), diverted: { indexId: reindex.id, percent } })
}

/** Swaps the names of a pair. Each name then answers all of its own searches. */
export function withSwapped(table: TableTarget, pair: Pair): TableTarget {
  const names = [pair.source.name, pair.reindex.name]
  const searchIndexes = table.searchIndexes.map((index) =>
    names.includes(index.name) ? { ...index, name: partnerOf(pair, index.name) } : index,
  )
  const notes = names.map((name) => ({ name: partnerOf(pair, name), schema: indexNotesOf(table, name).schema }))
  return withIndexNotes({ ...table, searchIndexes }, ...notes)
}

/** The index that answers a search. The query decides, and not chance, since a token suits only the index that gave it. */
export function answeringIndex(table: Table, index: StoredSearchIndex, query: Uint8Array): StoredSearchIndex {
  const pair = pairOf(table, index.name)
  return pair?.source === index && crc32(query) % 100 < divertedPercent(table, pair) ? pair.reindex : index
}

function divertedPercent(table: TableTarget, { source, reindex }: Pair): number {
  const { diverted } = indexNotesOf(table, source.name)
  return diverted?.indexId === reindex.id ? diverted.percent : 0
}
