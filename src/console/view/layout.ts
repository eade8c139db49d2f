import { html } from 'hono/html'
import type { Table } from '../../model/table.js'
import { type Html, type Page, tableLink } from '../visit.js'
import { plural, ttlText } from './format.js'
import { badge, notice } from './parts.js'

/** What stands around a page. */
export interface Frame {
  readonly base: string
  /** The page's own path and query. */
  readonly here: string
  readonly readOnly: boolean
  readonly outcome: string | undefined
  readonly table?: Table
  readonly tab?: string
}

const TABS = { rows: 'Rows', search: 'Search', indexes: 'Indexes', retention: 'Retention', options: 'Options' }

export function layout({ base, here, readOnly, outcome, table, tab }: Frame, { title, body, refused }: Page): Html {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${refused && 'Refused: '}${title}${table && ` · ${table.name}`} · cellstore</title>
  <base href="${base}">
  <link rel="icon" href="icon.svg">
  <link rel="stylesheet" href="console.css">
  <script type="module" src="console.js"></script>
</head>
<body>
  <a class="skip" href="${here}#content">Skip to content</a>
  <header class="top"><div class="wrap">
    <a class="brand" href="./"><img src="icon.svg" alt="" width="20" height="20">cellstore</a>
    <a href="./">Tables</a>
    ${readOnly && badge('Read-only', 'warn')}
  </div></header>
  ${table && tableHeader(table, tab)}
  <main id="content" class="wrap" tabindex="-1">${outcome && notice('good', outcome)}${body}</main>
</body>
</html>`
}

/** How a table takes updates (R7, R8). */
export function updatesText({ allowUpdate, updateFullRow }: Table['options']): string {
  return allowUpdate ? (updateFullRow ? 'Full row' : 'Allowed') : 'Off'
}

function tableHeader(table: Table, current: string | undefined): Html {
  const { timeToLive, maxVersions } = table.options
  const tabs = Object.entries(TABS).map(
    ([tab, label]) =>
      html`<a href="${tableLink(table, tab)}" aria-current="${tab === current ? 'page' : 'false'}">${label}</a>`,
  )
  return html`<section class="table-head" aria-label="Table"><div class="wrap">
    <div class="line">
      <h1>${table.name}</h1>
      ${badge(`TTL: ${ttlText(timeToLive)}`)}
      ${badge(plural(maxVersions, 'version'))}
      ${badge(`Updates: ${updatesText(table.options).toLowerCase()}`)}
    </div>
    <nav class="tabs" aria-label="Pages of the table">${tabs}</nav>
  </div></section>`
}
