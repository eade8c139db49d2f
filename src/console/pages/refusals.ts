import { html } from 'hono/html'
import type { CellstoreError } from '../../model/errors.js'
import { FOREVER, outlives, SECONDS_PER_DAY, type TableOptions, writesWholeRows } from '../../model/retention.js'
import { OPTION_NAMES } from '../../model/schema.js'
import type { Table } from '../../model/table.js'
import { durationText, ttlText } from '../view/format.js'
import type { Refusal } from '../view/forms.js'
import { type Content, type Html, indexLink, tableLink } from '../visit.js'

export const OPTION_LABELS: Record<keyof TableOptions, string> = {
  timeToLive: 'Time to live',
  maxVersions: 'Max versions',
  maxVersionOffset: 'Max version offset',
  allowUpdate: 'Allow updates',
  updateFullRow: 'Full-row updates',
}

const WHOLE_ROWS = `turn on “${OPTION_LABELS.updateFullRow}”, or turn off “${OPTION_LABELS.allowUpdate}”`
const NEEDS_WHOLE_ROWS = 'An index with a TTL removes whole rows, so updates must be off, or rewrite the full row.'

/** Places the store's refusal of new options beside its field. R9 and R10 come with the steps that would work. */
export function refuseOptions(table: Table, next: TableOptions, error: CellstoreError): Refusal {
  const indexes = (test: (timeToLive: number) => boolean): Content =>
    table.searchIndexes
      .filter(({ timeToLive }) => test(timeToLive))
      .map(({ name }, at) => html`${at > 0 && ' and '}<a href="${indexLink(table, name)}">${name}</a>`)

  if (error.code === 'INDEX_TTL_EXCEEDS_TABLE') {
    const { index, indexTimeToLive } = error.details
    const steps = [
      !writesWholeRows(table.options) && `Leave the TTL as it was, ${WHOLE_ROWS}, and save.`,
      html`Set the TTL of ${indexes((own) => outlives(own, next.timeToLive))} to ${ttlText(next.timeToLive)} or less.`,
      `Set this TTL to ${ttlText(next.timeToLive)}, and save${writesWholeRows(next) ? '' : ', with updates still off or full-row'}.`,
    ]
    const message = `A table must keep rows at least as long as its search indexes, and “${index}” keeps them ${keptText(indexTimeToLive as number)}.`
    return { field: 'timeToLive', message, steps: steps.filter(Boolean) }
  }
  if (error.code === 'INDEX_TTL_NEEDS_WHOLE_ROWS') {
    const steps = [
      table.options.timeToLive !== FOREVER && 'Leave this option as it was, empty the table’s TTL, and save.',
      html`Empty the TTL of ${indexes((own) => own !== FOREVER)}, so that rows never expire.`,
      'Change this option, and save.',
    ]
    const field = table.options.allowUpdate ? 'updateFullRow' : 'allowUpdate'
    return {
      field,
      message: `${NEEDS_WHOLE_ROWS} Choose one of those, or give up the TTL.`,
      steps: steps.filter(Boolean),
    }
  }
  const field = OPTION_NAMES.find((name) => String(error.details.what).split(' ')[0] === name)
  if (!field) return { field: 'form', message: error.message }
  return { field, message: reworded(error).replace(field, OPTION_LABELS[field]) }
}

/** The console's one demand of its own, which Tablestore's console makes too. */
export function refuseShortTtl(timeToLive: number): Refusal | undefined {
  if (timeToLive === FOREVER || timeToLive >= SECONDS_PER_DAY) return undefined
  return { field: 'timeToLive', message: 'Give a whole number that makes a day at least, or “never”.' }
}

/** The store's refusal of an index's TTL, if that is what `error` is. */
export function refuseIndexTtl(table: Table, timeToLive: number, error: CellstoreError): Refusal | undefined {
  const field = 'timeToLive'
  const inOptions = (step: string): Html =>
    html`In <a href="${tableLink(table, 'options')}">the table’s options</a>, ${step}.`
  if (error.code === 'INDEX_TTL_EXCEEDS_TABLE') {
    const raise = timeToLive === FOREVER ? 'empty the TTL' : `raise the TTL to ${durationText(timeToLive)} or more`
    const wholeRows = timeToLive !== FOREVER && !writesWholeRows(table.options) ? `, and ${WHOLE_ROWS}` : ''
    const message = `A search index cannot keep rows longer than its table, which keeps them ${keptText(table.options.timeToLive)}.`
    return { field, message, steps: [inOptions(raise + wholeRows), 'Send this form again.'] }
  }
  if (error.code === 'INDEX_TTL_NEEDS_WHOLE_ROWS')
    return { field, message: NEEDS_WHOLE_ROWS, steps: [inOptions(WHOLE_ROWS), 'Send this form again.'] }
  return String(error.details.what).includes('timeToLive') ? { field, message: reworded(error) } : undefined
}

function keptText(timeToLive: number): string {
  return timeToLive === FOREVER ? 'for ever' : `for ${durationText(timeToLive)}`
}

/** What was no number at all reached the store as `NaN`, which the user never typed. */
function reworded({ message }: CellstoreError): string {
  return message.replace(', not NaN', '')
}
