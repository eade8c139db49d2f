import { CellstoreError, fail } from '../../model/errors.js'
import { exportFile } from '../../transfer/files/export-file.js'
import { type ImportResult, importFile } from '../../transfer/files/import-file.js'
import type { ExportOptions, ImportOptions } from '../../transfer/files/options.js'
import type { Cli, SharedFlags } from '../cli.js'
import { EXIT, type ExitCode } from '../exit.js'
import { count, showBytes } from '../format.js'

interface ImportFlags extends Omit<ImportOptions, 'types'>, SharedFlags {
  readonly table: string
  readonly input: string
  readonly types?: string[]
  readonly ignore_version?: boolean
  readonly ignore_ts?: boolean
}

interface ExportFlags extends Pick<ExportOptions, 'format' | 'columns'> {
  readonly table: string
  readonly output: string
}

/** Where a message asks for one of the library's options. */
const OPTION_NAME =
  /(?<=\b(?:[Ss]et|Check) (?:\w+ (?:or|and) )?)(?:[a-z]+[A-Z]\w+|decimal|delimiter|encoding|format|columns)\b|\btypes(?= option)/g

export async function importRows(cli: Cli, flags: ImportFlags): Promise<ExitCode> {
  const { table, input, types, ignore_version, ignore_ts, delimiter, json: _json, timeout: _timeout, ...rest } = flags
  const options = {
    ...rest,
    ...cli.call,
    types: types && (Object.fromEntries(types.map(toTypeEntry)) as ImportOptions['types']),
    delimiter: delimiter === '\\t' || delimiter === 'tab' ? '\t' : delimiter,
    ignoreVersions: ignore_version ?? ignore_ts,
  }
  const store = await cli.store()
  const result = await cli
    .progress(`Importing into ${table}`, (report) =>
      importFile(store, table, input, {
        ...options,
        onProgress: ({ bytes, totalBytes, imported }) => report(bytes, totalBytes, count(imported, 'line')),
      }),
    )
    .catch((error) => {
      if (!(error instanceof CellstoreError)) throw error
      throw new CellstoreError(error.code, withFlags(error.message), { details: error.details, cause: error })
    })
  const rejects = result.rejects.map((reject) => ({ ...reject, message: withFlags(reject.message) }))
  const told = { ...result, rejects, notes: result.notes.map(withFlags) }
  if (!cli.json) for (const { line, message } of rejects) cli.note(`line ${line}: ${message}`)
  await cli.print(told, describeImport(table, told))
  return result.ok ? EXIT.ok : EXIT.findings
}

export async function exportRows(cli: Cli, { table, output, format, columns }: ExportFlags): Promise<void> {
  const store = await cli.store()
  const result = await cli.progress(`Exporting ${table}`, (report) =>
    exportFile(store, table, output, {
      ...cli.call,
      format,
      columns,
      onProgress: ({ rows }) => report(rows, undefined, count(rows, 'row')),
    }),
  )
  await cli.print(result, `Wrote ${count(result.rows, 'row')} to ${output} (${showBytes(result.bytes)}).`)
}

function toTypeEntry(item: string): [string, string] {
  const [, column, type] = /^(.+)[:=](\w+)$/.exec(item) ?? []
  return column && type ? [column, type] : fail('INVALID_ARGUMENT', '--types takes column:type, as in zip:string.')
}

/** Speaks of `--time-zone` where the library speaks of `timeZone`. */
function withFlags(message: string): string {
  return message.replace(OPTION_NAME, (name) => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`)
}

function describeImport(table: string, result: ImportResult): string {
  const { imported, rejected, rejects, rejectsFile, expiredCells, surplusVersions, notes } = result
  const shown = rejected > rejects.length ? ` The first ${rejects.length} are listed.` : ''
  const lines = [
    `Imported ${count(imported, 'line')} into ${table}.`,
    rejected > 0 && `Rejected ${count(rejected, 'line')}: mend them in ${rejectsFile}, and import that.${shown}`,
    expiredCells > 0 && `${count(expiredCells, 'cell')} had already outlived the table's TTL.`,
    surplusVersions > 0 && `${count(surplusVersions, 'version')} lay beyond the table's maxVersions.`,
    ...notes,
  ]
  return lines.filter(Boolean).join('\n')
}
