import { Info } from 'luxon'
import { checkArray, checkName, checkProperties, checkRecord, kindOf, quote } from '../../model/arguments.js'
import { CALL_OPTIONS, type CallOptions, checkCallOptions } from '../../model/call.js'
import { type ErrorCode, fail } from '../../model/errors.js'
import { VALUE_TYPES } from '../../model/values.js'

export const IMPORT_FORMATS = ['jsonl', 'csv', 'datax', 'datax-multi-version', 'datax-stream'] as const
export const EXPORT_FORMATS = ['jsonl', 'csv'] as const
export const FILE_COLUMN_TYPES = [...VALUE_TYPES, 'timestamp', 'skip'] as const

/** `jsonl` is both cellstore's own JSON lines and those of the Tablestore CLI. */
export type ImportFormat = (typeof IMPORT_FORMATS)[number]
export type ExportFormat = (typeof EXPORT_FORMATS)[number]
/** How to read a column. A `timestamp` is stored as an integer of epoch milliseconds; `skip` leaves the column out. */
export type FileColumnType = (typeof FILE_COLUMN_TYPES)[number]

/** A line that was not imported. */
export interface Reject {
  readonly line: number
  readonly code: ErrorCode
  /** The cause and the fix. It holds none of the line's values. */
  readonly message: string
}

export interface ImportProgress {
  readonly bytes: number
  /** The file's size; `undefined` for a pipe. */
  readonly totalBytes: number | undefined
  /** Lines that were written. A CSV record counts as one, however many lines it spans. */
  readonly imported: number
  readonly rejected: number
}

/** `timeoutMs` applies to each write. */
export interface ImportOptions extends CallOptions {
  /** Default: `jsonl` if the file begins with JSON objects, otherwise `csv`. */
  readonly format?: ImportFormat | undefined
  /** Types for columns that the table does not declare, or in place of those that it does. */
  readonly types?: Readonly<Record<string, FileColumnType>> | undefined
  /** `jsonl`: keeps each column's newest value, under the current time, so that its TTL starts again. */
  readonly ignoreVersions?: boolean | undefined
  /** Any label that `TextDecoder` knows, such as `gbk` or `utf-16le`. Default: UTF-8. */
  readonly encoding?: string | undefined
  /** The character between fields. Default: whichever of comma, semicolon, tab and bar fits the file. */
  readonly delimiter?: string | undefined
  /** The text of a missing value. Default: for CSV, only an empty field; for DataX, `null`. */
  readonly nullText?: string | undefined
  /** CSV: the decimal mark, where the file does not settle it. */
  readonly decimal?: '.' | ',' | undefined
  /** CSV: how to read a date such as 01/02/2026, where the file does not settle it. */
  readonly dateOrder?: 'dmy' | 'mdy' | undefined
  /** CSV: the zone of times that name none, such as `UTC` or `Asia/Shanghai`. */
  readonly timeZone?: string | undefined
  /** `datax`: the job's `column` list, in its order. */
  readonly columns?: readonly string[] | undefined
  /** DataX: the writer's setting of that name. Needed only if a field begins with a double quote. */
  readonly fileFormat?: 'text' | 'csv' | undefined
  /** DataX: the writer's setting of that name. Needed only for binary columns. */
  readonly byteEncoding?: 'base64' | 'utf8' | undefined
  /** Where to keep rejected lines. Default: beside the file. A name that is taken gets a number. */
  readonly rejectsFile?: string | undefined
  readonly onReject?: ((reject: Reject) => void) | undefined
  readonly onProgress?: ((progress: ImportProgress) => void) | undefined
}

export interface ExportProgress {
  readonly rows: number
  readonly bytes: number
}

/** `timeoutMs` applies to each fetch. */
export interface ExportOptions extends CallOptions {
  /** Default: `csv` if the path ends in `.csv`, otherwise `jsonl`. */
  readonly format?: ExportFormat | undefined
  /** The columns to write beside the key. Default: all. */
  readonly columns?: readonly string[] | undefined
  /** A CSV export that meets undeclared columns starts again with a wider header, and so does the count. */
  readonly onProgress?: ((progress: ExportProgress) => void) | undefined
}

const DATAX = IMPORT_FORMATS.filter((format) => format.startsWith('datax'))
/** The options that only some formats take. */
const FORMATS_BY_OPTION: Partial<Record<keyof ImportOptions, readonly ImportFormat[]>> = {
  ignoreVersions: ['jsonl'],
  delimiter: ['csv', ...DATAX],
  nullText: ['csv', ...DATAX],
  decimal: ['csv'],
  dateOrder: ['csv'],
  timeZone: ['csv'],
  columns: ['datax'],
  fileFormat: DATAX,
  byteEncoding: DATAX,
}
const COMMON_OPTIONS = [...CALL_OPTIONS, 'format', 'onProgress']
const IMPORT_OPTIONS = [
  ...COMMON_OPTIONS,
  ...Object.keys(FORMATS_BY_OPTION),
  'types',
  'encoding',
  'rejectsFile',
  'onReject',
]

export function checkImportOptions(path: string, options: ImportOptions): void {
  checkProperties(options, IMPORT_OPTIONS, "the import's options")
  checkCommon(path, options, IMPORT_FORMATS)
  const { types = {}, encoding, delimiter, timeZone, columns = [] } = options
  for (const [name, type] of Object.entries(checkRecord(types, 'types'))) {
    checkChoice(type, FILE_COLUMN_TYPES, `The type of column ${quote(name)}`)
  }
  checkChoice(options.decimal, ['.', ','], 'decimal')
  checkChoice(options.dateOrder, ['dmy', 'mdy'], 'dateOrder')
  checkChoice(options.fileFormat, ['text', 'csv'], 'fileFormat')
  checkChoice(options.byteEncoding, ['base64', 'utf8'], 'byteEncoding')
  checkKind(options.ignoreVersions, 'boolean', 'ignoreVersions')
  checkKind(options.onReject, 'function', 'onReject')
  for (const name of ['encoding', 'delimiter', 'nullText', 'timeZone', 'rejectsFile'] as const) {
    checkKind(options[name], 'string', name)
  }
  for (const name of checkArray(columns, 'columns')) checkKind(name ?? null, 'string', 'Each of columns')
  if (delimiter !== undefined && !/^[^"\r\n]$/.test(delimiter)) {
    fail('INVALID_ARGUMENT', 'delimiter must be one character, and not a double quote or a line break.')
  }
  if (timeZone !== undefined && !Info.normalizeZone(timeZone).isValid) {
    fail('INVALID_ARGUMENT', `Unknown timeZone ${quote(timeZone)}. Use a name such as UTC, UTC+8 or Asia/Shanghai.`)
  }
  try {
    new TextDecoder(encoding)
  } catch {
    fail('INVALID_ARGUMENT', `Unknown encoding ${quote(String(encoding))}. Use a label such as gbk or utf-16le.`)
  }
}

/** Refuses an option that would have no effect on this format. */
export function checkOptionsFit(options: ImportOptions, format: ImportFormat): void {
  for (const [name, formats] of Object.entries(FORMATS_BY_OPTION)) {
    if (options[name as keyof ImportOptions] !== undefined && !formats.includes(format)) {
      fail('INVALID_ARGUMENT', `${name} applies to format ${formats.join(', ')}, but the file is read as ${format}.`)
    }
  }
}

export function checkExportOptions(path: string, options: ExportOptions): void {
  checkProperties(options, [...COMMON_OPTIONS, 'columns'], "the export's options")
  for (const name of checkArray(options.columns ?? [], 'columns')) checkName(name, 'column')
  checkCommon(path, options, EXPORT_FORMATS)
}

function checkCommon(path: string, options: ImportOptions | ExportOptions, formats: readonly string[]): void {
  if (typeof path !== 'string' || !/^[^\0]+$/.test(path)) fail('INVALID_ARGUMENT', "The path must be a file's name.")
  checkCallOptions(options)
  checkChoice(options.format, formats, 'format')
  checkKind(options.onProgress, 'function', 'onProgress')
}

function checkChoice(value: unknown, choices: readonly string[], what: string): void {
  if (value !== undefined && !choices.includes(value as string)) {
    fail('INVALID_ARGUMENT', `${what} must be one of ${choices.map(quote).join(', ')}.`)
  }
}

function checkKind(value: unknown, kind: 'string' | 'boolean' | 'function', what: string): void {
  if (value !== undefined && typeof value !== kind) {
    fail('INVALID_ARGUMENT', `${what} must be a ${kind}, not ${kindOf(value)}.`)
  }
}
