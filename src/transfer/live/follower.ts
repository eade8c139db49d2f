import { quote } from '../../model/arguments.js'
import { CellstoreError, fail, hasCode } from '../../model/errors.js'
import { keyId } from '../../model/keys.js'
import { LocalTable } from './local-table.js'
import type { Migration } from './migration.js'
import { RemoteTable } from './remote-table.js'
import {
  awaitsChildren,
  followedThrough,
  readyShards,
  type ShardPlace,
  type StreamPlace,
  updateShards,
} from './shards.js'
import { type Replay, removesVersion, replacing, type Side } from './side.js'

export interface Round {
  readonly changes: number
  /** Every change that had committed when the round began is applied. */
  readonly caughtUp: boolean
}

/** A shard's end also calls for a new list. */
const LIST_EVERY_MS = 30_000

/** Applies the leader's stream to the other side, whichever of the two leads. */
export class Follower {
  readonly leader: Side
  readonly follower: Side
  readonly #migration: Migration
  readonly #place: StreamPlace
  #listedAt = 0

  static async open(migration: Migration): Promise<Follower> {
    const { run, table, state } = migration
    const place =
      state.stream ??
      fail('STREAM_NOT_ENABLED', `Table ${quote(table.name)} was moved with no stream, so there is nothing to follow.`)
    const [here, there] = [new LocalTable(run, table), await RemoteTable.open(run, table.name)]
    return state.leader === 'tablestore'
      ? new Follower(migration, place, there, here)
      : new Follower(migration, place, here, there)
  }

  private constructor(migration: Migration, place: StreamPlace, leader: Side, follower: Side) {
    this.#migration = migration
    this.#place = place
    this.leader = leader
    this.follower = follower
  }

  /** The leader's time up to which every change has been applied. */
  get through(): number {
    return followedThrough(this.#place)
  }

  /** Applies a page of each shard that can be read. */
  async round(): Promise<Round> {
    const { run, table, state } = this.#migration
    const place = this.#place
    try {
      if (awaitsChildren(place) || Date.now() - this.#listedAt > LIST_EVERY_MS) {
        updateShards(place, await this.leader.stream.describe())
        this.#listedAt = Date.now()
      }
      const before = state.counts.changes
      const more = await run.each(readyShards(place), ([id, shard]) => this.#advance(id, shard))
      warnOfLag(this.#migration, this.leader)
      return { changes: state.counts.changes - before, caughtUp: !more.includes(true) && !awaitsChildren(place) }
    } catch (cause) {
      if (!hasCode(cause, 'STREAM_TRIMMED')) throw cause
      const remedy = state.leader === 'tablestore' ? 'Delete the table here and copy it again.' : 'It cannot go back.'
      throw new CellstoreError(
        'STREAM_TRIMMED',
        `Changes to table ${quote(table.name)} have left the stream before they were followed. ${remedy}`,
        { details: { table: table.name }, cause },
      )
    }
  }

  /** Says whether more may be waiting, in this shard or after it. */
  async #advance(id: string, shard: ShardPlace): Promise<boolean> {
    const { leader } = this
    const migration = this.#migration
    if (shard.position === undefined) {
      // A shard opens at the oldest change that it still has, with no word of those that are gone.
      if (lagMs(this.#place, leader) >= this.#place.retentionMs) fail('STREAM_TRIMMED', 'A shard was opened too late.')
      shard.position = await leader.stream.seek(this.#place.id, id, 'start')
      shard.ended = shard.position === undefined
      return true
    }
    const askedAt = leader.now()
    let more = false
    for (const page of await leader.stream.read(shard.position)) {
      const { changes, next } = page
      if (changes.length > 0) migration.refuse(await this.follower.write(await this.#withoutDoubt(changes)))
      more = page.more || next === undefined
      const through = Math.max(shard.through, more ? (changes.at(-1)?.at ?? 0) : askedAt)
      Object.assign(shard, { position: next, ended: next === undefined, through })
      migration.state.counts.changes += changes.length
      if (changes.length > 0) await migration.checkpoint()
      await migration.run.pace(changes.length)
    }
    return more
  }

  /** Replaces the changes to each row that has a doubtful one with that row as the leader has it now. */
  async #withoutDoubt(changes: readonly Replay[]): Promise<readonly Replay[]> {
    const { picksVersions } = this.follower
    const isDoubtful = (change: Replay): boolean =>
      !!change.doubtful || (picksVersions && (removesVersion(change) || repeatsColumn(change)))
    const keys = new Map(changes.filter(isDoubtful).map(({ key }) => [keyId(key), key]))
    if (keys.size === 0) return changes
    const rows = await this.leader.get([...keys.values()])
    const whole = [...keys.values()].map((key, at) => replacing(key, rows[at]))
    return [...changes.filter(({ key }) => !keys.has(keyId(key))), ...(picksVersions ? whole.map(newestOnly) : whole)]
  }
}

export function lagMs(place: StreamPlace, leader: Side): number {
  return Math.max(0, leader.now() - followedThrough(place))
}

/** Warns once half of the stream's retention is used up. */
export function warnOfLag({ run, table, state: { stream } }: Migration, leader: Side): void {
  const lag = stream ? lagMs(stream, leader) : 0
  if (!stream || lag < stream.retentionMs / 2) return
  const minutes = (ms: number): number => Math.floor(ms / 60_000)
  run.warn(
    `Table ${quote(table.name)} is ${minutes(lag)} minutes behind, and its stream keeps changes for ${minutes(stream.retentionMs)}. Past that it can no longer be followed. Raise the stream's retention, or the rate.`,
    `lag ${table.name}`,
  )
}

function repeatsColumn({ cells }: Replay): boolean {
  return new Set(cells.map(({ column }) => column)).size < cells.length
}

function newestOnly(change: Replay): Replay {
  return { ...change, cells: change.cells.filter(({ column }, at) => column !== change.cells[at - 1]?.column) }
}
