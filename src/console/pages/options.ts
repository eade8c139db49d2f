import { html } from 'hono/html'
import { CellstoreError } from '../../model/errors.js'
import { FOREVER, keepsLess, type TableOptions } from '../../model/retention.js'
import { checkSchema, OPTION_NAMES } from '../../model/schema.js'
import { changeForm, durationValues, Form, hidden, type Refusal, readCount, readDuration } from '../view/forms.js'
import { type Answer, attempt, type Page, type TableVisit, tableLink } from '../visit.js'
import { reviewLoss } from './options-review.js'
import { OPTION_LABELS as LABELS, refuseOptions } from './refusals.js'

export function showOptions(visit: TableVisit): Page {
  return optionsForm(visit, valuesOf(visit.table.options))
}

export async function saveOptions(visit: TableVisit): Promise<Answer> {
  const { store, table, params } = visit
  const current = table.options
  if (params.get('seen') !== fingerprint(current)) {
    const message = 'The options were changed meanwhile, and nothing was saved. These are the current ones.'
    return optionsForm(visit, valuesOf(current), { field: 'form', message })
  }
  const next = readOptions(params)
  const changed = OPTION_NAMES.filter((name) => next[name] !== current[name])
  if (changed.length === 0) return { redirect: tableLink(table, 'options', { done: 'unchanged' }) }

  const refuse = (error: CellstoreError): Page => optionsForm(visit, params, refuseOptions(table, next, error))
  const checked = await attempt(() => checkSchema({ ...table, options: next }))
  if (checked instanceof CellstoreError) return refuse(checked)
  if (current.allowUpdate && !next.allowUpdate && !params.has('risk'))
    return optionsForm(visit, params, { field: 'risk', message: 'Tick this box to turn updates off.' })
  if (keepsLess(next, current) && params.get('action') !== 'apply') return reviewLoss(visit, next, changed)

  const changes = Object.fromEntries(changed.map((name) => [name, next[name]]))
  const saved = await attempt(() => store.updateTable(table.name, changes))
  return saved instanceof CellstoreError ? refuse(saved) : { redirect: tableLink(table, 'options', { done: 'saved' }) }
}

function optionsForm(visit: TableVisit, values: URLSearchParams, refusal?: Refusal): Page {
  const { options } = visit.table
  const form = new Form(values, refusal)
  const risk = form.checkbox(
    'risk',
    html`I understand that every <code>updateRow</code> on this table will fail, in every application.`,
  )
  const fields = html`${hidden([['seen', fingerprint(options)]])}
    ${refusal?.field === 'form' && form.notes('form')}
    ${form.duration('timeToLive', LABELS.timeToLive, 'How long each version of a cell can be read: a day at least. Leave it empty to keep data for ever.', 'never')}
    ${form.text('maxVersions', LABELS.maxVersions, 'How many versions of each cell can be read, from the newest back.')}
    ${form.duration('maxVersionOffset', LABELS.maxVersionOffset, 'How far from the current time a writer may date a version.')}
    ${form.checkbox('allowUpdate', LABELS.allowUpdate, 'When this is off, rows can only be put whole, or deleted.')}
    ${options.allowUpdate && html`<div class="risk notice warn">${risk}</div>`}
    ${form.checkbox('updateFullRow', LABELS.updateFullRow, 'An update gives every column the new version, so a row expires as one. Writes that choose their own versions are refused.')}
    <div class="line"><button class="primary">Save</button><span class="hint">If a change would hide data, you first see how much.</span></div>`
  const body = html`<section class="card narrow"><h2>Table options</h2>${changeForm(visit, fields)}</section>`
  return { title: 'Options', body, refused: refusal !== undefined }
}

function valuesOf(options: TableOptions): URLSearchParams {
  return new URLSearchParams({
    ...durationValues('timeToLive', options.timeToLive),
    ...durationValues('maxVersionOffset', options.maxVersionOffset),
    maxVersions: `${options.maxVersions}`,
    ...(options.allowUpdate && { allowUpdate: 'on' }),
    ...(options.updateFullRow && { updateFullRow: 'on' }),
  })
}

function readOptions(values: URLSearchParams): TableOptions {
  return {
    timeToLive: readDuration(values, 'timeToLive', FOREVER),
    maxVersions: readCount(values, 'maxVersions'),
    maxVersionOffset: readDuration(values, 'maxVersionOffset', Number.NaN),
    allowUpdate: values.has('allowUpdate'),
    updateFullRow: values.has('updateFullRow'),
  }
}

/** Travels with the form, so that an old tab cannot undo a newer change. */
function fingerprint(options: TableOptions): string {
  return OPTION_NAMES.map((name) => options[name]).join()
}
