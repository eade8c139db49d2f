import type { Engine } from '../engine/engine.js'
import type { MapperSource } from './mapper-source.js'
import { RowRepository } from './row-repository.js'
import type { Shape } from './shape.js'

/** One table: its rows, and its search indexes. */
export class Repository<S extends Shape> extends RowRepository<S> {
  /** @internal */
  constructor(engine: Engine, source: MapperSource) {
    super(engine.rows, source)
  }
}
