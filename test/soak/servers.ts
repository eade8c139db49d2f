import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import type { LocalServer } from '../services/index.js'

/** A server of the soak's own, which it may crash and wipe, or only the URL of one that others use too. */
export type Server = LocalServer | { readonly url: string }

export interface Servers {
  readonly postgres: Server
  readonly engine: Server
}

/** Generous, since a busy machine must not pass for a fault. */
const PATIENCE_MS = 180_000

export function isOwn(server: Server): server is LocalServer {
  return 'crash' in server
}

export function newSchema(): string {
  return `soak_${randomBytes(6).toString('hex')}`
}

export async function sql(url: string, text: string): Promise<Record<string, string>[]> {
  const client = new pg.Client(url)
  await client.connect()
  return (await client.query(text).finally(() => client.end())).rows
}

/** The store is distributed if this is so, as in the test suite. */
export async function isCitus(url: string): Promise<boolean> {
  return (await sql(url, "select from pg_extension where extname = 'citus'")).length > 0
}

export async function askEngine<T>(url: string, method: string, path: string): Promise<T> {
  const { origin, username, password } = new URL(url)
  const credentials = btoa(decodeURIComponent(`${username}:${password}`))
  const headers: Record<string, string> = username ? { authorization: `Basic ${credentials}` } : {}
  return (await fetch(origin + path, { method, headers })).json() as Promise<T>
}

/** Deletes one store's indexes from the engine, and no others. */
export async function deleteIndexes(url: string, schema: string): Promise<void> {
  for (const name of Object.keys(await askEngine<object>(url, 'GET', `/cellstore-${schema}-*/_alias`)))
    await askEngine(url, 'DELETE', `/${name}`)
}

export async function removeStore({ postgres, engine }: Servers, schema: string): Promise<void> {
  await deleteIndexes(engine.url, schema)
  await sql(postgres.url, `drop schema if exists ${schema}_report, ${schema}_jobs, ${schema} cascade`)
}

/** Asks until there is no complaint, or time is up. Gives the last complaint. */
export async function settle(
  complain: () => Promise<string | undefined> | string | undefined,
  patienceMs = PATIENCE_MS,
): Promise<string | undefined> {
  for (const deadline = Date.now() + patienceMs; ; await sleep(250)) {
    const complaint = await Promise.resolve().then(complain).catch(String)
    if (!complaint || Date.now() > deadline) return complaint
  }
}
