import { col, days, defineTable, type TableOptions } from '../../src/index.js'

/** The most that any table's `maxVersions` is ever set to. */
export const MOST_VERSIONS = 4
/** The least that the TTL of `whole`'s index is ever set to. */
export const LEAST_INDEX_TTL = days(1)

export type RowTable = 'plain' | 'aging' | 'whole'
export type Settings = Pick<TableOptions, 'timeToLive' | 'maxVersions' | 'allowUpdate'>

export const FIRST_SETTINGS: Record<RowTable, Settings> = {
  plain: { timeToLive: -1, maxVersions: 3, allowUpdate: true },
  aging: { timeToLive: days(2), maxVersions: 3, allowUpdate: true },
  whole: { timeToLive: days(2), maxVersions: 3, allowUpdate: true },
}

/** Every put and update sets `a` to its own id, so a row's history names the calls that made it. */
const shape = { key: { id: col.integer() }, columns: { a: col.string(), b: col.string() } }
const index = { fields: { id: 'long', a: 'keyword' } } as const

/** A rebuild would hide what the mirror had missed, so nobody asks for one of `kept`. */
export const INDEXES = [
  ['plain', 'kept'],
  ['plain', 'rebuilt'],
  ['whole', 'recent'],
] as const

export const TABLES = [
  defineTable('plain', { ...shape, ...FIRST_SETTINGS.plain, searchIndexes: { kept: index, rebuilt: index } }),
  defineTable('aging', { ...shape, ...FIRST_SETTINGS.aging }),
  defineTable('whole', {
    ...shape,
    ...FIRST_SETTINGS.whole,
    updateFullRow: true,
    searchIndexes: { recent: { ...index, timeToLive: LEAST_INDEX_TTL } },
  }),
  defineTable('counters', { key: { id: col.integer() }, columns: { n: col.integer() } }),
  defineTable('accounts', { key: { id: col.integer() }, columns: { n: col.integer() } }),
]
