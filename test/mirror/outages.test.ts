import { expect, test } from 'vitest'
import { startRelay } from '../support/relay.js'
import { codeOf, postgres } from '../support/stores.js'
import { cannotRun, openNotes } from './support.js'

test.skipIf(cannotRun)('a search whose index is swapped while Postgres is down can be retried', async () => {
  const { store, joinThroughRelay } = await openNotes()
  const link = await startRelay(postgres as string)
  const { relay, other } = await joinThroughRelay({ postgres: link.url })
  const search = () => codeOf(other.table('notes').search('main', { consistent: true }))
  const refresh = relay.hold(/_refresh/)
  const outcome = search()
  await refresh.reached
  await store.rebuildSearchIndex('notes', 'main')
  link.cut()
  refresh.release()
  expect(await outcome).toBe('DATABASE_UNAVAILABLE')
  link.restore()
  expect(await search()).toBe('ok')
})
