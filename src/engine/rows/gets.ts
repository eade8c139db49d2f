import type { Key } from '../../model/keys.js'
import { keyMismatch } from '../../model/plan.js'
import { loadFor, type ReadQuery, type Row, readRow } from '../../model/rows.js'
import type { Session } from '../../postgres/database.js'
import type { Call } from '../call.js'
import { STALE } from '../catalog/catalog.js'
import type { EngineContext } from '../context.js'
import type { TableRef } from './access.js'
import { fetchRows } from './fetch.js'

export class PendingGet {
  constructor(
    readonly ref: TableRef,
    readonly key: Key,
    readonly query: ReadQuery,
    readonly call: Call<Row | undefined>,
  ) {}
}

/** Gets can share a statement if they need the same things fetched, which this names. */
export function fetchShape(query: ReadQuery): string {
  return query.columns || query.versions || query.filter ? JSON.stringify(loadFor(query, 2)) : ''
}

/** Answers gets of one table and one {@link fetchShape}. Throws what the statement throws, leaving them unsettled. */
export async function answerGets(
  { catalog, clock }: EngineContext,
  session: Session,
  gets: readonly PendingGet[],
): Promise<void> {
  for (
    let left = gets.filter(({ call }) => !call.settled);
    left.length > 0;
    left = left.filter(({ call }) => !call.settled)
  ) {
    const { ref, query } = left[0] as PendingGet
    await catalog.withTable(ref.name, session, async (storage) => {
      const { table, keyShape } = storage
      const fitting = left.filter((get) => get.ref.keyShape === keyShape)
      const keys = fitting.map(({ key }) => key)
      const fetched = await fetchRows({ session, storage, clock }, keys, loadFor(query, table.options.maxVersions))
      if (fetched === STALE) return STALE
      for (const [at, stored] of fetched.rows.entries()) {
        const get = fitting[at] as PendingGet
        get.call.resolve(stored && readRow(stored, get.query, table, fetched.now))
      }
      if (fitting.length === left.length) return
      for (const get of left) if (get.ref.keyShape !== keyShape) get.call.reject(keyMismatch(table, get.ref.keyShape))
    })
  }
}
