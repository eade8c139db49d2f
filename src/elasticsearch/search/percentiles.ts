import type { Json } from './mapping.js'

/** What the engine gives for `keyed: false`. */
export type EnginePercentiles = readonly { readonly key: number; readonly value: number | null }[]

/** A digest this fine is exact for some hundreds of values, but too large to keep one for each group. */
const FINE_DIGEST: Json = { compression: 1000 }
/** Two readings this close differ by more than {@link STEP} of their size only where the engine jumps between values. */
const NUDGE = 1e-11
const STEP = 1e-8

/**
 * Where a percentile falls exactly between two values, Elasticsearch interpolates and OpenSearch gives the upper one.
 * So each is also read just below, which finds the lower one.
 */
export function toEnginePercentiles(percentiles: readonly number[], grouped: boolean): Json {
  const percents = [...new Set(percentiles.flatMap((percentile) => [justBelow(percentile), percentile]))]
  return { percents, keyed: false, tdigest: grouped ? undefined : FINE_DIGEST }
}

/** Empty if there were no values. */
export function fromEnginePercentiles(
  percentiles: readonly number[],
  answer: EnginePercentiles,
  whole: boolean,
): { percentile: number; value: number }[] {
  if (answer.some(({ value }) => value === null)) return []
  const readings = new Map(answer.map(({ key, value }) => [key, Number(value)]))
  return percentiles.map((percentile) => {
    const [lower, upper] = [readings.get(justBelow(percentile)), readings.get(percentile)] as [number, number]
    const value = upper - lower > STEP * Math.abs(upper) ? lower / 2 + upper / 2 : upper
    return { percentile, value: whole ? Math.trunc(value) + 0 : value }
  })
}

function justBelow(percentile: number): number {
  return percentile === 100 ? percentile : Math.max(0, percentile - NUDGE)
}
