import { html } from 'hono/html'
import { getOwn } from '../../model/arguments.js'
import { FOREVER } from '../../model/retention.js'
import { exactly, TIME_UNITS } from '../../model/wording.js'
import type { Content, Html, Visit } from '../visit.js'

/** Why a form was refused, and what would work. */
export interface Refusal {
  /** The name of the field that it stands beside. */
  readonly field: string
  readonly message: string
  readonly steps?: readonly Content[] | undefined
}

/** A form's fields, with what was typed into them and any refusal. */
export class Form {
  readonly #values: URLSearchParams
  readonly #refusal: Refusal | undefined

  constructor(values: URLSearchParams, refusal?: Refusal) {
    this.#values = values
    this.#refusal = refusal
  }

  text(name: string, label: Content, hint?: Content, placeholder = ''): Html {
    return this.#field(name, label, hint, this.#input(name, placeholder))
  }

  textarea(name: string, label: Content, hint: Content, placeholder: string): Html {
    const control = html`<textarea ${this.#attributes(name)} rows="3" spellcheck="false" placeholder="${placeholder}">${this.#values.get(name)}</textarea>`
    return this.#field(name, label, hint, control)
  }

  select(name: string, label: Content, choices: readonly string[]): Html {
    const control = html`<select ${this.#attributes(name)}>${choicesOf(choices, this.#values.get(name))}</select>`
    return this.#field(name, label, undefined, control)
  }

  /** A number with its unit. {@link readDuration} reads it. */
  duration(name: string, label: string, hint: Content, placeholder = ''): Html {
    const units = Object.keys(TIME_UNITS).map((unit) => `${unit}s`)
    const unit = html`<select name="${name}Unit" aria-label="Unit of ${label}">${choicesOf(units, this.#values.get(`${name}Unit`))}</select>`
    return this.#field(
      name,
      label,
      hint,
      html`<div class="line duration">${this.#input(name, placeholder)}${unit}</div>`,
    )
  }

  checkbox(name: string, label: Content, hint?: Content): Html {
    const box = html`<input type="checkbox" ${this.#attributes(name)} ${this.#values.has(name) && 'checked'}>`
    return html`<div class="field check"><label>${box}<span>${label}</span></label>${this.notes(name, hint)}</div>`
  }

  /** A field's hint, and the refusal if it is this field's. */
  notes(name: string, hint?: Content): Html {
    const refusal = this.#refusal?.field === name ? this.#refusal : undefined
    const steps = refusal?.steps?.map((step) => html`<li>${step}</li>`)
    const shown =
      refusal &&
      html`<div class="notice bad" role="alert">${refusal.message}${steps && html`<p><strong>This order works:</strong></p><ol>${steps}</ol>`}</div>`
    return html`<div id="${name}-notes">${hint && html`<p class="hint">${hint}</p>`}${shown}</div>`
  }

  #field(name: string, label: Content, hint: Content, control: Html): Html {
    return html`<div class="field"><label for="${name}">${label}</label>${control}${this.notes(name, hint)}</div>`
  }

  #input(name: string, placeholder: string): Html {
    return html`<input ${this.#attributes(name)} value="${this.#values.get(name)}" placeholder="${placeholder}" autocomplete="off" spellcheck="false">`
  }

  #attributes(name: string): Html {
    const refused = this.#refusal?.field === name && html` aria-invalid="true" autofocus`
    return html`id="${name}" name="${name}" aria-describedby="${name}-notes"${refused}`
  }
}

/** A form that changes something, and so is disabled in a read-only console. */
export function changeForm({ readOnly }: Visit, content: Content): Html {
  return html`<form method="post"><fieldset ${readOnly && 'disabled'}>${content}</fieldset></form>`
}

export function hidden(values: Iterable<readonly [string, string]>): Html[] {
  return Array.from(values, ([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`)
}

export function choicesOf(choices: readonly string[], chosen: string | null): Html[] {
  return choices.map((choice) => html`<option ${choice === chosen && 'selected'}>${choice}</option>`)
}

/** What {@link Form.duration} shows for `seconds`. A TTL that never ends is left empty. */
export function durationValues(name: string, seconds: number): Record<string, string> {
  if (seconds === FOREVER) return { [name]: '', [`${name}Unit`]: 'days' }
  const [amount, unit] = exactly(seconds)
  return { [name]: `${amount}`, [`${name}Unit`]: `${unit}s` }
}

/** Seconds; `empty` if nothing was typed, and -1 for "never" or -1. Anything unclear is `NaN`, for the store to refuse. */
export function readDuration(values: URLSearchParams, name: string, empty: number): number {
  const text = values.get(name)?.trim()
  if (text === '') return empty
  if (text === '-1' || text?.toLowerCase() === 'never') return FOREVER
  return readCount(values, name) * (getOwn(TIME_UNITS, values.get(`${name}Unit`)?.slice(0, -1) ?? '') ?? Number.NaN)
}

/** A whole number, or `NaN`. */
export function readCount(values: URLSearchParams, name: string): number {
  const text = values.get(name)?.trim() ?? ''
  return /^\d{1,16}$/.test(text) ? Number(text) : Number.NaN
}
