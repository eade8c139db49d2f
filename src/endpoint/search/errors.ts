import { CellstoreError, type ErrorDetails } from '../../model/errors.js'
import { TablestoreError } from '../errors.js'

/** The names that a search was given. */
export interface SearchNames {
  readonly tableName?: string
  readonly indexName?: string
}

const AGGREGATION_USE = /^the (\w+) aggregation$/

/** A failure in the words that Tablestore has for it in a search or a scan, if they are not its usual ones. */
export function inSearchTerms(error: unknown, { tableName, indexName }: SearchNames): unknown {
  if (!(error instanceof CellstoreError)) return error
  switch (error.code) {
    case 'TABLE_NOT_FOUND':
      return new TablestoreError('OTSParameterInvalid', `table [${tableName}] does not exist`)
    case 'INDEX_NOT_FOUND':
      return new TablestoreError('OTSMetaNotMatch', `search index [${indexName}] does not exist`)
    case 'INDEX_NOT_READY':
      return new TablestoreError('OTSServerUnavailable', `search index [${indexName}] is still being built`)
    case 'SCAN_EXPIRED':
      return new TablestoreError('OTSSessionExpired')
    case 'INVALID_QUERY':
      return new TablestoreError('OTSParameterInvalid', fieldMessage(error.details) ?? error.message)
    default:
      return error
  }
}

function fieldMessage({ reason, use, field, type, allowed }: ErrorDetails): string | undefined {
  if (use === 'highlighting') return `highlighting is not supported for field[${field}]`
  const aggregation = AGGREGATION_USE.exec(String(use))?.[1]
  if (!aggregation) return undefined
  const label = `[${inWords(aggregation, ' ')} agg]`
  if (reason === 'unknown') return `${label} field: ${field} does not exist`
  if (reason !== 'type') return undefined
  const types = (allowed as readonly string[]).map((name) => inWords(name, '_')).join(', ')
  return `${label} field_name:${field} type:${inWords(String(type), '_')} is invalid, allow [${types}]`
}

function inWords(camelCase: string, separator: string): string {
  return camelCase.replace(/[A-Z]/g, (capital) => separator + capital.toLowerCase())
}
