import type { Operation } from '../history.js'

/** What a row does, one operation at a time. */
export interface Model<State> {
  readonly first: State
  /** The states in which the operation can leave the row; none if it cannot have had its result here. */
  step(state: State, operation: Operation): State[]
  changes(operation: Operation): boolean
  /** The same text for the same state. */
  describe(state: State): string
}

/** An operation that took effect, at one instant from its start to `end`. */
export interface Certain {
  readonly operation: Operation
  readonly end: number
}

/** Some operations put in order: all the certain ones before `next`, less those still `open`. */
interface Order<State> {
  readonly state: State
  readonly next: number
  readonly open: readonly number[]
  /** A bit for each of the doubtful ones that it has used. */
  readonly used: bigint
}

const MAX_ORDERS = 300_000

/**
 * Looks for an order of one row's operations that keeps to real time and that the model accepts. A `doubtful` one
 * may take effect at any time after its start, or never; orders that need fewer of those are tried first.
 * Gives `undefined` if there is one, and otherwise the operation that no order got past.
 */
export function linearize<State>(
  model: Model<State>,
  certain: readonly Certain[],
  doubtful: readonly Operation[],
): { stuckAt: Operation; gaveUp: boolean } | undefined {
  const at = (index: number): Certain => certain[index] as Certain
  const visited = new Map<string, bigint[]>()
  let furthest = { done: -1, index: 0 }
  let count = 0

  /** Opens every operation that can come next: those that start before any open one ends. */
  const widen = ({ state, next, open: before, used }: Order<State>): Order<State> & { deadline: number } => {
    const open = [...before]
    let deadline = Math.min(...open.map((index) => at(index).end))
    for (; next < certain.length && at(next).operation.start <= deadline; next++) {
      open.push(next)
      deadline = Math.min(deadline, at(next).end)
    }
    return { state, next, open, used, deadline }
  }

  for (let orders: Order<State>[] = [{ state: model.first, next: 0, open: [], used: 0n }]; orders.length > 0; ) {
    const met: ReturnType<typeof widen>[] = []
    for (let taken = orders.pop(); taken && count < MAX_ORDERS; taken = orders.pop()) {
      const order = widen(taken)
      const { state, next, open, used, deadline } = order
      if (open.length === 0) return undefined
      const place = `${next} ${open} ${model.describe(state)}`
      const earlier = visited.get(place) ?? []
      if (earlier.some((other) => (other & used) === other)) continue
      visited.set(place, [...earlier, used])
      count++
      const done = next - open.length
      if (done > furthest.done) furthest = { done, index: open.find((index) => at(index).end === deadline) as number }

      const after = (index: number): Order<State>[] =>
        model
          .step(state, at(index).operation)
          .map((state) => ({ state, next, open: open.filter((other) => other !== index), used }))
      // A read that fits here loses nothing by going first.
      const read = open.find((index) => !model.changes(at(index).operation) && after(index).length > 0)
      if (read === undefined) met.push(order)
      orders.push(...(read === undefined ? open.toSorted((x, y) => at(y).end - at(x).end) : [read]).flatMap(after))
    }
    if (count >= MAX_ORDERS) break
    orders = met.flatMap(({ state, next, open, used, deadline }) =>
      doubtful.flatMap((operation, index) => {
        const bit = 1n << BigInt(index)
        if (used & bit || operation.start > deadline) return []
        return model.step(state, operation).map((state) => ({ state, next, open, used: used | bit }))
      }),
    )
  }
  return { stuckAt: at(furthest.index).operation, gaveUp: count >= MAX_ORDERS }
}
