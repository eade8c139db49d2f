import { type Operation, UNKNOWN } from '../history.js'
import { type Violation, violation } from './violation.js'

/**
 * Checks one counter, to which each increment adds 1. No two increments return one value, no value is below one that
 * was known earlier, and no value is higher than the increments that were acknowledged or unknown can account for.
 */
export function checkCounter(operations: readonly Operation[]): Violation[] {
  const answered = operations.filter(({ outcome }) => outcome === 'ok')
  const byEnd = answered.toSorted((x, y) => x.end - y.end)
  const found: Violation[] = []

  let [ended, known] = [0, 0]
  for (const operation of answered) {
    for (; (byEnd[ended] as Operation).end < operation.start; ended++) known = Math.max(known, byEnd[ended]?.n ?? 0)
    if ((operation.n as number) < known + (operation.kind === 'increment' ? 1 : 0))
      found.push(violation('counter', operation, `It had reached ${known} before`))
  }

  // Every value that no acknowledged increment returned needs an unknown one of its own, begun in time.
  const unknown = operations.filter(({ kind, outcome }) => kind === 'increment' && outcome === UNKNOWN)
  const isRead = ({ kind }: Operation): number => Number(kind === 'count')
  let [returned, last]: [number, Operation | undefined] = [0, undefined]
  for (const operation of answered.toSorted((x, y) => (x.n as number) - (y.n as number) || isRead(x) - isRead(y))) {
    if (operation.kind === 'increment') {
      if (last?.n === operation.n) found.push(violation('counter', operation, `${last?.id} returned the same as`))
      returned++
      last = operation
    }
    const missing = (operation.n as number) - returned
    if (
      (missing > 0 && (unknown[missing - 1]?.start ?? Infinity) > operation.end) ||
      (last?.start ?? 0) > operation.end
    ) {
      found.push(violation('counter', operation, 'Too few increments had begun for'))
      break
    }
  }
  return found
}
