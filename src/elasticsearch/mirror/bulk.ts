import { setTimeout as sleep } from 'node:timers/promises'
import { CellstoreError } from '../../model/errors.js'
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

interface Verdict {
  readonly status: number
  readonly error?: EngineFailure
}

/** Failures that come with status 400, yet say nothing against the document. */
const NOT_THE_DOCUMENT = ['index_closed_exception', 'cluster_block_exception']
/** A small engine would answer a larger request as if it were busy, for ever, and so hold up every row behind it. */
export const MAX_REQUEST_BYTES = 32 * 1024 * 1024
/** A busy engine is given these pauses before the whole batch fails, and is read and sent again. */
const PAUSES_MS = [50, 200, 800]
const CONFLICT = 409
const TOO_LARGE = 413
const BUSY = 429

/** Writes documents as batch number `issued`, and gives those refused. Throws if any is worth sending again later. */
export async function writeDocuments(
  client: SearchClient,
  name: string,
  issued: number,
  documents: readonly Document[],
  pausesMs: readonly number[] = PAUSES_MS,
): Promise<Refusal[]> {
  const write = (part: readonly Document[], pauses = pausesMs): Promise<Refusal[]> =>
    writeDocuments(client, name, issued, part, pauses)
  const verdicts = await send(client, name, issued, documents)
  if (verdicts === TOO_LARGE) {
    if (documents.length === 1) return documents.map(({ id }) => ({ id, reason: 'too_large' }))
    const middle = documents.length >> 1
    return [...(await write(documents.slice(0, middle))), ...(await write(documents.slice(middle)))]
  }
  const refusals: Refusal[] = []
  const again: Document[] = []
  for (const [at, { status, error: failure }] of verdicts.entries()) {
    // A conflict means that this batch or a later one has written the document already.
    if (status < 300 || status === CONFLICT) continue
    const document = documents[at] as Document
    if (status === BUSY && pausesMs.length > 0) again.push(document)
    else refusals.push({ id: document.id, reason: blameDocument(status, failure) })
  }
  if (again.length === 0) return refusals
  await sleep(pausesMs[0])
  return [...refusals, ...(await write(again, pausesMs.slice(1)))]
}

/** Gives a verdict for each document, or none if all were taken. */
async function send(
  client: SearchClient,
  name: string,
  issued: number,
  documents: readonly Document[],
): Promise<Verdict[] | typeof TOO_LARGE> {
  const tail = `","version":${issued * VERSIONS_PER_BATCH},"version_type":"external"}}\n`
  let lines = ''
  for (const { id, source } of documents) lines += `{"index":{"_id":"${id}${tail}${source}\n`
  if (Buffer.byteLength(lines) > MAX_REQUEST_BYTES) return TOO_LARGE
  try {
    const { errors, items } = await client.request<{ errors: boolean; items: { index: Verdict }[] }>({
      method: 'POST',
      path: `/${writeAlias(name)}/_bulk`,
      query: { require_alias: true, filter_path: 'errors,items.index.status,items.index.error' },
      lines,
    })
    return errors ? items.map(({ index }) => index) : []
  } catch (error) {
    const status = error instanceof CellstoreError ? error.details.status : undefined
    if (status === TOO_LARGE) return TOO_LARGE
    // A full disk has the same status, and no pause helps.
    if (status === BUSY && !hasFailureType(error, ...NOT_THE_DOCUMENT)) return documents.map(() => ({ status }))
    throw error
  }
}

/** Why the engine refused a document. Throws if the document is not the cause. */
function blameDocument(status: number, failure: EngineFailure | undefined): string {
  const error = refusalError(status, failure)
  if (status !== 400 || hasFailureType(error, ...NOT_THE_DOCUMENT)) throw error
  return failureTypes(failure).join(', ')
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
