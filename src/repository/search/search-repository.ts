import type { Engine } from '../../engine/engine.js'
import { StreamRepository } from '../changes.js'
import type { MapperSource } from '../mapper-source.js'
import type { Projection, Selected } from '../options.js'
import type { Shape } from '../shape.js'
import type { AggregationsOf } from './aggregation-types.js'
import type { FieldsOf, SearchIndexName } from './fields.js'
import { type AnyScanOptions, type AnySearchOptions, scan, search } from './operations.js'
import type { ParallelScanOptions, SearchOptions, SearchPage } from './options.js'

/** The part of a repository that reads the table's search indexes. */
export class SearchRepository<S extends Shape> extends StreamRepository<S> {
  readonly #engine: Engine

  /** @internal */
  constructor(engine: Engine, source: MapperSource) {
    super(engine, source)
    this.#engine = engine
  }

  /**
   * One page of the rows that match, as the index holds them. It trails the table a little, unless `consistent`.
   *
   * @example
   * const { rows, total } = await repo.search('recent', {
   *   where: { status: 'paid', note: { match: 'gift' } },
   *   sort: [{ total: 'desc' }],
   *   total: true,
   * })
   */
  search<
    Index extends SearchIndexName<S>,
    const Columns extends Projection<S> = undefined,
    Total extends boolean | number | undefined = undefined,
    const Aggregations extends AggregationsOf<FieldsOf<S, Index>> = Record<never, never>,
  >(
    index: Index,
    options?: SearchOptions<S, NoInfer<Index>, Columns, Total, Aggregations>,
  ): Promise<SearchPage<S, Index, Columns, Total, Aggregations>> {
    return this.run((mapper, _, own) => search(this.#engine, mapper, index, own as AnySearchOptions), options)
  }

  /**
   * Every row that matches, once, in no useful order and in constant memory. `timeoutMs` applies to each fetch.
   *
   * @example
   * for await (const order of repo.parallelScan('recent', { where: { status: 'paid' } })) console.log(order.id)
   */
  async *parallelScan<Index extends SearchIndexName<S>, const Columns extends Projection<S> = undefined>(
    index: Index,
    options?: ParallelScanOptions<S, NoInfer<Index>, Columns>,
  ): AsyncGenerator<Selected<S, Columns>, void, undefined> {
    yield* await this.run<[unknown], AsyncIterable<Selected<S, Columns>>>(
      async (mapper, _, own) => scan(this.#engine, mapper, index, own as AnyScanOptions),
      options,
    )
  }
}
