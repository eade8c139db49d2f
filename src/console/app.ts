import { type Context, Hono } from 'hono'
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
import { errorNotice } from './view/parts.js'
import {
  type Answer,
  attempt,
  type Content,
  OUTCOMES,
  type Page,
  type TableVisit,
  tableLink,
  type Visit,
} from './visit.js'

type Handler = (visit: TableVisit, index: string) => Answer | Promise<Answer>
type Status = 400 | 404 | 500 | 503
type Place = { readonly table: Table; readonly tab: string }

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
  const send = async (context: Context, answer: Answer, at?: Place, status?: Status): Promise<Response> => {
    if (answer instanceof Response) return answer
    if ('redirect' in answer) return context.redirect(base + answer.redirect.replace('./', ''), 303)
    const { pathname, search, searchParams } = new URL(context.req.url)
    const outcome = context.req.method === 'GET' ? getOwn(OUTCOMES, searchParams.get('done') ?? '') : undefined
    const page = await layout({ base, here: pathname + search, readOnly, outcome, ...at }, answer)
    return context.html(page, status ?? (answer.refused ? 422 : 200))
  }
  const sendError = (context: Context, error: CellstoreError, at?: Place): Promise<Response> => {
    const status = STATUSES[error.code] ?? (error.retryable ? 503 : 400)
    return send(context, failurePage('That did not work', errorNotice(error), at), at, status)
  }

  const app = new Hono().use(guard(token, readOnly))
  app.get(`/${token}`, (context) => context.redirect(base))
  app.get(base, async (context) => send(context, await showTables(await visitOf(context))))
  for (const [name, { type, text }] of Object.entries(ASSETS))
    app.get(base + name, (context) =>
      context.body(text, 200, { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'private, max-age=600' }),
    )
  for (const [path, [tab, get, post]] of Object.entries(TABLE_PAGES)) {
    app.on(post ? ['GET', 'POST'] : ['GET'], `${base}tables/:table/${path}`, async (context) => {
      const { table: name = '', index = '' } = context.req.param() as Record<string, string>
      const { table, now } = await activity.run(() => catalog.current(name))
      const handle = post && context.req.method === 'POST' ? post : get
      const answer = await attempt(async () => handle({ ...(await visitOf(context)), table, now }, index))
      return answer instanceof CellstoreError
        ? sendError(context, answer, { table, tab })
        : send(context, answer, { table, tab })
    })
  }
  app.notFound((context) => send(context, failurePage('There is no such page'), undefined, 404))
  app.onError((error, context) => {
    if (error instanceof CellstoreError) return sendError(context, error)
    logger.error({ stack: error.stack }, 'The console failed to make a page.')
    return send(context, failurePage('The console failed, and its log says why'), undefined, 500)
  })
  return app
}

function failurePage(title: string, cause?: Content, at?: Place): Page {
  const back = html`<a class="button" href="${at ? tableLink(at.table, at.tab) : './'}">Back to ${at?.tab ?? 'the tables'}</a>`
  return {
    title,
    body: html`<section class="card narrow"><h2>${title}</h2>${cause}<div class="line">${back}</div></section>`,
  }
}
