import type { FileHandle } from 'node:fs/promises'
import { quote } from '../../model/arguments.js'
import { CellstoreError, fail } from '../../model/errors.js'

/** A line of a file, or several that make up one record. */
export interface Line {
  /** Counted from 1, as an editor shows it. */
  readonly number: number
  /** With its line ending, unless the file ends without one. */
  readonly text: string
}

export const MAX_LINE_CHARACTERS: number = 64 * 1024 * 1024
/** Without it, Excel reads UTF-8 as the machine's legacy encoding. */
export const BYTE_ORDER_MARK = '\ufeff'
const LINE = /[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g

/** A file's lines, a chunk's worth at a time. Bytes that the encoding does not have stop it: none is replaced. */
export async function* readLines(
  file: FileHandle,
  encoding: string,
  onBytes: (count: number) => void,
): AsyncGenerator<Line[], void, undefined> {
  const decoder = new TextDecoder(encoding, { fatal: true })
  let number = 1
  let rest = ''
  const toLines = (text: string): Line[] => (text.match(LINE) ?? []).map((text) => ({ number: number++, text }))
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined })
    } catch {
      return fail(
        'INVALID_FILE',
        `The file is not ${decoder.encoding} text, at line ${number} or soon after. Save it as UTF-8 text (a workbook as "CSV UTF-8"), or set encoding: 'utf-16le' for "Unicode" from Windows, 'gbk' for Chinese, 'windows-1252' for Western European.`,
      )
    }
  }

  for await (const bytes of file.createReadStream({ autoClose: false })) {
    onBytes(bytes.length)
    // Most legacy encodings take any bytes, and would garble the text without a word.
    if (number === 1 && decoder.encoding !== 'utf-8' && bytes.toString('utf8', 0, 3) === BYTE_ORDER_MARK)
      fail('INVALID_FILE', `The file is marked as UTF-8, not ${decoder.encoding}. Do not set encoding for it.`)
    const text = decode(bytes)
    // A carriage return at the very end may be half of a line ending.
    const end = Math.max(text.lastIndexOf('\n'), text.slice(0, -1).lastIndexOf('\r')) + 1
    if (end > 0) yield toLines(rest + text.slice(0, end))
    rest = end > 0 ? text.slice(end) : rest + text
    if (rest.length > MAX_LINE_CHARACTERS) {
      fail('LIMIT_EXCEEDED', `Line ${number} is longer than the limit of ${MAX_LINE_CHARACTERS} characters.`)
    }
  }
  yield toLines(rest + decode())
}

export function withoutEnding(text: string): string {
  const end = text.endsWith('\n') ? text.length - 1 : text.length
  return text.slice(0, text[end - 1] === '\r' ? end - 1 : end)
}

/** True for white space, and for the Ctrl-Z with which some Windows programs end a file. */
export function isBlank(text: string): boolean {
  const trimmed = text.trim()
  return trimmed === '' || trimmed === '\x1a'
}

/** Turns what the file system refused into our error. Any other error passes as it is. */
export function fileError(error: unknown, doing: string, path: string): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return error
  return new CellstoreError('INVALID_FILE', `Cannot ${doing} ${quote(path)}: ${error.message.split(',')[0]}.`, {
    details: { path },
    cause: error,
  })
}
