import type { Highlight } from '../../model/search/query.js'
import { FRAGMENT_ORDERS, HIGHLIGHT_ENCODERS, type HighlightMessage } from '../wire/messages/search-queries.js'
import type { Decoded } from '../wire/protobuf.js'
import { choiceOf, fieldOf } from './values.js'

export function toHighlight(highlight: Decoded<typeof HighlightMessage> | undefined): Highlight | undefined {
  if (!highlight) return undefined
  return {
    encoder: choiceOf(HIGHLIGHT_ENCODERS, highlight.encoder, 'highlight encoder') ?? 'plain',
    fields: highlight.parameters.map((parameter) => ({
      field: fieldOf(parameter),
      fragments: parameter.numberOfFragments,
      fragmentSize: parameter.fragmentSize,
      preTag: parameter.preTag,
      postTag: parameter.postTag,
      order: choiceOf(FRAGMENT_ORDERS, parameter.fragmentsOrder, 'fragment order'),
    })),
  }
}
