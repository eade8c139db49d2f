import { html } from 'hono/html'
import { CellstoreError, fail } from '../../model/errors.js'
import { findIndex } from '../../model/schema.js'
import { parseExactJson } from '../../model/search/exact-json.js'
import { toScalar } from '../../model/search/field-values.js'
import type { FieldType, SearchField } from '../../model/search/layout.js'
import { plural, readTime } from '../view/format.js'
import { Form } from '../view/forms.js'
import { choiceLinks, emptyState, errorNotice, pager } from '../view/parts.js'
import { rowsGrid } from '../view/values.js'
import { attempt, type Content, type Page, type TableVisit, tableLink } from '../visit.js'

const PAGE_ROWS = 25
/** A search waits for an index that is being built, and a person should not. */
const TIMEOUT_MS = 5000
/** The types that one typed value cannot test. */
const STRUCTURED: readonly FieldType[] = ['nested', 'object', 'geoPoint']

export async function showSearch(visit: TableVisit): Promise<Page> {
  const { table, params, readOnly } = visit
  const [first] = table.searchIndexes
  if (!first) {
    const create = !readOnly && html` <a href="${tableLink(table, 'new-index')}">Create one</a>.`
    return { title: 'Search', body: emptyState(html`This table has no search index.${create}`) }
  }
  const { name, layout } = findIndex(table.name, table.searchIndexes, params.get('index') ?? first.name)
  const fields = layout.fields.filter(({ index, type }) => index && !STRUCTURED.includes(type))
  const form = new Form(params)
  const indexes = table.searchIndexes.map(({ name }) => [name, tableLink(table, 'search', { index: name })])
  const found = await attempt(() => search(visit, name, fields))
  const body = html`<div class="line"><span class="muted">Index</span>${choiceLinks('Search indexes', Object.fromEntries(indexes), name)}</div>
    <form class="card" role="search">
      <input type="hidden" name="index" value="${name}">
      <div class="line filters">
        ${form.select(
          'field',
          'Field',
          fields.map((field) => field.name),
        )}
        <div class="grow">${form.text('value', 'Value', undefined, 'Words for a text field, the exact value for any other')}</div>
        <button class="primary">Search</button>
      </div>
      <details ${!!params.get('where') && 'open'}>
        <summary>More conditions</summary>
        ${form.textarea('where', html`<code>where</code>, as JSON`, 'The same language as in code.', '{ "total": { "gte": 100 }, "not": { "status": "sent" } }')}
      </details>
    </form>
    ${found instanceof CellstoreError ? errorNotice(found) : found}`
  return { title: 'Search', body, refused: found instanceof CellstoreError }
}

async function search(
  { store, table, params, signal }: TableVisit,
  index: string,
  fields: readonly SearchField[],
): Promise<Content> {
  const [value, json, after] = [params.get('value'), params.get('where')?.trim(), params.get('cursor') ?? undefined]
  const tests = [...(value ? [valueTest(fields, params.get('field'), value)] : []), ...(json ? [readJson(json)] : [])]
  // The store checks what the user typed, as it does for a caller without types.
  const where = { and: tests } as never
  const options = { where, total: true, limit: PAGE_ROWS, cursor: after, signal, timeoutMs: TIMEOUT_MS } as const
  const { rows, total, cursor } = await store.table(table.name).search(index, options)
  if (rows.length === 0) return emptyState('No row matches.')
  const from = (cursor?: string): string => tableLink(table, 'search', { ...Object.fromEntries(params), cursor })
  const links = { First: after && from(), Next: cursor && from(cursor) }
  return [
    html`<h2>${plural(total, 'row')} found</h2>`,
    rowsGrid(table, rows),
    pager('Open a row to see its versions.', links),
  ]
}

function valueTest(fields: readonly SearchField[], name: string | null, text: string): object {
  const field = fields.find((field) => field.name === name) ?? fail('INVALID_QUERY', 'Choose a field of this index.')
  const test = field.type === 'text' ? { match: text } : readValue(field, text)
  return { [field.name.replace(/^(and|or|not)$/, '$$$1')]: test }
}

/** What was typed, or pasted from a page, in the field's type. Anything else stays text, for the store to refuse. */
function readValue(field: SearchField, text: string): unknown {
  const trimmed = text.trim()
  switch (field.type) {
    case 'long':
    case 'double':
    case 'boolean':
    case 'ip':
      return toScalar(field, trimmed.toLowerCase(), true) ?? text
    case 'date': {
      if (toScalar(field, trimmed, false) !== undefined) return trimmed
      const time = readTime(text)
      return time !== undefined ? new Date(time) : /^-?\d+$/.test(trimmed) ? BigInt(trimmed) : text
    }
    default:
      return text
  }
}

function readJson(text: string): unknown {
  try {
    return parseExactJson(text)
  } catch (error) {
    return fail('INVALID_QUERY', `The conditions are not JSON: ${(error as Error).message}.`)
  }
}
