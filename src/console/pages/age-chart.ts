import { html } from 'hono/html'
import { type AgeBucket, type AgeHistogram, ageHistogram } from '../../engine/catalog/retention-report.js'
import { days, expiryCutoff, FOREVER, indexCutoff } from '../../model/retention.js'
import { countText, durationText, plural, timeText, ttlText } from '../view/format.js'
import { choiceLinks, emptyState, grid } from '../view/parts.js'
import { type Html, type TableVisit, tableLink } from '../visit.js'

type Measure = 'rows' | 'versions'

/** Where the table, or an index, stops keeping data. */
interface Cutoff {
  readonly kind: 'table' | 'index'
  readonly label: string
  readonly version: number
  /** Seconds. */
  readonly age: number
}

const MAX_BARS = 48
/** The widths that a bar may have, in seconds. */
const STEPS = [1800, 3600, 3 * 3600, 6 * 3600, ...[1, 2, 5, 10, 30, 60, 180, 365, 730].map(days)]
const BARS_PER_TICK = 4
const PLOT_HEIGHT = 170
const LABEL_HEIGHT = 18
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact' })

/** The table's readable data by age, on an even scale, with each cutoff marked. */
export async function ageChart(visit: TableVisit): Promise<Html> {
  const { table, params } = visit
  const measure: Measure = params.get('count') === 'versions' ? 'versions' : 'rows'
  const cutoffs = cutoffsOf(visit)
  const step = await chooseStep(visit, cutoffs)
  const { buckets, estimated } = await histogram(
    visit,
    Array.from({ length: MAX_BARS }, (_, at) => (at + 1) * step),
  )
  const reach = Math.max(...cutoffs.map(({ age }) => Math.ceil(age / step)), buckets.findLastIndex(holdsData) + 1)
  const bars = buckets.slice(0, Math.max(reach + 1, 2 * BARS_PER_TICK))
  const total = (kind: Measure): number => bars.reduce((sum, bucket) => sum + bucket[kind], 0)
  const listed = bars
    .filter(holdsData)
    .map((bar) => [agesText(bar), countText(bar.rows, estimated), countText(bar.versions, estimated)])
  const plot = html`<div class="plot">${plotOf(bars, step, measure, cutoffs, estimated)}</div>
    <details>
      <summary>Show the figures</summary>
      ${grid('Data by age', ['Age', { numeric: 'Rows' }, { numeric: 'Cell versions' }], listed)}
    </details>`
  const choices = {
    Rows: tableLink(table, 'retention'),
    'Cell versions': tableLink(table, 'retention', { count: 'versions' }),
  }
  return html`<section class="card">
    <div class="line">
      <div class="grow">
        <h2>Data by age</h2>
        <p class="hint">${plural(total('rows'), 'row', estimated)} and ${plural(total('versions'), 'cell version', estimated)} can be read${estimated && ', going by a sample'}.
          A row is as old as its newest version.${cutoffs.length === 0 && ' Nothing here expires.'}</p>
      </div>
      ${choiceLinks('What to count', choices, measure === 'rows' ? 'Rows' : 'Cell versions')}
    </div>
    ${listed.length > 0 ? plot : emptyState('There is no data to chart.')}
  </section>`
}

function cutoffsOf({ table, now }: TableVisit): Cutoff[] {
  const { timeToLive } = table.options
  const cutoff = (kind: Cutoff['kind'], name: string, ttl: number, version: number): Cutoff[] =>
    ttl === FOREVER ? [] : [{ kind, label: `${name}: ${ttlText(ttl)}`, version, age: (now - version) / 1000 }]
  return [
    ...cutoff('table', 'Table TTL', timeToLive, expiryCutoff(now, timeToLive)),
    // Search obeys the table's TTL at once (R12), so an index never reaches further back than the table.
    ...table.searchIndexes.flatMap(({ name, timeToLive: own }) =>
      cutoff('index', `Index ${name}`, own, Math.max(indexCutoff(now, own), expiryCutoff(now, timeToLive))),
    ),
  ]
}

/** The narrowest bars that reach every cutoff and the oldest data. Only without a table TTL must that be looked for. */
async function chooseStep(visit: TableVisit, cutoffs: readonly Cutoff[]): Promise<number> {
  const spans = STEPS.map((step) => step * (MAX_BARS - 1))
  const forever = visit.table.options.timeToLive === FOREVER
  const oldest = forever ? (await histogram(visit, spans)).buckets.findLast(holdsData) : undefined
  const reach = Math.max(oldest ? oldest.fromAge + 1 : 0, ...cutoffs.map(({ age }) => age))
  return STEPS.at(spans.findIndex((span) => span >= reach)) as number
}

function histogram({ store, table, signal }: TableVisit, ages: readonly number[]): Promise<AgeHistogram> {
  return ageHistogram(store.engine, table.name, { ages, estimate: true, signal })
}

function plotOf(
  bars: readonly AgeBucket[],
  step: number,
  measure: Measure,
  cutoffs: readonly Cutoff[],
  estimated: boolean,
): Html {
  const top = 12 + cutoffs.length * LABEL_HEIGHT
  const floor = top + PLOT_HEIGHT
  const most = roundUp(Math.max(...bars.map((bar) => bar[measure])))
  const x = (age: number): number => Math.min(100, Math.round((10_000 * age) / (step * bars.length)) / 100)
  const rules = [0, 0.5, 1].map((share) => {
    const y = floor - share * PLOT_HEIGHT
    return html`<line class="rule" x2="100%" y1="${y}" y2="${y}"/><text x="-8" y="${y + 4}" text-anchor="end">${COMPACT.format(share * most)}</text>`
  })
  const columns = bars.map((bar, at) => {
    const height = Math.ceil((bar[measure] / most) * PLOT_HEIGHT)
    const tick =
      at % BARS_PER_TICK === 0 &&
      html`<text class="tick" x="${x(bar.fromAge)}%" y="${floor + 18}" text-anchor="middle">${at === 0 ? 'now' : ageText(bar.fromAge)}</text>`
    return html`${tick}<rect class="bar" x="${x(bar.fromAge + step * 0.08)}%" width="${x(step * 0.84)}%" y="${floor - height}" height="${height}" rx="2"><title>${agesText(bar)}: ${plural(bar[measure], measure === 'rows' ? 'row' : 'cell version', estimated)}</title></rect>`
  })
  const marks = cutoffs.map(({ kind, label, version, age }, lane) => {
    const [at, y] = [x(age), lane * LABEL_HEIGHT]
    return html`<g class="cutoff ${kind}"><title>Keeps what was written from ${timeText(version)} on</title>
      ${kind === 'table' && html`<rect x="${at}%" width="${100 - at}%" y="${top}" height="${PLOT_HEIGHT}"/>`}
      <line x1="${at}%" x2="${at}%" y1="${y}" y2="${floor}"/>
      <text x="${at}%" dx="${at > 50 ? -6 : 6}" y="${y + 11}" text-anchor="${at > 50 ? 'end' : 'start'}">${label}</text></g>`
  })
  const label = `Chart of ${measure} by age. ${cutoffs.map((cutoff) => cutoff.label).join('. ')}`
  return html`<svg class="chart" height="${floor + 24}" role="img" aria-label="${label}">${rules}${columns}${marks}</svg>`
}

function holdsData({ rows, versions }: AgeBucket): boolean {
  return rows + versions > 0
}

function ageText(seconds: number): string {
  return seconds > days(2) ? plural(seconds / days(1), 'day') : durationText(seconds)
}

function agesText({ fromAge, toAge }: AgeBucket): string {
  if (toAge === undefined) return `Over ${ageText(fromAge)}`
  return fromAge === 0 ? `Up to ${ageText(toAge)}` : `${ageText(fromAge)} to ${ageText(toAge)}`
}

/** A round number at or above `count`, whose half is whole. */
function roundUp(count: number): number {
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(count / 4)))
  return Math.max(1, Math.ceil(count / unit)) * unit
}
