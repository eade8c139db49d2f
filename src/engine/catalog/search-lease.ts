import { setTimeout as sleep } from 'node:timers/promises'

/**
 * How long searches rely on one reading of the catalog, from the moment that it was asked for. Asking each time would
 * cost a quick search nearly as much again as the engine takes.
 */
export const SEARCH_LEASE_MS = 50
/** A timer can fire a little early, and machines' clocks differ a little in rate. */
const MARGIN_MS = 5

/** Call it after committing a change that searches must obey. Once it resolves, every new search does (R1). */
export function outlastSearchLeases(): Promise<void> {
  return sleep(SEARCH_LEASE_MS + MARGIN_MS)
}
