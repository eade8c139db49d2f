import type { SearchClient } from '../client.js'
import { hasFailureType, isMissingIndex } from '../client-errors.js'
import { readDocuments } from './bulk.js'
import { writeAlias } from './indexes.js'

const ID = 'marker'

/** The batch that last began to write to an index. It is kept in a document that searches never see. */
export interface Marker {
  /** 0 if none has. */
  readonly batch: number
  /** Random, since a copy of the database would count to the same number. */
  readonly token?: string
  /** Which write of that document this was. */
  readonly place?: { readonly if_seq_no: number; readonly if_primary_term: number }
}

/** `undefined` if the index is gone. */
export async function readMarker(client: SearchClient, name: string): Promise<Marker | undefined> {
  try {
    const [found] = await readDocuments(client, name, [ID])
    if (!found) return { batch: 0 }
    const { row } = found._source as { row: Marker }
    return { ...row, place: { if_seq_no: found._seq_no, if_primary_term: found._primary_term } }
  } catch (error) {
    if (isMissingIndex(error)) return undefined
    throw error
  }
}

/** Puts `next` in the place of `seen`, and says whether that was still there. */
export async function replaceMarker(client: SearchClient, name: string, seen: Marker, next: Marker): Promise<boolean> {
  try {
    await client.request({
      method: 'PUT',
      path: `/${writeAlias(name)}/_doc/${ID}`,
      query: { require_alias: true, ...(seen.place ?? { op_type: 'create' }) },
      body: { deleted: true, row: next },
    })
    return true
  } catch (error) {
    if (hasFailureType(error, 'version_conflict_engine_exception')) return false
    throw error
  }
}
