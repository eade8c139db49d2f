import type { Store } from '../../../src/index.js'

const DAY_SECONDS = 86_400

type Rows = Map<bigint, string>

/**
 * How a search index differs from its table, while nothing is written and the clock stands still. It searches only
 * once the index reports that it is up to date, so that the search cannot do the mirror's work.
 * @param trimmed Whether today's `index-ttl` job has run. Until then, rows past the index's TTL may be found (R11).
 */
export async function compareIndex(
  store: Store,
  [table, index]: readonly [string, string],
  nowSecond: number,
  trimmed = false,
): Promise<string | undefined> {
  const { phase, backlog, attended, lastError, timeToLive } = await store.describeSearchIndex(table, index)
  if (phase !== 'ready' || backlog > 0 || !attended)
    return `${table}.${index} is ${JSON.stringify({ phase, backlog, attended, lastError })}`

  const cutoff = timeToLive === -1 ? 0 : (nowSecond - (nowSecond % DAY_SECONDS) - timeToLive) * 1000
  const [due, outlived]: [Rows, Rows] = [new Map(), new Map()]
  for await (const { key, versions } of store.table(table).getRange({ versions: { maxVersions: 1 } })) {
    const [[a] = [], [b] = []] = [versions.a, versions.b]
    const rows = (a?.version as number) < cutoff ? outlived : due
    rows.set(key.id as bigint, `${a?.value} ${b?.value}`)
  }
  for (let cursor: string | undefined, first = true; first || cursor; first = false) {
    const page = await store.table(table).search(index, { limit: 1000, cursor })
    for (const { id, a, b } of page.rows) {
      const expected = due.get(id as bigint) ?? (trimmed ? undefined : outlived.get(id as bigint))
      if (expected !== `${a} ${b}`)
        return `${table}.${index} has row ${id} as ${a}, and the table ${expected?.slice(0, 40)}`
      due.delete(id as bigint)
    }
    cursor = page.cursor
  }
  return due.size > 0 ? `${table}.${index} lacks ${due.size} rows, such as ${[...due.keys()][0]}` : undefined
}
