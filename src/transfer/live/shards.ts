import { getOwn, setOwn } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import type { Side, StreamLayout } from './side.js'

/** How far one shard has been followed. */
export interface ShardPlace {
  /** The shards that must end before this one is read. */
  readonly parents: readonly string[]
  /** `undefined` until it is opened at its start. */
  position?: string | undefined
  ended?: boolean | undefined
  /** The leader's time up to which its changes have been applied. */
  through: number
}

/** How far a stream has been followed. Each row's changes are in one shard, and then in that shard's children. */
export interface StreamPlace {
  readonly id: string
  retentionMs: number
  readonly shards: Record<string, ShardPlace>
}

/** A place in the side's stream that every change yet to commit comes after. */
export async function markStream(side: Side): Promise<StreamPlace> {
  const through = side.now()
  const { id, retentionMs, shards } = await side.stream.describe()
  const listed = new Set(shards.map((shard) => shard.id))
  const places = await Promise.all(
    shards.map(async (shard): Promise<[string, ShardPlace]> => {
      const position = await side.stream.seek(id, shard.id, 'now')
      return [
        shard.id,
        { parents: shard.parents.filter((one) => listed.has(one)), position, ended: !position, through },
      ]
    }),
  )
  return { id, retentionMs, shards: Object.fromEntries(places) }
}

/** Takes in the shards that splits and merges have made, and forgets those that are finished and gone. */
export function updateShards(place: StreamPlace, { id, retentionMs, shards }: StreamLayout): void {
  if (id !== place.id) fail('STREAM_TRIMMED', 'The stream was turned off and on again.')
  place.retentionMs = retentionMs
  const listed = new Set(shards.map((shard) => shard.id))
  const added = shards.filter((shard) => !getOwn(place.shards, shard.id))
  if (added.some(({ parents }) => parents.some((one) => !listed.has(one) && !getOwn(place.shards, one))))
    fail('STREAM_TRIMMED', 'A whole shard came and went unread.')
  const through = followedThrough(place)
  for (const { id, parents } of added) setOwn(place.shards, id, { parents, through })
  for (const [id, shard] of Object.entries(place.shards)) {
    if (shard.ended && !listed.has(id) && hasChild(place, id)) delete place.shards[id]
  }
}

/** The shards that can be read now. */
export function readyShards({ shards }: StreamPlace): [string, ShardPlace][] {
  const hasEnded = (id: string): boolean => {
    const shard = getOwn(shards, id)
    return !shard || (!!shard.ended && shard.parents.every(hasEnded))
  }
  return Object.entries(shards).filter(([, { ended, parents }]) => !ended && parents.every(hasEnded))
}

/** Whether a shard has ended and what follows it is not known yet. */
export function awaitsChildren(place: StreamPlace): boolean {
  const shards = Object.entries(place.shards)
  return shards.length === 0 || shards.some(([id, { ended }]) => ended && !hasChild(place, id))
}

/** The leader's time up to which every change has been applied. */
export function followedThrough(place: StreamPlace): number {
  const open = Object.entries(place.shards).filter(([id, { ended }]) => !ended || !hasChild(place, id))
  return open.reduce((least, [, { through }]) => Math.min(least, through), Number.MAX_SAFE_INTEGER)
}

function hasChild({ shards }: StreamPlace, id: string): boolean {
  return Object.values(shards).some(({ parents }) => parents.includes(id))
}
