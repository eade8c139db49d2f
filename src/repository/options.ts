import type { CallOptions } from '../model/call.js'
import type { CellstoreError } from '../model/errors.js'
import type { ColumnRange } from '../model/rows.js'
import type { Value } from '../model/values.js'
import type { Versioned } from './mapper.js'
import type { ColumnName, Flatten, Shape } from './shape.js'
import type { Where } from './where.js'

/** What must be true of a row for a write to it to be applied. Otherwise the write fails with `CONDITION_FAILED`. */
export interface Guards<S extends Shape> {
  /** A test of the row's columns. A missing row has every column missing. */
  readonly if?: Where<S>
  /** Whether the row must exist, or must not. */
  readonly ifExists?: boolean
  /** The revision that `getRevision` gave: the row must not have been written since. */
  readonly ifRevision?: string
}

/** A write's guards, and the versions of the values that it sets. Versions are milliseconds. */
export interface WriteSettings<S extends Shape> extends Guards<S> {
  /** The version of every value. Default: the current time. */
  readonly version?: number | undefined
  /** A version for each of some columns, in place of `version`. */
  readonly versions?: { readonly [Name in ColumnName<S>]?: number | undefined } | undefined
}

export interface WriteOptions<S extends Shape> extends WriteSettings<S>, CallOptions {}
export interface DeleteOptions<S extends Shape> extends Guards<S>, CallOptions {}

/** What `updateRow` does to a row. A column can stand in only one of these. */
export interface Update<S extends Shape, Counter extends keyof S['counters'] = keyof S['counters']> {
  /** New values. `undefined` leaves a column untouched. */
  readonly set?: { readonly [Name in keyof S['inputs']]?: S['inputs'][Name] | undefined } | undefined
  /** Amounts to add, of either sign. A missing column counts as 0. */
  readonly increment?: { readonly [Name in Counter]: S['counters'][Name] } | undefined
  /** Columns to delete, with all their versions. */
  readonly remove?: readonly S['removable'][] | undefined
  /** Single versions to delete. */
  readonly removeVersions?: { readonly [Name in ColumnName<S>]?: readonly number[] } | undefined
}

/** The new value of each incremented column. */
export type Incremented<S extends Shape, Counter extends keyof S['counters']> = {
  [Name in Counter]: bigint extends S['counters'][Name] ? bigint : number
}

/** A key that `updateRow` takes; on a table defined with `allowUpdate: false`, none. */
export type UpdatableKey<S extends Shape> = [S['updatable']] extends [false]
  ? { 'this table is defined with allowUpdate: false; use putRow': never }
  : S['keyInput']

/** A list of columns to read, or `undefined` for all. The key is always returned. */
export type Projection<S extends Shape> = readonly (ColumnName<S> | (keyof S['key'] & string))[] | undefined

/** Which rows and columns a read returns. */
export interface ReadSettings<S extends Shape, Columns extends Projection<S>> {
  readonly columns?: Columns
  /** Only the columns whose names lie from `from` up to but not including `to`, and of those a page. */
  readonly columnRange?: ColumnRange | undefined
  /** Only a row that passes. It sees the newest values of all columns, whichever the read returns. */
  readonly where?: Where<S>
}

export interface ReadOptions<S extends Shape, Columns extends Projection<S>>
  extends ReadSettings<S, Columns>,
    CallOptions {}

/** Which versions of each column to read. Default: all that are readable. */
export interface VersionOptions {
  /** Only the newest this many. */
  readonly maxVersions?: number | undefined
  /** Only versions from `from` up to but not including `to`. */
  readonly from?: number | undefined
  readonly to?: number | undefined
  /** Only this version. */
  readonly version?: number | undefined
}

export type Selected<S extends Shape, Columns extends Projection<S>> = Columns extends readonly (infer Name)[]
  ? Flatten<Pick<S['row'], (keyof S['key'] | Name) & keyof S['row']>>
  : S['row']

/** Each column's versions, newest first. */
export type VersionsOf<S extends Shape, Columns extends Projection<S> = undefined> = {
  [Name in Columns extends readonly (infer Listed)[] ? Listed & keyof S['values'] : keyof S['values']]?: Versioned<
    S['values'][Name]
  >[]
}

/** Several versions of each column, to write. */
export type NewVersions<S extends Shape> = {
  readonly [Name in keyof S['inputs']]?: readonly Versioned<S['inputs'][Name]>[] | undefined
}

export type IndexName<S extends Shape> = keyof S['secondaryIndexes'] & string

/** The leading columns of the key, or of a secondary index. */
type Leading<S extends Shape, Index> = Partial<
  Index extends IndexName<S> ? S['secondaryIndexes'][Index] : S['keyInput']
>

/** A stretch of rows. A bound may name only leading columns, and may leave out those of the prefix. */
export interface RangeOptions<
  S extends Shape,
  Columns extends Projection<S> = undefined,
  Index extends IndexName<S> | undefined = undefined,
  Versions extends VersionOptions | undefined = undefined,
> extends ReadOptions<S, Columns> {
  /** Reads in the order of this secondary index, and takes `prefix` and the bounds in its columns. */
  readonly index?: Index
  readonly prefix?: Leading<S, NoInfer<Index>>
  readonly gt?: Leading<S, NoInfer<Index>>
  readonly gte?: Leading<S, NoInfer<Index>>
  readonly lt?: Leading<S, NoInfer<Index>>
  readonly lte?: Leading<S, NoInfer<Index>>
  /** From the upper end down. */
  readonly reverse?: boolean | undefined
  /** The most rows to return. */
  readonly limit?: number | undefined
  /** Goes on where a page ended. */
  readonly cursor?: string | undefined
  /** Returns each row as `{ key, versions }`, with these versions. */
  readonly versions?: Versions
  /** Hears of each stored row that does not fit the definition, which is then passed over. Default: the read fails. */
  readonly onInvalidRow?: ((error: CellstoreError, key: Record<string, Value>) => void) | undefined
}

export type RangeRow<S extends Shape, Columns extends Projection<S>, Versions> = Versions extends VersionOptions
  ? { key: S['key']; versions: VersionsOf<S, Columns> }
  : Selected<S, Columns>

export interface Page<Row> {
  readonly rows: Row[]
  /** Pass it with the same options for the next page. `undefined` after the last row. */
  readonly cursor: string | undefined
}
