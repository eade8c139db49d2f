// OpenSearch counts a histogram's empty groups only once it has made them all, so one far value can fill its heap.
import { intervalMillis } from '../../model/search/aggregations.js'
import { answerTo } from './aggregation-results.js'
import { type Item, type Level, levelOf } from './aggregations.js'
import type { Json } from './mapping.js'
import { tooLargeError } from './refusals.js'

/** The engines' default for `search.max_buckets`. */
const MAX_GROUPS = 65_535

/** Whether any of these is, or holds, a histogram that fills its gaps with empty groups. */
export function fillsGaps(items: readonly Item[]): boolean {
  return items.some((item) => widthToFill(item) !== undefined || fillsGaps(within(item)))
}

/** The same aggregations, giving no empty groups. */
export function withGapsLeft(items: readonly Item[]): Item[] {
  return items.map((item) => ({
    ...item,
    ...(widthToFill(item) !== undefined && { minCount: 1 }),
    ...('aggregations' in item && { aggregations: withGapsLeft(within(item)) }),
  }))
}

/** Refuses aggregations whose gaps are too wide to fill, going by the engine's answers to {@link withGapsLeft}. */
export function checkGaps(items: readonly Item[], answers: Json): void {
  if (countFilled(items, answers) > MAX_GROUPS)
    throw tooLargeError("Give each histogram with minCount 0 a 'min' and a 'max', or a wider interval.")
}

function countFilled(items: readonly Item[], answers: Json, level?: Level): number {
  let count = 0
  for (const [at, item] of items.entries()) {
    const { buckets = [] } = answerTo(item, at, answers, level)
    for (const bucket of buckets) count += countFilled(within(item), bucket, levelOf(item))
    const width = widthToFill(item)
    if (width === undefined || buckets.length < 2) continue
    const keys = buckets.map(({ key }) => Number(key)).sort((a, b) => a - b)
    const [first, last] = [keys[0], keys.at(-1)] as [number, number]
    // Where an interval is lost in the rounding of a key, the engine would never get to the next one.
    const stuck = [first, last].some((key) => key + width / 2 === key)
    count += stuck ? Number.POSITIVE_INFINITY : (last - first) / width + 1
  }
  return count
}

function widthToFill(item: Item): number | undefined {
  if (item.type === 'histogram' && item.minCount === 0) return item.interval
  return item.type === 'dateHistogram' && item.minCount === 0 ? intervalMillis(item.interval) : undefined
}

function within(item: Item): readonly Item[] {
  return ('aggregations' in item && item.aggregations) || []
}
