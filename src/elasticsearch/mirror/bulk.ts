import type { SearchClient } from '../client.js'
import { type EngineFailure, failureTypes, hasFailureType, refusalError } from '../client-errors.js'
import type { Document } from '../document.js'
import { writeAlias } from './indexes.js'

/** A delete by query raises a document's version by one, which must not reach the next batch's. */
const VERSIONS_PER_BATCH = 4

/** A document that the engine will never take as it is, with its failure types. */
export interface Refusal {
  readonly id: string
  readonly reason: string
}

interface BulkAnswer {
  readonly items: readonly { readonly index: { status: number; error?: EngineFailure } }[]
  readonly errors: boolean
}

/** Failures that come with status 400, yet say nothing against the document. */
const NOT_THE_DOCUMENT = ['index_closed_exception', 'cluster_block_exception']

/** Writes documents as batch number `issued`, and gives those refused. Throws if any of them is worth sending again. */
export async function writeDocuments(
  client: SearchClient,
  name: string,
  issued: number,
  documents: readonly Document[],
): Promise<Refusal[]> {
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
  return (answer.errors ? answer.items : []).flatMap(({ index: { status, error: failure } }, at) => {
    // A conflict means that a later batch has written the document already.
    if (status < 300 || status === 409) return []
    const error = refusalError(status, failure)
    if (status !== 400 || hasFailureType(error, ...NOT_THE_DOCUMENT)) throw error
    return { id: (documents[at] as Document).id, reason: failureTypes(failure).join(', ') }
  })
}

/** For a request larger than the engine, or a proxy before it, takes. */
async function writeInHalves(
  client: SearchClient,
  name: string,
  issued: number,
  documents: readonly Document[],
): Promise<Refusal[]> {
  const [only] = documents
  if (only && documents.length === 1) return [{ id: only.id, reason: 'request_too_large' }]
  const middle = documents.length >> 1
  const first = await writeDocuments(client, name, issued, documents.slice(0, middle))
  const second = await writeDocuments(client, name, issued, documents.slice(middle))
  return [...first, ...second]
}

export interface StoredDocument {
  readonly _seq_no: number
  readonly _primary_term: number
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
