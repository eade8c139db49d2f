import { type Operation, type Seen, UNKNOWN } from '../history.js'
import { LEAST_INDEX_TTL, MOST_VERSIONS } from '../tables.js'
import type { Model } from './linearize.js'
import { hasExpired, type SettingsHistory } from './settings.js'

/** A version: the call that gave the value, and the call that dated it. They differ after a full-row update. */
interface Version {
  readonly value: string
  readonly writer: Operation
}

/** All that was written to each column since it was last replaced, newest first, valid or not. */
export type RowState = Readonly<Record<'a' | 'b', readonly Version[]>>

const NO_ROW: RowState = { a: [], b: [] }

export function isWrite({ kind }: Operation): boolean {
  return kind === 'put' || kind === 'update' || kind === 'delete'
}

/**
 * One row under R4 to R8, written from the rules and sharing no code with the store. The clock and the options move
 * while a call runs, so a version may be certainly valid, certainly invalid, or either; only then is either accepted.
 */
export class RowModel implements Model<RowState> {
  readonly first = NO_ROW
  readonly #settings: SettingsHistory

  constructor(settings: SettingsHistory) {
    this.#settings = settings
  }

  describe({ a, b }: RowState): string {
    return [a, b].map((versions) => versions.map(({ value, writer }) => `${value}@${writer.id}`).join()).join('|')
  }

  changes(operation: Operation): boolean {
    return isWrite(operation) && operation.outcome !== 'CONDITION_FAILED'
  }

  step(state: RowState, operation: Operation): RowState[] {
    const { saw, outcome, kind, id } = operation
    if (saw && !this.#mayShow(state, saw, operation)) return []
    if (outcome === 'CONDITION_FAILED') return this.#mayJudge(state, operation, false) ? [state] : []
    if (!this.#mayJudge(state, operation, true)) return []
    if (!isWrite(operation)) return [state]
    if (kind === 'delete') return [NO_ROW]

    const old = kind === 'put' ? NO_ROW : state
    const add = (value: string, versions: readonly Version[]): Version[] =>
      [{ value, writer: operation }, ...versions].slice(0, MOST_VERSIONS)
    const a = add(id, old.a)
    if (operation.b) return [{ a, b: operation.b === 'remove' ? [] : add(id, old.b) }]
    const [b] = old.b
    if (!b || operation.table !== 'whole') return [{ a, b: old.b }]
    return [
      ...(this.#mayBeLive(b, operation) ? [{ a, b: add(b.value, old.b) }] : []),
      ...(this.#mayHaveExpired(b, operation) ? [{ a, b: [] }] : []),
    ]
  }

  /** Whether the write's condition may have come out as `verdict`. No row outlives its column `a`. */
  #mayJudge({ a: [newest] }: RowState, operation: Operation, verdict: boolean): boolean {
    const { ifA, ifExists } = operation
    const holds = (value?: string): boolean =>
      ifA ? value === ifA : ifExists === undefined || ifExists === (value !== undefined)
    if (!newest) return holds() === verdict
    return (
      (holds(newest.value) === verdict && this.#mayBeLive(newest, operation)) ||
      (holds() === verdict && this.#mayHaveExpired(newest, operation))
    )
  }

  /** A read shows the newest versions of each column, and stops only where they may be invalid or may have been swept. */
  #mayShow(state: RowState, saw: Seen, read: Operation): boolean {
    return (['a', 'b'] as const).every((column) => {
      const [versions, cells] = [state[column], saw[column]]
      const shown = cells.every(([id], at) => versions[at]?.value === id && this.#mayBeLive(versions[at], read))
      const next = versions[cells.length]
      if (!shown || !next || (read.kind !== 'versions' && cells.length > 0)) return shown
      return (
        this.#mayHaveExpired(next, read) ||
        this.#settings.some(next.writer.start, endOf(read), ({ maxVersions }) => cells.length >= maxVersions)
      )
    })
  }

  #mayBeLive({ writer }: Version, at: Operation): boolean {
    return this.#settings.some(at.start, endOf(at), (p) => !hasExpired(writer.clockEnd, at.clockStart, p.timeToLive))
  }

  /** Once it has expired a sweep may take it, even if the TTL is raised afterwards (R5). */
  #mayHaveExpired({ writer }: Version, at: Operation): boolean {
    const { clockStart } = writer
    if (at.kind === 'search' && at.table === 'whole' && hasExpired(clockStart, at.clockEnd, LEAST_INDEX_TTL))
      return true
    return this.#settings.some(writer.start, endOf(at), ({ clockEnd, timeToLive }) =>
      hasExpired(clockStart, Math.min(clockEnd, at.clockEnd), timeToLive),
    )
  }
}

/** A write whose outcome is unknown may yet commit after its call has ended. */
export function endOf({ outcome, end }: Operation): number {
  return outcome === UNKNOWN ? Infinity : end
}
