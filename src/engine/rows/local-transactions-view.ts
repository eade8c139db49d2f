import { applyChange } from '../../model/apply.js'
import type { Change } from '../../model/change.js'
import { RowDraft } from '../../model/draft.js'
import { compareKeys, type Key, keyId } from '../../model/keys.js'
import { checkSameKey } from '../../model/plan.js'
import type { Bound } from '../../model/range.js'
import {
  ALL_VERSIONS,
  type Load,
  loadFor,
  type ReadQuery,
  type Row,
  readRow,
  type StoredRow,
} from '../../model/rows.js'
import type { Table } from '../../model/table.js'
import type { Session } from '../../postgres/database.js'
import { STALE } from '../catalog/catalog.js'
import type { EngineContext } from '../context.js'
import type { ScanPage, ScanRequest, TableRef } from './access.js'
import { fetchRows } from './fetch.js'

export interface Drafts {
  readonly table: Table
  readonly now: number
  /** By key id. */
  readonly drafts: ReadonlyMap<string, RowDraft>
}

/** Rows as a local transaction sees them: what is stored, with its staged changes to those rows on top. */
export function draftRows(
  { catalog, clock }: EngineContext,
  session: Session,
  ref: TableRef,
  keys: readonly Key[],
  staged: readonly Change[],
  loadOf: (table: Table) => Load,
): Promise<Drafts> {
  const distinct = [...new Map(keys.map((key) => [keyId(key), key])).values()]
  return catalog.withTable(ref.name, session, async (storage) => {
    const { table } = storage
    checkSameKey(table, ref.keyShape)
    const load = loadOf(table)
    const drafts = new Map<string, RowDraft>()
    let now = clock.estimate()
    while (drafts.size < distinct.length) {
      const left = distinct.slice(drafts.size)
      const fetched = await fetchRows({ session, storage, clock }, left, load)
      if (fetched === STALE) return STALE
      now = fetched.now
      for (const [at, stored] of fetched.rows.entries()) {
        const key = left[at] as Key
        drafts.set(keyId(key), new RowDraft(key, stored, load.history?.limit))
      }
    }
    for (const change of staged) applyChange(drafts.get(keyId(change.key)) as RowDraft, change, table, now)
    return { table, now, drafts }
  })
}

/** Answers a query for each row that has staged changes, leaving out those that a reader would not find. */
export async function readStagedRows(
  context: EngineContext,
  ref: TableRef,
  staged: readonly Change[],
  query: ReadQuery,
): Promise<Row[]> {
  const keys = staged.map(({ key }) => key)
  // A staged deletion can uncover any older version, so the rows are fetched whole.
  const { table, now, drafts } = await draftRows(context, context.database, ref, keys, staged, ({ options }) =>
    loadFor({ versions: ALL_VERSIONS }, options.maxVersions),
  )
  return [...drafts.values()].flatMap((draft) => {
    const stored = asStored(draft, table)
    return (stored && readRow(stored, query, table, now)) ?? []
  })
}

/** Replaces the rows that have staged changes, within the stretch that `page` covers. */
export async function overlayPage(
  context: EngineContext,
  ref: TableRef,
  { range, query }: ScanRequest,
  page: ScanPage,
  staged: readonly Change[],
): Promise<ScanPage> {
  const direction = range.reverse ? -1 : 1
  const reached = page.last && { values: page.last, inclusive: true }
  const covered = staged.filter(
    ({ key }) => isPast(key, range.lower, 1) && isPast(key, range.upper, -1) && isPast(key, reached, -direction),
  )
  const replaced = new Set(covered.map(({ key }) => keyId(key)))
  const rows = [
    ...page.rows.filter(({ key }) => !replaced.has(keyId(key))),
    ...(await readStagedRows(context, ref, covered, query)),
  ]
  return { ...page, rows: rows.sort((a, b) => compareKeys(a.key, b.key) * direction) }
}

/** Whether `key` lies above a bound (`side` 1) or below it (-1). */
function isPast(key: Key, bound: Bound | undefined, side: number): boolean {
  if (!bound) return true
  const order = compareKeys(key, bound.values) * side
  return order > 0 || (order === 0 && bound.inclusive)
}

function asStored(draft: RowDraft, { options }: Table): StoredRow | undefined {
  const image = draft.image()
  if (!image) return undefined
  const columns = Array.from(draft.columns, ([column, { newest, versions }]) => ({
    column,
    version: newest.version,
    value: newest.value,
    notes: undefined,
    history: versions.slice(1, options.maxVersions),
  }))
  return { key: draft.key, stamp: 0, revision: '', version: image.version, columns, bytes: 0 }
}
