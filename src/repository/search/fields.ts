// An index's fields as types. They are worked out only where an index is searched, so that definitions stay cheap.
import type { GeoPoint } from '../../model/search/field-values.js'
import type { FieldType } from '../../model/search/layout.js'
import type { Shape } from '../shape.js'

/** What the types know of one field. An index is a union of these. */
export interface Field {
  /** As a request names it, such as `items.sku`. */
  readonly path: string
  readonly type: FieldType
  /** Its declaration. */
  readonly spec: unknown
  /** A value as a query gives it, and as the key of a group. */
  readonly input: unknown
  readonly output: unknown
}

interface Inputs {
  keyword: string
  fuzzyKeyword: string
  text: string
  long: number | bigint
  double: number
  boolean: boolean
  /** A `Date`, ISO 8601, or one of the field's own formats. */
  date: Date | string | number | bigint
  geoPoint: GeoPoint | string
  ip: string
  nested: never
  object: never
  flattened: string
}

interface Outputs extends Omit<Inputs, 'long' | 'date'> {
  long: bigint
  date: Date
}

type TypeOf<Spec> = (Spec extends { readonly type: infer Type } ? Type : Spec) & FieldType
type Choices<Column, Type, Otherwise> = [Column, Type] extends [
  { kind: 'enum'; $types: { type: infer Choice } },
  'keyword' | 'fuzzyKeyword',
]
  ? Choice
  : Otherwise

interface DeclaredField<Path extends string, Spec, Column> {
  readonly path: Path
  readonly type: TypeOf<Spec>
  readonly spec: Spec
  readonly input: Choices<Column, TypeOf<Spec>, Inputs[TypeOf<Spec>]>
  readonly output: [Column, TypeOf<Spec>] extends [{ kind: 'integer' }, 'long']
    ? number
    : Choices<Column, TypeOf<Spec>, Outputs[TypeOf<Spec>]>
}

/** The fields that `Specs` declares, and all those within them. */
export type DeclaredFields<Specs, Columns = unknown, Prefix extends string = ''> = {
  [Name in keyof Specs & string]:
    | DeclaredField<`${Prefix}${Name}`, Specs[Name], Name extends keyof Columns ? Columns[Name] : unknown>
    | (Specs[Name] extends { readonly fields: infer Inner }
        ? DeclaredFields<Inner, unknown, `${Prefix}${Name}.`>
        : TypeOf<Specs[Name]> extends 'flattened'
          ? DeclaredField<`${Prefix}${Name}.${string}`, Specs[Name], unknown>
          : never)
}[keyof Specs & string]

/** The untyped face's fields: any name, of any type. */
export type AnyField = { [Type in FieldType]: DeclaredField<string, Type, unknown> }[FieldType]

export type SearchIndexName<S extends Shape> = keyof S['searchIndexes'] & string

/** The fields of one of a table's search indexes. */
export type FieldsOf<S extends Shape, Index extends SearchIndexName<S>> = Extract<
  S['searchIndexes'][Index] extends { readonly fields: infer Specs }
    ?
        | DeclaredFields<Specs, S['keyColumns'] & S['columns']>
        | (S['searchIndexes'][Index] extends { readonly virtual: infer Virtual } ? DeclaredFields<Virtual> : never)
    : AnyField,
  Field
>

/** The fields of these types that are not declared with `Option` false. */
export type Having<F extends Field, Type extends FieldType, Option extends string = 'sortable'> = F extends {
  readonly type: Type
}
  ? F['spec'] extends { readonly [Name in Option]: false }
    ? never
    : F
  : never

/** The field that `Path` names. */
export type FieldAt<F extends Field, Path> = F extends unknown ? (Path extends F['path'] ? F : never) : never

/** The fields within a nested one, named as its own queries name them. */
export type ChildrenOf<F extends Field> = F['spec'] extends { readonly fields: infer Inner }
  ? Extract<DeclaredFields<Inner>, Field>
  : AnyField

export type OrderedType = 'keyword' | 'long' | 'double' | 'boolean' | 'date' | 'ip'
export type NumericType = 'long' | 'double'
