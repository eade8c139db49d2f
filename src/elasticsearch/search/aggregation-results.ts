import {
  type AggregationResult,
  type Group,
  type GroupBy,
  type Grouping,
  geohashCell,
  intervalEnd,
} from '../../model/search/aggregations.js'
import type { Scalar } from '../../model/search/field-values.js'
import type { Checked } from '../../model/search/query.js'
import { encodeToken, type Position } from '../../model/search/tokens.js'
import { compositeScope, type Item, type Level, levelOf, nameAt, stepsTo } from './aggregations.js'
import type { EngineHits, RowReader } from './hits.js'
import type { Json } from './mapping.js'
import { type EnginePercentiles, fromEnginePercentiles } from './percentiles.js'

type Of<Type> = Item & { readonly type: Type }

interface Bucket extends Json {
  readonly key: unknown
  readonly doc_count: number
}

interface Answer extends Json {
  readonly value: number | null
  readonly values: EnginePercentiles
  readonly hits: EngineHits
  readonly buckets: readonly Bucket[]
}

export function fromEngineAggregations(
  items: readonly Item[],
  answers: Json,
  scope: string,
  rows: RowReader,
  level?: Level,
): AggregationResult[] {
  return items.map((item, at) => {
    const answer = answerTo(item, at, answers, level)
    const group = (bucket: Bucket): Group => ({
      count: bucket.doc_count,
      aggregations: fromEngineAggregations(
        (item as GroupBy<Checked>).aggregations ?? [],
        bucket,
        scope,
        rows,
        levelOf(item),
      ),
    })
    const { name, type } = item
    switch (type) {
      case 'topRows':
        return { name, type, rows: answer.hits.hits.map((hit) => rows.project(rows.whole(hit))) }
      case 'percentiles': {
        const values = fromEnginePercentiles(item.percentiles, answer.values, item.field.type !== 'double')
        return { name, type, field: item.field, values }
      }
      case 'field':
      case 'histogram':
      case 'dateHistogram': {
        const groups = answer.buckets.map((bucket) => ({ key: keyOf(item, bucket.key), ...group(bucket) }))
        return {
          name,
          type,
          field: item.field,
          groups: groups.filter(({ key }) => reachesIntoBounds(item, key as number)),
        }
      }
      case 'range':
      case 'distance': {
        const buckets = answer.buckets.toSorted((a, b) => Number(a.key) - Number(b.key))
        return {
          name,
          type,
          groups: buckets.map((bucket, place) => ({
            ...(item.ranges[place] as { from: number; to: number }),
            ...group(bucket),
          })),
        }
      }
      case 'filters':
        return { name, type, groups: answer.buckets.map(group) }
      case 'geoGrid':
        return {
          name,
          type,
          groups: answer.buckets.map((bucket) => ({
            key: bucket.key as string,
            ...geohashCell(bucket.key as string),
            ...group(bucket),
          })),
        }
      case 'composite':
        return compositeResult(item, answer.buckets, scope, group)
      default:
        return { name, type, field: item.field, value: answer.value === null ? undefined : Number(answer.value) }
    }
  })
}

/** The engine's answer to the item at this position, from within the steps that led to its field. */
export function answerTo(item: Item, at: number, answers: Json, level: Level): Answer {
  return stepsTo(item, level).reduce((outer) => outer[nameAt(at)] as Json, answers[nameAt(at)] as Json) as Answer
}

function reachesIntoBounds(item: Of<Grouping['type']>, key: number): boolean {
  if (item.type === 'field') return true
  const { min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY } = item as { min?: number; max?: number }
  return key <= max && (key >= min || intervalEnd(item, key) > min)
}

function keyOf({ type, field }: Grouping<Checked>, key: unknown): Scalar {
  if (field.type === 'keyword' || field.type === 'ip') return key as string
  if (field.type === 'boolean') return Boolean(key)
  return field.type === 'long' && type === 'field' ? BigInt(key as number | bigint) : Number(key)
}

function compositeResult(
  item: Of<'composite'>,
  buckets: readonly Bucket[],
  scope: string,
  group: (bucket: Bucket) => Group,
): AggregationResult {
  const { name, type, sources } = item
  const page = buckets.slice(0, item.size)
  const positionOf = (bucket: Bucket): Position =>
    sources.map((_, at) => (bucket.key as Record<string, Position[number]>)[nameAt(at)] ?? null)
  const last = buckets.length > page.length ? page.at(-1) : undefined
  return {
    name,
    type,
    sources,
    groups: page.map((bucket) => ({
      keys: positionOf(bucket).map((key, at) =>
        key === null ? undefined : keyOf(sources[at] as Grouping<Checked>, key),
      ),
      ...group(bucket),
    })),
    token: last && encodeToken(compositeScope(item, scope), { after: positionOf(last) }),
  }
}
