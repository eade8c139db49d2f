import type { Analyzer, AnalyzerSpec } from '../../model/search/analyzers.js'
import { FuzzyParameter, SingleWordParameter, SplitParameter, type WireField } from '../wire/messages/search-indexes.js'
import { NO_BYTES } from './values.js'

export const DEFAULT_ANALYZER = 'single_word'

/** A text field's analyzer. The model refuses a name that it does not know. */
export function toAnalyzer({ analyzer, analyzerParameter = NO_BYTES }: WireField): AnalyzerSpec {
  const type = (analyzer || DEFAULT_ANALYZER) as Analyzer['type']
  switch (type) {
    case 'single_word':
      return { type, ...SingleWordParameter.decode(analyzerParameter) }
    case 'split': {
      const { delimiter, caseSensitive } = SplitParameter.decode(analyzerParameter)
      // Tablestore has these two delimiters written with a backslash.
      return { type, caseSensitive, delimiter: delimiter?.replace(/\\([#~])/g, '$1') }
    }
    case 'fuzzy': {
      // Go sends 0 for a length that was not set.
      const { minChars, maxChars, caseSensitive } = FuzzyParameter.decode(analyzerParameter)
      return { type, caseSensitive, minChars: minChars || undefined, maxChars: maxChars || undefined }
    }
    default:
      return type
  }
}

export function toAnalyzerParameter(analyzer: Analyzer): Uint8Array | undefined {
  switch (analyzer.type) {
    case 'single_word':
      return SingleWordParameter.encode(analyzer)
    case 'split':
      return SplitParameter.encode({ ...analyzer, delimiter: analyzer.delimiter.replace(/[#~]/g, '\\$&') || undefined })
    case 'fuzzy':
      return FuzzyParameter.encode(analyzer)
    default:
      return undefined
  }
}
