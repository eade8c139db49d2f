import type { KeyColumn } from '../../model/keys.js'
import type { Table } from '../../model/table.js'
import type { ValueType } from '../../model/values.js'
import { quoteLiteral } from '../database.js'

export const SQL_TYPES: Record<ValueType, string> = {
  string: 'text',
  integer: 'bigint',
  double: 'double precision',
  boolean: 'boolean',
  binary: 'bytea',
}

/** Keeps the fences apart from an application's own advisory locks. The bytes spell "cell". */
const FENCE_CLASS = 0x63656c6c

/**
 * The SQL names of one table's storage. They come from its id, never from a caller's names, which may be longer
 * than an identifier and differ only in case.
 */
export class StorageNames {
  readonly schema: string
  readonly id: number
  readonly key: readonly KeyColumn[]
  /** One row per row: its key, and the newest version of every cell. */
  readonly heads: string
  /** One row per older version and per large value. */
  readonly cells: string
  /** The last auto-increment value of each partition. */
  readonly counters: string
  /** The arguments of the advisory lock that writers share, and that a change to the table's entry takes alone. */
  readonly fence: string

  constructor(schema: string, { id, key }: Pick<Table, 'id' | 'key'>) {
    this.schema = schema
    this.id = id
    this.key = key
    this.heads = this.qualified('heads')
    this.cells = this.qualified('cells')
    this.counters = this.qualified('counters')
    this.fence = `${FENCE_CLASS}, ${quoteLiteral(this.heads)}::regclass::oid::integer`
  }

  /** The name of something else that belongs to the table, without the schema. */
  local(suffix: string): string {
    return `t${this.id}_${suffix}`
  }

  qualified(suffix: string): string {
    return `${this.schema}.${this.local(suffix)}`
  }

  /** `k0, k1`, or with an alias `h.k0, h.k1`. */
  keyColumns(alias?: string): string {
    return this.key.map((_, at) => (alias ? `${alias}.k${at}` : `k${at}`)).join(', ')
  }

  /** A key's values, from a key id in `jsonb`. */
  keyFrom(id: string): string {
    return this.key.map(({ type }, at) => fromText(type, `${id}->>${at}`)).join(', ')
  }

  /** True for the rows of `alias` that have the key with this id in `jsonb`. */
  hasKey(alias: string, id: string): string {
    return `(${this.keyColumns(alias)}) = (${this.keyFrom(id)})`
  }

  /** A row's key id, in `jsonb`. */
  keyIdOf(alias: string): string {
    return `jsonb_build_array(${this.key.map(({ type }, at) => toText(type, `${alias}.k${at}`)).join(', ')})`
  }
}

/** The SQL side of `keyValueFromText`. */
export function fromText(type: ValueType, text: string): string {
  return type === 'binary' ? `decode(${text}, 'hex')` : `(${text})::${SQL_TYPES[type]}`
}

/** The SQL side of `keyValueToText`. */
export function toText(type: ValueType, value: string): string {
  return type === 'binary' ? `encode(${value}, 'hex')` : `${value}::text`
}

/** The SQL side of `decodeValue`: an encoded value as a native one, or null if it has another type. */
export function nativeValue(type: ValueType, encoded: string): string {
  const when = (jsonType: string): string => `case when jsonb_typeof(${encoded}) = '${jsonType}' then`
  switch (type) {
    case 'string':
      return `(${when('string')} ${encoded}->>0 end collate "C")`
    case 'integer':
      return `(${when('number')} (${encoded})::bigint else (${encoded}->>'i')::bigint end)`
    case 'double':
      return `((${encoded}->>'d')::double precision)`
    case 'boolean':
      return `(${when('boolean')} (${encoded})::boolean end)`
    case 'binary':
      return `decode(${encoded}->>'b', 'base64')`
  }
}

/** The version of the head's cell in `column`, an SQL expression for its name. */
export function headVersion(alias: string, column: string): string {
  return `coalesce((${alias}.versions->${column})::bigint, ${alias}.version)`
}
