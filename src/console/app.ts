import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { html } from 'hono/html'
import { getOwn } from '../model/arguments.js'
import { CellstoreError, type ErrorCode } from '../model/errors.js'
import type { Table } from '../model/table.js'
import type { Store } from '../store/store.js'
import { guard } from './guard.js'
import { changeIndex, showIndex } from './pages/index-details.js'
import { showIndexes } from './pages/indexes.js'
import { createIndex, showNewIndex } from './pages/new-index.js'
import { saveOptions, showOptions } from './pages/options.js'
import { runJob, showRetention } from './pages/retention.js'
import { downloadValue, showRow } from './pages/row.js'
import { showRows } from './pages/rows.js'
import { showSearch } from './pages/search.js'
import { showTables } from './pages/tables.js'
import { ASSETS } from './view/assets.js'
import { layout } from './view/layout.js'
import { emptyState, errorNotice } from './view/parts.js'
import { type Answer, OUTCOMES, type TableVisit, type Visit } from './visit.js'

type Handler = (visit: TableVisit, index: string) => Answer | Promise<Answer>
type Status = 400 | 404 | 500 | 503

/** Each page of a table: the tab that it lies under, what shows it, and what takes its form. */
const TABLE_PAGES: Record<string, readonly [tab: string, get: Handler, post?: Handler]> = {
  rows: ['rows', showRows],
  row: ['rows', showRow],
  value: ['rows', downloadValue],
  search: ['search', showSearch],
  indexes: ['indexes', showIndexes],
  'indexes/:index': ['indexes', showIndex, changeIndex],
  'new-index': ['indexes', showNewIndex, createIndex],
  retention: ['retention', showRetention, runJob],
  options: ['options', showOptions, saveOptions],
}

/** Enough for an index with as many fields as one can have. */
const MAX_FORM_BYTES = 512 * 1024
const STATUSES: Partial<Record<ErrorCode, Status>> = {
  TABLE_NOT_FOUND: 404,
  INDEX_NOT_FOUND: 404,
  STORE_CLOSED: 503,
  DATABASE_ERROR: 500,
}

export function createApp(store: Store, token: string, readOnly: boolean): Hono {
  const { activity, catalog, logger } = store.engine
  const base = `/${token}/`

  const visitOf = async ({ req }: Context): Promise<Visit> => {
    const params = req.method === 'POST' ? new URLSearchParams(await req.text()) : new URL(req.url).searchParams
    return { store, readOnly, params, signal: req.raw.signal }
  }
  const send = async (context: Context, answer: Answer, at?: { table: Table; tab: string }, status?: Status) => {
    if (answer instanceof Response) return answer
    if ('redirect' in answer) return context.redirect(base + answer.redirect.replace('./', ''), 303)
    const { pathname, search, searchParams } = new URL(context.req.url)
    const outcome = context.req.method === 'GET' ? getOwn(OUTCOMES, searchParams.get('done') ?? '') : undefined
    const page = await layout({ base, here: pathname + search, readOnly, outcome, ...at }, answer)
    return context.html(page, status ?? (answer.refused ? 422 : 200))
  }
  const sendFailure = (context: Context, status: Status, title: string, error?: CellstoreError) => {
    const body = html`<h1>${title}</h1>${error && errorNotice(error)}${emptyState(html`<a href="./">Back to the tables</a>`)}`
    return send(context, { title, body }, undefined, status)
  }

  const app = new Hono().use(guard(token, readOnly), bodyLimit({ maxSize: MAX_FORM_BYTES, onError: tooLarge }))
  app.get(`/${token}`, (context) => context.redirect(base))
  app.get(base, async (context) => send(context, await showTables(await visitOf(context))))
  for (const [name, { type, text }] of Object.entries(ASSETS))
    app.get(base + name, (context) => context.body(text, 200, { 'content-type': `${type}; charset=utf-8` }))
  for (const [path, [tab, get, post]] of Object.entries(TABLE_PAGES)) {
    app.on(post ? ['GET', 'POST'] : ['GET'], `${base}tables/:table/${path}`, async (context) => {
      const { table: name = '', index = '' } = context.req.param() as Record<string, string>
      const { table, now } = await activity.run(() => catalog.current(name))
      const handle = post && context.req.method === 'POST' ? post : get
      return send(context, await handle({ ...(await visitOf(context)), table, now }, index), { table, tab })
    })
  }
  app.notFound((context) => sendFailure(context, 404, 'There is no such page'))
  app.onError((error, context) => {
    if (error instanceof CellstoreError)
      return sendFailure(context, STATUSES[error.code] ?? (error.retryable ? 503 : 400), 'That did not work', error)
    logger.error({ stack: error.stack }, 'The console failed to make a page.')
    return sendFailure(context, 500, 'The console failed. Its log says why.')
  })
  return app
}

function tooLarge(context: Context): Response {
  return context.text(`A form can have up to ${MAX_FORM_BYTES} bytes.`, 413)
}
