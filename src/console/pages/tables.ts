import { html } from 'hono/html'
import pLimit from 'p-limit'
import { CellstoreError } from '../../model/errors.js'
import { showBytes } from '../../model/wording.js'
import type { TableDescription, TableInfo } from '../../store/descriptions.js'
import { countText, plural, ttlText } from '../view/format.js'
import { readCount } from '../view/forms.js'
import { updatesText } from '../view/layout.js'
import { emptyState, grid, muted, pager } from '../view/parts.js'
import { attempt, type Content, indexLink, link, type Page, tableLink, type Visit } from '../visit.js'

const PAGE_TABLES = 25
/** Leaves most of the pool to the application that the console may be running in. */
const MEASURED_AT_ONCE = 3
const MEASURE_TIMEOUT_MS = 5000

export async function showTables({ store, params, signal }: Visit): Promise<Page> {
  const all = await store.listTables({ signal })
  const name = params.get('name')?.trim() || undefined
  const matching = all.filter((table) => table.name.toLowerCase().includes(name?.toLowerCase() ?? ''))
  const asked = readCount(params, 'from')
  const from = asked < matching.length ? asked : 0
  const shown = matching.slice(from, from + PAGE_TABLES)
  const rows = await pLimit(MEASURED_AT_ONCE).map(shown, async (table) => {
    const options = { estimate: true, signal, timeoutMs: MEASURE_TIMEOUT_MS }
    return cellsOf(table, await attempt(() => store.describeTable(table.name, options)))
  })
  const end = from + shown.length
  const headings = ['Table', 'Key', { numeric: 'Rows' }, { numeric: 'Size' }, 'TTL', { numeric: 'Versions' }, 'Updates']
  const list = html`${grid('Tables', [...headings, 'Search indexes'], rows)}
    ${pager(
      shown.length < matching.length
        ? `${from + 1} to ${end} of ${plural(matching.length, 'table')}`
        : plural(end, 'table'),
      {
        Previous: from > 0 && link([], { name, from: Math.max(0, from - PAGE_TABLES) }),
        Next: end < matching.length && link([], { name, from: end }),
      },
    )}`
  const nothing =
    all.length > 0
      ? 'No table has that in its name.'
      : html`This store has no tables yet. Declare one with <code>defineTable</code>, and call <code>store.sync</code>.`
  const body = html`<form class="line" role="search">
      <h1 class="grow">Tables</h1>
      <input type="search" name="name" value="${name}" aria-label="Table name" placeholder="Table name"><button>Filter</button>
    </form>
    ${shown.length > 0 ? list : emptyState(nothing)}`
  return { title: 'Tables', body }
}

function cellsOf(table: TableInfo, size: TableDescription | CellstoreError): Content[] {
  const { options } = table
  const measured =
    size instanceof CellstoreError
      ? [html`<span class="muted" title="${size.message}">unknown</span>`, '']
      : [
          countText(size.rowCount, size.estimated),
          html`<span title="${showBytes(size.historyBytes)} of it is history">${showBytes(size.bytes)}</span>`,
        ]
  const indexes = table.searchIndexes.map(
    ({ name }, at) => html`${at > 0 && ', '}<a href="${indexLink(table, name)}">${name}</a>`,
  )
  return [
    html`<div class="flow"><a href="${tableLink(table, 'rows')}">${table.name}</a></div>`,
    html`<div class="clip">${table.key.map(({ name }) => name).join(', ')}</div>`,
    ...measured,
    html`<a href="${tableLink(table, 'retention')}">${ttlText(options.timeToLive)}</a>`,
    countText(options.maxVersions),
    updatesText(options),
    indexes.length > 0 ? html`<div class="flow">${indexes}</div>` : muted('none'),
  ]
}
