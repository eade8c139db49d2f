import { hasCode } from '../../model/errors.js'
import type { Row } from '../../model/rows.js'
import type { AggregationResult, Group, Grouping } from '../../model/search/aggregations.js'
import type { Scalar } from '../../model/search/field-values.js'
import type { FieldRef } from '../../model/search/fields.js'
import type { Match } from '../../model/search/request.js'
import type { Fields, RowMapper } from '../mapper.js'
import type { RangeOptions } from '../options.js'
import type { UntypedShape } from '../shape.js'
import type { Asked } from './to-aggregations.js'

type FoundRow = Pick<Row, 'key' | 'cells'>
type OnInvalidRow = RangeOptions<UntypedShape>['onInvalidRow']

const NOTHING: Fields = Object.freeze({})

/** Gives the engine's results the definition's types. */
export class ResultReader {
  readonly #mapper: RowMapper
  readonly #columns: readonly string[] | undefined
  readonly #onInvalidRow: OnInvalidRow

  constructor(mapper: RowMapper, columns: readonly string[] | undefined, onInvalidRow: OnInvalidRow) {
    this.#mapper = mapper
    this.#columns = columns
    this.#onInvalidRow = onInvalidRow
  }

  /** `undefined` for a row that does not fit the definition, if the caller wants to go past those. */
  row({ key, cells }: FoundRow): Fields | undefined {
    const columns = this.#columns
    try {
      const wanted = columns ? cells.filter(({ column }) => columns.includes(column)) : cells
      return this.#mapper.fromRow({ key, cells: wanted }, columns)
    } catch (error) {
      if (!this.#onInvalidRow || !hasCode(error, 'TYPE_MISMATCH', 'REQUIRED_COLUMN_MISSING')) throw error
      this.#onInvalidRow(error, this.#mapper.rawKey(key))
      return undefined
    }
  }

  aggregations(asked: readonly Asked[], results: readonly AggregationResult[]): Fields {
    return Object.fromEntries(results.map((result, at) => [result.name, this.#result(asked[at] as Asked, result)]))
  }

  #result(asked: Asked, result: AggregationResult): unknown {
    const group = ({ aggregations, ...own }: Group): Fields => ({
      ...own,
      ...this.aggregations(asked.aggregations ?? [], aggregations),
    })
    switch (result.type) {
      case 'min':
      case 'max':
        return measure(result.field, result.value)
      case 'percentiles': {
        const found = new Map(result.values.map(({ percentile, value }) => [percentile, value]))
        const { percentiles } = asked as Asked & { type: 'percentiles' }
        return Object.fromEntries(percentiles.map((at) => [at, measure(result.field, found.get(at))]))
      }
      case 'topRows':
        return result.rows.flatMap((row) => this.row(row) ?? [])
      case 'field':
      case 'histogram':
      case 'dateHistogram':
        return result.groups.map((own) => ({ ...group(own), key: this.#key(result, own.key) }))
      case 'range':
      case 'distance':
      case 'geoGrid':
        return result.groups.map(group)
      case 'filters':
        return Object.fromEntries(result.groups.map((own, at) => [asked.filterNames?.[at], group(own)]))
      case 'composite': {
        const groups = result.groups.map(({ keys, ...own }) => ({
          key: Object.fromEntries(result.sources.map((source, at) => [source.name, this.#key(source, keys[at])])),
          ...group(own),
        }))
        return { groups, cursor: result.token }
      }
      default:
        return result.value
    }
  }

  /** A group of a column's own values has a key of the column's type. */
  #key({ type, field }: { type: Grouping['type']; field: FieldRef }, key: Scalar | undefined): unknown {
    if (key === undefined || field.type === 'date') return measure(field, key as number | undefined)
    const plain = type === 'field' && !field.parent && field.source === undefined
    const column = plain ? this.#mapper.column(field.name) : undefined
    return column?.kind === 'integer' ? column.fromValue(key as bigint, field.name) : key
  }
}

/** `parent` is the nested field whose child matched, and a dot: a child's fields go by their own names. */
export function fromMatch({ score, highlights, innerHits }: Match, parent = ''): Fields {
  const byField = <T extends { field: string }>(items: readonly T[], read: (item: T) => unknown): Fields =>
    items.length === 0
      ? NOTHING
      : Object.fromEntries(items.map((item) => [item.field.slice(parent.length), read(item)]))
  return {
    score,
    highlights: byField(highlights, ({ fragments }) => fragments),
    innerHits: byField(innerHits, ({ field, hits }) =>
      hits.map((hit) => ({ offset: hit.offsets.at(-1), offsets: hit.offsets, ...fromMatch(hit, `${field}.`) })),
    ),
  }
}

function measure(field: FieldRef, value: number | undefined): Date | number | undefined {
  return field.type === 'date' && value !== undefined ? new Date(value) : value
}
