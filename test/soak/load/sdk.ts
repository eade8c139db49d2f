import { createRequire } from 'node:module'
import type { AccessKey } from '../../../src/endpoint/index.js'
import { type Call, type Result, UNKNOWN } from '../history.js'
import { MOST_VERSIONS } from '../tables.js'
import { toCell, toSeen, valuesOf } from './values.js'

const TableStore = createRequire(import.meta.url)('tablestore')

/** The answers that say nothing was written, under the library's codes. Any other failure leaves that unknown. */
const REFUSALS: Record<string, string> = {
  OTSConditionCheckFail: 'CONDITION_FAILED',
  'Update operation is not allowed': 'UPDATE_NOT_ALLOWED',
  OTSTimeout: 'TIMEOUT',
  OTSServerUnavailable: 'DATABASE_UNAVAILABLE',
  OTSRowOperationConflict: 'TRANSACTION_CONFLICT',
  OTSParameterInvalid: 'INVALID_ARGUMENT',
  OTSObjectNotExist: 'TABLE_NOT_FOUND',
  ECONNREFUSED: 'DATABASE_UNAVAILABLE',
}

interface WireCell {
  readonly columnName: string
  readonly columnValue: unknown
  readonly timestamp: unknown
}

/** Makes calls through an endpoint, with Tablestore's own SDK. */
export class SdkCaller {
  readonly #client

  constructor(endpoint: string, { accessKeyId, accessKeySecret }: AccessKey, timeout: number) {
    const credentials = { accessKeyId, secretAccessKey: accessKeySecret, instancename: 'soak' }
    this.#client = new TableStore.Client({ ...credentials, endpoint, maxRetries: 0, httpOptions: { timeout } })
  }

  async call(call: Call, id: string): Promise<Result | undefined> {
    try {
      return await this.#send(call, id)
    } catch (error) {
      const { message } = error as Error
      const code = Object.entries(REFUSALS).find(([text]) => message.includes(text))?.[1] ?? UNKNOWN
      throw Object.assign(new Error(message), { code })
    }
  }

  async #send(call: Call, id: string): Promise<Result | undefined> {
    const client = this.#client
    const row = { tableName: call.table, primaryKey: [{ id: TableStore.Long.fromNumber(call.key) }] }
    const write = { ...row, condition: conditionOf(call) }
    const columns = Object.entries(valuesOf(call, id)).map(([name, value]) => ({ [name]: value }))
    if (call.kind === 'put') return void (await client.putRow({ ...write, attributeColumns: columns }))
    if (call.kind === 'delete') return void (await client.deleteRow(write))
    if (call.kind === 'update') {
      const changes = [{ PUT: columns }, ...(call.b === 'remove' ? [{ DELETE_ALL: ['b'] }] : [])]
      return void (await client.updateRow({ ...write, updateOfAttributeColumns: changes }))
    }
    const answer = await (call.kind === 'increment'
      ? client.updateRow({
          ...write,
          updateOfAttributeColumns: [{ INCREMENT: [{ n: TableStore.Long.fromNumber(1) }] }],
          returnContent: { returnType: TableStore.ReturnType.AfterModify, returnColumns: ['n'] },
        })
      : client.getRow({ ...row, maxVersions: call.kind === 'versions' ? 2 * MOST_VERSIONS : 1 }))
    const cells: WireCell[] = answer.row?.attributes ?? []
    if (call.table === 'counters') return { n: Number(String(cells[0]?.columnValue ?? 0)) }
    const cellsOf = (column: string) => cells.filter(({ columnName }) => columnName === column)
    return { saw: toSeen((column) => cellsOf(column).map(({ columnValue }) => toCell(columnValue))) }
  }
}

function conditionOf({ ifA, ifExists }: Call): unknown {
  const existence = ifExists === undefined ? 'IGNORE' : ifExists ? 'EXPECT_EXIST' : 'EXPECT_NOT_EXIST'
  const test = ifA ? new TableStore.SingleColumnCondition('a', ifA, TableStore.ComparatorType.EQUAL, false) : null
  return new TableStore.Condition(TableStore.RowExistenceExpectation[existence], test)
}
