import { afterAll, inject, onTestFinished } from 'vitest'
import type { ConnectOptions } from '../../src/index.js'
import { type Backend, backends, openStore, uniqueName, useStore } from './stores.js'

/** The engine's URL, if one runs: use `describe.skipIf(!elasticsearch)`. */
export const elasticsearch = inject('elasticsearch')

/** Sends a request straight to the engine, and gives its JSON answer whatever the status. */
export async function engineRequest(method: string, path: string, body?: unknown) {
  const { origin, username, password } = new URL(elasticsearch as string)
  const credentials = btoa(decodeURIComponent(`${username}:${password}`))
  const response = await fetch(origin + path, {
    method,
    headers: { 'content-type': 'application/json', ...(username && { authorization: `Basic ${credentials}` }) },
    body: body === undefined ? undefined : JSON.stringify(body),
  })
  return response.json()
}

/** The names of a store's indexes in the engine. */
export async function engineIndexes(schema: string) {
  return Object.keys(await engineRequest('GET', `/cellstore-${schema}-*/_alias`)).sort()
}

export async function dropEngineIndexes(schema: string) {
  if (!elasticsearch) return
  for (const name of await engineIndexes(schema)) await engineRequest('DELETE', `/${name}`)
}

/** As `openStore`, with search. Its indexes in the engine are removed after the test. */
export async function openSearchStore(options: ConnectOptions = {}) {
  let schema: string | undefined
  // Registered first, so that it runs last, once the store has closed.
  if (!options.schema) onTestFinished(() => dropEngineIndexes(schema ?? uniqueName()))
  const store = await openStore({ elasticsearch, ...options })
  schema = store.schema
  return store
}

/** As `useStore`, with search. Its indexes in the engine are removed after the tests. */
export function useSearchStore(backend: Backend = backends[0] as Backend, options: ConnectOptions = {}) {
  afterAll(() => dropEngineIndexes(fixture.schema))
  const fixture = useStore(backend, { elasticsearch, ...options })
  return fixture
}
