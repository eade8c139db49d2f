import { compareKeys, type Key } from '../../model/keys.js'
import type { Cell } from '../../model/rows.js'
import type { Value } from '../../model/values.js'
import type { WholeRow } from './side.js'

export interface RowDifference {
  /** `missing` is only in Tablestore, `extra` is only in this store, and `value` is a cell that each has differently. */
  readonly kind: 'missing' | 'extra' | 'value'
  /** Absent if the whole row is missing or extra. */
  readonly column?: string
  readonly version?: number
}

type Pair = [key: Key, theirs: WholeRow | undefined, ours: WholeRow | undefined]
type Pages = AsyncGenerator<WholeRow[], void, undefined>

/** Matches the rows of two scans by key. It holds one page of each. */
export async function* pairRows(theirPages: Pages, ourPages: Pages): AsyncGenerator<Pair[], void, undefined> {
  const [theirs, ours] = [new Queue(theirPages), new Queue(ourPages)]
  for (;;) {
    await Promise.all([theirs.fill(), ours.fill()])
    const pairs: Pair[] = []
    while (!theirs.needsPage && !ours.needsPage) {
      const [a, b] = [theirs.head, ours.head]
      const first = !a || (b && compareKeys(b.key, a.key) < 0) ? b : a
      if (!first) return yield pairs
      pairs.push([first.key, theirs.take(first.key), ours.take(first.key)])
    }
    yield pairs
  }
}

/** @param valuesOnly Compares each column's newest value, whatever its version. */
export function compareRows(
  theirs: WholeRow | undefined,
  ours: WholeRow | undefined,
  valuesOnly: boolean,
): RowDifference[] {
  if (!theirs || !ours) return theirs === ours ? [] : [{ kind: theirs ? 'missing' : 'extra' }]
  const [left, right] = [inOrder(theirs.cells, valuesOnly), inOrder(ours.cells, valuesOnly)]
  const differences: RowDifference[] = []
  for (let l = 0, r = 0; l < left.length || r < right.length; ) {
    const [a, b] = [left[l], right[r]]
    const order = !a ? 1 : !b ? -1 : valuesOnly && a.column === b.column ? 0 : byColumnAndAge(a, b)
    const { column, version, value } = (order <= 0 ? a : b) as Cell
    if (order !== 0) differences.push({ kind: order < 0 ? 'missing' : 'extra', column, version })
    else if (!isSame(value, (b as Cell).value)) differences.push({ kind: 'value', column, version })
    if (order <= 0) l++
    if (order >= 0) r++
  }
  return differences
}

class Queue {
  readonly #pages: Pages
  #rows: readonly WholeRow[] = []
  #at = 0
  #ended = false

  constructor(pages: Pages) {
    this.#pages = pages
  }

  get head(): WholeRow | undefined {
    return this.#rows[this.#at]
  }

  get needsPage(): boolean {
    return !this.#ended && !this.head
  }

  take(key: Key): WholeRow | undefined {
    return this.head && compareKeys(this.head.key, key) === 0 ? this.#rows[this.#at++] : undefined
  }

  async fill(): Promise<void> {
    while (this.needsPage) {
      const { value } = await this.#pages.next()
      this.#rows = value ?? []
      this.#at = 0
      this.#ended = !value
    }
  }
}

function inOrder(cells: readonly Cell[], newestOnly: boolean): Cell[] {
  const sorted = cells.toSorted(byColumnAndAge)
  return newestOnly ? sorted.filter(({ column }, at) => column !== sorted[at - 1]?.column) : sorted
}

function byColumnAndAge(a: Cell, b: Cell): number {
  return a.column === b.column ? b.version - a.version : a.column < b.column ? -1 : 1
}

/** The integer 1 is not the double 1, nor is 0 the same as -0. */
function isSame(a: Value, b: Value): boolean {
  return typeof a === 'object' && typeof b === 'object' ? Buffer.compare(a, b) === 0 : Object.is(a, b)
}
