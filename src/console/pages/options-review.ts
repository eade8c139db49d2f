import { html } from 'hono/html'
import { retentionLoss } from '../../engine/catalog/retention-report.js'
import type { TableOptions } from '../../model/retention.js'
import { countText, durationText, ttlText } from '../view/format.js'
import { changeForm, hidden } from '../view/forms.js'
import { figures, grid, muted, notice } from '../view/parts.js'
import { type Html, type Page, type TableVisit, tableLink } from '../visit.js'
import { OPTION_LABELS } from './refusals.js'

/** Counting exactly reads the whole table. */
const EXACT_TIMEOUT_MS = 600_000
const PERCENT = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 2, roundingMode: 'floor' })

/** Shows how much `next` would make unreadable, and asks whether to go on. */
export async function reviewLoss(
  visit: TableVisit,
  next: TableOptions,
  changed: readonly (keyof TableOptions)[],
): Promise<Page> {
  const { store, table, params, signal } = visit
  const options = params.get('action') === 'count' ? { timeoutMs: EXACT_TIMEOUT_MS } : { estimate: true }
  const { readable, lost, estimated } = await retentionLoss(store.engine, table.name, next, { ...options, signal })
  const share = (kind: 'rows' | 'versions'): Html =>
    html`${countText(lost[kind], estimated)} ${muted(`of ${countText(readable[kind], estimated)} (${PERCENT.format(lost[kind] / (readable[kind] || 1))})`)}`
  const harmless = !estimated && lost.rows + lost.versions === 0
  const changes = changed.map((name) => [OPTION_LABELS[name], optionText(name, table.options), optionText(name, next)])
  const buttons = html`${hidden([...params].filter(([name]) => name !== 'action'))}
    <div class="line">
      <a class="button" href="${tableLink(table, 'options')}">Cancel</a>
      ${estimated && html`<button name="action" value="count">Count exactly</button>`}
      <button name="action" value="apply" class="${harmless ? 'primary' : 'danger'}">Apply the change</button>
    </div>`
  const body = html`<section class="card narrow">
    <h2>Review the change</h2>
    ${grid('Changes', ['Option', 'Now', 'After'], changes)}
    ${figures({ 'Rows that become unreadable': share('rows'), 'Cell versions that become unreadable': share('versions') })}
    ${estimated && html`<p class="hint">These figures come from a sample, so a zero proves nothing. Counting exactly reads the whole table.</p>`}
    ${harmless ? notice('good', 'Nothing that is stored now becomes unreadable.') : notice('warn', 'The data is hidden from every reader at once. The table TTL job, which runs about once a minute, then deletes it for good.')}
    ${changeForm(visit, buttons)}
  </section>`
  return { title: 'Review the change', body }
}

function optionText(name: keyof TableOptions, options: TableOptions): string {
  const value = options[name]
  if (typeof value === 'boolean') return value ? 'on' : 'off'
  return name === 'maxVersions' ? countText(value) : name === 'timeToLive' ? ttlText(value) : durationText(value)
}
