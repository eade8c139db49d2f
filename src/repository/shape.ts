import type { KeyValue } from '../model/keys.js'
import type { Value } from '../model/values.js'
import type { Column } from './columns.js'

/** The types of one table. Every method of its repository takes its own from these. */
export interface Shape {
  readonly name: string
  /** The key as reads give it, and as calls take it. */
  readonly key: object
  readonly keyInput: object
  /** A whole row as reads give it, and as `putRow` takes it. */
  readonly row: object
  readonly rowInput: object
  /** Each attribute column's value as reads give it, and as writes take it. */
  readonly values: object
  readonly inputs: object
  /** The columns that can be incremented, with what they take. */
  readonly counters: object
  readonly removable: string
  readonly updatable: boolean
  /** For each secondary index, the columns that order it. */
  readonly secondaryIndexes: object
  /** Each search index as it was declared. */
  readonly searchIndexes: object
  /** The key and attribute columns as they were declared. */
  readonly keyColumns: Columns
  readonly columns: Columns
}

// biome-ignore lint/suspicious/noExplicitAny: a constraint that every column must meet, whatever its types
export type Columns = Readonly<Record<string, Column<any>>>

/** Shows an intersection as one object. */
export type Flatten<T> = { [Name in keyof T]: T[Name] } & {}

type TypesOf<C extends Columns> = { -readonly [Name in keyof C]: C[Name]['$types']['type'] }
type InputsOf<C extends Columns> = { -readonly [Name in keyof C]: C[Name]['$types']['input'] }
type NamesWith<C extends Columns, Trait> = { [Name in keyof C]: C[Name] extends Trait ? Name : never }[keyof C] & string
type RequiredIn<C extends Columns> = NamesWith<C, { modifier: 'required' }>
type AutomaticIn<C extends Columns> = NamesWith<C, { modifier: 'autoIncrement' }>
type Optional<T> = { [Name in keyof T]?: T[Name] | undefined }
type Extra<Allowed extends boolean, T> = Allowed extends true ? { [column: string]: T } : unknown

/** The {@link Shape} that a definition's parts give. */
export interface DefinedShape<
  Key extends Columns,
  Attributes extends Columns,
  Secondary extends Readonly<Record<string, { readonly key: readonly string[] }>>,
  Search extends object,
  Updatable extends boolean,
  Extras extends boolean,
  Name extends string = string,
> {
  readonly name: Name
  readonly key: Flatten<TypesOf<Key>>
  readonly keyInput: Flatten<InputsOf<Key>>
  readonly row: Flatten<
    TypesOf<Key> &
      Pick<TypesOf<Attributes>, RequiredIn<Attributes>> &
      Partial<Omit<TypesOf<Attributes>, RequiredIn<Attributes>>>
  > &
    Extra<Extras, Value | TypesOf<Key & Attributes>[keyof (Key & Attributes)] | undefined>
  readonly rowInput: Flatten<
    Omit<InputsOf<Key>, AutomaticIn<Key>> &
      Partial<Pick<InputsOf<Key>, AutomaticIn<Key>>> &
      Pick<InputsOf<Attributes>, RequiredIn<Attributes>> &
      Optional<Omit<InputsOf<Attributes>, RequiredIn<Attributes>>>
  > &
    Extra<Extras, Value | InputsOf<Key & Attributes>[keyof (Key & Attributes)] | undefined>
  readonly values: TypesOf<Attributes> & Extra<Extras, Value | TypesOf<Attributes>[keyof Attributes]>
  readonly inputs: InputsOf<Attributes> & Extra<Extras, Value | InputsOf<Attributes>[keyof Attributes]>
  readonly counters: {
    [Part in NamesWith<Attributes, { kind: 'integer' | 'bigint' | 'any' }>]: Attributes[Part]['kind'] extends 'integer'
      ? number
      : bigint
  } & Extra<Extras, bigint | number>
  readonly removable: Extras extends true ? string : Exclude<keyof Attributes & string, RequiredIn<Attributes>>
  readonly updatable: Updatable
  readonly secondaryIndexes: {
    [Part in keyof Secondary]: Flatten<
      InputsOf<Key> & Pick<InputsOf<Attributes>, Secondary[Part]['key'][number] & keyof Attributes>
    >
  }
  readonly searchIndexes: Search
  readonly keyColumns: Key
  readonly columns: Attributes
}

/** The untyped face: a `bigint` is an integer, and a `number` is a double unless its column is declared an integer. */
export interface UntypedShape {
  readonly name: string
  readonly key: Record<string, KeyValue>
  readonly keyInput: Readonly<Record<string, KeyValue | number>>
  readonly row: Record<string, Value>
  readonly rowInput: Readonly<Record<string, Value | undefined>>
  readonly values: Record<string, Value>
  readonly inputs: Record<string, Value>
  readonly counters: Record<string, bigint | number>
  readonly removable: string
  readonly updatable: true
  readonly secondaryIndexes: Record<string, Readonly<Record<string, Value>>>
  readonly searchIndexes: Record<string, unknown>
  readonly keyColumns: Columns
  readonly columns: Columns
}

/** The name of one of a table's attribute columns. */
export type ColumnName<S extends Shape> = keyof S['values'] & string
