import type { SearchClient } from '../client.js'
import { type EngineFailure, failureTypes, hasFailureType, isMissingIndex, refusalError } from '../client-errors.js'
import type { Document } from '../document.js'
import { writeAlias } from './indexes.js'

/** A delete by query raises a document's version by one, which must not reach the next batch's. */
const VERSIONS_PER_BATCH = 4

/** A document that every batch rewrites, so that its version says which batches an index holds. Searches never see it. */
export const MARKER: Document = { id: 'marker', source: '{"deleted":true}' }

export interface BulkOutcome {
  /** The ids of the documents that a later batch had written already. */
  readonly outdated: string[]
  /** The documents that the engine will never take as they are, with its failure types. */
  readonly rejected: { readonly id: string; readonly reason: string }[]
}

interface BulkAnswer {
  readonly items: readonly { readonly index: { status: number; error?: EngineFailure } }[]
  readonly errors: boolean
}

/** Failures that come with status 400, yet say nothing against the document. */
const NOT_THE_DOCUMENT = ['index_closed_exception', 'cluster_block_exception']

/** Writes documents as batch number `issued`. Throws if any of them is worth sending again. */
export async function writeDocuments(
  client: SearchClient,
  name: string,
  issued: number,
  documents: readonly Document[],
): Promise<BulkOutcome> {
  const tail = `","version":${issued * VERSIONS_PER_BATCH},"version_type":"external"}}\n`
  let lines = ''
  for (const { id, source } of documents) lines += `{"index":{"_id":"${id}${tail}${source}\n`
  let answer: BulkAnswer
  try {
    answer = await client.request<BulkAnswer>({
      method: 'POST',
      path: `/${writeAlias(name)}/_bulk`,
      query: { require_alias: true, filter_path: 'errors,items.index.status,items.index.error' },
      lines,
    })
  } catch (error) {
    if ((error as { details?: { status?: number } }).details?.status !== 413) throw error
    return writeInHalves(client, name, issued, documents)
  }
  const outcome: BulkOutcome = { outdated: [], rejected: [] }
  for (const [at, { index }] of (answer.errors ? answer.items : []).entries()) {
    if (index.status < 300) continue
    const { id } = documents[at] as Document
    const error = refusalError(index.status, index.error)
    if (index.status === 409) outcome.outdated.push(id)
    else if (index.status !== 400 || id === MARKER.id || hasFailureType(error, ...NOT_THE_DOCUMENT)) throw error
    else outcome.rejected.push({ id, reason: failureTypes(index.error).join(', ') })
  }
  return outcome
}

/** For a request larger than the engine, or a proxy before it, takes. */
async function writeInHalves(
  client: SearchClient,
  name: string,
  issued: number,
  documents: readonly Document[],
): Promise<BulkOutcome> {
  const [only] = documents
  if (only && documents.length === 1) return { outdated: [], rejected: [{ id: only.id, reason: 'request_too_large' }] }
  const middle = documents.length >> 1
  const first = await writeDocuments(client, name, issued, documents.slice(0, middle))
  const second = await writeDocuments(client, name, issued, documents.slice(middle))
  return { outdated: [...first.outdated, ...second.outdated], rejected: [...first.rejected, ...second.rejected] }
}

/** The number of the latest batch that the index holds: 0 if none, `undefined` if the index is gone. */
export async function readMarker(client: SearchClient, name: string): Promise<number | undefined> {
  try {
    const [marker] = await readDocuments(client, name, [MARKER.id])
    return Math.floor((marker?._version ?? 0) / VERSIONS_PER_BATCH)
  } catch (error) {
    if (isMissingIndex(error)) return undefined
    throw error
  }
}

export interface StoredDocument {
  readonly _version: number
  readonly _source: unknown
}

/** Reads documents as they are now, refreshed or not, in the order given. */
export async function readDocuments(
  client: SearchClient,
  name: string,
  ids: readonly string[],
): Promise<(StoredDocument | undefined)[]> {
  const { docs } = await client.request<{ docs: (StoredDocument & { found?: boolean; error?: EngineFailure })[] }>({
    method: 'POST',
    path: `/${writeAlias(name)}/_mget`,
    body: { ids },
  })
  const failure = docs.find(({ error }) => error)?.error
  if (failure) throw refusalError(503, failure)
  return docs.map((document) => (document.found ? document : undefined))
}
