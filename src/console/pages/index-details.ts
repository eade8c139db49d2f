import { html } from 'hono/html'
import { CellstoreError, fail } from '../../model/errors.js'
import { FOREVER } from '../../model/retention.js'
import { findIndex } from '../../model/schema.js'
import type { SearchField } from '../../model/search/layout.js'
import type { SearchIndexDescription } from '../../store/search-store.js'
import { countText, plural, ttlText } from '../view/format.js'
import { changeForm, durationValues, Form, type Refusal, readDuration } from '../view/forms.js'
import { errorNotice, figures, grid, muted, notice, when } from '../view/parts.js'
import {
  type Answer,
  attempt,
  type Content,
  type Html,
  indexLink,
  type Page,
  type TableVisit,
  tableLink,
} from '../visit.js'
import { rejectedValues } from './index-rejects.js'
import { lagText, phaseBadge, searchableText } from './indexes.js'
import { refuseIndexTtl, refuseShortTtl } from './refusals.js'

export async function showIndex(visit: TableVisit, name: string, refusal?: Refusal): Promise<Page> {
  const { store, table, params, signal } = visit
  const index = await store.describeSearchIndex(table.name, name, { signal })
  const typed = refusal?.field === 'timeToLive'
  const form = new Form(typed ? params : new URLSearchParams(durationValues('timeToLive', index.timeToLive)), refusal)
  const ttlHint =
    'A day at least, or empty for never. Rows that outlive it leave the index once a day, and stay in the table. Raising it rebuilds the index.'
  const ttl = html`${form.duration('timeToLive', 'Time to live', ttlHint, 'never')}
    <div><button class="primary" name="action" value="ttl">Save</button></div>`
  const rebuild = html`<div class="line"><button name="action" value="rebuild">Rebuild</button>
    <span class="hint">Copies the table anew, while searches go on.</span></div>`
  const remove = html`${form.checkbox('risk', 'I understand that searches on this index will fail once it is deleted.')}
    <div><button name="action" value="delete">Delete the index</button></div>`
  const body = html`${statusCard(visit, index)}
    <div class="pair">
      <section class="card"><h2>Retention</h2>${changeForm(visit, ttl)}</section>
      <section class="card"><h2>Maintenance</h2>${changeForm(visit, rebuild)}${changeForm(visit, remove)}</section>
    </div>
    <h2>Fields</h2>
    ${grid('Fields', ['Field', 'Type', 'Settings', { numeric: 'Rejected values' }], fieldRows(index, index.fields, ''))}
    ${await rejectedValues(visit, index)}`
  return { title: `Index ${name}`, body, refused: refusal !== undefined }
}

export async function changeIndex(visit: TableVisit, name: string): Promise<Answer> {
  const { store, table, params } = visit
  switch (params.get('action')) {
    case 'ttl':
      return saveTtl(visit, name)
    case 'rebuild':
      await store.rebuildSearchIndex(table.name, name, { wait: false })
      return { redirect: indexLink(table, name, { done: 'rebuilding' }) }
    case 'delete':
      if (!params.has('risk')) return showIndex(visit, name, { field: 'risk', message: 'Tick this box to delete it.' })
      await store.deleteSearchIndex(table.name, name)
      return { redirect: tableLink(table, 'indexes', { done: 'deleted' }) }
    default:
      return fail('INVALID_ARGUMENT', 'The form names no action. Open the page again.')
  }
}

async function saveTtl(visit: TableVisit, name: string): Promise<Answer> {
  const { store, table, params } = visit
  const timeToLive = readDuration(params, 'timeToLive', FOREVER)
  if (timeToLive === findIndex(table.name, table.searchIndexes, name).timeToLive)
    return { redirect: indexLink(table, name, { done: 'unchanged' }) }
  const short = refuseShortTtl(timeToLive)
  if (short) return showIndex(visit, name, short)
  const saved = await attempt(() => store.updateSearchIndex(table.name, name, { timeToLive }))
  if (!(saved instanceof CellstoreError)) return { redirect: indexLink(table, name, { done: 'saved' }) }
  return showIndex(
    visit,
    name,
    refuseIndexTtl(table, timeToLive, saved) ?? { field: 'timeToLive', message: saved.message },
  )
}

function statusCard({ store, table, now }: TableVisit, index: SearchIndexDescription): Html {
  const { name, progress, attended, lastError, heartbeatAt } = index
  const unattended = store.engine.mirror.configured
    ? 'No process is keeping this index up to date. It needs one that is connected with jobs on.'
    : 'This console has no search engine, and no other process is keeping the index up to date. Set ELASTICSEARCH_URL.'
  const live = progress !== undefined || index.backlog > 0
  return html`<section class="card" id="status" ${live && html`data-live="${indexLink(table, name)}"`}>
    <div class="line">
      <h2>${name}</h2>${phaseBadge(index)}<span class="grow"></span>
      <a class="button" href="${tableLink(table, 'search', { index: name })}">Search it</a>
    </div>
    ${figures({
      'Searchable rows': searchableText(index),
      Lag: lagText(index),
      TTL: ttlText(index.timeToLive),
      'Rejected values': index.misfits
        ? countText(Object.values(index.misfits).reduce((a, b) => a + b, 0))
        : muted('unknown'),
      'Rejected rows': countText(index.rejectedRows),
      'Worker last seen': heartbeatAt === undefined ? muted('never') : when(heartbeatAt, now),
    })}
    ${progress && html`<label>Copied ${countText(progress.rows)} of ${plural(progress.totalRows, 'row', true)}<progress value="${progress.rows}" max="${progress.totalRows || 1}"></progress></label>`}
    ${lastError ? errorNotice(lastError) : !attended && notice('warn', unattended)}
  </section>`
}

function fieldRows(index: SearchIndexDescription, fields: readonly SearchField[], parent: string): Content[][] {
  return fields.flatMap(({ name, type, ...field }) => {
    const path = parent + name
    const settings = [
      field.source && `reads ${field.source}`,
      field.array && 'array',
      !field.index && 'not searchable',
      field.sortable && 'sortable',
      field.analyzer && `analyzer ${field.analyzer.type}`,
      field.formats?.join(' or '),
    ]
    const misfits = index.misfits && (Object.hasOwn(index.misfits, path) ? index.misfits[path] : 0)
    const row = [path, type, muted(settings.filter(Boolean).join(', ')), misfits !== undefined && countText(misfits)]
    return [row, ...fieldRows(index, field.fields ?? [], `${path}.`)]
  })
}
