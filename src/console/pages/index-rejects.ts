import { html } from 'hono/html'
import { CellstoreError } from '../../model/errors.js'
import type { SearchIndexDescription } from '../../store/search-store.js'
import { emptyState, errorNotice, grid, pager, when } from '../view/parts.js'
import { rowLink, valueView } from '../view/values.js'
import { attempt, type Content, indexLink, type TableVisit } from '../visit.js'

const PAGE_ROWS = 20

/** What an index could not take: single values that do not fit their fields, and whole rows that the engine refused. */
export async function rejectedValues(visit: TableVisit, index: SearchIndexDescription): Promise<Content> {
  const lists = await Promise.all([
    Object.values(index.misfits ?? {}).some((count) => count > 0) && attempt(() => misfits(visit, index.name)),
    index.rejectedRows > 0 && attempt(() => rejectedRows(visit, index.name)),
  ])
  const shown = lists.filter(Boolean).map((list) => (list instanceof CellstoreError ? errorNotice(list) : list))
  const nothing = index.misfits ? 'Every value fits its field.' : 'The search engine has no figures for this index yet.'
  return html`<h2>Rejected values</h2>${shown.length > 0 ? shown : emptyState(nothing)}`
}

async function misfits({ store, table, params, signal }: TableVisit, name: string): Promise<Content> {
  const cursor = params.get('misfits') ?? undefined
  const page = await store.listMisfits(table.name, name, { limit: PAGE_ROWS, cursor, signal })
  const rows = page.rows.map(({ key, field, value, reason }) => [
    rowLink(table, key),
    field,
    valueView(value).view,
    reason,
  ])
  return [
    grid('Values that do not fit', ['Row', 'Field', 'Value', 'Reason'], rows),
    pager('These rows can still be found by their other fields.', {
      First: cursor && indexLink(table, name),
      Next: page.cursor && indexLink(table, name, { misfits: page.cursor }),
    }),
  ]
}

async function rejectedRows({ store, table, params, signal, now }: TableVisit, name: string): Promise<Content> {
  const cursor = params.get('rejected') ?? undefined
  const page = await store.listRejectedRows(table.name, name, { limit: PAGE_ROWS, cursor, signal })
  const rows = page.rows.map(({ key, reason, rejectedAt }) => [rowLink(table, key), reason, when(rejectedAt, now)])
  return [
    grid('Rows that the engine refused', ['Row', 'The engine’s reason', 'Refused'], rows),
    pager('Searches miss these rows until they are written again, or repaired.', {
      First: cursor && indexLink(table, name),
      Next: page.cursor && indexLink(table, name, { rejected: page.cursor }),
    }),
  ]
}
