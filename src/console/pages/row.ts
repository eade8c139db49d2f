import { html } from 'hono/html'
import { checkName, getOwn } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { sizeOf, typeOf, type Value } from '../../model/values.js'
import type { Versioned } from '../../repository/mapper.js'
import { plural, timeText } from '../view/format.js'
import { readCount } from '../view/forms.js'
import { emptyState, grid, muted, pager } from '../view/parts.js'
import { Timeline } from '../view/timeline.js'
import { cellView, columnsOf, keyParams, keyView, readKey, valueView } from '../view/values.js'
import { type Content, type Page, type TableVisit, tableLink } from '../visit.js'

type Version = Versioned<Value>

const PAGE_COLUMNS = 20
/** Versions of each column: on the row's page, and on the page of one column. */
const VERSIONS = { row: 5, column: 50 }
/** About how much history a page reads, judged by the size of the newest values. */
const READ_BYTES = 8_000_000
const VALUE_CHARACTERS = 400

/** A row's columns, or with `column` one of them, each with its versions on a timeline. */
export async function showRow(visit: TableVisit): Promise<Page> {
  const { store, table, params, signal } = visit
  const [repository, key, only] = [store.table(table.name), readKey(table, params), params.get('column') ?? undefined]
  const row = await repository.getRow(key, { columns: only === undefined ? undefined : [only], signal })
  if (!row) return { title: 'Row', body: emptyState('There is no such row. It may have expired, or been deleted.') }

  const all = columnsOf(table, [row])
  const from = readCount(params, 'from') || 0
  const columns = all.slice(from, from + PAGE_COLUMNS)
  const bytes = columns.reduce((sum, name) => sum + sizeOf(row[name] as Value), 1)
  const limit = Math.max(1, Math.min(only ? VERSIONS.column : VERSIONS.row, Math.floor(READ_BYTES / bytes)))
  const to = params.has('before') ? readCount(params, 'before') : undefined
  const found = (await repository.getVersions(key, { columns, maxVersions: limit + 1, to, signal })) ?? {}
  const histories = columns.map((name) => ({ name, versions: getOwn(found, name) ?? [] }))

  const here = keyParams(table, key)
  const times = histories.flatMap(({ versions }) => versions.slice(0, limit).map(({ version }) => version))
  const timeline = new Timeline(visit, times)
  const lines = histories.flatMap(({ name, versions }) =>
    historyLines(visit, { ...here, column: name }, versions, limit, timeline),
  )
  const list = grid('Versions', ['Column', 'Value', 'Version', timeline.heading(), 'Expires'], lines)
  const nothing = emptyState(only || from > 0 ? 'There are no such versions.' : 'This row has only its key.')
  const end = from + columns.length
  const counted = `${columns.length < all.length ? `${from + 1} to ${end} of ` : ''}${plural(all.length, 'column')}`
  const links = {
    'Whole row': only && tableLink(table, 'row', here),
    'Previous columns': from > 0 && tableLink(table, 'row', { ...here, from: Math.max(0, from - PAGE_COLUMNS) }),
    'Next columns': end < all.length && tableLink(table, 'row', { ...here, from: end }),
  }
  const body = html`<h2>${muted('Row')} ${keyView(table, key)}</h2>
    ${lines.length > 0 ? html`<div class="versions">${list}</div>` : nothing}
    ${pager(`${counted}. Each keeps up to ${plural(table.options.maxVersions, 'version')}.`, links)}`
  return { title: 'Row', body }
}

/** One version of a cell, whole, as a file that a browser never displays. */
export async function downloadValue({ store, table, params, signal }: TableVisit): Promise<Response> {
  const [column, version] = [checkName(params.get('column'), 'column'), readCount(params, 'version')]
  const found = await store
    .table(table.name)
    .getVersions(readKey(table, params), { columns: [column], version, signal })
  const { value } =
    getOwn(found ?? {}, column)?.[0] ?? fail('INVALID_ARGUMENT', 'There is no such version. It may have expired.')
  const binary = value instanceof Uint8Array
  const disposition = `attachment; filename="${column}-${version}.${binary ? 'bin' : 'txt'}"`
  const headers = { 'content-type': 'application/octet-stream', 'content-disposition': disposition }
  return new Response(binary ? value : String(value), { headers })
}

/** A column's lines in the table: one for each of its first `limit` versions, and one that leads to the rest. */
function historyLines(
  { table, params }: TableVisit,
  cell: { readonly column: string },
  versions: readonly Version[],
  limit: number,
  timeline: Timeline,
): Content[][] {
  const { column } = cell
  const lines = versions.slice(0, limit).map(({ version, value }, at): Content[] => {
    const previous = versions[at - 1]
    const type = (!previous || typeOf(previous.value) !== typeOf(value)) && muted(typeOf(value))
    const download = valueView(value, VALUE_CHARACTERS).cut && tableLink(table, 'value', { ...cell, version })
    return [
      html`<div class="flow">${!previous && html`<strong>${column}</strong> `}${type}</div>`,
      html`<div class="flow">${cellView(table, column, value, VALUE_CHARACTERS)} ${download && html`<a href="${download}">Download</a>`}</div>`,
      html`<span class="muted" title="Version ${version}">${timeText(version)}</span>`,
      ...timeline.cells(version, !previous && !params.has('before')),
    ]
  })
  if (versions.length <= limit) return lines
  const before = params.has('column') ? versions[limit - 1]?.version : undefined
  const older = html`<a href="${tableLink(table, 'row', { ...cell, before })}">Older versions of ${column}</a>`
  return [...lines, ['', html`<div class="flow">${older}</div>`, '', '', '']]
}
