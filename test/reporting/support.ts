import pg from 'pg'
import { onTestFinished } from 'vitest'
import type { Store } from '../../src/index.js'
import { postgres, sql, uniqueName } from '../support/stores.js'

/** Runs SQL on the store's own database, embedded or not, with `report.` standing for its report schema. */
export async function report(store: Store, text: string) {
  const { database } = store.engine
  const { rows } = await database.executeSql(text.replaceAll('report.', `${database.schemaName}_report.`))
  return rows as Record<string, unknown>[]
}

/** A new role with no rights, and a connection that logs in as it. Call it before opening the store. */
export async function createRole() {
  const name = uniqueName('role')
  const url = new URL(postgres as string)
  url.username = name
  url.password = uniqueName('secret')
  await sql(`create role ${name} login password '${url.password}'`)
  const client = new pg.Client(url.href)
  onTestFinished(async () => {
    await client.end()
    await sql(`drop owned by ${name} cascade; drop role ${name}`)
  })
  await client.connect()
  return { name, url: url.href, client }
}

/** Every node of a plan in EXPLAIN's JSON. */
export function nodesOf(node) {
  return [node, ...(node.Plans ?? []).flatMap(nodesOf)]
}
