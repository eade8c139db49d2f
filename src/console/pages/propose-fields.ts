import { valuesOf } from '../../model/search/field-values.js'
import type { SearchField } from '../../model/search/layout.js'
import type { Value } from '../../model/values.js'
import type { LeafType } from '../../repository/search/definition.js'
import { columnsOf } from '../view/values.js'
import type { TableVisit } from '../visit.js'

/** One line of the form for a new index. */
export interface FieldDraft {
  readonly name: string
  readonly type: LeafType
  readonly array: boolean
  /** What the sample says of it. */
  readonly note?: string
}

/** How many values of a column were seen, and how many of them fit each candidate. */
interface Tally {
  values: number
  prose: number
  readonly fits: number[]
}

/** From each end of the table. */
const SAMPLE_ROWS = 50
const MAX_PROPOSED = 100
/** Narrow types first, since the first of those that fit the most values wins. */
const CANDIDATES: readonly SearchField[] = [
  ...(['boolean', 'long', 'double', 'date', 'ip'] as const).map((type) => candidate(type, false)),
  candidate('flattened', false),
  ...(['long', 'double', 'keyword'] as const).map((type) => candidate(type, true)),
  candidate('keyword', false),
  candidate('text', false),
]
/** Three words, or more. */
const PROSE = /^\S+\s+\S+\s+\S/

/** A field for each column of the first and last rows, of the type that the index itself would take most values as. */
export async function proposeFields({ store, table, signal }: TableVisit): Promise<FieldDraft[]> {
  const tallies = new Map<string, Tally>()
  const sample = async (reverse: boolean): Promise<number> => {
    let rows = 0
    for await (const row of store.table(table.name).getRange({ reverse, limit: SAMPLE_ROWS, signal })) {
      for (const [name, value] of Object.entries(row)) tallies.set(name, count(value, tallies.get(name)))
      rows++
    }
    return rows
  }
  if ((await sample(false)) === SAMPLE_ROWS) await sample(true)

  const declared = [...table.key, ...table.columns]
  const names = [...table.key.map(({ name }) => name), ...columnsOf(table, [Object.fromEntries(tallies)])]
  return names.slice(0, MAX_PROPOSED).flatMap((name): FieldDraft[] => {
    const tally = tallies.get(name)
    const most = Math.max(0, ...(tally?.fits ?? []))
    if (!tally || most === 0) return []
    const { type, array } = CANDIDATES[tally.fits.indexOf(most)] as SearchField
    const isTime = declared.find((column) => column.name === name)?.format === 'timestamp'
    const isProse = type === 'keyword' && !array && tally.prose * 4 > tally.values
    const note = `${most} of ${tally.values} fit`
    return [{ name, type: isTime ? 'date' : isProse ? 'text' : (type as LeafType), array, note }]
  })
}

function count(value: Value, tally: Tally = { values: 0, prose: 0, fits: CANDIDATES.map(() => 0) }): Tally {
  tally.values++
  if (typeof value === 'string' && PROSE.test(value)) tally.prose++
  for (const [at, field] of CANDIDATES.entries()) {
    // A lone number is valid JSON, but no reason to read a column of digits as an array.
    let fits = !field.array || (typeof value === 'string' && value.startsWith('['))
    if (fits) valuesOf(field, value, () => (fits = false))
    if (fits) (tally.fits[at] as number)++
  }
  return tally
}

function candidate(type: LeafType, array: boolean): SearchField {
  return { name: 'sample', type, array, index: true, sortable: false, formats: ['iso'] }
}
