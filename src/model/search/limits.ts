import { fail } from '../errors.js'

/** The stated limits of search. All are Tablestore's, except where a comment gives another reason. */
export const SEARCH_LIMITS = {
  fields: 1000,
  subfields: 100,
  nestingLevels: 5,
  keywordBytes: 4096,
  fuzzyKeywordBytes: 2048,
  fuzzyTextCharacters: 1024,
  arrayElements: 256,
  /** Keeps a token under the engine's 32,766 bytes, past which it refuses the whole row. */
  tokenCharacters: 4096,
  /** Tablestore allows 1,024, and so does the engine, but that counts the few that hide deleted and expired rows. */
  queries: 1000,
  /** Elasticsearch refuses queries nested deeper than 30, and a few levels are added on the way to it. */
  queryDepth: 24,
  terms: 1024,
  /** Tablestore's bound on a prefix. Wildcards, which it stops at 32 characters, get a quarter of it. */
  prefixBytes: 1000,
  patternBytes: 256,
  /** A phrase or match becomes one clause a token, and the engine stops at 1,024 of those. */
  queryTextCharacters: 1024,
  polygonPoints: 1024,
  sorters: 16,
  rows: 1000,
  window: 100_000,
  scanRows: 2000,
  /** Tablestore's depends on the size of the index. */
  scanParts: 1024,
  highlightFields: 10,
  fragments: 500,
  /** Tablestore allows 5 aggregations and 5 group-bys on a level; the engine is content with more. */
  aggregationsPerLevel: 32,
  groupDepth: 3,
  groups: 2000,
  ranges: 100,
  filters: 100,
} as const

/** Refuses `actual` if it is past the named limit. `subject` completes "… is 5, over the limit of 4". */
export function checkSearchLimit(name: keyof typeof SEARCH_LIMITS, actual: number, subject: string): void {
  const limit = SEARCH_LIMITS[name]
  if (actual > limit)
    fail('LIMIT_EXCEEDED', `${subject} is ${actual}, over the limit of ${limit}.`, { name, limit, actual })
}
