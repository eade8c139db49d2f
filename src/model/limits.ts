import { type ErrorDetails, fail } from './errors.js'

/** The stated limits. All are Tablestore's, except where a comment gives another reason. */
export const LIMITS = {
  keyColumns: 4,
  keyValueBytes: 1024,
  valueBytes: 2 * 1024 * 1024,
  cellsPerWrite: 1024,
  bytesPerWrite: 4 * 1024 * 1024,
  columnsPerFullRow: 256,
  secondaryIndexes: 5,
  regexBytes: 256,
  /** Tablestore stops at 32 nodes; these only keep evaluation cheap and the stack shallow. */
  filterNodes: 1024,
  filterDepth: 32,
} as const

export type LimitName = keyof typeof LIMITS

/** Refuses `actual` if it is past the named limit. `subject` completes "… is 5, over the limit of 4". */
export function checkLimit(name: LimitName, actual: number, subject: string, details?: ErrorDetails): void {
  const limit = LIMITS[name]
  if (actual > limit) {
    fail('LIMIT_EXCEEDED', `${subject} is ${actual}, over the limit of ${limit}.`, { name, limit, actual, ...details })
  }
}
