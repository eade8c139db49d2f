import { html } from 'hono/html'
import type { SearchIndexStatus } from '../../engine/mirror/status.js'
import { showDuration } from '../../model/wording.js'
import { countText, plural, ttlText } from '../view/format.js'
import { badge, emptyState, grid, muted } from '../view/parts.js'
import { type Content, type Html, indexLink, type Page, type TableVisit, tableLink } from '../visit.js'

export async function showIndexes({ store, table, readOnly, signal }: TableVisit): Promise<Page> {
  const indexes = await Promise.all(
    table.searchIndexes.map(({ name }) => store.describeSearchIndex(table.name, name, { signal })),
  )
  const rows = indexes.map((index) => [
    html`<a href="${indexLink(table, index.name)}">${index.name}</a>`,
    phaseBadge(index),
    html`<div class="clip">${index.fields.map(({ name }) => name).join(', ')}</div>`,
    ttlText(index.timeToLive),
    searchableText(index),
    lagText(index),
  ])
  const secondary = table.secondaryIndexes.map(({ name, key, ready }) => [
    name,
    ready ? badge('ready', 'good') : badge('building', 'warn'),
    key.map((column) => column.name).join(', '),
  ])
  const headings = ['Index', 'Phase', 'Fields', 'TTL', { numeric: 'Searchable rows' }, 'Lag']
  const body = html`<div class="line">
      <h2 class="grow">Search indexes</h2>
      ${!readOnly && html`<a class="button primary" href="${tableLink(table, 'new-index')}">New search index</a>`}
    </div>
    ${rows.length > 0 ? grid('Search indexes', headings, rows) : emptyState('This table has no search index. One lets you find rows by any column, and by the words in them.')}
    ${secondary.length > 0 && html`<h2>Secondary indexes</h2>${grid('Secondary indexes', ['Index', 'Phase', 'Ordered by'], secondary)}`}`
  return { title: 'Indexes', body }
}

export function phaseBadge({ phase, lastError }: SearchIndexStatus): Html {
  return html`${badge(phase, phase === 'ready' ? 'good' : 'warn')} ${lastError && badge('failing', 'bad')}`
}

export function searchableText({ rowCount }: SearchIndexStatus): Content {
  return rowCount === undefined ? muted('unknown') : countText(rowCount)
}

export function lagText({ backlog, oldestPendingMs }: SearchIndexStatus): string {
  return backlog === 0 ? 'none' : `${showDuration(oldestPendingMs)}, ${plural(backlog, 'change')}`
}
