import type { Change, WriteResult } from '../../model/change.js'
import type { RowResult } from '../../model/errors.js'
import { readKey, toKey } from '../rows/keys.js'
import { RowReader, toSelection } from '../rows/reads.js'
import { checkPartition, openTransaction, targetIn } from '../rows/transaction-scope.js'
import { answerWrite, checkDataSize, checkWritable, toChange, toRowWrite } from '../rows/writes.js'
import { GetRowRequest, GetRowResponse, WriteRowRequest, WriteRowResponse } from '../wire/messages/rows.js'
import { type Operation, type Operations, operation } from './operation.js'

function writeRow(name: string, kind: Change['kind']): Operation {
  return operation('write', WriteRowRequest, WriteRowResponse, async (request, { engine, tables }) => {
    const { tableName, transactionId } = request
    const write = toRowWrite(kind, request)
    checkDataSize(name, [write])
    if (transactionId === undefined) {
      return tables.withCached(tableName, async (target) =>
        answerWrite(write, target, await engine.rows.write(target.ref, toChange(write, checkWritable(target)))),
      )
    }
    const transaction = await openTransaction(engine, transactionId)
    const target = targetIn(transaction, tableName)
    const change = toChange(write, target)
    checkPartition('Transaction', transaction.partition, write.key)
    const [result] = (await transaction.write([change])) as [RowResult<WriteResult>]
    if (!result.ok) throw result.error
    return answerWrite(write, target, result.value)
  })
}

export const rowOperations: Operations = {
  PutRow: writeRow('PutRow', 'put'),
  UpdateRow: writeRow('UpdateRow', 'update'),
  DeleteRow: writeRow('DeleteRow', 'delete'),

  GetRow: operation('read', GetRowRequest, GetRowResponse, async (request, { engine, tables }) => {
    const { tableName, transactionId } = request
    const cells = readKey(request.primaryKey, 'read')
    const selection = toSelection(request)
    if (transactionId === undefined) {
      return tables.withCached(tableName, (target) =>
        new RowReader(selection, target).get(engine.rows, toKey(target.key, cells)),
      )
    }
    const transaction = await openTransaction(engine, transactionId)
    const target = targetIn(transaction, tableName)
    const key = toKey(target.key, cells)
    checkPartition('Transaction', transaction.partition, cells)
    return new RowReader(selection, target).get(transaction, key)
  }),
}
