import { type Analyzer, isCaseSensitive, tokenPattern } from '../../model/search/analyzers.js'
import type { SearchField, SearchLayout } from '../../model/search/layout.js'
import { SEARCH_LIMITS } from '../../model/search/limits.js'

export type Json = Record<string, unknown>

/** A fuzzy text field's subfield of single characters, on which a phrase is a substring. */
export const CHARACTERS = 'characters'

/** Prefixed, because a column may be named like one of the engine's own fields, or one of ours. */
export function fieldName(name: string): string {
  return `f_${name}`
}

/**
 * A date is a `long`, which sorts and pages exactly at any precision, and beside it a `date` in milliseconds under
 * this name, which aggregations need for their calendars.
 */
export function millisName(name: string): string {
  return `d_${name}`
}

const BOOKKEEPING: Json = {
  key: { type: 'keyword' },
  slot: { type: 'long' },
  deleted: { type: 'boolean' },
  newest: { type: 'long' },
  oldest: { type: 'long' },
  hidden: { type: 'long' },
  revision: { type: 'keyword', index: false },
  misfits: { type: 'keyword' },
  row: { type: 'object', enabled: false },
}

/** The settings and mappings that create a physical index. The settings have flat names, so more can be spread in. */
export function indexBody({ fields, shards, replicas }: SearchLayout): { settings: Json; mappings: Json } {
  const analysis = new Analysis()
  const properties = { ...BOOKKEEPING, ...propertiesOf(fields, analysis) }
  return {
    settings: {
      number_of_shards: shards,
      ...(replicas === 'auto' ? { auto_expand_replicas: '0-1' } : { number_of_replicas: replicas }),
      max_result_window: SEARCH_LIMITS.window + 1,
      max_inner_result_window: SEARCH_LIMITS.rows,
      max_ngram_diff: analysis.gramSpread,
      'mapping.total_fields.limit': 3 * SEARCH_LIMITS.fields,
      'mapping.nested_fields.limit': SEARCH_LIMITS.fields,
      // More children than a cell has room for, so that no row is refused for them.
      'mapping.nested_objects.limit': 1_000_000,
      analysis: analysis.settings,
    },
    mappings: { dynamic: 'strict', properties },
  }
}

function propertiesOf(fields: readonly SearchField[], analysis: Analysis): Json {
  const properties: Json = {}
  for (const field of fields) {
    properties[fieldName(field.name)] = mappingOf(field, analysis)
    if (field.type === 'date') {
      properties[millisName(field.name)] = { type: 'date', format: 'epoch_millis', index: false }
    }
  }
  return properties
}

function mappingOf({ type, index, sortable, analyzer, fields }: SearchField, analysis: Analysis): Json {
  if (fields) return { type, properties: propertiesOf(fields, analysis) }
  if (analyzer) return { type: 'text', index, ...analysis.optionsFor(analyzer) }
  const renamed: Json = { fuzzyKeyword: 'keyword', flattened: 'keyword', date: 'long', geoPoint: 'geo_point' }
  return { type: renamed[type] ?? type, index, doc_values: sortable }
}

/** Gathers the analyzers that an index's fields need, each once. */
class Analysis {
  readonly settings = {
    filter: { short_enough: { type: 'length', max: SEARCH_LIMITS.tokenCharacters } },
    tokenizer: {} as Json,
    analyzer: {} as Json,
  }
  gramSpread = 1
  readonly #names = new Map<string, string>()

  optionsFor(analyzer: Analyzer): Json {
    const named = (tokenizer: Json): string => this.#name(tokenizer, isCaseSensitive(analyzer))
    const words = named({ type: 'pattern', pattern: tokenPattern(analyzer), group: analyzer.type === 'split' ? -1 : 0 })
    if (analyzer.type !== 'fuzzy') return { analyzer: words }
    const { minChars, maxChars } = analyzer
    this.gramSpread = Math.max(this.gramSpread, maxChars - minChars)
    return {
      analyzer: named({ type: 'ngram', min_gram: minChars, max_gram: maxChars, token_chars: ['letter', 'digit'] }),
      search_analyzer: words,
      fields: { [CHARACTERS]: { type: 'text', analyzer: named({ type: 'ngram', min_gram: 1, max_gram: 1 }) } },
    }
  }

  #name(tokenizer: Json, caseSensitive: boolean): string {
    const identity = JSON.stringify([tokenizer, caseSensitive])
    const name = this.#names.get(identity) ?? `text_${this.#names.size}`
    this.#names.set(identity, name)
    this.settings.tokenizer[name] = tokenizer
    this.settings.analyzer[name] = {
      type: 'custom',
      tokenizer: name,
      filter: caseSensitive ? ['short_enough'] : ['short_enough', 'lowercase'],
    }
    return name
  }
}
