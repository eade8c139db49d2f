import { randomBytes } from 'node:crypto'
import { fail } from '../../model/errors.js'
import type { SearchLayout } from '../../model/search/layout.js'
import type { SearchClient } from '../client.js'
import { hasFailureType } from '../client-errors.js'
import { scoringSettings } from '../search/distribution.js'
import { indexBody } from '../search/mapping.js'

/** How soon a mirrored row can be found. Set outright, since by default an idle index is not refreshed at all. */
const REFRESH_INTERVAL = '400ms'
const NAME_PART_LENGTH = 40

/** A name that no index has had or will have. Only its random end tells indexes apart; the rest is for people. */
export function newIndexName(schema: string, table: string, index: string): string {
  const parts = [table, index].map((part) => part.slice(0, NAME_PART_LENGTH).toLowerCase())
  return prefixOf(schema) + [...parts, randomBytes(8).toString('hex')].join('-')
}

/** The indexes of every store that has a schema of this name, in whichever database. */
export async function listIndexes(client: SearchClient, schema: string): Promise<string[]> {
  return Object.keys(await client.request<object>({ method: 'GET', path: `/${prefixOf(schema)}*/_alias` })).sort()
}

function prefixOf(schema: string): string {
  return `cellstore-${schema}-`
}

/** Writes go through an alias, because the engine would answer a write to a deleted index by making a new one. */
export function writeAlias(name: string): string {
  return `${name}-write`
}

/** Creates an index that is not refreshed until {@link startRefreshing}, unless an earlier attempt has. */
export async function createIndex(client: SearchClient, name: string, layout: SearchLayout): Promise<void> {
  const { settings, mappings } = indexBody(layout)
  const body = {
    settings: { ...settings, ...(await scoringSettings(client)), refresh_interval: '-1' },
    mappings,
    aliases: { [writeAlias(name)]: {} },
  }
  try {
    await client.request({ method: 'PUT', path: `/${name}`, body })
  } catch (error) {
    if (!hasFailureType(error, 'resource_already_exists_exception')) throw error
  }
}

export async function startRefreshing(client: SearchClient, name: string): Promise<void> {
  await client.request({ method: 'PUT', path: `/${name}/_settings`, body: { refresh_interval: REFRESH_INTERVAL } })
}

/** Makes everything that the index has taken findable. */
export async function refreshIndex(client: SearchClient, name: string): Promise<void> {
  const { _shards } = await client.request<{ _shards: { failed: number } }>({
    method: 'POST',
    path: `/${name}/_refresh`,
  })
  if (_shards.failed > 0) fail('SEARCH_UNAVAILABLE', "Some of the index's shards could not be refreshed. Try again.")
}

export async function deleteIndex(client: SearchClient, name: string): Promise<void> {
  await client.request({ method: 'DELETE', path: `/${name}`, query: { ignore_unavailable: true } })
}
