import { type Key, keyId } from '../../model/keys.js'
import type { TableSession } from './fetch.js'
import { groupBy, type PendingWrite } from './lanes.js'

/** Gives writes to a table with an auto-increment key their values, in call order, inside a transaction. */
export async function allocateKeys(
  { session, storage }: TableSession,
  writes: readonly PendingWrite[],
  waitMs: number,
): Promise<PendingWrite[]> {
  const allocates = ({ change, ref }: PendingWrite): boolean =>
    !!change.allocatesKey && ref.keyShape === storage.keyShape
  const partitions = Array.from(
    groupBy(writes.filter(allocates), ({ change }) => keyId(change.key.slice(0, 1))).values(),
  )
  if (partitions.length === 0) return [...writes]
  const wanted = partitions.map((group) => ({
    partition: (group[0] as PendingWrite).change.key[0] as Key[number],
    count: group.length,
  }))
  const firsts = await storage.allocate(session, wanted, waitMs)
  const at = storage.table.key.findIndex((column) => column.autoIncrement)
  const allocated = partitions.flatMap((group, partition) =>
    group.map((write, place) => {
      const key = write.change.key.with(at, (firsts[partition] as bigint) + BigInt(place))
      return { ...write, change: { ...write.change, key } }
    }),
  )
  return [...writes.filter((write) => !allocates(write)), ...allocated]
}
