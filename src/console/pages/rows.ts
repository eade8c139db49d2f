import { html } from 'hono/html'
import { CellstoreError } from '../../model/errors.js'
import { plural } from '../view/format.js'
import { Form } from '../view/forms.js'
import { emptyState, errorNotice, muted, pager } from '../view/parts.js'
import { readKey, rowsGrid } from '../view/values.js'
import { attempt, type Content, type Page, type TableVisit, tableLink } from '../visit.js'

const PAGE_ROWS = 25
const FROM_HERE = 'from here on'

export async function showRows(visit: TableVisit): Promise<Page> {
  const { table, params } = visit
  const form = new Form(params)
  const keyFields = table.key.map(({ name, type, format }, at) =>
    form.text(`k${at}`, html`${name} ${muted(type === 'binary' ? 'hex' : (format ?? type))}`),
  )
  const list = await attempt(() => listRows(visit))
  const body = html`<form class="line filters" role="search">
      ${keyFields}
      ${form.select('match', 'Keys', ['that match', FROM_HERE])}
      ${form.checkbox('reverse', 'Descending')}
      <button class="primary">Show</button>
    </form>
    ${list instanceof CellstoreError ? errorNotice(list) : list}`
  return { title: 'Rows', body, refused: list instanceof CellstoreError }
}

async function listRows({ store, table, params, signal }: TableVisit): Promise<Content> {
  const given = new URLSearchParams([...params].filter(([, value]) => value !== ''))
  const key = readKey(table, given)
  const narrowed = Object.keys(key).length > 0
  const reverse = given.has('reverse')
  const bound = given.get('match') !== FROM_HERE ? 'prefix' : reverse ? 'lte' : 'gte'
  const range = { ...(narrowed && { [bound]: key }), reverse, cursor: given.get('cursor') ?? undefined }
  const { rows, cursor } = await store.table(table.name).getPage({ ...range, limit: PAGE_ROWS, signal })
  if (rows.length === 0)
    return emptyState(narrowed || range.cursor ? 'No row has such a key.' : 'This table has no rows.')
  const from = (cursor?: string): string => tableLink(table, 'rows', { ...Object.fromEntries(given), cursor })
  const links = { First: range.cursor && from(), Next: cursor && from(cursor) }
  return [rowsGrid(table, rows), pager(`${plural(rows.length, 'row')}. Open one to see its versions.`, links)]
}
