import type { Operation } from '../history.js'

export const VIOLATIONS = {
  refused: 'a read showed a write that was refused, or never made',
  invalid: 'a read showed an expired or a surplus version',
  order: "no order explains a row's operations, as when a write is lost or a valid version swept",
  undecided: "the search for an order of a row's operations was given up",
  options: 'an update was taken or refused against the options in force',
  counter: 'a counter lost or gained an increment',
  atomicity: 'a transaction was applied in part',
  error: 'a call failed with a code that no fault explains',
  index: 'an index did not come to equal its table',
  process: 'a process ended by itself, or did not recover',
} as const

export interface Violation {
  readonly kind: keyof typeof VIOLATIONS
  readonly detail: string
}

export function violation(kind: Violation['kind'], operation: Operation, note = ''): Violation {
  return { kind, detail: `${note} ${JSON.stringify(operation)}`.trim() }
}
