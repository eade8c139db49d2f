import type { Engine } from '../engine/engine.js'
import type { MapperSource } from './mapper-source.js'
import { SearchRepository } from './search/search-repository.js'
import type { Shape } from './shape.js'
import { type HistoryView, historyView, type TableView, tableView } from './view.js'

/** One table: its rows, its change stream, its search indexes and its reporting views. */
export class Repository<S extends Shape> extends SearchRepository<S> {
  readonly #engine: Engine
  readonly #source: MapperSource
  #view?: TableView<S>
  #historyView?: HistoryView<S>

  /** @internal */
  constructor(engine: Engine, source: MapperSource) {
    super(engine, source)
    this.#engine = engine
    this.#source = source
  }

  /** The table's reporting view, for Drizzle: one row per valid row, with the definition's types. */
  get view(): TableView<S> {
    this.#view ??= tableView(this.#engine.database.schemaName, this.#source.mapper)
    return this.#view
  }

  /** The view of the table's retained history, for Drizzle: one row per valid cell version. */
  get historyView(): HistoryView<S> {
    this.#historyView ??= historyView(this.#engine.database.schemaName, this.#source.mapper)
    return this.#historyView
  }
}
