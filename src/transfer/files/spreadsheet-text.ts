/** Text that a spreadsheet would run as a formula, the empty text, and either behind apostrophes. */
const NEEDS_MARK = /^'*(?:[\t\r]|\s*[=+\-@＝＋－＠]|$)/

/** Marks a field as text with an apostrophe, if it would otherwise be a formula or a missing value. */
export function markText(text: string): string {
  return NEEDS_MARK.test(text) ? `'${text}` : text
}

/** Undoes {@link markText}. Any other leading apostrophe is part of the text. */
export function unmarkText(field: string): string {
  return field[0] === "'" && NEEDS_MARK.test(field) ? field.slice(1) : field
}
