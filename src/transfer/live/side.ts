import type { AppliedCell, Change } from '../../model/change.js'
import type { Key, KeyColumn, KeyValue } from '../../model/keys.js'
import type { Cell } from '../../model/rows.js'

/** A row with every version that can be read. A column's versions are adjacent, newest first. */
export interface WholeRow {
  readonly key: Key
  readonly cells: readonly Cell[]
}

/** A write with its versions chosen, so that making it twice is the same as making it once. */
export interface Replay {
  readonly kind: Change['kind']
  readonly key: Key
  readonly cells: readonly AppliedCell[]
  /** When it was first made, if that is known. */
  readonly at?: number | undefined
  /** Replaying it might not give the leader's row, so that must be read and written whole. */
  readonly doubtful?: boolean | undefined
}

export interface Refusal {
  readonly key: Key
  readonly message: string
}

/** The keys from `from` up to but not including `to`. Either may give only the leading columns. */
export interface Stretch {
  readonly from: Key | undefined
  readonly to: Key | undefined
}

export interface StreamLayout {
  readonly id: string
  readonly retentionMs: number
  readonly shards: readonly { readonly id: string; readonly parents: readonly string[] }[]
}

export interface ShardPage {
  readonly changes: readonly Replay[]
  /** `undefined` if the shard has ended. */
  readonly next: string | undefined
  readonly more: boolean
}

export interface SideStream {
  describe(): Promise<StreamLayout>
  /** A position at the shard's oldest change, or one before every change that has yet to commit. */
  seek(stream: string, shard: string, to: 'start' | 'now'): Promise<string | undefined>
  /** One or more pages in a row. A crash may replay one of them, but never two together. */
  read(position: string): Promise<ShardPage[]>
}

/** A table here or in Tablestore. Either can lead, and either can follow. */
export interface Side {
  readonly stream: SideStream
  /** It refuses the versions of others, and so stamps each write anew. */
  readonly picksVersions: boolean
  now(): number
  get(keys: readonly Key[]): Promise<(WholeRow | undefined)[]>
  /** Writes to one row keep their order. */
  write(changes: readonly Replay[]): Promise<Refusal[]>
}

/** The write that makes a row the same as `row`, or removes it. */
export function replacing(key: Key, row: WholeRow | undefined): Replay {
  const cells = row?.cells.map(({ column, version, value }): AppliedCell => ({ kind: 'set', column, version, value }))
  return { kind: cells ? 'put' : 'delete', key, cells: cells ?? [] }
}

export function removesVersion({ cells }: Pick<Replay, 'cells'>): boolean {
  return cells.some(({ kind }) => kind === 'removeVersion')
}

export function namedKey(columns: readonly KeyColumn[], key: Key): Record<string, KeyValue> {
  return Object.fromEntries(columns.map(({ name }, at) => [name, key[at] as KeyValue]))
}
