import type { KeyColumn } from '../../model/keys.js'
import type { Row } from '../../model/rows.js'
import { type Child, cellFor, type FieldValues, valuesOf } from '../../model/search/field-values.js'
import { type FieldRef, lineage } from '../../model/search/fields.js'
import { highlighter } from '../../model/search/highlight.js'
import { type Checked, type Highlight, type NestedQuery, positiveParts, type Query } from '../../model/search/query.js'
import type { Match } from '../../model/search/request.js'
import type { Position } from '../../model/search/tokens.js'
import { type DocumentRow, fromDocument } from '../document.js'

export interface EngineHit {
  readonly _score: number | null
  readonly _source: { readonly row: DocumentRow }
  readonly _nested?: NestedIdentity
  readonly sort: Position
  readonly inner_hits?: Readonly<Record<string, { readonly hits: EngineHits }>>
}

export interface EngineHits {
  readonly total?: { readonly value: number }
  readonly hits: readonly EngineHit[]
}

interface NestedIdentity {
  readonly offset: number
  readonly _nested?: NestedIdentity
}

type FoundRow = Pick<Row, 'key' | 'cells'>

/** Says why one hit matched. `offsets` lead from the row to the child that the hit is, if it is one. */
export type MatchReader = (hit: EngineHit, row: FoundRow, offsets: readonly number[]) => Match

const NOTHING: readonly never[] = Object.freeze([])

/** Turns documents into rows. */
export class RowReader {
  readonly keyColumns: readonly KeyColumn[]
  readonly #cutoff: number
  readonly #columns: ReadonlySet<string> | undefined

  /** Cells older than `cutoff` have expired, whether or not the mirror has followed that yet (R12). */
  constructor(keyColumns: readonly KeyColumn[], cutoff: number, columns: readonly string[] | undefined) {
    this.keyColumns = keyColumns
    this.#cutoff = cutoff
    this.#columns = columns && new Set(columns)
  }

  whole(hit: EngineHit): FoundRow {
    return fromDocument(this.keyColumns, hit._source.row, this.#cutoff)
  }

  /** The columns that were asked for. */
  project(row: FoundRow): FoundRow {
    const columns = this.#columns
    return columns ? { key: row.key, cells: row.cells.filter(({ column }) => columns.has(column)) } : row
  }
}

/** Highlights are made from the row that is returned, so they cannot show a cell that has expired. */
export function matchReader(
  keyColumns: readonly KeyColumn[],
  query: Query<Checked>,
  highlight: Highlight<Checked> | undefined,
): MatchReader {
  const highlighters = (highlight?.fields ?? []).map((item) => ({
    field: item.field,
    mark: highlighter(query, item),
  }))
  const nested = withInnerHits(query).map(({ field, query, innerHits }) => ({
    field,
    read: matchReader(keyColumns, query, innerHits?.highlight),
  }))
  if (highlighters.length + nested.length === 0) {
    return (hit) => ({ score: hit._score ?? undefined, highlights: NOTHING, innerHits: NOTHING })
  }
  return (hit, row, offsets) => ({
    score: hit._score ?? undefined,
    highlights: highlighters
      .map(({ field, mark }) => ({
        field: field.path,
        fragments: mark(valuesAt(keyColumns, row, field, offsets) as string[]),
      }))
      .filter(({ fragments }) => fragments.length > 0),
    innerHits: nested.map(({ field, read }) => {
      const alive = cellFor(lineage(field)[0] as FieldRef, keyColumns, row) !== undefined
      const hits = (alive ? hit.inner_hits?.[field.path]?.hits.hits : undefined) ?? []
      return {
        field: field.path,
        hits: hits.map((inner) => {
          const own = offsetsOf(inner._nested)
          return { ...read(inner, row, own), offsets: own }
        }),
      }
    }),
  })
}

/** The outermost nested queries that ask for inner hits. */
function withInnerHits(query: Query<Checked>): NestedQuery<Checked>[] {
  return query.type === 'nested' && query.innerHits ? [query] : positiveParts(query).flatMap(withInnerHits)
}

function offsetsOf(identity: NestedIdentity | undefined): number[] {
  return identity ? [identity.offset, ...offsetsOf(identity._nested)] : []
}

/** A field's values in a row. On the way down, each offset picks one child of a nested field; past them, all count. */
function valuesAt(
  keyColumns: readonly KeyColumn[],
  row: FoundRow,
  field: FieldRef,
  offsets: readonly number[],
): FieldValues {
  const [top, ...below] = lineage(field) as [FieldRef, ...FieldRef[]]
  const cell = cellFor(top, keyColumns, row)
  let values = cell === undefined ? NOTHING : valuesOf(top, cell, () => {})
  let level = 0
  for (const { name, parent } of below) {
    const offset = parent?.type === 'nested' ? offsets[level++] : undefined
    const place = parent?.fields?.findIndex((sub) => sub.name === name) as number
    const children = offset === undefined ? values : values.slice(offset, offset + 1)
    values = children.flatMap((child) => (child as Child)[place] as FieldValues)
  }
  return values
}
