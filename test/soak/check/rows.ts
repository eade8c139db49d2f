import { type Operation, UNKNOWN } from '../history.js'
import { type Certain, linearize } from './linearize.js'
import { endOf, isWrite, RowModel } from './row-model.js'
import { hasExpired, type SettingsHistory } from './settings.js'
import { type Violation, violation } from './violation.js'

/** Checks one row's operations, given by their start. */
export function checkRow(operations: readonly Operation[], settings: SettingsHistory): Violation[] {
  const writes = new Map(operations.filter(isWrite).map((write) => [write.id, write]))
  /** When each write was first known to have taken effect, by what somebody read. */
  const seenAt = new Map<string, number>()
  const found: Violation[] = []

  for (const operation of operations) {
    const { saw, kind, outcome, start, end, clockStart } = operation
    const allowed = outcome === 'ok'
    if (kind === 'update' && (allowed || outcome === 'UPDATE_NOT_ALLOWED')) {
      if (!settings.some(start, end, ({ allowUpdate }) => allowUpdate === allowed))
        found.push(violation('options', operation))
    }
    for (const cells of saw ? [saw.a, saw.b] : []) {
      for (const [place, [id, second]] of cells.entries()) {
        const write = writes.get(id)
        if (write?.outcome !== 'ok' && write?.outcome !== UNKNOWN)
          found.push(violation('refused', operation, `${id} ended with ${write?.outcome}:`))
        const valid = settings.some(
          start,
          end,
          ({ maxVersions, timeToLive }) =>
            place < maxVersions && !hasExpired(second ?? Infinity, clockStart, timeToLive),
        )
        if (!valid) found.push(violation('invalid', operation, `${id} in`))
        seenAt.set(id, Math.min(end, seenAt.get(id) ?? Infinity))
      }
    }
  }
  if (found.length > 0) return found

  const certain: Certain[] = []
  const doubtful: Operation[] = []
  for (const operation of operations) {
    const { id, outcome } = operation
    if (outcome === 'ok' || outcome === 'CONDITION_FAILED' || seenAt.has(id))
      certain.push({ operation, end: Math.min(endOf(operation), seenAt.get(id) ?? Infinity) })
    else if (outcome === UNKNOWN && isWrite(operation)) doubtful.push(operation)
  }
  const failure = linearize(new RowModel(settings), certain, doubtful)
  return failure ? [violation(failure.gaveUp ? 'undecided' : 'order', failure.stuckAt)] : []
}
