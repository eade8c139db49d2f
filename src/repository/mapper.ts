import { refTo, type TableRef } from '../engine/rows/access.js'
import { checkName, checkRecord, quote, setOwn } from '../model/arguments.js'
import { type ErrorCode, fail } from '../model/errors.js'
import { checkKey, type Key, type SortColumn } from '../model/keys.js'
import type { Cell, Row } from '../model/rows.js'
import type { TableSchema } from '../model/schema.js'
import type { Value } from '../model/values.js'
import { type Column, col, LOOSE_INTEGER } from './columns.js'
import type { Columns } from './shape.js'

export type Fields = Record<string, unknown>

/** One version of a cell. */
export interface Versioned<T> {
  readonly version: number
  readonly value: T
}

interface Named {
  readonly name: string
  readonly column: Column
}

const ANY = col.any()
/** Stands in for an auto-increment value until the store has picked it. */
const PLACEHOLDER = 0n

/** Translates one table's rows between the caller's objects and the engine's keys and cells. */
export class RowMapper {
  readonly schema: TableSchema
  readonly ref: TableRef
  readonly required: readonly string[]
  /** The auto-increment key column, if there is one. */
  readonly automatic: string | undefined
  readonly #key: readonly Named[]
  readonly #attributes: readonly Named[]
  readonly #places: ReadonlyMap<string, number>
  readonly #extras: boolean
  /** An absent column called `constructor` must not read as `Object`. */
  readonly #shadowsObject: boolean

  private constructor(schema: TableSchema, key: Named[], attributes: Named[], extras: boolean) {
    this.schema = schema
    this.ref = refTo(schema)
    this.required = attributes.filter(({ column }) => column.modifier === 'required').map(({ name }) => name)
    this.automatic = schema.key.find((column) => column.autoIncrement)?.name
    this.#key = key
    this.#attributes = attributes
    this.#places = new Map(attributes.map(({ name }, place) => [name, place]))
    this.#extras = extras
    this.#shadowsObject = attributes.some(({ name }) => name in Object.prototype)
  }

  static typed(schema: TableSchema, key: Columns, attributes: Columns, extras: boolean): RowMapper {
    const named = (columns: Columns): Named[] => Object.entries(columns).map(([name, column]) => ({ name, column }))
    return new RowMapper(schema, named(key), named(attributes), extras)
  }

  static untyped(schema: TableSchema): RowMapper {
    const named = ({ name, type }: { name: string; type: string }): Named => ({
      name,
      column: type === 'integer' ? LOOSE_INTEGER : ANY,
    })
    return new RowMapper(schema, schema.key.map(named), schema.columns.map(named), true)
  }

  isKeyColumn(name: string): boolean {
    return this.#key.some((column) => column.name === name)
  }

  /** Whether the table declares an attribute column of this name. */
  readonly isAttribute = (name: string): boolean => this.#places.has(name)

  /** A key or attribute column by name. Unless the table takes extra columns, an undeclared one is refused. */
  column(name: string, code: ErrorCode = 'INVALID_ARGUMENT'): Column {
    const place = this.#places.get(name)
    const known = place === undefined ? this.#key.find((column) => column.name === name) : this.#attributes[place]
    if (known) return known.column
    checkName(name, 'column')
    if (this.#extras) return ANY
    return fail(
      code,
      `Table ${quote(this.schema.name)} declares no column ${quote(name)}. Declare it, or set extraColumns.`,
      { column: name },
    )
  }

  /** The key within `input`, which may be a whole row. With `allocates`, the auto-increment column may be absent. */
  toKey(input: unknown, allocates = false): Key {
    const fields = checkRecord(input, 'A key or row', 'INVALID_KEY')
    const values = this.#key.map(({ name, column }) => {
      if (allocates && name === this.automatic) return PLACEHOLDER
      return fields[name] === undefined ? undefined : column.toValue(fields[name], name, 'INVALID_KEY')
    })
    return checkKey(this.schema.key, values)
  }

  fromKey(key: Key): Fields {
    const fields: Fields = this.#shadowsObject ? Object.create(null) : {}
    for (let at = 0; at < key.length; at++) {
      const { name, column } = this.#key[at] as Named
      setOwn(fields, name, column.fromValue(key[at] as Value, name))
    }
    return fields
  }

  /** A key as stored, for when it may not fit its definition. */
  rawKey(key: Key): Record<string, Value> {
    return Object.fromEntries(this.schema.key.map(({ name }: SortColumn, at) => [name, key[at] as Value]))
  }

  /** A row with one version of each column, in the order of the definition. Required ones among `asked` (default: all) must be there. */
  fromRow({ key, cells }: Pick<Row, 'key' | 'cells'>, asked?: readonly string[]): Fields {
    const fields = this.fromKey(key)
    const declared = new Array<Value | undefined>(this.#attributes.length)
    const extras: Cell[] = []
    for (const cell of cells) {
      const place = this.#places.get(cell.column)
      if (place !== undefined) declared[place] = cell.value
      else if (this.#extras) extras.push(cell)
    }
    for (let place = 0; place < declared.length; place++) {
      const { name, column } = this.#attributes[place] as Named
      const value = declared[place]
      if (value !== undefined) setOwn(fields, name, column.fromValue(value, name))
      else if (column.modifier === 'required' && (!asked || asked.includes(name))) {
        fail(
          'REQUIRED_COLUMN_MISSING',
          `A stored row lacks required column ${quote(name)}. Fill it in, or make it optional.`,
          { column: name },
        )
      }
    }
    for (const { column, value } of extras) setOwn<unknown>(fields, column, value)
    return fields
  }

  /** Each known column's versions, newest first. */
  fromVersions(cells: readonly Cell[]): Record<string, Versioned<unknown>[]> {
    const columns: Record<string, Versioned<unknown>[]> = this.#shadowsObject ? Object.create(null) : {}
    for (const { column, version, value } of cells) {
      if (!this.#extras && !this.#places.has(column)) continue
      if (!Object.hasOwn(columns, column)) setOwn(columns, column, [])
      columns[column]?.push({ version, value: this.column(column).fromValue(value, column) })
    }
    return columns
  }
}
