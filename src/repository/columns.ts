import type { StandardSchemaV1 } from '@standard-schema/spec'
import { quote } from '../model/arguments.js'
import { type ErrorCode, fail } from '../model/errors.js'
import { checkValue, isSafeInteger, type Value, type ValueType } from '../model/values.js'
import { type Conversion, expected, Misfit, storedAs } from './conversion.js'
import { jsonConversion } from './json.js'

/** Which of {@link col}'s factories made a column. */
export type ColumnKind =
  'string' | 'integer' | 'bigint' | 'double' | 'boolean' | 'binary' | 'any' | 'enum' | 'timestamp' | 'json'

/** A column of a table's definition. `Type` is what reads give, and `Input` what writes take. */
export class Column<
  Type = unknown,
  Kind extends ColumnKind = ColumnKind,
  Modifier extends 'optional' | 'required' | 'autoIncrement' = 'optional' | 'required' | 'autoIncrement',
  Input = Type,
> {
  /** Carries the types; it has no value. */
  declare readonly $types: { readonly type: Type; readonly input: Input }
  readonly kind: Kind
  readonly modifier: Modifier
  /** @internal */
  readonly conversion: Conversion

  /** @internal */
  constructor(kind: Kind, modifier: Modifier, conversion: Conversion) {
    this.kind = kind
    this.modifier = modifier
    this.conversion = conversion
  }

  /** Every row must have this column. Only for tables whose rows expire as a unit, or never. */
  required(): Column<Type, Kind, 'required', Input> {
    return new Column(this.kind, 'required', this.conversion)
  }

  /** For an integer key column after the first: the store picks its value, rising within each partition. */
  autoIncrement<Integer extends 'integer' | 'bigint'>(
    this: Column<Type, Integer>,
  ): Column<Type, Integer, 'autoIncrement'> {
    return new Column(this.kind, 'autoIncrement', this.conversion)
  }

  /** @internal Checks and copies a caller's value. */
  toValue(input: unknown, name: string, code: ErrorCode = 'INVALID_VALUE'): Value {
    const value = this.conversion.write(input)
    if (value instanceof Misfit)
      fail(code, `Invalid value for column ${quote(name)}: ${value.reason}.`, { column: name })
    return checkValue(value, name, code)
  }

  /** @internal */
  fromValue(stored: Value, name: string): Type {
    const value = this.conversion.read(stored)
    if (!(value instanceof Misfit)) return value as Type
    return fail(
      'TYPE_MISMATCH',
      `Column ${quote(name)} holds a value that does not fit its definition: ${value.reason}. Read it with store.table(name), or pass onInvalidRow to carry a scan past it.`,
      { column: name },
    )
  }
}

function column<Type, Kind extends ColumnKind, Input = Type>(
  kind: Kind,
  conversion: Conversion,
): Column<Type, Kind, 'optional', Input> {
  return new Column(kind, 'optional', conversion)
}

/** A column whose values are the same in TypeScript as in storage. */
function plain(type: ValueType, what: string, fits: (input: unknown) => boolean): Conversion {
  return {
    type,
    write: (input) => (fits(input) ? input : expected(what, input)),
    read: (stored) => (fits(stored) ? stored : storedAs(type, stored)),
  }
}

const STRING = plain('string', 'a string', (input) => typeof input === 'string')
const BIGINT = plain('integer', 'a bigint', (input) => typeof input === 'bigint')
const DOUBLE = plain('double', 'a number', (input) => typeof input === 'number')
const BOOLEAN = plain('boolean', 'a boolean', (input) => typeof input === 'boolean')
const BINARY = plain('binary', 'a Uint8Array', (input) => input instanceof Uint8Array)
const ANY: Conversion = { type: 'any', write: (input) => input, read: (stored) => stored }

const INTEGER: Conversion = {
  type: 'integer',
  write(input) {
    if (Number.isSafeInteger(input)) return BigInt(input as number)
    return typeof input === 'number'
      ? new Misfit('expected a whole number within ±(2^53 - 1)')
      : expected('a whole number', input)
  },
  read(stored) {
    if (typeof stored !== 'bigint') return storedAs('integer', stored)
    return isSafeInteger(stored) ? Number(stored) : new Misfit('a number would round it; declare it as col.bigint()')
  },
}

const TIMESTAMP: Conversion = {
  type: 'integer',
  format: 'timestamp',
  write(input) {
    if (!(input instanceof Date)) return expected('a Date', input)
    return Number.isNaN(input.getTime()) ? new Misfit('the Date is invalid') : BigInt(input.getTime())
  },
  read(stored) {
    if (typeof stored !== 'bigint') return storedAs('integer', stored)
    const date = new Date(Number(stored))
    return Number.isNaN(date.getTime()) ? new Misfit('it lies beyond the range of a Date') : date
  },
}

/** The column types. None of them ever rounds or coerces a value. */
export const col = {
  /** Any well-formed Unicode text, up to 2 MB in UTF-8. */
  string: (): Column<string, 'string', 'optional'> => column('string', STRING),
  /** A whole `number` within ±(2^53 - 1). */
  integer: (): Column<number, 'integer', 'optional'> => column('integer', INTEGER),
  /** Any signed 64-bit integer, as a `bigint`. It is stored like `integer`. */
  bigint: (): Column<bigint, 'bigint', 'optional'> => column('bigint', BIGINT),
  /** Any finite `number`. */
  double: (): Column<number, 'double', 'optional'> => column('double', DOUBLE),
  boolean: (): Column<boolean, 'boolean', 'optional'> => column('boolean', BOOLEAN),
  /** Up to 2 MB of bytes. */
  binary: (): Column<Uint8Array, 'binary', 'optional'> => column('binary', BINARY),
  /** Any type, version by version. A `bigint` is an integer and a `number` is a double. */
  any: (): Column<Value, 'any', 'optional'> => column('any', ANY),
  /** A `Date`, stored as an integer of epoch milliseconds. */
  timestamp: (): Column<Date, 'timestamp', 'optional'> => column('timestamp', TIMESTAMP),
  /** One of the given strings. */
  enum<const Values extends readonly [string, ...string[]]>(
    values: Values,
  ): Column<Values[number], 'enum', 'optional'> {
    if (!Array.isArray(values) || values.length === 0 || values.some((value) => typeof value !== 'string')) {
      fail('INVALID_SCHEMA', 'col.enum takes an array of one or more strings.')
    }
    const allowed = new Set<unknown>(values)
    const misfit = new Misfit(`expected one of ${values.slice(0, 20).map(quote).join(', ')}`)
    const check = (value: unknown): unknown => (allowed.has(value) ? value : misfit)
    return column('enum', { type: 'string', oneOf: [...values], write: check, read: check })
  },
  /** JSON, stored as text and checked on every write and read by a Standard Schema validator (Zod, Valibot, ArkType). */
  json<Schema extends StandardSchemaV1>(
    schema: Schema,
  ): Column<StandardSchemaV1.InferOutput<Schema>, 'json', 'optional', StandardSchemaV1.InferInput<Schema>> {
    return column('json', jsonConversion(schema))
  },
}

/** The untyped face's integer: it reads as a `bigint`, and takes a whole `number` too. Other values pass as they are. */
export const LOOSE_INTEGER: Column = column('any', {
  ...ANY,
  write: (input) => (Number.isSafeInteger(input) ? BigInt(input as number) : input),
})
