import { startLocalTransaction } from '../../engine/rows/local-transactions.js'
import { checkName } from '../../model/arguments.js'
import type { KeyValue } from '../../model/keys.js'
import { invalid } from '../errors.js'
import { readKey, toKey } from '../rows/keys.js'
import { openTransaction } from '../rows/transaction-scope.js'
import { checkWritable } from '../rows/writes.js'
import { notesOf } from '../tables/notes.js'
import { StartLocalTransactionRequest, TransactionId } from '../wire/messages/rows.js'
import { type Operation, type Operations, operation } from './operation.js'

/** The answer repeats the id, because the Node SDK decodes AbortTransaction's as if it were the request. */
function ending(how: 'commit' | 'abort'): Operation {
  return operation('write', TransactionId, TransactionId, async ({ transactionId }, { engine }) => {
    await (await openTransaction(engine, transactionId))[how]()
    return { transactionId }
  })
}

export const localTransactionOperations: Operations = {
  StartLocalTransaction: operation('write', StartLocalTransactionRequest, TransactionId, async (request, context) => {
    const name = checkName(request.tableName, 'table')
    const cells = readKey(request.key, 'read')
    if (cells.length > 1) invalid('StartLocalTransaction support only one primary key.')
    const target = await context.tables.current(name)
    if (notesOf(checkWritable(target).table).localTransactions === false)
      invalid('Try to call method using explicit transaction on explicit-transaction-disabled table.')
    const [partition] = toKey(target.key.slice(0, 1), cells)
    return { transactionId: await startLocalTransaction(context.engine, target.ref, partition as KeyValue) }
  }),
  CommitTransaction: ending('commit'),
  AbortTransaction: ending('abort'),
}
