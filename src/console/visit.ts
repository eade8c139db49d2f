import type { html } from 'hono/html'
import { CellstoreError } from '../model/errors.js'
import type { Table } from '../model/table.js'
import type { Store } from '../store/store.js'

export type Html = ReturnType<typeof html>
/** What a template takes. Strings are escaped, and `false` and `undefined` leave nothing. */
export type Content = Html | string | number | false | undefined | readonly Content[]

/** One request. */
export interface Visit {
  readonly store: Store
  readonly readOnly: boolean
  /** The query of a GET, or the form of a POST. */
  readonly params: URLSearchParams
  /** Ends when the browser stops waiting. */
  readonly signal: AbortSignal
}

/** A request about one table. */
export interface TableVisit extends Visit {
  readonly table: Table
  /** The store's time. */
  readonly now: number
}

export interface Page {
  readonly title: string
  readonly body: Content
  /** Whether it shows a form again, with the reason why it was refused. */
  readonly refused?: boolean
}

/** A page, a link to go on to, or a file. */
export type Answer = Page | { readonly redirect: string } | Response

/** What to tell the user on the page that follows a change. Links carry only the name, so they cannot word it. */
export const OUTCOMES = {
  saved: 'Saved. Every process obeys the change from now on.',
  unchanged: 'Nothing was changed.',
  created: 'The index was created.',
  deleted: 'The index was deleted. The rows stay in the table.',
  rebuilding: 'A rebuild was asked for. Searches use the old copy until the new one is whole.',
  ran: 'The job ran to its end.',
  unfinished: 'The job used up its time with work left. Run it again, or leave the rest to its next run.',
}

type Query = { readonly done?: keyof typeof OUTCOMES } | Record<string, string | number | undefined>

/** A link, relative to the token. */
export function link(path: readonly string[], query: Query = {}): string {
  const entries = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]))
  const search = new URLSearchParams(entries as [string, string][])
  return `./${path.map(encodeURIComponent).join('/')}${search.size > 0 ? `?${search}` : ''}`
}

export function tableLink({ name }: { readonly name: string }, page: string, query?: Query): string {
  return link(['tables', name, page], query)
}

export function indexLink({ name }: { readonly name: string }, index: string, query?: Query): string {
  return link(['tables', name, 'indexes', index], query)
}

/** The result of `work`, or the store's refusal of it, for a page to show in its place. */
export async function attempt<T>(work: () => T | Promise<T>): Promise<T | CellstoreError> {
  try {
    return await work()
  } catch (error) {
    if (error instanceof CellstoreError) return error
    throw error
  }
}
