/** One run of a job. */
export interface Run {
  /** A manual run does all that there is to do. A scheduled one does what is due, and leaves the rest to its successor. */
  readonly trigger: 'schedule' | 'manual'
  /** Ends the run after the slice in hand. */
  readonly signal: AbortSignal
  /** When to start no further round of slices, by `Date.now()`. */
  readonly deadline: number
}

/** What a run did. */
export interface Outcome<Removed> {
  readonly removed: Removed
  /** False if it was ended, or ran out of time, with work left. */
  readonly done: boolean
  /** One table's or index's failure does not keep the run from the others. */
  readonly failures: readonly unknown[]
}

/** When pg-boss runs a job. What is due always comes from the catalog, so a tick that nobody was up for loses nothing. */
export interface Schedule {
  readonly name: string
  readonly cron: string
  /** Also runs this many seconds after each tick, since cron cannot count below a minute. */
  readonly againAfterSeconds?: number
  /** How long one run may go on before it hands over to a fresh one, which looks for due work anew. */
  readonly runSeconds: number
  readonly retryLimit: number
  readonly retryDelaySeconds: number
}

/**
 * Takes one slice of each task in turn, until none has more, so that a large one keeps no small one waiting.
 * A round that has begun is finished, or the last tasks of a long list would never be reached.
 */
export async function takeTurns(
  run: Run,
  slices: readonly (() => Promise<boolean>)[],
): Promise<Pick<Outcome<unknown>, 'done' | 'failures'>> {
  const open = new Set(slices)
  const failures: unknown[] = []
  do {
    for (const slice of open) {
      if (run.signal.aborted) return { done: false, failures }
      try {
        if (await slice()) continue
      } catch (error) {
        failures.push(error)
      }
      open.delete(slice)
    }
  } while (open.size > 0 && Date.now() < run.deadline)
  return { done: open.size === 0, failures }
}
