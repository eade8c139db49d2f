import { html } from 'hono/html'
import { CellstoreError } from '../../model/errors.js'
import { FOREVER } from '../../model/retention.js'
import { checkSearchLayout, FIELD_TYPES } from '../../model/search/layout.js'
import { checkSearchLimit } from '../../model/search/limits.js'
import type { LeafType } from '../../repository/search/definition.js'
import { durationText } from '../view/format.js'
import { changeForm, choicesOf, Form, type Refusal, readDuration } from '../view/forms.js'
import { grid } from '../view/parts.js'
import { type Answer, attempt, type Content, indexLink, type Page, type TableVisit, tableLink } from '../visit.js'
import { type FieldDraft, proposeFields } from './propose-fields.js'
import { refuseIndexTtl, refuseShortTtl } from './refusals.js'

const BLANK: FieldDraft = { name: '', type: 'keyword', array: false }
const LEAF_TYPES = FIELD_TYPES.filter((type) => type !== 'nested' && type !== 'object')

export function showNewIndex(visit: TableVisit): Page {
  return indexForm(visit, [BLANK, BLANK, BLANK])
}

export async function createIndex(visit: TableVisit): Promise<Answer> {
  const { store, table, params } = visit
  const fields = readFields(params)
  if (params.get('action') === 'add') return indexForm(visit, [...fields, BLANK], fields.length)
  if (params.get('action') === 'propose') return addProposed(visit, fields)

  const refuse = (refusal: Refusal): Page => indexForm(visit, fields.length > 0 ? fields : [BLANK], undefined, refusal)
  const timeToLive = readDuration(params, 'timeToLive', table.options.timeToLive)
  const short = refuseShortTtl(timeToLive)
  if (short) return refuse(short)
  const name = params.get('name')?.trim() ?? ''
  const created = await attempt(() => {
    // Checked as a list first, because a declaration keeps only one of two fields with the same name.
    checkSearchLayout({ fields }, table)
    const declared = Object.fromEntries(fields.map(({ name, type, array }) => [name, { type, array }]))
    return store.createSearchIndex(table.name, name, { fields: declared, timeToLive })
  })
  if (!(created instanceof CellstoreError)) return { redirect: indexLink(table, name, { done: 'created' }) }
  const field = created.code === 'INDEX_EXISTS' || created.details.what === 'index' ? 'name' : 'fields'
  return refuse(refuseIndexTtl(table, timeToLive, created) ?? { field, message: created.message })
}

async function addProposed(visit: TableVisit, fields: readonly FieldDraft[]): Promise<Page> {
  const proposed = (await proposeFields(visit)).filter(({ name }) => !fields.some((field) => field.name === name))
  if (proposed.length > 0) return indexForm(visit, [...fields, ...proposed], fields.length)
  const message = 'The sampled rows have no other column that can be indexed.'
  return indexForm(visit, [...fields, BLANK], undefined, { field: 'fields', message })
}

/** `focused` is the place of the field that takes the focus. */
function indexForm(visit: TableVisit, fields: readonly FieldDraft[], focused?: number, refusal?: Refusal): Page {
  const { table, params } = visit
  const form = new Form(params, refusal)
  const tableTtl = table.options.timeToLive
  const ttlHint = `A day at least. Rows that outlive it leave the index, and stay in the table. Leave it empty to keep them as long as the table does: ${tableTtl === FOREVER ? 'for ever' : durationText(tableTtl)}.`
  const rows = fields.map((field, at) => fieldCells(field, at, at === focused))
  const columns = [...table.key, ...table.columns].map(({ name }) => name)
  // Enter presses the first button of a form, so "Create" comes before the others.
  const content = html`${form.text('name', 'Name', 'Letters, digits and underscores.')}
    <div class="stack tight">
      ${grid('Fields', ['Column', 'Type', 'JSON array', 'Sampled'], rows)}
      ${form.notes('fields', 'A keyword matches whole, and text by its words. To drop a field, empty its column.')}
      <datalist id="columns">${choicesOf(columns, null)}</datalist>
    </div>
    <details ${(refusal?.field === 'timeToLive' || !!params.get('timeToLive')) && 'open'}>
      <summary>Advanced options</summary>
      ${form.duration('timeToLive', 'Time to live', ttlHint, 'as the table')}
    </details>
    <div class="line">
      <button class="primary">Create</button>
      <button name="action" value="propose">Propose fields from rows</button>
      <button name="action" value="add">Add a field</button>
      <span class="grow"></span><a href="${tableLink(table, 'indexes')}">Cancel</a>
    </div>`
  const body = html`<section class="card narrow"><h2>New search index</h2>${changeForm(visit, content)}</section>`
  return { title: 'New search index', body, refused: refusal !== undefined }
}

function fieldCells({ name, type, array, note }: FieldDraft, at: number, focused: boolean): Content[] {
  const field = `field ${at + 1}`
  return [
    html`<input name="column" value="${name}" list="columns" aria-label="Column of ${field}" autocomplete="off" ${focused && 'autofocus'}>`,
    html`<select name="type" aria-label="Type of ${field}">${choicesOf(LEAF_TYPES, type)}</select>`,
    html`<input type="checkbox" name="array" value="${at}" aria-label="Array in ${field}" ${array && 'checked'}>`,
    html`<span class="hint">${note}</span>`,
  ]
}

function readFields(params: URLSearchParams): FieldDraft[] {
  const [types, arrays] = [params.getAll('type'), new Set(params.getAll('array'))]
  const fields = params
    .getAll('column')
    .map((name, at) => ({ name: name.trim(), type: types[at] as LeafType, array: arrays.has(`${at}`) }))
    .filter(({ name }) => name !== '')
  checkSearchLimit('fields', fields.length, 'The number of fields')
  return fields
}
