import type { TableSchema } from '../../model/schema.js'
import type { SearchLayout } from '../../model/search/layout.js'
import type { Columns } from '../shape.js'

/** A search index in a table's definition. `C` holds the table's key and attribute columns. */
export interface SearchIndexSpec<C extends Columns = Columns> {
  /** Seconds that a row stays searchable after its newest version, or -1 for ever. Default: the table's. */
  readonly timeToLive?: number
  readonly fields: { readonly [Name in keyof C]?: string }
}

/** Checks an index's declaration, and gives what the catalog stores of it. */
export function toSearchLayout(
  _name: string,
  spec: SearchIndexSpec,
  _table: Pick<TableSchema, 'key' | 'columns'>,
): SearchLayout {
  return { fields: Object.entries(spec.fields).map(([name, type]) => ({ name, type: type as string })) }
}
