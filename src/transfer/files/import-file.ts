import { open } from 'node:fs/promises'
import { runCall } from '../../engine/call.js'
import type { Engine } from '../../engine/engine.js'
import { quote } from '../../model/arguments.js'
import { abortedError } from '../../model/call.js'
import { CellstoreError, fail } from '../../model/errors.js'
import type { Store } from '../../store/store.js'
import { HEADER_LINES } from './csv-header.js'
import { CsvReader } from './csv-reader.js'
import { DataxReader } from './datax-reader.js'
import { jsonReader } from './json-reader.js'
import { BYTE_ORDER_MARK, fileError, isBlank, type Line, MAX_LINE_CHARACTERS, readLines } from './lines.js'
import { Loader } from './loader.js'
import { checkImportOptions, checkOptionsFit, type ImportFormat, type ImportOptions, type Reject } from './options.js'
import type { Reader, Target } from './reader.js'
import { RejectsFile, withSuffix } from './rejects.js'

export interface ImportResult {
  /** False if any line was rejected. */
  readonly ok: boolean
  readonly format: ImportFormat
  /** Lines that were written. A CSV record counts as one, however many lines it spans. */
  readonly imported: number
  readonly rejected: number
  /** The first 100 rejected lines. `onReject` hears of all. */
  readonly rejects: readonly Reject[]
  /** The file that holds the rejected lines, if there were any. */
  readonly rejectsFile: string | undefined
  /** Cells that had already outlived the table's TTL, so that no reader sees them. */
  readonly expiredCells: number
  /** Versions beyond the table's `maxVersions`, which were not kept. */
  readonly surplusVersions: number
  /** What to know about how the file was read, such as a title that was passed over. */
  readonly notes: readonly string[]
}

const JSON_ROW = /^\{\s*"(?:PK|key)"\s*:\s*\{/i

/**
 * Imports a file into an existing table, in constant memory. Cells keep the versions that the file gives them.
 * A line that cannot be imported is reported and kept in a rejects file, and the rest go on. If the import itself
 * fails, the error's `details.line` says how far it had come.
 *
 * @example
 * const { imported, rejected, rejectsFile } = await importFile(store, 'orders', 'orders.csv')
 */
export async function importFile(
  { engine }: Store,
  table: string,
  path: string,
  options: ImportOptions = {},
): Promise<ImportResult> {
  checkImportOptions(path, options)
  // This also sets the clock by which expired cells are counted.
  const current = await engine.activity.run(() =>
    runCall(options, engine.timeoutMs, () => engine.catalog.current(table)),
  )
  const { readOnly } = current.table
  if (readOnly) fail('TABLE_READ_ONLY', `Table ${quote(table)} takes no writes: ${readOnly}`, { table })
  try {
    return await readInto(engine, { table: current.table, options }, path)
  } catch (error) {
    throw fileError(error, 'read', path)
  }
}

async function readInto(engine: Engine, target: Target, path: string): Promise<ImportResult> {
  const { encoding = 'utf-8', rejectsFile = withSuffix(path, '.rejects'), signal, onProgress } = target.options
  const file = await open(path)
  let bytes = 0
  const chunks = readLines(file, encoding, (count) => {
    bytes += count
  })
  try {
    const stats = await file.stat()
    const sample = await readSample(chunks)
    const [format, reader] = openReader(target, sample)
    // Neither a spreadsheet nor the next import may take the rejects for text in another encoding.
    const mark = format === 'csv' || target.options.encoding ? BYTE_ORDER_MARK : ''
    const rejects = new RejectsFile(rejectsFile, mark + (reader.header ?? ''), stats.mode)
    const loader = new Loader(engine, target, rejects)
    const { tally } = loader
    const totalBytes = stats.isFile() ? stats.size : undefined
    const report = (): void => onProgress?.({ bytes, totalBytes, imported: tally.imported, rejected: tally.rejected })
    try {
      await loader.add(reader.read(sample, false))
      for await (const lines of chunks) {
        report()
        if (signal?.aborted) throw abortedError(signal)
        await loader.add(reader.read(lines, false))
      }
      await loader.add(reader.read([], true))
      await loader.finish()
    } catch (error) {
      // The first failure is the one to report.
      await loader.drain().catch(() => {})
      throw stoppedAt(fileError(error, 'read', path), loader.settledLine, rejects.path)
    } finally {
      await rejects.close()
    }
    report()
    const notes = [...(reader.notes?.() ?? []), ...loader.notes()]
    return { ok: tally.rejected === 0, format, ...tally, rejectsFile: rejects.path, notes }
  } finally {
    await chunks.return()
    await file.close()
  }
}

/** The first lines: enough to hold a header, where the file has that many. */
async function readSample(chunks: AsyncIterator<Line[], void>): Promise<Line[]> {
  let sample: Line[] = []
  let characters = 0
  while (sample.length <= HEADER_LINES && characters < MAX_LINE_CHARACTERS / 8) {
    const { value: lines } = await chunks.next()
    if (!lines) break
    sample = sample.concat(lines)
    for (const { text } of lines) characters += text.length
  }
  return sample
}

function openReader(target: Target, sample: readonly Line[]): [ImportFormat, Reader] {
  const start = sample.find(({ text }) => !isBlank(text))?.text.trimStart()
  if (!target.options.format && start && /^\[\s*(\{|$)/.test(start)) {
    fail('INVALID_FILE', "The file is one JSON array. Put each row on a line of its own, as jq -c '.[]' does.")
  }
  const isJson = start?.startsWith('{') || sample.slice(0, HEADER_LINES).some(({ text }) => JSON_ROW.test(text))
  const { format = isJson ? 'jsonl' : 'csv' } = target.options
  checkOptionsFit(target.options, format)
  // The export of an empty table has no lines, and so no header either.
  if (format === 'jsonl' || (start === undefined && sample.length <= HEADER_LINES)) return [format, jsonReader(target)]
  return [format, format === 'csv' ? new CsvReader(target, sample) : new DataxReader(target, format, sample)]
}

function stoppedAt(error: unknown, line: number, rejectsFile: string | undefined): unknown {
  if (!(error instanceof CellstoreError)) return error
  const kept = rejectsFile ? `, or kept in ${quote(rejectsFile)}` : ''
  return new CellstoreError(
    error.code,
    `${error.message} The import stopped: lines up to ${line} are imported${kept}, and some later ones may be.`,
    { details: { ...error.details, line, ...(rejectsFile && { rejectsFile }) }, cause: error },
  )
}
