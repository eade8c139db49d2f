import { checkBoolean, checkInteger, checkProperties, checkRecord } from '../arguments.js'
import { fail } from '../errors.js'
import { checkChoice, checkText } from './checks.js'

/** How a text field is cut into tokens. */
export type Analyzer =
  | { readonly type: 'single_word'; readonly caseSensitive: boolean; readonly delimitWord: boolean }
  /** An empty delimiter stands for any white space. */
  | { readonly type: 'split'; readonly caseSensitive: boolean; readonly delimiter: string }
  | { readonly type: 'min_word' | 'max_word' }
  | { readonly type: 'fuzzy'; readonly caseSensitive: boolean; readonly minChars: number; readonly maxChars: number }

type WithDefaults<A> = A extends Analyzer
  ? Pick<A, 'type'> & { readonly [Name in keyof A]?: A[Name] | undefined }
  : never

/** An analyzer by name, or with some of its parameters. */
export type AnalyzerSpec = Analyzer['type'] | WithDefaults<Analyzer>

/** A stretch of a text, from `start` up to but not including `end`. */
export interface Token {
  readonly text: string
  readonly start: number
  readonly end: number
}

const PARAMETERS: Record<Analyzer['type'], readonly string[]> = {
  single_word: ['caseSensitive', 'delimitWord'],
  split: ['caseSensitive', 'delimiter'],
  min_word: [],
  max_word: [],
  fuzzy: ['caseSensitive', 'minChars', 'maxChars'],
}
const MAX_GRAM_SPREAD = 15
/** Bounded, because a segmenter's time grows with the square of the text's length. */
const WORD_RUN = /[\p{L}\p{N}\p{M}]{1,512}/gu
const HAN_RUN = /\p{Script=Han}{3,}/gu
const PLAIN_WORD = /^[a-z0-9]+$/i
/** Nearly every word of the dictionary is this short. Longer ones are found where they are the best reading. */
const LONGEST_OVERLAP = 4
const MAX_REMEMBERED = 100_000

let segmenter: Intl.Segmenter | undefined
const remembered = new Map<string, boolean>()

export function checkAnalyzer(spec: unknown, what: string): Analyzer {
  const code = 'INVALID_SCHEMA'
  const given = typeof spec === 'string' ? { type: spec } : checkRecord(spec, what, code)
  const type = checkChoice(given.type, Object.keys(PARAMETERS) as Analyzer['type'][], what, code)
  checkProperties(given, ['type', ...PARAMETERS[type]], what, code)
  const flag = (name: string): boolean => checkBoolean(given[name] ?? false, `${name} in ${what}`, code)
  const caseSensitive = flag('caseSensitive')
  switch (type) {
    case 'single_word':
      return { type, caseSensitive, delimitWord: flag('delimitWord') }
    case 'split':
      return { type, caseSensitive, delimiter: checkText(given.delimiter ?? '', `delimiter in ${what}`, code) }
    case 'fuzzy': {
      const minChars = checkInteger(given.minChars ?? 1, `minChars in ${what}`, 1, 64, code)
      const most = given.maxChars ?? Math.max(minChars, 7)
      const maxChars = checkInteger(most, `maxChars in ${what}`, minChars, minChars + MAX_GRAM_SPREAD, code)
      return { type, caseSensitive, minChars, maxChars }
    }
    default:
      dictionary()
      return { type }
  }
}

export function usesDictionary({ type }: Analyzer): boolean {
  return type === 'min_word' || type === 'max_word'
}

export function isCaseSensitive(analyzer: Analyzer): boolean {
  return 'caseSensitive' in analyzer && analyzer.caseSensitive
}

/** A token in the index's case. The engine lowers each character by itself, which differs from JavaScript for two. */
export function inIndexCase(analyzer: Analyzer, token: string): string {
  return isCaseSensitive(analyzer) ? token : token.replaceAll('İ', 'i').replaceAll('Σ', 'σ').toLowerCase()
}

/**
 * What finds an analyzer's tokens, as a regular expression that both Java and JavaScript read alike. It matches the
 * tokens themselves, or for `split` what lies between them. For `fuzzy`, these are the tokens of a query.
 */
export function tokenPattern(analyzer: Analyzer): string {
  const han = '\\p{sc=Han}'
  const others = (...classes: string[]): string => `[^\\p{C}\\p{P}\\p{S}\\p{Z}${han}${classes.join('')}]+`
  switch (analyzer.type) {
    case 'single_word':
      return analyzer.delimitWord ? `${han}|\\p{Nd}+|${others('\\p{Nd}')}` : `${han}|${others()}`
    case 'split':
      return escapeRegex(analyzer.delimiter) || '[\\t-\\r\\p{Z}]+'
    case 'fuzzy':
      return '[\\p{L}\\p{Nd}]+'
    default:
      return '[^ ]+'
  }
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
}

/** A text's tokens in order, without overlap and in their own case. */
export function tokenize(analyzer: Analyzer, text: string): Token[] {
  if (usesDictionary(analyzer)) return dictionaryWords(text)
  const found = [...text.matchAll(new RegExp(tokenPattern(analyzer), 'gu'))].map((match) =>
    token(match[0], match.index),
  )
  if (analyzer.type !== 'split') return found
  const starts = [0, ...found.map(({ end }) => end)]
  return starts.map((start, at) => token(text.slice(start, found[at]?.start), start)).filter(({ text }) => text !== '')
}

/** The dictionary's words in a text, whether or not they are its best reading: what `max_word` adds to `min_word`. */
export function overlappingWords(text: string): Token[] {
  const words: Token[] = []
  for (const run of text.matchAll(HAN_RUN)) {
    const characters = [...run[0]]
    let start = run.index
    for (const [at, first] of characters.entries()) {
      let candidate = first
      for (const next of characters.slice(at + 1, at + LONGEST_OVERLAP)) {
        candidate += next
        if (isWord(candidate)) words.push(token(candidate, start))
      }
      start += first.length
    }
  }
  return words
}

/** The terms that a query looks for. Where any one of them will do, `max_word` also tries the overlapping words. */
export function queryTerms(analyzer: Analyzer, { text, operator }: { text: string; operator?: string }): string[] {
  const terms = tokenize(analyzer, text).map((word) => word.text)
  if (analyzer.type !== 'max_word' || operator !== 'or') return terms
  return [...new Set([...terms, ...overlappingWords(text).map((word) => word.text)])]
}

function token(text: string, start: number): Token {
  return { text, start, end: start + text.length }
}

function dictionaryWords(text: string): Token[] {
  const words: Token[] = []
  for (const { 0: run, index } of text.matchAll(WORD_RUN)) {
    if (PLAIN_WORD.test(run)) words.push(token(run, index))
    else for (const part of dictionary().segment(run)) words.push(token(part.segment, index + part.index))
  }
  return words
}

function isWord(candidate: string): boolean {
  let known = remembered.get(candidate)
  if (known === undefined) {
    known = dictionary().segment(candidate).containing(0)?.segment === candidate
    if (remembered.size >= MAX_REMEMBERED) remembered.clear()
    remembered.set(candidate, known)
  }
  return known
}

/** A Node built without ICU's full data would cut at every character, and say nothing. */
function dictionary(): Intl.Segmenter {
  if (segmenter) return segmenter
  const candidate = Intl.Segmenter && new Intl.Segmenter('zh', { granularity: 'word' })
  if (candidate?.segment('中国').containing(0)?.segment !== '中国') {
    fail(
      'UNSUPPORTED',
      'min_word and max_word need a Chinese dictionary, and this Node has none. Use a build with full ICU.',
    )
  }
  segmenter = candidate
  return candidate
}
