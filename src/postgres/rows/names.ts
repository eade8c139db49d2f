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
  readonly partitionType: ValueType
  /** On Citus, every relation has one more column, `route`, by which it is distributed. */
  readonly distributed: boolean
  /** One row per row: its key, and the newest version of every cell. */
  readonly heads: string
  /** One row per older version and per large value. */
  readonly cells: string
  /** The last auto-increment value of each partition. */
  readonly counters: string
  /** The arguments of the advisory lock that writers share, and that a change to the table's entry takes alone. */
  readonly fence: string

  constructor(schema: string, { id, key, distributed = false }: Pick<Table, 'id' | 'key' | 'distributed'>) {
    this.schema = schema
    this.id = id
    this.key = key
    this.partitionType = (key[0] as KeyColumn).type
    this.distributed = distributed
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

  /** The first `length` of a key's values, from a key id in `jsonb`. */
  keyFrom(id: string, length: number = this.key.length): string {
    return this.key
      .slice(0, length)
      .map(({ type }, at) => fromText(type, `${id}->>${at}`))
      .join(', ')
  }

  /** The columns that store the first `length` of the key's, as a primary key has them. */
  storedKey(length: number = this.key.length): string {
    return [...this.key.slice(0, length).map((_, at) => `k${at}`), ...(this.distributed ? ['route'] : [])].join(', ')
  }

  /** The values of {@link storedKey}, from a key id in `jsonb`. */
  storedKeyFrom(id: string, length: number = this.key.length): string {
    return this.keyFrom(id, length) + (this.distributed ? `, ${routeOf(`${id}->>0`)}` : '')
  }

  /** To add to a condition on `alias`: on Citus, it names the shard of a partition key given as text. */
  andInPartition(alias: string, text: string): string {
    return this.distributed ? `and ${alias}.route = ${routeOf(text)}` : ''
  }

  /** To add to a condition on `alias` in a storage function: on Citus, it names the shard of the share in hand. */
  andInShare(alias: string): string {
    return this.distributed ? `and ${alias}.route = any(routes)` : ''
  }

  /** In a storage function, true for the rows of `alias` that have the key with this id in `jsonb`. */
  hasKey(alias: string, id: string): string {
    return `(${this.keyColumns(alias)}) = (${this.keyFrom(id)}) ${this.andInShare(alias)}`
  }

  /** In a storage function, the FROM and WHERE that pair each element `e` of a list with its head `h`, by index. */
  located(list: string, id: string): string {
    return `
      jsonb_array_elements(${list}) e, lateral (select ctid from ${this.heads} f where ${this.hasKey('f', id)} offset 0) f
      where h.ctid = f.ctid ${this.andInShare('h')}`
  }

  /** The function that measures one of the table's relations. */
  sizeFunction(measure: 'relation' | 'table' | 'total_relation'): string {
    return `${this.distributed ? 'citus' : 'pg'}_${measure}_size`
  }

  /** A row's key id, in `jsonb`. */
  keyIdOf(alias: string): string {
    return `jsonb_build_array(${this.key.map(({ type }, at) => toText(type, `${alias}.k${at}`)).join(', ')})`
  }
}

/**
 * The route of a partition key given as text. Citus keeps together only tables that are distributed by columns of one
 * type, and this lets one outbox lie beside tables with keys of any type.
 */
export function routeOf(text: string): string {
  return `hashtext((${text})::text collate "C")`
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
      return `(${when('string')} ${encoded}->>0 end)`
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
  return `coalesce((${alias}.versions->${column})::bigint, (${alias}.versions->'')::bigint, ${alias}.version)`
}
