import type { KeyColumn } from '../../model/keys.js'
import type { Hit, Match, Selection } from '../../model/search/request.js'
import { nameOf } from '../errors.js'
import { sizeOfCells } from '../rows/capacity.js'
import { byColumn, toSelection } from '../rows/reads.js'
import { type ColumnsToGet, RETURN_TYPES, type WireHit } from '../wire/messages/search.js'
import { keyCells } from '../wire/plain-buffer.js'
import { writeRows } from '../wire/plain-buffer-writer.js'
import type { Decoded } from '../wire/protobuf.js'

/** The attribute columns that a request wants: by default none, and `undefined` for all. */
export function toColumns(given: Decoded<typeof ColumnsToGet> | undefined): Selection['columns'] {
  switch (nameOf(RETURN_TYPES, given?.returnType ?? RETURN_TYPES.none, 'column return type')) {
    case 'all':
      return undefined
    case 'indexed':
      return 'indexed'
    case 'specified':
      return toSelection({ columnsToGet: given?.columnNames ?? [], maxVersions: 1 }).columns ?? []
    case 'none':
      return []
  }
}

/** Encodes the rows of one response, each as a PlainBuffer of its own, and adds up their size. */
export class RowWriter {
  bytes = 0
  readonly #keyColumns: readonly KeyColumn[]

  constructor(keyColumns: readonly KeyColumn[]) {
    this.#keyColumns = keyColumns
  }

  readonly write = (row: Hit['row']): Uint8Array => {
    const key = keyCells(this.#keyColumns, row.key)
    this.bytes += sizeOfCells(key) + sizeOfCells(row.cells)
    return writeRows([{ key, cells: row.cells.toSorted(byColumn) }])
  }
}

export function fromMatch({ score, highlights, innerHits }: Match): WireHit {
  const fields = highlights.map(({ field, fragments }) => ({ fieldName: field, fragments }))
  return {
    score,
    highlightResult: fields.length > 0 ? { fields } : undefined,
    innerHits: innerHits.map(({ field, hits }) => ({
      path: field,
      hits: hits.map((hit) => ({ ...fromMatch(hit), nestedDocOffset: hit.offsets.at(-1) })),
    })),
  }
}
