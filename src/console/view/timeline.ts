import { html } from 'hono/html'
import { expiresAt } from '../../model/retention.js'
import type { Content, Html, TableVisit } from '../visit.js'
import { relativeText } from './format.js'
import { muted, when } from './parts.js'

/** One axis for all of a page's versions, from the oldest to the last expiry. */
export class Timeline {
  readonly #now: number
  readonly #timeToLive: number
  readonly #start: number
  readonly #end: number

  constructor({ table, now }: TableVisit, versions: readonly number[]) {
    const times = [now, ...versions]
    this.#now = now
    this.#timeToLive = table.options.timeToLive
    this.#start = Math.min(now - 1000, ...times)
    const last = Math.max(...versions.map((version) => expiresAt(version, this.#timeToLive) ?? 0))
    // Bars that never end run on a little past the present.
    this.#end = last || Math.max(...times) + (Math.max(...times) - this.#start) / 4
  }

  heading(): Html {
    const now = this.#x(this.#now)
    return html`<svg class="axis" height="16" role="img" aria-label="Lifetime"><text x="${now}%" y="12" text-anchor="middle">now</text></svg>`
  }

  /** A version's bar, and when it expires. */
  cells(version: number, newest: boolean): Content[] {
    const expiry = expiresAt(version, this.#timeToLive)
    const [from, to, now] = [this.#x(version), this.#x(expiry ?? this.#end), this.#x(this.#now)]
    const bar = html`<svg class="timeline" height="12" role="img"><title>Dated ${relativeText(version, this.#now)}</title>
      <rect class="bar ${!newest && 'older'}" x="${from}%" width="${to - from}%" y="2" height="8" rx="4"/>
      <line class="now" x1="${now}%" x2="${now}%" y1="-13" y2="9999"/></svg>`
    return [bar, expiry === undefined ? muted('never') : when(expiry, this.#now)]
  }

  #x(time: number): number {
    return Math.round((1000 * (time - this.#start)) / (this.#end - this.#start)) / 10
  }
}
