import { getOwn } from '../../model/arguments.js'
import { decodeValue, type EncodedValue, encodeValue } from '../../model/codec.js'
import type { RowImage } from '../../model/draft.js'
import type { Key } from '../../model/keys.js'
import type { ColumnNotes, StoredColumn, StoredRow } from '../../model/rows.js'
import type { TextRow } from '../database.js'

/**
 * Sweeps find rows by an index on the slot of their oldest version. A coarser slot keeps more updates heap-only;
 * a finer one leaves fewer rows that are looked at before they are due.
 */
const SLOT_MS = 600_000
/** The slot of a row that holds surplus versions: always due. */
export const SURPLUS_SLOT = -1

export function slotOf(version: number): number {
  return Math.min(Math.floor(version / SLOT_MS), 2 ** 31 - 1)
}

/**
 * A head as the write function takes it. `data` maps each column to its newest value (null if large), `versions`
 * lists only the columns older than the row, and `notes` only those with something to note.
 */
export function encodeHead(
  id: string,
  expectedStamp: string | undefined,
  image: RowImage,
  maxVersions: number,
): string {
  let data = ''
  let versions = ''
  let allNotes = ''
  // Column names need no escaping: they have passed checkName.
  for (const { column, version, value, notes } of image.columns) {
    data += `${data && ','}"${column}":${value === undefined ? 'null' : encodeValue(value)}`
    if (version !== image.version) versions += `${versions && ','}"${column}":${version}`
    if (notes) allNotes += `${allNotes && ','}"${column}":${JSON.stringify(notes)}`
  }
  const slot = image.depth >= maxVersions ? SURPLUS_SLOT : slotOf(image.oldest)
  const tail = allNotes ? `,${versions ? `{${versions}}` : 'null'},{${allNotes}}` : versions && `,{${versions}}`
  return `[${id},${expectedStamp ?? 'null'},${image.version},${image.oldest},${slot},${image.depth},${image.columns.length},{${data}}${tail}]`
}

type ByColumn<T> = Record<string, T>

/** Reads `HEAD_COLUMNS` from `fields`, starting `at`; then, if they follow, the large values and the history. */
export function decodeRow(key: Key, fields: TextRow, at: number): StoredRow {
  const text = fields[at + 3] as string
  const version = Number(fields[at + 2])
  const data = JSON.parse(text) as ByColumn<EncodedValue | null>
  const versions = parse<number>(fields[at + 4])
  const notes = parse<ColumnNotes>(fields[at + 5])
  const large = parse<EncodedValue>(fields[at + 6])
  const histories = parse<[number, EncodedValue | null][]>(fields[at + 7])
  const columns: StoredColumn[] = []
  for (const column in data) {
    const encoded = data[column] ?? (large && getOwn(large, column))
    const history = histories && getOwn(histories, column)
    columns.push({
      column,
      version: (versions && getOwn(versions, column)) ?? version,
      value: encoded === undefined ? undefined : decodeValue(encoded),
      notes: notes && getOwn(notes, column),
      history: history?.map(([version, value]) => ({
        version,
        value: value === null ? undefined : decodeValue(value),
      })),
    })
  }
  return { key, stamp: fields[at] as string, revision: fields[at + 1] as string, version, columns, bytes: text.length }
}

function parse<T>(text: string | null | undefined): ByColumn<T> | undefined {
  return text ? JSON.parse(text) : undefined
}
