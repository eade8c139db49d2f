import { html } from 'hono/html'
import { checkName, getOwn } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { expiresAt } from '../../model/retention.js'
import { sizeOf, typeOf, type Value } from '../../model/values.js'
import type { Versioned } from '../../repository/mapper.js'
import { plural, relativeText, timeText } from '../view/format.js'
import { readCount } from '../view/forms.js'
import { emptyState, grid, muted, pager, when } from '../view/parts.js'
import { cellView, columnsOf, keyParams, keyView, readKey, valueView } from '../view/values.js'
import { type Content, type Html, type Page, type TableVisit, tableLink } from '../visit.js'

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
  const timeline = new Timeline(
    visit,
    histories.flatMap(({ versions }) => versions.slice(0, limit)),
  )
  const rows = histories.flatMap(({ name, versions }) => {
    const cells = versions.slice(0, limit).map((version, at) => {
      const newest = at === 0 && to === undefined
      const label = at === 0 && html`<div class="flow"><strong>${name}</strong> ${muted(typeOf(version.value))}</div>`
      return [label, ...versionCells(visit, { ...here, column: name }, version), ...timeline.cells(version, newest)]
    })
    const before = only && versions[limit - 1]?.version
    const older = html`<a href="${tableLink(table, 'row', { ...here, column: name, before })}">Older versions of ${name}</a>`
    return versions.length > limit ? [...cells, ['', html`<div class="flow">${older}</div>`, '', '', '']] : cells
  })
  const end = from + columns.length
  const body = html`<h2>${keyView(table, key)}</h2>
    ${rows.length > 0 ? html`<div class="versions">${grid('Versions', ['Column', 'Value', 'Written', timeline.heading(), 'Expires'], rows)}</div>` : emptyState(only || from > 0 ? 'There are no such versions.' : 'This row has only its key.')}
    ${pager(
      `${columns.length < all.length ? `${from + 1} to ${end} of ` : ''}${plural(all.length, 'column')}. A version also goes once ${plural(table.options.maxVersions, 'newer one')} ${table.options.maxVersions === 1 ? 'exists' : 'exist'}.`,
      {
        'Whole row': only && tableLink(table, 'row', here),
        'Previous columns': from > 0 && tableLink(table, 'row', { ...here, from: Math.max(0, from - PAGE_COLUMNS) }),
        'Next columns': end < all.length && tableLink(table, 'row', { ...here, from: end }),
      },
    )}`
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

function versionCells({ table }: TableVisit, cell: { column: string }, { version, value }: Version): Content[] {
  const download =
    valueView(value, VALUE_CHARACTERS).cut &&
    html` <a href="${tableLink(table, 'value', { ...cell, version })}">Download</a>`
  return [
    html`<div class="flow">${cellView(table, cell.column, value, VALUE_CHARACTERS)}${download}</div>`,
    html`<span class="muted" title="Version ${version}">${timeText(version)}</span>`,
  ]
}

/** One axis for all of a page's versions, from the oldest to the last expiry. */
class Timeline {
  readonly #now: number
  readonly #timeToLive: number
  readonly #start: number
  readonly #end: number

  constructor({ table, now }: TableVisit, versions: readonly Version[]) {
    const times = [now, ...versions.map(({ version }) => version)]
    this.#now = now
    this.#timeToLive = table.options.timeToLive
    this.#start = Math.min(now - 1000, ...times)
    const last = Math.max(...versions.map(({ version }) => expiresAt(version, this.#timeToLive) ?? 0))
    // Bars that never end run on a little past the present.
    this.#end = last || Math.max(...times) + (Math.max(...times) - this.#start) / 4
  }

  heading(): Html {
    const now = this.#x(this.#now)
    return html`<svg class="axis" height="16" role="img" aria-label="Lifetime"><text x="${now}%" y="12" text-anchor="middle">now</text></svg>`
  }

  /** A version's bar, and when it expires. */
  cells({ version }: Version, newest: boolean): Content[] {
    const expiry = expiresAt(version, this.#timeToLive)
    const [from, to, now] = [this.#x(version), this.#x(expiry ?? this.#end), this.#x(this.#now)]
    const bar = html`<svg class="timeline" height="12" role="img"><title>Written ${relativeText(version, this.#now)}</title>
      <rect class="bar ${!newest && 'older'}" x="${from}%" width="${to - from}%" y="2" height="8" rx="4"/>
      <line class="now" x1="${now}%" x2="${now}%" y1="-13" y2="25"/></svg>`
    return [bar, expiry === undefined ? muted('never') : when(expiry, this.#now)]
  }

  #x(time: number): number {
    return Math.round((1000 * (time - this.#start)) / (this.#end - this.#start)) / 10
  }
}
