import { message, optional, required } from '../protobuf.js'

export const Empty = message('Empty', {})

/** The body of every response that is not a success, and the failure of one row of a batch. */
export const ErrorMessage = message('ErrorMessage', { code: required(1, 'string'), message: optional(2, 'string') })

export const CapacityUnit = message('CapacityUnit', { read: optional(1, 'int32'), write: optional(2, 'int32') })

const DataSize = message('CapacityDataSize', { readSize: optional(1, 'int64'), writeSize: optional(2, 'int64') })

export const ConsumedCapacity = message('ConsumedCapacity', {
  capacityUnit: required(1, CapacityUnit),
  dataSize: optional(2, DataSize),
})
