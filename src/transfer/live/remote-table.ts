import { TablestoreError } from '../../endpoint/errors.js'
import { toKeyColumns, toOptions } from '../../endpoint/tables/to-schema.js'
import {
  BatchGetRowRequest,
  BatchResponse,
  DIRECTIONS,
  GetRangeRequest,
  GetRangeResponse,
} from '../../endpoint/wire/messages/rows.js'
import {
  ComputeSplitPointsBySizeRequest,
  ComputeSplitPointsBySizeResponse,
  DescribeTableResponse,
  TableNameRequest,
} from '../../endpoint/wire/messages/tables.js'
import { INF_MAX, INF_MIN, keyCells, type WireRow, type WireValue } from '../../endpoint/wire/plain-buffer.js'
import { readOneRow, readRows } from '../../endpoint/wire/plain-buffer-reader.js'
import { writeKey } from '../../endpoint/wire/plain-buffer-writer.js'
import { asBuffer, type Decoded } from '../../endpoint/wire/protobuf.js'
import { quote } from '../../model/arguments.js'
import { fail, hasCode } from '../../model/errors.js'
import { compareKeys, type Key, type KeyColumn, keyId } from '../../model/keys.js'
import type { TableOptions } from '../../model/retention.js'
import type { Cell } from '../../model/rows.js'
import { DEFAULT_OPTIONS } from '../../model/schema.js'
import { inBatches, sendBatch, writeRemotely } from './remote-batches.js'
import { remoteStream } from './remote-stream.js'
import type { Run } from './run.js'
import type { Refusal, Replay, Side, SideStream, Stretch, WholeRow } from './side.js'

export type Description = Decoded<typeof DescribeTableResponse>

export interface RangePage {
  readonly rows: WholeRow[]
  /** Where to go on; `undefined` at the end of the stretch. */
  readonly cursor: string | undefined
}

const EVERY_VERSION = 2 ** 31 - 1
const PAGE_ROWS = 2000
const GET_ROWS = 100
const STRETCH_BYTES = 4 * 1024 * 1024
const MAX_SPLITS = 255

/** A table in Tablestore. */
export class RemoteTable implements Side {
  readonly name: string
  readonly description: Description
  readonly key: readonly KeyColumn[]
  readonly options: TableOptions
  readonly indexes: Description['indexMetas']
  readonly picksVersions: boolean
  readonly stream: SideStream
  readonly #run: Run

  static async open(run: Run, tableName: string): Promise<RemoteTable> {
    try {
      return new RemoteTable(
        run,
        await run.call('DescribeTable', [TableNameRequest, DescribeTableResponse], { tableName }),
      )
    } catch (error) {
      if (error instanceof TablestoreError)
        fail('UNSUPPORTED', `Table ${quote(tableName)} cannot be held here. ${error.message} Name the other tables.`)
      if (!hasCode(error, 'REMOTE_FAILED') || error.details.remoteCode !== 'OTSObjectNotExist') throw error
      return fail('TABLE_NOT_FOUND', `Instance ${quote(run.client.instance)} has no table ${quote(tableName)}.`, {
        table: tableName,
      })
    }
  }

  private constructor(run: Run, description: Description) {
    const { tableMeta, tableOptions, indexMetas } = description
    this.indexes = indexMetas.length > 0 ? indexMetas : tableMeta.indexMeta
    this.#run = run
    this.description = description
    this.name = tableMeta.tableName
    this.key = toKeyColumns(tableMeta)
    this.options = toOptions(DEFAULT_OPTIONS, tableOptions)
    this.picksVersions = this.options.updateFullRow || this.indexes.length > 0
    this.stream = remoteStream(run, this)
  }

  /** The same table, whose requests stop with `run`. */
  in(run: Run): RemoteTable {
    return new RemoteTable(run, this.description)
  }

  now(): number {
    return this.#run.client.now()
  }

  /** Keys, or their leading columns, that cut the table into stretches to read in parallel. */
  async splitPoints(): Promise<Key[]> {
    const { splitPoints } = await this.#run.call(
      'ComputeSplitPointsBySize',
      [ComputeSplitPointsBySizeRequest, ComputeSplitPointsBySizeResponse],
      { tableName: this.name, splitSize: 1, splitSizeUnitInByte: STRETCH_BYTES, splitPointLimit: MAX_SPLITS },
    )
    const step = Math.ceil(splitPoints.length / MAX_SPLITS)
    // Only the partition key is kept, because a point may go on with infinities.
    const keys = splitPoints
      .filter((_, at) => at % step === 0)
      .map((point) => readOneRow(point).key.map(({ value }) => value))
      .map((values) => (values.some(isInfinite) ? values.slice(0, 1) : values))
      .filter((values) => !values.some(isInfinite)) as Key[]
    return [...new Map(keys.map((key) => [keyId(key), key])).values()].sort(comparePoints)
  }

  async readRange({ from = [], to }: Stretch, cursor?: string, most = PAGE_ROWS): Promise<RangePage> {
    const run = this.#run
    const end = this.#bound(to ?? [], to ? INF_MIN : INF_MAX)
    const page = await run.call('GetRange', [GetRangeRequest, GetRangeResponse], {
      tableName: this.name,
      direction: DIRECTIONS.FORWARD,
      maxVersions: EVERY_VERSION,
      limit: run.pageRows(most),
      inclusiveStartPrimaryKey: cursor ? Buffer.from(cursor, 'base64') : this.#bound(from, INF_MIN),
      exclusiveEndPrimaryKey: end,
    })
    if (page.nextToken?.length) {
      fail('UNSUPPORTED', `Tablestore gave only part of a very wide row of table ${quote(this.name)}.`)
    }
    const rows = readRows(page.rows).map(toWholeRow)
    await run.pace(rows.length)
    const next = page.nextStartPrimaryKey && asBuffer(page.nextStartPrimaryKey)
    return { rows, cursor: next?.length && !next.equals(end) ? next.toString('base64') : undefined }
  }

  async *scan(stretch: Stretch): AsyncGenerator<WholeRow[], void, undefined> {
    let cursor: string | undefined
    do {
      const page = await this.readRange(stretch, cursor)
      yield page.rows
      cursor = page.cursor
    } while (cursor)
  }

  async get(keys: readonly Key[]): Promise<(WholeRow | undefined)[]> {
    const run = this.#run
    const primaryKeys = keys.map((key) => writeKey(keyCells(this.key, key)))
    const batches = await run.each(inBatches(primaryKeys, GET_ROWS), (batch) =>
      sendBatch(run, 'BatchGetRow', batch, (primaryKey) =>
        run.attempt('BatchGetRow', [BatchGetRowRequest, BatchResponse], {
          tables: [{ tableName: this.name, primaryKey, maxVersions: EVERY_VERSION }],
        }),
      ),
    )
    return batches.flat().map((result) => {
      if (result instanceof Error) throw result
      return result?.length ? toWholeRow(readOneRow(result)) : undefined
    })
  }

  write(changes: readonly Replay[]): Promise<Refusal[]> {
    return writeRemotely(this.#run, this, changes)
  }

  #bound(values: Key, rest: WireValue): Uint8Array {
    return writeKey(this.key.map(({ name }, at) => ({ column: name, value: values[at] ?? rest })))
  }
}

export function toStretches(points: readonly Key[]): Stretch[] {
  return [undefined, ...points].map((from, at) => ({ from, to: points[at] }))
}

function toWholeRow({ key, cells }: WireRow): WholeRow {
  return { key: key.map(({ value }) => value) as Key, cells: cells as Cell[] }
}

function isInfinite(value: WireValue | undefined): boolean {
  return typeof value === 'symbol'
}

/** A point with fewer columns comes before those that go on from it. */
function comparePoints(a: Key, b: Key): number {
  return compareKeys(a, b) || a.length - b.length
}
