import type { Engine } from '../../engine/engine.js'
import { LocalTransaction } from '../../engine/rows/local-transactions.js'
import { keyValueToText } from '../../model/keys.js'
import { compareValues } from '../../model/values.js'
import { invalid, refuse } from '../errors.js'
import { type Target, tableTarget } from '../table-finder.js'
import type { WireValue } from '../wire/plain-buffer.js'
import { type KeyCell, variantOf } from './keys.js'

const TRANSACTION_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/

export function openTransaction(engine: Engine, id: string): Promise<LocalTransaction> {
  return TRANSACTION_ID.test(id) ? LocalTransaction.open(engine, id) : invalid('TransactionID is invalid.')
}

/** The transaction's table, which must be the one that the request names. */
export function targetIn({ table }: LocalTransaction, tableName: string): Target {
  if (tableName !== table.name) refuse('OTSDataOutOfRange', 'Data out of scope of transaction. It is on another table.')
  return tableTarget(table)
}

/** Refuses a key outside the partition of a local transaction, or of an atomic batch. */
export function checkPartition(
  scope: 'Transaction' | 'Atomic',
  partition: WireValue,
  [first]: readonly KeyCell[],
): void {
  const { value } = first as KeyCell
  if (typeof value !== 'symbol' && typeof partition !== 'symbol' && compareValues(value, partition) === 0) return
  const show = (shown: WireValue): string => (typeof shown === 'symbol' ? variantOf(shown) : keyValueToText(shown))
  refuse(
    'OTSDataOutOfRange',
    `Data out of scope of ${scope.toLowerCase()}. ${scope} PartKey:${show(partition)}. Data PartKey:${show(value)}`,
  )
}
