import type { FileHandle } from 'node:fs/promises'
import { runCall } from '../../engine/call.js'
import { refTo } from '../../engine/rows/access.js'
import { scanPages } from '../../engine/rows/bulk.js'
import { quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { ALL_VERSIONS, type ReadQuery, type Row } from '../../model/rows.js'
import type { Store } from '../../store/store.js'
import { CsvWriter } from './csv-writer.js'
import { writeRow } from './json-lines.js'
import { fileError } from './lines.js'
import { checkExportOptions, type ExportFormat, type ExportOptions, type ExportProgress } from './options.js'
import { replaceFile } from './replace-file.js'

export interface ExportResult extends ExportProgress {
  readonly format: ExportFormat
}

/** The first pass finds undeclared columns, the second has them in its header, and the third is for latecomers. */
const CSV_PASSES = 3

/**
 * Writes a table to a file, in constant memory: as JSON lines that `importFile` restores exactly, or its newest
 * values as CSV. The file appears under its name only once it is complete. Like a range read, it is no snapshot.
 *
 * @example
 * const { rows } = await exportFile(store, 'orders', 'orders.jsonl')
 */
export async function exportFile(
  { engine }: Store,
  name: string,
  path: string,
  options: ExportOptions = {},
): Promise<ExportResult> {
  checkExportOptions(path, options)
  const { format = /\.csv$/i.test(path) ? 'csv' : 'jsonl', columns, onProgress, ...call } = options
  const table = await runCall(call, engine.timeoutMs, () => engine.rows.loadTable(name))

  const pass = async (
    file: FileHandle,
    header: string,
    query: ReadQuery,
    toText: (rows: readonly Row[]) => string,
  ): Promise<ExportResult> => {
    const progress = { rows: 0, bytes: 0 }
    const append = async (text: string): Promise<void> => {
      const bytes = Buffer.from(text)
      await file.appendFile(bytes)
      progress.bytes += bytes.length
    }
    await file.truncate()
    await append(header)
    const request = { range: {}, order: table.key, query: { ...query, columns }, limit: Number.POSITIVE_INFINITY }
    for await (const rows of scanPages(engine.rows, refTo(table), request, call)) {
      await append(toText(rows))
      progress.rows += rows.length
      onProgress?.({ ...progress })
    }
    return { format, ...progress }
  }

  return replaceFile(path, async (file) => {
    if (format === 'jsonl') {
      return pass(file, '', { versions: ALL_VERSIONS }, (rows) => rows.map((row) => writeRow(table, row)).join(''))
    }
    const csv = new CsvWriter({
      ...table,
      columns: table.columns.filter(({ name }) => columns?.includes(name) ?? true),
    })
    for (let passes = 0; passes < CSV_PASSES; passes++) {
      const { width } = csv
      const result = await pass(file, csv.header(), {}, (rows) => csv.rows(rows))
      if (csv.width === width) return result
    }
    return fail(
      'UNSUPPORTED',
      `Table ${quote(name)} keeps gaining columns, so no CSV header fits all its rows. Export it as jsonl.`,
    )
  }).catch((error) => {
    throw fileError(error, 'write', path)
  })
}
