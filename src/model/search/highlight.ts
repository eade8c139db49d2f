import { RE2JS } from 're2js'
import { checkArray, checkInteger, quote } from '../arguments.js'
import { fail } from '../errors.js'
import {
  type Analyzer,
  escapeRegex,
  inIndexCase,
  isCaseSensitive,
  overlappingWords,
  queryTerms,
  type Token,
  tokenize,
} from './analyzers.js'
import { checkChoice, checkText } from './checks.js'
import { type FieldRef, type FieldScope, liesWithin, refuseDisabled } from './fields.js'
import { checkSearchLimit, SEARCH_LIMITS } from './limits.js'
import {
  type Checked,
  type FieldQuery,
  type Highlight,
  type HighlightField,
  positiveParts,
  type Query,
} from './query.js'

type Span = Pick<Token, 'start' | 'end'>
type Settings = { readonly [Name in keyof HighlightField<Checked>]-?: NonNullable<HighlightField<Checked>[Name]> }
interface Fragment extends Span {
  readonly text: string
  readonly marks: Span[]
}
/** Where one query matches in a text. The tokens are in the index's case. */
type Finder = (text: string, tokens: readonly Token[]) => readonly Span[]

/** Gives a field's fragments from its texts. */
export type Highlighter = (texts: readonly string[]) => string[]

const ENTITIES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&#x27;',
  '/': '&#x2F;',
}
const MAX_TAG_CHARACTERS = 256

export function checkHighlight(scope: FieldScope, highlight: Highlight, level?: FieldRef): Highlight<Checked> {
  const fields = checkArray(highlight.fields, 'The fields to highlight', 'INVALID_QUERY') as readonly HighlightField[]
  checkSearchLimit('highlightFields', fields.length, 'The number of fields to highlight')
  const tag = (input: unknown): string => {
    const text = checkText(input, 'A highlight tag')
    checkInteger(text.length, 'The length of a highlight tag', 0, MAX_TAG_CHARACTERS, 'INVALID_QUERY')
    return text
  }
  return {
    fields: Array.from(fields, (item): Settings => {
      const field = scope.field(item.field, 'highlighting', ['text'])
      if (!field.highlight) refuseDisabled(field, 'highlighting', 'highlight')
      if (!liesWithin(field.nestedIn, level)) {
        fail(
          'INVALID_QUERY',
          `Field ${quote(field.path)} is not within the nested field whose inner hits highlight it.`,
        )
      }
      return {
        field,
        fragments: checkInteger(item.fragments ?? 5, 'fragments', 0, SEARCH_LIMITS.fragments, 'INVALID_QUERY'),
        fragmentSize: checkInteger(item.fragmentSize ?? 100, 'fragmentSize', 1, 2 ** 31 - 1, 'INVALID_QUERY'),
        preTag: tag(item.preTag ?? '<em>'),
        postTag: tag(item.postTag ?? '</em>'),
        encoder: checkChoice(item.encoder ?? highlight.encoder ?? 'html', ['html', 'plain'], "A highlight's encoder"),
        order: checkChoice(item.order ?? 'position', ['position', 'score'], "The fragments' order"),
      }
    }),
  }
}

/**
 * Marks where `query` matches a field. This is not left to the engine, which has only a dictionary's words and not
 * the text that they came from.
 */
export function highlighter(query: Query<Checked>, item: HighlightField<Checked>): Highlighter {
  const settings = item as Settings
  const analyzer = item.field.analyzer as Analyzer
  const finders = testsOf(query, item.field).map((test) => finderFor(analyzer, test))
  const encode = (text: string): string =>
    settings.encoder === 'plain' ? text : text.replace(/[&<>"'/]/g, (found) => ENTITIES[found] as string)
  const render = ({ text, start, end, marks }: Fragment): string =>
    marks
      .map(
        (mark, at) =>
          encode(text.slice(marks[at - 1]?.end ?? start, mark.start)) +
          settings.preTag +
          encode(text.slice(mark.start, mark.end)) +
          settings.postTag,
      )
      .join('') + encode(text.slice(marks.at(-1)?.end, end))

  return (texts) => {
    const all = texts.flatMap((text) => {
      const searched = analyzer.type === 'fuzzy' ? text.slice(0, SEARCH_LIMITS.fuzzyTextCharacters) : text
      const tokens = termsOf(analyzer, searched)
      const marks = merge(finders.flatMap((find) => find(searched, tokens)))
      return cut(text, marks, settings.fragments === 0 ? text.length : settings.fragmentSize)
    })
    const best = all.toSorted((a, b) => b.marks.length - a.marks.length).slice(0, settings.fragments || undefined)
    const kept = new Set(best)
    return (settings.order === 'score' ? best : all.filter((fragment) => kept.has(fragment))).map(render)
  }
}

/** A prefix, suffix or substring as the wildcard that means the same. */
export function toWildcard(type: 'prefix' | 'suffix' | 'contains' | 'wildcard', text: string): string {
  if (type === 'wildcard') return text
  return `${type === 'prefix' ? '' : '*'}${escapeWildcard(text)}${type === 'suffix' ? '' : '*'}`
}

export function escapeWildcard(text: string): string {
  return text.replace(/[\\*?]/g, '\\$&')
}

function testsOf(query: Query<Checked>, field: FieldRef): FieldQuery<Checked>[] {
  if (query.type !== 'nested' && 'field' in query) return query.field === field ? [query] : []
  return positiveParts(query).flatMap((part) => testsOf(part, field))
}

function termsOf(analyzer: Analyzer, text: string): Token[] {
  return tokenize(analyzer, text).map((token) => ({ ...token, text: inIndexCase(analyzer, token.text) }))
}

function finderFor(analyzer: Analyzer, test: FieldQuery<Checked>): Finder {
  const substrings = (parts: readonly string[]): Finder => {
    const flags = isCaseSensitive(analyzer) ? 'gu' : 'giu'
    const patterns = parts.filter(Boolean).map((part) => new RegExp(escapeRegex(part), flags))
    return (text) =>
      patterns.flatMap((pattern) =>
        Array.from(text.matchAll(pattern), ({ 0: found, index }) => ({ start: index, end: index + found.length })),
      )
  }
  const tokensThat =
    (passes: (term: string) => boolean): Finder =>
    (text, tokens) =>
      (analyzer.type === 'max_word' ? tokens.concat(overlappingWords(text)) : tokens).filter((token) =>
        passes(token.text),
      )
  const anyOf = (terms: readonly string[]): Finder => {
    const wanted = new Set(terms)
    return analyzer.type === 'fuzzy' ? substrings([...wanted]) : tokensThat((term) => wanted.has(term))
  }
  switch (test.type) {
    case 'term':
      return anyOf([test.value as string])
    case 'terms':
      return anyOf(test.values as string[])
    case 'match':
    case 'phrase': {
      if (test.type === 'phrase' && analyzer.type === 'fuzzy') return substrings([test.text])
      const terms = queryTerms(analyzer, test).map((term) => inIndexCase(analyzer, term))
      if (test.type === 'match' || terms.length < 2) return anyOf(terms)
      return (_, tokens) =>
        tokens.flatMap((_, at) =>
          terms.every((term, next) => tokens[at + next]?.text === term) ? tokens.slice(at, at + terms.length) : [],
        )
    }
    case 'prefix':
    case 'suffix':
    case 'wildcard': {
      const source = toWildcard(test.type, test.text).replace(/\\(.)|./gsu, (found, plain: string | undefined) =>
        found === '*' ? '.*' : found === '?' ? '.' : RE2JS.quote(plain ?? found),
      )
      const pattern = RE2JS.compile(source, RE2JS.DOTALL)
      return tokensThat((term) => pattern.matches(term))
    }
    default:
      return () => []
  }
}

/** In order, with those that touch or overlap made one. */
function merge(spans: readonly Span[]): Span[] {
  const merged: { start: number; end: number }[] = []
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1)
    if (last && start <= last.end) last.end = Math.max(last.end, end)
    else merged.push({ start, end })
  }
  return merged
}

/** Stretches of about `size` characters that hold all the marks between them, and begin and end at a space if they can. */
function cut(text: string, marks: readonly Span[], size: number): Fragment[] {
  const fragments: Fragment[] = []
  const whole = (at: number): number => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at + 1 : at)
  for (let at = 0; at < marks.length; ) {
    const first = marks[at] as Span
    const margin = Math.max(0, Math.floor((size - (first.end - first.start)) / 2))
    const from = whole(Math.max(fragments.at(-1)?.end ?? 0, Math.min(first.start - margin, text.length - size)))
    const own: Span[] = []
    do own.push(marks[at++] as Span)
    while ((marks[at]?.start ?? Number.POSITIVE_INFINITY) < from + size)
    const marked = (own.at(-1) as Span).end
    const to = whole(Math.min(text.length, Math.max(from + size, marked)))
    const start = from === 0 ? 0 : from + Math.max(0, text.slice(from - 1, first.start).indexOf(' '))
    const lastSpace = to === text.length ? -1 : text.slice(marked, to + 1).lastIndexOf(' ')
    fragments.push({ text, start, end: lastSpace < 0 ? to : marked + lastSpace, marks: own })
  }
  return fragments
}
