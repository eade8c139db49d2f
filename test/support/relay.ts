import { onTestFinished } from 'vitest'
import { openRelay } from './open-relay.js'

/** A relay that is closed after the test. */
export async function startRelay(target: string) {
  const relay = await openRelay(target)
  onTestFinished(relay.close)
  return relay
}
