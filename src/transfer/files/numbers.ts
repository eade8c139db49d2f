import { badValue } from './reader.js'
import { DECIMAL, INTEGER, type ReadType, toHalfWidth } from './values.js'

export type DecimalMark = '.' | ','

/** A number whose thousands may be grouped, for each decimal mark. Groups of two are India's. */
const SPELLINGS: Record<DecimalMark, RegExp> = {
  '.': /^([+-]?(?:[1-9]\d{0,2}(?:[,\s'’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d*))(?:\.(\d*))?(e[+-]?\d+)?$/i,
  ',': /^([+-]?(?:[1-9]\d{0,2}(?:[.\s'’]\d{3})+|\d*))(?:,(\d+))?(e[+-]?\d+)?$/i,
}
const DIGITS = /^-?\d+$/
/** With a typeset minus, and as accounts have it: in brackets, or with the minus last. */
const NEGATIVE = /^(?:−(.+)|\((.+)\)|(.+)-)$/
const MAX_SPELLING = 400

/** The decimal mark, if this number can be read with only one. A fraction in place of an integer proves nothing. */
export function provenMark(text: string, type: ReadType): DecimalMark | undefined {
  const [point, comma] = [respell(text, '.'), respell(text, ',')]
  if (!point === !comma || (type === 'integer' && !INTEGER.test(point ?? comma ?? ''))) return undefined
  return point ? '.' : ','
}

/**
 * Turns a number as a spreadsheet shows it, such as `1 234,50`, into one as programs write it. Text that is no
 * number stays as it is.
 * @param mark The file's decimal mark, if it is known. Without it, a number such as `1,234` is refused.
 */
export function plainNumber(text: string, mark: DecimalMark | undefined, column: string): string {
  if (mark === '.' ? DECIMAL.test(text) : DIGITS.test(text)) return text
  const [point, comma] = [respell(text, '.'), respell(text, ',')]
  if (mark) {
    const read = mark === '.' ? point : comma
    if (read !== undefined || (point ?? comma) === undefined) return read ?? text
    return badValue(column, `the file's decimal mark is '${mark}', and this number is written with another`)
  }
  if (point === undefined || comma === undefined || point === comma) return point ?? comma ?? text
  return badValue(column, "its point or comma may mark either decimals or thousands; set decimal to '.' or ','")
}

function respell(text: string, mark: DecimalMark): string | undefined {
  const match = text.length <= MAX_SPELLING && SPELLINGS[mark].exec(toHalfWidth(text).replace(NEGATIVE, '-$1$2$3'))
  if (!match) return undefined
  const [, whole = '', fraction, exponent = ''] = match
  const plain = `${whole.replace(/[^\d-]/g, '')}${fraction ? `.${fraction}` : ''}${exponent}`
  return DECIMAL.test(plain) ? plain : undefined
}
