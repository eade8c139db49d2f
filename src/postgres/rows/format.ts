import { getOwn } from '../../model/arguments.js'
import { decodeValue, type EncodedValue, encodeValue } from '../../model/codec.js'
import type { RowImage } from '../../model/draft.js'
import type { Key } from '../../model/keys.js'
import type { ColumnNotes, StoredColumn, StoredRow } from '../../model/rows.js'

/**
 * Sweeps find rows by an index on the slot of their oldest version. A coarser slot keeps more updates heap-only;
 * a finer one leaves fewer rows that are looked at before they are due.
 */
export const SLOT_MS = 600_000
/** The slot of a row that holds surplus versions: always due. */
export const SURPLUS_SLOT = -1

export function slotOf(version: number): number {
  return Math.min(Math.floor(version / SLOT_MS), 2 ** 31 - 1)
}

/**
 * A head as the write function takes it. `data` maps each column to its newest value (null if large). `versions`
 * is there only if the columns' versions differ: it has the usual one under the empty name, unless that is the
 * row's, and the exceptions to it.
 * `notes` lists only the columns with something to note.
 */
export function encodeHead(
  id: string,
  expectedStamp: number | undefined,
  image: RowImage,
  maxVersions: number,
): string {
  let data = ''
  const usual = usualVersion(image)
  let versions = usual === image.version ? '' : `"":${usual}`
  let allNotes = ''
  // Column names need no escaping: they have passed checkName.
  for (const { column, version, value, notes } of image.columns) {
    data += `${data && ','}"${column}":${value === undefined ? 'null' : encodeValue(value)}`
    if (version !== usual) versions += `${versions && ','}"${column}":${version}`
    if (notes) allNotes += `${allNotes && ','}"${column}":${JSON.stringify(notes)}`
  }
  const slot = image.depth >= maxVersions ? SURPLUS_SLOT : slotOf(image.oldest)
  const tail = allNotes ? `,${versions ? `{${versions}}` : 'null'},{${allNotes}}` : versions && `,{${versions}}`
  return `[${id},${expectedStamp ?? 'null'},${image.version},${image.oldest},${slot},${image.depth},${image.columns.length},{${data}}${tail}]`
}

/** The version that most columns have, if there is such a one; else any column's. */
function usualVersion({ columns, version: newest }: RowImage): number {
  let [usual, lead] = [newest, 0]
  for (const { version } of columns) {
    if (lead === 0) usual = version
    lead += version === usual ? 1 : -1
  }
  return usual
}

type ByColumn<T> = Record<string, T> | null

type EncodedRow = [
  stamp: number,
  revision: number,
  version: number,
  data: Record<string, EncodedValue | null>,
  versions: ByColumn<number>,
  notes: ByColumn<ColumnNotes>,
  large?: ByColumn<EncodedValue>,
  histories?: ByColumn<[number, EncodedValue | null][]>,
]

/**
 * SQL for the head `h` as the JSON text of an {@link EncodedRow}: the driver's cost is per field, so there is one.
 * @param beside SQL for the large values and the histories, if they are wanted.
 */
export function rowText(...beside: string[]): string {
  const optional = ['h.versions', 'h.notes', ...beside].map((json) => `coalesce((${json})::text, 'null')`)
  return `concat('[', ${['h.stamp', 'h.revision', 'h.version', 'h.data', ...optional].join(", ',', ")}, ']')`
}

export function decodeRow(key: Key, text: string): StoredRow {
  const [stamp, revision, version, data, versions, notes, large, histories] = JSON.parse(text) as EncodedRow
  const usual = versions?.[''] ?? version
  const columns: StoredColumn[] = []
  for (const column in data) {
    const encoded = data[column] ?? noted(large, column)
    columns.push({
      column,
      version: noted(versions, column) ?? usual,
      value: encoded === undefined ? undefined : decodeValue(encoded),
      notes: noted(notes, column),
      history: noted(histories, column)?.map(([version, value]) => ({
        version,
        value: value === null ? undefined : decodeValue(value),
      })),
    })
  }
  return { key, stamp, revision: `${revision}`, version, columns, bytes: text.length }
}

function noted<T>(byColumn: ByColumn<T> | undefined, column: string): T | undefined {
  return byColumn ? getOwn(byColumn, column) : undefined
}
