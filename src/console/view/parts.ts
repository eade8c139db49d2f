import { html } from 'hono/html'
import type { CellstoreError } from '../../model/errors.js'
import type { Content, Html } from '../visit.js'
import { relativeText, timeText } from './format.js'

export type Tone = 'plain' | 'good' | 'warn' | 'bad'

export function badge(text: string, tone: Tone = 'plain'): Html {
  return html`<span class="badge ${tone}">${text}</span>`
}

export function notice(tone: Tone, content: Content): Html {
  return html`<div class="notice ${tone}" role="${tone === 'bad' ? 'alert' : 'status'}">${content}</div>`
}

export function errorNotice({ code, message }: Pick<CellstoreError, 'message'> & { readonly code: string }): Html {
  return notice('bad', html`${message} <code>${code}</code>`)
}

export function emptyState(content: Content): Html {
  return html`<p class="empty">${content}</p>`
}

export function muted(content: Content): Html {
  return html`<span class="muted">${content}</span>`
}

export function when(time: number, now: number): Html {
  return html`<span title="${timeText(time)}">${relativeText(time, now)}</span>`
}

/** A heading of a column of numbers. */
export interface Numeric {
  readonly numeric: Content
}

/** A table that scrolls sideways, also by keyboard, where it does not fit. */
export function grid(label: string, headings: readonly (Content | Numeric)[], rows: readonly Content[][]): Html {
  const isNumeric = (heading: unknown): heading is Numeric => Object.hasOwn(Object(heading), 'numeric')
  const classes = headings.map((heading) => isNumeric(heading) && html` class="number"`)
  const head = headings.map(
    (heading, at) => html`<th scope="col"${classes[at]}>${isNumeric(heading) ? heading.numeric : heading}</th>`,
  )
  const body = rows.map((cells) => html`<tr>${cells.map((cell, at) => html`<td${classes[at]}>${cell}</td>`)}</tr>`)
  return html`<div class="grid" role="region" aria-label="${label}"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`
}

/** Labelled figures, side by side. */
export function figures(entries: Readonly<Record<string, Content>>): Html {
  const items = Object.entries(entries).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)
  return html`<dl class="figures">${items}</dl>`
}

/** A summary of what is listed, and links to the other pages that there are. */
export function pager(summary: Content, links: Readonly<Record<string, string | false | undefined>>): Html {
  const buttons = Object.entries(links).map(([label, to]) => to && html`<a class="button" href="${to}">${label}</a>`)
  return html`<div class="line pager"><span class="muted grow">${summary}</span>${buttons}</div>`
}

/** Links to the variants of a page, by their labels. */
export function choiceLinks(label: string, links: Readonly<Record<string, string>>, chosen: string): Html {
  const items = Object.entries(links).map(
    ([text, to]) => html`<a href="${to}" aria-current="${String(text === chosen)}">${text}</a>`,
  )
  return html`<nav class="choices" aria-label="${label}">${items}</nav>`
}
